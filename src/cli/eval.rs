//! `gazecast eval`.

mod findings;
mod scoring;

use std::collections::BTreeSet;
use std::path::PathBuf;

use analysis::corpus::{Corpus, cases, games};
use analysis::{Group, Rivals, Split};
use anyhow::{Context, Result, ensure};
use files::output::Outputs;
use files::{asc, marks, text};

use self::findings::{Findings, GroupScores};
use self::scoring::Play;
use super::options::Predicting;
use super::say;

const INVALID: &str = "the parameters file is not valid";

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
    /// Also score groups of junctions apart: by event, tag, tag.KEY or excluded
    #[arg(long, value_name = "WHAT")]
    by: Option<Split>,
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
    let mut outputs = Outputs::new(args.files.iter().chain(&args.marks).chain(&config.input_files()));
    let report = args.html.as_deref().map(|path| outputs.claim(path, "html")).transpose()?;
    let source = config.parameters.as_deref().map_or_else(|| Ok(files::parameters::SHIPPED.into()), text::read)?;
    let parameters = files::parameters::parse(&source).context(INVALID)?;
    let rivals = Rivals::parse(&source).context(INVALID)?;

    let corpus = Corpus::read(&config, &args.files)?;
    let traces = corpus.as_live(Some(&parameters))?;
    let warnings: BTreeSet<String> =
        corpus.models.iter().filter_map(|model| parameters.model_warning(model.name(), model.sha256())).collect();
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let network = corpus.network(&traces)?;
    let files = args.files.iter().cloned().zip(corpus.models.iter().cloned()).collect();
    let models: Vec<_> = corpus.models.iter().map(|model| files::condensed::of(model)).collect::<Result<_>>()?;
    let condensed =
        models.iter().zip(&traces).flat_map(|(model, trace)| vec![model.as_ref(); trace.cases.len()]).collect();
    let games = games(&traces);
    let played = cases(traces, &network);
    let is_predicted = |seq| played.binary_search_by_key(&seq, |case| case.outcome.attention_seq).is_ok();
    let marks = args.marks.as_deref().map(|path| marks::read(path, is_predicted)).transpose()?;
    let flat_cases = match rivals {
        Some(_) => cases(corpus.as_live(Some(&parameters.without_warp()))?, &network),
        None => Vec::new(),
    };
    let play = Play { cases: played, flat_cases, games, condensed, parameters, rivals, marks, top: args.top.get() };

    let scored = play.places(|case| !case.stale && !case.excluded);
    let groups = args.by.as_ref().map(|split| score_groups(&play, split)).transpose()?;
    let findings = Findings {
        files,
        engine: network.engine,
        scores: play.score(&scored).context(INVALID)?,
        has_gaze: scored.iter().any(|&place| play.cases[place].gaze.total() > 0.0),
        stale: play.places(|case| case.stale).len(),
        excluded: play.places(|case| case.excluded && !case.stale).len(),
        warnings: corpus.warnings.concat().into_iter().chain(warnings).collect(),
        split: args.by.zip(groups),
    };
    if let Some(report) = report {
        report.write(findings.page(&play, &scored).html())?;
    }
    if args.json { say(findings.json()) } else { say(findings.text()) }
}

/// Groups keep their excluded junctions: a split is how stimulated play is compared with the rest.
fn score_groups(play: &Play, split: &Split) -> Result<Vec<GroupScores>> {
    let groups = split.groups(&play.cases);
    if groups.iter().all(|group| group.value.is_none()) {
        tracing::warn!("--by {split} splits nothing: no junction has any {split}");
    }
    let mut found = Vec::new();
    for Group { value, members } in groups {
        let (stale, timely): (Vec<usize>, Vec<usize>) = members.iter().partition(|&&place| play.cases[place].stale);
        let excluded = timely.iter().filter(|&&place| play.cases[place].excluded).count();
        let scores = play.score(&timely).context(INVALID)?;
        found.push(GroupScores { value, stale: stale.len(), excluded, scores });
    }
    Ok(found)
}
