//! The daemon's diagnosis, run over a file, so that an offline command warns of what a live run would.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use predictor::diagnosis::{Fault, Warning};
use predictor::{Input, Predictor, Settings};
use units::Arrival;
use vit::EngineKind;

use crate::config::{Config, Outlooks};
use crate::pipeline::Pipeline;
use crate::playback::{self, LogMaze, Playback};
use crate::session::Step;

/// As often as the daemon reviews its warnings.
const REVIEW_S: f64 = 1.0;

/// Reads a whole recording, log or sitting, logs what is wrong with its input, and returns that.
pub fn file(config: &Config, path: &Path) -> Result<Vec<String>> {
    let (settings, steps) = playback::steps(config, path, LogMaze::FirstThatFits)?;
    let mut diagnosis = FileDiagnosis::new(settings)?;
    for step in steps {
        diagnosis.observe(&step?);
    }
    Ok(diagnosis.report(path))
}

/// As [`file`], and also runs the network, to say whether it and the junction's forecast suit the player.
pub fn file_and_model(config: &Config, path: &Path) -> Result<Vec<String>> {
    let mut config = config.with_outlooks(Outlooks::Never);
    // One junction at a time is the CPU's work, and a recorded engine need not be present.
    config.engine = Some(EngineKind::Auto);
    let Playback { mut pipeline, steps, .. } = playback::playback(&config, path, LogMaze::FirstThatFits)?;
    let mut diagnosis = FileDiagnosis::new(pipeline.predictor.settings().clone())?;
    for step in steps {
        let step = step?;
        diagnosis.observe(&step);
        step.apply(&mut pipeline, false, &mut drop)?;
        diagnosis.judge_pipeline(&mut pipeline);
    }
    Ok(diagnosis.report(path))
}

/// One fault over a whole file.
struct Finding {
    text: String,
    from_s: f64,
    /// How many reviews found it.
    reviews: u64,
}

pub struct FileDiagnosis {
    /// One of its own, with no network and no outlooks, so that any command can be given a diagnosis.
    predictor: Predictor,
    start: Option<Arrival>,
    now: Arrival,
    reviewed: Arrival,
    reviews: u64,
    found: BTreeMap<Fault, Finding>,
    /// What the last review found, until the models have been judged beside it.
    unjudged: Option<Vec<Warning>>,
}

impl FileDiagnosis {
    pub fn new(settings: Settings) -> Result<Self> {
        let predictor = Predictor::new(Settings { outlook_model: None, landing_model: None, ..settings }, None)?;
        let never = Arrival::default();
        Ok(Self {
            predictor,
            start: None,
            now: never,
            reviewed: never,
            reviews: 0,
            found: BTreeMap::new(),
            unjudged: None,
        })
    }

    pub fn observe(&mut self, step: &Step) {
        match step {
            Step::Input(now, input) => self.observe_input(*now, input),
            Step::Restore(snapshot) => {
                // A damaged state is the command's own to report.
                self.predictor.restore((**snapshot).clone()).ok();
            }
            Step::Engine(_) | Step::Published(_) => {}
        }
    }

    fn observe_input(&mut self, now: Arrival, input: &Input) {
        // Ending play forgets the last frame, which may be the one at fault.
        if matches!(input, Input::Finish) {
            self.review();
        }
        self.predictor.handle(now, input, None, &mut drop).ok();
        self.start.get_or_insert(now);
        self.now = self.now.max(now);
        if self.now.since(self.reviewed) >= REVIEW_S {
            self.review();
        }
    }

    fn review(&mut self) {
        self.reviewed = self.now;
        self.reviews += 1;
        let standing = self.predictor.warnings(self.now, None);
        self.note(standing.clone());
        self.unjudged = Some(standing);
    }

    /// Adds the warnings of models that do not suit the player. Call it after each step, with the command's own
    /// predictor, which must be given the real answers of the network `model_name`.
    pub fn judge(&mut self, predictor: &mut Predictor, model_name: &str) {
        if let Some(standing) = self.unjudged.take() {
            self.note(predictor.skill_warnings(model_name, &standing));
        }
    }

    /// A blank network's uniform `choice` is no model's, and is not judged.
    pub fn judge_pipeline(&mut self, pipeline: &mut Pipeline) {
        if !pipeline.is_blank {
            self.judge(&mut pipeline.predictor, pipeline.runner.model().name());
        }
    }

    fn note(&mut self, warnings: Vec<Warning>) {
        let from_s = self.start.map_or(0.0, |start| self.now.since(start));
        for Warning { fault, text } in warnings {
            let finding = self.found.entry(fault).or_insert(Finding { text: String::new(), from_s, reviews: 0 });
            // The latest wording rests on the most evidence.
            finding.text = text;
            finding.reviews += 1;
        }
    }

    /// Each fault, with when it began and how much of the file it holds for.
    fn finish(mut self) -> Vec<String> {
        self.review();
        let mut lines = Vec::new();
        for Finding { text, from_s, reviews } in self.found.into_values() {
            let percent = (100.0 * reviews as f64 / self.reviews as f64).ceil();
            lines.push(format!("{text} (first at {from_s:.0} s, and for {percent}% of the file)"));
        }
        lines
    }

    /// Logs the findings, and returns them.
    pub fn report(self, path: &Path) -> Vec<String> {
        let lines = self.finish();
        for line in &lines {
            tracing::warn!("{}: {line}", path.display());
        }
        lines
    }
}
