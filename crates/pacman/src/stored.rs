//! As recordings keep it.

pub use crate::{ApproachEnd, Approaches, Board};
