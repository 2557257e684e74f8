//! `gazecast export`: writes a recording as a table, in one or more formats.

mod inputs;
mod outlooks;
mod saccades;
mod tables;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use files::columns::{Columns, Parts};
use files::diagnose::FileDiagnosis;
use files::gaze_rate::GazeRate;
use files::joined::{Conditions, Joined, OutlookJoiner, RecordedOutlook, SaccadeJoiner};
use files::output::{Output, Outputs};
use files::session::{self, Recorded, Step};
use files::text::has_extension;

/// So many outlooks, saccades, samples or frames are held in memory at a time.
const MOST_IN_A_PART: usize = 256;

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
    /// A saccade, with its landing and the first prediction of it
    Saccades,
    /// A sample of gaze, in game time
    Gaze,
    /// A video frame, with Pac-Man's actors
    Frames,
}

impl Rows {
    fn usual_for(path: &Path) -> Result<Self> {
        let topics = files::recording::topics(path)?;
        let is_other_task = topics.contains("objects") && !topics.contains("attention");
        Ok(if is_other_task { Self::Outlooks } else { Self::Junctions })
    }

    /// `steps` are those of the recording at `path`.
    fn table(self, path: &Path, steps: impl Iterator<Item = Result<Step>>) -> Result<Parts> {
        match self {
            Self::Junctions => Ok(tables::junctions(&Joined::read(steps)?).into()),
            Self::Events => Ok(tables::events(&Joined::read(steps)?).into()),
            Self::Focus => Ok(tables::focus(&Joined::read(steps)?).into()),
            Self::Outlooks => of_outlooks(steps, outlooks::outlooks),
            Self::Chances => of_outlooks(steps, outlooks::chances),
            Self::Kinds => of_outlooks(steps, outlooks::kinds),
            Self::Mixtures => of_outlooks(steps, outlooks::mixtures),
            Self::Objects => of_outlooks(steps, outlooks::objects),
            Self::Saccades => of_saccades(path, steps),
            Self::Gaze => inputs::of_gaze(path, steps),
            Self::Frames => inputs::of_frames(path, steps),
        }
    }
}

/// A table that is made from a few items at a time.
struct InParts<T> {
    table: Parts,
    part: fn(&[T]) -> Columns,
    waiting: Vec<T>,
}

impl<T> InParts<T> {
    fn new(part: fn(&[T]) -> Columns) -> Self {
        Self { table: Parts::from(part(&[])), part, waiting: Vec::new() }
    }

    fn add(&mut self, item: Option<T>) -> Result<()> {
        self.waiting.extend(item);
        if self.waiting.len() == MOST_IN_A_PART {
            self.table.push((self.part)(&self.waiting))?;
            self.waiting.clear();
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Parts> {
        self.table.push((self.part)(&self.waiting))?;
        Ok(self.table)
    }
}

fn of_outlooks(steps: impl Iterator<Item = Result<Step>>, part: fn(&[RecordedOutlook]) -> Columns) -> Result<Parts> {
    let mut table = InParts::new(part);
    let mut joiner = OutlookJoiner::default();
    for step in steps {
        table.add(joiner.follow(step?))?;
    }
    table.finish()
}

/// It also says why saccades are missing, so that a short table is not taken for a still eye.
fn of_saccades(path: &Path, steps: impl Iterator<Item = Result<Step>>) -> Result<Parts> {
    let mut table = InParts::new(saccades::saccades);
    let mut joiner = SaccadeJoiner::new(Conditions::read(path)?);
    let mut gaze_rate = GazeRate::default();
    for step in steps {
        let step = step?;
        gaze_rate.observe(&step);
        table.add(joiner.follow(step))?;
    }
    table.add(joiner.finish())?;

    let file = path.display();
    if let Some(shortfall) = gaze_rate.shortfall() {
        tracing::warn!("{file}: {shortfall}");
    }
    if gaze_rate.shows_saccades() && Recorded::open(path)?.settings().landing_model.is_none() {
        tracing::warn!("{file} was recorded without saccades; `gazecast replay --topics saccade` finds them");
    }
    table.finish()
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
    let mut recorded = Recorded::open(path)?;
    if matches!(rows, Rows::Gaze | Rows::Frames) {
        recorded = recorded.without_refused();
    }
    let mut diagnosis = FileDiagnosis::new(recorded.settings())?;
    let steps = recorded.map(|step| {
        let step = step?;
        diagnosis.observe(&step);
        Ok(step)
    });
    let table = rows.table(path, steps)?;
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
