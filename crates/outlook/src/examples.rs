//! What training learns from: the situations of one stretch of play, with the gaze that followed each.

use rand::RngExt;
use rand_pcg::Pcg64;
use units::GameTime;

use crate::degrees::Degrees;
use crate::eye::Samples;
use crate::situation::Situation;
use crate::{Kind, Scene};

/// The truth at a horizon is the valid sample nearest to it, if that is within this long.
pub const NEAREST_SAMPLE_S: f64 = 0.025;
/// What was looked at then is read from the nearest frame, if that is within this long.
const NEAREST_FRAME_S: f64 = 0.06;
/// Faster gaze is thinned to this, which is far finer than a forecast.
const SAMPLE_SPACING_S: f64 = 0.0035;
const LONGEST_HORIZON_S: f64 = 1.0;

pub(crate) struct Example {
    /// On the examples' own clock.
    pub t: f64,
    pub drift: Degrees,
    /// Each object's `kind` is a place in [`Examples::kinds`].
    pub situation: Situation,
}

/// What happened at one horizon after an example.
pub(crate) struct Truth {
    pub horizon_s: f32,
    pub gaze: Degrees,
    /// The place of the object that was looked at, among the example's, if a frame shows whether one was.
    pub looked_at: Option<Option<usize>>,
}

#[derive(Default)]
pub struct Examples {
    /// The least time between two examples. Neighbouring frames are so alike that most add only memory.
    spacing_s: f64,
    pub(crate) all: Vec<Example>,
    pub(crate) kinds: Vec<Kind>,
    pub(crate) screen_px: [f64; 2],
    /// Valid gaze on the screen, as measured, and the track that each frame's gaze was on.
    gaze: Vec<(f64, Degrees)>,
    looks: Vec<(f64, Option<u64>)>,
    /// The last frame's game time, and the last sample's.
    last_frame_t: Option<GameTime>,
    last_sample_t: Option<GameTime>,
    /// The examples' own clock less the game's. It grows when the game's goes back, so time only goes forwards.
    clock_offset_s: f64,
    /// On the examples' own clock.
    excluded: Vec<[f64; 2]>,
}

impl Examples {
    pub fn new(spacing_s: f64) -> Self {
        Self { spacing_s, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Whether there is gaze to learn from.
    pub fn has_gaze(&self) -> bool {
        !self.gaze.is_empty()
    }

    /// Leaves out every forecast that starts in the span, ends in it or crosses it, whether before now or after.
    pub fn exclude(&mut self, span: [GameTime; 2]) {
        self.excluded.push(span.map(|t| t.0 + self.clock_offset_s));
    }

    /// `looked_at` is `None` with no fresh gaze.
    pub(crate) fn add(
        &mut self,
        scene: Scene,
        mut situation: Situation,
        looked_at: Option<Option<u64>>,
        kind_name: impl Fn(usize) -> Kind,
        samples: &Samples,
        drift: Degrees,
    ) {
        if let Some(last_t) = self.last_frame_t.replace(scene.t)
            && scene.t < last_t
        {
            self.clock_offset_s += last_t - scene.t + 60.0;
            self.last_sample_t = None;
        }
        self.screen_px = samples.display.size_px;
        self.take_gaze(scene.t, samples);
        let t = scene.t.0 + self.clock_offset_s;
        if let Some(track) = looked_at {
            self.looks.push((t, track));
        }
        if !scene.is_playing || self.all.last().is_some_and(|last| t - last.t < self.spacing_s) {
            return;
        }
        for object in &mut situation.objects {
            object.kind = self.place_of(kind_name(object.kind));
        }
        situation.objects.shrink_to_fit();
        self.all.push(Example { t, drift, situation });
    }

    fn place_of(&mut self, kind: Kind) -> usize {
        self.kinds.iter().position(|other| *other == kind).unwrap_or_else(|| {
            self.kinds.push(kind);
            self.kinds.len() - 1
        })
    }

    fn take_gaze(&mut self, until: GameTime, samples: &Samples) {
        let since = self.last_sample_t.unwrap_or(until + -LONGEST_HORIZON_S);
        for &sample in samples.history.between(since, until) {
            self.last_sample_t = Some(sample.t);
            let t = sample.t.0 + self.clock_offset_s;
            let is_due = self.gaze.last().is_none_or(|(last_t, _)| t - last_t >= SAMPLE_SPACING_S);
            if is_due && samples.display.contains(samples.pixel(sample)) {
                self.gaze.push((t, samples.place(sample)));
            }
        }
    }

    /// Takes the truth from another pass over the same play, whose gaze was left whole.
    pub fn take_truth_from(&mut self, whole: &Self) {
        self.gaze.clone_from(&whole.gaze);
    }

    /// What happened at a random horizon from `shortest_s` to `longest_s`, if that is known.
    pub(crate) fn draw_truth(
        &self,
        example: &Example,
        [shortest_s, longest_s]: [f64; 2],
        rng: &mut Pcg64,
    ) -> Option<Truth> {
        let mut horizon_s = rng.random_range(shortest_s..longest_s);
        let &(sample_t, measured) = nearest(&self.gaze, example.t + horizon_s)?;
        let sample_s = sample_t - example.t;
        // Slow gaze has samples at few horizons, so the horizon goes to the sample.
        let is_slow = example.situation.eye.is_some_and(|eye| f64::from(eye.period_s) > 2.2 * NEAREST_SAMPLE_S);
        if is_slow {
            horizon_s = sample_s;
        }
        let is_usable = (sample_s - horizon_s).abs() <= NEAREST_SAMPLE_S && sample_s > 0.0;
        let is_excluded = self.excluded.iter().any(|&[from, to]| example.t <= to && sample_t >= from);
        if !is_usable || is_excluded || horizon_s > LONGEST_HORIZON_S {
            return None;
        }

        let then = example.t + horizon_s;
        let look = nearest(&self.looks, then).filter(|(frame_t, _)| (frame_t - then).abs() <= NEAREST_FRAME_S);
        let place_of = |track: Option<u64>| example.situation.objects.iter().position(|one| Some(one.number) == track);
        let looked_at = look.map(|&(_, track)| place_of(track));
        Some(Truth { horizon_s: horizon_s as f32, gaze: measured - example.drift, looked_at })
    }
}

/// The entry nearest to `t`, of a list in order of time.
fn nearest<T>(entries: &[(f64, T)], t: f64) -> Option<&(f64, T)> {
    let after = entries.partition_point(|(time, _)| *time < t);
    let neighbours = &entries[after.saturating_sub(1)..entries.len().min(after + 1)];
    neighbours.iter().min_by(|(a, _), (b, _)| (a - t).abs().total_cmp(&(b - t).abs()))
}
