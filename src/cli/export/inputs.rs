//! The tables of what the rig sent, gaze and frames, in game time. `docs/recording.md` explains their columns.

use std::path::Path;

use anyhow::Result;
use files::columns::{Builder, Columns, Parts};
use files::joined::{TimedSample, Timeline};
use files::session::Step;
use pacman::{Frame, Ghost, Phase, Tile};
use predictor::{Input, ObjectsFrame};
use serde::Serialize;
use serde_json::json;
use units::{Arrival, GameTime, Label, Note, Pixel, TrackerTime};

use super::InParts;
use super::tables::plain_note;

/// `steps` are those of the recording at `path`.
pub fn of_gaze(path: &Path, steps: impl Iterator<Item = Result<Step>>) -> Result<Parts> {
    let mut table = InParts::new(gaze);
    let mut timeline = Timeline::of(path)?;
    let mut untimed = 0_u64;
    for step in steps {
        for sample in timeline.follow(&step?) {
            untimed += u64::from(sample.t.is_none());
            table.add(Some(sample))?;
        }
    }
    if untimed > 0 {
        tracing::warn!(
            "{}: {untimed} samples have no game time, since they came out of order or before a frame or a sync pair \
             had related the clocks",
            path.display()
        );
    }
    table.finish()
}

fn gaze(samples: &[TimedSample]) -> Columns {
    let mut table = Builder::new(samples);
    table.number("t", |row| Some(row.t?.0));
    table.number("tracker_t", |row| Some(row.tracker_t?.0));
    table.count("epoch", |row| row.epoch as i64);
    table.number("unix_t", |row| row.arrival.seconds());
    table.number("x_px", |row| Some(row.sample.at?.0));
    table.number("y_px", |row| Some(row.sample.at?.1));
    table.number("pupil", |row| row.sample.pupil);
    table.finish()
}

/// A frame of either sort.
struct Row {
    seq: u64,
    t: GameTime,
    tracker_t: Option<TrackerTime>,
    epoch: usize,
    arrival: Arrival,
    trial: Label,
    phase: Phase,
    tag: Option<Note>,
    /// `Some` for Pac-Man.
    frame: Option<Frame>,
    /// `Some` for any other task.
    object_count: Option<usize>,
}

impl Row {
    fn of(step: Step, timeline: &Timeline) -> Option<Self> {
        let Step::Input(arrival, input) = step else { return None };
        let (seq, t, trial, phase, tag, frame, object_count) = match input {
            Input::Frame(frame) => {
                (frame.seq, frame.t, frame.trial.clone(), frame.phase, frame.tag.clone(), Some(frame), None)
            }
            Input::Objects(ObjectsFrame { seq, t, trial, phase, tag, objects }) => {
                (seq, t, trial, phase, tag, None, Some(objects.len()))
            }
            _ => return None,
        };
        let tracker_t = timeline.tracker_t(t);
        Some(Self { seq, t, tracker_t, epoch: timeline.epoch(), arrival, trial, phase, tag, frame, object_count })
    }

    fn ghost(&self, slot: usize) -> Option<Ghost> {
        self.frame.as_ref()?.board.ghosts[slot]
    }
}

pub fn of_frames(path: &Path, steps: impl Iterator<Item = Result<Step>>) -> Result<Parts> {
    let has_pacman = files::recording::topics(path)?.contains("frame");
    let mut table = InParts::new(if has_pacman { pacman_frames } else { frames });
    let mut timeline = Timeline::default();
    for step in steps {
        let step = step?;
        timeline.follow(&step);
        table.add(Row::of(step, &timeline))?;
    }
    table.finish()
}

/// The protocol's word for a value.
fn word(value: impl Serialize) -> Option<String> {
    json!(value).as_str().map(str::to_owned)
}

fn table_of(rows: &[Row]) -> Builder<'_, Row> {
    let mut table = Builder::new(rows);
    table.number("t", |row| row.t.0);
    table.number("tracker_t", |row| Some(row.tracker_t?.0));
    table.count("epoch", |row| row.epoch as i64);
    table.number("unix_t", |row| row.arrival.seconds());
    table.count("frame_seq", |row| row.seq as i64);
    table.text("trial", |row| Some(&row.trial));
    table.text("phase", |row| word(row.phase));
    table.text("tag", |row| row.tag.as_ref().map(plain_note));
    table.number("object_count", |row| Some(row.object_count? as f64));
    table
}

fn frames(rows: &[Row]) -> Columns {
    table_of(rows).finish()
}

fn pacman_frames(rows: &[Row]) -> Columns {
    let mut table = table_of(rows);
    table.text("game", |row| row.frame.as_ref()?.game.as_ref());
    table.text("maze", |row| row.frame.as_ref()?.maze.as_ref());
    table.text("joystick", |row| row.frame.as_ref()?.joystick);
    table.number("juice", |row| row.frame.as_ref()?.juice);
    table.number("pellet_count", |row| Some(row.frame.as_ref()?.board.pellets.len() as f64));
    table.number("energizer_count", |row| Some(row.frame.as_ref()?.board.energizers.len() as f64));
    add_tile(&mut table, "pacman", |row| Some(row.frame.as_ref()?.board.pacman));
    add_pixel(&mut table, "pacman", |row| row.frame.as_ref()?.sprites.pacman_px);
    for (slot, name) in ["ghost1", "ghost2"].into_iter().enumerate() {
        let sprites = |row: &Row| row.ghost(slot).and(Some(row.frame.as_ref()?.sprites));
        add_tile(&mut table, name, |row| Some(row.ghost(slot)?.tile));
        add_pixel(&mut table, name, |row| sprites(row)?.ghosts_px[slot]);
        table.text(&format!("{name}_mode"), |row| word(row.ghost(slot)?.mode));
        table.number(&format!("{name}_hidden"), |row| Some(f64::from(sprites(row)?.hidden_ghosts[slot])));
    }
    add_tile(&mut table, "fruit", |row| Some(row.frame.as_ref()?.board.fruit?.tile));
    table.text("fruit_kind", |row| word(row.frame.as_ref()?.board.fruit?.kind));
    table.finish()
}

fn add_tile(table: &mut Builder<Row>, name: &str, get: impl Fn(&Row) -> Option<Tile>) {
    table.number(&format!("{name}_x"), |row| Some(f64::from(get(row)?.x)));
    table.number(&format!("{name}_y"), |row| Some(f64::from(get(row)?.y)));
}

fn add_pixel(table: &mut Builder<Row>, name: &str, get: impl Fn(&Row) -> Option<Pixel>) {
    table.number(&format!("{name}_x_px"), |row| Some(get(row)?.0));
    table.number(&format!("{name}_y_px"), |row| Some(get(row)?.1));
}
