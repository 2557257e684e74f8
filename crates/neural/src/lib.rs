//! What the outlook's network and the landing's are both made of: one kind of layer, and the ways to
//! train it and to store it.

mod adam;
mod dense;
mod file;

pub use adam::{Adam, Plan};
pub use dense::{Dense, Row, add_scaled, randomise, rectified, rectified_sum};
pub use file::{FileError, from_bytes, to_bytes};
