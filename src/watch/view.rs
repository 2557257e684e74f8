//! What the page shows at one moment, built up from the daemon's messages.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use anyhow::{Context, Result};
use gaze::Screen;
use pacman::Maze;
use pacman::simulator::TRIAL_SUFFIX;
use predictor::Settings;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wire::FrameBody;
use wire::output::{Attention, Output};

use super::{Score, Verdict};

/// The gaze trail covers this many seconds, with at least this long between its points.
pub const TRAIL_S: f64 = 1.5;
const TRAIL_STEP_S: f64 = 0.0075;
/// How many verdicts are shown.
pub const RECENT: usize = 48;

/// What messages take for granted: the mazes, and where they lie on the screen.
#[derive(Clone)]
pub struct Stage {
    pub mazes: BTreeMap<String, Arc<Maze>>,
    pub screen: Screen,
}

impl From<Settings> for Stage {
    fn from(Settings { mazes, screen, .. }: Settings) -> Self {
        Self { mazes, screen }
    }
}

#[derive(Deserialize)]
struct Scene {
    run: String,
    frame: Option<FrameBody>,
    maze: String,
    gaze: SceneGaze,
}

#[derive(Deserialize)]
struct SceneGaze {
    t: Vec<f64>,
    x: Vec<f64>,
    y: Vec<f64>,
}

/// The filter's state, in either experiment.
#[derive(Serialize)]
struct Belief {
    features: Vec<String>,
    belief: Vec<f64>,
    particle: usize,
}

#[derive(Default, Serialize)]
pub struct View {
    pub run: String,
    pub frame: Option<FrameBody>,
    pub maze: Option<String>,
    /// Game time and screen pixels.
    trail: VecDeque<[f64; 3]>,
    #[serde(skip)]
    attention: Option<Box<Attention>>,
    belief: Option<Belief>,
    status: Option<Value>,
    pub recent: VecDeque<Verdict>,
    #[serde(skip)]
    score: Score,
}

impl View {
    pub fn take(&mut self, topic: &str, body: &[u8]) -> Result<()> {
        let taken = match topic {
            "scene" => rmp_serde::from_slice(body).map(|scene| self.take_scene(scene)),
            "status" => rmp_serde::from_slice(body).map(|status: Value| {
                self.enter(status["run"].as_str().unwrap_or_default());
                self.status = Some(status);
            }),
            _ => {
                Output::decode(topic, body).map(|output| output.into_iter().for_each(|output| self.take_output(output)))
            }
        };
        taken.with_context(|| format!("a {topic} message is malformed"))
    }

    /// Nothing carries over a restart of the daemon.
    fn enter(&mut self, run: &str) {
        if self.run != run {
            *self = Self { run: run.into(), ..Self::default() };
        }
    }

    fn take_scene(&mut self, Scene { run, frame, maze, gaze }: Scene) {
        self.enter(&run);
        // A tag is any MessagePack value, which JSON may not be able to hold.
        self.frame = frame.map(|frame| FrameBody { tag: None, ..frame }).or(self.frame.take());
        self.maze = Some(maze);
        for ((&t, x), y) in gaze.t.iter().zip(gaze.x).zip(gaze.y) {
            if self.trail.back().is_none_or(|[last, ..]| (t - last).abs() >= TRAIL_STEP_S) {
                self.trail.retain(|[old, ..]| (t - TRAIL_S..t).contains(old));
                self.trail.push_back([t, x.round(), y.round()]);
            }
        }
    }

    fn take_output(&mut self, output: Output) {
        self.enter(output.run());
        self.recent.extend(self.score.take(&output));
        self.recent.drain(..self.recent.len().saturating_sub(RECENT));
        match output {
            Output::Attention(mut attention) => {
                attention.tag = None;
                let focus = attention.focus.clone();
                self.belief = Some(Belief { features: focus.features, belief: focus.belief, particle: focus.particle });
                self.attention = Some(attention);
            }
            Output::Focus(focus) => {
                let features = focus.features.iter().map(|feature| format!("feature {feature}")).collect();
                self.belief = Some(Belief { features, belief: focus.belief, particle: focus.particle });
            }
            _ => {}
        }
    }

    /// The prediction is most of the bytes, so it is left out if the page says that it has the one named `held`.
    pub fn describe(&self, stage: &Stage, held: Option<&str>) -> Value {
        let mut page = json!(self);
        let name = self.attention.as_ref().map(|attention| format!("{}/{}", attention.run, attention.seq));
        if name.is_none() || name.as_deref() != held {
            page["attention"] = json!(self.attention);
        }
        page["held"] = json!(name);
        page["rows"] = json!(self.maze.as_ref().and_then(|name| stage.mazes.get(name)));
        page["screen"] = json!(stage.screen);
        page["simulated"] = self.frame.iter().any(|frame| frame.trial.to_string().ends_with(TRIAL_SUFFIX)).into();
        page
    }
}

#[cfg(test)]
mod tests {
    use wire::encode_body;

    use super::*;

    fn scene(run: &str, times: impl Iterator<Item = f64>) -> Vec<u8> {
        let t: Vec<f64> = times.collect();
        encode_body(&json!({ "run": run, "frame": null, "maze": "2019", "gaze": { "t": t, "x": t, "y": t } }))
    }

    #[test]
    fn the_trail_stays_short_and_starts_again_with_the_clock_or_the_daemon() {
        let mut view = View::default();
        view.take("scene", &scene("a", (0..20_000).map(|index| f64::from(index) / 2000.0))).unwrap();
        assert!((150..=201).contains(&view.trail.len()), "{}", view.trail.len());
        view.take("scene", &scene("a", [1.0, 1.1].into_iter())).unwrap();
        assert_eq!(view.trail.len(), 2);
        view.take("scene", &scene("b", [1.2].into_iter())).unwrap();
        assert_eq!(view.trail.len(), 1);
    }
}
