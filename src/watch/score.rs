//! Joins each prediction to its outcome, and keeps count.

use std::collections::VecDeque;

use pacman::{Direction, Tile};
use serde::Serialize;
use units::{GameTime, Pixel};
use wire::output::Output;

/// Predictions whose outcome was missed are forgotten after this many more.
const MOST_OPEN: usize = 64;

/// A prediction and what came of it.
#[derive(Clone, Copy, Serialize)]
pub struct Verdict {
    pub seq: u64,
    pub t: GameTime,
    pub junction: Tile,
    pub predicted: Direction,
    pub probability: f64,
    pub peak_px: Pixel,
    pub latency_us: f64,
    pub went: Option<Direction>,
    pub bits: Option<f64>,
    /// The counts up to and including this one.
    pub turns: u32,
    pub right: u32,
}

#[derive(Default)]
pub struct Score {
    open: VecDeque<Verdict>,
    pub turns: u32,
    pub right: u32,
}

impl Score {
    /// Returns the verdict that an outcome completes.
    pub fn take(&mut self, output: &Output) -> Option<Verdict> {
        match output {
            Output::Attention(attention) => {
                let predicted = Direction::likeliest(&attention.choice);
                self.open.truncate(MOST_OPEN - 1);
                self.open.push_front(Verdict {
                    seq: attention.seq,
                    t: attention.frame_t,
                    junction: attention.junction,
                    predicted,
                    probability: attention.choice[predicted as usize],
                    peak_px: attention.peak_px,
                    latency_us: attention.latency_us,
                    went: None,
                    bits: None,
                    turns: 0,
                    right: 0,
                });
                None
            }
            Output::Outcome(outcome) => {
                let open = self.open.remove(self.open.iter().position(|open| open.seq == outcome.attention_seq)?)?;
                self.turns += u32::from(outcome.direction.is_some());
                self.right += u32::from(outcome.direction == Some(open.predicted));
                Some(Verdict {
                    went: outcome.direction,
                    bits: outcome.bits,
                    turns: self.turns,
                    right: self.right,
                    ..open
                })
            }
            _ => None,
        }
    }
}
