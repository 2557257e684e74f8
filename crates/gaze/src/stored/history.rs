//! Recent gaze and excluded spans, in format 1. These types are [frozen](super).

use serde::{Deserialize, Serialize};
use units::{GameTime, Point};

#[derive(Serialize, Deserialize)]
pub struct History {
    samples: Vec<Sample>,
    newest: Option<GameTime>,
    period: Option<f64>,
    lost_at: Option<GameTime>,
    glimpse: Option<Glimpse>,
    #[serde(default)]
    repeats: u32,
}

impl From<crate::History> for History {
    fn from(live: crate::History) -> Self {
        Self {
            samples: live.samples.into_iter().map(Into::into).collect(),
            newest: live.newest,
            period: live.period_s,
            lost_at: live.last_lost,
            glimpse: live.open_glimpse.map(Into::into),
            repeats: live.repeats,
        }
    }
}

impl From<History> for crate::History {
    fn from(stored: History) -> Self {
        Self {
            samples: stored.samples.into_iter().map(Into::into).collect(),
            newest: stored.newest,
            period_s: stored.period,
            last_lost: stored.lost_at,
            open_glimpse: stored.glimpse.map(Into::into),
            repeats: stored.repeats,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Sample {
    t: GameTime,
    at: Point,
    seconds: f64,
    steady: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_fixating: bool,
}

impl From<crate::Sample> for Sample {
    fn from(live: crate::Sample) -> Self {
        let crate::Sample { t, at, seconds, steady, is_fixating } = live;
        Self { t, at, seconds, steady, is_fixating }
    }
}

impl From<Sample> for crate::Sample {
    fn from(stored: Sample) -> Self {
        let Sample { t, at, seconds, steady, is_fixating } = stored;
        Self { t, at, seconds, steady, is_fixating }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Glimpse {
    start: GameTime,
    end: GameTime,
    at: Point,
    seconds: f64,
}

impl From<crate::Glimpse> for Glimpse {
    fn from(live: crate::Glimpse) -> Self {
        let crate::Glimpse { start, end, at, seconds } = live;
        Self { start, end, at, seconds }
    }
}

impl From<Glimpse> for crate::Glimpse {
    fn from(stored: Glimpse) -> Self {
        let Glimpse { start, end, at, seconds } = stored;
        Self { start, end, at, seconds }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Exclusions(Vec<[GameTime; 2]>);

impl From<crate::Exclusions> for Exclusions {
    fn from(live: crate::Exclusions) -> Self {
        Self(live.spans.into())
    }
}

impl From<Exclusions> for crate::Exclusions {
    fn from(stored: Exclusions) -> Self {
        Self { spans: stored.0.into() }
    }
}
