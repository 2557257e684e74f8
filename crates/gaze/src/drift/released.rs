//! The drift as recordings store it. Release 0.1 kept `misses`, from Pac-Man alone, in the place of `looks`.

use std::collections::VecDeque;

use serde::Deserialize;
use units::{GameTime, Point};

use super::look::{Dwell, Look, Scene};
use super::{Drift, DriftEstimate, Prior};
use crate::warp::{Lesson, Warp};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredDrift {
    misses: Vec<Miss>,
    looks: VecDeque<Look>,
    estimate: DriftEstimate,
    warp: Warp,
    old_warp: Warp,
    anchor: Option<Prior>,
    is_established: Option<bool>,
    has_news: bool,
    gaze_dwell: Dwell,
    scene_dwell: Dwell,
}

#[derive(Deserialize)]
struct Miss {
    span: [GameTime; 2],
    /// The lesson's error, less the warp.
    at: Point,
    lesson: Lesson,
}

impl From<StoredDrift> for Drift {
    fn from(mut stored: StoredDrift) -> Self {
        for Miss { span, at, lesson } in stored.misses {
            stored.looks.push_back(Look {
                span: Some(span),
                measured: lesson.place + lesson.error,
                offset: stored.estimate.offset(),
                warp: lesson.error - at,
                view: Scene::new(lesson.place, Point::default(), []),
                lesson,
            });
        }
        Self {
            is_established: stored.is_established.unwrap_or(stored.estimate.is_settled()),
            looks: stored.looks,
            estimate: stored.estimate,
            warp: stored.warp,
            old_warp: stored.old_warp,
            anchor: stored.anchor,
            has_news: stored.has_news,
            gaze_dwell: stored.gaze_dwell,
            scene_dwell: stored.scene_dwell,
        }
    }
}
