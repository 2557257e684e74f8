//! What recent gaze says of each exit.
//!
//! Each cue is a fading mean over looks. With o the look's offset from the junction in tiles, and o(e) the part of that
//! along exit e:
//!
//! ```text
//! cue(e) = Σ (seconds / τ)·exp(−age / τ)·value(e)
//!
//! peek(e)    = tanh(o(e) / 2)·exp(−|o| / 6)           for a side exit: gaze leans into a turn before it is made
//! glance(e)  = o(e) / (|o| + 1)                       for a look that is away from Pac-Man
//! quarry(e)  = Σ exp(−distance² / 8)                  over the edible ghosts to which e is a shortest way
//! ```

use pacman::{Board, Maze};
use units::GameTime;

use super::{Bearings, add, along_exits, only, product};
use crate::ahead::Ahead;
use crate::logit::Cue;
use crate::trail::Look;

pub const COUNT: usize = 3;

/// τ
const FADE_S: f64 = 0.7;
/// A look within this distance of Pac-Man is on him.
const AWAY_TILES: f64 = 4.0;

pub fn cues<'a>(
    looks: impl Iterator<Item = &'a Look>,
    t: GameTime,
    maze: &Maze,
    board: &Board,
    ahead: &Ahead,
) -> [Cue; COUNT] {
    let side = Bearings::of(ahead).side;
    let mut peek = [0.0; 4];
    let mut glance = [0.0; 4];
    let mut quarry = [0.0; 4];
    for look in looks.filter(|look| look.end < t) {
        let age_s = t - look.end;
        let weight = (look.seconds / FADE_S * (-age_s / FADE_S).exp()) as f32;
        let offset = look.at - ahead.junction.centre();
        let distance_tiles = offset.length() as f32;

        let leaning = along_exits(offset).map(|tiles| (tiles / 2.0).tanh());
        add(&mut peek, product(leaning, side), weight * (-distance_tiles / 6.0).exp());
        if (look.at - look.pacman).length() > AWAY_TILES {
            add(&mut glance, along_exits(offset), weight / (distance_tiles + 1.0));
        }
        for ghost in board.ghosts.iter().flatten().filter(|ghost| ghost.mode.is_edible()) {
            let nearness = (-(look.at - ghost.tile.centre()).length_squared() / 8.0).exp() as f32;
            let way = maze.first_step(ahead.junction, ghost.tile).map(|(exit, _)| exit);
            add(&mut quarry, only(way), weight * nearness);
        }
    }
    [peek, glance, quarry]
}
