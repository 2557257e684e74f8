//! The simplest account of a player's turns: how often he goes straight on, left, right or back.
//!
//! It keeps those counts n apart for each set of ways that is open, as he sees them:
//!
//! ```text
//! P(way) = (n(way) + ½) / Σ (n + ½)        over the open ways
//! ```

use intent::{Chances, Crossing};
use pacman::Direction;

const PRIOR_COUNT: f64 = 0.5;

/// A turn as the player sees it. The ways are straight on, left, back and right.
#[derive(Clone, Copy)]
pub struct Way {
    /// One bit for each way that was open.
    open: usize,
    taken: usize,
}

impl Way {
    pub fn of(crossing: &Crossing) -> Self {
        let mut way = Self { open: 0, taken: 0 };
        for (index, direction) in ways(crossing).into_iter().enumerate() {
            way.open |= usize::from(crossing.exits[direction as usize]) << index;
            if direction == crossing.exit {
                way.taken = index;
            }
        }
        way
    }
}

fn ways(crossing: &Crossing) -> [Direction; 4] {
    // An announced crossing always has a heading.
    let ahead = crossing.heading.unwrap_or(Direction::Up);
    [ahead, ahead.to_the_left(), ahead.opposite(), ahead.to_the_left().opposite()]
}

#[derive(Default)]
pub struct TurnRival {
    counts: [[u32; 4]; 16],
}

impl TurnRival {
    pub fn predict(&self, crossing: &Crossing) -> Chances {
        let counts = self.counts[Way::of(crossing).open];
        let mut weights = [0.0; 4];
        for (direction, count) in ways(crossing).into_iter().zip(counts) {
            if crossing.exits[direction as usize] {
                weights[direction as usize] = f64::from(count) + PRIOR_COUNT;
            }
        }
        let total: f64 = weights.iter().sum();
        weights.map(|weight| weight / total)
    }

    pub fn learn(&mut self, way: Way) {
        self.counts[way.open][way.taken] += 1;
    }

    pub fn unlearn(&mut self, way: Way) {
        self.counts[way.open][way.taken] -= 1;
    }
}
