//! What is known of each exit of a junction, as numbers near 1.
//!
//! A cue's place in its list gives a saved player's weights their meaning, so a change to any is a new format.

pub mod board;
pub mod gaze;
pub mod joystick;
mod scene;

use pacman::Direction;
use units::Point;

use crate::ahead::Ahead;
use crate::logit::Cue;

fn each_exit(value: impl Fn(usize) -> f32) -> Cue {
    std::array::from_fn(value)
}

/// 1 for the exit in `direction`, and 0 for the others.
fn only(direction: Option<Direction>) -> Cue {
    Direction::ALL.map(|exit| f32::from(Some(exit) == direction))
}

fn product(one: Cue, other: Cue) -> Cue {
    each_exit(|exit| one[exit] * other[exit])
}

fn scaled(cue: Cue, factor: f32) -> Cue {
    cue.map(|value| value * factor)
}

fn add(total: &mut Cue, cue: Cue, weight: f32) {
    *total = each_exit(|exit| total[exit] + weight * cue[exit]);
}

/// How far `offset` goes in the direction of each exit.
fn along_exits(offset: Point) -> Cue {
    [-offset.y, offset.y, -offset.x, offset.x].map(|tiles| tiles as f32)
}

/// The exits, as Pac-Man meets them. With no heading, every exit is to the side.
struct Bearings {
    straight: Cue,
    back: Cue,
    side: Cue,
}

impl Bearings {
    fn of(ahead: &Ahead) -> Self {
        let straight = only(ahead.heading);
        let back = only(ahead.heading.map(Direction::opposite));
        Self { straight, back, side: each_exit(|exit| 1.0 - straight[exit] - back[exit]) }
    }
}
