//! What is on the display at one frame, in any task.

use std::sync::Arc;

use units::{GameTime, Label, Pixel};

/// The most objects in one frame.
pub const MOST_OBJECTS: usize = 1024;

/// The rig's word for a sort of object, such as "prey". Objects of one kind can share it, so it is cheap to copy.
pub type Kind = Arc<str>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Drawn,
    /// Still in the game, but not drawn. Its motion is followed, but it neither draws gaze nor is looked at.
    Hidden,
    /// A place that the game knows to matter, such as the way ahead. It may draw gaze, but is never reported.
    Hint,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// Follows one thing through a trial.
    pub id: Label,
    pub kind: Kind,
    /// Its centre on the display.
    pub at: Pixel,
    /// 0 where the rig gives none.
    pub radius_px: f64,
    pub visibility: Visibility,
}

impl Object {
    /// A point that is drawn.
    pub fn new(id: Label, kind: Kind, at: Pixel) -> Self {
        Self { id, kind, at, radius_px: 0.0, visibility: Visibility::Drawn }
    }
}

#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub t: GameTime,
    /// Whether ids start afresh here.
    pub starts_trial: bool,
    /// Nothing is learned from a frame that is not of play.
    pub is_playing: bool,
    pub objects: &'a [Object],
}
