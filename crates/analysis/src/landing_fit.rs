//! Reads the gaze that a landing model is trained on. `landing::train` does the rest.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use files::config::default_settings;
use files::playback::{LogMaze, steps};
use files::session::Step;
use gaze::{Clocks, SLOWEST_HZ};
use landing::{Examples, Trace, TrainingTask};
use predictor::Input;
use units::GameTime;

use crate::outlook_fit::Source;

/// Each trace is played as it was and then in disguise, until a task has about this many samples.
const SAMPLES: usize = 8_000_000;
const MOST_PLAYS: usize = 40;

pub fn gather(source: &Source, seed: u64) -> Result<TrainingTask> {
    let mut traces = Vec::new();
    for path in &source.files {
        traces.push(trace(source, path).with_context(|| format!("cannot fit to {}", path.display()))?);
    }
    let samples: usize = traces.iter().map(|trace| trace.samples.len()).sum();
    let plays = (SAMPLES / samples.max(1)).clamp(1, MOST_PLAYS);
    let settings = source.config.apply(default_settings())?;
    let examples = Examples::of(&traces, &settings.saccade, plays, seed);
    ensure!(
        examples.saccades > 0,
        "no saccade was found in {}; it takes gaze at {SLOWEST_HZ} Hz or more",
        source.files[0].display()
    );
    Ok(TrainingTask { examples, weight: source.weight })
}

/// A file's gaze. That of an excluded span, or of a trial that is left out, counts as lost.
fn trace(source: &Source, path: &Path) -> Result<Trace> {
    let (settings, steps) = steps(&source.config, path, LogMaze::FirstThatFits)?;
    let screen = settings.screen;
    let mut clocks = Clocks::default();
    let mut excluded: Vec<[GameTime; 2]> = Vec::new();
    let mut is_left_out = false;
    let mut samples = Vec::new();
    let mut game_times = Vec::new();
    for step in steps {
        let (arrival, input) = match step? {
            Step::Input(arrival, input) => (arrival, input),
            Step::Restore(snapshot) => {
                clocks = snapshot.clocks().clone();
                excluded.extend(snapshot.excluded_spans());
                continue;
            }
            _ => continue,
        };
        input.set_clocks(&mut clocks, arrival);
        match input {
            Input::Frame(frame) => is_left_out = source.left_out_trials.contains(&frame.trial),
            Input::Objects(frame) => is_left_out = source.left_out_trials.contains(&frame.trial),
            Input::Event(event) => excluded.extend(event.exclude),
            Input::Gaze(batch) => {
                for sample in &batch.samples {
                    let at = sample.at.filter(|_| !is_left_out);
                    samples.push((sample.t, at.map(|at| screen.degrees(at))));
                    game_times.push(batch.game_time(sample, &clocks));
                }
            }
            _ => {}
        }
    }

    for ((_, at), t) in samples.iter_mut().zip(game_times) {
        let is_excluded = |t: GameTime| excluded.iter().any(|&[start, end]| (start..=end).contains(&t));
        at.take_if(|_| t.is_none_or(is_excluded));
    }
    Ok(Trace { samples, screen_deg: screen.size_deg() })
}
