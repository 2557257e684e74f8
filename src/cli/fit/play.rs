//! The parameters file, fitted to a player's logs: first the filter, then drift and the forecast, then the rivals.

use std::path::PathBuf;

use analysis::corpus::{Corpus, cases, left_out_note};
use analysis::{Rivals, fit};
use anyhow::{Context, Result, ensure};
use files::asc;
use files::output::Outputs;
use filter::fit::Fixed;
use predictor::attention::Parameters;
use serde_json::json;

use super::progress;
use crate::cli::options::Predicting;
use crate::cli::say;

const LEAST_JUNCTIONS: usize = 50;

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
    let with_junctions = traces.iter().zip(&corpus.models).filter(|(trace, _)| !trace.cases.is_empty());
    let models = with_junctions.map(|(_, model)| model.sha256());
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
    let bar = progress(fit::PROGRESS_STEPS + Rivals::COUNT).with_message("the filter");
    let gain = fit::filter(&corpus, &mut parameters, fixed, &|| bar.inc(1))?;
    bar.set_message("drift and the forecast");
    fit::drift_and_forecast(&corpus, &network, &mut parameters, &|| bar.inc(1))?;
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

/// Further digits would be noise.
fn round(value: &mut toml::Value) {
    match value {
        toml::Value::Float(number) => *number = (*number * 1e4).round() / 1e4,
        toml::Value::Table(table) => table.iter_mut().for_each(|(_, value)| round(value)),
        _ => {}
    }
}
