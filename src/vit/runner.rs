//! Keeps an engine running: reuses work done ahead, and replaces an engine that fails.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use super::{Engine, EngineKind, Inference, Model};
use crate::game::{Maze, State};

/// How many states worked out ahead are kept.
const AHEAD: usize = 16;

pub struct Runner {
    model: Arc<Model>,
    kind: EngineKind,
    engine: Box<dyn Engine>,
    /// CPU engines that have not been tried since this one was loaded.
    spares: Vec<EngineKind>,
    failure: Option<String>,
    ahead: VecDeque<(State, Inference)>,
    reused: u64,
}

impl Runner {
    /// A runner whose engine's failures are errors.
    pub fn new(model: Arc<Model>, kind: EngineKind) -> Result<Self> {
        let (kind, engine) = kind.load(&model)?;
        Ok(Self { model, kind, engine, spares: Vec::new(), failure: None, ahead: VecDeque::new(), reused: 0 })
    }

    /// Stops running the network, for a pass whose states are run later in batches.
    pub fn blank(&mut self) {
        struct Blank;
        impl Engine for Blank {
            fn infer(&mut self, _: &State) -> Result<Inference> {
                Ok(Inference::BLANK)
            }
        }
        self.engine = Box::new(Blank);
    }

    /// From now on, a failing engine gives way to a CPU engine.
    pub fn allow_fallback(&mut self) {
        self.spares = EngineKind::CPU.into_iter().filter(|&kind| kind != self.kind).collect();
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn kind(&self) -> EngineKind {
        self.kind
    }

    /// The last failure of an engine.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// How many predictions found their work done ahead.
    pub fn reused(&self) -> u64 {
        self.reused
    }

    pub fn prepare(&mut self, maze: &Arc<Maze>) {
        self.engine.prepare(maze);
    }

    /// Works `state` out in case it comes, and says whether that took any work.
    pub fn work_ahead(&mut self, state: State) -> bool {
        if self.ahead.iter().any(|(known, _)| *known == state) {
            return false;
        }
        // A failure here is left for the real frame to meet, so that idle time changes nothing.
        let Ok(inference) = self.engine.infer(&state).and_then(Inference::checked) else { return false };
        self.ahead.truncate(AHEAD - 1);
        self.ahead.push_front((state, inference));
        true
    }

    pub fn infer(&mut self, state: &State) -> Result<Inference> {
        if let Some((_, inference)) = self.ahead.iter().find(|(known, _)| known == state) {
            self.reused += 1;
            return Ok(inference.clone());
        }
        loop {
            let error = match self.engine.infer(state).and_then(Inference::checked) {
                Ok(inference) => return Ok(inference),
                Err(error) => error.context(format!("the {} engine failed", self.kind)),
            };
            self.failure = Some(format!("{error:#}"));
            let Ok(spare) = EngineKind::first_of(&self.spares, &self.model) else {
                self.spares.clear();
                return Err(error);
            };
            (self.kind, self.engine) = spare;
            self.spares.retain(|&kind| kind != self.kind);
            self.ahead.clear();
        }
    }
}

#[cfg(test)]
impl Runner {
    /// Puts an engine that always fails in the place of this one.
    pub fn break_engine(&mut self) {
        struct Broken;
        impl Engine for Broken {
            fn infer(&mut self, _: &State) -> Result<Inference> {
                anyhow::bail!("the device was lost")
            }
        }
        (self.kind, self.engine) = (EngineKind::Cuda, Box::new(Broken));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_engine_gives_way_only_where_that_is_allowed() {
        let mut runner = Runner::new(Arc::new(Model::shipped()), EngineKind::Native).unwrap();
        let state = State::empty(&Arc::default());
        let expected = runner.infer(&state).unwrap();
        runner.break_engine();
        assert!(runner.infer(&state).is_err());
        runner.allow_fallback();
        assert_eq!(runner.infer(&state).unwrap(), expected);
        assert_eq!(runner.kind(), EngineKind::Native);
        assert_eq!(runner.failure(), Some("the cuda engine failed: the device was lost"));
    }
}
