//! An outlook model: the network's weights, the kinds that it knows, and its card.

use std::fmt;

use neural::FileError;
use serde::{Deserialize, Serialize};

use crate::Display;
use crate::network::Network;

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
        let weights = neural::to_bytes(&network.weights());
        Self { format: Model::FORMAT, name, card, kinds, weights }
    }
}

impl TryFrom<File> for Model {
    type Error = FileError;

    fn try_from(File { format, name, card, kinds, weights }: File) -> Result<Self, FileError> {
        if format != Self::FORMAT {
            return Err(FileError::Format(format));
        }
        let mut network = Network::zeros(kinds.len());
        let weights = neural::from_bytes(&weights, network.weights().len())?;
        network.set_weights(&weights);
        Ok(Self { name, card, kinds, network })
    }
}
