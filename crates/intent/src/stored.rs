//! A player's file, in format 1, and the follower as recordings keep it.
//!
//! **These types are frozen**, as are the cues that give a player's weights their meaning.

use std::collections::VecDeque;

use pacman::{Direction, Tile};
use serde::{Deserialize, Serialize};
use units::{Frozen, GameTime, Point, frozen};

use crate::cues::{board, joystick};
use crate::player::{self, CUES_WITH_JOYSTICK, CUES_WITHOUT_JOYSTICK, STAGES};
use crate::{Player, follower, learning, logit, trail};

const FORMAT: u32 = 1;
/// No play gives a weight or a variance as large as this. With the bounds on the cues, it keeps every score finite.
const LARGEST: f64 = 1e4;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FileError {
    #[error("it has format {0}, and this release reads format {FORMAT}")]
    Format(u32),
    #[error("it has the wrong number of weights")]
    Size,
    #[error("it has a weight or a variance that no play could give")]
    Weight,
}

#[derive(Serialize, Deserialize)]
pub struct PlayerFile {
    format: u32,
    #[serde(default)]
    name: String,
    turns: u64,
    habits: Logit,
    biases: Vec<(Place, Bias)>,
    blend: Logit,
    stages: Vec<Stage>,
}

impl From<Player> for PlayerFile {
    fn from(Player { name, turns, habits, biases, blend, stages }: Player) -> Self {
        Self {
            format: FORMAT,
            name,
            turns,
            habits: Frozen::freeze(habits),
            biases: biases.into_iter().map(|(place, bias)| (Place::freeze(place), Bias::freeze(bias))).collect(),
            blend: Frozen::freeze(blend),
            stages: Frozen::freeze(stages),
        }
    }
}

impl TryFrom<PlayerFile> for Player {
    type Error = FileError;

    fn try_from(file: PlayerFile) -> Result<Self, FileError> {
        file.check()?;
        Ok(Self {
            name: file.name,
            turns: file.turns,
            habits: file.habits.thaw(),
            biases: file.biases.into_iter().map(|(place, bias)| (place.thaw(), bias.thaw())).collect(),
            blend: file.blend.thaw(),
            stages: file.stages.thaw(),
        })
    }
}

impl PlayerFile {
    fn check(&self) -> Result<(), FileError> {
        if self.format != FORMAT {
            return Err(FileError::Format(self.format));
        }
        if self.stages.len() != STAGES {
            return Err(FileError::Size);
        }
        self.habits.check(board::COUNT)?;
        self.blend.check(2)?;
        for stage in &self.stages {
            stage.with_joystick.check(CUES_WITH_JOYSTICK)?;
            stage.without_joystick.check(CUES_WITHOUT_JOYSTICK)?;
        }
        self.biases.iter().try_for_each(|(_, bias)| check_values(&bias.mean, bias.variance.iter()))
    }
}

impl Logit {
    fn check(&self, count: usize) -> Result<(), FileError> {
        if self.weights.len() != count || self.covariance.len() != count * count {
            return Err(FileError::Size);
        }
        check_values(&self.weights, [].iter())?;
        check_values(&self.covariance, self.covariance.iter().step_by(count + 1))
    }
}

fn check_values<'a>(values: &[f64], mut variances: impl Iterator<Item = &'a f64>) -> Result<(), FileError> {
    let is_sound = values.iter().all(|value| value.abs() < LARGEST) && variances.all(|&v| v > 0.0 && v < LARGEST);
    if is_sound { Ok(()) } else { Err(FileError::Weight) }
}

#[derive(Serialize, Deserialize)]
pub struct Learning {
    settled: Player,
    recent: VecDeque<Lesson>,
}

impl Frozen<crate::Learning> for Learning {
    fn freeze(live: crate::Learning) -> Self {
        Self { settled: live.settled, recent: Frozen::freeze(live.recent) }
    }

    fn thaw(mut self) -> crate::Learning {
        // Only damage could give a lesson of another size.
        self.recent.retain(|lesson| lesson.evidence.board_cues.len() == board::COUNT);
        crate::Learning::resume(self.settled, self.recent.thaw())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Follower {
    trail: Trail,
    joystick: Joystick,
    last_t: Option<GameTime>,
    open: Vec<OpenTurn>,
}

impl Frozen<crate::Follower> for Follower {
    /// The two fields that are left out are worked out again at the next frame.
    fn freeze(crate::Follower { trail, joystick, last_t, open, shows_gliding: _, known: _ }: crate::Follower) -> Self {
        Self { trail: Frozen::freeze(trail), joystick: Frozen::freeze(joystick), last_t, open: Frozen::freeze(open) }
    }

    fn thaw(mut self) -> crate::Follower {
        self.open.retain(|turn| turn.near.is_none() || turn.evidence.board_cues.len() == board::COUNT);
        crate::Follower {
            trail: self.trail.thaw(),
            joystick: self.joystick.thaw(),
            last_t: self.last_t,
            open: self.open.thaw(),
            ..Default::default()
        }
    }
}

frozen! {
    struct Logit for logit::Logit {
        weights: Vec<f64>,
        covariance: Vec<f64>,
    }

    struct Stage for player::Stage {
        with_joystick: Logit,
        without_joystick: Logit,
    }

    struct Place for player::Place {
        junction: Tile,
        heading: Option<Direction>,
        exits: [bool; 4],
    }

    struct Bias for player::Bias {
        mean: [f64; 4],
        variance: [f64; 4],
    }

    struct Evidence for player::Evidence {
        place: Place,
        board_cues: Vec<[f32; 4]>,
        blend_cues: Option<[[f32; 4]; 2]>,
        stage_cues: [Option<Vec<[f32; 4]>>; 9],
    }

    struct Lesson for learning::Lesson {
        evidence: Evidence,
        exit: Direction,
        span: [GameTime; 2],
    }

    struct Trail for trail::Trail {
        glide: Option<Glide>,
        heading: Option<Direction>,
        tiles: VecDeque<Tile>,
        last_turn: Option<[Direction; 2]>,
        ghosts: [Option<[Tile; 2]>; 2],
        food_count: usize,
        steps_since_eating: Option<u16>,
        looks: VecDeque<Look>,
    }

    struct Glide for pacman::Glide {
        tile: Tile,
        step: Option<Direction>,
        entered: GameTime,
        crossing_s: f64,
    }

    struct Look for trail::Look {
        end: GameTime,
        seconds: f64,
        at: Point,
        pacman: Point,
    }

    struct Joystick for joystick::Joystick {
        now: Option<Direction>,
        last_push: Option<Direction>,
        steps_since: u16,
    }

    struct OpenTurn for follower::OpenTurn {
        evidence: Evidence,
        announced: Option<Announcement>,
        near: Option<Near>,
        entered_t: Option<GameTime>,
    }

    struct Announcement for follower::Announcement {
        attention_seq: u64,
        choice: [f64; 4],
        intent: [f64; 4],
    }

    struct Near for follower::Near {
        t: GameTime,
        intent: [f64; 4],
        has_joystick: bool,
    }
}
