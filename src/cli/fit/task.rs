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
use serde_json::json;
use units::Label;

use super::{progress_bar, task_report, words};
use crate::cli::provenance::Provenance;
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
    /// Whether it is the filter that is to be fitted to `files`. One that cannot be read is reported later.
    pub fn is_wanted_for(&self, files: &[PathBuf]) -> bool {
        self.filter || files.iter().all(|path| trials::is_of_feature_task(path).unwrap_or(false))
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

/// A smaller lead would be shown as 0.00.
const LEAST_LEAD_NATS: f64 = 0.005;

#[derive(Serialize)]
pub struct SubjectFits {
    pub subject: Label,
    pub filter: FilterFit,
    pub frl: RivalFit,
    pub control: FilterFit,
    /// The likeliest of those three, or `tie`.
    pub winner: &'static str,
    /// The winner's, over the next best.
    pub lead_nats: f64,
    /// The names of the parameters that were not fitted.
    pub held: Vec<&'static str>,
}

impl SubjectFits {
    pub fn lead_over_frl(&self) -> f64 {
        self.filter.loglik - self.frl.loglik
    }

    pub fn lead_over_control(&self) -> f64 {
        self.filter.loglik - self.control.loglik
    }

    pub fn holds(&self, parameter: &str) -> bool {
        self.held.contains(&parameter)
    }

    pub fn parameters(&self) -> [(&'static str, f64); 6] {
        let Parameters { h, p_r, n } = self.filter.parameters;
        let RivalFit { eta, d, beta, .. } = self.frl;
        [("h", h), ("p_r", p_r), ("n", n as f64), ("eta", eta), ("d", d), ("beta", beta)]
    }
}

pub fn fit_subject(Subject { name, games }: Subject, features: usize, fixed: Fixed) -> SubjectFits {
    let filter = fit_filter(&games, features, &Link::PAPER, fixed);
    let frl = fit_rival(&games, features, &Link::PAPER, fixed);
    let control = fit_filter(&games, features, &Link::PAPER, Parameters::CONTROL.into());

    let mut ranked = [("filter", filter.loglik), ("frl", frl.loglik), ("control", control.loglik)];
    ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let [(best, best_loglik), (_, next_loglik), _] = ranked;
    let lead_nats = best_loglik - next_loglik;
    let winner = if lead_nats < LEAST_LEAD_NATS { "tie" } else { best };
    SubjectFits { subject: name, filter, frl, control, winner, lead_nats, held: words::held(fixed) }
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

    let mut provenance = Provenance::default();
    for path in recordings.iter().chain(&args.trials).chain(&args.looking) {
        provenance.add_file(path, Vec::new());
    }
    provenance.add("models", task_report::MODELS);
    provenance.add("parameters", task_report::about_parameters(&fits[0]));

    if let Some(html_file) = html_file {
        html_file.write(task_report::page(&fits, &provenance).html())?;
    }
    if json {
        for fit in &fits {
            say(provenance.added_to(json!(fit)))?;
        }
        return Ok(());
    }
    say(task_report::text(&fits, &provenance))
}
