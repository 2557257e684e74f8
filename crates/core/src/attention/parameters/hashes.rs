//! The `model_sha256` of a parameters file: one hash as text, or a list of them.

use serde::{Deserialize, Serialize};

const MOST_MODELS: usize = 16;

/// Why a list of models cannot go into a parameters file.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ModelHashError {
    /// This text is not a SHA-256.
    #[error("model_sha256 {0:?} is not 64 hexadecimal digits")]
    Malformed(String),
    /// The list names more models than there is room for.
    #[error("one set of parameters can be for at most {MOST_MODELS} models")]
    TooMany,
}

/// The models that parameters were fitted with. Its size is fixed so that parameters can be copied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct ModelHashes {
    /// Each as its high and low halves.
    hashes: [[u128; 2]; MOST_MODELS],
    count: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "model_sha256 must be a SHA-256 in quotes, or a list of them")]
enum Written {
    One(String),
    Several(Vec<String>),
}

impl ModelHashes {
    pub const UNKNOWN: Self = Self { hashes: [[0; 2]; MOST_MODELS], count: 0 };

    /// Takes hashes in hexadecimal. One that is repeated counts once.
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Self, ModelHashError> {
        let mut models = Self::UNKNOWN;
        for text in texts {
            let hash = parse(text).ok_or_else(|| ModelHashError::Malformed(text.into()))?;
            if models.hashes[..models.count].contains(&hash) {
                continue;
            }
            if models.count == MOST_MODELS {
                return Err(ModelHashError::TooMany);
            }
            models.hashes[models.count] = hash;
            models.count += 1;
        }
        Ok(models)
    }

    pub fn is_unknown(&self) -> bool {
        self.count == 0
    }

    pub fn texts(&self) -> Vec<String> {
        self.hashes[..self.count].iter().map(|[high, low]| format!("{high:032x}{low:032x}")).collect()
    }
}

fn parse(text: &str) -> Option<[u128; 2]> {
    if text.len() != 64 || !text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return None;
    }
    let (high, low) = text.split_at(32);
    Some([u128::from_str_radix(high, 16).ok()?, u128::from_str_radix(low, 16).ok()?])
}

impl TryFrom<Written> for ModelHashes {
    type Error = ModelHashError;

    fn try_from(written: Written) -> Result<Self, ModelHashError> {
        match written {
            Written::One(text) => Self::new([text.as_str()]),
            Written::Several(texts) => Self::new(texts.iter().map(String::as_str)),
        }
    }
}

impl From<ModelHashes> for Written {
    fn from(models: ModelHashes) -> Self {
        match <[String; 1]>::try_from(models.texts()) {
            Ok([text]) => Self::One(text),
            Err(texts) => Self::Several(texts),
        }
    }
}
