//! `gazecast eval` for outlooks and saccades: chooses which to score, plays each file once, and joins the findings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use analysis::outlooks::{Selection, is_of_objects};
use analysis::report::{Page, explained, terms};
use analysis::{Plan, Played, Split, TrialNames};
use anyhow::{Result, bail, ensure};
use files::output::Outputs;
use files::playback::model_for;
use files::sitting::{Movement, Sitting, is_gaze_alone, is_sitting};
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::{Args, outlook_findings, outlooks, saccade_findings, saccades};
use crate::cli::provenance::Provenance;
use crate::cli::say;
use crate::cli::setup::Setup;

const TERMS: &[&[terms::Term]] = &[terms::GAZE, terms::SCORES];
/// More groups than this come from a tag that counts something, and names no condition.
const MOST_GROUPS: usize = 100;
/// How many trials a message lists.
const TRIALS_LISTED: usize = 5;

pub struct Wanted {
    outlooks: bool,
    saccades: bool,
}

/// Each value of `--by`, with the scores of what happened under it.
pub type Groups<Scores> = (Split, Vec<(Option<String>, Scores)>);

/// `None` if it is Pac-Man's junctions that are to be scored.
pub fn wanted(args: &Args) -> Result<Option<Wanted>> {
    if args.outlook || args.saccades {
        return Ok(Some(Wanted { outlooks: args.outlook, saccades: args.saccades }));
    }
    let of_objects: Vec<bool> = args.files.par_iter().map(|path| is_of_objects(path)).collect::<Result<_>>()?;
    let first_that_is = |wanted: bool| of_objects.iter().position(|&is| is == wanted).map(|place| &args.files[place]);
    if let (Some(objects), Some(pacman)) = (first_that_is(true), first_that_is(false)) {
        let [objects, pacman] = [objects, pacman].map(|path| path.display());
        bail!("{objects} has no junctions, unlike {pacman}; add --outlook or --saccades to score those of both");
    }
    let has_frames = !args.files.iter().all(|path| is_gaze_alone(path));
    Ok(of_objects[0].then_some(Wanted { outlooks: has_frames, saccades: true }))
}

pub fn run(mut args: Args, mut wanted: Wanted) -> Result<()> {
    ensure!(args.marks.is_none(), "--marks is about the tiles at Pac-Man's junctions, which are not being scored");
    ensure!(args.top.is_none(), "--top is about the tiles at Pac-Man's junctions, which are not being scored");
    if let Some(split @ (Split::Event | Split::Excluded)) = &args.by {
        bail!("--by {split} groups junctions; outlooks and saccades can be grouped by tag or tag.KEY");
    }
    let mut config = args.predicting.config_with(args.asc)?;
    args.files = config.lab.join_days(&args.files)?;
    let mut inputs = config.input_files();
    inputs.extend(args.files.iter().cloned());
    let html_file = args.html.as_deref().map(|path| Outputs::new(inputs).claim(path, "html")).transpose()?;

    let mut own_warnings = Vec::new();
    let mut labels = vec![Vec::new(); args.files.len()];
    if wanted.saccades {
        match args.files.par_iter().map(|path| labels_of(path)).collect() {
            Ok(read) => labels = read,
            // A column of that name may mean something else, and outlooks have no use for it.
            Err(error) if wanted.outlooks && !args.saccades => {
                own_warnings.push(format!("saccades are not scored: {error:#}"));
                wanted.saccades = false;
            }
            Err(error) => return Err(error),
        }
    }

    let trials = args.trials.map(|names| TrialNames(names.iter().map(|name| name.trim().to_owned()).collect()));
    let plan = Plan {
        config: &config,
        of_outlooks: wanted.outlooks,
        of_saccades: wanted.saccades,
        trials: trials.as_ref(),
        by: args.by.as_ref(),
        with_ablations: !args.no_ablations,
    };
    let with_labels = args.files.par_iter().zip(&labels);
    let played: Vec<Played> =
        with_labels.map(|(path, labels)| analysis::play(path, labels, &plan)).collect::<Result<_>>()?;
    if let Some(trials) = &trials {
        own_warnings.extend(check_trials(trials, &played)?);
    }

    let findings = Findings::new(&args.files, played, &plan, own_warnings)?;
    if let Some(html_file) = html_file {
        html_file.write(findings.page().html())?;
    }
    if args.json { say(findings.json()) } else { say(findings.text()) }
}

fn labels_of(path: &Path) -> Result<Vec<Option<Movement>>> {
    if is_sitting(path) { Sitting::find(path)?.labels() } else { Ok(Vec::new()) }
}

/// Returns a warning for each name that fits no trial, and fails if none fits any.
fn check_trials(trials: &TrialNames, played: &[Played]) -> Result<Vec<String>> {
    let mut labels = BTreeSet::new();
    for file in played {
        labels.extend(file.outlooks.iter().flat_map(|outlooks| &outlooks.labels));
        labels.extend(file.saccades.iter().flat_map(|saccades| &saccades.trials));
    }
    ensure!(!labels.is_empty(), "--trials chooses among the trials of frames, and these files have no frames");
    let mut problems = Vec::new();
    for name in &trials.0 {
        let alone = TrialNames(vec![name.clone()]);
        if !labels.iter().any(|label| alone.contains(label)) {
            problems.push(format!("--trials has {name:?}, which names no trial"));
        }
    }
    if problems.len() == trials.0.len() {
        let some: Vec<String> = labels.iter().take(TRIALS_LISTED).map(|label| label.to_string()).collect();
        bail!("--trials names no trial of these files, which have trials such as {some:?}");
    }
    Ok(problems)
}

/// `values` are those that `--by` found.
pub fn score_groups<Scores>(
    plan: &Plan,
    values: Vec<Option<&str>>,
    score: impl Fn(Selection) -> Scores,
    warnings: &mut Vec<String>,
) -> Result<Option<Groups<Scores>>> {
    let Some(split) = plan.by else { return Ok(None) };
    let count = values.len();
    ensure!(count <= MOST_GROUPS, "--by {split} makes {count} groups; give the key of the condition, as tag.KEY");
    let no_split = format!("--by {split} splits nothing: no frame has any {split}");
    if values == [None] && !warnings.contains(&no_split) {
        warnings.push(no_split);
    }
    let groups = values.into_iter().map(|value| (value.map(String::from), score(Selection::Group(value))));
    Ok(Some((split.clone(), groups.collect())))
}

/// The keys of two objects.
pub fn joined(first: Value, second: Value) -> Value {
    let keys = |object| if let Value::Object(keys) = object { keys } else { Map::new() };
    keys(first).into_iter().chain(keys(second)).collect()
}

fn provenance_of(paths: &[PathBuf], plan: &Plan) -> Result<Provenance> {
    let mut provenance = Provenance::with_config(plan.config);
    for path in paths {
        let setup = Setup::of(plan.config, path)?;
        // A landing is predicted from the outlook too.
        let mut facts = vec![setup.outlook_model()];
        facts.extend(plan.of_saccades.then(|| setup.landing_model()));
        if !is_of_objects(path)? {
            // A recording that has lost its model is still scored if it never needs it.
            facts.extend(model_for(plan.config, path).ok().map(|model| setup.model(&model)));
            facts.extend([setup.parameters(), setup.player()]);
        }
        facts.push(setup.screen());
        provenance.add_file(path, facts);
    }
    if let Some(TrialNames(names)) = plan.trials {
        provenance.add("trials", format!("only {}", names.join(", ")));
    }
    Ok(provenance)
}

struct Findings {
    provenance: Provenance,
    outlooks: Option<outlook_findings::Findings>,
    saccades: Option<saccade_findings::Findings>,
}

impl Findings {
    fn new(paths: &[PathBuf], played: Vec<Played>, plan: &Plan, mut own_warnings: Vec<String>) -> Result<Self> {
        let mut of_outlooks = Vec::new();
        let mut of_saccades = Vec::new();
        for file in played {
            of_outlooks.extend(file.outlooks);
            of_saccades.extend(file.saccades);
        }
        let outlooks =
            plan.of_outlooks.then(|| outlooks::score(paths, &of_outlooks, plan, &mut own_warnings)).transpose()?;
        let saccades =
            plan.of_saccades.then(|| saccades::score(paths, &of_saccades, plan, &mut own_warnings)).transpose()?;
        for warning in own_warnings {
            tracing::warn!("{warning}");
        }
        Ok(Self { provenance: provenance_of(paths, plan)?, outlooks, saccades })
    }

    /// Those of the outlooks and of the saccades. The first line of each is its finding.
    fn summaries(&self) -> Vec<String> {
        let outlooks = self.outlooks.iter().map(outlook_findings::Findings::summary);
        outlooks.chain(self.saccades.iter().map(saccade_findings::Findings::summary)).collect()
    }

    fn text(&self) -> String {
        let mut parts = self.summaries();
        parts.push(self.provenance.to_string());
        parts.extend(self.outlooks.iter().flat_map(outlook_findings::Findings::text));
        let of_saccades = Vec::from_iter(self.saccades.iter().flat_map(saccade_findings::Findings::text));
        if self.outlooks.is_some() && !of_saccades.is_empty() {
            parts.push("== Saccades".into());
        }
        parts.extend(of_saccades);
        explained(&parts.join("\n\n"), TERMS)
    }

    fn json(&self) -> Value {
        let of_outlooks = self.outlooks.as_ref().map(outlook_findings::Findings::json);
        let mut all = self.provenance.added_to(of_outlooks.unwrap_or_default());
        all["finding"] = self.summaries()[0].lines().next().into();
        if let Some(saccades) = &self.saccades {
            all["saccades"] = saccades.json();
        }
        all
    }

    fn page(&self) -> Page {
        let subject = match (&self.outlooks, &self.saccades) {
            (Some(_), Some(_)) => "outlooks and saccades",
            (Some(_), None) => "outlooks",
            (None, _) => "saccades",
        };
        let title = format!("gazecast evaluation of {subject}");
        let mut page = Page::new(&title).explaining(TERMS);
        for summary in self.summaries() {
            let (finding, rest) = summary.split_once('\n').unwrap_or((&summary, ""));
            page.finding(finding).text(rest);
        }
        self.provenance.add_to(&mut page);
        if let Some(outlooks) = &self.outlooks {
            outlooks.draw(&mut page);
        }
        if let Some(saccades) = &self.saccades {
            saccades.draw(&mut page);
        }
        page
    }
}
