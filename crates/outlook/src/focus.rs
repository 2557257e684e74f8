//! The particle filter's belief about which kind of object is attended.
//!
//! The filter's features are the kinds, and a trial is a quarter of a second of gaze, with the seconds spent on
//! each kind as its looking. `objects` tells of no choice and no reward, so to the filter every trial is a missed
//! one, and its update comes down to that of a hidden Markov model:
//!
//! ```text
//! posterior(k) ∝ belief(k) · share of looking(k)^μ
//! belief(k)    = (1 − h) · posterior(k) + h / K
//! ```
//!
//! h and μ were chosen, not fitted: attention lasts a few seconds, and one trial gives odds of up to 30 to 1.

use filter::{Filter, Link, Parameters, Trial};

use crate::habits::{Kinds, MOST_KINDS, MetKind};

const TRIAL_S: f64 = 0.25;
const PARAMETERS: Parameters = Parameters { h: 0.1, p_r: 0.5, n: 0 };
const LINK: Link = Link { mu: 0.5, epsilon: 1.1 };

#[derive(Clone, Debug)]
pub struct Focus {
    pub filter: Filter,
    /// The open trial: its length so far, and the seconds on each kind.
    pub trial_s: f64,
    pub looking_s: Vec<f64>,
}

impl Default for Focus {
    fn default() -> Self {
        // Only the belief is used, so the particle's seed changes nothing.
        Self { filter: Filter::new(MOST_KINDS, 0), trial_s: 0.0, looking_s: vec![0.0; MOST_KINDS] }
    }
}

impl Focus {
    pub fn observe(&mut self, looked_at_kind: Option<usize>, seconds: f64) {
        if let Some(kind) = looked_at_kind {
            self.looking_s[kind] += seconds;
        }
        self.trial_s += seconds;
        if self.trial_s >= TRIAL_S {
            let looking = std::mem::replace(&mut self.looking_s, vec![0.0; MOST_KINDS]);
            self.filter.update(&Trial { choice: None, looking }, &PARAMETERS, &LINK);
            self.trial_s = 0.0;
        }
    }

    /// The belief in each kind that has been met, given that the attended one is on the display.
    pub fn belief(&self, kinds: &Kinds) -> Vec<f32> {
        let if_present = |(kind, &belief): (&MetKind, &f64)| if kind.members > 0 { belief } else { 0.0 };
        let present: Vec<f64> = kinds.met.iter().zip(self.filter.belief()).map(if_present).collect();
        let total = present.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        present.iter().map(|belief| (belief / total) as f32).collect()
    }
}
