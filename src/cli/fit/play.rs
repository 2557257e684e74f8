//! The parameters file, fitted to a player's logs: first the filter, then drift and the forecast, then the rivals.

use std::path::{Path, PathBuf};

use analysis::corpus::{Corpus, Network, cases, left_out_note};
use analysis::report::{explained, terms};
use analysis::{Rivals, fit};
use anyhow::{Context, Result, ensure};
use files::config::Config;
use files::output::Outputs;
use filter::fit::Fixed;
use predictor::attention::Parameters;
use serde_json::json;

use super::{progress_bar, words};
use crate::cli::provenance::Provenance;
use crate::cli::say;
use crate::cli::setup::Setup;

/// With gaze on the maze.
const LEAST_JUNCTIONS: usize = 50;
/// The file has four decimals. Further digits would be noise.
const ROUNDING_SCALE: f64 = 1e4;

struct Fitted {
    parameters: Parameters,
    rivals: Rivals,
    /// The filter's log-likelihood less that of the control, which learns nothing.
    gain_nats: f64,
}

pub fn run(config: &Config, files: &[PathBuf], out: &Path, fixed: Fixed, json: bool) -> Result<()> {
    fixed.check()?;
    let output = Outputs::new(files.iter().chain(&config.input_files())).claim_new(out)?;

    let corpus = Corpus::read(config, files)?;
    let traces = corpus.without_excluded(&Parameters::START)?;
    let files_with_junctions = traces.iter().zip(&corpus.models).filter(|(trace, _)| !trace.cases.is_empty());
    let model_hashes = files_with_junctions.map(|(_, model)| model.sha256());
    let start = Parameters::START.fitted_with(model_hashes).context("choose one model with --model")?;

    let excluded: usize = traces.iter().map(|trace| trace.left_out).sum();
    let left_out = left_out_note(excluded);
    let junctions = traces.iter().flat_map(|trace| &trace.cases);
    let with_gaze = junctions.filter(|case| case.outcome.bits.is_some()).count();
    ensure!(
        with_gaze >= LEAST_JUNCTIONS,
        "too little data: {with_gaze} junctions have gaze on the maze, and {LEAST_JUNCTIONS} are needed.{left_out}"
    );

    let network = corpus.network(&traces)?;
    // The fit makes traces of its own, and they are large.
    drop(traces);
    let Fitted { parameters, rivals, gain_nats } = fit_all(&corpus, &network, start, fixed)?;

    let table = rounded_table(parameters, rivals)?;
    let names: Vec<_> = files.iter().map(|path| path.file_name().unwrap_or_default()).collect();
    let heading = format!("# Written by `gazecast fit` from {with_gaze} junctions with gaze, in {names:?}.{left_out}");
    output.write(format!("{heading}\n{table}"))?;

    let mut provenance = Provenance::with_config(config);
    for (path, model) in files.iter().zip(&corpus.models) {
        provenance.add_file(path, vec![Setup::of(config, path)?.model(model)]);
    }
    provenance.add("parameters", format!("fitted afresh, and written to {}", out.display()));
    let finding = format!(
        "Fitted to {with_gaze} junctions, the filter {}.",
        words::leads("the control that learns nothing", gain_nats)
    );
    if json {
        return say(provenance.added_to(json!({
            "finding": finding,
            "held": words::held(fixed),
            "junctions": with_gaze,
            "excluded": excluded,
            "filter": parameters.filter,
            "gain_over_control": gain_nats,
            "looking": parameters.looking,
            "targets": parameters.targets,
            "drift": parameters.drift,
        })));
    }
    let text = format!(
        "{finding}{left_out}\n\
         It has h {}, p_r {} and n {}.\n\
         Score it on other play with `gazecast eval --parameters`.\n\n\
         {provenance}",
        words::value(parameters.filter.h, fixed.h.is_some()),
        words::value(parameters.filter.p_r, fixed.p_r.is_some()),
        words::value(parameters.filter.n, fixed.n.is_some()),
    );
    say(explained(&text, &[terms::TASK]))
}

/// Each stage starts from the parameters that the one before found.
fn fit_all(corpus: &Corpus, network: &Network, mut parameters: Parameters, fixed: Fixed) -> Result<Fitted> {
    let bar = progress_bar(fit::PROGRESS_STEPS + Rivals::COUNT).with_message("the filter");
    let on_step = || bar.inc(1);
    let gain_nats = fit::filter(corpus, &mut parameters, fixed, &on_step)?;

    bar.set_message("drift and the forecast");
    fit::drift_and_forecast(corpus, network, &mut parameters, &on_step)?;
    parameters.check().context("the fit did not converge")?;

    bar.set_message("the rivals");
    let warped_cases = cases(corpus.without_excluded(&parameters)?, network);
    let unwarped_cases = cases(corpus.without_excluded(&parameters.without_warp())?, network);
    let rivals = Rivals::fit([&warped_cases, &unwarped_cases], &parameters, on_step);
    bar.finish_and_clear();
    Ok(Fitted { parameters, rivals, gain_nats })
}

fn rounded_table(parameters: Parameters, rivals: Rivals) -> Result<toml::Table> {
    let mut table = toml::Table::try_from(parameters)?;
    table.insert("rivals".into(), toml::Value::try_from(rivals)?);
    round_numbers(&mut table);
    Ok(table)
}

fn round_numbers(table: &mut toml::Table) {
    for (_, value) in table.iter_mut() {
        match value {
            toml::Value::Float(number) => *number = (*number * ROUNDING_SCALE).round() / ROUNDING_SCALE,
            toml::Value::Table(inner) => round_numbers(inner),
            _ => {}
        }
    }
}
