//! The condensed model: attention as a table of objects' values and of one maze's spatial maps.
//!
//! For an object j on tile T at a junction, the added form gives T the weight Vⱼ + M[j, junction, T],
//! and the gain form Vⱼ × M[junction, T]. `gazecast-train` distils both, and stores them in the model file.

use anyhow::{Result, ensure};
use pacman::{Board, CHANNELS, Maze, PATCHES, State, TILES, Tile, patch_of};
use serde::{Deserialize, Serialize};

use super::Map;

/// Every channel of a board but wall.
pub const KINDS: usize = CHANNELS / 2 - 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    Added,
    Gain,
}

#[derive(Clone)]
pub struct Condensed {
    maze: Maze,
    junctions: Vec<Tile>,
    live: Form,
    values: [[f32; KINDS]; 2],
    /// By junction, then kind for the added form, then patch.
    maps: [Vec<u8>; 2],
}

impl Condensed {
    pub const FORMS: [Form; 2] = [Form::Added, Form::Gain];

    /// `values` and `maps` are each in the order of [`Self::FORMS`].
    pub fn new(
        maze: Maze,
        junctions: Vec<Tile>,
        live: Form,
        values: [[f32; KINDS]; 2],
        maps: [Vec<u8>; 2],
    ) -> Result<Self> {
        let size = junctions.len() * PATCHES;
        ensure!(maps[0].len() == size * KINDS && maps[1].len() == size, "its maps have the wrong size");
        ensure!(
            values.as_flattened().iter().all(|value| (1e-9..1e9).contains(value)),
            "its values are not all positive and finite"
        );
        Ok(Self { maze, junctions, live, values, maps })
    }

    pub fn live(&self) -> Form {
        self.live
    }

    /// `None` in any maze but the one that it was distilled in.
    pub fn map(&self, form: Form, maze: &Maze, junction: Tile, board: &Board) -> Option<Map> {
        let junction = self.junctions.iter().position(|&known| known == junction).filter(|_| *maze == self.maze)?;
        let entry =
            |map: usize, tile| (f32::from(self.maps[form as usize][map * PATCHES + patch_of(tile)]) / -12.0).exp2();
        let (mut tiles, mut seen) = (vec![0.0; TILES], [0u16; TILES]);
        for (tile, channel) in State::channels(board) {
            let (Some(index), kind) = (tile.index(), channel - 1) else { continue };
            if seen[index] & 1 << kind == 0 {
                seen[index] |= 1 << kind;
                let value = self.values[form as usize][kind];
                tiles[index] += match form {
                    Form::Added => value + entry(junction * KINDS + kind, tile),
                    Form::Gain => value * entry(junction, tile),
                };
            }
        }
        Some(Map::normalised(tiles))
    }
}
