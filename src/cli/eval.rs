//! `gazecast eval`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde_json::json;

use super::corpus::{Corpus, cases, games};
use super::options::Predicting;
use super::say;
use crate::analysis::{self, Bootstrap, Rivals, Section};
use crate::attention::{Condensed, Map, Parameters, Shares};
use crate::files::{asc, marks, text};
use crate::game::Direction;
use crate::predictor::Case;
use crate::report::{self, Page};

const EXAMPLES: usize = 6;

#[derive(clap::Args)]
pub struct Args {
    /// Lab logs or recordings. Each is played from a fresh start, and their scores are pooled
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Print one JSON object instead of tables
    #[arg(long)]
    json: bool,
    /// Also write a report with plots and example junctions
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// A table of marked tiles, with the columns attention_seq, x and y
    #[arg(long, value_name = "FILE")]
    marks: Option<PathBuf>,
    /// How many top tiles to take where there are no marks
    #[arg(long, value_name = "K", default_value = "3", conflicts_with = "marks")]
    top: std::num::NonZeroUsize,
    #[command(flatten)]
    predicting: Predicting,
    #[command(flatten)]
    asc: asc::Settings,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(
        args.marks.is_none() || args.files.len() == 1,
        "--marks numbers the predictions of one file; give only that one"
    );
    let config = args.predicting.config_with(args.asc)?;
    let source = config.parameters.as_deref().map_or_else(|| Ok(Parameters::SHIPPED.into()), text::read)?;
    let invalid = "the parameters file is not valid";
    let (parameters, rivals) = (Parameters::parse(&source).context(invalid)?, Rivals::parse(&source).context(invalid)?);

    let corpus = Corpus::new(&config, &args.files);
    let traces = corpus.without_network(Some(&parameters))?;
    let (network, bootstrap) = (corpus.network(&traces)?, Bootstrap::new(games(&traces)));
    let models: Vec<_> =
        traces.iter().map(|trace| Ok((Condensed::of(&trace.model)?, trace.cases.len()))).collect::<Result<_>>()?;
    let condensed: Vec<_> = models.iter().flat_map(|(model, count)| vec![model.as_ref(); *count]).collect();
    let file = |(path, trace): (&PathBuf, &crate::predictor::Trace)| json!({"name": path.display().to_string(), "model": trace.model.name(), "model_sha256": trace.model.sha256()});
    let files: Vec<_> = args.files.iter().zip(&traces).map(file).collect();
    let played = cases(traces, &network);
    let is_predicted = |seq| played.binary_search_by_key(&seq, |case| case.outcome.attention_seq).is_ok();
    let marks = args.marks.as_deref().map(|path| marks::read(path, is_predicted)).transpose()?;

    let (maps, targets): (Vec<Map>, Vec<Shares>) = played.par_iter().map(|case| predict(case, &parameters)).unzip();
    let mut sections = vec![analysis::turns(&played, &bootstrap), analysis::scores(&played, &maps, &bootstrap)];
    if let Some(rivals) = rivals {
        let flat = cases(corpus.without_network(Some(&parameters.without_warp()))?, &network);
        sections.extend(rivals.compare([&played, &flat], &parameters, &maps, &bootstrap).context(invalid)?);
    }
    sections.extend([
        analysis::calibration(&played, &targets, &bootstrap),
        analysis::rank_curve(&played, &bootstrap),
        analysis::cross_correlation(&played, &bootstrap),
        analysis::top_tiles(&played, marks.as_ref(), args.top.get(), &bootstrap),
        analysis::condensed(&played, &condensed, &bootstrap),
    ]);
    sections.retain(Section::has_results);

    let (junctions, games, engine) = (played.len(), bootstrap.games(), network.engine);
    let names: Vec<String> =
        args.files.iter().map(|path| path.file_name().unwrap_or_default().display().to_string()).collect();
    let mut summary = format!("{}: {junctions} junctions in {games} games, on the {engine} engine.", names.join(", "));
    if played.iter().all(|case| case.gaze.is_empty()) {
        summary += " There is no gaze to score.";
    }
    if let Some(path) = &args.html {
        page(&summary, &sections, &played, &maps).write(path)?;
    }
    if args.json {
        let mut all = json!({"files": files, "engine": engine, "games": games, "junctions": junctions});
        sections.iter().for_each(|section| all[section.key] = section.json());
        return say(all);
    }
    say(summary)?;
    sections.iter().try_for_each(|section| say(format_args!("\n{}", section.table())))
}

/// The case's `forecast_tracker` and `targets`.
fn predict(case: &Case, parameters: &Parameters) -> (Map, Shares) {
    let forecaster = analysis::forecaster(case, &case.situation, parameters);
    let targets = case.situation.targets(case.maze.routes(case.situation.junction), parameters.targets);
    (forecaster.on_tracker(), targets.shares(forecaster.on_display().iter().copied().map(f64::from).enumerate()))
}

fn page(summary: &str, sections: &[Section], cases: &[Case], maps: &[Map]) -> Page {
    let mut page = Page::new("gazecast evaluation");
    page.text(summary).text("Intervals come from a bootstrap over games.");
    sections.iter().for_each(|section| section.add_to(&mut page));
    page.heading("Example junctions").text(
        "Evenly spaced through the play, not chosen. Red is the map, and crosses are gaze in the window. \
         Pac-Man is yellow, fruit green, and a ghost pink, or blue when it can be eaten.",
    );
    let gap = cases.len().div_ceil(EXAMPLES);
    for (case, map) in cases.iter().zip(maps).skip(gap / 2).step_by(gap) {
        let (likeliest, seq) = (Direction::likeliest(&case.situation.choice), case.outcome.attention_seq);
        let (chance, went) = (100.0 * case.situation.choice[likeliest as usize], case.outcome.direction);
        let went = went.map_or("no exit".into(), |exit| format!("went {exit}"));
        page.figure(&report::junction(
            case,
            &case.situation.rollout,
            &format!("{seq}: rollout; {chance:.0}% {likeliest}, {went}"),
        ));
        page.figure(&report::junction(case, map, &format!("{seq}: forecast_tracker")));
    }
    page
}
