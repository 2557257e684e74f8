//! One video frame's game state.

use serde::{Deserialize, Serialize};
use units::{GameTime, Label, Note, Pixel};

use crate::{Board, Direction};

/// Whether play is running or paused, or how the trial ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    #[default]
    Playing,
    Frozen,
    Died,
    Won,
    Aborted,
}

impl Phase {
    pub fn ends_trial(self) -> bool {
        matches!(self, Self::Died | Self::Won | Self::Aborted)
    }
}

/// The whole state of the game at one video frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub seq: u64,
    pub t: GameTime,
    pub trial: Label,
    pub board: Board,
    pub sprites: Sprites,
    /// `None` at rest, or where the rig sends none.
    pub joystick: Option<Direction>,
    pub game: Option<Label>,
    pub phase: Phase,
    /// Drops so far in this trial, if the rig counts them.
    pub juice: Option<f64>,
    /// The maze's name.
    pub maze: Option<String>,
    pub tag: Option<Note>,
}

/// How the actors are drawn, where the rig says. Only outlooks read it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sprites {
    /// Their centres on the screen.
    pub pacman_px: Option<Pixel>,
    pub ghosts_px: [Option<Pixel>; 2],
    /// Still in the game, but not drawn.
    pub hidden_ghosts: [bool; 2],
}

impl Frame {
    /// A frame of play with none of the optional keys.
    pub fn new(seq: u64, t: GameTime, trial: Label, board: Board) -> Self {
        let sprites = Sprites::default();
        Self {
            seq,
            t,
            trial,
            board,
            sprites,
            joystick: None,
            game: None,
            phase: Phase::Playing,
            juice: None,
            maze: None,
            tag: None,
        }
    }
}
