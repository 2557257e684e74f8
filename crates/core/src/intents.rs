//! The experiment that predicts each turn from all that is known, and learns the player from it.
//!
//! The prediction itself is the `intent` crate's. This gives it frames and gaze, and decides what it may learn from.

use gaze::{DriftEstimate, Exclusions, Glimpse};
use intent::{Crossing, Follower, Intent, Learning, Lesson, Player, Sources};
use pacman::{Frame, Maze, Tile};
use units::GameTime;

use crate::Settings;
use crate::continuity::Continuity;
use crate::input::PlayerChange;
use crate::output::Attention;

#[derive(Clone, Default)]
pub struct Intents {
    pub follower: Follower,
    /// There is none, and no `intent`, if the settings have no player.
    pub learning: Option<Learning>,
    /// What the `player` command has said of learning. Until then the settings decide.
    pub commanded_to_learn: Option<bool>,
    /// Those of the newest input, which a snapshot leaves out.
    pub newest: Option<Intent>,
    pub crossings: Vec<Crossing>,
    pub lessons: Vec<Lesson>,
}

impl Intents {
    pub fn new(settings: &Settings) -> Self {
        let mut intents = Self::default();
        intents.forget_player(settings);
        intents
    }

    /// Goes back to the player that the run began with.
    pub fn forget_player(&mut self, settings: &Settings) {
        self.learning = settings.player.as_deref().cloned().map(Learning::new);
    }

    pub fn player(&self) -> Option<&Player> {
        self.learning.as_ref().map(Learning::player)
    }

    pub fn is_learning(&self, settings: &Settings) -> bool {
        self.commanded_to_learn.unwrap_or(settings.intent.learn)
    }

    pub fn change(&mut self, change: PlayerChange, settings: &Settings) {
        match change {
            PlayerChange::Freeze => self.commanded_to_learn = Some(false),
            PlayerChange::Learn => self.commanded_to_learn = Some(true),
            PlayerChange::Reset => self.forget_player(settings),
        }
    }

    pub fn start_input(&mut self) {
        self.newest = None;
        self.crossings.clear();
    }

    /// Gaze that is off the grid says nothing of a turn.
    pub fn take_glimpse(&mut self, glimpse: Glimpse, drift: &DriftEstimate) {
        let at = drift.remove(glimpse.at);
        if Tile::containing(at).index().is_some() {
            self.follower.take_look(at, glimpse.end, glimpse.seconds);
        }
    }

    pub fn advance(&mut self, frame: &Frame, maze: &Maze, continuity: Continuity, settings: &Settings) {
        if continuity != Continuity::SameTrial || frame.phase.ends_trial() {
            self.follower.end_trial();
        }
        if self.learning.is_none() || frame.phase.ends_trial() {
            return;
        }
        for (crossing, lesson) in self.follower.advance(frame, maze, settings.intent) {
            self.crossings.push(crossing);
            self.lessons.push(lesson);
        }
    }

    /// Adds the intent to a junction's prediction.
    pub fn announce(&mut self, attention: &mut Attention, frame: &Frame, maze: &Maze, settings: &Settings) {
        let Some(learning) = &self.learning else { return };
        let sources = Sources { frame, maze, player: learning.player(), settings: settings.intent };
        attention.intent = self.follower.announce(attention.seq, attention.heading, attention.choice, sources);
    }

    pub fn revise(&mut self, frame: &Frame, maze: &Maze, settings: &Settings) -> Option<Intent> {
        let learning = self.learning.as_ref().filter(|_| !frame.phase.ends_trial())?;
        let sources = Sources { frame, maze, player: learning.player(), settings: settings.intent };
        self.newest = self.follower.revise(sources);
        self.newest
    }

    /// Learns from the turns that the newest frame showed.
    pub fn learn(&mut self, exclusions: &Exclusions, settings: &Settings) {
        let is_learning = self.is_learning(settings);
        for lesson in self.lessons.drain(..) {
            let [start, end] = lesson.span;
            if let Some(learning) = &mut self.learning
                && is_learning
                && !exclusions.touch(start, end)
            {
                learning.learn(lesson);
            }
        }
    }

    pub fn exclude(&mut self, span: [GameTime; 2]) {
        if let Some(learning) = &mut self.learning {
            learning.unlearn(span);
        }
    }

    pub fn restart_clock(&mut self) {
        if let Some(learning) = &mut self.learning {
            learning.settle();
        }
    }
}
