//! Joins a recording's predictions, outcomes and events, on the game's clock and the tracker's.
//!
//! It reports what was published, and runs no predictor.

mod conditions;
mod epochs;

use std::collections::HashMap;

use anyhow::Result;
use gaze::Clocks;
use predictor::{Event, Input};
use units::{Arrival, GameTime, Label};
use wire::output::{Attention, Focus, Outcome, Output};

pub use self::conditions::{Conditions, FrameKey};
pub use self::epochs::Epochs;
use super::session::Step;

/// When something was recorded, and how the clocks stood.
#[derive(Clone, Copy)]
pub struct Moment {
    pub arrival: Arrival,
    /// Tracker time minus game time, where the two could be related.
    offset: Option<f64>,
    /// How often the game's clock had gone back. Game times compare only within one epoch.
    epoch: usize,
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
    /// The newest frame's time when it was recorded.
    clock_t: Option<GameTime>,
}

#[derive(Default)]
pub struct Joined {
    pub junctions: Vec<Junction>,
    pub events: Vec<Happening>,
    pub focus: Vec<(Arrival, Focus)>,
    epochs: Epochs,
    /// By epoch, the excluded spans in saved states: those given before the recording began, or in a gap.
    saved_spans: HashMap<usize, Vec<[GameTime; 2]>>,
}

impl Joined {
    pub fn read(steps: impl Iterator<Item = Result<Step>>) -> Result<Self> {
        let (mut joined, mut clocks, mut default_maze) = (Self::default(), Clocks::default(), String::new());
        let mut arrival = Arrival::default();
        for step in steps {
            let step = step?;
            joined.epochs.follow(&step);
            let epoch = joined.epochs.number();
            let newest = joined.epochs.frame();
            let moment = |arrival, t: GameTime| Moment {
                arrival,
                offset: clocks.to_tracker(t).map(|tracker| tracker.0 - t.0),
                epoch,
            };
            match step {
                Step::Restore(snapshot) => {
                    joined.saved_spans.entry(epoch).or_default().extend(snapshot.excluded_spans());
                    clocks = snapshot.clocks().clone();
                    default_maze = snapshot.settings.maze;
                }
                Step::Input(now, Input::Event(event)) => {
                    arrival = now;
                    let (moment, after) = (moment(now, event.t), joined.junctions.len());
                    let clock_t = joined.epochs.now();
                    joined.events.push(Happening { attention_seq: event.attention_seq, event, moment, after, clock_t });
                }
                Step::Input(now, input) => {
                    arrival = now;
                    input.set_clocks(&mut clocks, now);
                }
                Step::Published(Output::Attention(attention)) => joined.junctions.push(Junction {
                    moment: moment(arrival, attention.frame_t),
                    attention: *attention,
                    game: newest.and_then(|frame| frame.game.clone()),
                    maze: newest.and_then(|frame| frame.maze.clone()).unwrap_or_else(|| default_maze.clone()),
                    outcome: None,
                    events: Vec::new(),
                }),
                Step::Published(Output::Outcome(outcome)) => {
                    if let Some(junction) = joined.junction(outcome.attention_seq) {
                        junction.outcome = Some(outcome);
                    }
                }
                Step::Published(Output::Focus(focus)) => joined.focus.push((arrival, focus)),
                Step::Published(_) | Step::Engine(_) => {}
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

    fn place_of(&self, seq: u64) -> Option<usize> {
        self.junctions.binary_search_by_key(&seq, |junction| junction.attention.seq).ok()
    }

    fn junction(&mut self, seq: u64) -> Option<&mut Junction> {
        let index = self.place_of(seq)?;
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
