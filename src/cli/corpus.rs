//! Logs and recordings as cases, for the commands that analyse play.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::options::{LogMaze, playback};
use crate::attention::Parameters;
use crate::files::config::Config;
use crate::game::State;
use crate::predictor::{Case, Trace};
use crate::vit::{EngineKind, Inference, infer_all};

pub struct Corpus<'a> {
    config: &'a Config,
    files: &'a [PathBuf],
}

/// What the network said at each case. No parameter changes that, so it is worked out once.
pub struct Network {
    pub engine: EngineKind,
    inferences: Vec<Inference>,
}

impl<'a> Corpus<'a> {
    pub fn new(config: &'a Config, files: &'a [PathBuf]) -> Self {
        Self { config, files }
    }

    /// Plays each file through a predictor of its own. Choices and rollouts are left uniform.
    pub fn without_network(&self, parameters: Option<&Parameters>) -> Result<Vec<Trace>> {
        let trace = |path: &PathBuf| {
            let mut playback = playback(&self.config_on_cpu(), path, LogMaze::FirstThatFits)?;
            let predictor = &mut playback.predictor;
            predictor.start_trace(parameters);
            predictor.runner_mut().blank();
            playback.steps.try_for_each(|step| step?.apply(predictor, false, &mut drop))?;
            let mut trace = predictor.take_trace().expect("it was started");
            ensure!(!trace.cases.is_empty(), "{} has no approach to a junction", path.display());
            trace.cases.sort_by_key(|case| case.outcome.attention_seq);
            Ok(trace)
        };
        self.files.par_iter().map(trace).collect()
    }

    /// The predictors' own engines never run, so a recorded one need not be present.
    fn config_on_cpu(&self) -> Config {
        let mut config = self.config.clone();
        config.engine = Some(EngineKind::Auto);
        config
    }

    /// Runs each file's model on its cases, in batches.
    pub fn network(&self, traces: &[Trace]) -> Result<Network> {
        let encode = |Case { maze, situation, .. }: &Case| State::encode(maze, &situation.board, &situation.earlier);
        let mut network = Network { engine: self.config.engine.unwrap_or(EngineKind::Auto), inferences: Vec::new() };
        for trace in traces {
            let states: Vec<State> = trace.cases.iter().map(encode).collect();
            let (engine, inferences) =
                infer_all(&trace.model, self.config.engine.unwrap_or(EngineKind::Auto), &states)?;
            network.engine = engine;
            network.inferences.extend(inferences);
        }
        Ok(network)
    }
}

/// The traces' cases, with what the network said at each.
pub fn cases(traces: Vec<Trace>, network: &Network) -> Vec<Case> {
    let mut cases: Vec<Case> = traces.into_iter().flat_map(|trace| trace.cases).collect();
    for (Case { situation, maze, .. }, inference) in cases.iter_mut().zip(&network.inferences) {
        situation.take_inference(inference, maze);
    }
    cases
}

/// Each case's game, counted from 0 through all the files.
pub fn games(traces: &[Trace]) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let cases = traces.iter().enumerate().flat_map(|(file, trace)| trace.cases.iter().map(move |case| (file, case)));
    cases
        .map(|(file, case)| {
            let next = numbers.len();
            *numbers.entry((file, case.game())).or_insert(next)
        })
        .collect()
}
