//! How long a row is measured: for a time, and until it has enough answers.

use super::block::Block;

const LONGEST_TURN_S: f64 = 3.0;

/// What a row must have before it is done. It gets there in equal turns.
#[derive(Clone, Copy)]
pub struct Quota {
    seconds: f64,
    answers: usize,
    pub turn_s: f64,
}

impl Quota {
    /// `answers_hz` is the rate expected, and only sets the length of a turn.
    pub fn new(seconds: f64, answers: usize, answers_hz: f64) -> Self {
        let expected_s = seconds.max(answers as f64 / answers_hz);
        let turns = (expected_s / LONGEST_TURN_S).ceil();
        Self { seconds, answers, turn_s: expected_s / turns }
    }

    /// From 0 to 1. An answer that never came counts too, so that a server that fails cannot keep the run going.
    pub fn share_done(&self, blocks: &[Block]) -> f64 {
        // Rounding in the division must not cost a whole turn.
        let turns_wanted = (self.seconds / self.turn_s - 1e-9).ceil().max(1.0);
        let of_time = blocks.len() as f64 / turns_wanted;
        let asked: usize = blocks.iter().map(|block| block.answers.len() + block.unanswered).sum();
        let of_answers = if asked >= self.answers { 1.0 } else { asked as f64 / self.answers as f64 };
        of_time.min(of_answers)
    }
}

/// The row that is furthest behind and its share done, or `None` when all are done. Giving it the next turn spreads
/// every row's turns over the whole run.
pub fn furthest_behind(shares_done: impl Iterator<Item = f64>) -> Option<(usize, f64)> {
    shares_done.enumerate().filter(|&(_, share)| share < 1.0).min_by(|a, b| a.1.total_cmp(&b.1))
}
