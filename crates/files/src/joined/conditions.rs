//! What only the whole of a recording says about its junctions: which were stale, their events, and the excluded spans.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use gaze::RESTART_S;
use predictor::attention::{Map, WINDOW_S};
use units::{GameTime, Label};
use wire::output::{Attention, Output};

use super::epochs::Range;
use super::{Joined, RecordedEvent};
use crate::session::{self, Recorded, Step};

/// Spans closer than this are one. Neither a junction nor a whole glimpse fits between them.
const LEAST_GAP_S: f64 = 0.1;

/// Names the frame of a prediction. Unlike the prediction's `seq`, it is the same under any config.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FrameKey {
    pub epoch: usize,
    trial: Label,
    seq: u64,
    t_bits: u64,
}

impl FrameKey {
    pub fn of(attention: &Attention, epoch: usize) -> Self {
        Self { epoch, trial: attention.trial.clone(), seq: attention.frame_seq, t_bits: attention.frame_t.0.to_bits() }
    }
}

/// What the live run knew of a prediction.
#[derive(Clone, Default)]
pub struct Published {
    pub stale: bool,
    pub event_labels: BTreeSet<String>,
    /// When Pac-Man left the junction.
    pub left_t: Option<GameTime>,
}

/// The excluded spans of one epoch, in order and apart.
#[derive(Default)]
pub struct Spans(Vec<[GameTime; 2]>);

impl Spans {
    pub fn new(mut spans: Vec<[GameTime; 2]>) -> Self {
        spans.sort_by(|[first, _], [second, _]| first.0.total_cmp(&second.0));
        let mut merged: Vec<[GameTime; 2]> = Vec::new();
        for [from, to] in spans {
            match merged.last_mut() {
                Some([_, end]) if from - *end < LEAST_GAP_S => end.0 = end.0.max(to.0),
                _ => merged.push([from, to]),
            }
        }
        Self(merged)
    }

    pub fn all(&self) -> &[[GameTime; 2]] {
        &self.0
    }

    /// Whether any span shares a moment with the time from `start` to `end`.
    pub fn touch(&self, start: GameTime, end: GameTime) -> bool {
        let next = self.0.partition_point(|&[_, to]| to < start);
        self.0.get(next).is_some_and(|&[from, _]| from <= end)
    }

    /// Whether a span touches a prediction's window or its crossing.
    pub fn touch_junction(&self, frame_t: GameTime, left_t: Option<GameTime>) -> bool {
        self.touch(frame_t, frame_t + WINDOW_S) || left_t.is_some_and(|left_t| self.touch(frame_t, left_t))
    }

    /// At most `count` spans, half of them before `t` and half after.
    pub fn around(&self, t: GameTime, count: usize) -> &[[GameTime; 2]] {
        let next = self.0.partition_point(|&[_, to]| to < t);
        let start = next.saturating_sub(count / 2);
        let end = self.0.len().min(next + count / 2);
        &self.0[start..end]
    }
}

#[derive(Default)]
pub struct Conditions {
    published: HashMap<FrameKey, Published>,
    /// By epoch.
    spans: HashMap<usize, Spans>,
}

impl Conditions {
    /// A lab log has no events, and published nothing.
    pub fn read(path: &Path) -> Result<Self> {
        if !session::is_recording(path)? {
            return Ok(Self::default());
        }
        let steps = Recorded::open(path)?.map(|step| step.map(without_maps));
        let joined = Joined::read(steps)?;
        Ok(Self { published: published_by_frame(&joined), spans: spans_by_epoch(&joined, path) })
    }

    /// Another config may predict at a frame where the live run did not. That is not stale, and has no events.
    pub fn published(&self, frame: &FrameKey) -> Published {
        self.published.get(frame).cloned().unwrap_or_default()
    }

    pub fn spans(&self, epoch: usize) -> &Spans {
        static NONE: Spans = Spans(Vec::new());
        self.spans.get(&epoch).unwrap_or(&NONE)
    }
}

fn published_by_frame(joined: &Joined) -> HashMap<FrameKey, Published> {
    let mut published = HashMap::new();
    for junction in &joined.junctions {
        let frame = FrameKey::of(&junction.attention, junction.moment.epoch);
        let event_labels = junction.events.iter().map(|&place| joined.events[place].event.label.clone()).collect();
        published.insert(frame, Published { stale: junction.attention.stale, event_labels, left_t: junction.left_t() });
    }
    published
}

/// `path` names the recording in a warning.
fn spans_by_epoch(joined: &Joined, path: &Path) -> HashMap<usize, Spans> {
    let mut by_epoch = joined.saved_spans.clone();
    let mut doubtful = 0;
    for happening in &joined.events {
        let Some(span) = happening.event.exclude else { continue };
        let epochs = epochs_of(happening, span, joined);
        if epochs.len() > 1 {
            doubtful += 1;
        }
        for epoch in epochs {
            by_epoch.entry(epoch).or_default().push(span);
        }
    }
    if doubtful > 0 {
        tracing::warn!(
            "{}: {doubtful} excluded spans came near a restart of the game's clock and fit both sides of it, so \
             both are left out; an event's attention_seq says which side it means",
            path.display()
        );
    }
    by_epoch.into_iter().map(|(epoch, spans)| (epoch, Spans::new(spans))).collect()
}

/// The maps are nine tenths of a prediction's size, and are not needed here.
fn without_maps(mut step: Step) -> Step {
    if let Step::Published(Output::Attention(attention)) = &mut step {
        attention.condensed = None;
        for map in [&mut attention.rollout, &mut attention.forecast, &mut attention.forecast_tracker] {
            *map = Map::normalised(Vec::new());
        }
    }
    step
}

/// The epochs whose clock an event's span may be on. Events can come on the wrong side of a restart.
fn epochs_of(happening: &RecordedEvent, [from, to]: [GameTime; 2], joined: &Joined) -> Vec<usize> {
    let event = &happening.event;
    if let Some(junction) = event.attention_seq.and_then(|seq| joined.junction(seq)) {
        return vec![junction.moment.epoch];
    }
    let own = happening.moment.epoch;
    let Some(now) = happening.clock_t else { return vec![own] };
    let Some(own_range) = joined.epochs.range(own) else { return vec![own] };

    let reaches = |range: Range| to >= range.first && from <= range.last + WINDOW_S;
    let mut epochs = Vec::new();
    if reaches(own_range) {
        epochs.push(own);
    }
    // Early: it came after the old clock's last frame, stamped with the new clock's start.
    if let Some(next) = joined.epochs.range(own + 1) {
        let came_after_last_frame = now == own_range.last;
        let fits_new_start = event.t < own_range.last && event.t - next.first <= RESTART_S;
        if came_after_last_frame && fits_new_start && reaches(next) {
            epochs.push(own + 1);
        }
    }
    // Late: its stamp is ahead of this clock, and makes better sense as a time gone by on the old one.
    if own > 0
        && let Some(earlier) = joined.epochs.range(own - 1)
    {
        let ahead_s = event.t - now;
        let ago_s = (earlier.last - event.t).abs() + (now - own_range.first);
        let is_late = ahead_s > RESTART_S && (ago_s < ahead_s || !reaches(own_range));
        if is_late && reaches(earlier) {
            epochs.push(own - 1);
        }
    }
    if epochs.is_empty() { vec![own] } else { epochs }
}
