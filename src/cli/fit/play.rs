//! The parameters file, fitted to a player's logs: first the filter, then drift and the forecast, then the rivals.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use serde_json::json;

use super::progress;
use crate::analysis::{Rivals, fit_forecast};
use crate::attention::{LinkParameters, Parameters, Target};
use crate::cli::corpus::{Corpus, Network, cases, left_out_note};
use crate::cli::options::Predicting;
use crate::cli::say;
use crate::files::asc;
use crate::files::output::Outputs;
use crate::filter::fit::{Fixed, fit_filter};
use crate::filter::{self, Link, Trial};
use crate::gaze::DriftParameters;
use crate::predictor::Trace;

const LEAST_JUNCTIONS: usize = 50;
const NEAR_STEPS: [u16; 3] = [3, 6, 10];
const MU: [f64; 7] = [0.25, 0.5, 0.75, 1.0, 1.5, 2.5, 4.0];
const EPSILON: [f64; 7] = [0.1, 0.15, 0.2, 0.25, 0.35, 0.6, 1.1];
/// The changes to drift that are tried in turn, each kept if the forecast gains by it.
/// No memory is longer than the starting 20 s, or a small recalibration would be followed too slowly.
const DRIFTS: [fn(&mut DriftParameters); 7] = [
    |drift| drift.lead = 0.0,
    |drift| drift.lead = 0.4,
    |drift| drift.lead = 1.2,
    |drift| drift.memory_s = 10.0,
    |drift| drift.warp = 0.0,
    |drift| drift.warp = 0.15,
    |drift| drift.warp = 0.6,
];
/// Steps of the optimiser for a whole fit, and to settle after a change of drift.
const STEPS: usize = 40;
const SETTLING_STEPS: usize = 2;

#[derive(clap::Args)]
#[group(id = "play")]
pub struct Args {
    /// Lab logs or recordings, with gaze
    #[arg(requires = "out")]
    files: Vec<PathBuf>,
    /// The new parameters file, for --parameters
    #[arg(long, short, value_name = "FILE", requires = "files")]
    out: Option<PathBuf>,
    #[command(flatten)]
    predicting: Predicting,
    #[command(flatten)]
    asc: asc::Settings,
}

impl Args {
    pub fn is_given(&self) -> bool {
        !self.files.is_empty()
    }
}

pub fn run(args: Args, fixed: Fixed, json: bool) -> Result<()> {
    fixed.check()?;
    let (config, out) = (args.predicting.config_with(args.asc)?, args.out.context("give --out")?);
    let output = Outputs::new(args.files.iter().chain(&config.input_files())).claim_new(&out)?;
    let corpus = Corpus::read(&config, &args.files)?;
    let traces = corpus.without_excluded(&Parameters::START)?;
    let models = traces.iter().filter(|trace| !trace.cases.is_empty()).map(|trace| &*trace.model);
    let mut parameters = Parameters::START.fitted_with(models).context("choose one model with --model")?;
    let excluded: usize = traces.iter().map(|trace| trace.left_out).sum();
    let left_out = left_out_note(excluded);
    let seen = traces.iter().flat_map(|trace| &trace.cases).filter(|case| case.outcome.bits.is_some()).count();
    ensure!(
        seen >= LEAST_JUNCTIONS,
        "too little data: {seen} junctions have gaze on the maze, and {LEAST_JUNCTIONS} are needed.{left_out}"
    );

    let network = corpus.network(&traces)?;
    drop(traces);
    let bar = progress(2 * NEAR_STEPS.len() + DRIFTS.len() + 1 + Rivals::COUNT).with_message("the filter");
    let gain = fit_pacman_filter(&corpus, &mut parameters, fixed, &bar)?;
    bar.set_message("drift and the forecast");
    fit_drift_and_forecast(&corpus, &network, &mut parameters, &bar)?;
    parameters.check().context("the fit did not converge")?;
    bar.set_message("the rivals");
    let [played, flat] = [parameters, parameters.without_warp()].map(|at| corpus.without_excluded(&at));
    let rivals = Rivals::fit([&cases(played?, &network), &cases(flat?, &network)], &parameters, || bar.inc(1));
    bar.finish_and_clear();

    let mut table = toml::Table::try_from(parameters)?;
    table.insert("rivals".into(), toml::Value::try_from(rivals)?);
    table.iter_mut().for_each(|(_, value)| round(value));
    let names: Vec<_> = args.files.iter().map(|path| path.file_name().unwrap_or_default()).collect();
    let text = format!("# Written by `gazecast fit` from {seen} junctions with gaze, in {names:?}.{left_out}\n{table}");
    output.write(text)?;
    let Parameters { filter, looking, targets, drift, .. } = parameters;
    if json {
        return say(
            json!({"junctions": seen, "excluded": excluded, "filter": filter, "gain_over_control": gain, "looking": looking, "targets": targets, "drift": drift}),
        );
    }
    say(format_args!(
        "Fitted to {seen} junctions, and written to {}.{left_out}\n\
         The filter has h {}, p_r {} and n {}, and beats the control that learns nothing by {gain:.1} nats.\n\
         Score it on other play with `gazecast eval --parameters`.",
        out.display(),
        filter.h,
        filter.p_r,
        filter.n,
    ))
}

/// Returns the filter's gain over the control, which also chooses how junctions become trials: each
/// way gives other shares of looking, so their likelihoods cannot be compared as they are.
fn fit_pacman_filter(corpus: &Corpus, parameters: &mut Parameters, fixed: Fixed, bar: &ProgressBar) -> Result<f64> {
    let mut best = f64::MIN;
    for (near_steps, pacman_chosen) in NEAR_STEPS.into_iter().flat_map(|steps| [(steps, true), (steps, false)]) {
        let mut tried = *parameters;
        tried.targets = LinkParameters { near_steps, pacman_chosen };
        let games: Vec<Vec<Trial>> = corpus.without_excluded(&tried)?.iter().flat_map(Trace::filter_games).collect();
        let best_link = |filter: filter::Parameters| {
            let links = MU.into_iter().flat_map(|mu| EPSILON.map(|epsilon| Link { mu, epsilon }));
            let scored = links.map(|link| (fit_filter(&games, Target::COUNT, &link, filter.into()).loglik, link));
            scored.max_by(|a, b| a.0.total_cmp(&b.0)).expect("the grid is not empty")
        };
        let (control, link) = best_link(filter::Parameters::CONTROL);
        tried.filter = fit_filter(&games, Target::COUNT, &link, fixed).parameters;
        let (loglik, link) = best_link(tried.filter);
        tried.looking = link;
        if loglik - control > best {
            (best, *parameters) = (loglik - control, tried);
        }
        bar.inc(1);
    }
    Ok(best)
}

fn fit_drift_and_forecast(
    corpus: &Corpus,
    network: &Network,
    parameters: &mut Parameters,
    bar: &ProgressBar,
) -> Result<()> {
    let fit = |parameters: &mut Parameters, steps| -> Result<f64> {
        let played = cases(corpus.without_excluded(parameters)?, network);
        Ok(fit_forecast(&played, parameters, steps))
    };
    let mut best = fit(parameters, STEPS)?;
    for change in DRIFTS {
        bar.inc(1);
        let mut tried = *parameters;
        change(&mut tried.drift);
        let posterior = fit(&mut tried, SETTLING_STEPS)?;
        if posterior > best {
            (best, *parameters) = (posterior, tried);
        }
    }
    fit(parameters, STEPS).map(|_| bar.inc(1))
}

/// Further digits would be noise.
fn round(value: &mut toml::Value) {
    match value {
        toml::Value::Float(number) => *number = (*number * 1e4).round() / 1e4,
        toml::Value::Table(table) => table.iter_mut().for_each(|(_, value)| round(value)),
        _ => {}
    }
}
