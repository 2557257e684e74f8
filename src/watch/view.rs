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
pub const RECENT_VERDICTS: usize = 48;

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
        self.decode(topic, body).with_context(|| format!("a {topic} message is malformed"))
    }

    fn decode(&mut self, topic: &str, body: &[u8]) -> Result<(), rmp_serde::decode::Error> {
        match topic {
            "scene" => self.take_scene(rmp_serde::from_slice(body)?),
            "status" => self.take_status(rmp_serde::from_slice(body)?),
            _ => {
                if let Some(output) = Output::decode(topic, body)? {
                    self.take_output(output);
                }
            }
        }
        Ok(())
    }

    /// Nothing carries over a restart of the daemon.
    fn enter_run(&mut self, run: &str) {
        if self.run != run {
            *self = Self { run: run.into(), ..Self::default() };
        }
    }

    fn take_status(&mut self, status: Value) {
        self.enter_run(status["run"].as_str().unwrap_or_default());
        self.status = Some(status);
    }

    fn take_scene(&mut self, Scene { run, frame, maze, gaze }: Scene) {
        self.enter_run(&run);
        if let Some(frame) = frame {
            // A tag is any MessagePack value, which JSON may not be able to hold.
            self.frame = Some(FrameBody { tag: None, ..frame });
        }
        self.maze = Some(maze);
        for ((t, x_px), y_px) in gaze.t.into_iter().zip(gaze.x).zip(gaze.y) {
            self.extend_trail(t, x_px, y_px);
        }
    }

    fn extend_trail(&mut self, t: f64, x_px: f64, y_px: f64) {
        let is_due = self.trail.back().is_none_or(|[last_t, ..]| (t - last_t).abs() >= TRAIL_STEP_S);
        if is_due {
            // Points after `t` go too, since the clock has then restarted.
            let shown = t - TRAIL_S..t;
            self.trail.retain(|[old_t, ..]| shown.contains(old_t));
            self.trail.push_back([t, x_px.round(), y_px.round()]);
        }
    }

    fn take_output(&mut self, output: Output) {
        self.enter_run(output.run());
        if let Some(verdict) = self.score.take(&output) {
            self.recent.push_back(verdict);
        }
        while self.recent.len() > RECENT_VERDICTS {
            self.recent.pop_front();
        }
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
        let maze = self.maze.as_ref().and_then(|name| stage.mazes.get(name));
        page["rows"] = json!(maze);
        page["screen"] = json!(stage.screen);
        let is_simulated = self.frame.as_ref().is_some_and(|frame| frame.trial.to_string().ends_with(TRIAL_SUFFIX));
        page["simulated"] = is_simulated.into();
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
