//! `gazecast export`. `docs/recording.md` lists the columns.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use files::columns::{Builder, Columns};
use files::diagnose::FileDiagnosis;
use files::joined::{Happening, Joined, Junction};
use files::output::{Output, Outputs};
use files::session::{self, Recorded};
use files::text::has_extension;
use pacman::{Direction, HEIGHT, PATCH_COLUMNS, PATCH_ROWS, WIDTH};
use predictor::attention::{Shares, Target};
use serde_json::json;
use units::GameTime;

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

type Format = fn(&Columns, File) -> Result<()>;

const FORMATS: [(&str, Format); 3] =
    [("csv", Columns::write_csv), ("npz", Columns::write_npz), ("mat", Columns::write_mat)];

fn claim(outputs: &mut Outputs, path: &Path) -> Result<(Output, Format)> {
    match FORMATS.into_iter().find(|(ending, _)| has_extension(path, ending)) {
        Some((ending, format)) => Ok((outputs.claim(path, ending)?, format)),
        None if path.is_file() && session::is_recording(path)? => {
            bail!("{} is a recording, and is left as it is", path.display())
        }
        None => bail!("cannot tell the format of {}: end its name in .csv, .npz or .mat", path.display()),
    }
}

pub fn run(args: Args) -> Result<()> {
    let mut outputs = Outputs::new([&args.file]);
    let claimed = args.output.iter().map(|path| claim(&mut outputs, path)).collect::<Result<Vec<_>>>()?;
    ensure!(
        session::is_recording(&args.file)?,
        "{} is not a recording; to export a lab log, `gazecast send` it to `gazecast serve --record`",
        args.file.display()
    );
    let recorded = Recorded::open(&args.file)?;
    let mut diagnosis = FileDiagnosis::new(recorded.settings())?;
    let joined = Joined::read(recorded.inspect(|step| step.iter().for_each(|step| diagnosis.observe(step))))?;
    diagnosis.report(&args.file);
    let columns = match args.rows {
        Rows::Junctions => junctions(&joined),
        Rows::Events => events(&joined),
        Rows::Focus => focus(&joined),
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

/// Text as it is, and any other value as JSON.
fn plain(value: &rmpv::Value) -> String {
    value.as_str().map_or_else(|| serde_json::to_string(value).unwrap_or_default(), str::to_owned)
}

fn junctions(joined: &Joined) -> Columns {
    let mut table = Builder::new(&joined.junctions);
    let times = |table: &mut Builder<Junction>, name, get: fn(&Junction) -> Option<GameTime>| {
        table.number(&format!("{name}_t"), |row| Some(get(row)?.0));
        table.number(&format!("{name}_tracker_t"), |row| row.moment.tracker_t(get(row)?));
    };
    let shares = |table: &mut Builder<Junction>, prefix, get: fn(&Junction) -> Option<Shares>| {
        for (index, name) in Target::NAMES.iter().chain(&["elsewhere"]).enumerate() {
            table.number(&format!("{prefix}_{name}"), |row| Some(get(row)?.values()[index]));
        }
    };
    table.count("attention_seq", |row| row.attention.seq as i64);
    table.text("run", |row| Some(&row.attention.run));
    table.text("game", |row| row.game.as_ref());
    table.text("trial", |row| Some(&row.attention.trial));
    table.text("maze", |row| Some(&row.maze));
    table.text("tag", |row| row.attention.tag.as_ref().map(plain));
    table.count("frame_seq", |row| row.attention.frame_seq as i64);
    times(&mut table, "frame", |row| Some(row.attention.frame_t));
    times(&mut table, "expires", |row| Some(row.attention.expires_t));
    table.number("unix_t", |row| row.moment.arrival.seconds());
    table.number("latency_us", |row| row.attention.latency_us);
    table.flag("stale", |row| row.attention.stale);
    table.count("junction_x", |row| row.attention.junction.x.into());
    table.count("junction_y", |row| row.attention.junction.y.into());
    table.text("heading", |row| Some(row.attention.heading));
    for way in Direction::ALL {
        table.number(&format!("choice_{way}"), |row| row.attention.choice[way as usize]);
    }
    table.text("predicted", |row| Some(Direction::likeliest(&row.attention.choice)));
    table.number("peak_x_px", |row| row.attention.peak_px.0);
    table.number("peak_y_px", |row| row.attention.peak_px.1);
    shares(&mut table, "targets", |row| Some(row.attention.targets));
    table.number("drift_x", |row| row.attention.drift[0]);
    table.number("drift_y", |row| row.attention.drift[1]);
    table.flag("drift_ok", |row| row.attention.drift_ok);
    table.flag("gaze_ok", |row| row.attention.gaze_ok);
    for (index, name) in Target::NAMES.iter().enumerate() {
        table.number(&format!("belief_{name}"), |row| row.attention.focus.belief.get(index).copied());
    }
    table.count("particle", |row| row.attention.focus.particle as i64);

    // `end` is a keyword in MATLAB.
    table.text("ending", |row| json!(row.outcome.as_ref()?.end).as_str().map(str::to_owned));
    table.text("direction", |row| row.outcome.as_ref()?.direction);
    times(&mut table, "entered", |row| row.outcome.as_ref()?.entered_t);
    times(&mut table, "left", |row| row.outcome.as_ref()?.left_t);
    shares(&mut table, "looking", |row| Some(row.outcome.as_ref()?.looking));
    table.number("gaze_valid_s", |row| Some(row.outcome.as_ref()?.gaze_valid_s));
    table.number("bits", |row| row.outcome.as_ref()?.bits);

    let first = |row: &Junction| row.events.first().map(|&index| &joined.events[index]);
    let entry = |&index: &usize| {
        let Happening { event, moment, .. } = &joined.events[index];
        let (tracker_t, data) = (moment.tracker_t(event.t), event.data.as_ref().map(wire::Tag::of));
        json!({ "label": event.label, "t": event.t, "tracker_t": tracker_t, "data": data, "exclude": event.exclude })
    };
    table.count("event_count", |row| row.events.len() as i64);
    table.text("event_label", |row| Some(&first(row)?.event.label));
    table.number("event_t", |row| Some(first(row)?.event.t.0));
    table.number("event_tracker_t", |row| first(row).and_then(|first| first.moment.tracker_t(first.event.t)));
    table.text("event_data", |row| first(row)?.event.data.as_ref().map(|data| plain(&wire::Tag::of(data).0)));
    table.text("event_list", |row| Some(serde_json::Value::from_iter(row.events.iter().map(entry))));

    shares(&mut table, "looking_raw", |row| row.outcome.as_ref()?.looking_raw);

    table.map("rollout", [PATCH_ROWS, PATCH_COLUMNS], |row| Some(&row.attention.rollout));
    table.map("condensed", [HEIGHT, WIDTH], |row| row.attention.condensed.as_ref());
    table.map("forecast", [HEIGHT, WIDTH], |row| Some(&row.attention.forecast));
    table.map("forecast_tracker", [HEIGHT, WIDTH], |row| Some(&row.attention.forecast_tracker));
    table.finish()
}

fn events(joined: &Joined) -> Columns {
    let mut table = Builder::new(&joined.events);
    table.text("label", |row| Some(&row.event.label));
    table.number("t", |row| row.event.t.0);
    table.number("tracker_t", |row| row.moment.tracker_t(row.event.t));
    table.number("unix_t", |row| row.moment.arrival.seconds());
    table.number("attention_seq", |row| row.attention_seq.map(|seq| seq as f64));
    table.text("data", |row| row.event.data.as_ref().map(|data| plain(&wire::Tag::of(data).0)));
    table.number("exclude_from_t", |row| Some(row.event.exclude?[0].0));
    table.number("exclude_to_t", |row| Some(row.event.exclude?[1].0));
    table.finish()
}

fn focus(joined: &Joined) -> Columns {
    let mut table = Builder::new(&joined.focus);
    table.count("seq", |(_, focus)| focus.seq as i64);
    table.text("game", |(_, focus)| Some(&focus.game));
    table.text("id", |(_, focus)| focus.id.as_ref());
    table.number("unix_t", |(arrival, _)| arrival.seconds());
    table.count("particle", |(_, focus)| focus.particle as i64);
    let features = 0..joined.focus.first().map_or(0, |(_, focus)| focus.belief.len());
    for index in features.clone() {
        table.number(&format!("belief_{}", index + 1), |(_, focus)| focus.belief.get(index).copied());
    }
    for index in features {
        table.number(&format!("looking_{}", index + 1), |(_, focus)| focus.looking.as_ref()?.get(index).copied());
    }
    table.finish()
}
