//! A lab log or a recording, as the steps that drive a predictor.

mod decode;
mod log;
mod recorded;
mod step;
mod warnings;

pub use self::decode::{command_input, decode_step};
pub use self::log::{check_log, fitting_maze, log_rows, log_steps};
pub use self::recorded::{Recorded, is_recording};
pub use self::step::{Step, Steps};
pub use self::warnings::{warn_of_faults, warn_once};
