//! The columns of the tables of junctions, events and focus, in order. `docs/recording.md` explains them.
//!
//! Each line adds a column: its name, and how to get its value from a row. `None` is a missing value.

use files::columns::{Builder, Columns};
use files::joined::{Joined, Junction, RecordedEvent};
use pacman::{Direction, HEIGHT, PATCH_COLUMNS, PATCH_ROWS, WIDTH};
use predictor::attention::{Shares, Target};
use serde_json::{Value, json};
use units::{GameTime, Note};

/// Text as it is, and any other value as JSON.
pub fn plain(value: &rmpv::Value) -> String {
    match value.as_str() {
        Some(text) => text.to_owned(),
        None => serde_json::to_string(value).unwrap_or_default(),
    }
}

pub fn plain_note(note: &Note) -> String {
    plain(&wire::Tag::of(note).0)
}

pub fn junctions(joined: &Joined) -> Columns {
    let mut table = Builder::new(&joined.junctions);
    add_prediction(&mut table);
    add_outcome(&mut table);
    add_events(&mut table, &joined.events);
    add_shares(&mut table, "looking_raw", |row| row.outcome.as_ref()?.looking_raw);
    add_intent(&mut table, |row| Some((row.attention.intent?, row.attention.joystick_ok)));
    table.text("joystick", |row| row.joystick);
    add_maps(&mut table);
    table.finish()
}

/// The chance of each exit, and whether a joystick went into them.
type Intent = ([f64; 4], bool);

pub fn add_intent<T>(table: &mut Builder<T>, get: fn(&T) -> Option<Intent>) {
    for way in Direction::ALL {
        table.number(&format!("intent_{way}"), |row| get(row).map(|(chances, _)| chances[way as usize]));
    }
    table.text("intent_predicted", |row| get(row).map(|(chances, _)| Direction::likeliest(&chances)));
    table.number("joystick_ok", |row| get(row).map(|(_, has_joystick)| f64::from(has_joystick)));
}

/// One moment, on the game's clock and on the tracker's.
fn add_times(table: &mut Builder<Junction>, name: &str, get: fn(&Junction) -> Option<GameTime>) {
    table.number(&format!("{name}_t"), |row| Some(get(row)?.0));
    table.number(&format!("{name}_tracker_t"), |row| row.moment.tracker_t(get(row)?));
}

/// A share for each target, and one for everywhere else.
fn add_shares(table: &mut Builder<Junction>, prefix: &str, get: fn(&Junction) -> Option<Shares>) {
    for (index, name) in Target::NAMES.iter().chain(&["elsewhere"]).enumerate() {
        table.number(&format!("{prefix}_{name}"), |row| Some(get(row)?.values()[index]));
    }
}

fn add_prediction(table: &mut Builder<Junction>) {
    table.count("attention_seq", |row| row.attention.seq as i64);
    table.text("run", |row| Some(&row.attention.run));
    table.text("game", |row| row.game.as_ref());
    table.text("trial", |row| Some(&row.attention.trial));
    table.text("maze", |row| Some(&row.maze));
    table.text("tag", |row| row.attention.tag.as_ref().map(plain));
    table.count("frame_seq", |row| row.attention.frame_seq as i64);
    add_times(table, "frame", |row| Some(row.attention.frame_t));
    add_times(table, "expires", |row| Some(row.attention.expires_t));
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
    add_shares(table, "targets", |row| Some(row.attention.targets));
    table.number("drift_x", |row| row.attention.drift[0]);
    table.number("drift_y", |row| row.attention.drift[1]);
    table.flag("drift_ok", |row| row.attention.drift_ok);
    table.flag("gaze_ok", |row| row.attention.gaze_ok);
    for (index, name) in Target::NAMES.iter().enumerate() {
        table.number(&format!("belief_{name}"), |row| row.attention.focus.belief.get(index).copied());
    }
    table.count("particle", |row| row.attention.focus.particle as i64);
}

fn add_outcome(table: &mut Builder<Junction>) {
    // `end` is a keyword in MATLAB.
    table.text("ending", |row| json!(row.outcome.as_ref()?.end).as_str().map(str::to_owned));
    table.text("direction", |row| row.outcome.as_ref()?.direction);
    add_times(table, "entered", |row| row.outcome.as_ref()?.entered_t);
    add_times(table, "left", |row| row.outcome.as_ref()?.left_t);
    add_shares(table, "looking", |row| Some(row.outcome.as_ref()?.looking));
    table.number("gaze_valid_s", |row| Some(row.outcome.as_ref()?.gaze_valid_s));
    table.number("bits", |row| row.outcome.as_ref()?.bits);
}

/// A junction's first event has columns of its own. All its events are in `event_list`, as JSON.
fn add_events(table: &mut Builder<Junction>, events: &[RecordedEvent]) {
    let first = |row: &Junction| Some(&events[*row.events.first()?]);
    table.count("event_count", |row| row.events.len() as i64);
    table.text("event_label", |row| Some(&first(row)?.event.label));
    table.number("event_t", |row| Some(first(row)?.event.t.0));
    table.number("event_tracker_t", |row| event_tracker_t(first(row)?));
    table.text("event_data", |row| first(row)?.event.data.as_ref().map(plain_note));
    table.text("event_list", |row| {
        let list: Value = row.events.iter().map(|&index| event_json(&events[index])).collect();
        Some(list)
    });
}

fn event_tracker_t(RecordedEvent { event, moment, .. }: &RecordedEvent) -> Option<f64> {
    moment.tracker_t(event.t)
}

fn event_json(happening: &RecordedEvent) -> Value {
    let event = &happening.event;
    json!({
        "label": event.label,
        "t": event.t,
        "tracker_t": event_tracker_t(happening),
        "data": event.data.as_ref().map(wire::Tag::of),
        "exclude": event.exclude,
    })
}

fn add_maps(table: &mut Builder<Junction>) {
    table.map("rollout", [PATCH_ROWS, PATCH_COLUMNS], |row| Some(&row.attention.rollout));
    table.map("condensed", [HEIGHT, WIDTH], |row| row.attention.condensed.as_ref());
    table.map("forecast", [HEIGHT, WIDTH], |row| Some(&row.attention.forecast));
    table.map("forecast_tracker", [HEIGHT, WIDTH], |row| Some(&row.attention.forecast_tracker));
}

pub fn events(joined: &Joined) -> Columns {
    let mut table = Builder::new(&joined.events);
    table.text("label", |row| Some(&row.event.label));
    table.number("t", |row| row.event.t.0);
    table.number("tracker_t", event_tracker_t);
    table.number("unix_t", |row| row.moment.arrival.seconds());
    table.number("attention_seq", |row| row.attention_seq.map(|seq| seq as f64));
    table.text("data", |row| row.event.data.as_ref().map(plain_note));
    table.number("exclude_from_t", |row| Some(row.event.exclude?[0].0));
    table.number("exclude_to_t", |row| Some(row.event.exclude?[1].0));
    table.finish()
}

pub fn focus(joined: &Joined) -> Columns {
    let mut table = Builder::new(&joined.focus);
    table.count("seq", |(_, focus)| focus.seq as i64);
    table.text("game", |(_, focus)| Some(&focus.game));
    table.text("id", |(_, focus)| focus.id.as_ref());
    table.number("unix_t", |(arrival, _)| arrival.seconds());
    table.count("particle", |(_, focus)| focus.particle as i64);
    let features = joined.focus.first().map_or(0, |(_, focus)| focus.belief.len());
    for index in 0..features {
        table.number(&format!("belief_{}", index + 1), |(_, focus)| focus.belief.get(index).copied());
    }
    for index in 0..features {
        table.number(&format!("looking_{}", index + 1), |(_, focus)| focus.looking.as_ref()?.get(index).copied());
    }
    table.finish()
}
