//! Everything that is read from or written to disk.

pub mod config;
pub mod dataset;
pub mod lablog;
pub mod npz;
pub mod recording;
pub mod session;
pub mod table;
pub mod text;
pub mod trials;
