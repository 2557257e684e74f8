//! Weights as a model's file holds them: little-endian 32-bit floats.

/// No fit gives a weight as large as this. With the bounds on the inputs, it keeps every output finite.
const LARGEST_WEIGHT: f32 = 50.0;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FileError {
    #[error("it has format {0}, and this release reads format 1")]
    Format(u32),
    #[error("it has {found} bytes of weights, and should have {expected}")]
    Size { found: usize, expected: usize },
    #[error("it has a weight that is not a number, or is far too large")]
    Weight,
}

pub fn to_bytes(weights: &[f32]) -> Vec<u8> {
    weights.iter().copied().flat_map(f32::to_le_bytes).collect()
}

/// Reads `count` weights.
pub fn from_bytes(bytes: &[u8], count: usize) -> Result<Vec<f32>, FileError> {
    let expected = count * size_of::<f32>();
    if bytes.len() != expected {
        return Err(FileError::Size { found: bytes.len(), expected });
    }
    let weights: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    if !weights.iter().all(|weight| weight.abs() < LARGEST_WEIGHT) {
        return Err(FileError::Weight);
    }
    Ok(weights)
}
