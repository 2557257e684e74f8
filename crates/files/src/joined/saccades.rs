//! Joins the messages of each of a recording's saccades, one saccade at a time.

use std::collections::VecDeque;

use gaze::Clocks;
use units::{Arrival, GameTime};
use wire::output::{Outlook, Output, Saccade, SaccadePhase};

use super::{Conditions, Epochs, Moment};
use crate::session::Step;

/// A saccade may be detected this many frames after its onset, as when gaze comes late.
const MOST_OUTLOOKS: usize = 8;

pub struct RecordedSaccade {
    /// Its message at detection. `None` if the recording began in its flight, or has lost that message.
    pub first: Option<Saccade>,
    /// The last that was recorded, which is still of the flight if its end was not.
    pub last: Saccade,
    pub messages: u64,
    /// Whether any of them was stale.
    pub is_stale: bool,
    /// Whether an excluded span touches it.
    pub is_excluded: bool,
    /// When the earliest of them was recorded.
    pub moment: Moment,
    /// That of the last frame before its onset.
    pub outlook: Option<Box<Outlook>>,
}

impl RecordedSaccade {
    /// Its last message, if that measures a landing.
    pub fn landed(&self) -> Option<&Saccade> {
        (self.last.phase == SaccadePhase::Landed).then_some(&self.last)
    }

    /// Whether the recording has all its messages.
    pub fn is_whole(&self) -> bool {
        let has_end = self.last.phase != SaccadePhase::Flight;
        has_end && self.first.as_ref().is_some_and(|first| first.seq + self.messages == self.last.seq + 1)
    }

    /// When it landed, or else when it was last heard of.
    fn until_t(&self) -> GameTime {
        self.landed().and_then(|landed| landed.end_t).unwrap_or(self.last.t)
    }
}

pub struct SaccadeJoiner {
    conditions: Conditions,
    epochs: Epochs,
    clocks: Clocks,
    /// When the newest input was taken.
    arrival: Arrival,
    /// Those of the last few frames, oldest first.
    outlooks: VecDeque<Box<Outlook>>,
    /// The newest saccade.
    open: Option<RecordedSaccade>,
    /// The `seq` that the next saccade starts at, if no saccade is in flight.
    next_start_seq: Option<u64>,
}

impl SaccadeJoiner {
    /// `conditions` are the same recording's, since an event may exclude a saccade long after it.
    pub fn new(conditions: Conditions) -> Self {
        Self {
            conditions,
            epochs: Epochs::default(),
            clocks: Clocks::default(),
            arrival: Arrival::default(),
            outlooks: VecDeque::new(),
            open: None,
            next_start_seq: Some(1),
        }
    }

    /// Takes a recording's next step. If that is of a new saccade, it gives the one before.
    pub fn follow(&mut self, step: Step) -> Option<RecordedSaccade> {
        self.epochs.follow(&step);
        match step {
            Step::Restore(snapshot) => {
                self.clocks = snapshot.clocks().clone();
                self.next_start_seq = snapshot.next_saccade_start_seq();
                self.outlooks.clear();
            }
            Step::Input(arrival, input) => {
                input.set_clocks(&mut self.clocks, arrival);
                self.arrival = arrival;
            }
            Step::Published(Output::Outlook(outlook)) => {
                if self.outlooks.len() == MOST_OUTLOOKS {
                    self.outlooks.pop_front();
                }
                self.outlooks.push_back(outlook);
            }
            Step::Published(Output::Saccade(message)) => return self.take(*message),
            Step::Published(_) | Step::Engine(_) => {}
        }
        None
    }

    fn take(&mut self, message: Saccade) -> Option<RecordedSaccade> {
        let is_start = self.next_start_seq == Some(message.seq);
        self.next_start_seq = (message.phase != SaccadePhase::Flight).then_some(message.seq + 1);
        if let Some(open) = self.open.as_mut().filter(|open| open.last.id == message.id) {
            open.messages += 1;
            open.is_stale |= message.stale;
            open.last = message;
            return None;
        }

        let earlier = self.finish();
        let before_onset = self.outlooks.iter().rfind(|outlook| outlook.frame_t < message.onset_t);
        self.open = Some(RecordedSaccade {
            first: is_start.then(|| message.clone()),
            messages: 1,
            is_stale: message.stale,
            is_excluded: false,
            moment: Moment::new(self.arrival, message.onset_t, &self.clocks, &self.epochs),
            outlook: before_onset.cloned(),
            last: message,
        });
        earlier
    }

    /// Gives the newest saccade, once no more of it can come.
    pub fn finish(&mut self) -> Option<RecordedSaccade> {
        let mut saccade = self.open.take()?;
        let spans = self.conditions.spans(saccade.moment.epoch);
        saccade.is_excluded = spans.touch(saccade.last.onset_t, saccade.until_t());
        Some(saccade)
    }
}
