//! The `label` column of the table of gaze: what someone judged the eye to be doing at each sample.
//!
//! Only `eval` reads it. The predictor never sees a label, and a bad one stops no other command.

use std::io::Read;

use anyhow::Result;

use super::cells::DOT;
use crate::table::{Column, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Movement {
    Fixation,
    Saccade,
    /// The wobble after a saccade.
    Oscillation,
    Pursuit,
    Blink,
}

/// One for each sample, which is `None` where the cell is empty. There are none if the column is absent.
pub fn read(source: Box<dyn Read>) -> Result<Vec<Option<Movement>>> {
    let mut table = Table::new(source, &["t"])?;
    let mut labels = Vec::new();
    let Some(column) = table.optional(&["label"])? else { return Ok(labels) };
    let mut last_cell = Vec::new();
    let mut label = None;
    while table.advance()? {
        // Nearly every cell repeats the one above it.
        if table.bytes(column) != last_cell {
            last_cell = table.bytes(column).to_vec();
            label = movement(&table, column)?;
        }
        labels.push(label);
    }
    Ok(labels)
}

fn movement(table: &Table, column: Column) -> Result<Option<Movement>> {
    let Some(text) = table.text(column)?.filter(|&text| text != DOT) else { return Ok(None) };
    let word = text.to_lowercase().replace([' ', '-', '_'], "");
    let movement = match word.strip_suffix('s').unwrap_or(&word) {
        "fixation" | "fix" => Movement::Fixation,
        "saccade" | "sacc" | "sac" => Movement::Saccade,
        "oscillation" | "postsaccadicoscillation" | "pso" | "glissade" => Movement::Oscillation,
        "pursuit" | "smoothpursuit" | "sp" => Movement::Pursuit,
        "blink" => Movement::Blink,
        "" | "undefined" | "unclassified" | "unknown" | "unlabelled" | "unlabeled" => return Ok(None),
        _ => {
            // Each lab numbers the movements in its own way.
            let advice = if text.starts_with(|c: char| c.is_ascii_digit()) { "; write words for codes" } else { "" };
            let problem = format!("is not fixation, saccade, oscillation, pursuit, blink or empty{advice}");
            return Err(table.fault(column, &problem));
        }
    };
    Ok(Some(movement))
}
