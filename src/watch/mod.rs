//! The viewer: a local web page that shows a running daemon, or any moment of a recording.
//!
//! Messages are folded into one [`View`](view::View) of fixed size, and the page asks for that whenever it is
//! ready to draw. Nothing is queued for a browser, so a slow one costs only its own frame rate.

mod live;
mod outlook;
mod recording;
mod saccades;
mod score;
mod server;
mod view;

pub use live::Live;
pub use recording::Recording;
pub use score::{Guess, Score, Verdict};
pub use server::{Server, Source};
