//! Pins format 1. If a test here fails, mend the code, not `format-1.json`: users' recordings have that shape.
//!
//! JSON stands in for MessagePack, to which serde gives the same names, order and nesting.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use units::Point;

use super::*;

/// A view with something in every list and in nearly every option.
fn filled_view() -> Value {
    serde_json::from_str(include_str!("format-1.json")).unwrap()
}

fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn read_view(view: &Value) -> crate::GazeView {
    let stored = GazeView {
        clocks: read(&view["clocks"]),
        detector: None,
        history: read(&view["history"]),
        exclusions: read(&view["exclusions"]),
        last_gaze: read(&view["last_gaze"]),
        held: read(&view["held"]),
        calibration: read(&view["calibration"]),
        drift: read(&view["drift"]),
    };
    stored.into()
}

fn write_view(live: crate::GazeView) -> Value {
    let stored = GazeView::from(live);
    json!({
        "clocks": stored.clocks,
        "history": stored.history,
        "exclusions": stored.exclusions,
        "last_gaze": stored.last_gaze,
        "held": stored.held,
        "calibration": stored.calibration,
        "drift": stored.drift,
    })
}

fn read_drift(drift: &Value) -> crate::drift::Drift {
    read::<Drift>(drift).into()
}

fn remove(object: &mut Value, key: &str) {
    object.as_object_mut().unwrap().remove(key).unwrap();
}

#[test]
fn a_filled_view_is_written_as_it_was_read() {
    let stored = filled_view();
    let written = write_view(read_view(&stored));
    // As text, so that the order of the fields counts.
    assert_eq!(written.to_string(), stored.to_string());
}

#[test]
fn fields_that_older_files_lack_have_defaults() {
    let mut stored = filled_view();
    remove(&mut stored["history"], "repeats");
    remove(&mut stored["drift"]["estimate"], "limit_tiles");
    let view = read_view(&stored);
    assert_eq!(view.history.repeats, 0);
    assert_eq!(view.correction.drift.estimate.limit_tiles, None);

    let empty = read_drift(&json!({}));
    assert_eq!(empty.estimate.offset, Point::default());
    assert_eq!(empty.estimate.variance, 4.0);
    assert!(empty.observations.is_empty());
    assert!(!empty.is_established);
}

#[test]
fn the_misses_of_release_0_1_become_observations() {
    let zero = json!({"x": 0.0, "y": 0.0});
    let leader = json!({"x": 5.0, "y": 9.0});
    let offset = json!({"x": 0.25, "y": 1.0});
    let measurement = json!({"place": leader, "error": {"x": 0.75, "y": -0.5}, "precision": 0.25, "seconds": 0.125});
    let old = json!({
        "misses": [{"span": [1.0, 1.125], "at": {"x": 0.5, "y": -0.25}, "lesson": measurement}],
        "estimate": {"offset": offset, "shape": vec![&zero; 6], "variance": 0.25},
    });

    let written = json!(Drift::from(read_drift(&old)));

    let observation = json!({
        "span": [1.0, 1.125],
        "measured": {"x": 5.75, "y": 8.5},
        "offset": offset,
        "warp": {"x": 0.25, "y": -0.25},
        "view": {"objects": [{"at": leader, "log_weight": 0.0}], "heading": zero},
        "lesson": measurement,
    });
    assert_eq!(written["looks"], json!([observation]));
    assert_eq!(written["is_established"], true);
    assert_eq!(written.get("misses"), None);
}
