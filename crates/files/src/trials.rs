//! The feature-learning task's tables: one of trials, and one of looking times.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use filter::{Choice, MOST_FEATURES, Trial};
use units::Label;

use super::table::{Column, Table};
use super::text;

const SUBJECT: [&str; 2] = ["Subj", "Subject"];

pub struct Subject {
    pub name: Label,
    pub games: Vec<Vec<Trial>>,
}

/// Rows by subject, then trial number.
type Rows<T> = BTreeMap<Label, BTreeMap<i64, T>>;

/// The subjects who have looking times, in order of name.
pub fn read(trials: &Path, looking: &Path, features: usize) -> Result<Vec<Subject>> {
    let failed = |path: &Path| format!("cannot read {}", path.display());
    let open = |path| Table::new(text::open(path)?, &SUBJECT);
    let mut choices = open(trials).and_then(|table| read_choices(table, features)).with_context(|| failed(trials))?;
    let times = open(looking).and_then(|table| read_looking(table, features)).with_context(|| failed(looking))?;
    let mut subjects = Vec::new();
    for (name, mut times) in times {
        let (mut games, mut present) = (Vec::<Vec<Trial>>::new(), None);
        for (number, (_, (game, choice))) in choices.remove(&name).unwrap_or_default() {
            if present.replace(game.clone()) != Some(game) {
                games.push(Vec::new());
            }
            let looking = times.remove(&number).map_or_else(Vec::new, |(_, looking)| looking);
            games.last_mut().expect("just pushed").push(Trial { choice, looking });
        }
        if let Some((number, (line, _))) = times.first_key_value() {
            bail!("{}, line {line}: subject {name} has no trial {number} in {}", looking.display(), trials.display());
        }
        subjects.push(Subject { name, games });
    }
    if !choices.is_empty() {
        let names: Vec<String> = choices.keys().map(Label::to_string).collect();
        tracing::warn!("left out for having no looking times: subjects {}", names.join(", "));
    }
    Ok(subjects)
}

/// `23`, `23.0` and `023` are one name, and so are `s1` and `S1`.
fn label(table: &Table, column: Column) -> Result<Option<Label>> {
    Ok(match table.whole(column) {
        Ok(number) => number.map(Label::Number),
        Err(_) => table.text(column)?.map(|text| Label::Text(text.to_lowercase())),
    })
}

fn is_blank(table: &Table, columns: &[Column]) -> bool {
    columns.iter().all(|&column| matches!(table.text(column), Ok(None)))
}

/// Reads each row with `read`, and keeps its line beside it.
fn read_rows<T>(mut table: Table, read: impl Fn(&Table) -> Result<T>) -> Result<Rows<(u64, T)>> {
    let (subject, trial, mut rows) = (table.column(&SUBJECT)?, table.column(&["Trial"])?, Rows::new());
    while table.advance()? {
        let (name, number) = (table.required(subject, label)?, table.required(trial, Table::whole)?);
        if let Some((line, _)) = rows.entry(name).or_default().insert(number, (table.line(), read(&table)?)) {
            return Err(
                table.fault(trial, &format!("repeats line {line}: number a subject's trials through all their games"))
            );
        }
    }
    ensure!(!rows.is_empty(), "the table has a header but no rows");
    Ok(rows)
}

type GameAndChoice = (Label, Option<Choice>);

fn read_choices(table: Table, features: usize) -> Result<Rows<(u64, GameAndChoice)>> {
    let (game, outcome) = (table.column(&["Game"])?, table.column(&["Outcome"])?);
    table.column(&["Chosen1"])?;
    let named = (1..=MOST_FEATURES).filter_map(|number| table.optional(&[&format!("Chosen{number}")]).transpose());
    let columns: Vec<Column> = named.collect::<Result<_>>()?;
    read_rows(table, |table| {
        let feature = |&column| match table.required(column, Table::whole)? {
            feature @ 1.. if feature as usize <= features => Ok(feature as usize - 1),
            _ => Err(table.fault(column, &format!("is not a feature from 1 to {features}"))),
        };
        let rewarded = |table: &Table, column| match table.text(column)?.map(str::to_lowercase).as_deref() {
            Some(word @ ("true" | "false")) => Ok(Some(word == "true")),
            _ => match table.whole(column)? {
                Some(..0 | 2..) => Err(table.fault(column, "is not 0 or 1")),
                number => Ok(number.map(|number| number == 1)),
            },
        };
        let choice = match is_blank(table, &columns) {
            true => None,
            false => Some(Choice {
                chosen: columns.iter().map(feature).collect::<Result<_>>()?,
                rewarded: table.required(outcome, rewarded)?,
            }),
        };
        Ok((table.required(game, label)?, choice))
    })
}

fn read_looking(table: Table, features: usize) -> Result<Rows<(u64, Vec<f64>)>> {
    let columns: Vec<Column> =
        (1..=features).map(|number| table.column(&[&format!("Feature{number}")])).collect::<Result<_>>()?;
    read_rows(table, |table| {
        if is_blank(table, &columns) {
            return Ok(Vec::new());
        }
        let seconds = |&column| match table.number(column)? {
            None => Err(table.fault(column, "is missing: write 0 for no time, or leave every feature empty")),
            Some(..0.0) => Err(table.fault(column, "is a negative time")),
            Some(seconds) => Ok(seconds),
        };
        columns.iter().map(seconds).collect()
    })
}
