//! The clocks, in format 1. These types are [frozen](super).

use serde::{Deserialize, Serialize};

use crate::clocks::envelope::{self, LateRun};
use crate::clocks::offset;

#[derive(Serialize, Deserialize)]
pub struct Clocks {
    game: Envelope,
    tracker: Envelope,
    pairs: Vec<Offset>,
    /// For the game's clock, then for the tracker's.
    fresh_pair: [bool; 2],
}

impl From<crate::Clocks> for Clocks {
    fn from(live: crate::Clocks) -> Self {
        Self {
            game: live.game.into(),
            tracker: live.tracker.into(),
            pairs: live.pairs.into_iter().map(Into::into).collect(),
            fresh_pair: [live.paired_since_game, live.paired_since_tracker],
        }
    }
}

impl From<Clocks> for crate::Clocks {
    fn from(stored: Clocks) -> Self {
        let [paired_since_game, paired_since_tracker] = stored.fresh_pair;
        Self {
            game: stored.game.into(),
            tracker: stored.tracker.into(),
            pairs: stored.pairs.into_iter().map(Into::into).collect(),
            paired_since_game,
            paired_since_tracker,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    buckets: Vec<Offset>,
    skew: f64,
    newest: f64,
    late: Option<(f64, Offset)>,
}

impl From<envelope::Envelope> for Envelope {
    fn from(live: envelope::Envelope) -> Self {
        Self {
            buckets: live.buckets.into_iter().map(Into::into).collect(),
            skew: live.skew,
            newest: live.newest_stamp_s,
            late: live.late_run.map(|run| (run.since_s, run.least_late.into())),
        }
    }
}

impl From<Envelope> for envelope::Envelope {
    fn from(stored: Envelope) -> Self {
        Self {
            buckets: stored.buckets.into_iter().map(Into::into).collect(),
            skew: stored.skew,
            newest_stamp_s: stored.newest,
            late_run: stored.late.map(|(since_s, least_late)| LateRun { since_s, least_late: least_late.into() }),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Offset {
    stamp: f64,
    offset: f64,
}

impl From<offset::Offset> for Offset {
    fn from(live: offset::Offset) -> Self {
        Self { stamp: live.stamp_s, offset: live.offset_s }
    }
}

impl From<Offset> for offset::Offset {
    fn from(stored: Offset) -> Self {
        Self { stamp_s: stored.stamp, offset_s: stored.offset }
    }
}
