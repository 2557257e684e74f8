//! As recordings keep it.

pub use crate::{Features, Filter};
