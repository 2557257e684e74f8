//! The config's `[intent]`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IntentSettings {
    /// Whether the model of the player learns from each turn.
    pub learn: bool,
    /// Whether the joystick is read, and whether gaze is.
    pub joystick: bool,
    pub gaze: bool,
}

impl Default for IntentSettings {
    fn default() -> Self {
        Self { learn: true, joystick: true, gaze: true }
    }
}
