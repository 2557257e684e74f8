//! Everything that is read from or written to disk.

pub mod asc;
pub mod columns;
pub mod config;
pub mod dataset;
pub mod joined;
pub mod lablog;
pub mod marks;
mod mat;
pub mod npz;
pub mod output;
pub mod recording;
pub mod session;
pub mod table;
pub mod text;
pub mod trials;
