//! An outlook model: the network's weights, the kinds that it knows, and its card.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Display;
use crate::network::Network;

/// No fit gives a weight as large as this. With the bounds on the inputs, it keeps every output finite.
const LARGEST_WEIGHT: f32 = 50.0;

/// A kind of object that the model was fitted to.
///
/// Many tasks have a "player" or a "target", and gaze treats each differently. So a kind counts as known only on a
/// screen of the size that it was met on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownKind {
    pub name: String,
    pub screen_px: [f64; 2],
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "File", into = "File")]
pub struct Model {
    pub name: String,
    /// What it was fitted to and how.
    pub card: String,
    pub(crate) kinds: Vec<KnownKind>,
    pub(crate) network: Network,
}

impl Model {
    pub const FORMAT: u32 = 1;

    pub fn kinds(&self) -> &[KnownKind] {
        &self.kinds
    }

    pub fn weight_count(&self) -> usize {
        self.network.clone().weights().len()
    }

    pub(crate) fn find_kind(&self, name: &str, display: &Display) -> Option<usize> {
        self.kinds.iter().position(|kind| kind.screen_px == display.size_px && kind.name == name)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "outlook model {:?}", self.name)
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    #[error("it has format {0}, and this release reads format 1")]
    Format(u32),
    #[error("it has {found} bytes of weights, and should have {expected}")]
    Size { found: usize, expected: usize },
    #[error("it has a weight that is not a number, or is far too large")]
    Weight,
}

/// Format 1. **This type is frozen**, as are the inputs, layers and outputs that give its weights their meaning.
#[derive(Serialize, Deserialize)]
struct File {
    format: u32,
    name: String,
    card: String,
    kinds: Vec<KnownKind>,
    /// Little-endian 32-bit floats, in the order of [`Network::weights`].
    #[serde(with = "serde_bytes")]
    weights: Vec<u8>,
}

impl From<Model> for File {
    fn from(Model { name, card, kinds, mut network }: Model) -> Self {
        let weights = network.weights().into_iter().flat_map(f32::to_le_bytes).collect();
        Self { format: Model::FORMAT, name, card, kinds, weights }
    }
}

impl TryFrom<File> for Model {
    type Error = ModelError;

    fn try_from(File { format, name, card, kinds, weights }: File) -> Result<Self, ModelError> {
        if format != Self::FORMAT {
            return Err(ModelError::Format(format));
        }
        let mut network = Network::zeros(kinds.len());
        let expected = network.weights().len() * size_of::<f32>();
        if weights.len() != expected {
            return Err(ModelError::Size { found: weights.len(), expected });
        }
        let weights: Vec<f32> = weights.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        if !weights.iter().all(|weight| weight.abs() < LARGEST_WEIGHT) {
            return Err(ModelError::Weight);
        }
        network.set_weights(&weights);
        Ok(Self { name, card, kinds, network })
    }
}
