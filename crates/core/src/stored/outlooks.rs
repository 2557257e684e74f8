//! The outlook experiment, in format 1. These types are [frozen](super).

use pacman::{Direction, Tile};
use serde::{Deserialize, Serialize};
use units::{Arrival, GameTime, Label, Pixel};

use crate::outlooks::{self as live, maze_scene};

#[derive(Serialize, Deserialize)]
pub struct Outlooks {
    watcher: outlook::stored::Watcher,
    glides: [Option<Glide>; 3],
    expected_turn: Option<(Tile, Direction)>,
    last: Option<LastObjects>,
    last_t: Option<GameTime>,
    outlook_seq: u64,
}

#[derive(Serialize, Deserialize)]
struct Glide {
    tile: Tile,
    step: Option<Direction>,
    entered: GameTime,
    crossing_s: f64,
}

#[derive(Serialize, Deserialize)]
struct LastObjects {
    seq: u64,
    t: GameTime,
    trial: Label,
    came: Arrival,
}

impl From<live::Outlooks> for Outlooks {
    fn from(live::Outlooks { watcher, maze_scene, last, last_t, published }: live::Outlooks) -> Self {
        let glide = |pacman::Glide { tile, step, entered, crossing_s }| Glide { tile, step, entered, crossing_s };
        Self {
            watcher: watcher.into(),
            glides: maze_scene.glides.map(|actor| actor.map(glide)),
            expected_turn: maze_scene.expected_turn,
            last: last.map(|(live::ObjectsStamp { seq, t, trial }, came)| LastObjects { seq, t, trial, came }),
            last_t,
            outlook_seq: published,
        }
    }
}

impl From<Outlooks> for live::Outlooks {
    fn from(Outlooks { watcher, glides, expected_turn, last, last_t, outlook_seq }: Outlooks) -> Self {
        let glide = |Glide { tile, step, entered, crossing_s }| pacman::Glide { tile, step, entered, crossing_s };
        Self {
            watcher: watcher.into(),
            maze_scene: maze_scene::MazeScene::resume(glides.map(|actor| actor.map(glide)), expected_turn),
            last: last.map(|LastObjects { seq, t, trial, came }| (live::ObjectsStamp { seq, t, trial }, came)),
            last_t,
            published: outlook_seq,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Sprites {
    pacman_px: Option<Pixel>,
    ghosts_px: [Option<Pixel>; 2],
    hidden_ghosts: [bool; 2],
}

impl From<pacman::Sprites> for Sprites {
    fn from(pacman::Sprites { pacman_px, ghosts_px, hidden_ghosts }: pacman::Sprites) -> Self {
        Self { pacman_px, ghosts_px, hidden_ghosts }
    }
}

impl From<Sprites> for pacman::Sprites {
    fn from(Sprites { pacman_px, ghosts_px, hidden_ghosts }: Sprites) -> Self {
        Self { pacman_px, ghosts_px, hidden_ghosts }
    }
}
