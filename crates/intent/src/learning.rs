//! A player who is being learned, and whose last lessons can still be taken back.
//!
//! A rig often names an excluded span only after it. So two players are kept: the one in use, and one that lags it by
//! the recent lessons. To take a lesson back, the second learns the others again.

use std::collections::VecDeque;

use pacman::Direction;
use units::GameTime;

use crate::Player;
use crate::player::Evidence;

/// About three quarters of a minute of play.
const MOST_RECENT: usize = 16;

#[derive(Clone)]
pub struct Lesson {
    pub(crate) evidence: Evidence,
    pub(crate) exit: Direction,
    /// From his coming within a step of the junction until he had left it.
    pub span: [GameTime; 2],
}

#[derive(Clone)]
pub struct Learning {
    pub(crate) settled: Player,
    /// Oldest first.
    pub(crate) recent: VecDeque<Lesson>,
    /// `settled`, after the recent lessons.
    player: Player,
}

impl Learning {
    pub fn new(start: Player) -> Self {
        Self::resume(start, VecDeque::new())
    }

    pub(crate) fn resume(settled: Player, recent: VecDeque<Lesson>) -> Self {
        let mut player = settled.clone();
        for lesson in &recent {
            player.learn(&lesson.evidence, lesson.exit);
        }
        Self { settled, recent, player }
    }

    pub fn player(&self) -> &Player {
        &self.player
    }

    pub fn learn(&mut self, lesson: Lesson) {
        self.player.learn(&lesson.evidence, lesson.exit);
        self.recent.push_back(lesson);
        if self.recent.len() > MOST_RECENT
            && let Some(oldest) = self.recent.pop_front()
        {
            self.settled.learn(&oldest.evidence, oldest.exit);
        }
    }

    /// Takes back the recent lessons that overlap a span.
    pub fn unlearn(&mut self, [from, to]: [GameTime; 2]) {
        let is_clear = |lesson: &Lesson| lesson.span[1] < from || lesson.span[0] > to;
        if !self.recent.iter().all(is_clear) {
            let kept = self.recent.drain(..).filter(is_clear).collect();
            *self = Self::resume(self.settled.clone(), kept);
        }
    }

    /// Makes every lesson final, as when the clock that timed them has restarted.
    pub fn settle(&mut self) {
        self.settled = self.player.clone();
        self.recent.clear();
    }
}
