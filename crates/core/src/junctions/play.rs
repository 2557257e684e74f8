//! Follows the stream of frames through trials, games and restarts.

use std::collections::VecDeque;

use gaze::RESTART_S;
use pacman::{Approaches, Direction, Frame, Phase, Tile};
use units::{Arrival, GameTime};

use crate::Refusal;

/// A frame that steps back after this long a pause comes from a game that has restarted.
const RESTART_PAUSE_S: f64 = 0.25;
/// Gaze later than this after the newest frame is not during play.
const PLAY_LASTS_S: f64 = 2.0;
/// How many of Pac-Man's moves are remembered, for gaze that comes late.
const TRAIL: usize = 32;

/// Pac-Man's tile, and his last step.
pub type Pose = (Tile, Option<Direction>);

#[derive(Clone, Default)]
pub struct Play {
    /// The newest frame, and when it came.
    pub last: Option<(Frame, Arrival)>,
    /// Its time, which outlasts a reset so that a restart of the clock is still seen.
    pub last_t: Option<GameTime>,
    pub approaches: Approaches,
    /// When his pose changed, newest first. It is `None` while he is out of play or off the grid.
    pub trail: VecDeque<(GameTime, Option<Pose>)>,
}

/// How a frame relates to the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum Continuity {
    SameTrial,
    NewTrial,
    /// The game's clock went back, so nothing can be measured across it.
    NewClock,
}

impl Play {
    pub fn frame(&self) -> Option<&Frame> {
        self.last.as_ref().map(|(frame, _)| frame)
    }

    /// The newest frame's time, and when it came.
    pub fn newest(&self) -> Option<(GameTime, Arrival)> {
        self.last.as_ref().map(|(frame, came)| (frame.t, *came))
    }

    pub fn is_under_way(&self) -> bool {
        self.approaches.heading().is_some()
    }

    pub fn forget_frames(&mut self) {
        self.last = None;
        self.trail.clear();
    }

    /// `None` unless he was in play then.
    pub fn pacman_at(&self, t: GameTime) -> Option<Pose> {
        if t - self.frame()?.t >= PLAY_LASTS_S {
            return None;
        }
        let (_, pose) = self.trail.iter().find(|&&(since, _)| since <= t)?;
        *pose
    }

    pub fn continuity(&self, frame: &Frame, now: Arrival) -> Result<Continuity, Refusal> {
        let Some((last, came)) = &self.last else {
            let went_back = self.last_t.is_some_and(|last_t| last_t > frame.t);
            return Ok(if went_back { Continuity::NewClock } else { Continuity::NewTrial });
        };
        let has_same_labels = frame.trial == last.trial && frame.game == last.game && frame.maze == last.maze;
        let back_s = last.t - frame.t;
        if back_s > RESTART_S || (back_s > 0.0 && !has_same_labels) {
            return Ok(Continuity::NewClock);
        }
        if !has_same_labels {
            return Ok(Continuity::NewTrial);
        }
        if frame.seq > last.seq || (frame.seq == last.seq && back_s <= 0.0) {
            return Ok(Continuity::SameTrial);
        }
        // The count went back under the same label. Only time, or a pause, can show that this is a fresh start.
        if back_s < 0.0 {
            return Ok(Continuity::NewTrial);
        }
        if now.since(*came) > RESTART_PAUSE_S {
            return Ok(Continuity::NewClock);
        }
        Err(Refusal::OutOfOrder { seq: frame.seq, last: last.seq })
    }

    pub fn remember(&mut self, frame: &Frame, now: Arrival) {
        let is_in_play = frame.phase == Phase::Playing && frame.board.pacman.index().is_some();
        let pose = is_in_play.then(|| (frame.board.pacman, self.approaches.heading()));
        if self.trail.front().is_none_or(|(_, last_pose)| *last_pose != pose) {
            self.trail.truncate(TRAIL - 1);
            self.trail.push_front((frame.t, pose));
        }
        self.last = Some((frame.clone(), now));
        self.last_t = Some(frame.t);
    }
}
