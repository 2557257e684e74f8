//! The outlook model's file, which is one MessagePack map, and the model that is built in.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use outlook::Model;

static SHIPPED: LazyLock<Arc<Model>> =
    LazyLock::new(|| Arc::new(decode(include_bytes!("../outlook.model")).expect("the shipped model is valid")));

pub fn shipped() -> Arc<Model> {
    Arc::clone(&SHIPPED)
}

pub fn read(path: &Path) -> Result<Model> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    decode(&bytes).with_context(|| format!("{} is not an outlook model", path.display()))
}

fn decode(bytes: &[u8]) -> Result<Model> {
    Ok(rmp_serde::from_slice(bytes)?)
}

pub fn encode(model: &Model) -> Vec<u8> {
    wire::encode_body(model)
}
