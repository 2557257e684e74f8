//! What `eval` found, as text, as JSON and as a page.

use std::path::PathBuf;
use std::sync::Arc;

use analysis::report::{self, Page, terms};
use analysis::{Section, Split};
use pacman::Direction;
use serde_json::{Value, json};
use vit::{EngineKind, Model};

use super::scoring::{Play, Scores};
use super::words::counted;
use crate::cli::provenance::Provenance;

const TERMS: &[&[terms::Term]] = &[terms::SCORES, terms::JUNCTIONS];
const EXAMPLES: usize = 6;
const ONE_GAME: &str = " With one game, the intervals are of that game alone, and cannot show how games differ.";

pub struct Findings {
    pub files: Vec<(PathBuf, Arc<Model>)>,
    pub engine: EngineKind,
    /// Of the junctions that are neither stale nor excluded.
    pub scores: Scores,
    /// How many crossings were scored that got no `attention`.
    pub unannounced: usize,
    pub has_gaze: bool,
    pub stale: usize,
    /// Not counting those that are stale too.
    pub excluded: usize,
    pub provenance: Provenance,
    pub split: Option<(Split, Vec<GroupScores>)>,
}

pub struct GroupScores {
    pub value: Option<String>,
    /// How many of its junctions were left out as stale.
    pub stale: usize,
    /// How many of those that were scored are in excluded spans.
    pub excluded: usize,
    pub scores: Scores,
}

impl GroupScores {
    fn title(&self, split: &Split) -> String {
        match &self.value {
            Some(value) => format!("With {split} {value:?}"),
            None => format!("No {split}"),
        }
    }

    fn json(&self) -> Value {
        let head = json!({"value": self.value, "stale": self.stale, "excluded": self.excluded});
        with_scores(head, &self.scores)
    }

    fn summary(&self) -> String {
        let Scores { junctions, games, .. } = self.scores;
        let mut summary = format!("{} in {}.", counted(junctions, "junction"), counted(games, "game"));
        if self.excluded > 0 {
            summary += &format!(" {} of them are in excluded spans, and are scored here.", self.excluded);
        }
        if self.stale > 0 {
            summary += &format!(" Left out: {} stale predictions.", self.stale);
        }
        if games == 1 {
            summary += ONE_GAME;
        }
        summary
    }
}

/// Adds the counts and the sections to an object.
fn with_scores(mut object: Value, scores: &Scores) -> Value {
    object["games"] = scores.games.into();
    object["junctions"] = scores.junctions.into();
    for section in &scores.sections {
        object[section.key] = section.json();
    }
    object
}

fn tables(scores: &Scores) -> String {
    scores.sections.iter().flat_map(Section::tables).map(|table| format!("\n\n{table}")).collect()
}

/// The finding, in a sentence.
fn headline(scores: &Scores) -> String {
    let all = with_scores(json!({}), scores);
    let number = |pointer: &str| all.pointer(pointer).and_then(Value::as_f64);
    let percent_correct = |key: &str| number(&format!("/{key}/accuracy/value")).map(|share| 100.0 * share);

    let mut clauses = Vec::new();
    if let Some(bits) = number("/forecast/bits/value") {
        let side = if bits < 0.0 { "worse" } else { "better" };
        clauses.push(format!("the forecast of gaze is {:.2} bits {side} than a uniform guess", bits.abs()));
    }
    if let (Some(intent), Some(choice)) = (percent_correct("intent"), percent_correct("turns")) {
        let joystick = if number("/intent/with_joystick") > Some(0.0) { "with the" } else { "with no" };
        clauses.push(format!(
            "intent is correct on {intent:.0}% of turns {joystick} joystick, against {choice:.0}% from the board alone"
        ));
    }
    if !clauses.is_empty() {
        return format!("Over {}, {}.", counted(scores.junctions, "junction"), clauses.join(", and "));
    }
    match percent_correct("unannounced") {
        Some(intent) => format!("Intent is correct on {intent:.0}% of the crossings with no attention."),
        None => "There is no gaze and no turn to score.".into(),
    }
}

impl Findings {
    fn summary(&self) -> String {
        let names: Vec<String> =
            self.files.iter().map(|(path, _)| path.file_name().unwrap_or_default().display().to_string()).collect();
        let Scores { junctions, games, .. } = self.scores;
        // With no approach the network never ran, and no engine was chosen.
        let engine =
            if self.engine == EngineKind::Auto { String::new() } else { format!(", on the {} engine", self.engine) };
        let extent = format!("{} in {}", counted(junctions, "junction"), counted(games, "game"));
        let mut summary = format!("{}: {extent}{engine}.", names.join(", "));
        if self.stale > 0 {
            summary += &format!(" Left out: {} stale predictions.", self.stale);
        }
        summary += &analysis::corpus::left_out_note(self.excluded);
        if self.excluded > 0 && self.split.is_none() {
            summary += " `--by event` or `--by excluded` scores those apart.";
        }
        if junctions == 0 && self.unannounced > 0 {
            let crossings = counted(self.unannounced, "crossing");
            summary += &format!(" Nothing is left to score but {crossings} with no attention.");
        } else if junctions == 0 {
            summary += " Nothing is left to score.";
        } else if !self.has_gaze {
            summary += " There is no gaze to score.";
        }
        if games == 1 {
            summary += ONE_GAME;
        }
        summary
    }

    /// Each group with its title.
    fn groups(&self) -> Vec<(String, &GroupScores)> {
        let Some((split, groups)) = &self.split else { return Vec::new() };
        groups.iter().map(|group| (group.title(split), group)).collect()
    }

    pub fn text(&self) -> String {
        let mut text = format!("{}\n{}\n\n{}", headline(&self.scores), self.summary(), self.provenance);
        text += &tables(&self.scores);
        for (title, group) in self.groups() {
            text += &format!("\n\n== {title}: {}{}", group.summary(), tables(&group.scores));
        }
        report::explained(&text, TERMS)
    }

    pub fn json(&self) -> Value {
        let mut files = Vec::new();
        for (path, model) in &self.files {
            let name = path.display().to_string();
            files.push(json!({"name": name, "model": model.name(), "model_sha256": model.sha256()}));
        }
        let head = json!({
            "finding": headline(&self.scores),
            "summary": self.summary(),
            "files": files,
            "engine": self.engine,
            "stale": self.stale,
            "excluded": self.excluded,
        });
        let mut all = with_scores(self.provenance.added_to(head), &self.scores);
        if let Some((split, groups)) = &self.split {
            all["by"] = split.to_string().into();
            all["groups"] = groups.iter().map(GroupScores::json).collect();
        }
        all
    }

    /// Examples are drawn from the cases of `play` at the indices `scored`.
    pub fn page(&self, play: &Play, scored: &[usize]) -> Page {
        let mut page = Page::new("gazecast evaluation").explaining(TERMS);
        page.finding(&headline(&self.scores)).text(&self.summary());
        self.provenance.add_to(&mut page);
        page.text(
            "Intervals come from the jackknife with Student's t. Each is the widest of those over games, \
             over stretches of play and over junctions.",
        );
        for section in &self.scores.sections {
            section.add_to(&mut page);
        }
        for (title, group) in self.groups() {
            page.heading(&title).text(&group.summary());
            for table in group.scores.sections.iter().flat_map(Section::tables) {
                page.table(&table);
            }
        }
        if !scored.is_empty() {
            add_examples(&mut page, play, scored);
        }
        page
    }
}

fn add_examples(page: &mut Page, play: &Play, scored: &[usize]) {
    page.heading("Example junctions").text(
        "Evenly spaced through the play, not chosen. Red is the map, on the scale below it. The white square is the \
         junction, and crosses are gaze in the 0.8 s that were forecast. \
         Pac-Man is yellow, fruit green, and a ghost pink, or blue when it can be eaten.",
    );
    let gap = scored.len().div_ceil(EXAMPLES);
    for &index in scored.iter().skip(gap / 2).step_by(gap) {
        let case = &play.cases[index];
        let seq = case.outcome.attention_seq;
        let likeliest = Direction::likeliest(&case.situation.choice);
        let percent = 100.0 * case.situation.choice[likeliest as usize];
        let went = case.outcome.direction.map_or("took no exit".into(), |exit| format!("went {exit}"));
        let caption = format!("Prediction {seq}: rollout. Choice was {percent:.0}% {likeliest}; Pac-Man {went}.");
        let (forecast, _) = play.predict(index);
        page.maps(&[
            (report::junction(case, &case.situation.rollout), caption),
            (report::junction(case, &forecast), format!("Prediction {seq}: forecast_tracker.")),
        ]);
    }
}
