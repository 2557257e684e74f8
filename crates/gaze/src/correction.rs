//! The correction for drift that is in force: the estimate, under the experimenter's mode, limit and anchors.

use serde::{Deserialize, Serialize};
use units::{GameTime, Pixel, Point};

use crate::drift::{Drift, DriftEstimate, DriftParameters, Scene};
use crate::{Glimpse, History, Sample, Screen};

/// A fixation needs steady gaze for this share of its span, and this share of that within `FIXATION_TILES`.
const LEAST_STEADY: f64 = 0.3;
const LEAST_NEAR: f64 = 0.8;
const FIXATION_TILES: f64 = 1.5;
/// A fixation that ends this long after the newest gaze is on another clock.
const FARTHEST_AHEAD_S: f64 = 5.0;
const LONGEST_OFFSET_TILES: f64 = 100.0;

/// What the experimenter lets the drift do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DriftMode {
    /// It is learned from play.
    #[default]
    Follow,
    /// It stays as it is, until an anchor or a known offset changes it.
    Frozen,
    /// Gaze is taken as the tracker reports it.
    Off,
}

/// The config's `[drift]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DriftSettings {
    pub mode: DriftMode,
    /// The longest correction that is made.
    pub limit_tiles: Option<f64>,
    /// The drift at the start, if it is known.
    pub offset_tiles: Option<[f64; 2]>,
    pub anchor: Option<AnchorSettings>,
}

/// Each `event` with this label ends a fixation on a known place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnchorSettings {
    pub label: String,
    pub at_px: Pixel,
    pub seconds: f64,
}

/// The `drift` command. What it leaves out stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct DriftChange {
    pub mode: Option<DriftMode>,
    pub limit_tiles: Option<f64>,
    pub offset_tiles: Option<[f64; 2]>,
    pub anchor: Option<Fixation>,
}

/// A span in which the player is known to have looked at one place.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Fixation {
    pub at_px: Pixel,
    pub start: GameTime,
    pub end: GameTime,
}

/// The `drift` of `status`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DriftStatus {
    pub mode: DriftMode,
    pub limit_tiles: Option<f64>,
    pub offset_tiles: [f64; 2],
    pub ok: bool,
}

/// A setting of the drift, or a change to it, that cannot be taken.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DriftError {
    #[error("limit_tiles must be positive; for no correction, set the mode to \"off\"")]
    Limit,
    #[error("offset_tiles must be within {LONGEST_OFFSET_TILES} tiles")]
    Offset,
    #[error("anchor.at_px must be finite")]
    AnchorPlace,
    #[error("anchor.seconds is {0}, and must be from 0.05 to 10")]
    AnchorSeconds(f64),
    #[error("anchor: {0}")]
    Fixation(NoFixation),
}

/// Why the gaze of a span cannot anchor the drift.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NoFixation {
    #[error("no gaze has been put in game time yet")]
    NoGaze,
    #[error("it ends at {:.3} s, and the newest gaze is at {:.3} s", .end.0, .newest.0)]
    OtherClock { end: GameTime, newest: GameTime },
    #[error("there is too little steady gaze from {:.3} to {:.3} s of game time", .0.start.0, .0.end.0)]
    TooLittleGaze(Fixation),
    #[error("gaze did not hold still from {:.3} to {:.3} s of game time", .0.start.0, .0.end.0)]
    Moved(Fixation),
}

impl DriftSettings {
    pub fn check(&self) -> Result<(), DriftError> {
        check_sizes(self.limit_tiles, self.offset_tiles)?;
        let Some(AnchorSettings { at_px: Pixel(x, y), seconds, .. }) = self.anchor else { return Ok(()) };
        if !(x.is_finite() && y.is_finite()) {
            return Err(DriftError::AnchorPlace);
        }
        if !(0.05..=10.0).contains(&seconds) {
            return Err(DriftError::AnchorSeconds(seconds));
        }
        Ok(())
    }

    /// The fixation that an event with this label, at `t`, marks the end of.
    pub fn fixation_ended_by(&self, label: &str, t: GameTime) -> Option<Fixation> {
        let anchor = self.anchor.as_ref().filter(|anchor| anchor.label == label)?;
        Some(Fixation { at_px: anchor.at_px, start: t + -anchor.seconds, end: t })
    }

    fn drift_at_start(&self) -> Drift {
        self.offset_tiles.map_or_else(Drift::default, |[x, y]| Drift::known(Point::new(x, y)))
    }
}

fn check_sizes(limit_tiles: Option<f64>, offset_tiles: Option<[f64; 2]>) -> Result<(), DriftError> {
    if limit_tiles.is_some_and(|limit| !(limit.is_finite() && limit > 0.0)) {
        return Err(DriftError::Limit);
    }
    if offset_tiles.is_some_and(|[x, y]| !(0.0..=LONGEST_OFFSET_TILES).contains(&x.hypot(y))) {
        return Err(DriftError::Offset);
    }
    Ok(())
}

/// A measured fixation on a known place.
#[derive(Clone, Copy)]
pub(crate) struct Anchor {
    pub measured: Point,
    pub target: Point,
    /// The time of the sample that completed it. No earlier frame may gain from it.
    pub known_at: GameTime,
}

#[derive(Clone)]
pub struct Correction {
    pub(crate) drift: Drift,
    /// These two come from commands, and hide the config's.
    pub(crate) mode: Option<DriftMode>,
    pub(crate) limit_tiles: Option<f64>,
    /// A fixation whose gaze is still on its way.
    pub(crate) awaited: Option<Fixation>,
    /// An anchor that waits for the next frame.
    pub(crate) anchor: Option<Anchor>,
    pub(crate) anchor_failure: Option<String>,
}

impl Correction {
    pub(crate) fn new(settings: &DriftSettings) -> Self {
        let drift = settings.drift_at_start();
        Self { drift, mode: None, limit_tiles: None, awaited: None, anchor: None, anchor_failure: None }
    }

    /// Goes back to the drift at the start. The mode and the limit stay.
    pub fn reset(&mut self, settings: &DriftSettings) {
        *self = Self { mode: self.mode, limit_tiles: self.limit_tiles, ..Self::new(settings) };
    }

    fn mode(&self, settings: &DriftSettings) -> DriftMode {
        self.mode.unwrap_or(settings.mode)
    }

    pub fn limit_tiles(&self, settings: &DriftSettings) -> Option<f64> {
        self.limit_tiles.or(settings.limit_tiles)
    }

    pub fn in_force(&self, settings: &DriftSettings) -> DriftEstimate {
        self.allowed(self.drift.estimate(), settings)
    }

    /// What the mode and the limit leave of an estimate.
    fn allowed(&self, estimate: DriftEstimate, settings: &DriftSettings) -> DriftEstimate {
        match self.mode(settings) {
            DriftMode::Off => DriftEstimate::fixed(Point::default()),
            DriftMode::Follow | DriftMode::Frozen => estimate.limited_to(self.limit_tiles(settings)),
        }
    }

    /// The correction that the next frame will get at `place`.
    pub fn status(&self, settings: &DriftSettings, place: Point) -> DriftStatus {
        let drift = match self.anchor {
            Some(anchor) => self.allowed(DriftEstimate::fixed(anchor.measured - anchor.target), settings),
            None => self.in_force(settings),
        };
        let offset = drift.at(place);
        DriftStatus {
            mode: self.mode(settings),
            limit_tiles: self.limit_tiles(settings),
            offset_tiles: [offset.x, offset.y],
            ok: drift.is_settled(),
        }
    }

    /// Why the last anchor could not be used.
    pub fn anchor_failure(&self) -> Option<&str> {
        self.anchor_failure.as_deref()
    }

    /// Takes a glimpse as evidence, if the drift is being followed. It counts from the next [`Self::revise`].
    pub fn observe(&mut self, glimpse: Glimpse, scene: Scene, settings: &DriftSettings, parameters: &DriftParameters) {
        if self.mode(settings) == DriftMode::Follow {
            self.drift.observe(glimpse, scene, parameters);
        }
    }

    /// Brings the estimate up to date. This is the costly part, so call it once a prediction has left.
    pub fn revise(&mut self, parameters: &DriftParameters) {
        self.drift.revise(parameters);
    }

    /// Takes back what a span taught, unless the drift is frozen.
    pub fn unlearn(&mut self, span: [GameTime; 2], settings: &DriftSettings, parameters: &DriftParameters) {
        if self.mode(settings) == DriftMode::Follow {
            self.drift.exclude(span, parameters);
        }
    }

    pub(crate) fn forget_times(&mut self) {
        self.drift.forget_times();
    }

    /// An error leaves everything as it was.
    pub fn change(&mut self, change: &DriftChange, history: &History, screen: Screen) -> Result<(), DriftError> {
        check_sizes(change.limit_tiles, change.offset_tiles)?;
        if let Some(fixation) = change.anchor {
            self.take_fixation(fixation, history, screen).map_err(DriftError::Fixation)?;
        }
        if let Some([x, y]) = change.offset_tiles {
            self.forget_anchors();
            self.drift = Drift::known(Point::new(x, y));
        }
        self.mode = change.mode.or(self.mode);
        self.limit_tiles = change.limit_tiles.or(self.limit_tiles);
        Ok(())
    }

    /// For a fixation with nobody to reply to, so that a failure becomes a warning.
    pub fn anchor_or_note_failure(&mut self, fixation: Fixation, history: &History, screen: Screen) {
        if let Err(failure) = self.take_fixation(fixation, history, screen) {
            self.anchor_failure = Some(failure.to_string());
        }
    }

    pub(crate) fn measure_awaited_fixation(&mut self, history: &History, screen: Screen) {
        if let Some(fixation) = self.awaited.take() {
            self.anchor_or_note_failure(fixation, history, screen);
        }
    }

    /// Applies an anchor that was complete before `t`.
    pub fn apply_anchor_before(&mut self, t: GameTime) {
        if let Some(anchor) = self.anchor.take_if(|anchor| anchor.known_at < t) {
            self.drift.anchor(anchor.measured, anchor.target);
        }
    }

    fn forget_anchors(&mut self) {
        self.awaited = None;
        self.anchor = None;
        self.anchor_failure = None;
    }

    /// Measures a fixation now or, if its gaze is still on its way, once that has come.
    fn take_fixation(&mut self, fixation: Fixation, history: &History, screen: Screen) -> Result<(), NoFixation> {
        let newest = history.newest().ok_or(NoFixation::NoGaze)?;
        if fixation.end - newest > FARTHEST_AHEAD_S {
            return Err(NoFixation::OtherClock { end: fixation.end, newest });
        }
        if newest < fixation.end {
            self.awaited = Some(fixation);
            return Ok(());
        }
        let measured = measure(history, fixation)?;
        let known_at = history.first_from(fixation.end).unwrap_or(newest);
        self.forget_anchors();
        self.anchor = Some(Anchor { measured, target: screen.point(fixation.at_px), known_at });
        Ok(())
    }
}

/// The median of the steady gaze in a fixation's span, if it held still.
fn measure(history: &History, fixation: Fixation) -> Result<Point, NoFixation> {
    let steady: Vec<&Sample> = history.between(fixation.start, fixation.end).filter(|sample| sample.steady).collect();
    let steady_s: f64 = steady.iter().map(|sample| sample.seconds).sum();
    if steady.is_empty() || steady_s < LEAST_STEADY * (fixation.end - fixation.start) {
        return Err(NoFixation::TooLittleGaze(fixation));
    }
    let x = median(steady.iter().map(|sample| sample.at.x).collect());
    let y = median(steady.iter().map(|sample| sample.at.y).collect());
    let centre = Point::new(x, y);
    let near = steady.iter().filter(|sample| (sample.at - centre).length() <= FIXATION_TILES).count();
    if (near as f64) < LEAST_NEAR * steady.len() as f64 {
        return Err(NoFixation::Moved(fixation));
    }
    Ok(centre)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
