//! Plays one file through the predictor, for the scores of its outlooks, of its saccades or of both.

use std::path::Path;

use anyhow::Result;
use files::asc;
use files::config::{Config, Outlooks};
use files::diagnose::FileDiagnosis;
use files::joined::{Conditions, Epochs};
use files::playback::{self, LogMaze};
use files::session::Step;
use files::sitting::Movement;
use pacman::Inference;
use predictor::output::Output;
use predictor::{Input, Predictor};
use units::Arrival;
use vit::{EngineKind, Runner};

use crate::{Split, TrialNames, outlooks, saccades};

/// What to score, and how.
pub struct Plan<'a> {
    pub config: &'a Config,
    pub of_outlooks: bool,
    pub of_saccades: bool,
    /// `None` stands for all of them.
    pub trials: Option<&'a TrialNames>,
    pub by: Option<&'a Split>,
    pub with_ablations: bool,
}

pub struct Played {
    pub outlooks: Option<outlooks::Played>,
    pub saccades: Option<saccades::Played>,
}

/// One input, with all that a predictor needs to take it.
pub(crate) struct Turn<'a> {
    now: Arrival,
    pub input: &'a Input,
    inference: Option<Inference>,
    /// How often the game's clock has gone back.
    pub epoch: usize,
}

impl Turn<'_> {
    pub fn give_to(&self, predictor: &mut Predictor) -> Vec<Output> {
        let mut outputs = Vec::new();
        // An input that is refused here was refused live, or does not fit the config that is being tried.
        predictor.handle(self.now, self.input, self.inference.as_ref(), &mut |output| outputs.push(output)).ok();
        outputs
    }
}

/// `labels` are those of a sitting's samples, if it has any.
pub fn play(path: &Path, labels: &[Option<Movement>], plan: &Plan) -> Result<Played> {
    asc::check_pair(path, &plan.config.asc)?;
    let config = plan.config.with_outlooks(Outlooks::Always);
    let (settings, steps) = playback::steps(&config, path, LogMaze::FirstThatFits)?;
    let mut diagnosis = FileDiagnosis::new(settings.clone())?;
    let conditions = Conditions::read(path)?.into();
    let mut outlooks = plan.of_outlooks.then(|| outlooks::Study::new(plan, &settings, &conditions)).transpose()?;
    let mut saccades =
        plan.of_saccades.then(|| saccades::Study::new(plan, &settings, &conditions, labels)).transpose()?;
    let mut whole = Predictor::new(settings, None)?;
    let mut network = Network::new(path, plan.config);
    let mut epochs = Epochs::default();
    for step in steps {
        let step = step?;
        diagnosis.observe(&step);
        epochs.follow(&step);
        match step {
            Step::Input(now, input) => {
                let inference = network.inference(&whole, now, &input)?;
                let turn = Turn { now, input: &input, inference, epoch: epochs.number() };
                let outputs = turn.give_to(&mut whole);
                diagnosis.judge(&mut whole, network.runner.as_ref().map_or("", |runner| runner.model().name()));
                if let Some(study) = &mut saccades {
                    study.take(&turn, &whole, &outputs);
                }
                if let Some(study) = &mut outlooks {
                    study.take(&turn, &whole, outputs);
                }
            }
            Step::Restore(snapshot) => {
                let of_outlooks = outlooks.iter_mut().flat_map(|study| &mut study.ablated);
                let of_saccades = saccades.iter_mut().flat_map(|study| &mut study.ablated);
                for predictor in of_outlooks.chain(of_saccades).chain([&mut whole]) {
                    predictor.restore((*snapshot).clone())?;
                }
            }
            Step::Published(published) => {
                outlooks.iter_mut().for_each(|study| study.take_published(&published));
                saccades.iter_mut().for_each(|study| study.take_published(&published));
            }
            Step::Engine(_) => {}
        }
    }
    diagnosis.report(path);
    Ok(Played { outlooks: outlooks.map(outlooks::Study::finish), saccades: saccades.map(saccades::Study::finish) })
}

/// Pac-Man's outlooks and intent use the turn that the network expects. No other task needs it loaded.
pub(crate) struct Network<'a> {
    runner: Option<Runner>,
    path: &'a Path,
    config: &'a Config,
}

impl<'a> Network<'a> {
    pub fn new(path: &'a Path, config: &'a Config) -> Self {
        Self { runner: None, path, config }
    }

    pub fn inference(&mut self, predictor: &Predictor, now: Arrival, input: &Input) -> Result<Option<Inference>> {
        let Some(state) = predictor.network_input(now, input) else { return Ok(None) };
        let runner = match &mut self.runner {
            Some(runner) => runner,
            none => {
                let model = playback::model_for(self.config, self.path)?;
                none.insert(Runner::new(model, self.config.engine.unwrap_or(EngineKind::Auto))?)
            }
        };
        runner.infer(&state).map(Some)
    }
}
