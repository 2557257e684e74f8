//! The simulated player's hand: it pushes the joystick some tenths of a second before each turn, and then lets go.
//!
//! Play runs a little ahead of the frame that is shown, and each turn's push is written into the frames that lead up to
//! it. The hand has random numbers of its own, so play is the same with it as without.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use rand::prelude::*;
use rand_pcg::Pcg64;

use crate::{Direction, Frame};

/// From the push to the first frame past the turn's tile. He passes that tile's middle 12 frames before, so the
/// push comes 0.2 to 0.9 s before he turns.
const LEAD_FRAMES: RangeInclusive<usize> = 24..=66;
/// How much longer the push is held.
const HOLD_FRAMES: RangeInclusive<usize> = 1..=20;
/// How far play must be ahead.
pub const FORESIGHT_FRAMES: usize = *LEAD_FRAMES.end();

pub struct Hand {
    rng: Pcg64,
    heading: Direction,
    frames_since_turn: usize,
    hold_frames: usize,
}

impl Hand {
    pub fn new(heading: Direction, seed: u64) -> Self {
        Self { rng: Pcg64::seed_from_u64(!seed), heading, frames_since_turn: 0, hold_frames: 0 }
    }

    /// Adds the newest frame of play, in which Pac-Man has `heading`, to those that are still to be shown.
    pub fn add(&mut self, mut frame: Frame, heading: Direction, coming: &mut VecDeque<Frame>) {
        if heading == self.heading {
            self.frames_since_turn += 1;
        } else {
            // A push cannot begin before the last turn is made.
            let lead_frames = self.rng.random_range(LEAD_FRAMES).min(self.frames_since_turn);
            let leading = coming.iter_mut().rev().take(lead_frames);
            for earlier in leading.filter(|earlier| earlier.trial == frame.trial) {
                earlier.joystick = Some(heading);
            }
            self.heading = heading;
            self.frames_since_turn = 0;
            self.hold_frames = self.rng.random_range(HOLD_FRAMES);
        }
        frame.joystick = (self.frames_since_turn < self.hold_frames).then_some(heading);
        coming.push_back(frame);
    }
}
