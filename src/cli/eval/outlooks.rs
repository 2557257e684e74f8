//! `gazecast eval` for outlooks: plays the files, and checks that their scores can be pooled.

use std::collections::BTreeSet;
use std::path::PathBuf;

use analysis::outlooks::{self, HorizonScores, Plan, Played, Scores, Selection};
use analysis::{Split, TrialNames};
use anyhow::{Result, bail, ensure};
use files::output::Outputs;
use files::sitting::is_sitting;
use rayon::prelude::*;

use super::Args;
use super::outlook_findings::{FileFindings, Findings, Group, ObjectFindings};
use crate::cli::say;

/// More groups than this come from a tag that counts something, and names no condition.
const MOST_GROUPS: usize = 100;
/// How many trials a message lists.
const TRIALS_LISTED: usize = 5;

/// Whether it is outlooks that are to be scored, and not junctions.
pub fn are_wanted(args: &Args) -> Result<bool> {
    if args.outlook {
        return Ok(true);
    }
    let of_objects: Vec<bool> =
        args.files.par_iter().map(|path| outlooks::is_of_objects(path)).collect::<Result<_>>()?;
    let first_that_is = |wanted: bool| of_objects.iter().position(|&is| is == wanted).map(|place| &args.files[place]);
    if let (Some(objects), Some(pacman)) = (first_that_is(true), first_that_is(false)) {
        let [objects, pacman] = [objects, pacman].map(|path| path.display());
        bail!("{objects} has no junctions, unlike {pacman}; add --outlook to score the outlooks of both");
    }
    Ok(of_objects[0])
}

pub fn run(args: Args) -> Result<()> {
    ensure!(args.marks.is_none(), "--marks is about the tiles at Pac-Man's junctions, and outlooks have none");
    ensure!(args.top.is_none(), "--top is about the tiles at Pac-Man's junctions, and outlooks have none");
    if let Some(split @ (Split::Event | Split::Excluded)) = &args.by {
        bail!("--by {split} groups junctions; outlooks can be grouped by tag or tag.KEY");
    }
    let config = args.predicting.config_with(args.asc)?;
    let mut inputs = config.input_files();
    inputs.extend(args.files.iter().cloned());
    let html_file = args.html.as_deref().map(|path| Outputs::new(inputs).claim(path, "html")).transpose()?;

    let trials = args.trials.map(|names| TrialNames(names.iter().map(|name| name.trim().to_owned()).collect()));
    let plan =
        Plan { config: &config, trials: trials.as_ref(), by: args.by.as_ref(), with_ablations: !args.no_ablations };
    let played: Vec<Played> = args.files.par_iter().map(|path| outlooks::play(path, &plan)).collect::<Result<_>>()?;
    check_horizons(&args.files, &played)?;

    let mut own_warnings = check_frames(&args.files, &played)?;
    if let Some(trials) = &trials {
        own_warnings.extend(check_trials(trials, &played)?);
    }
    let scores = Scores::new(&played, Selection::All);
    own_warnings.extend(scores.horizons.iter().filter_map(seldom_scored));
    let mut warnings = Vec::new();
    let mut files = Vec::new();
    for (path, file) in args.files.iter().zip(&played) {
        warnings.extend(file.warnings.iter().map(|warning| format!("{}: {warning}", path.display())));
        files.push(FileFindings { path: path.clone(), model: file.model.clone(), outlooks: file.outlooks() });
    }
    for warning in own_warnings {
        tracing::warn!("{warning}");
        warnings.push(warning);
    }

    let groups = args.by.as_ref().map(|split| score_groups(&played, split)).transpose()?;
    let of_objects = |horizon| ObjectFindings {
        reliability: outlooks::reliability(&played, horizon),
        triggers: outlooks::triggers(&played, horizon),
    };
    let findings = Findings {
        files,
        model_file: config.outlook_model.clone(),
        warnings,
        objects: (0..scores.horizons.len()).into_par_iter().map(of_objects).collect(),
        scores,
        split: args.by.zip(groups),
    };
    if let Some(html_file) = html_file {
        html_file.write(findings.page().html())?;
    }
    if args.json { say(findings.json()) } else { say(findings.text()) }
}

/// A warning if the horizon's scores rest on a few forecasts, which are then unlikely to be typical.
fn seldom_scored(horizon: &HorizonScores) -> Option<String> {
    let scored = horizon.counts.scored;
    let all = scored + horizon.counts.no_gaze;
    if scored == 0 || 4 * scored >= all {
        return None;
    }
    Some(format!(
        "at {} s only {scored} of {all} outlooks have gaze to be scored on; either most gaze is lost or off the \
         screen, or it is so slow that [outlook] horizons must be set to where its samples fall",
        horizon.s
    ))
}

/// Each recording brings its own.
fn check_horizons(paths: &[PathBuf], played: &[Played]) -> Result<()> {
    let first = played[0].horizons_s();
    for (path, file) in paths.iter().zip(played) {
        let own = file.horizons_s();
        ensure!(
            own == first,
            "{} has the horizons {first:?} and {} has {own:?}; give those to score as [outlook] horizons in --config",
            paths[0].display(),
            path.display()
        );
    }
    Ok(())
}

/// Returns a warning for each file with no frames, and fails if no file has any.
fn check_frames(paths: &[PathBuf], played: &[Played]) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for (path, _) in paths.iter().zip(played).filter(|(_, file)| file.labels.is_empty()) {
        let cause = if is_sitting(path) { "its objects table is missing or empty" } else { "it has no frames" };
        problems.push(format!("{} has no outlook to score, since {cause}", path.display()));
    }
    ensure!(problems.len() < paths.len(), problems.swap_remove(0));
    Ok(problems)
}

/// Returns a warning for each name that fits no trial, and fails if none fits any.
fn check_trials(trials: &TrialNames, played: &[Played]) -> Result<Vec<String>> {
    let labels: BTreeSet<_> = played.iter().flat_map(|file| &file.labels).collect();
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

fn score_groups(played: &[Played], split: &Split) -> Result<Vec<Group>> {
    let values = Scores::group_values(played);
    let count = values.len();
    ensure!(count <= MOST_GROUPS, "--by {split} makes {count} groups; give the key of the condition, as tag.KEY");
    if values == [None] {
        tracing::warn!("--by {split} splits nothing: no frame has any {split}");
    }
    let score = |value: Option<&str>| (value.map(String::from), Scores::new(played, Selection::Group(value)));
    Ok(values.into_iter().map(score).collect())
}
