//! The feature-learning task's tables: one of trials, and one of looking times.

mod recorded;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use filter::{Choice, MOST_FEATURES, Trial};
use units::Label;

pub use self::recorded::{RecordedSubject, is_of_feature_task, read_recordings};
use super::table::{Column, Table};
use super::text;

const SUBJECT: [&str; 2] = ["Subj", "Subject"];

pub struct Subject {
    pub name: Label,
    pub games: Vec<Vec<Trial>>,
}

impl Subject {
    /// Only these are scored.
    pub fn trials_with_looking(&self) -> usize {
        self.games.iter().flatten().filter(|trial| trial.looking.iter().any(|&time| time > 0.0)).count()
    }
}

/// What was read from a row, and the line that it is on.
struct Row<T> {
    line: u64,
    /// As it is written there.
    subject: Label,
    value: T,
}

/// One subject's rows, by trial number.
type SubjectRows<T> = BTreeMap<i64, Row<T>>;
/// A table's rows, by the subject's name in lower case.
type Rows<T> = BTreeMap<Label, SubjectRows<T>>;

/// A row of the table of trials.
struct Played {
    game: Label,
    /// `None` if the subject chose nothing.
    choice: Option<Choice>,
}

/// The seconds spent looking at each feature. Empty if the trial has none.
type LookingTimes = Vec<f64>;

/// The subjects who have looking times, in order of name.
pub fn read(trials: &Path, looking: &Path, features: usize) -> Result<Vec<Subject>> {
    let mut choices = read_choices(trials, features).with_context(|| text::cannot_read(trials))?;
    let looking_times = read_looking(looking, features).with_context(|| text::cannot_read(looking))?;
    let mut subjects = Vec::new();
    let mut left_out = Vec::new();
    for (key, mut times) in looking_times {
        let played = choices.remove(&key).unwrap_or_default();
        let name = written_name(&played).or_else(|| written_name(&times)).unwrap_or(key);
        let games = into_games(played, &mut times);
        if let Some((number, Row { line, .. })) = times.first_key_value() {
            bail!("{}, line {line}: subject {name} has no trial {number} in {}", looking.display(), trials.display());
        }
        let subject = Subject { name, games };
        if subject.trials_with_looking() > 0 { subjects.push(subject) } else { left_out.push(subject.name) }
    }
    ensure!(!subjects.is_empty(), "{} has no looking in any trial, and only looking is scored", looking.display());
    left_out.extend(choices.values().filter_map(written_name));
    if !left_out.is_empty() {
        let names: Vec<String> = left_out.iter().map(Label::to_string).collect();
        tracing::warn!("left out for having no looking times: subjects {}", names.join(", "));
    }
    Ok(subjects)
}

fn written_name<T>(rows: &SubjectRows<T>) -> Option<Label> {
    rows.values().next().map(|row| row.subject.clone())
}

/// Groups a subject's trials into games, and moves each one's looking times out of `times`.
fn into_games(played: SubjectRows<Played>, times: &mut SubjectRows<LookingTimes>) -> Vec<Vec<Trial>> {
    let mut games: Vec<Vec<Trial>> = Vec::new();
    let mut present_game = None;
    for (number, row) in played {
        let Played { game, choice } = row.value;
        if present_game.as_ref() != Some(&game) {
            present_game = Some(game);
            games.push(Vec::new());
        }
        let looking = times.remove(&number).map(|row| row.value).unwrap_or_default();
        games.last_mut().expect("just pushed").push(Trial { choice, looking });
    }
    games
}

/// `s1` and `S1` are one name.
fn in_lower_case(label: &Label) -> Label {
    match label {
        Label::Text(text) => Label::Text(text.to_lowercase()),
        Label::Number(_) => label.clone(),
    }
}

/// `23`, `23.0` and `023` are one name.
fn label(table: &Table, column: Column) -> Result<Option<Label>> {
    Ok(match table.whole(column) {
        Ok(number) => number.map(Label::Number),
        Err(_) => table.text(column)?.map(|text| Label::Text(text.to_owned())),
    })
}

fn is_blank(table: &Table, columns: &[Column]) -> bool {
    columns.iter().all(|&column| matches!(table.text(column), Ok(None)))
}

/// Reads each row with `read`, and keeps its line beside it.
fn read_rows<T>(mut table: Table, read: impl Fn(&Table) -> Result<T>) -> Result<Rows<T>> {
    let subject = table.column(&SUBJECT)?;
    let trial = table.column(&["Trial"])?;
    let mut rows = Rows::new();
    while table.advance()? {
        let name = table.required(subject, label)?;
        let number = table.required(trial, Table::whole)?;
        let key = in_lower_case(&name);
        let row = Row { line: table.line(), subject: name, value: read(&table)? };
        let earlier = rows.entry(key).or_default().insert(number, row);
        if let Some(Row { line, .. }) = earlier {
            let problem = format!("repeats line {line}: number a subject's trials through all their games");
            return Err(table.fault(trial, &problem));
        }
    }
    ensure!(!rows.is_empty(), "the table has a header but no rows");
    Ok(rows)
}

fn read_choices(path: &Path, features: usize) -> Result<Rows<Played>> {
    let table = Table::new(text::open(path)?, &SUBJECT)?;
    let game = table.column(&["Game"])?;
    let outcome = table.column(&["Outcome"])?;
    let mut chosen_columns = vec![table.column(&["Chosen1"])?];
    for number in 2..=MOST_FEATURES {
        chosen_columns.extend(table.optional(&[&format!("Chosen{number}")])?);
    }
    read_rows(table, |table| {
        let choice = choice(table, &chosen_columns, outcome, features)?;
        Ok(Played { game: in_lower_case(&table.required(game, label)?), choice })
    })
}

fn choice(table: &Table, chosen_columns: &[Column], outcome: Column, features: usize) -> Result<Option<Choice>> {
    if is_blank(table, chosen_columns) {
        return Ok(None);
    }
    let chosen = chosen_columns.iter().map(|&column| feature(table, column, features)).collect::<Result<_>>()?;
    let rewarded = table.required(outcome, is_rewarded)?;
    Ok(Some(Choice { chosen, rewarded }))
}

/// The table counts features from 1, and the filter from 0.
fn feature(table: &Table, column: Column, features: usize) -> Result<usize> {
    let number = table.required(column, Table::whole)?;
    if number < 1 || number as usize > features {
        return Err(table.fault(column, &format!("is not a feature from 1 to {features}")));
    }
    Ok(number as usize - 1)
}

fn is_rewarded(table: &Table, column: Column) -> Result<Option<bool>> {
    let word = table.text(column)?.map(str::to_lowercase);
    match word.as_deref() {
        Some("true") => return Ok(Some(true)),
        Some("false") => return Ok(Some(false)),
        _ => {}
    }
    match table.whole(column)? {
        None => Ok(None),
        Some(0) => Ok(Some(false)),
        Some(1) => Ok(Some(true)),
        Some(_) => Err(table.fault(column, "is not 0 or 1")),
    }
}

fn read_looking(path: &Path, features: usize) -> Result<Rows<LookingTimes>> {
    let table = Table::new(text::open(path)?, &SUBJECT)?;
    let mut columns = Vec::new();
    for number in 1..=features {
        columns.push(table.column(&[&format!("Feature{number}")])?);
    }
    read_rows(table, |table| looking_times(table, &columns))
}

fn looking_times(table: &Table, columns: &[Column]) -> Result<LookingTimes> {
    if is_blank(table, columns) {
        return Ok(Vec::new());
    }
    columns.iter().map(|&column| looking_s(table, column)).collect()
}

fn looking_s(table: &Table, column: Column) -> Result<f64> {
    match table.number(column)? {
        None => Err(table.fault(column, "is missing: write 0 for no time, or leave every feature empty")),
        Some(seconds) if seconds < 0.0 => Err(table.fault(column, "is a negative time")),
        Some(seconds) => Ok(seconds),
    }
}
