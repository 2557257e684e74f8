//! Follows the stream of frames through trials, games and restarts.

use std::collections::VecDeque;

use pacman::{Approaches, Direction, Frame, Phase, Tile};
use units::{Arrival, GameTime};

use crate::Refusal;
use crate::continuity::{Continuity, Stamp};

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
        let Some((last, came)) = &self.last else { return Ok(Continuity::of_first(self.last_t, frame.t)) };
        let has_same_labels = frame.trial == last.trial && frame.game == last.game && frame.maze == last.maze;
        let stamp = Stamp { topic: "frame", seq: frame.seq, t: frame.t };
        stamp.after(last.seq, last.t, has_same_labels, now.since(*came))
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
