//! The spans of game time that the experimenter has kept out of learning.

use std::collections::VecDeque;

use units::GameTime;

/// Beyond this many, the oldest span is forgotten.
const MOST_SPANS: usize = 256;

/// The spans in which gaze teaches nothing.
#[derive(Clone, Debug, Default)]
pub struct Exclusions {
    /// The last to be added is first.
    pub(crate) spans: VecDeque<[GameTime; 2]>,
}

impl Exclusions {
    pub fn add(&mut self, span: [GameTime; 2]) {
        self.spans.truncate(MOST_SPANS - 1);
        self.spans.push_front(span);
    }

    pub fn spans(&self) -> impl Iterator<Item = [GameTime; 2]> {
        self.spans.iter().copied()
    }

    /// Whether any span overlaps the time from `start` to `end`, ends included.
    pub fn touch(&self, start: GameTime, end: GameTime) -> bool {
        self.spans.iter().any(|&[from, to]| start <= to && end >= from)
    }
}
