//! An actor's way across its tile. A frame may give only the tile, but the actor really glides.

use units::GameTime;

use crate::{Direction, Tile};

/// The lab's actors cross a tile in 25 frames. Once one has crossed a tile, its own time is used.
const USUAL_CROSSING_S: f64 = 25.0 / 60.0;
/// Frames that are farther apart than this do not show when an actor came onto its tile.
const LONGEST_FRAME_S: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Glide {
    pub tile: Tile,
    /// The step that brought it there, unless it leapt or has not moved.
    pub step: Option<Direction>,
    pub entered: GameTime,
    pub crossing_s: f64,
}

impl Glide {
    /// Whether frames that are `elapsed_s` apart show how far across its tile an actor is.
    pub fn shows_in(elapsed_s: f64) -> bool {
        elapsed_s <= LONGEST_FRAME_S
    }

    /// Brings an actor's glide up to a frame that has it on `tile`.
    pub fn follow(glide: &mut Option<Self>, tile: Tile, t: GameTime) -> Self {
        let mut next = Self { tile, step: None, entered: t, crossing_s: USUAL_CROSSING_S };
        if let Some(last) = *glide {
            if last.tile == tile {
                return last;
            }
            let moved = tile.centre() - last.tile.centre();
            next.step = Direction::ALL.into_iter().find(|direction| direction.step().centre() == moved);
            // A wait at a wall, or a turn back, is no crossing.
            let took_s = t - last.entered;
            let was_crossing =
                last.step.is_some() && (0.1 * USUAL_CROSSING_S..2.0 * USUAL_CROSSING_S).contains(&took_s);
            next.crossing_s = if was_crossing { took_s } else { last.crossing_s };
        }
        *glide.insert(next)
    }

    /// How far across its tile it is: −½ at the edge that it came in by, and ½ at the one that it will leave by.
    pub fn progress(&self, t: GameTime) -> f64 {
        ((t - self.entered) / self.crossing_s).clamp(0.0, 1.0) - 0.5
    }
}
