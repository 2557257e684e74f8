//! `gazecast eval` for saccades: says which gaze was too slow to show any, and pools the scores of the rest.

use std::path::PathBuf;

use analysis::Plan;
use analysis::outlooks::Selection;
use analysis::saccades::{Played, Scores};
use anyhow::Result;
use gaze::SLOWEST_HZ;

use super::gaze_scores::score_groups;
use super::saccade_findings::{FileFindings, Findings};

/// A file with a smaller share of slow samples only stuttered.
const NOTABLE_SLOW_SHARE: f64 = 0.05;

/// Adds what it has to say to `warnings`.
pub fn score(paths: &[PathBuf], played: &[Played], plan: &Plan, warnings: &mut Vec<String>) -> Result<Findings> {
    let has_fast_gaze = played.iter().any(|file| file.fast_samples > 0);
    let mut files = Vec::new();
    for (path, file) in paths.iter().zip(played) {
        let slow_share = file.slow_samples as f64 / (file.slow_samples + file.fast_samples) as f64;
        if has_fast_gaze && slow_share > NOTABLE_SLOW_SHARE {
            warnings.push(format!(
                "{}: {:.0}% of its samples come at under {SLOWEST_HZ} Hz, and are not scored for saccades",
                path.display(),
                100.0 * slow_share
            ));
        }
        let truth = (file.fast_samples > 0).then_some(file.truth);
        files.push(FileFindings { path: path.clone(), model: file.model.clone(), truth });
    }
    let slow_period_s = played.iter().filter_map(|file| file.slow_period_s).reduce(f64::min);
    Ok(Findings {
        files,
        model_file: plan.config.landing_model.clone(),
        slow_hz: slow_period_s.filter(|_| !has_fast_gaze).map(f64::recip),
        scores: Scores::new(played, Selection::All),
        split: score_groups(plan, Scores::group_values(played), |group| Scores::new(played, group), warnings)?,
    })
}
