//! `gazecast export`: writes a recording as a table, in one or more formats.

mod tables;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use files::columns::Columns;
use files::diagnose::FileDiagnosis;
use files::joined::Joined;
use files::output::{Output, Outputs};
use files::session::{self, Recorded};
use files::text::has_extension;

#[derive(clap::Args)]
pub struct Args {
    /// A recording (.mcap)
    file: PathBuf,
    /// A .csv, .npz or .mat file to write; the last two also hold the maps. May be repeated [default: CSV, printed]
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// What each row is
    #[arg(long, default_value = "junctions")]
    rows: Rows,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rows {
    /// A prediction, with its outcome and its events
    Junctions,
    /// An event, whether or not it belongs to a junction
    Events,
    /// A `focus` message of the feature-learning task
    Focus,
}

type WriteTable = fn(&Columns, File) -> Result<()>;

/// By a file's ending.
const FORMATS: [(&str, WriteTable); 3] =
    [("csv", Columns::write_csv), ("npz", Columns::write_npz), ("mat", Columns::write_mat)];

fn claim(outputs: &mut Outputs, path: &Path) -> Result<(Output, WriteTable)> {
    for (ending, write) in FORMATS {
        if has_extension(path, ending) {
            return Ok((outputs.claim(path, ending)?, write));
        }
    }
    if path.is_file() && session::is_recording(path)? {
        bail!("{} is a recording, and is left as it is", path.display());
    }
    bail!("cannot tell the format of {}: end its name in .csv, .npz or .mat", path.display())
}

/// Joins predictions to their outcomes and events, and logs what is wrong with the recording's input.
fn read(path: &Path) -> Result<Joined> {
    let recorded = Recorded::open(path)?;
    let mut diagnosis = FileDiagnosis::new(recorded.settings())?;
    let steps = recorded.map(|step| {
        let step = step?;
        diagnosis.observe(&step);
        Ok(step)
    });
    let joined = Joined::read(steps)?;
    diagnosis.report(path);
    Ok(joined)
}

pub fn run(args: Args) -> Result<()> {
    let mut outputs = Outputs::new([&args.file]);
    let mut claimed = Vec::new();
    for path in &args.output {
        claimed.push(claim(&mut outputs, path)?);
    }
    ensure!(
        session::is_recording(&args.file)?,
        "{} is not a recording; to export a lab log, `gazecast send` it to `gazecast serve --record`",
        args.file.display()
    );
    let joined = read(&args.file)?;
    let columns = match args.rows {
        Rows::Junctions => tables::junctions(&joined),
        Rows::Events => tables::events(&joined),
        Rows::Focus => tables::focus(&joined),
    };
    if args.output.is_empty() {
        std::io::stdout().write_all(&columns.csv()?)?;
    }
    for (output, write) in claimed {
        output.write_with(|file| write(&columns, file))?;
        tracing::info!("wrote {} rows to {}", columns.rows(), output.path().display());
    }
    Ok(())
}
