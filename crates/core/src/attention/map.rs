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
        // Eight running sums, so that the processor can add them side by side.
        let mut sums = [0.0; 8];
        for chunk in weights.chunks(sums.len()) {
            for (sum, &weight) in sums.iter_mut().zip(chunk) {
                *sum += f64::from(weight);
            }
        }
        let total: f64 = sums.iter().sum();
        let scale = total.recip() as f32;
        for weight in &mut weights {
            *weight *= scale;
        }
        Self(weights)
    }

    /// The likeliest tile.
    pub fn peak(&self) -> Tile {
        let most = self.0.iter().copied().fold(0.0, f32::max);
        let index = self.0.iter().position(|&share| share == most);
        Tile::from_index(index.unwrap_or(0))
    }

    /// The mean information gain over a uniform guess, in bits, on the `tiles` that are on the grid.
    ///
    /// A tile's gain is log₂(P(tile) / (1 / TILES)).
    pub fn bits(&self, tiles: impl IntoIterator<Item = Tile>) -> Option<f64> {
        let mut total_bits = 0.0;
        let mut count = 0.0;
        for index in tiles.into_iter().filter_map(Tile::index) {
            let over_uniform = TILES as f32 * self.0[index];
            total_bits += f64::from(over_uniform.log2());
            count += 1.0;
        }
        (count > 0.0).then(|| total_bits / count)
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
            let floats: Vec<[u8; 4]> = self.0.iter().map(|share| share.to_le_bytes()).collect();
            serializer.serialize_bytes(floats.as_flattened())
        }
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return Vec::deserialize(deserializer).map(Self);
        }
        let bytes = serde_bytes::ByteBuf::deserialize(deserializer)?;
        let (floats, left_over) = bytes.as_chunks();
        if !left_over.is_empty() {
            return Err(D::Error::custom("a map's length is not a multiple of four bytes"));
        }
        Ok(Self(floats.iter().copied().map(f32::from_le_bytes).collect()))
    }
}
