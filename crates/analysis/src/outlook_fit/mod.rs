//! Gathers the examples that an outlook model is trained on, by playing files through the one predictor.
//!
//! Each file is played as it was, and again through a [worse tracker](worse_tracker). For the built-in model it is
//! played a third time, among [simulated objects](props). `outlook::train` does the rest.

mod props;
mod recipe;
mod worse_tracker;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use files::config::{Config, Outlooks, default_settings};
use files::pipeline::Pipeline;
use files::playback::{LogMaze, Playback, playback};
use files::session::Step;
use files::sitting;
use outlook::{Examples, TrainingTask};
use pacman::Phase;
use predictor::{Input, ObjectsFrame};
use rayon::prelude::*;
use units::{Arrival, GameTime, Label, Pixel};

use self::props::Props;
pub use self::recipe::Recipe;
use self::worse_tracker::WorseTracker;
use crate::TrialNames;

/// Frames that are nearer than this are too alike to be worth their memory.
const SPACING_S: f64 = 0.045;
/// A sitting of gaze alone is given an empty frame this often.
const EMPTY_FRAME_S: f64 = 0.1;
/// The part of a task's weight that goes to its play through a worse tracker.
const WORSE_SHARE: f64 = 0.25;

/// The files of one task.
pub struct Source {
    pub config: Config,
    pub files: Vec<PathBuf>,
    pub left_out_trials: TrialNames,
    /// See [`TrainingTask`].
    pub weight: f64,
    pub disguised: f64,
    /// The part of its weight that goes to its play among simulated objects.
    pub props_share: f64,
}

impl Source {
    /// The task as it was played, through a worse tracker, and among simulated objects, in that order.
    pub fn gather(&self, seed: u64, on_file: &(dyn Fn() + Sync)) -> Result<Vec<TrainingTask>> {
        let gather_file = |(index, path): (usize, &PathBuf)| {
            let passes = self.passes(path, seed.wrapping_mul(1000).wrapping_add(index as u64));
            on_file();
            passes.with_context(|| format!("cannot fit to {}", path.display()))
        };
        let by_file: Vec<Vec<Examples>> = self.files.par_iter().enumerate().map(gather_file).collect::<Result<_>>()?;

        let real_weight = self.weight * (1.0 - self.props_share);
        let task = |weight, disguised| TrainingTask { examples: Vec::new(), weight, disguised };
        let mut tasks = vec![
            task(real_weight * (1.0 - WORSE_SHARE), self.disguised),
            task(real_weight * WORSE_SHARE, self.disguised),
            task(self.weight * self.props_share, 1.0),
        ];
        for passes in by_file {
            for (task, examples) in tasks.iter_mut().zip(passes) {
                task.examples.push(examples);
            }
        }
        tasks.retain(|task| !task.examples.is_empty());
        Ok(tasks)
    }

    fn passes(&self, path: &Path, seed: u64) -> Result<Vec<Examples>> {
        let mut gaze_path = Vec::new();
        let as_played = self.play(path, SPACING_S, &mut |input| {
            if self.props_share > 0.0 {
                note_gaze(input, &mut gaze_path);
            }
        })?;
        ensure!(!as_played.is_empty(), "it has no frame of play");
        ensure!(as_played.has_gaze(), "none of its gaze is on the screen during play");

        let mut tracker = WorseTracker::new(seed);
        let mut worse = self.play(path, 2.0 * SPACING_S, &mut |input| tracker.degrade(input))?;
        worse.take_truth_from(&as_played);
        let mut passes = vec![as_played, worse];

        if self.props_share > 0.0 {
            let display = self.config.apply(default_settings())?.display();
            let mut props = Props::new(gaze_path, display, seed);
            passes.push(self.play(path, 2.0 * SPACING_S, &mut |input| props.add_to(input))?);
        }
        Ok(passes)
    }

    /// Plays a file, with each input changed by `change`.
    fn play(&self, path: &Path, spacing_s: f64, change: &mut dyn FnMut(&mut Input)) -> Result<Examples> {
        let config = self.config.with_outlooks(Outlooks::Always);
        let Playback { mut pipeline, steps, follow_engine } = playback(&config, path, LogMaze::FirstThatFits)?;
        pipeline.predictor.start_examples(spacing_s);
        let mut empty_frames = sitting::is_gaze_alone(path).then(EmptyFrames::default);
        let mut is_left_out = false;
        for step in steps {
            let (arrival, input) = match step? {
                Step::Input(arrival, input) => (arrival, input),
                other => {
                    other.apply(&mut pipeline, follow_engine, &mut |_| {})?;
                    continue;
                }
            };
            match &input {
                Input::Frame(frame) => is_left_out = self.left_out_trials.contains(&frame.trial),
                Input::Objects(frame) => is_left_out = self.left_out_trials.contains(&frame.trial),
                _ => {}
            }
            if is_left_out && matches!(input, Input::Frame(_) | Input::Objects(_) | Input::Gaze(_)) {
                continue;
            }
            let empty_frame = empty_frames.as_mut().and_then(|frames| frames.after(&input));
            for mut input in std::iter::once(input).chain(empty_frame) {
                change(&mut input);
                give(&mut pipeline, arrival, input)?;
            }
        }
        Ok(pipeline.predictor.take_examples().unwrap_or_default())
    }
}

fn give(pipeline: &mut Pipeline, arrival: Arrival, input: Input) -> Result<()> {
    Step::Input(arrival, input).apply(pipeline, false, &mut |_| {})?;
    ensure!(pipeline.failure.is_none(), "{}", pipeline.failure.as_deref().unwrap_or_default());
    Ok(())
}

/// Keeps the valid gaze of a sitting, at 50 Hz or less.
fn note_gaze(input: &Input, path: &mut Vec<(f64, Pixel)>) {
    let Input::Gaze(batch) = input else { return };
    for sample in &batch.samples {
        if let Some(at) = sample.at
            && path.last().is_none_or(|(last_t, _)| sample.t - last_t >= 0.0195)
        {
            path.push((sample.t, at));
        }
    }
}

/// Frames with nothing in them, for a sitting that has only gaze.
#[derive(Default)]
struct EmptyFrames {
    count: u64,
    trial: i64,
    last_t: Option<f64>,
}

impl EmptyFrames {
    fn after(&mut self, input: &Input) -> Option<Input> {
        const NEW_TRIAL_AFTER_S: f64 = 1.5;
        let Input::Gaze(batch) = input else { return None };
        let t = batch.samples.last()?.t;
        let elapsed_s = self.last_t.map_or(f64::INFINITY, |last_t| t - last_t);
        if elapsed_s < 0.9 * EMPTY_FRAME_S {
            return None;
        }
        self.last_t = Some(t);
        self.count += 1;
        self.trial += i64::from(elapsed_s > NEW_TRIAL_AFTER_S);
        Some(Input::Objects(ObjectsFrame {
            seq: self.count,
            t: GameTime(t),
            trial: Label::Number(self.trial),
            phase: Phase::Playing,
            tag: None,
            objects: Vec::new(),
        }))
    }
}
