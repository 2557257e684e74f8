//! Says when input arrives and cannot be used, with the cause and the key to change.
//!
//! The predictor shows it every input, so the daemon and the offline commands reach the same
//! verdicts. It changes no prediction. A warning stands for as long as its fault does, and each
//! check waits out what is normal: a start, a pause between trials, a short look away.

mod coverage;
mod geometry;
mod pace;
mod senders;
mod stamps;
#[cfg(test)]
mod tests;
mod tiles;

use std::collections::BTreeMap;
use std::sync::Arc;

use gaze::{Batch, GazeView, Scene, Screen};
use pacman::{Frame, Maze, Phase};
use units::{Arrival, GameTime, Point, TrackerTime};

use self::coverage::Coverage;
use self::geometry::Geometry;
use self::senders::{Mark, Senders};
use self::stamps::Stamps;
use self::tiles::Tiles;
use crate::Settings;

/// Play goes on for this long with no gaze before that is reported.
const GAZE_SILENCE_S: f64 = 3.0;
/// Outside play, an input may be silent for this long: the rig is starting, or is between trials.
const PAUSE_S: f64 = 15.0;
/// A longer step from one frame to the next counts as only this much play.
const LONGEST_STEP_S: f64 = 0.5;
/// Play is under way for this long after one of its frames came.
const PLAY_LASTS_S: f64 = 1.0;

/// At most one warning of each kind stands at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    GameSilent,
    GazeSilent,
    SecondGameSender,
    SecondGazeSender,
    FrameStamps,
    GazeStamps,
    Clocks,
    GazeCoverage,
    Geometry,
    Tiles,
    DriftLimit,
    Anchor,
    Parameters,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub fault: Fault,
    pub text: String,
}

/// What only a live run knows: how long it has run, and how long ago each socket had any message.
#[derive(Clone, Copy)]
pub struct Sockets {
    pub uptime_s: f64,
    pub game_silence_s: Option<f64>,
    pub gaze_silence_s: Option<f64>,
}

#[derive(Default)]
pub(crate) struct Diagnosis {
    /// Seconds of play so far, by the game's clock.
    played_s: f64,
    last_frame: Option<(GameTime, Phase, Arrival)>,
    /// `played_s` when gaze last came.
    played_at_gaze_s: Option<f64>,
    game_senders: Senders,
    gaze_senders: Senders,
    stamps: Stamps,
    coverage: Coverage,
    geometry: Geometry,
    tiles: Tiles,
}

impl Diagnosis {
    /// Takes a frame, refused or not. `newest_gaze` is the newest sample's time on the game's clock.
    pub fn observe_frame(&mut self, now: Arrival, frame: &Frame, was_taken: bool, newest_gaze: Option<GameTime>) {
        self.tiles.observe_frame(now, frame, was_taken);
        if let Some((last_t, Phase::Playing, _)) = self.last_frame
            && frame.phase == Phase::Playing
        {
            self.played_s += (frame.t - last_t).clamp(0.0, LONGEST_STEP_S);
        }
        self.last_frame = Some((frame.t, frame.phase, now));
        self.game_senders.observe(Mark::of_frame(frame, now));
        self.stamps.observe_frame(now, frame, newest_gaze, self.played_s);
    }

    pub fn observe_gaze(&mut self, now: Arrival, gaze: &Batch, screen: Screen) {
        let Some(newest) = gaze.samples.last() else { return };
        self.played_at_gaze_s = Some(self.played_s);
        self.gaze_senders.observe(Mark::of_gaze(newest.t, now));
        self.stamps.observe_gaze(now, gaze);
        if self.last_frame.is_none() {
            self.coverage.observe_without_maze(now.seconds(), gaze);
        } else if self.is_playing(now) {
            self.coverage.observe(self.played_s, gaze, screen);
        }
    }

    pub fn observe_sync(&mut self, now: Arrival, game_t: GameTime, tracker_t: TrackerTime) {
        self.stamps.observe_sync(now, game_t, tracker_t);
    }

    /// Takes a `maze` command, with the maze that had its name before.
    pub fn observe_maze(&mut self, now: Arrival, replaced: Option<Arc<Maze>>) {
        self.tiles.observe_maze(now, replaced);
    }

    /// Takes steady gaze during play, as the tracker reported it.
    pub fn observe_look(&mut self, measured: Point, view: &Scene) {
        self.geometry.observe(measured, view);
    }

    fn is_playing(&self, now: Arrival) -> bool {
        self.last_frame.is_some_and(|(_, phase, came)| phase == Phase::Playing && now.since(came) < PLAY_LASTS_S)
    }

    /// The warnings that stand now. It is meant to be asked about once a second.
    pub fn review(
        &mut self,
        now: Arrival,
        sockets: Option<Sockets>,
        gaze: &GazeView,
        last_frame: Option<&Frame>,
        mazes: &BTreeMap<&str, &Maze>,
        settings: &Settings,
    ) -> Vec<Warning> {
        let second_game = self.game_senders.are_several(now);
        let second_gaze = self.gaze_senders.are_several(now);
        // Two senders' stamps, mixed, look like every other fault of a clock.
        let frame_stamps = self.stamps.frame_fault().filter(|_| !second_game);
        let gaze_stamps = self.stamps.gaze_fault().filter(|_| !second_gaze);
        let stamps_are_sound = !second_game && !second_gaze && frame_stamps.is_none() && gaze_stamps.is_none();
        let clock_fault = self.stamps.clock_fault(now, &gaze.clocks).filter(|_| stamps_are_sound);
        let found = [
            (Fault::GameSilent, sockets.and_then(|sockets| self.game_silence(sockets))),
            (Fault::GazeSilent, self.gaze_silence(sockets)),
            (Fault::SecondGameSender, second_game.then(|| second_sender("frames", "game"))),
            (Fault::SecondGazeSender, second_gaze.then(|| second_sender("gaze", "gaze"))),
            (Fault::FrameStamps, frame_stamps),
            (Fault::GazeStamps, gaze_stamps),
            (Fault::Clocks, clock_fault),
            (Fault::GazeCoverage, self.coverage.fault(settings.screen)),
            (Fault::Geometry, self.geometry.fault(settings.screen)),
            (Fault::Tiles, self.tiles.fault(last_frame, mazes, &settings.maze)),
            (Fault::DriftLimit, drift_beyond_limit(gaze, settings)),
            (Fault::Anchor, gaze.correction.anchor_failure().map(unused_anchor)),
        ];
        found.into_iter().filter_map(|(fault, text)| Some(Warning { fault, text: text? })).collect()
    }

    /// Whether the game has said that nothing is being played, so that any length of pause is normal.
    fn is_between_trials(&self) -> bool {
        self.last_frame.is_some_and(|(_, phase, _)| phase != Phase::Playing)
    }

    fn game_silence(&self, sockets: Sockets) -> Option<String> {
        let is_overdue = sockets.game_silence_s.unwrap_or(sockets.uptime_s) > PAUSE_S && !self.is_between_trials();
        is_overdue.then(|| silence("game", sockets.game_silence_s))
    }

    fn gaze_silence(&self, sockets: Option<Sockets>) -> Option<String> {
        let played_without_s = self.played_s - self.played_at_gaze_s.unwrap_or(0.0);
        let is_missed_in_play = played_without_s > GAZE_SILENCE_S;
        let Some(sockets) = sockets else {
            // A file with no gaze at all is no fault.
            let has_stopped = is_missed_in_play && self.played_at_gaze_s.is_some();
            return has_stopped.then(|| "gaze stops while play goes on".into());
        };
        let silence_s = sockets.gaze_silence_s.unwrap_or(sockets.uptime_s);
        let is_overdue = silence_s > PAUSE_S && !self.is_between_trials();
        let is_missed = is_missed_in_play && silence_s > GAZE_SILENCE_S;
        (is_overdue || is_missed).then(|| silence("gaze", sockets.gaze_silence_s))
    }
}

fn drift_beyond_limit(gaze: &GazeView, settings: &Settings) -> Option<String> {
    let length = gaze.correction.in_force(&settings.drift).beyond_limit()?;
    let limit = gaze.correction.limit_tiles(&settings.drift)?;
    Some(format!(
        "the drift is {length:.1} tiles, and only drift.limit_tiles = {limit} of it is corrected: \
         calibrate the tracker again"
    ))
}

fn unused_anchor(failure: &str) -> String {
    format!("the last anchor of the drift was not used: {failure}")
}

fn silence(socket: &str, silence_s: Option<f64>) -> String {
    match silence_s {
        Some(_) => format!("the {socket} socket has gone silent"),
        None => format!("the {socket} socket has had no message; check its endpoint, and that the rig connects to it"),
    }
}

fn second_sender(messages: &str, socket: &str) -> String {
    format!(
        "two streams of {messages} are taking turns, so there is a second sender on the {socket} socket; \
         stop the other program, or give this rig a sockets.{socket} of its own"
    )
}
