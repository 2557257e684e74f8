//! Counts the restarts of the game's clock in a recording. Game times compare only within one epoch.

use gaze::RESTART_S;
use pacman::Frame;
use predictor::Input;
use units::{Arrival, GameTime};

use crate::session::Step;

/// A frame that steps back after this long a pause comes from a game that has restarted.
const RESTART_PAUSE_S: f64 = 0.25;

/// The times of an epoch's first and last frames.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub first: GameTime,
    pub last: GameTime,
}

#[derive(Default)]
pub struct Epochs {
    ranges: Vec<Range>,
    /// The newest frame of this play, and when it came.
    newest: Option<(Frame, Arrival)>,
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
        self.newest.as_ref().map(|(frame, _)| frame)
    }

    pub fn follow(&mut self, step: &Step) {
        match step {
            Step::Restore(snapshot) => {
                if let Some(t) = snapshot.last_frame_t() {
                    let restarts = self.now().is_some_and(|now| now > t);
                    self.advance(t, restarts);
                }
                self.newest = snapshot.last_frame();
            }
            Step::Input(_, Input::Finish | Input::Reset) => self.newest = None,
            Step::Input(arrival, Input::Frame(frame)) => {
                let restarts = self.restarts(frame, *arrival);
                self.advance(frame.t, restarts);
                self.newest = Some((frame.clone(), *arrival));
            }
            _ => {}
        }
    }

    /// As for the predictor, a small step back within a trial is a frame out of order, and no restart.
    fn restarts(&self, frame: &Frame, arrival: Arrival) -> bool {
        let back_s = self.now().map_or(0.0, |now| now - frame.t);
        let Some((last, last_arrival)) = &self.newest else { return back_s > 0.0 };
        let same_trial = frame.trial == last.trial && frame.game == last.game && frame.maze == last.maze;
        let begins_again = frame.seq <= last.seq && arrival.since(*last_arrival) > RESTART_PAUSE_S;
        back_s > RESTART_S || (back_s > 0.0 && (!same_trial || begins_again))
    }

    fn advance(&mut self, t: GameTime, restarts: bool) {
        match self.ranges.last_mut() {
            Some(range) if !restarts => range.last = t,
            _ => self.ranges.push(Range { first: t, last: t }),
        }
    }
}
