//! Tells a sudden change of calibration from a change in what the player does.
//!
//! A rival offset `d'` is fitted to the last few seconds. Each observation's evidence for it over the offset
//! `d` from before is a log-likelihood ratio, and the change point is put where their sum is greatest (Page's
//! CUSUM). With the newest first, and `n_i` and `L_i` as in [`super::observation`]:
//!
//! ```text
//! λ_i      = n_i · ln(L_i(d') / L_i(d))
//! evidence = max over m of (λ_1 + … + λ_m)
//! ```
//!
//! Gaze on any object is as likely under `d` as a rival can make it, so it is no evidence. Other behaviour
//! can still mimic a jump for a while: a stare does so at one place, and looking far ahead does so for one
//! heading. A tracker's error is assumed to hold everywhere, so those `m` observations must pass three tests:
//!
//! ```text
//! strength   evidence ≥ 12 nats
//! headings   evidence − (the most that any one heading gives) ≥ 3.5 nats
//! places     the RMS distance of gaze from its mean ≥ 1.5 tiles, both weighted by max(λ_i, 0)
//! ```

use units::Point;

use super::observation::Observation;

/// The rival is fitted to this much evidence.
pub const RIVAL_S: f64 = 6.0;
/// The change point is looked for in this much evidence.
pub const SEARCH_S: f64 = 15.0;
/// The evidence that a jump needs. One independent observation gives at most about 3 nats.
const JUMP_NATS: f64 = 12.0;
/// The evidence that a jump needs without its best heading.
const OTHER_HEADINGS_NATS: f64 = 3.5;
/// The gaze that speaks for a jump must lie this far from its centre, as a root mean square.
const LEAST_SCATTER_TILES: f64 = 1.5;

pub enum Verdict {
    NoJump,
    /// The evidence is strong, but is not yet from enough places and headings.
    Doubt,
    Jump {
        observations_since: usize,
    },
}

/// What one observation says for the rival.
struct Evidence {
    /// `λ_i`.
    nats: f64,
    gaze: Point,
    heading: Point,
}

/// Whether the offset has jumped from `offset` to `rival` within `observations`, which has the newest first.
pub fn judge(observations: &[Observation], offset: Point, rival: Point) -> Verdict {
    let for_rival = |observation: &Observation| Evidence {
        nats: observation.log_likelihood(rival) - observation.log_likelihood(offset),
        gaze: observation.measured,
        heading: observation.scene.heading,
    };
    let evidence: Vec<Evidence> = observations.iter().map(for_rival).collect();

    let mut sum_nats = 0.0;
    let mut greatest_nats = 0.0;
    let mut observations_since = 0;
    for (index, piece) in evidence.iter().enumerate() {
        sum_nats += piece.nats;
        if sum_nats > greatest_nats {
            greatest_nats = sum_nats;
            observations_since = index + 1;
        }
    }
    if greatest_nats < JUMP_NATS {
        return Verdict::NoJump;
    }

    let since_change = &evidence[..observations_since];
    let holds_across_headings = greatest_nats - best_heading_nats(since_change) >= OTHER_HEADINGS_NATS;
    let holds_across_places = scatter_tiles(since_change) >= LEAST_SCATTER_TILES;
    if holds_across_headings && holds_across_places { Verdict::Jump { observations_since } } else { Verdict::Doubt }
}

/// The most evidence that any one heading gives.
fn best_heading_nats(evidence: &[Evidence]) -> f64 {
    let mut nats_by_heading: Vec<(Point, f64)> = Vec::new();
    for piece in evidence {
        match nats_by_heading.iter_mut().find(|(heading, _)| *heading == piece.heading) {
            Some((_, nats)) => *nats += piece.nats,
            None => nats_by_heading.push((piece.heading, piece.nats)),
        }
    }
    nats_by_heading.into_iter().map(|(_, nats)| nats).fold(0.0, f64::max)
}

/// How far gaze lies from its centre, with each observation weighted by its evidence for the jump.
fn scatter_tiles(evidence: &[Evidence]) -> f64 {
    let mut total_weight = 0.0;
    let mut sum = Point::default();
    let mut sum_of_squares = 0.0;
    for piece in evidence {
        let weight = piece.nats.max(0.0);
        total_weight += weight;
        sum = sum + piece.gaze * weight;
        sum_of_squares += piece.gaze.length_squared() * weight;
    }
    let centre = sum * total_weight.recip();
    let variance = sum_of_squares / total_weight - centre.length_squared();
    variance.max(0.0).sqrt()
}
