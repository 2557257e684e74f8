//! `gazecast model`: writes the built-in model to a file.

use std::path::PathBuf;

use anyhow::Result;
use files::output::Outputs;
use vit::Model;

#[derive(clap::Args)]
pub struct Args {
    /// The new .onnx file
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(Args { out }: Args) -> Result<()> {
    let no_inputs: [PathBuf; 0] = [];
    let output = Outputs::new(no_inputs).claim_new(&out)?;
    output.write(Model::shipped().bytes())
}
