//! Plays one file through the predictor, and through a copy of it for each ablation.

use std::path::Path;

use anyhow::Result;
use files::config::{Config, Outlooks};
use files::diagnose::FileDiagnosis;
use files::joined::{Conditions, Epochs};
use files::playback::{self, LogMaze};
use files::session::{self, Step};
use files::{asc, recording};
use outlook::scoring::Clues;
use pacman::Inference;
use predictor::output::Output;
use predictor::{Input, Predictor, Settings};
use units::{Arrival, GameTime};
use vit::{EngineKind, Runner};

use super::Played;
use super::played::ABLATIONS;
use super::scorer::Scorer;
use crate::{Split, TrialNames};

/// What to score, and how.
pub struct Plan<'a> {
    pub config: &'a Config,
    /// `None` stands for all of them.
    pub trials: Option<&'a TrialNames>,
    pub by: Option<&'a Split>,
    pub with_ablations: bool,
}

/// Whether a file is a sitting, or a recording with `objects` and no Pac-Man frame.
pub fn is_of_objects(path: &Path) -> Result<bool> {
    let has_pacman = session::is_recording(path)? && recording::topics(path)?.contains("frame");
    Ok(!has_pacman && playback::has_objects(path)?)
}

pub fn play(path: &Path, plan: &Plan) -> Result<Played> {
    asc::check_pair(path, &plan.config.asc)?;
    let config = plan.config.with_outlooks(Outlooks::Always);
    let (settings, steps) = playback::steps(&config, path, LogMaze::FirstThatFits)?;
    let mut diagnosis = FileDiagnosis::new(settings.clone())?;
    let model = settings.outlook_model.as_ref().expect("outlooks are always made").name.clone();
    let mut scorer = Scorer::new(plan, &settings, model, Conditions::read(path)?);
    let mut predictors = Predictors::new(path, plan, &settings)?;
    let mut epochs = Epochs::default();
    for step in steps {
        let step = step?;
        diagnosis.observe(&step);
        epochs.follow(&step);
        match step {
            Step::Input(now, input) => predictors.take(now, &input, epochs.number(), &mut scorer)?,
            Step::Restore(snapshot) => {
                for predictor in &mut predictors.all {
                    predictor.restore((*snapshot).clone())?;
                }
            }
            Step::Published(wire::output::Output::Outlook(outlook)) if outlook.stale => {
                scorer.mark_stale(outlook.frame_seq, outlook.frame_t);
            }
            Step::Published(_) | Step::Engine(_) => {}
        }
    }
    Ok(Played { warnings: diagnosis.report(path), ..scorer.finish() })
}

struct Predictors<'a> {
    /// The whole one, and then the ablations.
    all: Vec<Predictor>,
    /// Pac-Man's outlooks use the turn that the network expects. No other task needs it loaded.
    network: Option<Runner>,
    path: &'a Path,
    config: &'a Config,
}

impl<'a> Predictors<'a> {
    fn new(path: &'a Path, plan: &Plan<'a>, settings: &Settings) -> Result<Self> {
        let mut all = vec![Predictor::new(settings.clone(), None)?];
        if plan.with_ablations {
            for (without, ..) in ABLATIONS {
                let mut predictor = Predictor::new(settings.clone(), None)?;
                predictor.ablate_outlooks(without);
                all.push(predictor);
            }
        }
        Ok(Self { all, network: None, path, config: plan.config })
    }

    fn take(&mut self, now: Arrival, input: &Input, epoch: usize, scorer: &mut Scorer) -> Result<()> {
        let inference = self.inference(now, input)?;
        let mut outlooks = Vec::new();
        for predictor in &mut self.all {
            let mut keep = |output| {
                if let Output::Outlook(outlook) = output {
                    outlooks.push(*outlook);
                }
            };
            // An input that is refused here was refused live, or does not fit the config that is being tried.
            predictor.handle(now, input, inference.as_ref(), &mut keep).ok();
        }

        let whole = &self.all[0];
        if let Input::Gaze(batch) = input {
            scorer.take_gaze(batch, whole.clocks());
        }
        if let Some(frame_t) = outlooks.first().map(|outlook| outlook.frame_t) {
            scorer.take_frame(outlooks, clues(whole, frame_t), epoch);
        }
        Ok(())
    }

    fn inference(&mut self, now: Arrival, input: &Input) -> Result<Option<Inference>> {
        let Some(state) = self.all[0].network_input(now, input) else { return Ok(None) };
        let network = match &mut self.network {
            Some(network) => network,
            none => {
                let model = playback::model_for(self.config, self.path)?;
                none.insert(Runner::new(model, self.config.engine.unwrap_or(EngineKind::Auto))?)
            }
        };
        network.infer(&state).map(Some)
    }
}

fn clues(predictor: &Predictor, frame_t: GameTime) -> Clues {
    let settings = predictor.settings();
    Clues::new(frame_t, predictor.watcher(), predictor.history(), settings.screen, &settings.display())
}
