//! When the next frame will come, judged by when the last ones did.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How many intervals are remembered, and how many it takes to trust them.
const MOST_INTERVALS: usize = 32;
const LEAST_INTERVALS: usize = 8;
/// Faster frames keep the caches warm by themselves.
const SHORTEST_PERIOD: Duration = Duration::from_millis(3);

#[derive(Default)]
pub struct Rhythm {
    /// When the last frame came, and the one before it.
    last: Option<Instant>,
    before_last: Option<Instant>,
    intervals: VecDeque<Duration>,
}

/// The span in which a frame usually comes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Due {
    pub earliest: Instant,
    pub latest: Instant,
    pub period: Duration,
}

impl Rhythm {
    pub fn note_frame(&mut self, came: Instant) {
        self.before_last = self.last.replace(came);
        if let Some(before) = self.before_last {
            self.intervals.truncate(MOST_INTERVALS - 1);
            self.intervals.push_front(came - before);
        }
    }

    pub fn next_frame(&self) -> Option<Due> {
        if self.intervals.len() < LEAST_INTERVALS {
            return None;
        }
        let mut sorted = Vec::from(self.intervals.clone());
        sorted.sort_unstable();
        let eighth = sorted.len() / 8;
        let period = sorted[sorted.len() / 2];
        let spread = sorted[sorted.len() - 1 - eighth] - sorted[eighth];

        // A frame that was held up on its way does not hold up the next. One that is much later has set a new beat.
        let last = self.last?;
        let on_the_beat = self.before_last? + period;
        let was_held_up = last > on_the_beat && last - on_the_beat < period / 4;
        let expected = if was_held_up { on_the_beat } else { last } + period;
        let due = Due { earliest: expected.checked_sub(spread / 2)?, latest: expected + spread, period };
        (period >= SHORTEST_PERIOD && spread < period / 4).then_some(due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When the frame after those at `times_ms` is due, in ms.
    fn due_ms(times_ms: impl IntoIterator<Item = u64>) -> Option<[u128; 2]> {
        let start = Instant::now();
        let mut rhythm = Rhythm::default();
        for ms in times_ms {
            rhythm.note_frame(start + Duration::from_millis(ms));
        }
        rhythm.next_frame().map(|due| [due.earliest, due.latest].map(|at| (at - start).as_millis()))
    }

    #[test]
    fn the_beat_outlasts_a_late_frame_and_starts_again_after_a_pause() {
        let steady = || (0..=20).map(|frame| 20 * frame);
        assert_eq!(due_ms(steady()), Some([420, 420]));
        assert_eq!(due_ms(steady().chain([423])), Some([440, 440]));
        assert_eq!(due_ms(steady().chain([907])), Some([927, 927]));
    }

    #[test]
    fn frames_that_are_few_ragged_or_in_a_flood_have_no_beat() {
        assert_eq!(due_ms([0, 20, 40]), None);
        assert_eq!(due_ms((0..30).map(|frame| frame * frame)), None);
        assert_eq!(due_ms(0..30), None);
    }
}
