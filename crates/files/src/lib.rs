//! Everything that is read from or written to disk.

pub mod asc;
pub mod columns;
pub mod condensed;
pub mod config;
pub mod dataset;
pub mod diagnose;
pub mod game_files;
pub mod gaze_rate;
pub mod joined;
pub mod lablog;
pub mod marks;
mod mat;
mod mat_reader;
pub mod models;
pub mod npz;
pub mod output;
pub mod parameters;
pub mod pipeline;
pub mod playback;
pub mod player_file;
pub mod recording;
pub mod session;
pub mod sitting;
pub mod table;
pub mod text;
pub mod trials;
