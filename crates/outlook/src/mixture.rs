//! The outlook's distribution of gaze at a horizon s, and each object's chance of being looked at then.
//!
//! # The model
//!
//! ```text
//! p(gaze) = π₀ / screen's area + Σⱼ πⱼ · Normal(gaze; meanⱼ, σⱼ²)
//! ```
//!
//! Each Gaussian j has a *role*, which gives it a base, a motion, a reach and a usual spread. The
//! [network](crate::network) gives six numbers for it, (a, lead, dx, dy, bx, by):
//!
//! ```text
//! πⱼ    = exp(aⱼ) / Σ exp(a)                   over every Gaussian and the uniform
//! meanⱼ = base + (1 + lead) · motion + reach · (dx, dy)
//! σⱼ    = 0.05° + spread · exp(b)              along each axis
//! ```
//!
//! ```text
//! role                      base                            motion
//! stays, five of them       gaze now                        the eye's pursuit · s
//! goes back                 where the last jump started     none
//! goes anywhere, two        the player's mean gaze          none
//! pursues object k          gaze now                        k's velocity · s
//! goes to object k          k's place                       k's velocity · (s + 0.1 s)
//! ```
//!
//! The network gives one more number lₖ for each object, and l₀ for none of them:
//!
//! ```text
//! P(gaze is on k) = exp(lₖ) / Σ exp(l)
//! ```
//!
//! Training maximises the logarithms of both. [Tuning](crate::tuning) then adds to a, b and l as it runs, and
//! `forecast.rs` widens each σ by up to 8% before it is published.
//!
//! # Assumptions and approximations
//!
//! - Each Gaussian's axes are the screen's. Horizons are forecast one by one, and not as a path.
//! - It is fitted to gaze that is valid and on the screen, so it says where gaze will be *if* it is both.
//! - Only the objects that are [weighed](crate::tracks::MOST_WEIGHED) get Gaussians and chances.

use std::f32::consts::TAU;

use crate::degrees::Degrees;
use crate::network::{FREE_OUTPUTS, OBJECT_OUTPUTS, Outputs};
use crate::situation::Situation;

const LEAST_SD_DEG: f32 = 0.05;
/// The reach and the usual spread of each role, in degrees. The last two are each object's.
const SHAPES: [(f32, f32); ROLES] = [
    (0.1, 0.1),
    (0.3, 0.3),
    (1.0, 0.8),
    (3.0, 1.5),
    (3.0, 3.0),
    (1.0, 1.5),
    (4.0, 3.0),
    (4.0, 7.0),
    (0.3, 0.4),
    (1.5, 1.5),
];
pub const ROLES: usize = 10;
const FREE_ROLES: usize = 8;
const GOES_BACK: usize = 5;
/// The outputs for one Gaussian.
const NUMBERS: usize = 6;
/// The places of the uniform's a and of l₀ among the free outputs, and of lₖ among an object's.
const UNIFORM: usize = FREE_ROLES * NUMBERS;
const NO_OBJECT: usize = UNIFORM + 1;
const LOOK: usize = 2 * NUMBERS;
/// Added to an object's a and l, and to the uniform's a, so that training starts with them small.
const HEAD_START: f32 = -2.0;
/// No output moves a spread by more than e to this power.
const MOST_LOG_SPREAD: f32 = 8.0;
/// A Gaussian is taken to be 0 where ln of it has fallen by this much.
const FARTHEST_NATS: f32 = 30.0;
/// The uniform keeps this weight, which bounds the loss on gaze that nothing explains.
pub const LEAST_UNIFORM: f32 = 1e-4;

#[derive(Clone, Copy, Debug)]
pub struct Component {
    pub role: usize,
    /// The object that it belongs to, as a place in the situation's list.
    pub object: Option<usize>,
    pub weight: f32,
    pub mean: Degrees,
    pub sd: Degrees,
    /// How far the mean moves for a unit of `lead`.
    pub motion: Degrees,
}

impl Component {
    /// The distance of `gaze` from the mean, in standard deviations along each axis.
    pub fn z(&self, gaze: Degrees) -> Degrees {
        Degrees::new((gaze.x - self.mean.x) / self.sd.x, (gaze.y - self.mean.y) / self.sd.y)
    }

    /// π · Normal(gaze; mean, σ²), per square degree.
    pub fn density(&self, gaze: Degrees) -> f32 {
        let nats = self.z(gaze).length_squared() / 2.0;
        if nats > FARTHEST_NATS { 0.0 } else { self.weight * (-nats).exp() / (TAU * self.sd.x * self.sd.y) }
    }
}

#[derive(Clone, Debug)]
pub struct Mixture {
    pub components: Vec<Component>,
    /// π₀.
    pub uniform: f32,
    pub area_deg2: f32,
    /// P(gaze is on k), for each of the situation's objects.
    pub looks: Vec<f32>,
}

impl Mixture {
    pub fn new(situation: &Situation, outputs: &Outputs, horizon_s: f32) -> Self {
        let gaze = situation.gaze();
        let eye = situation.eye.unwrap_or_default();
        // An old sample has had that much longer to move on.
        let moving_s = horizon_s + eye.age_s.min(0.1);
        let mut components = Vec::with_capacity(FREE_ROLES + 2 * situation.objects.len());

        for role in 0..FREE_ROLES {
            let (base, motion) = match role {
                ..GOES_BACK => (gaze, eye.pursuit * moving_s),
                GOES_BACK => (gaze + eye.jumped_from[0], Degrees::ZERO),
                _ => (situation.player.centres[1], Degrees::ZERO),
            };
            components.push(component(role, None, base, motion, &outputs.free[role * NUMBERS..]));
        }
        let mut looks = Vec::with_capacity(situation.objects.len());
        for (index, (object, numbers)) in situation.objects.iter().zip(&outputs.objects).enumerate() {
            let velocity = object.velocities[1];
            let way_ahead = velocity * (horizon_s + 0.1);
            components.push(component(FREE_ROLES, Some(index), gaze, velocity * moving_s, numbers));
            components.push(component(FREE_ROLES + 1, Some(index), object.at, way_ahead, &numbers[NUMBERS..]));
            looks.push(if object.is_hint { f32::NEG_INFINITY } else { numbers[LOOK] + HEAD_START });
        }

        // So far `weight` holds a, and `looks` holds l.
        let mut weights: Vec<f32> = components.iter().map(|component| component.weight).collect();
        let uniform = softmax(&mut weights, outputs.free[UNIFORM] + HEAD_START);
        for (component, weight) in components.iter_mut().zip(weights) {
            component.weight = weight;
        }
        softmax(&mut looks, outputs.free[NO_OBJECT]);
        Self { components, uniform, area_deg2: situation.size.x * situation.size.y, looks }
    }

    /// p(gaze), and each Gaussian's responsibility rⱼ, which is its share of that.
    pub fn responsibilities(&self, gaze: Degrees) -> (f32, Vec<f32>) {
        let mut shares: Vec<f32> = self.components.iter().map(|component| component.density(gaze)).collect();
        let density = self.uniform.max(LEAST_UNIFORM) / self.area_deg2 + shares.iter().sum::<f32>();
        for share in &mut shares {
            *share /= density;
        }
        (density, shares)
    }

    /// The loss L = −ln p(gaze), and its gradient at the network's outputs. With z = (gaze − mean) / σ:
    ///
    /// ```text
    /// ∂L/∂a = π − r          ∂L/∂mean = −r · z / σ          ∂L/∂b = r · (1 − z²) · (σ − 0.05°) / σ
    /// ```
    pub fn gaze_loss(&self, gaze: Degrees) -> (f32, Outputs) {
        let (density, responsibilities) = self.responsibilities(gaze);
        let mut gradient =
            Outputs { free: [0.0; FREE_OUTPUTS], objects: vec![[0.0; OBJECT_OUTPUTS]; self.looks.len()] };
        gradient.free[UNIFORM] = self.uniform - (1.0 - responsibilities.iter().sum::<f32>());

        for (component, r) in self.components.iter().zip(responsibilities) {
            let Component { role, weight, sd, motion, .. } = *component;
            let (reach, _) = SHAPES[role];
            let z = component.z(gaze);
            let d_mean = Degrees::new(z.x / sd.x, z.y / sd.y) * -r;
            let d_b = |z: f32, sd: f32| r * (1.0 - z * z) * (sd - LEAST_SD_DEG) / sd;
            let d_lead = d_mean.x * motion.x + d_mean.y * motion.y;
            let numbers = [weight - r, d_lead, reach * d_mean.x, reach * d_mean.y, d_b(z.x, sd.x), d_b(z.y, sd.y)];
            let place = match component.object {
                None => &mut gradient.free[role * NUMBERS..],
                Some(index) => &mut gradient.objects[index][(role - FREE_ROLES) * NUMBERS..],
            };
            place[..NUMBERS].copy_from_slice(&numbers);
        }
        (-density.ln(), gradient)
    }

    /// The loss L = −`weight` · ln P(gaze is on `looked_at`), whose gradient is put in `gradient`:
    /// ∂L/∂lₖ = weight · (P(k) − [k was looked at]).
    pub fn look_loss(&self, looked_at: Option<usize>, weight: f32, gradient: &mut Outputs) -> f32 {
        for (index, chance) in self.looks.iter().enumerate() {
            gradient.objects[index][LOOK] = weight * (chance - f32::from(looked_at == Some(index)));
        }
        let none = 1.0 - self.looks.iter().sum::<f32>();
        gradient.free[NO_OBJECT] = weight * (none - f32::from(looked_at.is_none()));
        let chance = looked_at.map_or(none, |index| self.looks[index]);
        -weight * chance.max(1e-9).ln()
    }
}

/// One Gaussian, with a in the place of its weight.
fn component(role: usize, object: Option<usize>, base: Degrees, motion: Degrees, numbers: &[f32]) -> Component {
    let [a, lead, dx, dy, bx, by] = std::array::from_fn(|index| numbers[index]);
    let (reach, spread) = SHAPES[role];
    let sd = |b: f32| LEAST_SD_DEG + spread * b.clamp(-MOST_LOG_SPREAD, MOST_LOG_SPREAD).exp();
    Component {
        role,
        object,
        weight: if object.is_some() { a + HEAD_START } else { a },
        mean: base + motion * (1.0 + lead) + Degrees::new(dx, dy) * reach,
        sd: Degrees::new(sd(bx), sd(by)),
        motion,
    }
}

/// Turns log-weights into shares, and returns the share of one more, whose log-weight is `other`.
fn softmax(values: &mut [f32], other: f32) -> f32 {
    let greatest = values.iter().copied().fold(other, f32::max);
    // The floor keeps every share out of the range where floats are slow.
    let weight = |value: f32| if value - greatest < -FARTHEST_NATS { 0.0 } else { (value - greatest).exp() };
    let mut total = weight(other);
    for value in values.iter_mut() {
        *value = weight(*value);
        total += *value;
    }
    for value in values {
        *value /= total;
    }
    weight(other) / total
}

/// The places in the network's outputs that tuning adds to.
impl Outputs {
    /// Adds to a and to both b of every Gaussian with this role.
    pub fn shift_role(&mut self, role: usize, log_weight: f32, log_spread: f32) {
        let shift = |numbers: &mut [f32]| {
            numbers[0] += log_weight;
            numbers[4] += log_spread;
            numbers[5] += log_spread;
        };
        match role.checked_sub(FREE_ROLES) {
            None => shift(&mut self.free[role * NUMBERS..]),
            Some(second) => self.objects.iter_mut().for_each(|numbers| shift(&mut numbers[second * NUMBERS..])),
        }
    }

    /// Adds to a of an object's two Gaussians, and to its l.
    pub fn shift_object(&mut self, index: usize, log_weight: f32, log_look: f32) {
        let numbers = &mut self.objects[index];
        numbers[0] += log_weight;
        numbers[NUMBERS] += log_weight;
        numbers[LOOK] += log_look;
    }
}
