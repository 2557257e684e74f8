//! Ids that follow nothing from frame to frame, and more kinds than can be learned.

use std::collections::{BTreeMap, VecDeque};

use outlook::{Kind, MOST_KINDS, Object};
use units::{GameTime, Label};

use super::Members;
use crate::ObjectsFrame;

/// A spot check picks this many ids, evenly from the list, and looks for them in the next frame.
const PICKED_IDS: usize = 8;
/// A rig that sends a frame only when the display changes may rightly have new objects in each.
const LONGEST_FRAME_S: f64 = 0.075;
/// Ids are judged over this many spot checks, which is 3 s.
const JUDGED: usize = 15;
/// Dots that live for three frames lose a third of their ids on each, and can still be followed.
const MOST_GONE_SHARE: f64 = 0.45;
/// Too many kinds are reported for this many seconds of play after one last found no room.
const STANDS_S: f64 = 60.0;

struct Awaited {
    t: GameTime,
    trial: Label,
    ids: Vec<Label>,
}

#[derive(Default)]
pub struct Ids {
    awaited: Option<Awaited>,
    /// The share of each spot check's ids that the next frame lacked, newest first.
    gone_shares: VecDeque<f64>,
}

impl Ids {
    pub fn await_in_next_frame(&mut self, frame: &ObjectsFrame) {
        if frame.objects.is_empty() {
            return;
        }
        let picked = frame.objects.iter().step_by(frame.objects.len().div_ceil(PICKED_IDS));
        let ids = picked.map(|object| object.id.clone()).collect();
        self.awaited = Some(Awaited { t: frame.t, trial: frame.trial.clone(), ids });
    }

    pub fn look_for_awaited(&mut self, frame: &ObjectsFrame) {
        let Some(Awaited { t, trial, ids }) = self.awaited.take() else { return };
        if frame.trial != trial || frame.t - t > LONGEST_FRAME_S || frame.objects.is_empty() {
            return;
        }
        let gone = ids.iter().filter(|&id| frame.objects.iter().all(|object| object.id != *id)).count();
        self.gone_shares.truncate(JUDGED - 1);
        self.gone_shares.push_front(gone as f64 / ids.len() as f64);
    }

    pub fn fault(&self) -> Option<String> {
        let gone_share = self.gone_shares.iter().sum::<f64>() / JUDGED as f64;
        if self.gone_shares.len() < JUDGED || gone_share <= MOST_GONE_SHARE {
            return None;
        }
        Some(format!(
            "{:.0}% of objects.id are new on every frame, so those objects' motion cannot be followed: \
             give each thing one id for the whole trial",
            100.0 * gone_share
        ))
    }
}

#[derive(Default)]
pub struct Kinds {
    /// As many as are learned, each with the seconds of play at which it was last seen.
    seen_s: BTreeMap<Kind, f64>,
    /// The last kind that found no room, and when.
    crowded_out: Option<(Kind, f64)>,
}

impl Kinds {
    pub fn observe(&mut self, played_s: f64, objects: &[Object], members: &Members) {
        let mut known = 0;
        for (kind, seen_s) in &mut self.seen_s {
            if members.contains_key(kind) {
                *seen_s = played_s;
                known += 1;
            }
        }
        if known == members.len() {
            return;
        }
        // The list is read, since the order of `members` is not the same from run to run.
        for Object { kind, .. } in objects {
            if self.seen_s.insert(kind.clone(), played_s).is_none() && self.seen_s.len() > MOST_KINDS {
                self.crowded_out = Some((kind.clone(), played_s));
                return self.forget_oldest();
            }
        }
    }

    fn forget_oldest(&mut self) {
        let oldest = self.seen_s.iter().min_by(|(_, a), (_, b)| a.total_cmp(b));
        if let Some(kind) = oldest.map(|(kind, _)| kind.clone()) {
            self.seen_s.remove(&kind);
        }
    }

    pub fn fault(&self, played_s: f64) -> Option<String> {
        let (kind, _) = self.crowded_out.as_ref().filter(|(_, then_s)| played_s - then_s < STANDS_S)?;
        Some(format!(
            "objects.kind has had more than the {MOST_KINDS} values that are learned, such as {kind:?}, so some \
             are forgotten or lumped together: let kind name a sort of thing, and id tell one from another"
        ))
    }
}
