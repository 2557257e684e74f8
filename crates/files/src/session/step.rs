//! What every kind of file is turned into.

use anyhow::Result;
use predictor::{Input, Snapshot};
use units::Arrival;
use vit::{EngineKind, Runner};
use wire::output::Output;

use crate::pipeline::Pipeline;

pub enum Step {
    Input(Arrival, Input),
    /// The predictor's state at the start of a recording, or after a gap in it.
    Restore(Box<Snapshot>),
    Engine(EngineKind),
    /// What the live run published.
    Published(Output),
}

pub type Steps = Box<dyn Iterator<Item = Result<Step>>>;

impl Step {
    /// Gives the step to a predictor. A change of engine is followed only if `follow_engine`.
    pub fn apply(self, pipeline: &mut Pipeline, follow_engine: bool, sink: &mut dyn FnMut(Output)) -> Result<()> {
        match self {
            Self::Input(arrival, input) => {
                // An input that is refused here was refused live, or does not fit the config that is being tried.
                pipeline.handle(arrival, &input, sink).ok();
            }
            Self::Restore(snapshot) => pipeline.predictor.restore(*snapshot)?,
            Self::Engine(kind) if follow_engine => {
                let model = pipeline.runner.model().clone();
                pipeline.runner = Runner::new(model, kind)?;
            }
            Self::Engine(_) | Self::Published(_) => {}
        }
        Ok(())
    }
}
