//! `gazecast model`: writes a built-in model to a file, or prints an outlook model's card.

use std::path::PathBuf;

use anyhow::{Context, Result};
use files::outlook_model;
use files::output::Outputs;
use vit::Model;

use super::say;

#[derive(clap::Args)]
pub struct Args {
    /// The new .onnx file
    #[arg(long, short, value_name = "FILE", required_unless_present = "outlook_card")]
    out: Option<PathBuf>,
    /// Instead, print what an outlook model was fitted to [default: the built-in one]
    #[arg(long, value_name = "FILE", conflicts_with = "out")]
    outlook_card: Option<Option<PathBuf>>,
}

pub fn run(Args { out, outlook_card }: Args) -> Result<()> {
    match outlook_card {
        Some(Some(path)) => return say(outlook_model::read(&path)?.card),
        Some(None) => return say(&outlook_model::shipped().card),
        None => {}
    }
    let no_inputs: [PathBuf; 0] = [];
    let output = Outputs::new(no_inputs).claim_new(&out.context("give --out")?)?;
    output.write(Model::shipped().bytes())
}
