//! The filter, its rival and the control, fitted to each subject of the feature-learning task.

use std::path::PathBuf;

use analysis::median;
use analysis::report::{Chart, Page, Style, Table};
use anyhow::{Context, Result, ensure};
use files::output::Outputs;
use files::trials::{self, Subject};
use filter::fit::{FilterFit, Fixed, RivalFit, fit_filter, fit_rival};
use filter::{Link, MOST_FEATURES, Parameters, agent};
use serde::Serialize;
use units::Label;

use super::progress;
use crate::cli::say;

const CURVE_GAMES: usize = 5000;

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
struct Fits {
    subject: Label,
    filter: FilterFit,
    frl: RivalFit,
    control: FilterFit,
}

pub fn run(args: Args, fixed: Fixed, json: bool) -> Result<()> {
    let (fixed, features) = (Fixed { eta: args.eta, d: args.d, beta: args.beta, ..fixed }, args.features);
    fixed.check()?;
    ensure!((2..=MOST_FEATURES).contains(&features), "--features must be from 2 to {MOST_FEATURES}");
    let (trials, looking) = args.trials.zip(args.looking).context("give both --trials and --looking")?;
    let mut outputs = Outputs::new([&trials, &looking]);
    let report = args.html.as_deref().map(|path| outputs.claim(path, "html")).transpose()?;
    let subjects = trials::read(&trials, &looking, features)?;
    let fit = |Subject { name, games }| Fits {
        subject: name,
        filter: fit_filter(&games, features, &Link::PAPER, fixed),
        frl: fit_rival(&games, features, &Link::PAPER, fixed),
        control: fit_filter(&games, features, &Link::PAPER, Parameters::CONTROL.into()),
    };
    let fits: Vec<Fits> = progress(subjects.len()).wrap_iter(subjects.into_iter()).map(fit).collect();
    if let Some(report) = report {
        report.write(page(&fits).html())?;
    }
    match json {
        true => fits.iter().try_for_each(|fits| say(serde_json::to_string(fits)?)),
        false => say(format_args!("{}\n\n{}", table(&fits), summary(&fits))),
    }
}

fn table(fits: &[Fits]) -> Table {
    let mut table = Table::new(["subject", "filter", "h", "p_r", "n", "frl", "eta", "d", "beta", "control"]);
    for Fits { subject, filter: FilterFit { loglik, parameters: Parameters { h, p_r, n } }, frl, control } in fits {
        let RivalFit { loglik: rival, eta, d, beta } = frl;
        let numbers = format!("{loglik:.2} {h} {p_r} {n} {rival:.2} {eta} {d} {beta} {:.2}", control.loglik);
        table.row([subject.to_string().as_str()].into_iter().chain(numbers.split(' ')));
    }
    table
}

fn summary(fits: &[Fits]) -> String {
    let count = |is: fn(&Fits) -> bool| fits.iter().filter(|fits| is(fits)).count();
    let lead = |other: fn(&Fits) -> f64| {
        fits.iter().map(|fits| fits.filter.loglik - other(fits)).sum::<f64>() / fits.len() as f64
    };
    let middle = |value: fn(&Parameters) -> f64| median(fits.iter().map(|fits| value(&fits.filter.parameters)));
    format!(
        "Log-likelihoods are in nats. The filter beats feature reinforcement learning (frl) for {} of {} subjects,\n\
         by {:.0} nats on average, and the control that learns nothing by {:.0}. It has n > 0 for {} subjects.\n\
         Medians: h {}, p_r {}, n {}.",
        count(|fits| fits.filter.loglik > fits.frl.loglik),
        fits.len(),
        lead(|fits| fits.frl.loglik),
        lead(|fits| fits.control.loglik),
        count(|fits| fits.filter.parameters.n > 0),
        middle(|found| found.h),
        middle(|found| found.p_r),
        middle(|found| found.n as f64),
    )
}

fn page(fits: &[Fits]) -> Page {
    let leads = |other: fn(&Fits) -> f64| {
        let mut leads: Vec<f64> = fits.iter().map(|fits| fits.filter.loglik - other(fits)).collect();
        leads.sort_by(f64::total_cmp);
        (1..).map(f64::from).zip(leads)
    };
    let lead = |title, other| {
        let chart = Chart::new(title, "subject, sorted", "the filter's lead, nats");
        chart.series("", Style::Guide, [(0.0, 0.0), (fits.len() as f64, 0.0)]).series("", Style::Dots, leads(other))
    };
    let found = || fits.iter().map(|fits| fits.filter.parameters);
    let memories = (0..=found().map(|found| found.n).fold(6, usize::max))
        .map(|n| (n as f64, found().filter(|found| found.n == n).count() as f64));
    let curve = |chart: Chart, n| {
        chart.series(&format!("n = {n}"), Style::Line, (1..).map(f64::from).zip(agent::learning_curve(n, CURVE_GAMES)))
    };
    let mut page = Page::new("gazecast: fits to the feature-learning task");
    page.text(&summary(fits))
        .figure(&lead("Against feature reinforcement learning", |fits| fits.frl.loglik).svg())
        .figure(&lead("Against the control that learns nothing", |fits| fits.control.loglik).svg())
        .figure(&Chart::new("Fitted memory", "n", "subjects").series("", Style::LineAndDots, memories).svg())
        .figure(
            &Chart::new("Fitted parameters", "h", "p_r")
                .series("", Style::Dots, found().map(|at| (at.h, at.p_r)))
                .svg(),
        )
        .heading("Learning curves by memory size")
        .text("A simulated greedy agent with one particle (h = 0.001, p_r = 0.99). The target pays 75%, others 25%.")
        .figure(
            &(0..=5).fold(Chart::new("Simulated learning", "trial of the game", "share of choices right"), curve).svg(),
        )
        .heading("Subjects")
        .table(&table(fits));
    page
}
