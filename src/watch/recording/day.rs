//! Gathers a whole recording's trials, junctions, saccades and events, for the page's timeline and lists.

use std::collections::HashMap;

use anyhow::{Error, Result};
use files::joined::Spans;
use files::recording::Record;
use gaze::Screen;
use predictor::Event;
use serde::Serialize;
use units::{GameTime, Label};
use wire::Message;
use wire::output::{Output, Saccade};

use super::game_clock::GameClock;
use super::index::stop_s;
use super::rows::{EventRow, JunctionRow, SaccadeRow, TrialRow};
use crate::watch::saccades::Flight;

/// What the lists need of one record.
pub enum Content {
    Output(Output),
    /// Its time and its trial.
    Frame(GameTime, Label),
    Event(Event),
    Scene,
    Other,
}

impl Content {
    pub fn of(Record { topic, body, .. }: &Record) -> Result<Self> {
        if topic == "scene" {
            return Ok(Self::Scene);
        }
        if !Message::TOPICS.contains(&topic.as_ref()) {
            return Ok(Output::decode(topic, body)?.map_or(Self::Other, Self::Output));
        }
        Ok(match Message::decode(topic, body).map_err(Error::msg)? {
            Message::Frame(frame) => Self::Frame(frame.t, frame.trial),
            Message::Objects(frame) => Self::Frame(frame.t, frame.trial),
            Message::Event(event) => Self::Event(event),
            _ => Self::Other,
        })
    }
}

/// Each is in order of time.
#[derive(Default, Serialize)]
pub struct Lists {
    trials: Vec<TrialRow>,
    junctions: Vec<JunctionRow>,
    saccades: Vec<SaccadeRow>,
    events: Vec<EventRow>,
}

#[derive(Default)]
pub struct Day {
    lists: Lists,
    clock: GameClock,
    /// The newest saccade's messages, each with when it came, and the screen that they are on.
    flight: Flight<(f64, Saccade, Screen)>,
    has_scenes: bool,
}

impl Day {
    pub fn has_play(&self) -> bool {
        self.has_scenes || !self.lists.trials.is_empty()
    }

    pub fn take(&mut self, time_s: f64, content: Content, screen: &Screen) {
        match content {
            Content::Output(output) => self.take_output(time_s, output, screen),
            Content::Frame(frame_t, trial) => self.take_frame(time_s, frame_t, &trial),
            Content::Event(event) => self.lists.events.push(EventRow::new(time_s, event)),
            Content::Scene => self.has_scenes = true,
            Content::Other => {}
        }
    }

    fn take_output(&mut self, time_s: f64, output: Output, screen: &Screen) {
        let junctions = &mut self.lists.junctions;
        match output {
            Output::Attention(attention) => junctions.push(JunctionRow::new(time_s, *attention)),
            Output::Outcome(outcome) => {
                if let Some(row) = junctions.iter_mut().rfind(|row| row.seq == outcome.attention_seq) {
                    row.complete(outcome);
                }
            }
            Output::Saccade(message) => {
                if !self.flight.is_of(&message) {
                    self.end_saccade(Some(time_s));
                }
                self.flight.push(Saccade::clone(&message), (time_s, *message, *screen));
            }
            _ => {}
        }
    }

    /// `next_s` is when the next saccade's first message came.
    fn end_saccade(&mut self, next_s: Option<f64>) {
        let flight = std::mem::take(&mut self.flight);
        let halfway = flight.halfway();
        let messages: Vec<_> = flight.into_kept().collect();
        let Some((came_s, last, screen)) = messages.last() else { return };
        let (_, halfway, _) = &messages[halfway];
        self.lists.saccades.push(SaccadeRow::new(stop_s(*came_s, next_s), halfway, last, screen));
    }

    fn take_frame(&mut self, time_s: f64, frame_t: GameTime, trial: &Label) {
        let has_restarted = self.clock.add_frame(frame_t, time_s);
        let trial = trial.to_string();
        match self.lists.trials.last_mut() {
            Some(last) if last.trial == trial && !has_restarted => last.end = time_s,
            _ => self.lists.trials.push(TrialRow { at: time_s, end: time_s, trial }),
        }
    }

    pub fn into_lists(mut self) -> Lists {
        self.end_saccade(None);
        let Self { mut lists, clock, .. } = self;
        let excluded = excluded_by_epoch(&lists.events, &clock);
        let is_excluded = |came_s: f64, [start, end]: [GameTime; 2]| {
            excluded.get(&clock.epoch(came_s, start)).is_some_and(|spans| spans.touch(start, end))
        };
        let mut next_s = None;
        for row in lists.junctions.iter_mut().rev() {
            row.excluded = is_excluded(row.at, row.span);
            row.at = stop_s(row.at, next_s.replace(row.at));
        }
        for row in &mut lists.saccades {
            row.excluded = is_excluded(row.at, row.span);
        }
        for event in &mut lists.events {
            place_event(event, &clock, &lists.trials);
        }
        lists.events.sort_by(|one, other| one.at.total_cmp(&other.at));
        lists
    }
}

/// A rig may tell of an event long after it, so it goes where its own time falls among the frames.
fn place_event(event: &mut EventRow, clock: &GameClock, trials: &[TrialRow]) {
    let came_s = event.at;
    let epoch = clock.epoch(came_s, event.t);
    let place_s = clock.place_s(epoch, event.t).unwrap_or(came_s);
    let end_s = |end_t| clock.nearest_s(epoch, end_t).unwrap_or(came_s + (end_t - event.t));
    event.exclude_at = event.exclude.map(|span| span.map(end_s));
    let begun = trials.partition_point(|trial| trial.at <= place_s);
    event.trial = trials[..begun].last().map(|trial| trial.trial.clone());
    event.at = stop_s(place_s, None);
}

fn excluded_by_epoch(events: &[EventRow], clock: &GameClock) -> HashMap<usize, Spans> {
    let mut by_epoch: HashMap<usize, Vec<[GameTime; 2]>> = HashMap::new();
    for event in events {
        by_epoch.entry(clock.epoch(event.at, event.t)).or_default().extend(event.exclude);
    }
    by_epoch.into_iter().map(|(epoch, spans)| (epoch, Spans::new(spans))).collect()
}
