//! What the rig calls things.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The rig's name for a trial or a game.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Label {
    Number(i64),
    Text(String),
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// A value of the rig's own, such as a frame's `tag`. It is carried along unread, as the bytes that `wire` packs.
#[derive(Clone, Debug, PartialEq)]
pub struct Note(pub Vec<u8>);
