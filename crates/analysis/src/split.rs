//! Sorts junctions into groups by what the rig did at them.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use predictor::Case;
use rmpv::Value;
use units::Note;

use crate::intents::Turn;

#[derive(Clone, Debug, PartialEq)]
pub enum Split {
    /// By the label of each event that belongs to the junction.
    Event,
    /// By the frame's tag, or by what these keys lead to inside it.
    Tag(Vec<String>),
    /// By whether an excluded span touches the junction.
    Excluded,
}

#[derive(Default)]
pub struct Group {
    /// `None` for the junctions that have no event, or no such tag.
    pub value: Option<String>,
    /// Places among the cases.
    pub members: Vec<usize>,
    /// Places among the crossings that got no `attention`.
    pub unannounced: Vec<usize>,
}

/// Numbers come first, by size: as text, 100 µA would come before 20 µA. No value at all comes last.
fn order(first: Option<&str>, second: Option<&str>) -> Ordering {
    let number = |value: Option<&str>| value.unwrap_or_default().parse().unwrap_or(f64::INFINITY);
    first.is_none().cmp(&second.is_none()).then(number(first).total_cmp(&number(second)))
}

/// Each value once, in the order of groups.
pub(crate) fn distinct<'a>(values: impl Iterator<Item = Option<&'a str>>) -> Vec<Option<&'a str>> {
    let mut values = Vec::from_iter(BTreeSet::from_iter(values));
    values.sort_by(|&a, &b| order(a, b));
    values
}

impl FromStr for Split {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let words: Vec<&str> = text.split('.').collect();
        match words[..] {
            ["event"] => Ok(Self::Event),
            ["excluded"] => Ok(Self::Excluded),
            ["tag", ref keys @ ..] if !keys.contains(&"") => {
                Ok(Self::Tag(keys.iter().map(|&key| key.into()).collect()))
            }
            _ => Err("expected event, tag, tag.KEY or excluded"),
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event => f.write_str("event"),
            Self::Excluded => f.write_str("excluded"),
            Self::Tag(keys) if keys.is_empty() => f.write_str("tag"),
            Self::Tag(keys) => write!(f, "tag.{}", keys.join(".")),
        }
    }
}

impl Split {
    /// The groups are in the order of their values, and the junctions that have none come last.
    /// A junction with events of two labels is in both groups.
    pub fn groups(&self, cases: &[Case], unannounced: &[Turn]) -> Vec<Group> {
        let mut by_value: BTreeMap<Option<String>, Group> = BTreeMap::new();
        for (place, case) in cases.iter().enumerate() {
            for value in self.values(&case.event_labels, case.excluded, case.frame.tag.as_ref()) {
                by_value.entry(value).or_default().members.push(place);
            }
        }
        // Events are joined to predictions, so a crossing with none cannot be told to have had no event.
        for (place, turn) in unannounced.iter().enumerate().filter(|_| *self != Self::Event) {
            for value in self.values(&BTreeSet::new(), turn.excluded, turn.tag.as_ref()) {
                by_value.entry(value).or_default().unannounced.push(place);
            }
        }
        let mut groups: Vec<Group> = by_value.into_iter().map(|(value, group)| Group { value, ..group }).collect();
        groups.sort_by(|first, second| order(first.value.as_deref(), second.value.as_deref()));
        groups
    }

    /// Those of the groups that one junction is in.
    fn values(&self, event_labels: &BTreeSet<String>, excluded: bool, tag: Option<&Note>) -> Vec<Option<String>> {
        match self {
            Self::Event if event_labels.is_empty() => vec![None],
            Self::Event => event_labels.iter().cloned().map(Some).collect(),
            Self::Excluded => vec![Some(excluded.to_string())],
            Self::Tag(_) => vec![self.value_in(tag)],
        }
    }

    /// What a split by tag finds in a frame's.
    pub(crate) fn value_in(&self, tag: Option<&Note>) -> Option<String> {
        let Self::Tag(keys) = self else { return None };
        inside(&wire::Tag::of(tag?).0, keys).map(text)
    }
}

/// What `keys` lead to through nested maps. A key may itself hold dots.
fn inside<'a>(tag: &'a Value, keys: &[String]) -> Option<&'a Value> {
    if keys.is_empty() {
        return if tag.is_nil() { None } else { Some(tag) };
    }
    let entries = tag.as_map()?;
    (1..=keys.len()).find_map(|taken| {
        let name = keys[..taken].join(".");
        let (_, value) = entries.iter().find(|(key, _)| text(key) == name)?;
        inside(value, &keys[taken..])
    })
}

/// Text as it is, and any other value as JSON.
fn text(value: &Value) -> String {
    if let Some(text) = value.as_str() {
        return text.to_owned();
    }
    serde_json::to_string(&canonical(value)).unwrap_or_else(|_| value.to_string())
}

/// One condition is one group, in whatever order its keys were sent, and whether 40 came as 40 or as 40.0.
fn canonical(value: &Value) -> Value {
    match value {
        Value::Map(entries) => {
            let sorted: BTreeMap<String, Value> =
                entries.iter().map(|(key, value)| (text(key), canonical(value))).collect();
            Value::Map(sorted.into_iter().map(|(key, value)| (key.into(), value)).collect())
        }
        Value::Array(items) => Value::Array(items.iter().map(canonical).collect()),
        &Value::F32(number) if number as i64 as f32 == number => Value::from(number as i64),
        &Value::F64(number) if number as i64 as f64 == number => Value::from(number as i64),
        // JSON would write these as null.
        Value::F64(number) if !number.is_finite() => Value::from(number.to_string()),
        _ => value.clone(),
    }
}
