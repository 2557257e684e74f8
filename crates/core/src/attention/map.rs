//! A probability for each tile or patch.

use std::ops::Deref;

use pacman::{TILES, Tile};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Row-major shares that sum to 1: 32×28 for tiles, or 16×14 for patches.
///
/// It is little-endian float32 bytes in MessagePack, and a flat list in JSON.
#[derive(Clone, Debug, PartialEq)]
pub struct Map(Vec<f32>);

// The `gazecast` library offers the type, and promises none of these.
#[doc(hidden)]
impl Map {
    /// Scales `weights` to sum to 1.
    pub fn normalised(mut weights: Vec<f32>) -> Self {
        let mut sums = [0.0; 8];
        for chunk in weights.chunks(sums.len()) {
            sums.iter_mut().zip(chunk).for_each(|(sum, &weight)| *sum += f64::from(weight));
        }
        let scale = sums.iter().sum::<f64>().recip() as f32;
        weights.iter_mut().for_each(|weight| *weight *= scale);
        Self(weights)
    }

    /// The likeliest tile.
    pub fn peak(&self) -> Tile {
        let most = self.0.iter().copied().fold(0.0, f32::max);
        Tile::from_index(self.0.iter().position(|&share| share == most).unwrap_or(0))
    }

    /// The mean information gain over a uniform guess, in bits, on the `tiles` that are on the grid.
    pub fn bits(&self, tiles: impl IntoIterator<Item = Tile>) -> Option<f64> {
        let gains =
            tiles.into_iter().filter_map(Tile::index).map(|index| f64::from((TILES as f32 * self.0[index]).log2()));
        let (sum, count) = gains.fold((0.0, 0.0), |(sum, count), gain| (sum + gain, count + 1.0));
        (count > 0.0).then(|| sum / count)
    }
}

impl Deref for Map {
    type Target = [f32];
    fn deref(&self) -> &[f32] {
        &self.0
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            // Widened, so that a reader of JSON gets the very numbers that a subscriber does.
            serializer.collect_seq(self.0.iter().copied().map(f64::from))
        } else {
            serializer
                .serialize_bytes(self.0.iter().map(|share| share.to_le_bytes()).collect::<Vec<_>>().as_flattened())
        }
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return Vec::deserialize(deserializer).map(Self);
        }
        match serde_bytes::ByteBuf::deserialize(deserializer)?.as_chunks() {
            (floats, []) => Ok(Self(floats.iter().copied().map(f32::from_le_bytes).collect())),
            _ => Err(D::Error::custom("a map's length is not a multiple of four bytes")),
        }
    }
}
