//! How a frame relates to the one before it, in any task.

use gaze::RESTART_S;
use units::GameTime;

use crate::Refusal;

/// A frame that steps back after this long a pause comes from a game that has restarted.
const RESTART_PAUSE_S: f64 = 0.25;

#[derive(Clone, Copy, PartialEq)]
pub enum Continuity {
    SameTrial,
    NewTrial,
    /// The game's clock went back, so nothing can be measured across it.
    NewClock,
}

impl Continuity {
    /// For a frame at `t` that follows none. `last_t` is the last time that the game's clock was seen to read.
    pub fn of_first(last_t: Option<GameTime>, t: GameTime) -> Self {
        if last_t.is_some_and(|last_t| last_t > t) { Self::NewClock } else { Self::NewTrial }
    }
}

/// A frame's place in its stream.
pub struct Stamp {
    pub topic: &'static str,
    pub seq: u64,
    pub t: GameTime,
}

impl Stamp {
    /// For a frame that came `pause_s` after the last.
    pub fn after(
        &self,
        last_seq: u64,
        last_t: GameTime,
        has_same_labels: bool,
        pause_s: f64,
    ) -> Result<Continuity, Refusal> {
        let back_s = last_t - self.t;
        if back_s > RESTART_S || (back_s > 0.0 && !has_same_labels) {
            return Ok(Continuity::NewClock);
        }
        if !has_same_labels {
            return Ok(Continuity::NewTrial);
        }
        if self.seq > last_seq || (self.seq == last_seq && back_s <= 0.0) {
            return Ok(Continuity::SameTrial);
        }
        // The count went back under the same label. Only time, or a pause, can show that this is a fresh start.
        if back_s < 0.0 {
            return Ok(Continuity::NewTrial);
        }
        if pause_s > RESTART_PAUSE_S {
            return Ok(Continuity::NewClock);
        }
        Err(Refusal::OutOfOrder { topic: self.topic, seq: self.seq, last: last_seq })
    }
}
