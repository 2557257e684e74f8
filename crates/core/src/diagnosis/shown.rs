//! What the checks of time and of senders need from a frame of either sort.

use pacman::{Frame, Phase};
use units::{GameTime, Label, Pixel, Point};

use crate::ObjectsFrame;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Topic {
    #[default]
    Frame,
    Objects,
}

impl Topic {
    /// The key of its stamp, as the protocol names it.
    pub fn stamp_key(self) -> &'static str {
        match self {
            Self::Frame => "frame.t",
            Self::Objects => "objects.t",
        }
    }
}

pub struct Shown<'a> {
    pub topic: Topic,
    pub seq: u64,
    pub t: GameTime,
    pub trial: &'a Label,
    pub is_playing: bool,
    /// It changes when something moves. It is Pac-Man's tile, or the sum of the objects' places.
    pub pose: Point,
}

impl<'a> From<&'a Frame> for Shown<'a> {
    fn from(Frame { seq, t, trial, phase, board, .. }: &'a Frame) -> Self {
        let pose = board.pacman.centre();
        Self { topic: Topic::Frame, seq: *seq, t: *t, trial, is_playing: *phase == Phase::Playing, pose }
    }
}

impl<'a> From<&'a ObjectsFrame> for Shown<'a> {
    fn from(ObjectsFrame { seq, t, trial, phase, objects, .. }: &'a ObjectsFrame) -> Self {
        let mut pose = Point::default();
        for (index, object) in objects.iter().enumerate() {
            // Each has its own weight, so that two which move opposite ways do not cancel.
            let Pixel(x, y) = object.at;
            pose = pose + Point::new(x, y) * (index + 1) as f64;
        }
        Self { topic: Topic::Objects, seq: *seq, t: *t, trial, is_playing: *phase == Phase::Playing, pose }
    }
}
