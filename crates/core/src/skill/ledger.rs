//! The newest scores, kept one by one so that a late exclusion can take them back.

use std::collections::VecDeque;

use units::GameTime;

/// Beyond this many, the oldest score is handed back.
const MOST_ENTRIES: usize = 4096;

pub struct Ledger<T> {
    /// Oldest first, each with its span of game time. Those of an earlier clock have none.
    entries: VecDeque<(Option<[GameTime; 2]>, T)>,
}

impl<T> Default for Ledger<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new() }
    }
}

impl<T> Ledger<T> {
    /// Returns the score that had to make room.
    pub fn add(&mut self, span: [GameTime; 2], score: T) -> Option<T> {
        let oldest = if self.entries.len() == MOST_ENTRIES { self.entries.pop_front() } else { None };
        self.entries.push_back((Some(span), score));
        oldest.map(|(_, score)| score)
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().rev().map(|(_, score)| score)
    }

    /// The newest `count` scores, if there are so many.
    pub fn newest(&self, count: usize) -> Option<impl Iterator<Item = &T>> {
        (self.entries.len() >= count).then(|| self.newest_first().take(count))
    }

    /// Drops the scores that overlap the span, ends included, and shows each to `dropped`.
    pub fn exclude(&mut self, [from, to]: [GameTime; 2], mut dropped: impl FnMut(&T)) {
        self.entries.retain(|(span, score)| {
            let is_touched = span.is_some_and(|[start, end]| start <= to && end >= from);
            if is_touched {
                dropped(score);
            }
            !is_touched
        });
    }

    /// No span on a new clock can mean the scores so far.
    pub fn restart_clock(&mut self) {
        self.entries.iter_mut().for_each(|(span, _)| *span = None);
    }
}
