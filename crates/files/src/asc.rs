//! EyeLink ASC files, as `edf2asc` writes them, read a line at a time. See `docs/asc.md`.
//!
//! Only the leading columns of a sample are trusted: the time, then x, y and pupil for each eye.
//! What follows them varies, and may not match the header. A damaged line is counted and skipped.

mod align;
mod axes;
mod batch;
mod flips;
mod header;
mod item;
mod lines;
mod message;
mod pairing;
mod play;
mod reader;
mod settings;
mod spool;
mod summary;
mod timing;
mod trials;
mod words;

pub use self::header::Header;
pub use self::item::{Eye, Item, Reading, Sample};
pub use self::play::{check_pair, gaze_steps, log_steps};
pub use self::reader::{Damage, Reader};
pub use self::settings::Settings;
pub use self::summary::{Summary, is_asc};
pub(crate) use self::timing::median;
