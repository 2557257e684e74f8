//! Takes each frame through the outlook: see what has happened, forecast, and then learn.

use std::ops::RangeInclusive;

use gaze::{Exclusions, History, Screen};
use serde::{Deserialize, Serialize};
use units::{GameTime, Label, Pixel};

use crate::degrees::Degrees;
use crate::eye::{Eye, Jumps, Samples};
use crate::focus::Focus;
use crate::habits::{Glance, MOST_KINDS};
use crate::lessons::{Learned, Lesson};
use crate::mixture::{Mixture, ROLES};
use crate::situation::{Situation, Weighed};
use crate::tracks::{Track, Tracks};
use crate::{Ablation, Ahead, Display, Examples, Forecast, Kind, Model, Now, Object, Scene, Visibility};

const MOST_HORIZONS: usize = 8;
const HORIZON_RANGE_S: RangeInclusive<f64> = 0.01..=1.0;
const REACH_RANGE_DEG: RangeInclusive<f64> = 0.0..=20.0;
/// As for a junction's prediction, gaze is recent if it is no older than this.
const RECENT_S: f32 = 0.6;
/// A longer pause between frames counts as this long.
const LONGEST_STEP_S: f64 = 1.0;

/// The config's `[outlook]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutlookSettings {
    /// In seconds.
    pub horizons: Vec<f64>,
    /// Gaze this near an object's edge is on it.
    pub reach_deg: f64,
    /// Whether it learns the player and the kinds as it runs.
    pub learn: bool,
    /// Whether Pac-Man's frames get outlooks, as any other task's always do.
    pub pacman: bool,
}

impl Default for OutlookSettings {
    fn default() -> Self {
        Self { horizons: vec![0.1, 0.25, 0.5], reach_deg: 2.0, learn: true, pacman: true }
    }
}

impl OutlookSettings {
    /// The error names the key.
    pub fn check(&self) -> Result<(), String> {
        let count = self.horizons.len();
        if !(1..=MOST_HORIZONS).contains(&count) {
            return Err(format!("horizons has {count} values, and must have from 1 to {MOST_HORIZONS}"));
        }
        for (index, horizon) in self.horizons.iter().enumerate() {
            if !HORIZON_RANGE_S.contains(horizon) {
                return Err(format!("horizons has {horizon}, and each must be from 0.01 to 1, in seconds"));
            }
            if self.horizons[..index].contains(horizon) {
                return Err(format!("horizons has {horizon} twice"));
            }
        }
        if !REACH_RANGE_DEG.contains(&self.reach_deg) {
            return Err(format!("reach_deg is {}, and must be from 0 to 20", self.reach_deg));
        }
        Ok(())
    }
}

/// What a forecast draws on beyond the scene and the watcher's own memory.
pub struct Sources<'a> {
    pub model: &'a Model,
    pub settings: &'a OutlookSettings,
    pub without: Ablation,
    pub history: &'a History,
    pub exclusions: &'a Exclusions,
    /// What the history's tiles are in pixels, and pixels in degrees.
    pub screen: Screen,
    pub display: Display,
    /// Measured minus true gaze.
    pub drift_px: Pixel,
}

impl Sources<'_> {
    fn samples(&self) -> Samples<'_> {
        Samples { history: self.history, screen: self.screen, display: self.display }
    }

    fn drift(&self) -> Degrees {
        let [per_x, per_y] = self.display.px_per_deg;
        Degrees::new((self.drift_px.0 / per_x) as f32, (self.drift_px.1 / per_y) as f32)
    }
}

/// All that the outlook remembers from frame to frame.
#[derive(Clone, Debug, Default)]
pub struct Watcher {
    pub(crate) last_t: Option<GameTime>,
    pub(crate) trial_age_s: f32,
    pub(crate) jumps: Jumps,
    pub(crate) tracks: Tracks,
    pub(crate) focus: Focus,
    pub(crate) learned: Learned,
}

/// One frame, as the watcher saw it.
struct Seen {
    elapsed_s: f64,
    situation: Situation,
    /// The eye, unless it is in a blink or a silence.
    fresh_eye: Option<Eye>,
    looked_at: Option<Track>,
    belief: Vec<f32>,
    /// The ids of the situation's objects.
    ids: Vec<Label>,
}

impl Watcher {
    /// An id that two of `objects` share. Such a scene must not be given to [`Self::watch`].
    pub fn repeated_id<'a>(&self, objects: &'a [Object]) -> Option<&'a Label> {
        self.tracks.repeated_id(objects)
    }

    /// Gives a frame's forecast to `publish`, and then learns, so that the forecast waits for nothing.
    pub fn watch(&mut self, scene: Scene, from: &Sources, publish: &mut dyn FnMut(Forecast)) {
        let mut seen = self.see(scene, from);
        seen.situation.ablate(from.without);
        let mixtures = self.mixtures(&seen.situation, from);
        publish(self.forecast(scene, &seen, &mixtures, from));
        self.learn(scene, &seen, mixtures, from);
    }

    /// Takes a frame as [`Self::watch`] does, but keeps it for training in place of forecasting.
    pub fn collect(&mut self, scene: Scene, from: &Sources, examples: &mut Examples) {
        let seen = self.see(scene, from);
        self.learn(scene, &seen, Vec::new(), from);
        let looked_at = seen.fresh_eye.map(|_| seen.looked_at.map(|track| track.number));
        let kind_names = |place: usize| self.learned.kinds.met[place].name.clone();
        examples.add(scene, seen.situation, looked_at, kind_names, &from.samples(), from.drift());
    }

    fn see(&mut self, scene: Scene, from: &Sources) -> Seen {
        let last_t = self.last_t.replace(scene.t);
        let elapsed_s = last_t.map_or(0.0, |last_t| (scene.t - last_t).clamp(0.0, LONGEST_STEP_S));
        self.trial_age_s += elapsed_s as f32;
        if scene.starts_trial {
            self.trial_age_s = 0.0;
            self.tracks.all.clear();
        }
        self.tracks.follow(scene.objects, elapsed_s as f32, &from.display, &mut self.learned.kinds);
        self.learned.forget_replaced_kinds();

        let eye = self.jumps.eye_at(scene.t, &from.samples(), from.drift());
        let fresh_eye = eye.filter(Eye::is_fresh);
        let mut looked_at = None;
        if let Some(eye) = fresh_eye {
            self.tracks.note_gaze(eye.at, elapsed_s as f32);
            looked_at = self.tracks.looked_at(eye.at, from.settings.reach_deg as f32).cloned();
        }

        let Learned { player, kinds, .. } = &self.learned;
        let belief = self.focus.belief(kinds);
        let size = from.display.size();
        let mut situation =
            Situation { size, eye, player: *player, trial_age_s: self.trial_age_s, objects: Vec::new() };
        let mut ids = Vec::new();
        for track in self.tracks.weighed(situation.gaze(), kinds) {
            let kind = &kinds.met[track.kind];
            ids.push(track.id.clone());
            situation.objects.push(Weighed {
                number: track.number,
                kind: track.kind,
                known_kind: from.model.find_kind(&kind.name, &from.display),
                is_hint: track.visibility == Visibility::Hint,
                is_looked_at: looked_at.as_ref().is_some_and(|other| other.number == track.number),
                at: track.at,
                radius_deg: track.radius_deg,
                age_s: track.age_s,
                velocities: track.velocities,
                nearness: track.nearness,
                members: kind.members,
                habits: kind.habits,
                belief: belief[track.kind],
            });
        }
        Seen { elapsed_s, situation, fresh_eye, looked_at, belief, ids }
    }

    fn mixtures(&mut self, situation: &Situation, from: &Sources) -> Vec<Mixture> {
        let network = &from.model.network;
        let horizons_s = &from.settings.horizons;
        self.learned.tunings.resize(horizons_s.len(), Default::default());
        let encoded = network.encode(situation);
        let mut mixtures = Vec::with_capacity(horizons_s.len());
        for (&horizon_s, tuning) in horizons_s.iter().zip(&self.learned.tunings) {
            let mut outputs = network.decode(&encoded, horizon_s as f32).outputs;
            tuning.apply(&mut outputs, situation, &self.learned.kinds);
            mixtures.push(Mixture::new(situation, &outputs, horizon_s as f32));
        }
        mixtures
    }

    fn forecast(&self, scene: Scene, seen: &Seen, mixtures: &[Mixture], from: &Sources) -> Forecast {
        let kinds = &self.learned.kinds.met;
        let weighed = seen.ids.iter().zip(&seen.situation.objects);
        let objects: Vec<(&Label, &Kind)> =
            weighed.map(|(id, object)| (id, self.kind_name(id, object.kind, scene))).collect();
        let named = |track: &Track| (track.id.clone(), self.kind_name(&track.id, track.kind, scene).clone());
        let ahead_at = |(&s, mixture)| Ahead::new(s, mixture, &objects, &from.display, from.drift());

        let hints = self.tracks.all.iter().filter(|track| track.visibility == Visibility::Hint);
        let hint_kinds: Vec<usize> = hints.map(|track| track.kind).collect();
        let mut belief = Vec::new();
        for (place, kind) in kinds.iter().enumerate() {
            if kind.members > 0 && !hint_kinds.contains(&place) {
                belief.push((kind.name.clone(), seen.belief[place]));
            }
        }
        let total: f32 = belief.iter().map(|(_, belief)| belief).sum();
        belief.iter_mut().for_each(|(_, belief)| *belief /= total);

        let [newest, _] = self.last_t.map_or([None; 2], |t| from.history.around(t));
        let measured_px = seen.fresh_eye.and(newest).map(|sample| from.screen.pixel(sample.at));
        Forecast {
            now: Now {
                at_px: measured_px.map(|Pixel(x, y)| Pixel(x - from.drift_px.0, y - from.drift_px.1)),
                object: seen.looked_at.as_ref().map(named),
            },
            gaze_ok: seen.situation.eye.is_some_and(|eye| eye.age_s <= RECENT_S),
            belief,
            ahead: from.settings.horizons.iter().zip(mixtures).map(ahead_at).collect(),
        }
    }

    /// The kind of the object `id`, which has `place` among the kinds.
    fn kind_name<'a>(&'a self, id: &Label, place: usize, scene: Scene<'a>) -> &'a Kind {
        // Kinds beyond the most that are learned share the last place, and only the scene tells them apart.
        if place == MOST_KINDS - 1
            && let Some(object) = scene.objects.iter().find(|object| object.id == *id)
        {
            return &object.kind;
        }
        &self.learned.kinds.met[place].name
    }

    fn learn(&mut self, scene: Scene, seen: &Seen, mixtures: Vec<Mixture>, from: &Sources) {
        self.learned.catch_up(scene.t, &from.settings.horizons, &from.samples(), from.exclusions);
        let Some(eye) = seen.fresh_eye else { return };
        if !scene.is_playing || from.exclusions.touch(scene.t, scene.t) {
            return;
        }
        self.focus.observe(seen.looked_at.as_ref().map(|track| track.kind), seen.elapsed_s);

        let is_on_screen = from.display.contains(from.display.pixel(eye.at));
        let may_learn = from.settings.learn && !from.without.learning;
        if may_learn && is_on_screen && self.learned.wants_lesson(scene.t) {
            let objects = &seen.situation.objects;
            self.learned.waiting.push_back(Lesson {
                t: scene.t,
                glance: Glance::of(&eye),
                drift: from.drift(),
                looked_at: seen.looked_at.as_ref().map(|track| track.number),
                offsets: self.offsets_from_each_kind(eye.at),
                object_numbers: objects.iter().map(|object| object.number).collect(),
                object_kinds: objects.iter().map(|object| object.kind).collect(),
                mixtures,
            });
        }
    }

    /// For each kind on the display, gaze less the place of its nearest member.
    fn offsets_from_each_kind(&self, gaze: Degrees) -> Vec<(usize, Degrees)> {
        let mut nearest: Vec<Option<Degrees>> = vec![None; self.learned.kinds.met.len()];
        for track in self.tracks.all.iter().filter(|track| track.visibility != Visibility::Hidden) {
            let offset = gaze - track.at;
            if nearest[track.kind].is_none_or(|other| offset.length_squared() < other.length_squared()) {
                nearest[track.kind] = Some(offset);
            }
        }
        nearest.into_iter().enumerate().filter_map(|(kind, offset)| Some((kind, offset?))).collect()
    }

    /// Forgets every time on the game's old clock. What has been learned stays.
    pub fn restart_clock(&mut self) {
        self.last_t = None;
        self.jumps = Jumps::default();
        self.learned.waiting.clear();
    }

    /// Forgets what was learned of the errors of one model at one set of horizons.
    pub fn forget_tuning(&mut self) {
        self.learned.tunings.clear();
        self.learned.waiting.iter_mut().for_each(|lesson| lesson.mixtures.clear());
        for kind in &mut self.learned.kinds.met {
            kind.weight_bias = 0.0;
            kind.look_bias = 0.0;
        }
    }

    /// Whether a restored state has the right sizes, so that no index can be out of range.
    pub fn is_whole(&self) -> bool {
        let Learned { kinds, tunings, waiting, .. } = &self.learned;
        let is_kind = |place: usize| place < kinds.met.len();
        let lesson_is_whole = |lesson: &Lesson| {
            let objects = lesson.object_kinds.len();
            let mut components = lesson.mixtures.iter().flat_map(|mixture| &mixture.components);
            lesson.mixtures.len() <= tunings.len()
                && lesson.offsets.iter().all(|&(kind, _)| is_kind(kind))
                && lesson.object_kinds.iter().all(|&kind| is_kind(kind))
                && components.all(|one| one.role < ROLES && one.object.is_none_or(|index| index < objects))
        };
        kinds.met.len() <= MOST_KINDS
            && self.focus.filter.belief().len() == MOST_KINDS
            && self.focus.looking_s.len() == MOST_KINDS
            && waiting.iter().all(lesson_is_whole)
    }
}
