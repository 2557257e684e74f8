//! The columns of the tables of objects and outlooks, in order. `docs/recording.md` explains them.
//!
//! Each function makes the rows of a few outlooks, and is called again for the next few.

use std::collections::{BTreeSet, HashMap};

use files::columns::{Builder, Columns};
use files::joined::RecordedOutlook;
use outlook::Visibility;
use serde_json::json;
use wire::output::Ahead;

use super::tables::{add_intent, plain};

/// Something that an outlook or its frame has several of.
struct Row<'a, T> {
    of: &'a RecordedOutlook,
    item: T,
}

fn rows<'a, I: IntoIterator>(
    outlooks: &'a [RecordedOutlook],
    items: impl Fn(&'a RecordedOutlook) -> I,
) -> Vec<Row<'a, I::Item>> {
    let mut rows = Vec::new();
    for of in outlooks {
        rows.extend(items(of).into_iter().map(|item| Row { of, item }));
    }
    rows
}

/// A table with the columns by which all of these are joined.
fn table_of<'a, T>(rows: &'a [Row<'a, T>]) -> Builder<'a, Row<'a, T>> {
    let mut table = Builder::new(rows);
    table.count("outlook_seq", |row| row.of.outlook.seq as i64);
    table.number("frame_t", |row| row.of.outlook.frame_t.0);
    table
}

fn add_frame<T>(table: &mut Builder<Row<T>>) {
    table.number("frame_tracker_t", |row| row.of.tracker_t.map(|t| t.0));
    table.count("frame_seq", |row| row.of.outlook.frame_seq as i64);
    table.text("trial", |row| Some(&row.of.outlook.trial));
    table.text("tag", |row| row.of.outlook.tag.as_ref().map(plain));
    table.text("phase", |row| json!(row.of.frame.as_ref()?.phase).as_str().map(str::to_owned));
}

pub fn objects(outlooks: &[RecordedOutlook]) -> Columns {
    let rows = rows(outlooks, RecordedOutlook::objects);
    let mut table = table_of(&rows);
    add_frame(&mut table);
    table.text("id", |row| Some(&row.item.id));
    table.text("kind", |row| Some(&row.item.kind));
    table.number("x_px", |row| row.item.at.0);
    table.number("y_px", |row| row.item.at.1);
    table.number("radius_px", |row| row.item.radius_px);
    table.flag("hidden", |row| row.item.visibility == Visibility::Hidden);
    table.finish()
}

pub fn outlooks(outlooks: &[RecordedOutlook]) -> Columns {
    let rows = rows(outlooks, |recorded| &recorded.outlook.ahead);
    let mut table = table_of(&rows);
    add_frame(&mut table);
    table.text("run", |row| Some(&row.of.outlook.run));
    table.number("unix_t", |row| row.of.arrival.seconds());
    table.number("latency_us", |row| row.of.outlook.latency_us);
    table.flag("stale", |row| row.of.outlook.stale);
    table.flag("gaze_ok", |row| row.of.outlook.gaze_ok);
    table.number("now_x_px", |row| Some(row.of.outlook.now.at_px?.0));
    table.number("now_y_px", |row| Some(row.of.outlook.now.at_px?.1));
    table.text("now_object", |row| row.of.outlook.now.object.as_ref());
    table.text("now_kind", |row| row.of.outlook.now.kind.as_ref());
    table.number("drift_x_px", |row| row.of.outlook.drift_px.0);
    table.number("drift_y_px", |row| row.of.outlook.drift_px.1);
    table.number("s", |row| row.item.s);
    table.number("peak_x_px", |row| row.item.peak_px.0);
    table.number("peak_y_px", |row| row.item.peak_px.1);
    table.number("anywhere", |row| row.item.anywhere);
    table.text("likeliest_object", |row| Some(likeliest_object(row.item)?.0));
    table.number("likeliest_chance", |row| Some(f64::from(*likeliest_object(row.item)?.1)));
    table.number("junction_x", |row| Some(f64::from(row.of.outlook.junction?.x)));
    table.number("junction_y", |row| Some(f64::from(row.of.outlook.junction?.y)));
    add_intent(&mut table, |row| Some((row.of.outlook.intent?, row.of.outlook.joystick_ok)));
    table.text("joystick", |row| row.of.joystick);
    table.finish()
}

fn likeliest_object(ahead: &Ahead) -> Option<(&String, &f32)> {
    ahead.objects.iter().max_by(|(_, one), (_, other)| one.total_cmp(other))
}

struct ObjectChance<'a> {
    s: f64,
    id: &'a str,
    kind: Option<&'a str>,
    chance: f32,
}

fn object_chances(recorded: &RecordedOutlook) -> Vec<ObjectChance<'_>> {
    let kind_by_id: HashMap<String, &str> =
        recorded.objects().iter().map(|object| (object.id.to_string(), &*object.kind)).collect();
    let mut chances = Vec::new();
    for ahead in &recorded.outlook.ahead {
        for (id, &chance) in &ahead.objects {
            chances.push(ObjectChance { s: ahead.s, id, kind: kind_by_id.get(id).copied(), chance });
        }
    }
    chances
}

pub fn chances(outlooks: &[RecordedOutlook]) -> Columns {
    let rows = rows(outlooks, object_chances);
    let mut table = table_of(&rows);
    table.text("trial", |row| Some(&row.of.outlook.trial));
    table.number("s", |row| row.item.s);
    table.text("id", |row| Some(row.item.id));
    table.text("kind", |row| row.item.kind);
    table.number("chance", |row| f64::from(row.item.chance));
    table.finish()
}

struct KindAhead<'a> {
    ahead: &'a Ahead,
    kind: &'a String,
}

/// At each horizon, every kind that has a chance or a belief.
fn kinds_ahead(RecordedOutlook { outlook, .. }: &RecordedOutlook) -> Vec<KindAhead<'_>> {
    let mut items = Vec::new();
    for ahead in &outlook.ahead {
        let kinds: BTreeSet<&String> = ahead.kinds.keys().chain(outlook.belief.keys()).collect();
        items.extend(kinds.into_iter().map(|kind| KindAhead { ahead, kind }));
    }
    items
}

pub fn kinds(outlooks: &[RecordedOutlook]) -> Columns {
    let rows = rows(outlooks, kinds_ahead);
    let mut table = table_of(&rows);
    table.text("trial", |row| Some(&row.of.outlook.trial));
    table.number("s", |row| row.item.ahead.s);
    table.text("kind", |row| Some(row.item.kind));
    table.number("chance", |row| row.item.ahead.kinds.get(row.item.kind).copied().map(f64::from));
    table.number("belief", |row| row.of.outlook.belief.get(row.item.kind).copied().map(f64::from));
    table.finish()
}

struct Gaussian {
    s: f64,
    values: [f32; 5],
}

fn gaussians(recorded: &RecordedOutlook) -> Vec<Gaussian> {
    let mut gaussians = Vec::new();
    for ahead in &recorded.outlook.ahead {
        gaussians.extend(ahead.mixture.iter().map(|&values| Gaussian { s: ahead.s, values }));
    }
    gaussians
}

pub fn mixtures(outlooks: &[RecordedOutlook]) -> Columns {
    let rows = rows(outlooks, gaussians);
    let mut table = table_of(&rows);
    table.number("s", |row| row.item.s);
    for (index, name) in ["weight", "x_px", "y_px", "sd_x_px", "sd_y_px"].into_iter().enumerate() {
        table.number(name, |row| f64::from(row.item.values[index]));
    }
    table.finish()
}
