//! Joins a recording's predictions, outcomes and events, on the game's clock and the tracker's.
//!
//! It reports what was published, and runs no predictor.

use anyhow::Result;

use super::session::Step;
use crate::game::{Frame, GameTime, Label};
use crate::gaze::{Arrival, Clocks, RESTART_S};
use crate::predictor::Input;
use crate::wire::output::{Attention, Focus, Outcome, Output};
use crate::wire::{Event, Message};

/// When something was recorded, and how the clocks stood.
#[derive(Clone, Copy)]
pub struct Moment {
    pub arrival: Arrival,
    /// Tracker time minus game time, where the two could be related.
    offset: Option<f64>,
    /// How often the game's clock had gone back. Game times compare only within one epoch.
    epoch: u64,
}

impl Moment {
    /// The tracker's time at a game time near this moment.
    pub fn tracker_t(&self, t: GameTime) -> Option<f64> {
        Some(t.0 + self.offset?)
    }
}

pub struct Junction {
    pub attention: Attention,
    pub moment: Moment,
    pub game: Option<Label>,
    pub maze: String,
    /// `None` if the recording ends first.
    pub outcome: Option<Outcome>,
    /// Places in [`Joined::events`].
    pub events: Vec<usize>,
}

pub struct Happening {
    pub event: Event,
    pub moment: Moment,
    /// The prediction that it names, or else the one during which it fell.
    pub attention_seq: Option<u64>,
    /// How many predictions were recorded before it.
    after: usize,
}

#[derive(Default)]
pub struct Joined {
    pub junctions: Vec<Junction>,
    pub events: Vec<Happening>,
    pub focus: Vec<(Arrival, Focus)>,
}

impl Joined {
    pub fn read(steps: impl Iterator<Item = Result<Step>>) -> Result<Self> {
        let (mut joined, mut clocks, mut default_maze) = (Self::default(), Clocks::default(), String::new());
        let (mut arrival, mut epoch, mut newest) = (Arrival::default(), 0, None::<Frame>);
        for step in steps {
            let moment = |arrival, t: GameTime| Moment {
                arrival,
                offset: clocks.to_tracker(t).map(|tracker| tracker.0 - t.0),
                epoch,
            };
            match step? {
                Step::Restore(snapshot) => (clocks, default_maze) = (snapshot.clocks().clone(), snapshot.settings.maze),
                Step::Input(now, Input::Message(Message::Event(event))) => {
                    arrival = now;
                    let (moment, after) = (moment(now, event.t), joined.junctions.len());
                    joined.events.push(Happening { attention_seq: event.attention_seq, event, moment, after });
                }
                Step::Input(now, input) => {
                    arrival = now;
                    let Input::Message(message) = input else { continue };
                    message.set_clocks(&mut clocks, now);
                    if let Message::Frame(frame) = message {
                        epoch += u64::from(newest.as_ref().is_some_and(|last| last.t - frame.t > RESTART_S));
                        newest = Some(frame);
                    }
                }
                Step::Published(Output::Attention(attention)) => joined.junctions.push(Junction {
                    moment: moment(arrival, attention.frame_t),
                    attention: *attention,
                    game: newest.as_ref().and_then(|frame| frame.game.clone()),
                    maze: newest.as_ref().and_then(|frame| frame.maze.clone()).unwrap_or_else(|| default_maze.clone()),
                    outcome: None,
                    events: Vec::new(),
                }),
                Step::Published(Output::Outcome(outcome)) => {
                    if let Some(junction) = joined.junction(outcome.attention_seq) {
                        junction.outcome = Some(outcome);
                    }
                }
                Step::Published(Output::Focus(focus)) => joined.focus.push((arrival, focus)),
                Step::Engine(_) => {}
            }
        }
        for index in 0..joined.events.len() {
            let seq = joined.events[index].attention_seq.or_else(|| joined.during(&joined.events[index]));
            joined.events[index].attention_seq = seq;
            if let Some(junction) = seq.and_then(|seq| joined.junction(seq)) {
                junction.events.push(index);
            }
        }
        Ok(joined)
    }

    fn junction(&mut self, seq: u64) -> Option<&mut Junction> {
        let index = self.junctions.binary_search_by_key(&seq, |junction| junction.attention.seq).ok()?;
        Some(&mut self.junctions[index])
    }

    /// The last prediction made by the event's time, if its window or its crossing was not yet over.
    fn during(&self, Happening { event, moment, after, .. }: &Happening) -> Option<u64> {
        // An event may be sent just before the frame that it belongs to.
        let candidates = self.junctions[..self.junctions.len().min(after + 1)].iter().rev();
        let Junction { attention, outcome, .. } = candidates
            .filter(|junction| junction.moment.epoch == moment.epoch)
            .find(|junction| junction.attention.frame_t <= event.t)?;
        let left = outcome.as_ref().and_then(|outcome| outcome.left_t);
        (event.t <= attention.expires_t || left.is_some_and(|left| event.t <= left)).then_some(attention.seq)
    }
}
