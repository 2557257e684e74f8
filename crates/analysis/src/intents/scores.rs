//! The `intent` of each `attention`, against its `choice`, without each of its parts, and at face value.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::score::{Lead, Score, cell};
use super::{Turn, Verdict, Without, applies, name_of_intent};
use crate::intervals::Estimate;
use crate::report::{Chart, Style, Table};
use crate::stats::mean;
use crate::{Intervals, Section};

/// Of the stated chance. A bin holds its lower edge only, so the last edge lies beyond 1.
const BIN_EDGES: [f64; 8] = [0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.01];
/// A bin with fewer turns than this is too noisy to draw.
const LEAST_IN_BIN: usize = 10;

/// Intent and choice on the same turns.
#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    intent: Score,
    choice: Score,
    lead: Lead,
}

impl Row {
    fn of(intent: &[Verdict], choice: &[Verdict], intervals: &Intervals) -> Self {
        let lead = Lead::of(intent, choice, intervals);
        Self { intent: Score::of(intent, intervals), choice: Score::of(choice, intervals), lead }
    }

    fn add_to(&self, table: &mut Table, label: &str) {
        table.row([label.to_owned()].into_iter().chain(self.intent.cells()).chain(self.lead.cells()));
    }
}

/// `intervals` has a game for each of `turns`.
pub fn scores(turns: &[&Turn], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "intent",
        "Turns: intent, from all that the rig knows",
        "The intent in each attention, on the same turns as choice. Each was predicted before it was learned from. \
         A lead is over choice, turn by turn, and is positive where intent is better. Reading a joystick is an easier \
         problem than reading the board.",
    );
    if turns.is_empty() {
        return section;
    }
    let intent: Vec<Verdict> = turns.iter().map(|turn| turn.whole.verdict).collect();
    let choice: Vec<Verdict> = turns.iter().map(|turn| turn.choice).collect();
    let name = name_of_intent(turns);
    let mut table =
        Table::new(["Intent", "turns", "share correct", "log loss, nats", "lead in share correct", "lead in log loss"]);

    let whole = Row::of(&intent, &choice, intervals);
    table.row(["choice, from the board alone".to_owned()].into_iter().chain(whole.choice.cells()));
    whole.add_to(&mut table, name);
    section.details(json!(whole));
    section.detail("with_joystick", turns.iter().filter(|turn| turn.has_joystick).count());

    let mut ablations = Map::new();
    for part in Without::ALL.into_iter().filter(|&part| applies(part, turns)) {
        let [key, label] = part.names();
        let ablated: Vec<Verdict> = turns.iter().map(|turn| turn.without(part).verdict).collect();
        let row = Row::of(&ablated, &choice, intervals);
        row.add_to(&mut table, &format!("- {label}"));
        let mut object = json!(row);
        object["cost"] = json!(Lead::of(&intent, &ablated, intervals));
        ablations.insert(key.into(), object);
    }
    section.detail("without", ablations);

    for (key, label, is_second) in [("first_half", "- first half", false), ("second_half", "- second half", true)] {
        let in_half = |(turn, &verdict): (&&Turn, &Verdict)| {
            if turn.is_in_second_half == is_second { verdict } else { Verdict::NONE }
        };
        let [intent, choice] = [&intent, &choice].map(|all| Vec::from_iter(turns.iter().zip(all).map(in_half)));
        let row = Row::of(&intent, &choice, intervals);
        if row.intent.count > 0 {
            row.add_to(&mut table, label);
            section.detail(key, json!(row));
        }
    }
    section.add_table(table);
    add_calibration(&mut section, name, [&intent, &choice], intervals);
    section
}

/// The turns whose likeliest exit was given a chance in one range.
#[derive(Serialize)]
struct Bin {
    #[serde(skip)]
    from: f64,
    count: usize,
    stated: f64,
    accuracy: Estimate,
}

fn bins(verdicts: &[Verdict], intervals: &Intervals) -> Vec<Bin> {
    let mut bins = Vec::new();
    for edges in BIN_EDGES.windows(2) {
        let is_inside = |verdict: &Verdict| (edges[0]..edges[1]).contains(&verdict.stated);
        let stated: Vec<f64> = verdicts.iter().filter(|verdict| is_inside(verdict)).map(|v| v.stated).collect();
        if !stated.is_empty() {
            let hits = verdicts.iter().map(|verdict| if is_inside(verdict) { [verdict.hit, 1.0] } else { [0.0; 2] });
            let accuracy = intervals.share(hits);
            bins.push(Bin { from: edges[0], count: stated.len(), stated: mean(stated), accuracy });
        }
    }
    bins
}

/// A calibrated predictor is right as often as it says: overconfidence = the mean of (stated chance − hit) = 0.
fn add_calibration(section: &mut Section, name: &str, [intent, choice]: [&[Verdict]; 2], intervals: &Intervals) {
    let [of_intent, of_choice] = [intent, choice].map(|verdicts| bins(verdicts, intervals));
    let overconfidence = intervals.mean(intent.iter().map(|verdict| verdict.stated - verdict.hit)).within(-1.0, 1.0);

    let mut table = Table::new([format!("Calibration of {name}").as_str(), "turns", "stated chance", "share correct"]);
    for Bin { from, count, stated, accuracy } in &of_intent {
        table.row([format!("from {from:.2}"), count.to_string(), format!("{stated:.3}"), cell(*accuracy)]);
    }
    let all = Score::of(intent, intervals);
    let stated = mean(intent.iter().map(|verdict| verdict.stated));
    table.row(["all".to_owned(), all.count.to_string(), format!("{stated:.3}"), cell(all.accuracy)]);
    section.add_table(table);

    let points = |bins: &[Bin]| {
        let drawn = bins.iter().filter(|bin| bin.count >= LEAST_IN_BIN);
        Vec::from_iter(drawn.map(|bin| (bin.stated, bin.accuracy.value)))
    };
    let chart = Chart::new("Calibration of turns", "stated chance of the likeliest exit", "share correct")
        .series("calibrated", Style::Guide, [(0.4, 0.4), (1.0, 1.0)])
        .series(name, Style::LineAndDots, points(&of_intent))
        .series("choice, from the board alone", Style::LineAndDots, points(&of_choice));
    section.chart(&chart);
    section.detail("overconfidence", json!(overconfidence));
    section.detail("calibration", Value::from_iter(of_intent.iter().map(|bin| json!(bin))));
}
