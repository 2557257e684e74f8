//! A recording, shown at any moment and listed as a whole.
//!
//! A moment takes only the few parts of the file around it, so it can be shown as soon as they are listed. The steps,
//! the scores and the day's lists need all of the file, and fill in behind.

mod day;
mod faults;
mod game_clock;
mod index;
mod moment;
mod reading;
mod rows;
mod samples;
mod sequel;
mod tape;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use files::text;
use serde_json::{Value, json};

use self::faults::Faults;
use self::index::{Index, Steps};
use self::reading::Reading;
use self::tape::Tape;
use super::view::View;

/// A file up to this size is read whole before it is shown, since that takes no time to speak of.
const SMALL_BYTES: u64 = 16 << 20;

/// All that has been read so far.
struct Known {
    tape: Tape,
    index: Index,
    faults: Faults,
    /// The lists as JSON, once they are whole.
    day: Option<String>,
    is_reading: bool,
}

pub struct Recording {
    name: String,
    known: Arc<Mutex<Known>>,
}

fn lock(known: &Mutex<Known>) -> MutexGuard<'_, Known> {
    known.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recording {
    pub fn open(path: &Path) -> Result<Self> {
        let file = text::open_file(path)?;
        let is_small = file.metadata()?.len() <= SMALL_BYTES;
        let (reading, known) = Reading::start(path, file).with_context(|| format!("cannot read {}", path.display()))?;
        if is_small {
            reading.finish();
        } else {
            std::thread::Builder::new().name("reading".into()).spawn(|| reading.finish())?;
        }
        Ok(Self { name: path.file_name().unwrap_or_default().to_string_lossy().into(), known })
    }

    /// What a viewer showed `time_s` into the recording. `held` names the prediction that the page has already.
    pub fn describe(&self, time_s: f64, held: Option<&str>) -> Value {
        let Known { tape, index, faults, day, is_reading } = &mut *lock(&self.known);
        let mut problems = faults.describe();
        let stage = index.stage(time_s);
        let mut view = View::default();
        if let Err(error) = moment::fill(&mut view, tape, time_s, &stage.maze) {
            problems.push(format!("{error:#}"));
        }
        let is_indexed = day.is_some() || time_s < index.read_s;
        view.recent = if is_indexed { index.recent(time_s).collect() } else { Default::default() };
        if !is_indexed {
            problems.push("still reading up to here: scores, steps and any change of maze will follow".into());
        }

        // A day of Pac-Man opens on its maze, and not on the empty screen of another task.
        let is_of_maze = tape.has("frame") && !tape.has("objects");
        view.maze.get_or_insert_with(|| stage.maze.clone());
        let mut page = view.describe(&stage.stage, held, time_s);
        if is_of_maze {
            page["has_maze"] = true.into();
        }
        if page["status"].is_object() && index.may_count_earlier_play() {
            let totals = view.recent.back().map(|verdict| verdict.totals).unwrap_or_default();
            page["status"]["bits"] = json!(totals.bits);
            if let Some(turns) = page["status"].get_mut("turns") {
                *turns = json!(totals);
            }
        }
        let Steps { name, previous_s, next_s } = index.steps(time_s);
        page["source"] = json!({
            "name": self.name,
            "seconds": index::stop_s(tape.duration_s(), None),
            "t": time_s,
            "step": name,
            "previous": previous_s.filter(|_| is_indexed),
            "next": next_s,
            "is_reading": is_reading,
            "read_s": index.read_s,
            "has_day": day.is_some(),
            "began_in_mid_run": index.began_in_mid_run,
        });
        page["problems"] = problems.into();
        page
    }

    /// The whole day's lists as JSON, or `None` until all of it has been read.
    pub fn day(&self) -> Option<String> {
        lock(&self.known).day.clone()
    }

    /// Where gaze went after the junction's prediction and the outlook that stood at `time_s`.
    pub fn sequel(&self, time_s: f64) -> Value {
        let Known { tape, index, .. } = &mut *lock(&self.known);
        let screen = &index.stage(time_s).stage.screen;
        json!({ "window": sequel::of_junction(tape, time_s), "outlook": sequel::of_outlook(tape, time_s, screen) })
    }
}
