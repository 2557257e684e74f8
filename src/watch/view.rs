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
use units::{GameTime, Label};
use wire::output::{Attention, Output};
use wire::{FrameBody, ObjectsBody};

use super::outlook::{Outlooks, as_text};
use super::saccades::Saccades;
use super::{Score, Verdict};

/// The gaze trail covers this many seconds, with at least this long between its points.
pub const TRAIL_S: f64 = 1.5;
const TRAIL_STEP_S: f64 = 0.0075;
/// How many verdicts are shown.
pub const RECENT_VERDICTS: usize = 48;

/// What messages take for granted: the mazes, the screen that they lie on, and the outlook's horizons.
#[derive(Clone)]
pub struct Stage {
    pub mazes: BTreeMap<String, Arc<Maze>>,
    pub screen: Screen,
    /// None, from a daemon that makes no outlooks.
    pub horizons_s: Vec<f64>,
}

impl From<Settings> for Stage {
    fn from(Settings { mazes, screen, outlook, outlook_model, .. }: Settings) -> Self {
        let horizons_s = if outlook_model.is_some() { outlook.horizons } else { Vec::new() };
        Self { mazes, screen, horizons_s }
    }
}

#[derive(Deserialize)]
struct Scene {
    run: String,
    frame: Option<FrameBody>,
    objects: Option<ObjectsBody>,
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
    /// Whether it is the feature-learning task's, and not the junctions'.
    is_of_features: bool,
}

#[derive(Default, Serialize)]
pub struct View {
    pub run: String,
    /// The newest frame is one of these two.
    pub frame: Option<FrameBody>,
    objects: Option<ObjectsBody>,
    pub maze: Option<String>,
    /// Game time and screen pixels.
    trail: VecDeque<[f64; 3]>,
    /// When a scene last had a valid sample of gaze, on the view's clock.
    #[serde(skip)]
    gaze_came_s: Option<f64>,
    saccades: Saccades,
    #[serde(skip)]
    attention: Option<Box<Attention>>,
    /// Whether a scene has come since `attention` did.
    #[serde(skip)]
    is_attention_staged: bool,
    #[serde(skip)]
    outlooks: Outlooks,
    belief: Option<Belief>,
    status: Option<Value>,
    pub recent: VecDeque<Verdict>,
    #[serde(skip)]
    score: Score,
}

impl View {
    /// `now_s` is on the clock that [`Self::describe`] is given.
    pub fn take(&mut self, topic: &str, body: &[u8], now_s: f64) -> Result<()> {
        let malformed = |topic| format!("a message of the topic {topic} is malformed");
        self.decode(topic, body, now_s).with_context(|| malformed(topic))?;
        if topic == "scene" {
            self.outlooks.show_held().with_context(|| malformed("outlook"))?;
        }
        Ok(())
    }

    fn decode(&mut self, topic: &str, body: &[u8], now_s: f64) -> Result<(), rmp_serde::decode::Error> {
        match topic {
            "scene" => self.take_scene(rmp_serde::from_slice(body)?, now_s),
            "outlook" => self.outlooks.hold(body, now_s),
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
            // The outlook that is held may be the new run's first, and an older one matches none of its frames.
            let outlooks = std::mem::take(&mut self.outlooks);
            *self = Self { run: run.into(), outlooks, ..Self::default() };
        }
    }

    fn take_status(&mut self, status: Value) {
        self.enter_run(status["run"].as_str().unwrap_or_default());
        self.status = Some(status);
    }

    fn take_scene(&mut self, Scene { run, frame, objects, maze, gaze }: Scene, now_s: f64) {
        self.enter_run(&run);
        if let Some(t) = objects.as_ref().map(|frame| frame.t).or(frame.as_ref().map(|frame| frame.t)) {
            self.forget_before_restart(t);
        }
        // A tag is any MessagePack value, which JSON may not be able to hold.
        if let Some(mut objects) = objects {
            for object in &mut objects.objects {
                as_text(&mut object.id);
            }
            self.objects = Some(ObjectsBody { tag: None, ..objects });
            self.frame = None;
        } else if let Some(frame) = frame {
            self.frame = Some(FrameBody { tag: None, ..frame });
            self.objects = None;
        }
        self.maze = Some(maze);
        if !gaze.t.is_empty() {
            self.gaze_came_s = Some(now_s);
        }
        for ((t, x_px), y_px) in gaze.t.into_iter().zip(gaze.x).zip(gaze.y) {
            self.extend_trail(t, x_px, y_px);
        }
        if let Some(&[t, ..]) = self.trail.back() {
            self.saccades.keep_near(GameTime(t));
        }
    }

    /// Drops what was stamped by the game's old clock, if a scene at `t` shows that this has restarted.
    fn forget_before_restart(&mut self, t: GameTime) {
        let has_gone_back = self.stamp().is_some_and(|(_, last_t, _)| t < last_t);
        if has_gone_back {
            self.trail.clear();
            self.saccades = Saccades::default();
        }
        // A prediction is published before the scene that shows its frame, so on one clock it is never the later.
        let is_later = self.attention.as_ref().is_some_and(|attention| attention.frame_t > t);
        if is_later || (has_gone_back && self.is_attention_staged) {
            self.attention = None;
        }
        self.is_attention_staged = true;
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
                let wire::output::Belief { features, belief, particle, .. } = attention.focus.clone();
                self.belief = Some(Belief { features, belief, particle, is_of_features: false });
                self.attention = Some(attention);
                self.is_attention_staged = false;
            }
            Output::Focus(focus) => {
                let features = focus.features.iter().map(|feature| format!("feature {feature}")).collect();
                self.belief =
                    Some(Belief { features, belief: focus.belief, particle: focus.particle, is_of_features: true });
            }
            Output::Saccade(message) => self.saccades.take(*message),
            _ => {}
        }
    }

    /// The `seq`, `t` and `trial` of the newest frame of either sort.
    fn stamp(&self) -> Option<(u64, GameTime, &Label)> {
        let of_objects = self.objects.as_ref().map(|frame| (frame.seq, frame.t, &frame.trial));
        of_objects.or(self.frame.as_ref().map(|frame| (frame.seq, frame.t, &frame.trial)))
    }

    /// The prediction is most of the bytes, so it is left out if the page says that it has the one named `held`.
    pub fn describe(&self, stage: &Stage, held: Option<&str>, now_s: f64) -> Value {
        let mut page = json!(self);
        let name = self.attention.as_ref().map(|attention| format!("{}/{}", attention.run, attention.seq));
        if name.is_none() || name.as_deref() != held {
            page["attention"] = json!(self.attention);
        }
        page["held"] = json!(name);
        let maze = self.maze.as_ref().and_then(|name| stage.mazes.get(name));
        page["rows"] = json!(maze);
        page["screen"] = json!(stage.screen);
        page["size_px"] = json!(stage.screen.size_px());
        page["px_per_deg"] = json!(stage.screen.px_per_deg());
        page["horizons"] = json!(stage.horizons_s);
        // A prediction can come before the first scene.
        let has_maze = self.objects.is_none() && (self.frame.is_some() || self.attention.is_some());
        page["has_maze"] = has_maze.into();
        page["outlook"] = json!(self.stamp().and_then(|(seq, t, _)| self.outlooks.current(&self.run, seq, t, now_s)));
        page["drift_px"] = json!(self.outlooks.drift_px(&self.run));
        page["has_valid_gaze"] = self.gaze_came_s.is_some_and(|came_s| now_s - came_s <= TRAIL_S).into();
        let is_simulated = self.stamp().is_some_and(|(_, _, trial)| trial.to_string().ends_with(TRIAL_SUFFIX));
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
        view.take("scene", &scene("a", (0..20_000).map(|index| f64::from(index) / 2000.0)), 0.0).unwrap();
        assert!((150..=201).contains(&view.trail.len()), "{}", view.trail.len());
        view.take("scene", &scene("a", [1.0, 1.1].into_iter()), 0.0).unwrap();
        assert_eq!(view.trail.len(), 2);
        view.take("scene", &scene("b", [1.2].into_iter()), 0.0).unwrap();
        assert_eq!(view.trail.len(), 1);
    }
}
