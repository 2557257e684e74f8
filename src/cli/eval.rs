//! `gazecast eval`: plays files through the predictor, and scores its predictions.
//!
//! Outlooks and saccades are scored in [`gaze_scores`], and the feature-learning task in [`task`]. The rest of this
//! file is for Pac-Man's junctions.
//!
//! A *case* is one junction: what the predictor knew before it, and what came of it. The main scores leave out cases
//! whose prediction was stale, and those in spans that the experimenter excluded.

mod findings;
mod gaze_scores;
mod outlook_findings;
mod outlooks;
mod rivals;
mod saccade_findings;
mod saccades;
mod scoring;
mod task;
mod words;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use analysis::corpus::{Corpus, cases, games};
use analysis::{Group, Split, intents};
use anyhow::{Context, Result, ensure};
use files::marks::Marks;
use files::output::Outputs;
use files::session::warn_once;
use files::{asc, marks};
use predictor::attention::Parameters;
use predictor::{Case, Trace};

use self::findings::{Findings, GroupScores};
use self::scoring::Play;
use super::options::Predicting;
use super::provenance::Provenance;
use super::setup::Setup;
use super::{say, warnings};

const INVALID: &str = "the parameters file is not valid";
const USUAL_TOP_TILES: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Sittings, recordings, lab logs or the lab's .mat files. Each is played from a fresh start, and their scores are pooled
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Score outlooks. Without this or --saccades, Pac-Man's junctions are scored, and both in any other task
    #[arg(long)]
    outlook: bool,
    /// Score the detection and the landing of saccades
    #[arg(long)]
    saccades: bool,
    /// Score the filter on the feature-learning task. Recordings with its trials and no frames need no flag
    #[arg(long, conflicts_with_all = ["outlook", "saccades"])]
    filter: bool,
    /// Score only these trials' outlooks and saccades, though all are played.
    /// A name that ends in * is the start of a label
    #[arg(long, value_name = "A,B*", value_delimiter = ',')]
    trials: Option<Vec<String>>,
    /// Skip the ablations of outlooks and saccades, which take most of the time
    #[arg(long)]
    no_ablations: bool,
    /// Print one JSON object instead of tables
    #[arg(long)]
    json: bool,
    /// Also write a report with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also score groups apart: by tag or tag.KEY, or junctions by event or excluded
    #[arg(long, value_name = "WHAT")]
    by: Option<Split>,
    /// A table of marked tiles, with the columns attention_seq, x and y
    #[arg(long, value_name = "FILE")]
    marks: Option<PathBuf>,
    /// How many top tiles to take where there are no marks [default: 3]
    #[arg(long, value_name = "K", conflicts_with = "marks")]
    top: Option<NonZeroUsize>,
    #[command(flatten)]
    predicting: Predicting,
    #[command(flatten)]
    asc: asc::Settings,
}

pub fn run(args: Args) -> Result<()> {
    warnings::start_keeping();
    if task::is_wanted(&args)? {
        return task::run(args);
    }
    match gaze_scores::wanted(&args)? {
        Some(wanted) => gaze_scores::run(args, wanted),
        None => score_junctions(args),
    }
}

fn score_junctions(mut args: Args) -> Result<()> {
    ensure!(args.trials.is_none(), "--trials chooses among outlooks and saccades; add --outlook or --saccades");
    ensure!(!args.no_ablations, "--no-ablations is for outlooks and saccades; add --outlook or --saccades");
    let mut config = args.predicting.config_with(args.asc)?;
    args.files = config.lab.join_days(&args.files)?;
    ensure!(
        args.marks.is_none() || args.files.len() == 1,
        "--marks numbers the predictions of one file; give only that one"
    );
    let mut outputs = Outputs::new(args.files.iter().chain(&args.marks).chain(&config.input_files()));
    let html_file = args.html.as_deref().map(|path| outputs.claim(path, "html")).transpose()?;
    let setups: Vec<Setup> = args.files.iter().map(|path| Setup::of(&config, path)).collect::<Result<_>>()?;
    let parameters_by_file: Vec<Parameters> = setups.iter().map(|setup| setup.settings.parameters).collect();
    let source = rivals::Source::choose(config.parameters.as_deref(), &parameters_by_file).context(INVALID)?;

    let corpus = Corpus::read_and_judge(&config, &args.files)?;
    let (traces, turns) = corpus.as_live_with_intent()?;
    let mut provenance = Provenance::with_config(&config);
    for ((path, setup), model) in args.files.iter().zip(&setups).zip(&corpus.models) {
        provenance.add_file(path, vec![setup.model(model), setup.parameters(), setup.player()]);
        if let Some(warning) = setup.settings.parameters.model_warning(model.name(), model.sha256()) {
            warn_once(warning);
        }
    }
    provenance.add("rivals", &source);
    if let Some(path) = &args.marks {
        provenance.add("marks", path.display());
    }
    let network = corpus.network(&traces)?;

    let mut condensed_by_file = Vec::new();
    for model in &corpus.models {
        condensed_by_file.push(files::condensed::of(model)?);
    }
    let condensed = by_case(&condensed_by_file, &traces).map(Option::as_ref).collect();
    let parameters = by_case(&parameters_by_file, &traces).collect();
    let games = games(&traces);
    let played = cases(traces, &network);
    let marks = args.marks.as_deref().map(|path| read_marks(path, &played)).transpose()?;
    let mut unwarped_cases = Vec::new();
    if source.has_rivals() {
        let unwarped_parameters: Vec<Parameters> = parameters_by_file.iter().map(|own| own.without_warp()).collect();
        unwarped_cases = cases(corpus.again(&unwarped_parameters)?, &network);
    }
    let rivals = source.into_rivals([&played, &unwarped_cases], &parameters_by_file[0]);
    let top_tiles = args.top.map_or(USUAL_TOP_TILES, NonZeroUsize::get);
    let play = Play { cases: played, unwarped_cases, turns, games, condensed, parameters, rivals, marks, top_tiles };

    let scored = play.indices_where(|case| !case.stale && !case.excluded);
    let unannounced = Vec::from_iter(0..play.turns.unannounced.len());
    let groups = args.by.as_ref().map(|split| score_groups(&play, split)).transpose()?;
    let findings = Findings {
        files: args.files.iter().cloned().zip(corpus.models.iter().cloned()).collect(),
        engine: network.engine,
        scores: play.score(&scored, intents::unannounced(&play.turns, &unannounced, false)).context(INVALID)?,
        unannounced: play.turns.unannounced.iter().filter(|turn| !turn.stale && !turn.excluded).count(),
        has_gaze: scored.iter().any(|&index| play.cases[index].gaze.total() > 0.0),
        stale: play.indices_where(|case| case.stale).len(),
        excluded: play.indices_where(|case| case.excluded && !case.stale).len(),
        provenance,
        split: args.by.zip(groups),
    };
    if let Some(html_file) = html_file {
        html_file.write(findings.page(&play, &scored).html())?;
    }
    if args.json { say(findings.json()) } else { say(findings.text()) }
}

/// Repeats what each file has for each of its cases.
fn by_case<'a, T>(by_file: &'a [T], traces: &[Trace]) -> impl Iterator<Item = &'a T> {
    by_file.iter().zip(traces).flat_map(|(own, trace)| std::iter::repeat_n(own, trace.cases.len()))
}

/// `cases` are of one file, and so in the order of their predictions.
fn read_marks(path: &Path, cases: &[Case]) -> Result<Marks> {
    let is_predicted = |seq| cases.binary_search_by_key(&seq, |case| case.outcome.attention_seq).is_ok();
    marks::read(path, is_predicted)
}

/// Groups keep their excluded junctions: a split is how stimulated play is compared with the rest.
fn score_groups(play: &Play, split: &Split) -> Result<Vec<GroupScores>> {
    let groups = split.groups(&play.cases, &play.turns.unannounced);
    if groups.iter().all(|group| group.value.is_none()) {
        tracing::warn!("--by {split} splits nothing: no junction has any {split}");
    }
    let mut group_scores = Vec::new();
    for Group { value, members, unannounced } in groups {
        let (stale, timely): (Vec<usize>, Vec<usize>) = members.iter().partition(|&&index| play.cases[index].stale);
        let excluded = timely.iter().filter(|&&index| play.cases[index].excluded).count();
        let scores = play.score(&timely, intents::unannounced(&play.turns, &unannounced, true)).context(INVALID)?;
        group_scores.push(GroupScores { value, stale: stale.len(), excluded, scores });
    }
    Ok(group_scores)
}
