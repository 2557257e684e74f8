//! Gathers the warnings that stand: the diagnosis of the inputs, and what the predictor itself cannot do.

use std::sync::Arc;

use super::Predictor;
use crate::diagnosis::{Fault, Sockets, Warning, misfit};
use crate::game::{Frame, Maze};
use crate::gaze::Arrival;

/// Frames from a maze that has been replaced may still be on their way for this long.
const OLD_MAZE_S: f64 = 2.0;

/// What is kept to check frames' tiles against their maze.
#[derive(Default)]
pub struct TileCheck {
    /// The newest frame, if it was refused.
    pub refused: Option<Frame>,
    pub last_frame: Arrival,
    /// The last maze that a command replaced, and when.
    pub replaced: Option<(Arc<Maze>, Arrival)>,
}

impl Predictor {
    /// The warnings that stand now. A live run gives its `sockets`, so that their silence is judged too.
    pub fn warnings(&mut self, now: Arrival, sockets: Option<Sockets>) -> Vec<Warning> {
        let mut warnings = self.diagnosis.review(now, &self.memory.clocks, self.settings.screen, sockets);
        let anchor = self.memory.calibration.failure.as_ref();
        let own = [
            (Fault::Tiles, self.misfit()),
            (Fault::Parameters, self.settings.parameters.model_warning(self.runner.model())),
            (Fault::DriftLimit, self.drift_beyond_limit()),
            (Fault::Anchor, anchor.map(|failure| format!("the last anchor of the drift was not used: {failure}"))),
        ];
        warnings.extend(own.into_iter().filter_map(|(fault, text)| Some(Warning { fault, text: text? })));
        warnings
    }

    fn misfit(&self) -> Option<String> {
        let TileCheck { refused, last_frame, replaced } = &self.tile_check;
        let frame = refused.as_ref().or(self.frame())?;
        let mazes = self.mazes();
        if let Some((old_maze, when)) = replaced
            && last_frame.since(*when) < OLD_MAZE_S
            && misfit(&frame.board, old_maze, &mazes).is_none()
        {
            return None;
        }
        let name = frame.maze.as_ref().unwrap_or(&self.settings.maze);
        match self.maze(name) {
            Some(maze) => misfit(&frame.board, maze, &mazes),
            None => Some(format!("frame.maze is {name:?}, which is not in the config's mazes or from a maze command")),
        }
    }

    fn drift_beyond_limit(&self) -> Option<String> {
        let length = self.drift().beyond_limit()?;
        let limit = self.drift_limit()?;
        Some(format!(
            "the drift is {length:.1} tiles, and only drift.limit_tiles = {limit} of it is corrected: \
             calibrate the tracker again"
        ))
    }
}
