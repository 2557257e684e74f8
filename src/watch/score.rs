//! Counts the turns that were predicted right.

use files::joined::Predictions;
use pacman::{Direction, Tile};
use serde::Serialize;
use units::{GameTime, Pixel};
use wire::output::{Attention, Outcome, Output};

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

impl Verdict {
    fn awaiting_outcome(attention: &Attention) -> Self {
        let predicted = Direction::likeliest(&attention.choice);
        Self {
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
        }
    }
}

pub struct Score {
    /// Those still waiting for an outcome.
    open: Predictions<Verdict>,
    pub turns: u32,
    pub right: u32,
}

impl Default for Score {
    fn default() -> Self {
        Self { open: Predictions::at_most(MOST_OPEN), turns: 0, right: 0 }
    }
}

impl Score {
    /// Returns the verdict that an outcome completes.
    pub fn take(&mut self, output: &Output) -> Option<Verdict> {
        match output {
            Output::Attention(attention) => {
                self.open.add(attention, Verdict::awaiting_outcome(attention));
                None
            }
            Output::Outcome(outcome) => self.complete(outcome),
            _ => None,
        }
    }

    fn complete(&mut self, outcome: &Outcome) -> Option<Verdict> {
        let open = self.open.take(outcome.attention_seq)?;
        if let Some(exit) = outcome.direction {
            self.turns += 1;
            if exit == open.predicted {
                self.right += 1;
            }
        }
        Some(Verdict { went: outcome.direction, bits: outcome.bits, turns: self.turns, right: self.right, ..open })
    }
}
