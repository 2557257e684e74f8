//! What `status` says of saccades, and why there can be none.

use std::time::Duration;

use gaze::SLOWEST_HZ;
use predictor::diagnosis::{Fault, Warning};
use wire::output::Saccades;

use super::Daemon;

/// Gaze has stopped when none has come for this long.
const SILENCE: Duration = Duration::from_secs(5);
/// A rig that has just subscribed is given this long to start its tracker and its frames.
const START_UP: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Obstacle {
    #[error("no gaze has come yet")]
    NoGaze,
    #[error("gaze has stopped coming")]
    Stopped,
    #[error("gaze cannot be put in game time yet; send frames or `sync` pairs, or gaze with clock \"game\"")]
    NoClock,
    #[error("too few samples with stamps of their own have come to tell the rate of gaze")]
    NoRate,
    #[error("by its stamps gaze comes at {0:.0} Hz, and saccades need {SLOWEST_HZ} Hz or more")]
    Slow(f64),
    #[error(
        "samples share their stamps, so gaze seems to come at {0:.0} Hz, and saccades need {SLOWEST_HZ} Hz or more; \
        give each sample its own `t`"
    )]
    SharedStamps(f64),
}

impl Obstacle {
    fn text(self) -> String {
        format!("there will be no saccades: {self}")
    }
}

impl Daemon {
    fn gaze_rate_hz(&self) -> Option<f64> {
        self.predictor.detector().trail().period_s().map(f64::recip)
    }

    fn obstacle(&self) -> Option<Obstacle> {
        let Some(newest) = self.gaze.newest() else { return Some(Obstacle::NoGaze) };
        if newest.received.elapsed() > SILENCE {
            return Some(Obstacle::Stopped);
        }
        if newest.t.is_none() {
            return Some(Obstacle::NoClock);
        }
        match self.gaze_rate_hz() {
            None => Some(Obstacle::NoRate),
            Some(_) if self.predictor.detector().is_fast_enough() => None,
            Some(rate_hz) if self.gaze.shares_stamps() => Some(Obstacle::SharedStamps(rate_hz)),
            Some(rate_hz) => Some(Obstacle::Slow(rate_hz)),
        }
    }

    pub(super) fn saccades_status(&self) -> Saccades {
        let messages = &self.tally.saccades;
        let obstacle = self.obstacle();
        Saccades {
            published: messages.published,
            detected: self.tally.saccades_detected,
            stale: messages.stale,
            latency_us: messages.latency_us(),
            rate_hz: self.gaze_rate_hz(),
            available: obstacle.is_none(),
            why_not: obstacle.map(Obstacle::text),
            subscribed: self.audience.awaits_saccades(),
        }
    }

    /// Only a rig that has asked for saccades is warned that it will get none.
    pub(super) fn saccades_warning(&self) -> Option<Warning> {
        let waited = self.audience.waited()?;
        let obstacle = self.obstacle()?;
        let is_fault = match obstacle {
            Obstacle::Slow(_) | Obstacle::SharedStamps(_) => true,
            Obstacle::NoGaze | Obstacle::NoClock | Obstacle::NoRate => waited > START_UP,
            // Trackers rest between trials, and one that fails in play has a warning of its own.
            Obstacle::Stopped => false,
        };
        is_fault.then(|| Warning { fault: Fault::NoSaccades, text: obstacle.text() })
    }
}
