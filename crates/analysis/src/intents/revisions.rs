//! Keeps each frame's intent until its junction is crossed.

use std::array::from_fn;

use intent::{Chances, Crossing, Intent};
use pacman::{Frame, Tile};
use units::{GameTime, Label, Note};

use super::{Said, Verdict, time_left_s};

/// A frame that is τ before the junction must count as such, however its time was rounded.
const ROUNDING_S: f64 = 1e-5;

pub struct Revision {
    pub t: GameTime,
    pub tag: Option<Note>,
    junction: Tile,
    chances: Chances,
}

/// Those of the approach that he is on, oldest first.
#[derive(Default)]
pub struct Revisions {
    kept: Vec<Revision>,
    /// The newest frame's trial and game.
    life: Option<(Label, Option<Label>)>,
}

impl Revisions {
    /// What was said in an earlier life is of no junction in this one.
    pub fn follow_life(&mut self, frame: &Frame) {
        let life = Some((frame.trial.clone(), frame.game.clone()));
        if self.life != life {
            *self = Self { kept: Vec::new(), life };
        }
    }

    /// Takes a frame's intent, and that of its `attention`. They are of two junctions only where those touch.
    pub fn add(&mut self, frame: &Frame, ahead: Option<Intent>, announced: Option<Intent>) {
        let junction = ahead.map(|intent| intent.junction);
        let is_on_it = junction == Some(frame.board.pacman);
        if !is_on_it {
            // He has turned away from any other junction.
            self.kept.retain(|revision| Some(revision.junction) == junction);
        }
        for Intent { junction, chances, .. } in announced.into_iter().chain(ahead) {
            self.kept.push(Revision { t: frame.t, tag: frame.tag.clone(), junction, chances });
        }
    }

    /// Gives up those of a junction that he has left.
    pub fn take(&mut self, junction: Tile) -> Vec<Revision> {
        self.kept.extract_if(.., |revision| revision.junction == junction).collect()
    }
}

/// At each time left τ, the prediction is the newest of those made at or before entered_t − τ.
pub fn judge(crossing: &Crossing, revisions: &[Revision]) -> Said {
    let by_time_left = from_fn(|point| {
        let is_in_time = |revision: &&Revision| crossing.entered_t - revision.t >= time_left_s(point) - ROUNDING_S;
        let newest = revisions.iter().rfind(is_in_time);
        newest.map_or(Verdict::NONE, |revision| Verdict::of(&revision.chances, crossing.exit))
    });
    let chances = crossing.announced.map_or(crossing.intent, |announced| announced.intent);
    Said { verdict: Verdict::of(&chances, crossing.exit), by_time_left }
}
