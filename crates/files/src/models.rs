//! The files of the outlook model, the landing model and a player, each one MessagePack map, and those that are built in.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, anyhow};
use rmp_serde::decode::Error;
use serde::de::DeserializeOwned;

static OUTLOOK: LazyLock<Arc<outlook::Model>> = LazyLock::new(|| built_in(include_bytes!("../outlook.model")));
static LANDING: LazyLock<Arc<landing::Model>> = LazyLock::new(|| built_in(include_bytes!("../landing.model")));
static PLAYER: LazyLock<Arc<intent::Player>> = LazyLock::new(|| built_in(include_bytes!("../anyone.player")));

fn built_in<Model: DeserializeOwned>(bytes: &[u8]) -> Arc<Model> {
    Arc::new(rmp_serde::from_slice(bytes).expect("the shipped model is valid"))
}

pub fn shipped_outlook() -> Arc<outlook::Model> {
    Arc::clone(&OUTLOOK)
}

pub fn shipped_landing() -> Arc<landing::Model> {
    Arc::clone(&LANDING)
}

/// The start for a player of whom nothing is known.
pub fn shipped_player() -> Arc<intent::Player> {
    Arc::clone(&PLAYER)
}

pub fn read_player(path: &Path) -> Result<intent::Player> {
    read(path, "a player's file").map_err(|error| {
        let cause = match error.downcast_ref() {
            Some(_) if path.metadata().is_ok_and(|file| file.len() == 0) => "it is empty",
            Some(Error::InvalidMarkerRead(_) | Error::InvalidDataRead(_)) => "it is cut short",
            _ => return error,
        };
        anyhow!("{error}: {cause}")
    })
}

pub fn read_outlook(path: &Path) -> Result<outlook::Model> {
    read(path, "an outlook model")
}

pub fn read_landing(path: &Path) -> Result<landing::Model> {
    read(path, "a landing model")
}

fn read<Model: DeserializeOwned>(path: &Path, what: &str) -> Result<Model> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    rmp_serde::from_slice(&bytes).with_context(|| format!("{} is not {what}", path.display()))
}
