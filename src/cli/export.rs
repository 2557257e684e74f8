//! `gazecast export`: writes a recording as a table, in one or more formats.

mod outlooks;
mod tables;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use files::columns::{Columns, Parts};
use files::diagnose::FileDiagnosis;
use files::joined::{Joined, OutlookJoiner, RecordedOutlook};
use files::output::{Output, Outputs};
use files::session::{self, Recorded, Step};
use files::text::has_extension;

/// So many outlooks are held in memory at a time.
const OUTLOOKS_IN_A_PART: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    /// A recording (.mcap)
    file: PathBuf,
    /// A .csv, .npz or .mat file to write; the last two also hold the maps. May be repeated [default: CSV, printed]
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// What each row is [default: junctions, or outlooks for a task that is not Pac-Man]
    #[arg(long)]
    rows: Option<Rows>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rows {
    /// A prediction, with its outcome and its events
    Junctions,
    /// An event, whether or not it belongs to a junction
    Events,
    /// A `focus` message of the feature-learning task
    Focus,
    /// An outlook at one horizon
    Outlooks,
    /// An object's chance of being looked at, in one outlook and at one horizon
    Chances,
    /// The same for a kind of object, with the filter's belief in it
    Kinds,
    /// One Gaussian of an outlook's mixture
    Mixtures,
    /// An object in one frame
    Objects,
}

impl Rows {
    fn usual_for(path: &Path) -> Result<Self> {
        let topics = files::recording::topics(path)?;
        let is_other_task = topics.contains("objects") && !topics.contains("attention");
        Ok(if is_other_task { Self::Outlooks } else { Self::Junctions })
    }

    fn table(self, steps: impl Iterator<Item = Result<Step>>) -> Result<Parts> {
        match self {
            Self::Junctions => Ok(tables::junctions(&Joined::read(steps)?).into()),
            Self::Events => Ok(tables::events(&Joined::read(steps)?).into()),
            Self::Focus => Ok(tables::focus(&Joined::read(steps)?).into()),
            Self::Outlooks => in_parts(steps, outlooks::outlooks),
            Self::Chances => in_parts(steps, outlooks::chances),
            Self::Kinds => in_parts(steps, outlooks::kinds),
            Self::Mixtures => in_parts(steps, outlooks::mixtures),
            Self::Objects => in_parts(steps, outlooks::objects),
        }
    }
}

/// A table of a recording's outlooks, made from a few at a time.
fn in_parts(steps: impl Iterator<Item = Result<Step>>, part: fn(&[RecordedOutlook]) -> Columns) -> Result<Parts> {
    let mut table = Parts::from(part(&[]));
    let mut joiner = OutlookJoiner::default();
    let mut waiting = Vec::new();
    for step in steps {
        waiting.extend(joiner.follow(step?));
        if waiting.len() == OUTLOOKS_IN_A_PART {
            table.push(part(&waiting))?;
            waiting.clear();
        }
    }
    table.push(part(&waiting))?;
    Ok(table)
}

type WriteTable = fn(&Parts, File) -> Result<()>;

/// By a file's ending.
const FORMATS: [(&str, WriteTable); 3] =
    [("csv", Parts::write_csv), ("npz", Parts::write_npz), ("mat", Parts::write_mat)];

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

/// Makes the table, and logs what is wrong with the recording's input.
fn read(path: &Path, rows: Rows) -> Result<Parts> {
    let recorded = Recorded::open(path)?;
    let mut diagnosis = FileDiagnosis::new(recorded.settings())?;
    let steps = recorded.map(|step| {
        let step = step?;
        diagnosis.observe(&step);
        Ok(step)
    });
    let table = rows.table(steps)?;
    diagnosis.report(path);
    Ok(table)
}

pub fn run(args: Args) -> Result<()> {
    let mut outputs = Outputs::new([&args.file]);
    let mut claimed = Vec::new();
    for path in &args.output {
        claimed.push(claim(&mut outputs, path)?);
    }
    ensure!(
        session::is_recording(&args.file)?,
        "{} is not a recording; to export a lab log or a sitting, `gazecast send` it to `gazecast serve --record`",
        args.file.display()
    );
    let rows = match args.rows {
        Some(rows) => rows,
        None => Rows::usual_for(&args.file)?,
    };
    let table = read(&args.file, rows)?;
    if args.output.is_empty() {
        table.write_csv(std::io::stdout().lock())?;
    }
    for (output, write) in claimed {
        output.write_with(|file| write(&table, file))?;
        tracing::info!("wrote {} rows to {}", table.rows(), output.path().display());
    }
    Ok(())
}
