//! A lab log or a recording, as the steps that drive a predictor.

mod decode;
mod log;
mod recorded;
mod step;
mod warnings;

pub use self::decode::{command_input, decode_step};
pub use self::log::{Log, LogMaze, is_lab_log, log_rows, maze_name};
pub use self::recorded::{Recorded, is_recording};
pub use self::step::{Step, Steps};
pub use self::warnings::{warn_of_faults, warn_once};
