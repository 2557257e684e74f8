//! Sets each junction's predictions beside the turn that was taken.

use files::joined::Predictions;
use pacman::{Direction, Tile};
use serde::Serialize;
use units::{GameTime, Pixel};
use wire::output::{Attention, Outcome, Output};

/// Predictions whose outcome was missed are forgotten after this many more.
const MOST_OPEN: usize = 64;

/// The likeliest exit by one prediction.
#[derive(Clone, Copy, Serialize)]
pub struct Guess {
    pub exit: Direction,
    pub probability: f64,
    #[serde(skip)]
    chances: [f64; 4],
}

impl Guess {
    fn new(chances: [f64; 4]) -> Self {
        let exit = Direction::likeliest(&chances);
        Self { exit, probability: chances[exit as usize], chances }
    }
}

/// The score of `choice` on the turns seen, in the form of `status.turns`, which older daemons do not give.
#[derive(Clone, Copy, Default, Serialize)]
struct Tally {
    count: u32,
    accuracy: f64,
    log_loss: f64,
}

impl Tally {
    /// Each is a running mean: m ← m + (x − m) / n.
    fn add(&mut self, guess: Guess, went: Direction) {
        self.count += 1;
        let is_correct = f64::from(guess.exit == went);
        let loss_nats = -guess.chances[went as usize].ln();
        self.accuracy += (is_correct - self.accuracy) / f64::from(self.count);
        self.log_loss += (loss_nats - self.log_loss) / f64::from(self.count);
    }
}

/// A prediction and what came of it.
#[derive(Clone, Copy, Serialize)]
pub struct Verdict {
    pub seq: u64,
    pub t: GameTime,
    pub junction: Tile,
    pub choice: Guess,
    pub intent: Option<Guess>,
    pub peak_px: Pixel,
    pub latency_us: f64,
    pub went: Option<Direction>,
    pub bits: Option<f64>,
    /// Up to and including this one.
    so_far: Tally,
}

impl Verdict {
    fn awaiting_outcome(attention: &Attention) -> Self {
        Self {
            seq: attention.seq,
            t: attention.frame_t,
            junction: attention.junction,
            choice: Guess::new(attention.choice),
            intent: attention.intent.map(Guess::new),
            peak_px: attention.peak_px,
            latency_us: attention.latency_us,
            went: None,
            bits: None,
            so_far: Tally::default(),
        }
    }
}

pub struct Score {
    /// Those still waiting for an outcome.
    open: Predictions<Verdict>,
    so_far: Tally,
}

impl Default for Score {
    fn default() -> Self {
        Self { open: Predictions::at_most(MOST_OPEN), so_far: Tally::default() }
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
            self.so_far.add(open.choice, exit);
        }
        Some(Verdict { went: outcome.direction, bits: outcome.bits, so_far: self.so_far, ..open })
    }
}
