//! The simple forecasts that an outlook must beat, each fitted by expectation-maximisation.
//!
//! A rival is a uniform part and a few *roles*. At a frame, a role r puts a Gaussian on each of its nᵣ bases:
//!
//! ```text
//! mean   = base + leadᵣ · the base's velocity + offsetᵣ
//! weight = wᵣ / (nᵣ · Z)                 Z = w₀ + Σ wᵣ, over the roles that have a base at that frame
//!
//! rival               roles                                              fitted, besides w, σx and σy
//! a fixed map         eight, on the screen's centre                      offset
//! gaze stays          four, on the last sample
//! gaze goes on        four, on the last sample                           lead
//! stays, or objects   gaze stays, and two for each kind of moving object lead and offset, for the objects
//! ```
//!
//! A round of the fit shares each frame's gaze among the Gaussians, by their densities there. A role's lead, offset and
//! spreads are then those of weighted least squares, and its weight is
//!
//! ```text
//! wᵣ = the gaze that it was given / Σ 1/Z, over the frames at which it had a base
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::spread::Normal;
use super::{Clues, Spread, TrueGaze};
use crate::Kind;
use crate::degrees::Degrees;

const ROUNDS: usize = 60;
/// Longer play is thinned evenly to about this many frames for the fit. Neighbouring frames are much alike.
const MOST_FRAMES: usize = 30_000;
/// These keep a fit from staking everything on a few frames.
const LEAST_SD_DEG: f64 = 0.05;
const LEAST_WEIGHT: f64 = 1e-4;
/// The commonest kinds have roles of their own, and the others share two.
const MOST_KINDS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rival {
    FixedMap,
    GazeStays,
    GazeGoesOn,
    StaysOrObjects,
}

#[derive(Clone, Copy, PartialEq)]
enum Base {
    Centre,
    StillGaze,
    MovingGaze,
    /// The moving objects of the kind at this place in [`FittedRival::kinds`], or of any other kind.
    Objects(Option<usize>),
}

struct Role {
    base: Base,
    weight: f64,
    lead_s: f32,
    offset: Degrees,
    sd: Degrees,
}

/// Where one Gaussian starts from at one frame.
struct Anchor {
    role: usize,
    /// 1/nᵣ
    share: f64,
    at: Degrees,
    velocity: Degrees,
}

/// A rival at one horizon.
pub struct FittedRival {
    uniform_weight: f64,
    roles: Vec<Role>,
    kinds: Vec<Kind>,
}

impl FittedRival {
    /// Fits `rival` to these frames, and the gaze that came `horizon_s` after each.
    pub fn new(rival: Rival, horizon_s: f64, frames: &[(&Clues, TrueGaze)]) -> Self {
        let stride = frames.len().div_ceil(MOST_FRAMES).max(1);
        let frames: Vec<(&Clues, TrueGaze)> = frames.iter().copied().step_by(stride).collect();
        let mut fitted = Self::first_guess(rival, horizon_s as f32, &frames);
        let anchors: Vec<Vec<Anchor>> = frames.iter().map(|(clues, _)| fitted.anchors(clues)).collect();
        for _ in 0..ROUNDS {
            fitted.improve(&frames, &anchors);
        }
        fitted
    }

    pub fn bits(&self, clues: &Clues, gaze: TrueGaze) -> f32 {
        self.spread(&self.anchors(clues), clues.size).bits(gaze)
    }

    fn first_guess(rival: Rival, horizon_s: f32, frames: &[(&Clues, TrueGaze)]) -> Self {
        let role = |base, sd_deg, lead_s| {
            let sd = Degrees::new(sd_deg, sd_deg);
            Role { base, weight: 0.1, lead_s, offset: Degrees::ZERO, sd }
        };
        let on_gaze = |base| Vec::from([0.15, 0.6, 2.0, 6.0].map(|sd_deg| role(base, sd_deg, 0.0)));
        let mut roles = match rival {
            Rival::GazeStays | Rival::StaysOrObjects => on_gaze(Base::StillGaze),
            Rival::GazeGoesOn => on_gaze(Base::MovingGaze),
            Rival::FixedMap => {
                let starts = frames.iter().step_by(frames.len().div_ceil(8).max(1));
                starts.map(|(_, gaze)| Role { offset: gaze.at, ..role(Base::Centre, 4.0, 0.0) }).collect()
            }
        };
        let mut kinds = Vec::new();
        if rival == Rival::StaysOrObjects {
            kinds = commonest_kinds(frames);
            for kind in (0..kinds.len()).map(Some).chain([None]) {
                roles.extend([1.0, 3.0].map(|sd_deg| role(Base::Objects(kind), sd_deg, horizon_s)));
            }
        }
        Self { uniform_weight: 0.02, roles, kinds }
    }

    fn anchors(&self, clues: &Clues) -> Vec<Anchor> {
        let place_of = |kind: &Kind| self.kinds.iter().position(|other| other == kind);
        let kinds: Vec<Option<usize>> = clues.movers.iter().map(|mover| place_of(&mover.kind)).collect();
        let mut anchors = Vec::new();
        for (role, Role { base, .. }) in self.roles.iter().enumerate() {
            let whole = |at, velocity| Anchor { role, share: 1.0, at, velocity };
            match *base {
                Base::Centre => anchors.push(whole(Degrees::ZERO, Degrees::ZERO)),
                Base::StillGaze => anchors.extend(clues.gaze.map(|at| whole(at, Degrees::ZERO))),
                Base::MovingGaze => anchors.extend(clues.gaze.map(|at| whole(at, clues.gaze_velocity))),
                Base::Objects(kind) => {
                    let own = clues.movers.iter().zip(&kinds).filter(|&(_, &other)| other == kind);
                    let share = 1.0 / own.clone().count() as f64;
                    anchors.extend(own.map(|(mover, _)| Anchor { share, ..whole(mover.at, mover.velocity) }));
                }
            }
        }
        anchors
    }

    /// Z
    fn total_weight(&self, anchors: &[Anchor]) -> f64 {
        self.uniform_weight + anchors.iter().map(|anchor| anchor.share * self.roles[anchor.role].weight).sum::<f64>()
    }

    fn spread(&self, anchors: &[Anchor], size: Degrees) -> Spread {
        let total = self.total_weight(anchors);
        let normal_at = |anchor: &Anchor| {
            let role = &self.roles[anchor.role];
            let mean = anchor.at + anchor.velocity * role.lead_s + role.offset;
            Normal { weight: (anchor.share * role.weight / total) as f32, mean, sd: role.sd }
        };
        let anywhere = (self.uniform_weight / total) as f32;
        Spread { normals: anchors.iter().map(normal_at).collect(), anywhere, size }
    }

    /// One round of the fit.
    fn improve(&mut self, frames: &[(&Clues, TrueGaze)], anchors_by_frame: &[Vec<Anchor>]) {
        let mut by_role = vec![Sums::default(); self.roles.len()];
        let mut uniform = Sums::default();
        let mut densities = Vec::new();
        for ((clues, gaze), anchors) in frames.iter().zip(anchors_by_frame) {
            let total_weight = self.total_weight(anchors);
            let spread = self.spread(anchors, clues.size);
            let uniform_density = f64::from(spread.anywhere / (clues.size.x * clues.size.y));
            densities.clear();
            densities.extend(spread.normals.iter().map(|normal| f64::from(normal.density(gaze.at))));
            let density = uniform_density + densities.iter().sum::<f64>();

            uniform.given += uniform_density / density;
            uniform.offered += 1.0 / total_weight;
            for (anchor, own_density) in anchors.iter().zip(&densities) {
                let sums = &mut by_role[anchor.role];
                sums.offered += anchor.share / total_weight;
                sums.add(own_density / density, gaze.at - anchor.at, anchor.velocity);
            }
        }
        self.uniform_weight = uniform.weight();
        for (role, sums) in self.roles.iter_mut().zip(&by_role) {
            role.refit(sums);
        }
    }
}

fn commonest_kinds(frames: &[(&Clues, TrueGaze)]) -> Vec<Kind> {
    let mut counts: BTreeMap<&Kind, usize> = BTreeMap::new();
    for mover in frames.iter().flat_map(|(clues, _)| &clues.movers) {
        *counts.entry(&mover.kind).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.into_iter().take(MOST_KINDS).map(|(kind, _)| kind.clone()).collect()
}

/// What a round gathers for one role.
#[derive(Clone, Default)]
struct Sums {
    /// The gaze that it was given, in frames.
    given: f64,
    /// Σ 1/Z
    offered: f64,
    /// Along x and along y.
    axes: [Moments; 2],
}

/// Weighted sums, or means, of gaze's distance d from the base and of the base's velocity v, and of their products.
#[derive(Clone, Copy, Default)]
struct Moments {
    d: f64,
    v: f64,
    dd: f64,
    dv: f64,
    vv: f64,
}

impl Sums {
    fn add(&mut self, given: f64, distance: Degrees, velocity: Degrees) {
        self.given += given;
        for (sums, along) in self.axes.iter_mut().zip([[distance.x, velocity.x], [distance.y, velocity.y]]) {
            let [d, v] = along.map(f64::from);
            sums.d += given * d;
            sums.v += given * v;
            sums.dd += given * d * d;
            sums.dv += given * d * v;
            sums.vv += given * v * v;
        }
    }

    /// A role that never had a base gets the least weight.
    fn weight(&self) -> f64 {
        (self.given / self.offered).max(LEAST_WEIGHT)
    }
}

impl Moments {
    fn over(self, count: f64) -> Self {
        let Self { d, v, dd, dv, vv } = self;
        Self { d: d / count, v: v / count, dd: dd / count, dv: dv / count, vv: vv / count }
    }

    /// For means: the same, of d and v less their means.
    fn centred(self) -> Self {
        let Self { d, v, dd, dv, vv } = self;
        Self { d: 0.0, v: 0.0, dd: dd - d * d, dv: dv - d * v, vv: vv - v * v }
    }
}

impl Role {
    fn refit(&mut self, sums: &Sums) {
        self.weight = sums.weight();
        if sums.given < 1.0 {
            return;
        }
        let has_offset = matches!(self.base, Base::Centre | Base::Objects(_));
        let means = sums.axes.map(|sums_along| sums_along.over(sums.given));
        let [x, y] = if has_offset { means.map(Moments::centred) } else { means };

        // lead = Σ dv/σ² / Σ vv/σ², over the two axes. A base that never moves has none.
        let [variance_x, variance_y] = [self.sd.x, self.sd.y].map(|sd| f64::from(sd * sd));
        let motion = x.vv / variance_x + y.vv / variance_y;
        let lead_s = if motion > 1e-6 { (x.dv / variance_x + y.dv / variance_y) / motion } else { 0.0 };
        self.lead_s = lead_s as f32;

        if has_offset {
            let [offset_x, offset_y] = means.map(|mean| (mean.d - lead_s * mean.v) as f32);
            self.offset = Degrees::new(offset_x, offset_y);
        }
        // σ² = the mean of (d − lead · v − offset)²
        let variances = [x, y].map(|mean| mean.dd - 2.0 * lead_s * mean.dv + lead_s * lead_s * mean.vv);
        let [sd_x, sd_y] = variances.map(|variance| variance.max(LEAST_SD_DEG * LEAST_SD_DEG).sqrt() as f32);
        self.sd = Degrees::new(sd_x, sd_y);
    }
}
