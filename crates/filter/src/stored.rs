//! The filter as recordings keep it, in the `state` record of format 1.
//!
//! **These types are frozen.** Their field names, shapes and order are in users' files. The live types
//! may change freely, and then only the conversions here follow. A field may be added, with a
//! `#[serde(default)]` that leaves old files as they were.

use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Filter {
    belief: Vec<f64>,
    particle: usize,
    /// Oldest first. A missed trial is `None`.
    memory: Vec<Option<Choice>>,
    rng: Rng,
}

impl From<crate::Filter> for Filter {
    fn from(live: crate::Filter) -> Self {
        let crate::Filter { belief, particle, memory, rng } = live;
        let memory = memory.into_iter().map(|choice| choice.map(Into::into)).collect();
        Self { belief, particle, memory, rng: rng.into() }
    }
}

impl From<Filter> for crate::Filter {
    fn from(stored: Filter) -> Self {
        let Filter { belief, particle, memory, rng } = stored;
        let memory = memory.into_iter().map(|choice| choice.map(Into::into)).collect();
        Self { belief, particle, memory, rng: rng.into() }
    }
}

#[derive(Serialize, Deserialize)]
struct Choice {
    chosen: Features,
    rewarded: bool,
}

impl From<crate::Choice> for Choice {
    fn from(live: crate::Choice) -> Self {
        Self { chosen: live.chosen.into(), rewarded: live.rewarded }
    }
}

impl From<Choice> for crate::Choice {
    fn from(stored: Choice) -> Self {
        Self { chosen: stored.chosen.into(), rewarded: stored.rewarded }
    }
}

/// A bit for each feature, with feature 0 in the lowest.
#[derive(Serialize, Deserialize)]
pub struct Features(u64);

impl From<crate::Features> for Features {
    fn from(live: crate::Features) -> Self {
        Self(live.0)
    }
}

impl From<Features> for crate::Features {
    fn from(stored: Features) -> Self {
        Self(stored.0)
    }
}

/// A PCG-64 generator. It is spelled out so that the format does not follow `rand_pcg`'s private fields.
#[derive(Serialize, Deserialize)]
struct Rng {
    state: u128,
    /// 2 × stream + 1.
    increment: u128,
}

impl From<Pcg64> for Rng {
    fn from(live: Pcg64) -> Self {
        Self { state: live.state(), increment: 2 * live.stream() + 1 }
    }
}

impl From<Rng> for Pcg64 {
    fn from(stored: Rng) -> Self {
        Self::from_state(stored.state, stored.increment / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Link, Parameters, Trial};

    /// The filter of `after_two_trials`. If a test here fails, mend the code and leave this text alone.
    const FORMAT_1: &str = concat!(
        r#"{"belief":[0.26190476190476186,0.738095238095238],"particle":1,"#,
        r#""memory":[null,{"chosen":2,"rewarded":true}],"#,
        r#""rng":{"state":106710673893249675014394244713794947553,"#,
        r#""increment":83908065895571479823384977301799156541}}"#,
    );

    fn after_two_trials() -> crate::Filter {
        let parameters = Parameters { h: 0.5, p_r: 0.75, n: 1 };
        let rewarded = crate::Choice { chosen: [1].into_iter().collect(), rewarded: true };
        let mut filter = crate::Filter::new(2, 7);
        for choice in [None, Some(rewarded)] {
            filter.update(&Trial { choice, looking: Vec::new() }, &parameters, &Link::PAPER);
        }
        filter
    }

    #[test]
    fn a_filter_is_written_in_format_1() {
        let stored = Filter::from(after_two_trials());
        assert_eq!(serde_json::to_string(&stored).unwrap(), FORMAT_1);
    }

    #[test]
    fn format_1_gives_back_the_filter_and_its_generator() {
        let stored: Filter = serde_json::from_str(FORMAT_1).unwrap();
        let found = crate::Filter::from(stored);
        let expected = after_two_trials();
        assert_eq!(found.belief, expected.belief);
        assert_eq!(found.particle, expected.particle);
        assert_eq!(found.memory, expected.memory);
        assert_eq!(found.rng, expected.rng);
    }
}
