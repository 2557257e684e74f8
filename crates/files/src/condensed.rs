//! The condensed model, as a model file's metadata stores it. See `docs/model-file.md`.

use anyhow::{Context, Result};
use base64::prelude::*;
use pacman::{Maze, Tile};
use predictor::attention::{Condensed, Form, KINDS};
use serde::Deserialize;
use vit::Model;

#[derive(Deserialize)]
struct Stored {
    maze: Maze,
    junctions: Vec<Tile>,
    /// The form that is published.
    live: Form,
    added: StoredForm,
    gain: StoredForm,
}

#[derive(Deserialize)]
struct StoredForm {
    values: [f32; KINDS],
    /// Base64 of a byte for each entry: 2 to the power of -byte/12.
    maps: String,
}

/// `None` for a model that has none.
pub fn of(model: &Model) -> Result<Option<Condensed>> {
    let Some(text) = model.metadata("condensed") else { return Ok(None) };
    let unreadable = || format!("the condensed model in {} cannot be read", model.name());
    let condensed = parse(model, text).with_context(unreadable)?;
    Ok(Some(condensed))
}

fn parse(model: &Model, text: &str) -> Result<Condensed> {
    model.check_format()?;
    let Stored { maze, junctions, live, added, gain } = serde_json::from_str(text)?;
    let maps = [BASE64_STANDARD.decode(added.maps)?, BASE64_STANDARD.decode(gain.maps)?];
    Condensed::new(maze, junctions, live, [added.values, gain.values], maps)
}
