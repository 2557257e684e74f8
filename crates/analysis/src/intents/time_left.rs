//! The scores of `intent` against the time left to the junction.
//!
//! A junction has no intent until he has left the one before, so a long time left has only the turns that end long
//! corridors, which may be easier or harder than the rest. Two things tell that apart from the effect of time: each
//! point has `choice` on its own turns, and a second curve keeps to one set of turns.

use serde::Serialize;
use serde_json::json;

use super::score::{Score, cell};
use super::{TIMES_LEFT, Turn, Verdict, Without, applies, name_of_intent, time_left_s};
use crate::report::{Chart, Style, Table};
use crate::stats::median;
use crate::{Intervals, Section};

/// The second curve is of the turns that had an intent by this point: 1.2 s, just under three tiles at the lab's speed.
const SAME_TURNS_POINT: usize = 12;
/// The points that the table shows.
const LISTED: [usize; 9] = [0, 1, 2, 3, 5, 7, 10, 15, 20];
/// A point with fewer turns than this is too noisy to draw.
const LEAST_DRAWN: usize = 20;
const TIME_LEFT: &str = "time left to the junction, s";

/// All three scores are of the same turns.
#[derive(Serialize)]
struct Point {
    time_left_s: f64,
    #[serde(flatten)]
    intent: Score,
    #[serde(skip_serializing_if = "Option::is_none")]
    without_joystick: Option<Score>,
    choice: Score,
}

/// From 0 s up to the `last` point, or to the last that has a turn.
fn curve(turns: &[&Turn], last: usize, is_wanted: impl Fn(&Turn) -> bool, intervals: &Intervals) -> Vec<Point> {
    let has_joystick = applies(Without::Joystick, turns);
    let point_at = |point: usize| {
        let score = |verdict_of: &dyn Fn(&Turn) -> Verdict| {
            let kept = |&turn: &&Turn| {
                if is_wanted(turn) && has_intent(turn, point) { verdict_of(turn) } else { Verdict::NONE }
            };
            Score::of(&Vec::from_iter(turns.iter().map(kept)), intervals)
        };
        Point {
            time_left_s: time_left_s(point),
            intent: score(&|turn| turn.whole.by_time_left[point]),
            without_joystick: has_joystick.then(|| score(&|turn| turn.without(Without::Joystick).by_time_left[point])),
            choice: score(&|turn| turn.choice),
        }
    };
    (0..=last).map(point_at).take_while(|point| point.intent.count > 0).collect()
}

/// Before a life's first step the joystick decides which junction is ahead, so both predictors are asked.
fn has_intent(turn: &Turn, point: usize) -> bool {
    [&turn.whole, turn.without(Without::Joystick)].iter().all(|said| said.by_time_left[point].exists())
}

/// `intervals` has a game for each of `turns`.
pub fn time_left(turns: &[&Turn], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "time_left",
        "Intent against the time left",
        "At each time before Pac-Man enters the junction, the newest intent for it. A log with one row a tile gives \
         steps. The longer times have only the turns that end long corridors, so the dashed line gives choice on each \
         point's own turns, though choice is not made until the time of its dot. The third chart keeps to one set of \
         turns.",
    );
    let all = curve(turns, TIMES_LEFT - 1, |_| true, intervals);
    if all.is_empty() {
        return section;
    }
    let same_turns = curve(turns, SAME_TURNS_POINT, |turn| has_intent(turn, SAME_TURNS_POINT), intervals);
    let name = name_of_intent(turns);
    let choice = Score::of(&Vec::from_iter(turns.iter().map(|turn| turn.choice)), intervals);
    let choice_time_left_s = median(turns.iter().map(|turn| turn.choice_time_left_s));
    section.add_table(table(&all, name));

    let measures: [(&str, &str, Measure); 2] = [
        ("Turns predicted, against the time left", "share correct", |score| score.accuracy.value),
        ("Log loss, against the time left", "log loss, nats", |score| score.log_loss.value),
    ];
    if drawn(&all).next().is_some() {
        for (title, y_label, measure) in measures {
            let when_made = [(choice_time_left_s, measure(&choice))];
            let chart = with_curves(Chart::new(title, TIME_LEFT, y_label), &all, name, measure);
            section.chart(&chart.series("choice, from the board alone, when it is made", Style::Dots, when_made));
        }
        if let Some(point) = drawn(&same_turns).next() {
            let title = format!("The same {} turns at every time", point.intent.count);
            let (_, y_label, accuracy) = measures[0];
            section.chart(&with_curves(Chart::new(&title, TIME_LEFT, y_label), &same_turns, name, accuracy));
        }
        let counts = all.iter().map(|point| (point.time_left_s, point.intent.count as f64));
        section.chart(&Chart::new("Turns that have an intent", TIME_LEFT, "turns").series(
            "",
            Style::LineAndDots,
            counts,
        ));
    }
    section.detail("choice_time_left_s", choice_time_left_s);
    section.detail("points", json!(all));
    section.detail("same_turns", json!(same_turns));
    section
}

type Measure = fn(&Score) -> f64;

fn drawn(curve: &[Point]) -> impl Iterator<Item = &Point> {
    curve.iter().filter(|point| point.intent.count >= LEAST_DRAWN)
}

fn with_curves(chart: Chart, curve: &[Point], name: &str, measure: Measure) -> Chart {
    let line = |score_of: fn(&Point) -> Option<Score>| {
        Vec::from_iter(drawn(curve).filter_map(|point| Some((point.time_left_s, measure(&score_of(point)?)))))
    };
    let mut chart = chart.series(name, Style::LineAndDots, line(|point| Some(point.intent)));
    let without_joystick = line(|point| point.without_joystick);
    if !without_joystick.is_empty() {
        chart = chart.series("intent, without the joystick", Style::LineAndDots, without_joystick);
    }
    chart.series("choice on the same turns", Style::Guide, line(|point| Some(point.choice)))
}

fn table(curve: &[Point], name: &str) -> Table {
    let mut header = vec!["Time left, s".to_owned(), "turns".into(), format!("correct: {name}"), "log loss".into()];
    if curve[0].without_joystick.is_some() {
        header.extend(["correct: without the joystick".into(), "log loss".into()]);
    }
    header.push("correct: choice".into());
    let mut table = Table::new(header);
    for point in LISTED.iter().filter_map(|&point| curve.get(point)) {
        let mut cells = vec![format!("{:.1}", point.time_left_s), point.intent.count.to_string()];
        for score in [Some(point.intent), point.without_joystick].into_iter().flatten() {
            cells.extend([cell(score.accuracy), format!("{:.3}", score.log_loss.value)]);
        }
        cells.push(format!("{:.3}", point.choice.accuracy.value));
        table.row(cells);
    }
    table
}
