//! Keeps the network running: an engine that fails gives way to another on the CPU.

use anyhow::Result;
use pacman::{Inference, State};
use vit::{EngineKind, Runner};

pub struct Engines {
    pub runner: Runner,
    /// CPU engines that have not been used in this run, fastest first.
    spares: Vec<EngineKind>,
    last_failure: Option<String>,
}

impl Engines {
    pub fn new(runner: Runner) -> Self {
        let spares = EngineKind::CPU.into_iter().filter(|&kind| kind != runner.kind()).collect();
        Self { runner, spares, last_failure: None }
    }

    pub fn last_failure(&self) -> Option<&str> {
        self.last_failure.as_deref()
    }

    /// `None` if every engine fails. That junction then gets no prediction, and the daemon carries on.
    pub fn infer(&mut self, state: &State) -> Option<Inference> {
        loop {
            match self.runner.infer(state) {
                Ok(inference) => return Some(inference),
                Err(error) => self.last_failure = Some(format!("{error:#}")),
            }
            if self.take_up_spare().is_err() {
                // Loading takes long, so those that would not load are not tried again.
                self.spares.clear();
                return None;
            }
        }
    }

    fn take_up_spare(&mut self) -> Result<()> {
        let (kind, engine) = EngineKind::first_of(&self.spares, self.runner.model())?;
        self.spares.retain(|&spare| spare != kind);
        self.runner.replace_engine(kind, engine);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use vit::{Engine, Model};

    use super::*;

    struct Broken;

    impl Engine for Broken {
        fn infer(&mut self, _: &State) -> Result<Inference> {
            anyhow::bail!("the device was lost")
        }
    }

    /// Engines whose GPU has failed, and the right answer to a state.
    fn with_lost_gpu(state: &State) -> (Engines, Inference) {
        let mut runner = Runner::new(Arc::new(Model::shipped()), EngineKind::Native).unwrap();
        let expected = runner.infer(state).unwrap();
        runner.replace_engine(EngineKind::Cuda, Box::new(Broken));
        (Engines::new(runner), expected)
    }

    #[test]
    fn a_failed_engine_gives_way_to_the_fastest_spare() {
        let state = State::empty(&Arc::default());
        let (mut engines, expected) = with_lost_gpu(&state);
        assert_eq!(engines.infer(&state), Some(expected));
        assert_eq!(engines.runner.kind(), EngineKind::Native);
        assert_eq!(engines.last_failure(), Some("the cuda engine failed: the device was lost"));
    }

    #[test]
    fn when_every_engine_has_failed_there_is_no_answer_and_the_cause_is_kept() {
        let state = State::empty(&Arc::default());
        let (mut engines, _) = with_lost_gpu(&state);
        let mut answers = 0;
        while engines.infer(&state).is_some() {
            answers += 1;
            assert!(answers <= EngineKind::CPU.len(), "an engine that had failed was taken up again");
            engines.runner.replace_engine(engines.runner.kind(), Box::new(Broken));
        }
        assert!(answers >= 1);
        let cause = format!("the {} engine failed: the device was lost", engines.runner.kind());
        assert_eq!(engines.last_failure(), Some(cause.as_str()));
        assert_eq!(engines.infer(&state), None);
    }
}
