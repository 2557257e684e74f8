//! Counts the restarts of the game's clock in a recording. Game times compare only within one epoch.

use gaze::RESTART_S;
use pacman::Frame;
use predictor::{Input, ObjectsFrame};
use units::{Arrival, GameTime, Label};

use crate::session::Step;

/// A frame that steps back after this long a pause comes from a game that has restarted.
const RESTART_PAUSE_S: f64 = 0.25;

/// The times of an epoch's first and last frames.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub first: GameTime,
    pub last: GameTime,
}

/// What places a frame of either sort in its stream.
struct Stamp {
    seq: u64,
    t: GameTime,
    /// Its trial, game and maze.
    labels: (Label, Option<Label>, Option<String>),
    arrival: Arrival,
}

impl Stamp {
    fn of_frame(frame: &Frame, arrival: Arrival) -> Self {
        let labels = (frame.trial.clone(), frame.game.clone(), frame.maze.clone());
        Self { seq: frame.seq, t: frame.t, labels, arrival }
    }

    fn of_objects(seq: u64, t: GameTime, trial: &Label, arrival: Arrival) -> Self {
        Self { seq, t, labels: (trial.clone(), None, None), arrival }
    }
}

#[derive(Default)]
pub struct Epochs {
    ranges: Vec<Range>,
    /// The newest frame of this play, and the whole of it if it is of Pac-Man.
    newest: Option<Stamp>,
    frame: Option<Frame>,
}

impl Epochs {
    /// The present epoch, from 0.
    pub fn number(&self) -> usize {
        self.ranges.len().saturating_sub(1)
    }

    /// The game's time at the newest frame.
    pub fn now(&self) -> Option<GameTime> {
        self.ranges.last().map(|range| range.last)
    }

    pub(super) fn range(&self, epoch: usize) -> Option<Range> {
        self.ranges.get(epoch).copied()
    }

    pub(super) fn frame(&self) -> Option<&Frame> {
        self.frame.as_ref()
    }

    pub fn follow(&mut self, step: &Step) {
        match step {
            Step::Restore(snapshot) => {
                if let Some(t) = snapshot.last_frame_t() {
                    let restarts = self.now().is_some_and(|now| now > t);
                    self.advance(t, restarts);
                }
                let last_frame = snapshot.last_frame();
                self.newest = match (&last_frame, snapshot.last_objects()) {
                    (Some((frame, came)), _) => Some(Stamp::of_frame(frame, *came)),
                    (None, Some((last, came))) => Some(Stamp::of_objects(last.seq, last.t, &last.trial, came)),
                    (None, None) => None,
                };
                self.frame = last_frame.map(|(frame, _)| frame);
            }
            Step::Input(_, Input::Finish | Input::Reset) => {
                self.newest = None;
                self.frame = None;
            }
            Step::Input(arrival, Input::Frame(frame)) => {
                self.take(Stamp::of_frame(frame, *arrival));
                self.frame = Some(frame.clone());
            }
            Step::Input(arrival, Input::Objects(ObjectsFrame { seq, t, trial, .. })) => {
                self.take(Stamp::of_objects(*seq, *t, trial, *arrival));
                self.frame = None;
            }
            _ => {}
        }
    }

    fn take(&mut self, stamp: Stamp) {
        let restarts = self.restarts(&stamp);
        self.advance(stamp.t, restarts);
        self.newest = Some(stamp);
    }

    /// As for the predictor, a small step back within a trial is a frame out of order, and no restart.
    fn restarts(&self, stamp: &Stamp) -> bool {
        let back_s = self.now().map_or(0.0, |now| now - stamp.t);
        let Some(last) = &self.newest else { return back_s > 0.0 };
        let same_trial = stamp.labels == last.labels;
        let begins_again = stamp.seq <= last.seq && stamp.arrival.since(last.arrival) > RESTART_PAUSE_S;
        back_s > RESTART_S || (back_s > 0.0 && (!same_trial || begins_again))
    }

    fn advance(&mut self, t: GameTime, restarts: bool) {
        match self.ranges.last_mut() {
            Some(range) if !restarts => range.last = t,
            _ => self.ranges.push(Range { first: t, last: t }),
        }
    }
}
