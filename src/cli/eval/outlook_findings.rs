//! What `eval` found of outlooks, as text, as JSON and as a page.

use std::collections::BTreeMap;
use std::path::PathBuf;

use analysis::outlooks::{Bin, HorizonScores, KindTriggers, Scores, tables};
use analysis::report::{Page, Table};
use outlook::Kind;
use serde_json::{Value, json};

use super::gaze_scores::{Groups, joined};
use super::words::{self, counted, listed};

const RIVALS: &str = "Each rival is fitted to the very gaze that it is scored on, which favours it.";
const TRIGGERS: &str = "A trigger fires when a kind's chance rises through the threshold while gaze is not on it. It \
                        catches a look that starts within the horizon and 0.25 s more, and is false if none does. \
                        The warning is the median.";
/// A terminal gets these. The page and the JSON have more.
const MAIN_THRESHOLDS: [f64; 5] = [0.1, 0.2, 0.3, 0.5, 0.7];

pub struct Findings {
    pub files: Vec<FileFindings>,
    /// The outlook model's, if the user named one.
    pub model_file: Option<PathBuf>,
    pub scores: Scores,
    /// By horizon.
    pub objects: Vec<ObjectFindings>,
    pub split: Option<Groups<Scores>>,
}

pub struct FileFindings {
    pub path: PathBuf,
    pub model: String,
    pub outlooks: usize,
}

pub struct ObjectFindings {
    pub reliability: Vec<Bin>,
    pub triggers: BTreeMap<Kind, KindTriggers>,
}

fn has_results(scores: &Scores) -> bool {
    scores.horizons.iter().any(|horizon| horizon.counts.scored > 0)
}

/// The finding, in a sentence.
fn headline(scores: &Scores) -> String {
    if !has_results(scores) {
        let is_left_out = |one: &HorizonScores| one.counts.no_gaze == 0;
        let cause = if scores.horizons.iter().all(is_left_out) {
            "every outlook is stale or in an excluded span"
        } else {
            "no horizon has a valid sample on the screen within 25 ms of it"
        };
        return format!("There is no gaze to score: {cause}.");
    }
    let scored = scores.horizons.iter().filter(|horizon| horizon.counts.scored > 0);
    let each = |text: fn(&HorizonScores) -> String| listed(scored.clone().map(text));
    let is_ahead = scored.clone().all(|horizon| horizon.rivals[0].lead.value >= 0.0);
    let comparison = if is_ahead { "leads \"gaze stays\" by" } else { "less \"gaze stays\" is" };
    format!(
        "At {} s, the outlook {comparison} {} bits, and its 80% region holds {} of gaze.",
        each(|horizon| horizon.s.to_string()),
        each(|horizon| format!("{:.2}", horizon.rivals[0].lead.value)),
        each(|horizon| format!("{:.0}%", 100.0 * horizon.coverage[1].1.value)),
    )
}

fn about_intervals(scores: &Scores) -> String {
    words::about_intervals(scores.units, scores.unit_count)
}

fn score_tables(scores: &Scores) -> Vec<Table> {
    if has_results(scores) { tables::scores(&scores.horizons) } else { vec![tables::counts(&scores.horizons)] }
}

fn scores_json(scores: &Scores) -> Value {
    let horizons: Vec<Value> = scores.horizons.iter().map(horizon_json).collect();
    json!({"outlooks": scores.outlooks, "intervals_over": scores.units, "horizons": horizons})
}

fn horizon_json(scores: &HorizonScores) -> Value {
    let mut object = joined(json!({"s": scores.s}), json!(scores.counts));
    object["bits"] = json!(scores.bits);
    let rivals = scores.rivals.iter().map(|one| (one.key, json!({"bits": one.bits, "lead": one.lead})));
    object["rivals"] = rivals.collect();
    let ablations = scores.ablations.iter().map(|one| (one.key, json!({"bits": one.bits, "loss": one.lead})));
    object["ablations"] = ablations.collect();
    for (key, shares) in [("coverage", &scores.coverage), ("coverage_by_cells", &scores.coverage_by_cells)] {
        object[key] = shares.iter().map(|(level, share)| (level.to_string(), json!(share))).collect();
    }
    object
}

impl Findings {
    pub fn summary(&self) -> String {
        let outlooks = counted(self.scores.outlooks, "outlook");
        let files: Vec<_> = self.files.iter().map(|file| (file.path.as_path(), file.model.as_str())).collect();
        let source = words::source(&files, self.model_file.as_deref());
        format!("{}\nThat is of {outlooks} {source}.", headline(&self.scores))
    }

    /// Each group with its title, and what must be said of it.
    fn groups(&self) -> Vec<(String, String, &Scores)> {
        let Some((split, groups)) = &self.split else { return Vec::new() };
        let mut titled = Vec::new();
        for (value, scores) in groups {
            let title = words::group_title(split, value.as_deref());
            let mut summary = format!("{} {}", headline(scores), about_intervals(scores));
            if scores.horizons.iter().any(|horizon| horizon.counts.excluded > 0) {
                summary += " Forecasts in excluded spans are scored here.";
            }
            titled.push((title, summary, scores));
        }
        titled
    }

    fn by_horizon(&self) -> impl Iterator<Item = (f64, &ObjectFindings)> {
        self.scores.horizons.iter().map(|horizon| horizon.s).zip(&self.objects)
    }

    fn reliability_curves(&self) -> Vec<(f64, &[Bin])> {
        self.by_horizon().map(|(s, objects)| (s, &objects.reliability[..])).collect()
    }

    /// Each kind's triggers at each horizon. Without gaze they say nothing.
    fn triggers(&self) -> BTreeMap<&str, Vec<(f64, &KindTriggers)>> {
        let mut by_kind: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        if has_results(&self.scores) {
            for (s, objects) in self.by_horizon() {
                for (kind, triggers) in &objects.triggers {
                    by_kind.entry(kind).or_default().push((s, triggers));
                }
            }
        }
        by_kind
    }

    /// All but the summary, in paragraphs.
    pub fn text(&self) -> Vec<String> {
        let mut parts = Vec::new();
        if has_results(&self.scores) {
            parts.push(format!("{}\n{RIVALS}", about_intervals(&self.scores)));
        }
        parts.extend(score_tables(&self.scores).iter().map(Table::to_string));
        parts.extend(tables::reliability(&self.reliability_curves()).map(|(table, _)| table.to_string()));
        let triggers = self.triggers();
        if !triggers.is_empty() {
            parts.push(TRIGGERS.replace(". ", ".\n"));
        }
        for (kind, by_horizon) in triggers {
            parts.push(
                tables::triggers(kind, &by_horizon, |threshold| MAIN_THRESHOLDS.contains(&threshold)).to_string(),
            );
        }
        for (title, summary, scores) in self.groups() {
            parts.push(format!("== {title}: {summary}"));
            parts.extend(score_tables(scores).iter().map(Table::to_string));
        }
        parts
    }

    pub fn json(&self) -> Value {
        let mut files = Vec::new();
        for FileFindings { path, model, outlooks } in &self.files {
            files.push(json!({"name": path.display().to_string(), "outlook_model": model, "outlooks": outlooks}));
        }
        let head = json!({"summary": self.summary().replace('\n', " "), "files": files});
        let mut all = joined(head, scores_json(&self.scores));
        for (place, ObjectFindings { reliability, triggers }) in self.objects.iter().enumerate() {
            all["horizons"][place]["reliability"] = json!(reliability);
            all["horizons"][place]["triggers"] = json!(triggers);
        }
        if let Some((split, groups)) = &self.split {
            all["by"] = split.to_string().into();
            let group_json = |(value, scores): &(_, _)| joined(json!({"value": value}), scores_json(scores));
            all["groups"] = groups.iter().map(group_json).collect();
        }
        all
    }

    /// Adds all but the summary to a page.
    pub fn draw(&self, page: &mut Page) {
        if has_results(&self.scores) {
            page.heading("Where gaze will be").text(&format!("{} {RIVALS}", about_intervals(&self.scores)));
            page.figure(&tables::bits_chart(&self.scores.horizons).svg());
        }
        for table in score_tables(&self.scores) {
            page.table(&table);
        }
        if let Some((table, chart)) = tables::reliability(&self.reliability_curves()) {
            page.heading("Which object it will be on").figure(&chart.svg()).table(&table);
        }
        let triggers = self.triggers();
        if !triggers.is_empty() {
            page.heading("Choosing a trigger").text(TRIGGERS);
        }
        for (kind, by_horizon) in triggers {
            page.figure(&tables::triggers_chart(kind, &by_horizon).svg());
            page.table(&tables::triggers(kind, &by_horizon, |_| true));
        }
        for (title, summary, scores) in self.groups() {
            page.heading(&title).text(&summary);
            for table in score_tables(scores) {
                page.table(&table);
            }
        }
    }
}
