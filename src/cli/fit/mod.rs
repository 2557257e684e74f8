//! `gazecast fit`, of the feature-learning task, of Pac-Man's junctions, of a player's turns, of outlooks or of landings.

mod landing;
mod outlook;
mod play;
mod player;
pub(super) mod task;
pub(super) mod task_charts;
pub(super) mod task_report;
mod training;
mod words;

use std::path::PathBuf;

use analysis::outlooks::is_of_objects;
use anyhow::{Result, ensure};
use clap::error::ErrorKind;
use files::asc;
use filter::fit::Fixed;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::options::Predicting;
use super::warnings;

const NO_OUT: &str = "give --out <FILE> for the new file, or --filter to fit recordings of the feature-learning task";

#[derive(clap::Args)]
pub struct Args {
    /// Hold the filter's h at this value
    #[arg(long)]
    h: Option<f64>,
    /// Hold the filter's p_r at this value
    #[arg(long, value_name = "P")]
    pr: Option<f64>,
    /// Hold the filter's memory at this many trials
    #[arg(long)]
    n: Option<usize>,
    /// Print JSON lines instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The feature-learning task")]
    task: task::Args,
    #[command(flatten, next_help_heading = "Play")]
    play: Play,
    #[command(flatten, next_help_heading = "Outlooks and landings")]
    training: training::Args,
    #[command(flatten, next_help_heading = "A player's turns")]
    player: player::Args,
}

#[derive(clap::Args)]
#[group(id = "play")]
struct Play {
    /// Lab logs, the lab's .mat files, recordings or sittings, with gaze; or recordings of the feature-learning task,
    /// one for each subject
    files: Vec<PathBuf>,
    /// The new file, for --parameters, --player, --outlook-model or --landing-model
    #[arg(long, short, value_name = "FILE", requires = "files")]
    out: Option<PathBuf>,
    #[command(flatten)]
    predicting: Predicting,
    #[command(flatten)]
    asc: asc::Settings,
}

pub fn run(args: Args) -> Result<()> {
    warnings::start_keeping();
    let fixed = Fixed { h: args.h, p_r: args.pr, n: args.n, ..Fixed::default() };
    let Play { files, out, predicting, asc } = args.play;
    let is_other_fit = args.player.intent || args.training.is_given() || args.training.leaves_out_trials();
    if out.is_none() && !is_other_fit && args.task.is_wanted_for(&files) {
        return task::run(args.task, &files, fixed, args.json);
    }
    let out = out.ok_or_else(|| clap::Error::raw(ErrorKind::MissingRequiredArgument, NO_OUT))?;
    let mut config = predicting.config_with(asc)?;
    let files = config.lab.join_days(&files)?;
    if args.player.intent {
        return player::run(args.player, &config, &files, &out, args.json);
    }
    if args.training.is_given() || has_objects(&files)? {
        let holds_filter = args.h.is_some() || args.pr.is_some() || args.n.is_some();
        ensure!(!holds_filter, "--h, --pr and --n are for junctions and the feature-learning task, not for outlooks");
        return training::run(args.training, config, &files, &out, args.json);
    }
    ensure!(!args.training.leaves_out_trials(), "--leave-out is for outlooks; add --outlook to fit those");
    ensure!(!args.task.is_wanted_for(&files), "a fit to the feature-learning task is printed; leave out --out");
    play::run(&config, &files, &out, fixed, args.json)
}

/// Whether any file is of a task that is not Pac-Man.
fn has_objects(paths: &[PathBuf]) -> Result<bool> {
    let by_file: Vec<bool> = paths.iter().map(|path| is_of_objects(path)).collect::<Result<_>>()?;
    Ok(by_file.contains(&true))
}

/// It shows only on a terminal.
fn progress_bar(steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}").expect("the template is valid");
    ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}
