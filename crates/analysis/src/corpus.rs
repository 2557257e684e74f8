//! Logs and recordings as cases, for the commands that analyse play.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use files::config::{Config, Outlooks};
use files::joined::{Conditions, Epochs, FrameKey, Predictions};
use files::playback::{LogMaze, Playback, playback};
use files::session::{Step, warn_once};
use files::{asc, diagnose};
use pacman::{Inference, State};
use predictor::attention::Parameters;
use predictor::{Case, Counts, Input, Trace};
use rayon::prelude::*;
use vit::{EngineKind, Model, infer_all};
use wire::output::Output;

use crate::intents::{self, Turns};

/// How many excluded spans the predictor is told of at a time. It has room for 256, and they reach
/// at least 12 s to either side of the newest frame.
pub(crate) const FORESEEN_SPANS: usize = 256;

/// When the predictor hears of an excluded span.
#[derive(Clone, Copy, PartialEq)]
enum Told {
    /// When its event came.
    AsLive,
    Beforehand,
}

pub struct Corpus<'a> {
    config: &'a Config,
    files: &'a [PathBuf],
    /// Of each file.
    conditions: Vec<Conditions>,
    pub models: Vec<Arc<Model>>,
}

/// What the network said at each case. No parameter changes that, so it is worked out once.
pub struct Network {
    pub engine: EngineKind,
    inferences: Vec<Inference>,
}

impl<'a> Corpus<'a> {
    pub fn read(config: &'a Config, files: &'a [PathBuf]) -> Result<Self> {
        Self::read_with(config, files, diagnose::file)
    }

    /// Also warns unless the models suit the player.
    pub fn read_and_judge(config: &'a Config, files: &'a [PathBuf]) -> Result<Self> {
        Self::read_with(config, files, diagnose::file_and_model)
    }

    fn read_with(
        config: &'a Config,
        files: &'a [PathBuf],
        diagnose: fn(&Config, &Path) -> Result<Vec<String>>,
    ) -> Result<Self> {
        for path in files {
            asc::check_pair(path, &config.asc)?;
        }
        let conditions = files.par_iter().map(|path| Conditions::read(path)).collect::<Result<_>>()?;
        files.par_iter().try_for_each(|path| diagnose(config, path).map(drop))?;
        let models = files.par_iter().map(|path| files::playback::model_for(config, path)).collect::<Result<_>>()?;
        Ok(Self { config, files, conditions, models })
    }

    /// Every junction, predicted from what the daemon knew at the time. Choices and rollouts are left uniform.
    pub fn as_live(&self, parameters: Option<&Parameters>) -> Result<Vec<Trace>> {
        let traces = self.traces(parameters, Told::AsLive)?;
        self.check_for_junctions(traces.iter().map(|trace| !trace.cases.is_empty()).collect())?;
        Ok(traces)
    }

    /// The same by each file's own parameters, with the intent at every crossing.
    /// Here a file of crossings with no approach is of use too.
    pub fn as_live_with_intent(&self) -> Result<(Vec<Trace>, Turns)> {
        let traces = self.traces(None, Told::AsLive)?;
        let files = self.files.par_iter().zip(&self.conditions);
        let turns = files.map(|(path, conditions)| intents::play(path, self.config, conditions));
        let turns: Vec<_> = turns.collect::<Result<_>>()?;
        let has_junctions =
            traces.iter().zip(&turns).map(|(trace, turns)| !trace.cases.is_empty() || !turns.is_empty());
        self.check_for_junctions(has_junctions.collect())?;
        let turns = Turns::join(turns, &traces);
        Ok((traces, turns))
    }

    /// The same junctions again, by other parameters for each file.
    pub fn again(&self, by_file: &[Parameters]) -> Result<Vec<Trace>> {
        let files = self.files.par_iter().zip(&self.conditions).zip(by_file);
        files.map(|((path, conditions), own)| self.trace(path, conditions, Some(own), Told::AsLive)).collect()
    }

    /// The junctions for a fit: excluded spans teach the predictor nothing, and their junctions are left out.
    pub fn without_excluded(&self, parameters: &Parameters) -> Result<Vec<Trace>> {
        let mut traces = self.traces(Some(parameters), Told::Beforehand)?;
        self.check_for_junctions(traces.iter().map(|trace| !trace.cases.is_empty()).collect())?;
        for trace in &mut traces {
            trace.leave_out_excluded();
        }
        Ok(traces)
    }

    /// Plays each file through a predictor of its own.
    fn traces(&self, parameters: Option<&Parameters>, told: Told) -> Result<Vec<Trace>> {
        let files = self.files.par_iter().zip(&self.conditions);
        let traces = files.map(|(path, conditions)| self.trace(path, conditions, parameters, told));
        traces.collect()
    }

    /// Warns of each file that has none, and fails if no file has any.
    fn check_for_junctions(&self, by_file: Vec<bool>) -> Result<()> {
        for (path, &has_junctions) in self.files.iter().zip(&by_file) {
            if !has_junctions {
                let problem = format!("{} has no approach to a junction", path.display());
                ensure!(by_file.contains(&true), problem);
                warn_once(problem);
            }
        }
        Ok(())
    }

    fn trace(
        &self,
        path: &Path,
        conditions: &Conditions,
        parameters: Option<&Parameters>,
        told: Told,
    ) -> Result<Trace> {
        let mut playback = playback(&self.config_on_cpu(), path, LogMaze::FirstThatFits)?;
        playback.pipeline.predictor.start_trace(parameters);
        playback.pipeline.is_blank = true;
        let frames = play(&mut playback, conditions, told)?;
        let mut trace = playback.pipeline.predictor.take_trace().expect("it was started");
        trace.cases.sort_by_key(|case| case.outcome.attention_seq);
        for case in &mut trace.cases {
            let frame = frames.get(case.outcome.attention_seq).expect("every case was predicted");
            annotate(case, frame, conditions);
        }
        Ok(trace)
    }

    /// The predictors' own engines never run, so a recorded one need not be present. Junctions need no outlook.
    fn config_on_cpu(&self) -> Config {
        let mut config = self.config.with_outlooks(Outlooks::Never);
        config.engine = Some(EngineKind::Auto);
        config
    }

    /// Runs each file's model on its cases, in batches.
    pub fn network(&self, traces: &[Trace]) -> Result<Network> {
        let encode = |Case { maze, situation, .. }: &Case| State::encode(maze, &situation.board, &situation.earlier);
        let wanted_engine = self.config.engine.unwrap_or(EngineKind::Auto);
        let mut network = Network { engine: wanted_engine, inferences: Vec::new() };
        for (trace, model) in traces.iter().zip(&self.models) {
            if trace.cases.is_empty() {
                continue;
            }
            let states: Vec<State> = trace.cases.iter().map(encode).collect();
            let (engine, inferences) = infer_all(model, wanted_engine, &states)?;
            network.engine = engine;
            network.inferences.extend(inferences);
        }
        Ok(network)
    }
}

/// Gives the predictor every step, and returns the frame of each prediction.
fn play(playback: &mut Playback, conditions: &Conditions, told: Told) -> Result<Predictions<FrameKey>> {
    let pipeline = &mut playback.pipeline;
    let mut epochs = Epochs::default();
    let mut frames = Predictions::default();
    for step in &mut playback.steps {
        let mut step = step?;
        if told == Told::Beforehand
            && let Step::Input(_, Input::Event(event)) = &mut step
        {
            // Its span is known already, and when the event came must make no difference.
            event.exclude = None;
        }
        epochs.follow(&step);
        let restores = matches!(step, Step::Restore(_));
        let moves_clock = restores || matches!(step, Step::Input(_, Input::Frame(_)));
        let spans = conditions.spans(epochs.number());
        let mut is_excluded = false;
        step.apply(pipeline, false, &mut |output| {
            if let Output::Attention(attention) = output {
                let frame = FrameKey::of(&attention, epochs.number());
                let left_t = conditions.published(&frame).left_t;
                is_excluded = spans.touch_junction(attention.frame_t, left_t);
                frames.add(&attention, frame);
            }
        })?;
        if told == Told::Beforehand && moves_clock {
            let predictor = &mut pipeline.predictor;
            if restores {
                for &span in spans.all() {
                    predictor.exclude(span);
                }
            }
            if is_excluded {
                predictor.miss_turn();
            }
            let now = epochs.now().unwrap_or_default();
            predictor.foresee_exclusions(spans.around(now, FORESEEN_SPANS));
        }
    }
    Ok(frames)
}

/// Adds to a case what the recording says of its frame.
fn annotate(case: &mut Case, frame: &FrameKey, conditions: &Conditions) {
    let published = conditions.published(frame);
    let spans = conditions.spans(frame.epoch);
    case.stale = published.stale;
    case.event_labels = published.event_labels;
    case.excluded = spans.touch_junction(case.frame.t, case.outcome.left_t);
    // A span that ended just before the frame spoils only the measures of gaze before the junction.
    let [from, to] = Case::span_before(case.frame.t);
    if !case.excluded && spans.touch(from, to) {
        case.gaze_before = Counts::default();
    }
}

/// A sentence, after a space, on what excluded spans cost. It is empty if they cost nothing.
pub fn left_out_note(junctions: usize) -> String {
    if junctions == 0 { String::new() } else { format!(" Left out: {junctions} junctions in excluded spans.") }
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
    let mut games = Vec::new();
    for (file, trace) in traces.iter().enumerate() {
        for case in &trace.cases {
            let next_number = numbers.len();
            let number = numbers.entry((file, case.game())).or_insert(next_number);
            games.push(*number);
        }
    }
    games
}
