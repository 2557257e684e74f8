//! The filter, its rival and the control, fitted to each subject of the feature-learning task.
//!
//! Each is fitted by maximum likelihood, in `filter::fit`. The rival is feature reinforcement learning (frl), and the
//! control is the filter with parameters at which it learns nothing.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use files::output::Outputs;
use files::trials::{self, Subject};
use filter::fit::{FilterFit, Fixed, RivalFit, fit_filter, fit_rival};
use filter::{Link, MOST_FEATURES, Parameters, agent};
use serde::Serialize;
use units::Label;

use super::{progress_bar, task_report};
use crate::cli::say;

#[derive(clap::Args)]
#[group(id = "task", conflicts_with = "files")]
pub struct Args {
    /// The table of trials: Subj, Game, Trial, Chosen1.., Outcome
    #[arg(long, value_name = "FILE", required_unless_present = "files")]
    trials: Option<PathBuf>,
    /// The table of looking times: Subj, Trial, Feature1..
    #[arg(long, value_name = "FILE", required_unless_present = "files")]
    looking: Option<PathBuf>,
    /// How many features the task has
    #[arg(long, value_name = "K", default_value_t = agent::FEATURES)]
    features: usize,
    /// Hold the rival's learning rate at this value
    #[arg(long)]
    eta: Option<f64>,
    /// Hold the rival's decay at this value
    #[arg(long)]
    d: Option<f64>,
    /// Hold the rival's inverse temperature at this value
    #[arg(long)]
    beta: Option<f64>,
    /// Also write a report with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct SubjectFits {
    pub subject: Label,
    pub filter: FilterFit,
    pub frl: RivalFit,
    pub control: FilterFit,
}

fn fit_subject(Subject { name, games }: Subject, features: usize, fixed: Fixed) -> SubjectFits {
    SubjectFits {
        subject: name,
        filter: fit_filter(&games, features, &Link::PAPER, fixed),
        frl: fit_rival(&games, features, &Link::PAPER, fixed),
        control: fit_filter(&games, features, &Link::PAPER, Parameters::CONTROL.into()),
    }
}

pub fn run(args: Args, fixed: Fixed, json: bool) -> Result<()> {
    let fixed = Fixed { eta: args.eta, d: args.d, beta: args.beta, ..fixed };
    fixed.check()?;
    ensure!((2..=MOST_FEATURES).contains(&args.features), "--features must be from 2 to {MOST_FEATURES}");
    let (trials, looking) = args.trials.zip(args.looking).context("give both --trials and --looking")?;
    let mut outputs = Outputs::new([&trials, &looking]);
    let html_file = args.html.as_deref().map(|path| outputs.claim(path, "html")).transpose()?;

    let subjects = trials::read(&trials, &looking, args.features)?;
    let mut fits = Vec::new();
    for subject in progress_bar(subjects.len()).wrap_iter(subjects.into_iter()) {
        fits.push(fit_subject(subject, args.features, fixed));
    }

    if let Some(html_file) = html_file {
        html_file.write(task_report::page(&fits).html())?;
    }
    if json {
        for fit in &fits {
            say(serde_json::to_string(fit)?)?;
        }
        return Ok(());
    }
    say(format_args!("{}\n\n{}", task_report::table(&fits), task_report::summary(&fits)))
}
