//! The condensed model: attention as a table of objects' values and of one maze's spatial maps.
//!
//! Each kind of object j has a value Vⱼ, and each junction has maps M over the patches. A tile T gets a weight
//! from each kind of object on it, in one of two forms:
//!
//! ```text
//! added:  weight(T) = Σⱼ (Vⱼ + M[j, junction, patch of T])
//! gain:   weight(T) = Σⱼ  Vⱼ × M[junction, patch of T]
//! ```
//!
//! The weights are then scaled to sum to 1, so an empty tile gets no attention. Objects do not interact, and the
//! maps hold only in the maze that they were made for. `gazecast-train` distils both forms from the network, and
//! stores them in the model file, with each entry of M as a byte b that stands for 2^(−b / 12).

use anyhow::{Result, ensure};
use pacman::{Board, CHANNELS, Maze, PATCHES, State, TILES, Tile, patch_of};
use serde::{Deserialize, Serialize};

use super::Map;

/// Every channel of a board but wall.
pub const KINDS: usize = CHANNELS / 2 - 1;
/// An entry of a map halves when its byte grows by this much.
const STEPS_PER_HALVING: f32 = 12.0;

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
    /// The form that is published.
    live: Form,
    /// V, for each form.
    values: [[f32; KINDS]; 2],
    /// M, for each form: by junction, then kind for the added form, then patch.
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
        let [added_maps, gain_maps] = &maps;
        let entries = junctions.len() * PATCHES;
        ensure!(added_maps.len() == entries * KINDS && gain_maps.len() == entries, "its maps have the wrong size");
        let values_are_usable = values.as_flattened().iter().all(|value| (1e-9..1e9).contains(value));
        ensure!(values_are_usable, "its values are not all positive and finite");
        Ok(Self { maze, junctions, live, values, maps })
    }

    pub fn live(&self) -> Form {
        self.live
    }

    /// `None` in any maze but the one that it was distilled in.
    pub fn map(&self, form: Form, maze: &Maze, junction: Tile, board: &Board) -> Option<Map> {
        let junction_number = self.junctions.iter().position(|&known| known == junction)?;
        if *maze != self.maze {
            return None;
        }
        let mut weights = vec![0.0; TILES];
        // A bit for each kind, so that an object which a frame lists twice counts once.
        let mut kinds_seen = [0u16; TILES];
        for (tile, channel) in State::channels(board) {
            let Some(index) = tile.index() else { continue };
            let kind = channel - 1;
            let kind_bit = 1 << kind;
            if kinds_seen[index] & kind_bit != 0 {
                continue;
            }
            kinds_seen[index] |= kind_bit;

            let value = self.values[form as usize][kind];
            weights[index] += match form {
                Form::Added => value + self.entry(form, junction_number * KINDS + kind, tile),
                Form::Gain => value * self.entry(form, junction_number, tile),
            };
        }
        Some(Map::normalised(weights))
    }

    /// M at the patch of `tile`, in one of a form's maps.
    fn entry(&self, form: Form, map_number: usize, tile: Tile) -> f32 {
        let byte = self.maps[form as usize][map_number * PATCHES + patch_of(tile)];
        (f32::from(byte) / -STEPS_PER_HALVING).exp2()
    }
}
