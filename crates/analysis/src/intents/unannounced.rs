//! The scores of `intent` at the crossings that get no `attention`, and so no `choice`.

use serde_json::{Map, json};

use super::score::Score;
use super::{Turn, Turns, Verdict, Without, applies, name_of_intent};
use crate::report::Table;
use crate::stats::mean;
use crate::{Intervals, Section};

/// Scores those at `places` among `all.unannounced`, but for the stale, and for the excluded unless `keeps_excluded`.
pub fn unannounced(all: &Turns, places: &[usize], keeps_excluded: bool) -> Section {
    let mut section = Section::new(
        "unannounced",
        "Crossings with no attention",
        "A life that starts on or beside a junction, and a step back onto one, get no attention and no choice. This is \
         the intent in the first outlook within a step of the junction, which may be from the junction itself.",
    );
    if places.is_empty() {
        return section;
    }
    let (stale, mut scored): (Vec<usize>, Vec<usize>) = places.iter().partition(|&&place| all.unannounced[place].stale);
    let excluded = scored.iter().filter(|&&place| all.unannounced[place].excluded).count();
    scored.retain(|&place| keeps_excluded || !all.unannounced[place].excluded);
    let turns: Vec<&Turn> = scored.iter().map(|&place| &all.unannounced[place]).collect();
    let intervals = Intervals::new(scored.iter().map(|&place| all.unannounced_games[place]).collect());
    let score = |verdict_of: &dyn Fn(&Turn) -> Verdict| {
        Score::of(&Vec::from_iter(turns.iter().map(|&turn| verdict_of(turn))), &intervals)
    };

    let mut table = Table::new([section.title, "turns", "share correct", "log loss, nats"]);
    let mut add_row = |label: String, score: Score| table.row([label].into_iter().chain(score.cells()));
    let whole = score(&|turn| turn.whole.verdict);
    if !turns.is_empty() {
        add_row(name_of_intent(&turns).into(), whole);
    }
    let mut ablations = Map::new();
    for part in Without::ALL.into_iter().filter(|&part| applies(part, &turns)) {
        let [key, label] = part.names();
        let ablated = score(&|turn| turn.without(part).verdict);
        add_row(format!("- {label}"), ablated);
        ablations.insert(key.into(), json!(ablated));
    }
    let chance = mean(turns.iter().map(|turn| (turn.exits as f64).recip()));
    if !turns.is_empty() {
        table.row(["by chance".to_owned(), turns.len().to_string(), format!("{chance:.3}")]);
    }
    let of_excluded = if keeps_excluded { "scored, in excluded spans" } else { "left out, in excluded spans" };
    for (label, count) in [("left out as stale", stale.len()), (of_excluded, excluded)] {
        if count > 0 {
            table.row([label.to_owned(), count.to_string()]);
        }
    }
    section.add_table(table);
    section.details(json!(whole));
    section.details(json!({
        "with_joystick": turns.iter().filter(|turn| turn.has_joystick).count(),
        "without": ablations,
        "chance": chance,
        "stale": stale.len(),
        "excluded": excluded,
    }));
    section
}
