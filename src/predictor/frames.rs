//! Follows the stream of frames through trials, games, restarts and silences.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Predictor, Sink};
use crate::game::{ApproachEnd, Approaches, Direction, Frame, GameTime, Phase, Tile};
use crate::gaze::{Arrival, Exclusions, History, RESTART_S};

/// A frame that steps back after this long a pause comes from a game that has restarted.
const RESTART_PAUSE_S: f64 = 0.25;
/// With no frame for this long, the trial is over.
const SILENCE_S: f64 = 10.0;
/// Gaze later than this after the newest frame is not during play.
const PLAY_LASTS_S: f64 = 2.0;
const TRAIL: usize = 32;

/// Pac-Man's tile and heading, while he is in play and on the grid.
type Whereabouts = Option<(Tile, Option<Direction>)>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Play {
    last: Option<(Frame, Arrival)>,
    /// The last frame's time, which outlasts a reset so that a restart of the clock is still seen.
    last_t: Option<GameTime>,
    pub approaches: Approaches,
    /// The latest changes of his whereabouts, newest first, since gaze may come late.
    trail: VecDeque<(GameTime, Whereabouts)>,
}

/// How a frame relates to the one before.
#[derive(Clone, Copy, PartialEq)]
enum Continuity {
    SameTrial,
    NewTrial,
    /// The game's clock went back, so nothing can be measured across it.
    NewClock,
}

impl Play {
    pub fn frame(&self) -> Option<&Frame> {
        self.last.as_ref().map(|(frame, _)| frame)
    }

    /// The newest frame's time, and when it came.
    pub fn newest(&self) -> Option<(GameTime, Arrival)> {
        self.last.as_ref().map(|(frame, arrival)| (frame.t, *arrival))
    }

    pub fn last_t(&self) -> Option<GameTime> {
        self.last_t
    }

    pub fn is_under_way(&self) -> bool {
        self.approaches.heading().is_some()
    }

    pub fn forget_frames(&mut self) {
        (self.last, self.trail) = (None, VecDeque::new());
    }

    pub fn whereabouts(&self, t: GameTime) -> Whereabouts {
        self.frame().filter(|frame| t - frame.t < PLAY_LASTS_S)?;
        self.trail.iter().find(|&&(since, _)| since <= t)?.1
    }

    fn continuity(&self, frame: &Frame, now: Arrival) -> Result<Continuity, String> {
        let Some((last, arrival)) = &self.last else {
            let went_back = self.last_t.is_some_and(|last| last > frame.t);
            return Ok(if went_back { Continuity::NewClock } else { Continuity::NewTrial });
        };
        let same_trial = frame.trial == last.trial && frame.game == last.game && frame.maze == last.maze;
        let (back, paused) = (last.t - frame.t, now.since(*arrival) > RESTART_PAUSE_S);
        Ok(match () {
            () if back > RESTART_S || (back > 0.0 && !same_trial) => Continuity::NewClock,
            () if !same_trial => Continuity::NewTrial,
            () if frame.seq > last.seq || (frame.seq == last.seq && back <= 0.0) => Continuity::SameTrial,
            () if back < 0.0 => Continuity::NewTrial,
            () if paused => Continuity::NewClock,
            () => return Err(format!("seq {} is out of order: {} came before it", frame.seq, last.seq)),
        })
    }

    fn remember(&mut self, frame: &Frame, now: Arrival) {
        let in_play = frame.phase == Phase::Playing && frame.board.pacman.index().is_some();
        let whereabouts = in_play.then(|| (frame.board.pacman, self.approaches.heading()));
        if self.trail.front().is_none_or(|(_, last)| *last != whereabouts) {
            self.trail.truncate(TRAIL - 1);
            self.trail.push_front((frame.t, whereabouts));
        }
        (self.last, self.last_t) = (Some((frame.clone(), now)), Some(frame.t));
    }
}

impl Predictor {
    pub(super) fn take_frame(&mut self, now: Arrival, frame: &Frame, sink: Sink) -> Result<(), String> {
        let name = frame.maze.as_ref().unwrap_or(&self.settings.maze);
        let unknown = || format!("there is no maze named {name:?}; the mazes are {:?}", self.mazes().keys());
        let maze = Arc::clone(self.maze(name).ok_or_else(unknown)?);
        frame.board.check_pacman(&maze).map_err(|error| format!("{error} of maze {name:?}"))?;
        let continuity = self.memory.play.continuity(frame, now)?;

        // The gaze before this frame was on the last one, so it is learned from first.
        if continuity != Continuity::NewClock {
            self.learn_up_to(frame.t);
        }
        let new_game = self.frame().is_none_or(|last| last.game != frame.game);
        match (continuity, self.frame()) {
            (Continuity::SameTrial, Some(last)) => {
                let counted = frame.juice.zip(last.juice).map(|(now, before)| now - before);
                let drops = counted.unwrap_or_else(|| frame.board.juice_since(&last.board));
                self.memory.learner.reward(drops);
            }
            (Continuity::NewClock, _) => self.restart_clock(frame.t, sink),
            _ => self.end_trial(),
        }
        if new_game {
            self.start_game();
        }
        if frame.phase.ends_trial() {
            self.end_trial();
        } else {
            let mut ends = Vec::new();
            let approach = self.memory.play.approaches.advance(&maze, &frame.board, frame.t, &mut ends);
            self.take_ends(ends);
            if let Some(approach) = approach {
                self.predict(&maze, frame, approach, sink);
            }
        }
        self.memory.clocks.observe_game(frame.t, now);
        self.memory.play.remember(frame, now);
        self.guessed = 0;
        Ok(())
    }

    /// Forgets every time on the game's old clock. `t` is the first on the new one.
    fn restart_clock(&mut self, t: GameTime, sink: Sink) {
        self.finish(sink);
        let memory = &mut self.memory;
        // Gaze on the new clock may have overtaken this frame.
        let times = memory.history.newest().zip(memory.play.last_t);
        let gaze_has_restarted = times.is_some_and(|(gaze_t, old_t)| (gaze_t - t).abs() < (gaze_t - old_t).abs());
        if !gaze_has_restarted {
            memory.history = History::default();
            memory.held.clear();
            memory.last_gaze = None;
        }
        memory.exclusions = Exclusions::default();
        memory.learner.forget_times();
        self.apply_anchor(if gaze_has_restarted { t } else { GameTime(f64::INFINITY) });
    }

    pub(super) fn end_trial(&mut self) {
        let mut ends = Vec::new();
        self.memory.play.approaches.end_trial(&mut ends);
        self.take_ends(ends);
        self.close_filter_trial();
    }

    fn take_ends(&mut self, ends: Vec<ApproachEnd>) {
        for end in ends {
            self.memory.learner.turn(&end);
            self.memory.windows.iter_mut().for_each(|window| window.take_end(end));
        }
    }

    pub(super) fn notice_silence(&mut self, now: Arrival) {
        if self.memory.play.newest().is_some_and(|(_, arrival)| now.since(arrival) > SILENCE_S) {
            self.end_trial();
        }
    }
}
