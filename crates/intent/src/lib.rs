//! Which way the player will leave the next junction, from all that a rig knows.
//!
//! The network's `choice` sees the board alone, and is the same for every player. `intent` is three conditional logits
//! (McFadden 1974), one on top of another, each of which learns from every turn. For each exit e:
//!
//! ```text
//! habit(e)  ∝ exp( w·board cues(e) + this junction's own bias(e) )
//! board(e)  ∝ choice(e)^α · habit(e)^β                     or habit(e), where the network has not run
//! intent(e) ∝ board(e)^γ · exp( u·joystick cues(e) + v·gaze cues(e) )
//! ```
//!
//! γ, u and v are learned apart for each half tile of the way to the junction (a *stage*), since a joystick says little three tiles
//! before it and nearly everything on it. A cue that is missing is 0, and so says nothing.
//!
//! [`player`] has these equations, [`logit`] the rule of learning and [`cues`] the cues. [`follower`] goes from frames
//! to predictions and lessons.

mod ahead;
mod cues;
mod follower;
mod learning;
mod logit;
mod player;
mod settings;
pub mod stored;
#[cfg(test)]
mod tests;
mod trail;

pub use follower::{Announcement, Crossing, Follower, Intent, Sources};
pub use learning::{Learning, Lesson};
pub use player::Player;
pub use settings::IntentSettings;

/// A probability for each exit, in the order of [`pacman::Direction::ALL`]. A wall has 0.
pub type Chances = [f64; 4];
