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

/// The score of one prediction on the turns seen.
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

/// The scores of the junctions seen, in the form of `status.turns`. A daemon's own are of its whole run.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Totals {
    choice: Tally,
    intent: Tally,
    with_joystick: u32,
    /// The mean over the junctions that had gaze, and how many did.
    #[serde(skip)]
    pub bits: Option<f64>,
    #[serde(skip)]
    with_gaze: u32,
}

impl Totals {
    fn add(&mut self, open: &Verdict, outcome: &Outcome) {
        if let Some(exit) = outcome.direction {
            self.choice.add(open.choice, exit);
            if let Some(intent) = open.intent {
                self.intent.add(intent, exit);
            }
            self.with_joystick += u32::from(open.had_joystick);
        }
        if let Some(bits) = outcome.bits {
            self.with_gaze += 1;
            let mean = self.bits.get_or_insert(0.0);
            *mean += (bits - *mean) / f64::from(self.with_gaze);
        }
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
    /// These two are up to and including this one. The first is of `choice`, which older daemons do not score.
    so_far: Tally,
    #[serde(skip)]
    pub totals: Totals,
    #[serde(skip)]
    had_joystick: bool,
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
            totals: Totals::default(),
            had_joystick: attention.joystick_ok,
        }
    }
}

pub struct Score {
    /// Those still waiting for an outcome.
    open: Predictions<Verdict>,
    totals: Totals,
}

impl Default for Score {
    fn default() -> Self {
        Self { open: Predictions::at_most(MOST_OPEN), totals: Totals::default() }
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
        self.totals.add(&open, outcome);
        let totals = self.totals;
        Some(Verdict { went: outcome.direction, bits: outcome.bits, so_far: totals.choice, totals, ..open })
    }
}
