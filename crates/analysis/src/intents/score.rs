//! The scores of one predictor on some turns. These are means over them, and a lead is paired, turn by turn:
//!
//! ```text
//! accuracy = 1 if the likeliest exit was taken, else 0        its lead = own − rival's
//! log loss = −ln P(exit taken), in nats                       its lead = rival's − own
//! ```

use serde::Serialize;

use super::Verdict;
use crate::Intervals;
use crate::intervals::Estimate;
use crate::report::with_interval;

#[derive(Clone, Copy, Serialize)]
pub struct Score {
    pub count: usize,
    pub accuracy: Estimate,
    pub log_loss: Estimate,
}

impl Score {
    pub fn of(verdicts: &[Verdict], intervals: &Intervals) -> Self {
        Self {
            count: verdicts.iter().filter(|verdict| verdict.exists()).count(),
            accuracy: intervals.share(verdicts.iter().map(|verdict| [verdict.hit, 1.0])),
            log_loss: intervals.mean(verdicts.iter().map(|verdict| verdict.log_loss)).of_positive_values(),
        }
    }

    pub fn cells(&self) -> [String; 3] {
        [self.count.to_string(), cell(self.accuracy), cell(self.log_loss)]
    }
}

/// Both are positive where the predictor is better than its rival.
#[derive(Serialize)]
pub struct Lead {
    accuracy: Estimate,
    log_loss: Estimate,
}

impl Lead {
    pub fn of(own: &[Verdict], rival: &[Verdict], intervals: &Intervals) -> Self {
        let pairs = own.iter().zip(rival);
        Self {
            accuracy: intervals.mean(pairs.clone().map(|(own, rival)| own.hit - rival.hit)).within(-1.0, 1.0),
            log_loss: intervals.mean(pairs.map(|(own, rival)| rival.log_loss - own.log_loss)),
        }
    }

    pub fn cells(&self) -> [String; 2] {
        [cell(self.accuracy), cell(self.log_loss)]
    }
}

pub fn cell(estimate: Estimate) -> String {
    with_interval(estimate, |value| format!("{value:.3}"))
}
