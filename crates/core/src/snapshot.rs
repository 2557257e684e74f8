//! A predictor at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use gaze::{Clocks, GazeView};
use pacman::{Frame, Maze};
use units::{Arrival, GameTime};

use crate::Settings;
use crate::feature_task::FeatureTask;
use crate::intents::Intents;
use crate::junctions::Junctions;
use crate::outlooks::{ObjectsStamp, Outlooks};
use crate::saccades::Saccades;

/// All that decides what a predictor says next. [`crate::stored`] is its form in a recording.
#[derive(Clone)]
pub struct Snapshot {
    pub settings: Settings,
    pub(crate) gaze: GazeView,
    pub(crate) junctions: Junctions,
    pub(crate) intents: Intents,
    pub(crate) outlooks: Outlooks,
    pub(crate) saccades: Saccades,
    pub(crate) task: FeatureTask,
}

impl Snapshot {
    pub fn clocks(&self) -> &Clocks {
        &self.gaze.clocks
    }

    /// The mazes that the `maze` command had given.
    pub fn commanded_mazes(&self) -> &BTreeMap<String, Arc<Maze>> {
        &self.junctions.mazes
    }

    pub fn excluded_spans(&self) -> Vec<[GameTime; 2]> {
        self.gaze.exclusions.spans().collect()
    }

    /// The `seq` of the next saccade's first message, unless a saccade is in flight.
    pub fn next_saccade_start_seq(&self) -> Option<u64> {
        (!self.saccades.follower.is_in_flight()).then_some(self.saccades.published + 1)
    }

    /// The newest Pac-Man frame and when it came, unless play has been finished or `objects` have come since.
    pub fn last_frame(&self) -> Option<(Frame, Arrival)> {
        self.junctions.play.last.clone()
    }

    /// The same of the newest `objects` frame.
    pub fn last_objects(&self) -> Option<(ObjectsStamp, Arrival)> {
        self.outlooks.last.clone()
    }

    /// The time of the newest frame of either sort, even if play has been finished since.
    pub fn last_frame_t(&self) -> Option<GameTime> {
        self.junctions.play.last_t
    }
}
