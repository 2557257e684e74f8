//! A frame's outlook, in pixels and by the rig's own ids.

use units::{Label, Pixel};

use crate::degrees::Degrees;
use crate::mixture::{Component, LEAST_UNIFORM, Mixture};
use crate::{Display, Kind};

/// A lighter Gaussian is not worth sending. The others are scaled up to make good its weight.
const LEAST_WEIGHT: f32 = 0.001;
/// A smaller chance of being looked at is not listed.
const LEAST_CHANCE: f32 = 0.01;
/// The peak is looked for among the means of this many Gaussians, the tallest.
const PEAK_CANDIDATES: usize = 3;
/// The peak is that of the mixture blurred by this much, so that a thin spike of little weight is not taken.
const PEAK_BLUR_DEG: f32 = 0.3;

#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    pub now: Now,
    /// Whether recent gaze went into it.
    pub gaze_ok: bool,
    /// The particle filter's belief that each kind on the display is the attended one.
    pub belief: Vec<(Kind, f32)>,
    pub ahead: Vec<Ahead>,
}

/// All of it is `None` in a blink or a silence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Now {
    /// The newest gaze, less drift.
    pub at_px: Option<Pixel>,
    /// The object that it is on.
    pub object: Option<(Label, Kind)>,
}

/// The forecast at one horizon.
#[derive(Clone, Debug, PartialEq)]
pub struct Ahead {
    pub s: f64,
    /// Where the tracker will report gaze. These weights and `anywhere`, that of a uniform spread, sum to 1.
    pub mixture: Vec<Gaussian>,
    pub anywhere: f64,
    /// The likeliest place on the display, and so without drift.
    pub peak_px: Pixel,
    /// The chance that gaze is on each object, likeliest first, and on any object of each kind.
    pub objects: Vec<(Label, f32)>,
    pub kinds: Vec<(Kind, f32)>,
}

/// In pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gaussian {
    pub weight: f32,
    pub x: f32,
    pub y: f32,
    pub sd_x: f32,
    pub sd_y: f32,
}

impl Ahead {
    /// `objects` has the id and the kind of each of the mixture's objects.
    pub(crate) fn new(
        s: f64,
        mixture: &Mixture,
        objects: &[(&Label, &Kind)],
        display: &Display,
        drift: Degrees,
    ) -> Self {
        let kept: Vec<Component> =
            mixture.components.iter().copied().filter(|one| one.weight >= LEAST_WEIGHT).collect();
        let total = mixture.uniform.max(LEAST_UNIFORM) + kept.iter().map(|one| one.weight).sum::<f32>();
        let widening = widening(s);
        let in_pixels = |component: &Component| {
            let Pixel(x, y) = display.pixel(component.mean + drift);
            Gaussian {
                weight: component.weight / total,
                x: x as f32,
                y: y as f32,
                sd_x: widening * component.sd.x * display.px_per_deg[0] as f32,
                sd_y: widening * component.sd.y * display.px_per_deg[1] as f32,
            }
        };
        let gaussians: Vec<Gaussian> = kept.iter().map(in_pixels).collect();
        let anywhere = 1.0 - gaussians.iter().map(|gaussian| f64::from(gaussian.weight)).sum::<f64>();

        let Pixel(x, y) = display.pixel(peak(kept));
        let peak_px = Pixel(x.clamp(0.0, display.size_px[0]), y.clamp(0.0, display.size_px[1]));

        let mut by_object = Vec::new();
        let mut by_kind: Vec<(&Kind, f32)> = Vec::new();
        for (&(id, kind), &chance) in objects.iter().zip(&mixture.looks) {
            by_object.push((id, chance));
            match by_kind.iter_mut().find(|(other, _)| *other == kind) {
                Some((_, sum)) => *sum = (*sum + chance).min(1.0),
                None => by_kind.push((kind, chance)),
            }
        }
        Self { s, mixture: gaussians, anywhere, peak_px, objects: listed(by_object), kinds: listed(by_kind) }
    }
}

/// What each σ is multiplied by: 1 up to a horizon of 0.1 s, rising to 1.08 from 0.25 s on.
///
/// A network is a little too sure of itself on clips and levels that it has not seen, and the more so the farther it
/// looks ahead. Without this, its 80% region holds about 77% of such gaze.
fn widening(horizon_s: f64) -> f32 {
    let share = ((horizon_s - 0.1) / 0.15).clamp(0.0, 1.0);
    1.0 + 0.08 * share as f32
}

/// The chances that are worth listing, greatest first.
fn listed<Name: Clone>(mut chances: Vec<(&Name, f32)>) -> Vec<(Name, f32)> {
    chances.retain(|&(_, chance)| chance > LEAST_CHANCE);
    chances.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    chances.into_iter().map(|(name, chance)| (name.clone(), chance)).collect()
}

fn peak(mut components: Vec<Component>) -> Degrees {
    let blur = |sd: f32| (sd * sd + PEAK_BLUR_DEG * PEAK_BLUR_DEG).sqrt();
    for component in &mut components {
        component.sd = Degrees::new(blur(component.sd.x), blur(component.sd.y));
    }
    let height = |component: &Component| component.weight / (component.sd.x * component.sd.y);
    components.sort_by(|a, b| height(b).total_cmp(&height(a)));

    let mut peak = Degrees::ZERO;
    let mut greatest = 0.0;
    for candidate in components.iter().take(PEAK_CANDIDATES) {
        let density: f32 = components.iter().map(|component| component.density(candidate.mean)).sum();
        if density > greatest {
            greatest = density;
            peak = candidate.mean;
        }
    }
    peak
}
