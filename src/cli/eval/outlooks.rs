//! `gazecast eval` for outlooks: checks that the files' scores can be pooled, and pools them.

use std::path::PathBuf;

use analysis::Plan;
use analysis::outlooks::{self, HorizonScores, Played, Scores, Selection};
use anyhow::{Result, ensure};
use files::sitting::is_sitting;
use rayon::prelude::*;

use super::gaze_scores::score_groups;
use super::outlook_findings::{FileFindings, Findings, ObjectFindings};

/// Adds what it has to say to `warnings`.
pub fn score(paths: &[PathBuf], played: &[Played], plan: &Plan, warnings: &mut Vec<String>) -> Result<Findings> {
    check_horizons(paths, played)?;
    warnings.extend(check_frames(paths, played)?);
    let scores = Scores::new(played, Selection::All);
    warnings.extend(scores.horizons.iter().filter_map(seldom_scored));
    let mut files = Vec::new();
    for (path, file) in paths.iter().zip(played) {
        files.push(FileFindings { path: path.clone(), model: file.model.clone(), outlooks: file.outlooks() });
    }

    let of_objects = |horizon| ObjectFindings {
        reliability: outlooks::reliability(played, horizon),
        triggers: outlooks::triggers(played, horizon),
    };
    Ok(Findings {
        files,
        model_file: plan.config.outlook_model.clone(),
        objects: (0..scores.horizons.len()).into_par_iter().map(of_objects).collect(),
        scores,
        split: score_groups(plan, Scores::group_values(played), |group| Scores::new(played, group), warnings)?,
    })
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
