//! The experiment that every frame takes part in: an outlook for each, whatever the task.
//!
//! The forecast itself is the `outlook` crate's. This gives it the scene, be that an `objects` message or a
//! Pac-Man frame ([`maze_scene`]), and numbers what it says.

pub mod maze_scene;

use gaze::{DriftEstimate, GazeView};
use intent::Intent;
use outlook::{Ablation, Examples, Forecast, Gaussian, Object, Scene, Watcher};
use pacman::{Frame, Maze, Phase};
use units::{Arrival, GameTime, Label, Note, Pixel};

use self::maze_scene::MazeScene;
use crate::continuity::{Continuity, Stamp};
use crate::output::{Outlook, Output};
use crate::{ObjectsFrame, Refusal, Settings, Sink, skill};

#[derive(Clone, Default)]
pub struct Outlooks {
    pub watcher: Watcher,
    pub maze_scene: MazeScene,
    /// The newest `objects` frame and when it came, unless a Pac-Man frame or the end of play has come since.
    pub last: Option<(ObjectsStamp, Arrival)>,
    /// The time of the newest frame of either sort, which outlasts a reset so that a restart of the clock is seen.
    pub last_t: Option<GameTime>,
    /// How many have been published.
    pub published: u64,
}

/// What places an `objects` frame in its stream.
#[derive(Clone)]
pub struct ObjectsStamp {
    pub seq: u64,
    pub t: GameTime,
    pub trial: Label,
}

/// What an offline command has asked for, in place of ordinary outlooks.
#[derive(Default)]
pub struct Study {
    pub without: Ablation,
    /// Frames are kept here for training, and get no outlook.
    pub examples: Option<Examples>,
}

/// What an outlook draws on beyond the experiment's own state.
pub struct Sources<'a> {
    pub settings: &'a Settings,
    pub gaze: &'a GazeView,
    pub drift: DriftEstimate,
    pub intent: Option<Intent>,
    pub study: &'a mut Study,
    pub skill: &'a mut skill::Outlooks,
    /// It is shown each scene and its outlook, as a prior for the next saccade.
    pub follower: &'a mut landing::Follower,
}

/// What both sorts of frame have.
struct Header<'a> {
    seq: u64,
    t: GameTime,
    trial: &'a Label,
    phase: Phase,
    tag: &'a Option<Note>,
    continuity: Continuity,
}

impl Outlooks {
    /// Checks a frame, and changes nothing.
    pub fn admit(&self, now: Arrival, frame: &ObjectsFrame) -> Result<Continuity, Refusal> {
        if let Some(id) = self.watcher.repeated_id(&frame.objects) {
            return Err(Refusal::RepeatedId { id: id.to_string() });
        }
        let Some((last, came)) = &self.last else { return Ok(Continuity::of_first(self.last_t, frame.t)) };
        let stamp = Stamp { topic: "objects", seq: frame.seq, t: frame.t };
        stamp.after(last.seq, last.t, frame.trial == last.trial, now.since(*came))
    }

    pub fn take_objects(
        &mut self,
        now: Arrival,
        frame: &ObjectsFrame,
        continuity: Continuity,
        from: Sources,
        sink: Sink,
    ) {
        let ObjectsFrame { seq, t, trial, phase, tag, objects } = frame;
        self.watch(Header { seq: *seq, t: *t, trial, phase: *phase, tag, continuity }, objects, from, sink);
        self.last = Some((ObjectsStamp { seq: *seq, t: *t, trial: trial.clone() }, now));
    }

    pub fn take_frame(&mut self, frame: &Frame, maze: &Maze, continuity: Continuity, from: Sources, sink: Sink) {
        self.last = None;
        if from.settings.outlook_model.is_none() || !from.settings.outlook.pacman {
            self.last_t = Some(frame.t);
            return;
        }
        let mut scene = std::mem::take(&mut self.maze_scene);
        let elapsed_s = self.last_t.filter(|_| continuity == Continuity::SameTrial).map(|last_t| frame.t - last_t);
        let objects = scene.objects(frame, elapsed_s, maze, from.settings.screen);
        let Frame { seq, t, trial, phase, tag, .. } = frame;
        self.watch(Header { seq: *seq, t: *t, trial, phase: *phase, tag, continuity }, objects, from, sink);
        self.maze_scene = scene;
    }

    fn watch(&mut self, header: Header, objects: &[Object], from: Sources, sink: Sink) {
        let Sources { settings, gaze, drift, intent, study, skill, follower } = from;
        self.last_t = Some(header.t);
        let Some(model) = &settings.outlook_model else { return };
        if header.continuity == Continuity::NewClock {
            self.watcher.restart_clock();
        }
        let drift_px = drift_at_gaze(header.t, gaze, &drift, settings);
        let scene = Scene {
            t: header.t,
            starts_trial: header.continuity != Continuity::SameTrial,
            is_playing: header.phase == Phase::Playing,
            objects,
        };
        let sources = outlook::Sources {
            model,
            settings: &settings.outlook,
            without: study.without,
            history: &gaze.history,
            exclusions: &gaze.exclusions,
            screen: settings.screen,
            display: settings.display(),
            drift_px,
        };
        if let Some(examples) = &mut study.examples {
            return self.watcher.collect(scene, &sources, examples);
        }
        self.published += 1;
        let (mut horizon_s, mut expected) = (0.0, Vec::new());
        self.watcher.watch(scene, &sources, &mut |forecast| {
            (horizon_s, expected) = mixture_nearest(landing::Scene::HORIZON_S, &forecast);
            sink(Output::Outlook(Box::new(Outlook {
                seq: self.published,
                frame_seq: header.seq,
                frame_t: header.t,
                trial: header.trial.clone(),
                tag: header.tag.clone(),
                drift_px,
                forecast,
                intent,
            })));
        });
        if scene.is_playing {
            skill.note(header.t, horizon_s, &expected, &gaze.history);
        }
        if settings.landing_model.is_some() {
            let targets = self.watcher.targets(scene, &sources.display);
            follower.show(landing::Scene {
                t: header.t,
                trial: header.trial.clone(),
                drift_px,
                outlook: expected,
                targets,
            });
        }
    }

    /// Forgets the player and the kinds.
    pub fn reset(&mut self) {
        *self = Self { last_t: self.last_t, published: self.published, ..Self::default() };
    }
}

/// The forecast's horizon that is nearest to this one, and its Gaussians.
fn mixture_nearest(horizon_s: f64, forecast: &Forecast) -> (f64, Vec<Gaussian>) {
    let nearest = forecast.ahead.iter().min_by(|a, b| (a.s - horizon_s).abs().total_cmp(&(b.s - horizon_s).abs()));
    nearest.map(|ahead| (ahead.s, ahead.mixture.clone())).unwrap_or_default()
}

/// Measured minus true gaze, where gaze was last seen by `t`.
fn drift_at_gaze(t: GameTime, gaze: &GazeView, drift: &DriftEstimate, settings: &Settings) -> Pixel {
    let [newest, _] = gaze.history.around(t);
    let place = newest.map_or(pacman::Tile::MIDDLE.centre(), |sample| drift.remove(sample.at));
    let drift_tiles = drift.at(place);
    Pixel(drift_tiles.x * settings.screen.tile_px, drift_tiles.y * settings.screen.tile_px)
}
