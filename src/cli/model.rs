//! `gazecast model`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::vit::Model;

#[derive(clap::Args)]
pub struct Args {
    /// The new .onnx file
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(Args { out }: Args) -> Result<()> {
    let written = std::fs::File::create_new(&out).and_then(|mut file| file.write_all(Model::shipped().bytes()));
    written.with_context(|| format!("cannot write {}", out.display()))
}
