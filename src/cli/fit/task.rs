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
#[group(id = "task", conflicts_with_all = ["out", "training", "turns"])]
pub struct Args {
    /// Fit the filter to the trials in recordings. Those with no Pac-Man frames need no flag
    #[arg(long, requires = "files")]
    filter: bool,
    /// The table of trials: Subj, Game, Trial, Chosen1.., Outcome
    #[arg(long, value_name = "FILE", required_unless_present = "files", conflicts_with = "files")]
    trials: Option<PathBuf>,
    /// The table of looking times: Subj, Trial, Feature1..
    #[arg(long, value_name = "FILE", required_unless_present = "files", conflicts_with = "files")]
    looking: Option<PathBuf>,
    /// How many features the task has, in tables
    #[arg(long, value_name = "K", default_value_t = agent::FEATURES, conflicts_with = "files")]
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

impl Args {
    /// Whether it is the filter that is to be fitted to `files`.
    pub fn is_wanted_for(&self, files: &[PathBuf]) -> Result<bool> {
        let by_file: Vec<bool> = files.iter().map(|path| trials::is_of_feature_task(path)).collect::<Result<_>>()?;
        Ok(self.filter || files.is_empty() || by_file.contains(&true))
    }

    /// Each subject, and how many features their task has.
    fn subjects(&self, recordings: &[PathBuf]) -> Result<Vec<(Subject, usize)>> {
        if !recordings.is_empty() {
            let recorded = trials::read_recordings(recordings)?.into_iter();
            return Ok(recorded.map(|recorded| (recorded.subject, recorded.settings.task.features)).collect());
        }
        ensure!((2..=MOST_FEATURES).contains(&self.features), "--features must be from 2 to {MOST_FEATURES}");
        let (trials, looking) =
            self.trials.as_ref().zip(self.looking.as_ref()).context("give both --trials and --looking")?;
        let subjects = trials::read(trials, looking, self.features)?.into_iter();
        Ok(subjects.map(|subject| (subject, self.features)).collect())
    }
}

#[derive(Serialize)]
pub struct SubjectFits {
    pub subject: Label,
    pub filter: FilterFit,
    pub frl: RivalFit,
    pub control: FilterFit,
}

pub fn fit_subject(Subject { name, games }: Subject, features: usize, fixed: Fixed) -> SubjectFits {
    SubjectFits {
        subject: name,
        filter: fit_filter(&games, features, &Link::PAPER, fixed),
        frl: fit_rival(&games, features, &Link::PAPER, fixed),
        control: fit_filter(&games, features, &Link::PAPER, Parameters::CONTROL.into()),
    }
}

/// Fits to `recordings` or, with none, to the tables.
pub fn run(args: Args, recordings: &[PathBuf], fixed: Fixed, json: bool) -> Result<()> {
    let fixed = Fixed { eta: args.eta, d: args.d, beta: args.beta, ..fixed };
    fixed.check()?;
    let mut outputs = Outputs::new(recordings.iter().chain(&args.trials).chain(&args.looking));
    let html_file = args.html.as_deref().map(|path| outputs.claim(path, "html")).transpose()?;

    let subjects = args.subjects(recordings)?;
    let mut fits = Vec::new();
    for (subject, features) in progress_bar(subjects.len()).wrap_iter(subjects.into_iter()) {
        fits.push(fit_subject(subject, features, fixed));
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
