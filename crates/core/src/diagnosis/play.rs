//! How much has been played. Checks count in seconds of play, so that a pause is no fault.

use units::{Arrival, GameTime};

use super::shown::Shown;

/// A longer step from one frame to the next counts as only this much play.
const LONGEST_STEP_S: f64 = 0.5;
/// Play is under way for this long after one of its frames came.
const PLAY_LASTS_S: f64 = 1.0;

#[derive(Clone, Copy)]
struct LastFrame {
    t: GameTime,
    is_playing: bool,
    came: Arrival,
}

#[derive(Default)]
pub struct PlayTime {
    /// By the game's clock.
    pub played_s: f64,
    last_frame: Option<LastFrame>,
}

impl PlayTime {
    pub fn observe(&mut self, now: Arrival, frame: &Shown) {
        let is_playing = frame.is_playing;
        if let Some(last) = self.last_frame
            && last.is_playing
            && is_playing
        {
            self.played_s += (frame.t - last.t).clamp(0.0, LONGEST_STEP_S);
        }
        self.last_frame = Some(LastFrame { t: frame.t, is_playing, came: now });
    }

    pub fn has_had_a_frame(&self) -> bool {
        self.last_frame.is_some()
    }

    pub fn is_under_way(&self, now: Arrival) -> bool {
        self.last_frame.is_some_and(|last| last.is_playing && now.since(last.came) < PLAY_LASTS_S)
    }

    /// Whether the game has said that nothing is being played, so that any length of pause is normal.
    pub fn is_between_trials(&self) -> bool {
        self.last_frame.is_some_and(|last| !last.is_playing)
    }
}
