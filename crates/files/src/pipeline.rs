//! The predictor joined to its network, for every driver but the daemon, which also replaces engines that fail.

use std::sync::Arc;

use anyhow::Result;
use pacman::Inference;
use predictor::{Input, Predictor, Refusal, Settings};
use units::Arrival;
use vit::{EngineKind, Model, Runner};
use wire::output::Output;

use crate::condensed;

pub struct Pipeline {
    pub predictor: Predictor,
    pub runner: Runner,
    /// Whether the network is left out, for a pass whose states are run later in batches.
    pub is_blank: bool,
    /// The engine's last failure. That junction got no prediction.
    pub failure: Option<String>,
}

impl Pipeline {
    pub fn new(settings: Settings, model: Arc<Model>, engine: EngineKind) -> Result<Self> {
        Self::with_runner(settings, Runner::new(model, engine)?)
    }

    pub fn with_runner(settings: Settings, mut runner: Runner) -> Result<Self> {
        let predictor = Predictor::new(settings, condensed::of(runner.model())?)?;
        for maze in predictor.settings().mazes.values() {
            runner.prepare(maze);
        }
        Ok(Self { predictor, runner, is_blank: false, failure: None })
    }

    pub fn handle(&mut self, now: Arrival, input: &Input, sink: &mut dyn FnMut(Output)) -> Result<(), Refusal> {
        let inference = match self.predictor.network_input(now, input) {
            None => None,
            Some(_) if self.is_blank => Some(Inference::BLANK),
            Some(state) => match self.runner.infer(&state) {
                Ok(inference) => Some(inference),
                Err(error) => {
                    self.failure = Some(format!("{error:#}"));
                    None
                }
            },
        };
        self.predictor.handle(now, input, inference.as_ref(), &mut |output| sink(Output::of(output)))
    }

    /// Says so if the parameters were fitted for another model.
    pub fn model_warning(&self) -> Option<String> {
        let model = self.runner.model();
        self.predictor.settings().parameters.model_warning(model.name(), model.sha256())
    }
}

#[cfg(test)]
mod tests {
    use predictor::simulation::Rig;

    use super::*;
    use crate::parameters::default_settings;
    use crate::recording::state;

    fn pipeline() -> Pipeline {
        Pipeline::new(default_settings(), Arc::new(Model::shipped()), EngineKind::Native).unwrap()
    }

    fn simulated(seconds: f64, gaze_rate_hz: f64, samples_per_batch: u64) -> Vec<(f64, Input)> {
        let rig = Rig::new(Arc::default(), Default::default(), 3, gaze_rate_hz, samples_per_batch);
        rig.take_while(|(t, _)| *t < seconds).collect()
    }

    fn play(pipeline: &mut Pipeline, inputs: &[(f64, Input)], outputs: &mut Vec<Output>) {
        for (t, input) in inputs {
            pipeline.handle(Arrival::from_seconds(*t), input, &mut |output| outputs.push(output)).unwrap();
        }
    }

    #[test]
    fn a_saved_state_and_work_done_ahead_change_no_output() {
        let inputs = simulated(40.0, 500.0, 4);
        let mut whole = Vec::new();
        play(&mut pipeline(), &inputs, &mut whole);

        let mut pieced = Vec::new();
        let mut saved = state::encode(pipeline().predictor.snapshot());
        let mut reused = 0;
        for piece in inputs.chunks(inputs.len() / 7) {
            let mut pipeline = pipeline();
            pipeline.predictor.restore(state::decode(&saved).unwrap()).unwrap();
            for few in piece.chunks(20) {
                play(&mut pipeline, few, &mut pieced);
                pipeline.runner.expect(pipeline.predictor.likely_network_inputs());
                while pipeline.runner.work_ahead() {}
            }
            saved = state::encode(pipeline.predictor.snapshot());
            reused += pipeline.runner.reused();
        }
        assert!(whole.len() > 16 && reused > 0);
        assert!(pieced == whole);
    }

    #[test]
    fn what_is_remembered_stops_growing() {
        let inputs = simulated(900.0, 100.0, 2);
        let mut pipeline = Pipeline { is_blank: true, ..pipeline() };
        let mut sizes = Vec::new();
        for third in inputs.chunks_exact(inputs.len() / 3) {
            play(&mut pipeline, third, &mut Vec::new());
            sizes.push(state::encode(pipeline.predictor.snapshot()).len());
        }
        assert!(sizes[2] < sizes[0] * 5 / 4, "{sizes:?}");
    }
}
