//! A landing model: the network's weights, and its card.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::network::Network;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "File", into = "File")]
pub struct Model {
    pub name: String,
    /// What it was fitted to and how.
    pub card: String,
    pub(crate) network: Network,
}

impl Model {
    const FORMAT: u32 = 1;

    pub fn weight_count(&self) -> usize {
        self.network.weights().len()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "landing model {:?}", self.name)
    }
}

/// Format 1. **This type is frozen**, as are the inputs, layers and outputs that give its weights their meaning.
#[derive(Serialize, Deserialize)]
struct File {
    format: u32,
    name: String,
    card: String,
    /// Little-endian 32-bit floats, in the order of [`Network::weights`].
    #[serde(with = "serde_bytes")]
    weights: Vec<u8>,
}

impl From<Model> for File {
    fn from(Model { name, card, network }: Model) -> Self {
        Self { format: Model::FORMAT, name, card, weights: neural::to_bytes(&network.weights()) }
    }
}

impl TryFrom<File> for Model {
    type Error = neural::FileError;

    fn try_from(File { format, name, card, weights }: File) -> Result<Self, Self::Error> {
        if format != Self::FORMAT {
            return Err(neural::FileError::Format(format));
        }
        let mut network = Network::zeros();
        network.set_weights(&neural::from_bytes(&weights, network.weights().len())?);
        Ok(Self { name, card, network })
    }
}
