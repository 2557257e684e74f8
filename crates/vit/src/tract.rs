//! The tract engine: portable ONNX, with nothing to install.

use std::sync::Arc;

use anyhow::Result;
use pacman::{CHANNELS, HEIGHT, STATE_LEN, State, WIDTH};
use tract_onnx::prelude::*;

use super::{Engine, Inference, Model};

const SHAPE: [usize; 4] = [1, HEIGHT, WIDTH, CHANNELS];

pub struct Tract {
    plan: Arc<TypedRunnableModel>,
    input: Vec<f32>,
}

impl Tract {
    pub fn load(model: &Model) -> Result<Self> {
        let mut graph = tract_onnx::onnx()
            .with_ignore_output_shapes(true)
            .with_ignore_value_info(true)
            .model_for_read(&mut model.bytes())?;
        graph.set_input_fact(0, f32::fact(SHAPE).into())?;
        graph.select_outputs_by_name(["logits", "rollout"])?;
        Ok(Self { plan: graph.into_optimized()?.into_runnable()?, input: vec![0.0; STATE_LEN] })
    }
}

impl Engine for Tract {
    fn infer(&mut self, state: &State) -> Result<Inference> {
        state.write_dense(&mut self.input);
        let outputs = self.plan.run(tvec![Tensor::from_shape(&SHAPE, &self.input)?.into()])?;
        crate::outputs::from_slices(outputs[0].view().as_slice()?, outputs[1].view().as_slice()?)
    }
}
