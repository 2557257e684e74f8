//! An engine with its model, and the answers that it has worked out ahead.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context, Result};
use pacman::{Inference, Maze, State};

use crate::{Engine, EngineKind, Model, checked};

/// How many states worked out ahead are kept.
const MOST_AHEAD: usize = 96;

pub struct Runner {
    model: Arc<Model>,
    kind: EngineKind,
    engine: Box<dyn Engine>,
    /// States that may come next and have not been worked out, likeliest first.
    expected: VecDeque<State>,
    /// Those that have been, newest first.
    ahead: VecDeque<(State, Inference)>,
    reused: u64,
}

impl Runner {
    pub fn new(model: Arc<Model>, kind: EngineKind) -> Result<Self> {
        let (kind, engine) = kind.load(&model)?;
        Ok(Self { model, kind, engine, expected: VecDeque::new(), ahead: VecDeque::new(), reused: 0 })
    }

    /// Puts another engine in this one's place. Engines differ in their last bits, so work done ahead is dropped.
    pub fn replace_engine(&mut self, kind: EngineKind, engine: Box<dyn Engine>) {
        self.kind = kind;
        self.engine = engine;
        self.ahead.clear();
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn kind(&self) -> EngineKind {
        self.kind
    }

    /// How many inferences found their work done ahead.
    pub fn reused(&self) -> u64 {
        self.reused
    }

    pub fn prepare(&mut self, maze: &Arc<Maze>) {
        self.engine.prepare(maze);
    }

    /// Replaces the states that [`Self::work_ahead`] goes through.
    pub fn expect(&mut self, states: Vec<State>) {
        self.expected = states.into();
    }

    /// Works out one more of the expected states, and says whether there was one.
    pub fn work_ahead(&mut self) -> bool {
        self.work_ahead_unless(&mut || false)
    }

    /// The same, but a pass that is told to give way is left for the next call.
    pub fn work_ahead_unless(&mut self, is_wanted_elsewhere: &mut dyn FnMut() -> bool) -> bool {
        while let Some(state) = self.expected.pop_front() {
            if self.known(&state).is_some() {
                continue;
            }
            match self.engine.infer_unless(&state, is_wanted_elsewhere).map(|pass| pass.map(checked)) {
                Ok(None) => self.expected.push_front(state),
                Ok(Some(Ok(inference))) => {
                    self.ahead.truncate(MOST_AHEAD - 1);
                    self.ahead.push_front((state, inference));
                }
                // A failure here is left for the real frame to meet, so that idle time changes nothing.
                _ => continue,
            }
            return true;
        }
        false
    }

    /// Brings into the processor's caches what [`Self::infer`] would read for this state.
    pub fn warm_unless_known(&mut self, state: &State) {
        if std::hint::black_box(self.known(state).cloned()).is_none() {
            self.engine.warm(state.maze());
        }
    }

    fn known(&self, state: &State) -> Option<&Inference> {
        self.ahead.iter().find(|(known, _)| known == state).map(|(_, inference)| inference)
    }

    pub fn infer(&mut self, state: &State) -> Result<Inference> {
        if let Some(inference) = self.known(state).cloned() {
            self.reused += 1;
            return Ok(inference);
        }
        self.engine.infer(state).and_then(checked).with_context(|| format!("the {} engine failed", self.kind))
    }
}
