//! `gazecast fit`, of the feature-learning task's tables or of Pac-Man play.

mod play;
mod task;
mod task_report;

use anyhow::Result;
use filter::fit::Fixed;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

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
    #[command(flatten, next_help_heading = "Pac-Man play")]
    play: play::Args,
}

pub fn run(args: Args) -> Result<()> {
    let fixed = Fixed { h: args.h, p_r: args.pr, n: args.n, ..Fixed::default() };
    if args.play.is_given() { play::run(args.play, fixed, args.json) } else { task::run(args.task, fixed, args.json) }
}

/// It shows only on a terminal.
fn progress_bar(steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}").expect("the template is valid");
    ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}
