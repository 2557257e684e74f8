//! Tells a sudden change of calibration from a change in what the player does.
//!
//! A rival drift `d'` is fitted to the last few seconds. Each look's evidence for it over the present
//! drift `d` is a log-likelihood ratio, and the change is put where their sum is greatest (Page's CUSUM):
//!
//! ```text
//! e_i = n_i · ln(L_i(d') / L_i(d))        evidence = max over k of (e_1 + … + e_k), newest first
//! ```
//!
//! Gaze on a ghost is as likely under `d` as any rival can make it, so it is no evidence. Other
//! behaviour can still mimic a jump for a while: a stare does so at one place, and looking far ahead
//! does so for one heading. A tracker's error holds everywhere, so a jump must hold across both.

use units::Point;

use super::look::{Look, SPREAD, newest};

/// The rival is fitted to this much evidence, and the change is looked for in this much.
pub const RIVAL_S: f64 = 6.0;
pub const SEARCH_S: f64 = 15.0;
/// The evidence that a jump needs, in all and without its best heading. One look gives at most 3 nats.
const JUMP_NATS: f64 = 12.0;
const OTHER_HEADINGS_NATS: f64 = 3.5;
/// The looks that speak for a jump must lie this many tiles from their centre, as a root mean square.
const LEAST_SCATTER: f64 = 1.5;

pub enum Verdict {
    NoJump,
    /// The evidence is strong, but is not yet from enough places and headings.
    Doubt,
    Jump {
        looks_since: usize,
    },
}

/// `looks` has the newest first.
pub fn judge(looks: &[Look], offset: Point, rival: Point) -> Verdict {
    let for_rival = |look: &Look| look.log_likelihood(rival) - look.log_likelihood(offset);
    let evidence: Vec<f64> = newest(looks, SEARCH_S).iter().map(for_rival).collect();

    let mut sum = 0.0;
    let mut greatest_sum = 0.0;
    let mut looks_since = 0;
    for (index, nats) in evidence.iter().enumerate() {
        sum += nats;
        if sum > greatest_sum {
            greatest_sum = sum;
            looks_since = index + 1;
        }
    }
    if greatest_sum < JUMP_NATS {
        return Verdict::NoJump;
    }

    let since: Vec<(&Look, f64)> = looks.iter().zip(evidence).take(looks_since).collect();
    let holds_across_headings = greatest_sum - best_heading(&since) >= OTHER_HEADINGS_NATS;
    let holds_across_places = scatter(&since) >= LEAST_SCATTER;
    if holds_across_headings && holds_across_places { Verdict::Jump { looks_since } } else { Verdict::Doubt }
}

/// The most evidence that any one heading gives.
fn best_heading(evidence: &[(&Look, f64)]) -> f64 {
    let mut by_heading: Vec<(Point, f64)> = Vec::new();
    for (look, nats) in evidence {
        match by_heading.iter_mut().find(|(heading, _)| *heading == look.view.heading) {
            Some((_, sum)) => *sum += nats,
            None => by_heading.push((look.view.heading, *nats)),
        }
    }
    by_heading.into_iter().map(|(_, sum)| sum).fold(0.0, f64::max)
}

/// How far the looks lie from their centre, each weighted by its evidence for the jump.
fn scatter(evidence: &[(&Look, f64)]) -> f64 {
    let mut total = 0.0;
    let mut sum = Point::default();
    let mut sum_of_squares = 0.0;
    for (look, nats) in evidence {
        let weight = nats.max(0.0);
        total += weight;
        sum = sum + look.measured * weight;
        sum_of_squares += look.measured.length_squared() * weight;
    }
    let centre = sum * total.recip();
    (sum_of_squares / total - centre.length_squared()).max(0.0).sqrt()
}

/// The miss from the leader that has most others near it: where the search for another drift starts.
pub fn commonest_miss(looks: &[Look]) -> Point {
    let reach_squared = (2.0 * SPREAD).powi(2);
    let mut commonest = Point::default();
    let mut most = 0.0;
    for candidate in looks.iter().map(Look::miss_from_leader) {
        let mut support = 0.0;
        for look in looks {
            let apart_squared = (look.miss_from_leader() - candidate).length_squared();
            support += look.seconds() * (1.0 - apart_squared / reach_squared).max(0.0);
        }
        if support > most {
            most = support;
            commonest = candidate;
        }
    }
    commonest
}
