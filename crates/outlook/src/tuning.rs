//! Corrects the network's outputs by its own errors, as it runs, so that it stays calibrated on a new task.
//!
//! A few offsets are added to the numbers of the [mixture](crate::mixture). Once a forecast's gaze is known, each
//! takes one step of gradient ascent on the log-likelihood. With r a Gaussian's responsibility for that gaze, π its
//! weight and z the gaze's distance from it in standard deviations:
//!
//! ```text
//! for each horizon and role    log-weight += η · Σ (r − π)              over the Gaussians with that role
//!                              log-spread += η · Σ r · (|z|² − 2) / 2
//! for each kind of object      log-weight += η · Σ (r − π)              over its objects' Gaussians
//!                              log-odds   += η · ([it was looked at] − its chance)
//! ```
//!
//! With η = 0.01 and ten lessons a second, a steady error is mostly gone in a minute or two.

use crate::degrees::Degrees;
use crate::habits::Kinds;
use crate::mixture::{Mixture, ROLES};
use crate::network::Outputs;
use crate::situation::Situation;

const ETA: f32 = 0.01;
/// No offset grows past this, so that a long stare or a broken tracker is soon got over.
const MOST_OFFSET: f32 = 2.0;

/// The offsets for one horizon. Those for each kind are in [`Kinds`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    pub log_weights: [f32; ROLES],
    pub log_spreads: [f32; ROLES],
}

impl Tuning {
    pub fn apply(&self, outputs: &mut Outputs, situation: &Situation, kinds: &Kinds) {
        for role in 0..ROLES {
            outputs.shift_role(role, self.log_weights[role], self.log_spreads[role]);
        }
        for (index, object) in situation.objects.iter().enumerate() {
            let kind = &kinds.met[object.kind];
            outputs.shift_object(index, kind.weight_bias, kind.look_bias);
        }
    }

    /// `object_kinds` has the kind of each of the mixture's objects. Horizons share the kinds' offsets, and
    /// `share` is this one's part in them.
    pub fn learn_gaze(
        &mut self,
        mixture: &Mixture,
        gaze: Degrees,
        object_kinds: &[usize],
        kinds: &mut Kinds,
        share: f32,
    ) {
        let (_, responsibilities) = mixture.responsibilities(gaze);
        for (component, r) in mixture.components.iter().zip(responsibilities) {
            let surprise = r - component.weight;
            // Where r is 0, |z|² may be too large for a float.
            let misfit = if r > 0.0 { r * (component.z(gaze).length_squared() - 2.0) / 2.0 } else { 0.0 };
            step(&mut self.log_weights[component.role], surprise);
            step(&mut self.log_spreads[component.role], misfit);
            if let Some(index) = component.object {
                step(&mut kinds.met[object_kinds[index]].weight_bias, share * surprise);
            }
        }
    }
}

/// `looked_at` is a place among the mixture's objects.
pub fn learn_look(mixture: &Mixture, looked_at: Option<usize>, object_kinds: &[usize], kinds: &mut Kinds, share: f32) {
    for (index, (chance, &kind)) in mixture.looks.iter().zip(object_kinds).enumerate() {
        let surprise = f32::from(looked_at == Some(index)) - chance;
        step(&mut kinds.met[kind].look_bias, share * surprise);
    }
}

fn step(offset: &mut f32, slope: f32) {
    *offset = (*offset + ETA * slope).clamp(-MOST_OFFSET, MOST_OFFSET);
}
