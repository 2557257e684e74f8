//! What is kept of one file: a few hundred bytes for each saccade, and fewer for each block of gaze.

use std::collections::BTreeSet;
use std::sync::Arc;

use units::Label;

use super::Truth;
use super::landings::Landing;

/// Each with its key in JSON, and its name for people. Arrays by detector are in this order.
pub(super) const DETECTORS: [(&str, &str); 2] = [("detector", "the detector"), ("threshold", "110°/s over 4 ms")];
pub(super) const ABLATIONS: [(&str, &str); 2] =
    [("scene", "itself without the scene"), ("learning", "itself without learning")];

pub struct Played {
    /// The landing model's name.
    pub model: String,
    pub truth: Truth,
    /// Every trial, chosen or not.
    pub trials: BTreeSet<Label>,
    /// The samples that are fast enough to show saccades, and the others.
    pub fast_samples: usize,
    pub slow_samples: usize,
    /// The period of the last of the slow ones.
    pub slow_period_s: Option<f64>,
    /// Of the chosen trials, as is what follows.
    pub(super) saccades: Vec<Judged>,
    pub(super) blocks: Vec<Block>,
}

impl Played {
    pub(super) fn new(model: String, truth: Truth) -> Self {
        Self {
            model,
            truth,
            trials: BTreeSet::new(),
            fast_samples: 0,
            slow_samples: 0,
            slow_period_s: None,
            saccades: Vec::new(),
            blocks: Vec::new(),
        }
    }
}

/// What was going on at a saccade, or in a block.
#[derive(Clone, PartialEq)]
pub(super) struct Condition {
    pub trial: Option<Label>,
    /// What `--by` found in the frame's tag.
    pub group: Option<Arc<str>>,
    pub is_excluded: bool,
}

/// A true saccade.
pub(super) struct Judged {
    pub condition: Condition,
    pub is_stale: bool,
    /// By detector, and `None` where it was missed. There are none if it ended under 2° from its start.
    pub delays_s: Option<[Option<f64>; DETECTORS.len()]>,
    /// `None` if it came to rest under 2° from its start, or unseen.
    pub landing: Option<Landing>,
}

/// About 2 s of gaze in one condition.
pub(super) struct Block {
    pub condition: Condition,
    pub valid_s: f64,
    /// By detector, with those that it went on to call `lost`.
    pub false_alarms: [usize; DETECTORS.len()],
    pub called_lost: [usize; DETECTORS.len()],
}
