//! Says when input arrives and cannot be used, with the cause and the key to change.
//!
//! The predictor shows it every input, so the daemon and the offline commands reach the same
//! verdicts. It changes no prediction. A warning stands for as long as its fault does, and each
//! check waits out what is normal: a start, a pause between trials, a short look away.

mod coverage;
mod geometry;
mod objects;
mod pace;
mod play;
mod senders;
mod shown;
mod silence;
mod stamps;
#[cfg(test)]
mod tests;
mod tiles;

use std::collections::BTreeMap;
use std::sync::Arc;

use gaze::{Batch, GazeView, Scene, Screen};
use outlook::Display;
use pacman::{Frame, Maze};
use units::{Arrival, GameTime, Point, TrackerTime};

use self::coverage::Coverage;
use self::geometry::Geometry;
use self::objects::ObjectChecks;
use self::play::PlayTime;
use self::senders::{Mark, Senders};
use self::shown::{Shown, Topic};
use self::silence::Silence;
pub use self::silence::Sockets;
use self::stamps::Stamps;
use self::tiles::Tiles;
use crate::{ObjectsFrame, Settings};

/// Outside play, an input may be silent for this long: the rig is starting, or is between trials.
const PAUSE_S: f64 = 15.0;

/// At most one warning of each kind stands at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// No message comes on the game's socket.
    GameSilent,
    /// No gaze comes.
    GazeSilent,
    /// Two programs send frames.
    SecondGameSender,
    /// Two programs send gaze.
    SecondGazeSender,
    /// `frame.t` or `objects.t` stands still, or is not in seconds.
    FrameStamps,
    /// `gaze.t` stands still, or is not in seconds.
    GazeStamps,
    /// Gaze cannot be put at the right place on the game's clock.
    Clocks,
    /// Gaze is all lost, or is not on the maze or the screen.
    GazeCoverage,
    /// Where the player looks does not fit the config's `[screen]`, or fits the objects only upside down.
    Geometry,
    /// Where the player looks fits the game at no `[screen]` at all.
    GazeUnrelated,
    /// A frame's tiles do not fit its maze.
    Tiles,
    /// `objects` come, and the config does not give the screen's size or scale.
    ScreenUnset,
    /// The objects' places are not pixels on the screen.
    ObjectPlaces,
    /// The objects' ids change on every frame.
    ObjectIds,
    /// There are more kinds of object than are learned.
    ObjectKinds,
    /// The drift is longer than the experimenter allows to be corrected.
    DriftLimit,
    /// The last anchor of the drift could not be used.
    Anchor,
    /// The player's file could not be saved.
    PlayerFile,
    /// The parameters were fitted for another model.
    Parameters,
    /// A program has subscribed to `saccade`, and this gaze can show none.
    NoSaccades,
    /// The network predicts this player's turns little better than a simple rival.
    PoorTurns,
    /// The junction's forecast predicts this player's gaze little better than a simple rival.
    PoorForecast,
    /// The outlook does little better than "gaze stays".
    PoorOutlook,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub fault: Fault,
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Diagnosis {
    play: PlayTime,
    silence: Silence,
    game_senders: Senders,
    gaze_senders: Senders,
    stamps: Stamps,
    coverage: Coverage,
    geometry: Geometry,
    tiles: Tiles,
    /// That of the newest frame.
    topic: Topic,
    objects: ObjectChecks,
}

impl Diagnosis {
    /// Takes a frame, refused or not. `newest_gaze` is the newest sample's time on the game's clock.
    pub fn observe_frame(&mut self, now: Arrival, frame: &Frame, was_taken: bool, newest_gaze: Option<GameTime>) {
        self.observe_shown(now, &frame.into(), newest_gaze);
        self.tiles.observe_frame(now, frame, was_taken);
    }

    /// The same for a frame of any task.
    pub fn observe_objects(
        &mut self,
        now: Arrival,
        frame: &ObjectsFrame,
        newest_gaze: Option<GameTime>,
        display: &Display,
    ) {
        let shown = Shown::from(frame);
        self.observe_shown(now, &shown, newest_gaze);
        if shown.is_playing {
            self.objects.observe_frame(self.play.played_s, frame, display);
        }
    }

    fn observe_shown(&mut self, now: Arrival, frame: &Shown, newest_gaze: Option<GameTime>) {
        if frame.topic != self.topic {
            // The rig has gone on to another task, and the last one's places say nothing of this one's.
            self.topic = frame.topic;
            self.coverage = Coverage::default();
            self.geometry = Geometry::default();
            self.objects = ObjectChecks::default();
        }
        self.play.observe(now, frame);
        self.game_senders.observe(Mark::of_frame(frame, now));
        self.stamps.observe_frame(now, frame, newest_gaze, self.play.played_s);
    }

    pub fn observe_gaze(&mut self, now: Arrival, gaze: &Batch, screen: Screen) {
        let Some(newest) = gaze.samples.last() else { return };
        self.silence.observe_gaze(&self.play);
        self.gaze_senders.observe(Mark::of_gaze(newest.t, now));
        self.stamps.observe_gaze(now, gaze);
        if !self.play.has_had_a_frame() {
            self.coverage.observe_without_frames(now.seconds(), gaze);
        } else if self.play.is_under_way(now) {
            self.coverage.observe(self.play.played_s, gaze, (self.topic == Topic::Frame).then_some(screen));
            self.objects.observe_gaze(gaze);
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
    pub fn observe_look(&mut self, measured: Point, scene: &Scene) {
        self.geometry.observe(measured, scene);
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
        let mut warnings = Vec::new();
        let mut report = |fault: Fault, text: Option<String>| {
            if let Some(text) = text {
                warnings.push(Warning { fault, text });
            }
        };
        report(Fault::GameSilent, silence::game_fault(&self.play, sockets));
        report(Fault::GazeSilent, self.silence.gaze_fault(&self.play, sockets));

        let has_second_game = self.game_senders.are_several(now);
        let has_second_gaze = self.gaze_senders.are_several(now);
        if has_second_game {
            report(Fault::SecondGameSender, Some(second_sender("frames", "game")));
        }
        if has_second_gaze {
            report(Fault::SecondGazeSender, Some(second_sender("gaze", "gaze")));
        }

        // Two senders' stamps, mixed, look like every other fault of a clock.
        let frame_stamps = if has_second_game { None } else { self.stamps.frame_fault() };
        let gaze_stamps = if has_second_gaze { None } else { self.stamps.gaze_fault() };
        let stamps_are_sound = !has_second_game && !has_second_gaze && frame_stamps.is_none() && gaze_stamps.is_none();
        report(Fault::FrameStamps, frame_stamps);
        report(Fault::GazeStamps, gaze_stamps);
        // Asked even when it will not be reported, since it notes how the clocks stood after the last pair.
        let clock_fault = self.stamps.clock_fault(now, &gaze.clocks);
        if stamps_are_sound {
            report(Fault::Clocks, clock_fault);
        }

        let coverage = self.coverage.fault(settings.screen);
        match self.topic {
            Topic::Frame => {
                report(Fault::GazeCoverage, coverage);
                let geometry = self.geometry.fault(settings.screen);
                report(if self.geometry.is_unrelated() { Fault::GazeUnrelated } else { Fault::Geometry }, geometry);
                report(Fault::Tiles, self.tiles.fault(last_frame, mazes, &settings.maze));
            }
            Topic::Objects => {
                let display = settings.display();
                report(Fault::GazeCoverage, coverage.or_else(|| self.objects.gaze_fault(&display)));
                for (fault, text) in self.objects.faults(self.play.played_s, settings.screen, &display) {
                    report(fault, text);
                }
            }
        }
        report(Fault::DriftLimit, drift_beyond_limit(gaze, settings));
        report(Fault::Anchor, gaze.correction.anchor_failure().map(unused_anchor));
        warnings
    }
}

fn drift_beyond_limit(gaze: &GazeView, settings: &Settings) -> Option<String> {
    let length = gaze.correction.in_force(&settings.drift).beyond_limit_tiles()?;
    let limit = gaze.correction.limit_tiles(&settings.drift)?;
    Some(format!(
        "the drift is {length:.1} tiles, and only drift.limit_tiles = {limit} of it is corrected: \
         calibrate the tracker again"
    ))
}

fn unused_anchor(failure: &str) -> String {
    format!("the last anchor of the drift was not used: {failure}")
}

fn second_sender(messages: &str, socket: &str) -> String {
    format!(
        "two streams of {messages} are taking turns, so there is a second sender on the {socket} socket; \
         stop the other program, or give this rig a sockets.{socket} of its own"
    )
}
