//! The columns of the table of saccades, in order. `docs/recording.md` explains them.

use files::columns::{Builder, Columns};
use files::joined::RecordedSaccade;
use units::{GameTime, Pixel};
use wire::output::SaccadePhase;

use super::tables::plain;

type Table<'a> = Builder<'a, RecordedSaccade>;

pub fn saccades(saccades: &[RecordedSaccade]) -> Columns {
    let mut table = Builder::new(saccades);
    table.count("id", |row| row.last.id as i64);
    table.text("run", |row| Some(&row.last.run));
    table.text("trial", |row| row.last.trial.as_ref());
    table.number("outlook_seq", |row| Some(row.outlook.as_ref()?.seq as f64));
    table.number("frame_seq", |row| Some(row.outlook.as_ref()?.frame_seq as f64));
    table.text("tag", |row| row.outlook.as_ref()?.tag.as_ref().map(plain));
    table.text("ending", |row| Some(ending(row)));
    add_times(&mut table, "onset", |row| Some(row.last.onset_t));
    add_times(&mut table, "detected", |row| Some(row.first.as_ref()?.t));
    add_times(&mut table, "end", |row| row.landed()?.end_t);
    add_place(&mut table, "from", |row| Some(row.last.from_px));
    add_landing(&mut table);
    add_first_prediction(&mut table);
    table.count("messages", |row| row.messages as i64);
    table.flag("whole", RecordedSaccade::is_whole);
    table.number("unix_t", |row| row.moment.arrival.seconds());
    table.number("latency_us", |row| Some(row.first.as_ref()?.latency_us));
    table.flag("stale", |row| row.is_stale);
    table.flag("excluded", |row| row.is_excluded);
    table.finish()
}

fn ending(saccade: &RecordedSaccade) -> &'static str {
    match saccade.last.phase {
        SaccadePhase::Landed => "landed",
        SaccadePhase::Lost => "lost",
        _ => "cut",
    }
}

/// One moment, on the game's clock and on the tracker's.
fn add_times(table: &mut Table, name: &str, get: fn(&RecordedSaccade) -> Option<GameTime>) {
    table.number(&format!("{name}_t"), |row| Some(get(row)?.0));
    table.number(&format!("{name}_tracker_t"), |row| row.moment.tracker_t(get(row)?));
}

fn add_place(table: &mut Table, name: &str, get: fn(&RecordedSaccade) -> Option<Pixel>) {
    table.number(&format!("{name}_x_px"), |row| Some(get(row)?.0));
    table.number(&format!("{name}_y_px"), |row| Some(get(row)?.1));
}

/// These are measured. A saccade that did not land has none, so that no prediction passes for one.
fn add_landing(table: &mut Table) {
    add_place(table, "landing", |row| row.landed()?.landing_px);
    table.number("amplitude_deg", |row| row.landed()?.amplitude_deg);
    table.number("duration_s", |row| Some(row.landed()?.end_t? - row.last.onset_t));
    table.number("peak_deg_per_s", |row| Some(row.landed()?.peak_deg_per_s));
    table.text("object", |row| row.landed()?.object.as_ref());
    table.text("kind", |row| row.landed()?.kind.as_ref());
    table.number("chance", |row| row.landed()?.chance);
}

fn add_first_prediction(table: &mut Table) {
    table.number("first_end_t", |row| Some(row.first.as_ref()?.end_t?.0));
    add_place(table, "first", |row| row.first.as_ref()?.landing_px);
    table.number("first_sd_x_px", |row| Some(row.first.as_ref()?.sd_px?[0]));
    table.number("first_sd_y_px", |row| Some(row.first.as_ref()?.sd_px?[1]));
    table.text("first_object", |row| row.first.as_ref()?.object.as_ref());
    table.text("first_kind", |row| row.first.as_ref()?.kind.as_ref());
    table.number("first_chance", |row| row.first.as_ref()?.chance);
}
