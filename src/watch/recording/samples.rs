//! Picks gaze out of a recording's scenes, which have it in game time.

use serde::Deserialize;
use units::GameTime;
use wire::output::SceneGaze;

use super::tape::Found;

#[derive(Deserialize)]
struct Scene {
    gaze: Samples,
}

#[derive(Deserialize)]
struct Samples {
    t: Vec<f64>,
    x: Vec<f64>,
    y: Vec<f64>,
}

/// Adds to `gaze` the samples of `scene` from `start` to `end`.
pub fn add_gaze(gaze: &mut SceneGaze, scene: &Found, [start, end]: [GameTime; 2]) {
    let Some(Scene { gaze: Samples { t, x, y } }) = scene.decode() else { return };
    for ((t, x_px), y_px) in t.into_iter().zip(x).zip(y) {
        if (start.0..=end.0).contains(&t) {
            gaze.t.push(t);
            gaze.x.push(x_px);
            gaze.y.push(y_px);
        }
    }
}
