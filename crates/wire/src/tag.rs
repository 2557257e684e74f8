//! The rig's own values: a frame's `tag` and an event's `data`.

use serde::{Deserialize, Serialize};
use units::Note;

/// Any MessagePack value. The predictor carries it unread, as a [`Note`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tag(pub rmpv::Value);

impl Tag {
    pub fn of(note: &Note) -> Self {
        let value = rmpv::decode::read_value(&mut note.0.as_slice());
        Self(value.expect("a note is made only from a value"))
    }
}

impl From<Note> for Tag {
    fn from(note: Note) -> Self {
        Self::of(&note)
    }
}

impl From<Tag> for Note {
    fn from(Tag(value): Tag) -> Self {
        let mut bytes = Vec::new();
        rmpv::encode::write_value(&mut bytes, &value).expect("writing to memory cannot fail");
        Self(bytes)
    }
}
