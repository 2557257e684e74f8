//! The correction for drift that is in force: the estimate, under the experimenter's mode, limit and anchors.
//!
//! The estimate itself comes from the model in [`crate::drift`]. An anchor goes through three stages: its
//! fixation is awaited until the gaze has come, then it is measured, and it is applied at the next frame.

mod fixation;
mod settings;

use units::{GameTime, Point};

pub use self::fixation::{Fixation, NoFixation};
use self::settings::check_sizes;
pub use self::settings::{AnchorSettings, DriftChange, DriftError, DriftMode, DriftSettings, DriftStatus};
use crate::drift::{Drift, DriftEstimate, DriftParameters, Scene};
use crate::{Glimpse, History, Screen};

/// A fixation that ends this long after the newest gaze is on another clock.
const FARTHEST_AHEAD_S: f64 = 5.0;

/// A measured fixation on a known place.
#[derive(Clone, Copy)]
pub(crate) struct Anchor {
    pub measured: Point,
    pub target: Point,
    /// The time of the sample that completed it. No earlier frame may gain from it.
    pub known_at: GameTime,
}

/// The drift's estimator, with what the experimenter has told it.
#[derive(Clone)]
pub struct Correction {
    pub(crate) drift: Drift,
    /// From a command. It hides the config's.
    pub(crate) mode: Option<DriftMode>,
    /// From a command. It hides the config's.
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

    /// The drift that is taken out of gaze now.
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
            Some(anchor) => {
                let anchored = DriftEstimate::fixed(anchor.measured - anchor.target);
                self.allowed(anchored, settings)
            }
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

    /// Carries out a `drift` command. An error leaves everything as it was.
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
        let measured = fixation::measure(history, fixation)?;
        let known_at = history.first_from(fixation.end).unwrap_or(newest);
        self.forget_anchors();
        self.anchor = Some(Anchor { measured, target: screen.point(fixation.at_px), known_at });
        Ok(())
    }
}
