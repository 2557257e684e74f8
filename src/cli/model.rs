//! `gazecast model`: writes a built-in model to a file, or prints the card of an outlook or landing model.

use std::path::PathBuf;

use anyhow::{Context, Result};
use files::models;
use files::output::Outputs;
use vit::Model;

use super::say;

#[derive(clap::Args)]
pub struct Args {
    /// The new .onnx file
    #[arg(long, short, value_name = "FILE", required_unless_present_any = ["outlook_card", "landing_card"])]
    out: Option<PathBuf>,
    /// Instead, print what an outlook model was fitted to [default: the built-in one]
    #[arg(long, value_name = "FILE", conflicts_with = "out")]
    outlook_card: Option<Option<PathBuf>>,
    /// The same for a landing model
    #[arg(long, value_name = "FILE", conflicts_with_all = ["out", "outlook_card"])]
    landing_card: Option<Option<PathBuf>>,
}

pub fn run(Args { out, outlook_card, landing_card }: Args) -> Result<()> {
    match landing_card {
        Some(Some(path)) => return say(models::read_landing(&path)?.card),
        Some(None) => return say(&models::shipped_landing().card),
        None => {}
    }
    match outlook_card {
        Some(Some(path)) => return say(models::read_outlook(&path)?.card),
        Some(None) => return say(&models::shipped_outlook().card),
        None => {}
    }
    let no_inputs: [PathBuf; 0] = [];
    let output = Outputs::new(no_inputs).claim_new(&out.context("give --out")?)?;
    output.write(Model::shipped().bytes())
}
