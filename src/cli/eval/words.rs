//! Phrases that the findings of outlooks and of saccades share.

use std::collections::BTreeSet;
use std::path::Path;

use analysis::Split;
use analysis::outlooks::Units;

/// `a, b and c`
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// `1 trial`, `2 trials`
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `from s01, by the model "built-in"`. Each file comes with the name of its model.
pub fn source(files: &[(&Path, &str)], model_file: Option<&Path>) -> String {
    let source = match files {
        [(path, _)] => path.display().to_string(),
        files => counted(files.len(), "file"),
    };
    let models: BTreeSet<String> = files.iter().map(|(_, model)| format!("{model:?}")).collect();
    let noun = if models.len() == 1 { "model" } else { "models" };
    let model_file = model_file.map(|path| format!(" in {}", path.display())).unwrap_or_default();
    format!("from {source}, by the {noun} {}{model_file}", listed(models))
}

pub fn about_intervals(units: Units, count: usize) -> String {
    let over = match (units, count) {
        (Units::Files, 1) => "stretches of the one file, so they cannot show how people or days differ".into(),
        (Units::Files, count) => counted(count, "file"),
        (Units::Trials, 1) => "stretches of the one trial, so they cannot show how trials differ".into(),
        (Units::Trials, count) => counted(count, "trial") + ", so they cannot show how people or days differ",
    };
    format!("In brackets are 95% intervals, over {over}.")
}

pub fn group_title(split: &Split, value: Option<&str>) -> String {
    value.map_or(format!("No {split}"), |value| format!("With {split} {value:?}"))
}
