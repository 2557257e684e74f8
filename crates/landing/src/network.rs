//! The network: three [layers](Dense), where [·]₊ is max(0, ·).
//!
//! ```text
//! outputs = third([second([first(inputs)]₊)]₊)
//! ```

use neural::{Dense, randomise, rectified};
use rand_pcg::Pcg64;

use crate::situation::INPUTS;

const HIDDEN: usize = 64;
/// A layer's width is a multiple of 16. [`Guess`](crate::guess::Guess) reads the first few.
pub const OUTPUTS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    first: Dense<HIDDEN>,
    second: Dense<HIDDEN>,
    third: Dense<OUTPUTS>,
}

/// It is all kept, since training goes back through it.
pub struct Pass {
    hidden: [[f32; HIDDEN]; 2],
    pub outputs: [f32; OUTPUTS],
}

impl Network {
    pub fn zeros() -> Self {
        Self { first: Dense::zeros(INPUTS), second: Dense::zeros(HIDDEN), third: Dense::zeros(HIDDEN) }
    }

    /// A network to start training from, whose outputs are near 0.
    pub fn random(rng: &mut Pcg64) -> Self {
        let mut network = Self::zeros();
        randomise(network.first.rows_mut(), 1.0, rng);
        randomise(network.second.rows_mut(), 1.4, rng);
        randomise(network.third.rows_mut(), 0.1, rng);
        network
    }

    /// Every weight, in the order of the model's file.
    pub fn weights_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        [self.first.rows_mut(), self.second.rows_mut(), self.third.rows_mut()].into_iter().flatten().flatten()
    }

    pub fn weights(&self) -> Vec<f32> {
        self.clone().weights_mut().map(|weight| *weight).collect()
    }

    pub fn set_weights(&mut self, weights: &[f32]) {
        self.weights_mut().zip(weights).for_each(|(own, new)| *own = *new);
    }

    pub fn forward(&self, inputs: &[f32; INPUTS]) -> Pass {
        let first = rectified(self.first.forward(inputs));
        let second = rectified(self.second.forward(&first));
        Pass { hidden: [first, second], outputs: self.third.forward(&second) }
    }

    /// Backpropagation: adds to `gradient` that of a loss whose gradient at the outputs is `d_outputs`.
    pub fn backward(&self, gradient: &mut Self, inputs: &[f32; INPUTS], pass: &Pass, d_outputs: &[f32; OUTPUTS]) {
        let [first, second] = &pass.hidden;
        let mut d_second = [0.0; HIDDEN];
        let mut d_first = [0.0; HIDDEN];
        self.third.backward(&mut gradient.third, second, d_outputs, &mut d_second);
        self.second.backward(&mut gradient.second, first, &d_second, &mut d_first);
        self.first.backward(&mut gradient.first, inputs, &d_first, &mut []);
    }
}
