//! Keeps the warnings that stand, for `status` and the log.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use predictor::diagnosis::{Fault, Warning};

const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// A warning that still stands is logged again after this long. One of a silent input or of a model is logged once.
const REMINDER: Duration = Duration::from_secs(60);

/// Lets something be logged at most once in `LOG_INTERVAL`.
#[derive(Default)]
pub struct Throttle(Option<Instant>);

impl Throttle {
    pub fn allows(&mut self) -> bool {
        let allows = self.0.is_none_or(|last| last.elapsed() >= LOG_INTERVAL);
        if allows {
            self.0 = Some(Instant::now());
        }
        allows
    }
}

#[derive(Default)]
pub struct Warnings {
    standing: Vec<Warning>,
    /// When each fault was last logged, and whether it has cleared since.
    logged: BTreeMap<Fault, (Instant, bool)>,
}

impl Warnings {
    pub fn texts(&self) -> Vec<String> {
        self.standing.iter().map(|warning| warning.text.clone()).collect()
    }

    pub fn update(&mut self, standing: Vec<Warning>) {
        for (fault, (_, has_cleared)) in &mut self.logged {
            *has_cleared |= standing.iter().all(|warning| warning.fault != *fault);
        }
        for Warning { fault, text } in &standing {
            let is_of_a_model =
                matches!(fault, Fault::Parameters | Fault::PoorTurns | Fault::PoorForecast | Fault::PoorOutlook);
            let is_repeated = !is_of_a_model && !matches!(fault, Fault::GameSilent | Fault::GazeSilent);
            let is_due = match self.logged.get(fault) {
                None => true,
                Some((when, true)) => when.elapsed() >= LOG_INTERVAL,
                Some((when, false)) => is_repeated && when.elapsed() >= REMINDER,
            };
            if is_due {
                tracing::warn!("{text}");
                self.logged.insert(*fault, (Instant::now(), false));
            }
        }
        self.standing = standing;
    }
}
