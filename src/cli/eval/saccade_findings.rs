//! What `eval` found of saccades, as text, as JSON and as part of a page.

use std::path::PathBuf;

use analysis::report::{Page, Table};
use analysis::saccades::{Scores, Truth, tables};
use gaze::SLOWEST_HZ;
use serde_json::{Value, json};

use super::gaze_scores::{Groups, joined};
use super::words::{self, counted};

const SPEED_RULE: &str = "an offline speed rule, which can itself take noise for a saccade or miss one";
const MEASURES: &str = "The threshold is armed again after 20 ms below it. A saccade with no prediction counts at the \
                        eye's present position.";

pub struct Findings {
    pub files: Vec<FileFindings>,
    /// The landing model's, if the user named one.
    pub model_file: Option<PathBuf>,
    /// The tracker's rate, if no gaze is fast enough to show saccades.
    pub slow_hz: Option<f64>,
    pub scores: Scores,
    pub split: Option<Groups<Scores>>,
}

pub struct FileFindings {
    pub path: PathBuf,
    pub model: String,
    /// `None` if it has no gaze that is fast enough.
    pub truth: Option<Truth>,
}

/// The findings, in a sentence each.
fn headline(scores: &Scores) -> String {
    let mut sentences = Vec::new();
    let detector = &scores.detection[0].scores;
    if scores.scored > 0 {
        let delay_ms = 1000.0 * detector.median_delay_s.value;
        let delay = if delay_ms.is_nan() { String::new() } else { format!(", after a median of {delay_ms:.1} ms") };
        sentences.push(format!(
            "The detector finds {:.1}% of {} of 2° or more{delay}, with {:.1} false alarms a minute.",
            100.0 * detector.found.value,
            counted(scores.scored, "saccade"),
            detector.false_per_minute.value,
        ));
    }
    if scores.landings > 0 {
        let halfway = &scores.stages[1];
        sentences.push(format!(
            "Halfway through, the median error over {} is {:.2}°, or {:.2} of that of \"where the eye is now\".",
            counted(scores.landings, "landing"),
            halfway.median_error_deg.value,
            halfway.other(0).ratio.value,
        ));
    }
    if scores.coverage.value.is_finite() {
        let percent = 100.0 * scores.coverage.value;
        sentences.push(format!("Over all messages in flight, the 80% region holds {percent:.1}% of landings."));
    }
    if sentences.is_empty() {
        sentences.push("There is no saccade of 2° or more to score.".into());
    }
    sentences.join("\n")
}

fn about_intervals(scores: &Scores) -> String {
    words::about_intervals(scores.units, scores.unit_count)
}

/// A line, if any saccade was left out.
fn left_out(stale: usize, excluded: usize) -> Option<String> {
    let causes = [(stale, "with a stale message"), (excluded, "in an excluded span")];
    let occurred = causes.into_iter().filter(|&(count, _)| count > 0);
    let all = words::listed(occurred.map(|(count, cause)| format!("{} {cause}", counted(count, "saccade"))));
    (!all.is_empty()).then(|| format!("Left out: {all}."))
}

impl Findings {
    fn has_fast_gaze(&self) -> bool {
        self.files.iter().any(|file| file.truth.is_some())
    }

    pub fn summary(&self) -> String {
        if !self.has_fast_gaze() {
            let cause = self.slow_hz.map_or("there is no gaze".into(), |hz| {
                format!("gaze comes at {hz:.0} Hz, and it takes {SLOWEST_HZ} Hz or more to see one in flight")
            });
            return format!("There are no saccades to score: {cause}.");
        }
        let files: Vec<_> = self.files.iter().map(|file| (file.path.as_path(), file.model.as_str())).collect();
        let source = words::source(&files, self.model_file.as_deref());
        let extent = format!("That is of {:.1} minutes of gaze {source}.", self.scores.minutes);
        let mut lines = vec![headline(&self.scores), extent, self.about_truth()];
        lines.extend(left_out(self.scores.stale, self.scores.excluded));
        lines.join("\n")
    }

    fn about_truth(&self) -> String {
        let count = |truth| self.files.iter().filter(|file| file.truth == Some(truth)).count();
        match (count(Truth::Labels), count(Truth::SpeedRule)) {
            (_, 0) => "The truth is the samples' labels.".into(),
            (0, _) => format!("No saccade is labelled, so the truth is {SPEED_RULE}."),
            (labelled, others) => format!(
                "The truth is the labels in {}, and in {} {SPEED_RULE}.",
                counted(labelled, "file"),
                counted(others, "file")
            ),
        }
    }

    /// Each group with its title, and what must be said of it.
    fn groups(&self) -> Vec<(String, String, &Scores)> {
        let Some((split, groups)) = &self.split else { return Vec::new() };
        let mut titled = Vec::new();
        for (value, scores) in groups {
            let mut lines = vec![headline(scores), about_intervals(scores)];
            lines.extend(left_out(scores.stale, 0));
            if scores.excluded > 0 {
                lines.push("Saccades in excluded spans are scored here.".into());
            }
            titled.push((words::group_title(split, value.as_deref()), lines.join("\n"), scores));
        }
        titled
    }

    /// All but the summary, in paragraphs.
    pub fn text(&self) -> Vec<String> {
        let mut parts = Vec::new();
        let tables = tables::scores(&self.scores);
        if !tables.is_empty() {
            parts.push(format!("{}\n{MEASURES}", about_intervals(&self.scores)));
        }
        parts.extend(tables.iter().map(Table::to_string));
        for (title, summary, scores) in self.groups() {
            parts.push(format!("== {title}: {summary}"));
            parts.extend(tables::scores(scores).iter().map(Table::to_string));
        }
        parts
    }

    pub fn json(&self) -> Value {
        let mut files = Vec::new();
        for FileFindings { path, model, truth } in &self.files {
            files.push(json!({"name": path.display().to_string(), "landing_model": model, "truth": truth}));
        }
        let head = json!({"summary": self.summary().replace('\n', " "), "files": files});
        let mut all = joined(head, json!(self.scores));
        if let Some((split, groups)) = &self.split {
            all["by"] = split.to_string().into();
            all["groups"] =
                groups.iter().map(|(value, scores)| joined(json!({"value": value}), json!(scores))).collect();
        }
        all
    }

    /// Adds all but the summary to a page.
    pub fn draw(&self, page: &mut Page) {
        let tables = tables::scores(&self.scores);
        if !tables.is_empty() {
            page.heading("Saccades in flight").text(&format!("{} {MEASURES}", about_intervals(&self.scores)));
        }
        if self.scores.landings > 0 {
            page.figure(&tables::errors_chart(&self.scores.stages).svg());
        }
        for table in tables {
            page.table(&table);
        }
        for (title, summary, scores) in self.groups() {
            page.heading(&format!("{title}: saccades")).text(&summary);
            for table in tables::scores(scores) {
                page.table(&table);
            }
        }
    }
}
