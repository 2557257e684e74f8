//! Joins a recording's predictions, outcomes and events, on the game's clock and the tracker's.
//!
//! It reports what was published, and runs no predictor.

mod conditions;
mod epochs;
mod outlooks;
mod predictions;
mod saccades;
mod timeline;

use std::collections::HashMap;

use anyhow::Result;
use gaze::Clocks;
use pacman::Direction;
use predictor::{Event, Input};
use units::{Arrival, GameTime, Label};
use wire::output::{Attention, Focus, Outcome, Output};

pub use self::conditions::{Conditions, FrameKey, Spans};
pub use self::epochs::Epochs;
pub use self::outlooks::{OutlookJoiner, RecordedOutlook};
pub use self::predictions::Predictions;
pub use self::saccades::{RecordedSaccade, SaccadeJoiner};
pub use self::timeline::{TimedSample, Timeline};
use crate::session::Step;

/// When something was recorded, and how the clocks stood.
#[derive(Clone, Copy)]
pub struct Moment {
    pub arrival: Arrival,
    /// Tracker time minus game time, where the two could be related.
    offset_s: Option<f64>,
    /// How often the game's clock had gone back. Game times compare only within one epoch.
    epoch: usize,
}

impl Moment {
    /// Of something at the game time `t`.
    fn new(arrival: Arrival, t: GameTime, clocks: &Clocks, epochs: &Epochs) -> Self {
        let offset_s = clocks.to_tracker(t).map(|tracker_t| tracker_t.0 - t.0);
        Self { arrival, offset_s, epoch: epochs.number() }
    }

    /// The tracker's time at a game time near this moment.
    pub fn tracker_t(&self, t: GameTime) -> Option<f64> {
        Some(t.0 + self.offset_s?)
    }
}

/// A prediction, and all that belongs to it.
pub struct Junction {
    pub attention: Attention,
    pub moment: Moment,
    pub game: Option<Label>,
    pub maze: String,
    pub joystick: Option<Direction>,
    /// `None` if the recording ends first.
    pub outcome: Option<Outcome>,
    /// Places in [`Joined::events`].
    pub events: Vec<usize>,
}

impl Junction {
    /// When Pac-Man left it, if he did.
    fn left_t(&self) -> Option<GameTime> {
        self.outcome.as_ref()?.left_t
    }

    /// Whether its window and its crossing had both ended before `t`.
    fn is_over(&self, t: GameTime) -> bool {
        let in_window = t <= self.attention.expires_t;
        let in_crossing = self.left_t().is_some_and(|left_t| t <= left_t);
        !in_window && !in_crossing
    }
}

/// An event, and where it stands in the recording.
pub struct RecordedEvent {
    pub event: Event,
    pub moment: Moment,
    /// The prediction that it names, or else the one during which it fell.
    pub attention_seq: Option<u64>,
    /// How many predictions were recorded before it.
    predictions_before: usize,
    /// The newest frame's time when it was recorded.
    clock_t: Option<GameTime>,
}

#[derive(Default)]
pub struct Joined {
    pub junctions: Vec<Junction>,
    pub events: Vec<RecordedEvent>,
    pub focus: Vec<(Arrival, Focus)>,
    /// Each prediction's place in `junctions`.
    places: Predictions<usize>,
    epochs: Epochs,
    /// By epoch, the excluded spans in saved states: those given before the recording began, or in a gap.
    saved_spans: HashMap<usize, Vec<[GameTime; 2]>>,
}

impl Joined {
    pub fn read(steps: impl Iterator<Item = Result<Step>>) -> Result<Self> {
        let mut joiner = Joiner::default();
        for step in steps {
            joiner.follow(step?);
        }
        let mut joined = joiner.joined;
        joined.attach_events();
        Ok(joined)
    }

    fn junction(&self, attention_seq: u64) -> Option<&Junction> {
        let &place = self.places.get(attention_seq)?;
        Some(&self.junctions[place])
    }

    fn junction_mut(&mut self, attention_seq: u64) -> Option<&mut Junction> {
        let &place = self.places.get(attention_seq)?;
        Some(&mut self.junctions[place])
    }

    /// This waits for the whole recording, since only an outcome says how long a crossing lasted.
    fn attach_events(&mut self) {
        for place in 0..self.events.len() {
            let happening = &self.events[place];
            let Some(seq) = happening.attention_seq.or_else(|| self.prediction_during(happening)) else { continue };
            self.events[place].attention_seq = Some(seq);
            if let Some(junction) = self.junction_mut(seq) {
                junction.events.push(place);
            }
        }
    }

    /// The last prediction made by the event's time, if its window or its crossing was not yet over.
    fn prediction_during(&self, happening: &RecordedEvent) -> Option<u64> {
        let t = happening.event.t;
        // An event may be sent just before the frame that it belongs to.
        let candidates = self.junctions.len().min(happening.predictions_before + 1);
        let junction = self.junctions[..candidates]
            .iter()
            .filter(|junction| junction.moment.epoch == happening.moment.epoch)
            .rfind(|junction| junction.attention.frame_t <= t)?;
        if junction.is_over(t) { None } else { Some(junction.attention.seq) }
    }
}

/// What must be remembered from one step of a recording to the next.
#[derive(Default)]
struct Joiner {
    joined: Joined,
    clocks: Clocks,
    /// For frames that name none.
    default_maze: String,
    /// Of the newest input. What is published takes the time of the input that caused it.
    arrival: Arrival,
}

impl Joiner {
    fn follow(&mut self, step: Step) {
        self.joined.epochs.follow(&step);
        match step {
            Step::Restore(snapshot) => {
                let epoch = self.joined.epochs.number();
                self.joined.saved_spans.entry(epoch).or_default().extend(snapshot.excluded_spans());
                self.clocks = snapshot.clocks().clone();
                self.default_maze = snapshot.settings.maze;
            }
            Step::Input(arrival, Input::Event(event)) => {
                self.arrival = arrival;
                self.add_event(event);
            }
            Step::Input(arrival, input) => {
                self.arrival = arrival;
                input.set_clocks(&mut self.clocks, arrival);
            }
            Step::Published(Output::Attention(attention)) => self.add_prediction(*attention),
            Step::Published(Output::Outcome(outcome)) => {
                if let Some(junction) = self.joined.junction_mut(outcome.attention_seq) {
                    junction.outcome = Some(outcome);
                }
            }
            Step::Published(Output::Focus(focus)) => self.joined.focus.push((self.arrival, focus)),
            Step::Published(_) | Step::Engine(_) => {}
        }
    }

    fn moment(&self, t: GameTime) -> Moment {
        Moment::new(self.arrival, t, &self.clocks, &self.joined.epochs)
    }

    fn add_event(&mut self, event: Event) {
        let happening = RecordedEvent {
            moment: self.moment(event.t),
            attention_seq: event.attention_seq,
            predictions_before: self.joined.junctions.len(),
            clock_t: self.joined.epochs.now(),
            event,
        };
        self.joined.events.push(happening);
    }

    fn add_prediction(&mut self, attention: Attention) {
        let moment = self.moment(attention.frame_t);
        let frame = self.joined.epochs.frame();
        let game = frame.and_then(|frame| frame.game.clone());
        let joystick = frame.and_then(|frame| frame.joystick);
        let named_maze = frame.and_then(|frame| frame.maze.as_ref());
        let maze = named_maze.unwrap_or(&self.default_maze).clone();
        self.joined.places.add(&attention, self.joined.junctions.len());
        self.joined.junctions.push(Junction {
            attention,
            moment,
            game,
            maze,
            joystick,
            outcome: None,
            events: Vec::new(),
        });
    }
}
