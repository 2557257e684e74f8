//! The model of one player: the three logits of [the crate's equations](crate), and how a turn changes them.

use std::collections::BTreeMap;
use std::fmt;

use pacman::{Direction, Tile};
use serde::{Deserialize, Serialize};

use crate::cues::{board, gaze, joystick};
use crate::logit::{Cue, Exits, Logit, softmax};
use crate::{Chances, stored};

/// One for each half tile before the junction's middle. The last is for four tiles and more.
pub const STAGES: usize = 9;
/// ln board(e) and gaze's cues, which the joystick's follow where there is one.
pub const CUES_WITHOUT_JOYSTICK: usize = 1 + gaze::COUNT;
pub const CUES_WITH_JOYSTICK: usize = CUES_WITHOUT_JOYSTICK + joystick::COUNT;

/// How far a new player's weights may be from the built-in ones, as variances.
const HABIT_VARIANCES: [f64; board::COUNT] = two_sorts(0.3, board::OF_DIRECTION, 0.05);
const BLEND_VARIANCES: [f64; 2] = [0.03; 2];
const STAGE_VARIANCES: [f64; CUES_WITH_JOYSTICK] = two_sorts(0.01, 1, 0.2);
const BIAS_VARIANCE: f64 = 0.2;
/// A junction's bias never becomes surer than this, so that it can follow a change.
const LEAST_BIAS_VARIANCE: f64 = 0.02;
/// α and β for a new player. The network has seen all the play that they could be fitted to, so they were fitted with its
/// teacher in its place, on folds of the training file that neither the teacher nor the habits had seen.
const STRANGER_BLEND: [f64; 2] = [0.63, 0.39];
/// Added to a chance before its logarithm is taken, so that neither source can veto an exit.
const VETO_GUARD: f64 = 1e-3;
/// The share of `intent` that is spread evenly, for the slips that no cue foretells.
const LAPSE: f64 = 0.002;

/// `count` of `first`, and then `rest`.
const fn two_sorts<const N: usize>(first: f64, count: usize, rest: f64) -> [f64; N] {
    let mut values = [rest; N];
    let mut index = 0;
    while index < count {
        values[index] = first;
        index += 1;
    }
    values
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "stored::PlayerFile", into = "stored::PlayerFile")]
pub struct Player {
    pub name: String,
    /// How many of this player's turns it has learned from.
    pub turns: u64,
    /// w
    pub(crate) habits: Logit,
    pub(crate) biases: BTreeMap<Place, Bias>,
    /// α and β
    pub(crate) blend: Logit,
    pub(crate) stages: Vec<Stage>,
}

impl fmt::Debug for Player {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "player {:?}, of {} turns", self.name, self.turns)
    }
}

/// γ, u and v at one stage. A joystick explains away much of what gaze and the board say, so they have other weights
/// beside it. Those without it learn from every turn, and are ready if it fails.
#[derive(Clone, PartialEq)]
pub struct Stage {
    pub with_joystick: Logit,
    pub without_joystick: Logit,
}

/// A junction, as met from one side. Its exits tell most mazes' junctions apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub junction: Tile,
    pub heading: Option<Direction>,
    pub exits: Exits,
}

/// A leaning towards each exit of one place that no cue explains, with the doubt about it.
#[derive(Clone, Copy, PartialEq)]
pub struct Bias {
    pub mean: [f64; 4],
    pub variance: [f64; 4],
}

impl Bias {
    const UNKNOWN: Self = Self { mean: [0.0; 4], variance: [BIAS_VARIANCE; 4] };

    /// The step of [`Logit::learn`], for each exit by itself.
    fn learn(&mut self, chances: Chances, taken: usize) {
        for (exit, chance) in chances.into_iter().enumerate() {
            let precision = self.variance[exit].recip() + chance * (1.0 - chance);
            self.variance[exit] = precision.recip().max(LEAST_BIAS_VARIANCE);
            self.mean[exit] += self.variance[exit] * (f64::from(exit == taken) - chance);
        }
    }
}

/// What was known on the way to one junction. With the exit taken, it is a lesson.
#[derive(Clone)]
pub struct Evidence {
    pub place: Place,
    /// As they were on coming within a step of it.
    pub board_cues: Vec<Cue>,
    /// ln choice and ln habit, if the network ran.
    pub blend_cues: Option<[Cue; 2]>,
    /// Those of each stage's first frame.
    pub stage_cues: [Option<Vec<Cue>>; STAGES],
}

pub fn logarithm(chances: Chances) -> Cue {
    chances.map(|chance| (chance + VETO_GUARD).ln() as f32)
}

impl Player {
    /// One that knows nothing of anyone, from which [`Self::for_anyone`] is made.
    pub fn blank() -> Self {
        let by_board_alone = |count: usize| {
            let weights = two_sorts::<CUES_WITH_JOYSTICK>(1.0, 1, 0.0);
            let variances = two_sorts::<CUES_WITH_JOYSTICK>(0.02, 1, 3.0);
            Logit::new(weights[..count].into(), &variances)
        };
        let stage = Stage {
            with_joystick: by_board_alone(CUES_WITH_JOYSTICK),
            without_joystick: by_board_alone(CUES_WITHOUT_JOYSTICK),
        };
        Self {
            name: String::new(),
            turns: 0,
            habits: Logit::new(vec![0.0; board::COUNT], &[0.5; board::COUNT]),
            biases: BTreeMap::new(),
            blend: Logit::new(STRANGER_BLEND.into(), &BLEND_VARIANCES),
            stages: vec![stage; STAGES],
        }
    }

    /// A start for any player: these weights, held as loosely as befits a stranger, and no junction's bias.
    ///
    /// Logs have a row for each tile, and so teach only every other stage. Those between take their neighbours' mean.
    pub fn for_anyone(&self) -> Self {
        let between = |nearer: &Logit, farther: &Logit| {
            let means = nearer.weights.iter().zip(&farther.weights).map(|(nearer, farther)| (nearer + farther) / 2.0);
            Logit::new(means.collect(), &STAGE_VARIANCES)
        };
        let stage = |index: usize| {
            let nearer = &self.stages[index - index % 2];
            let farther = &self.stages[index + index % 2];
            Stage {
                with_joystick: between(&nearer.with_joystick, &farther.with_joystick),
                without_joystick: between(&nearer.without_joystick, &farther.without_joystick),
            }
        };
        Self {
            name: self.name.clone(),
            habits: Logit::new(self.habits.weights.clone(), &HABIT_VARIANCES),
            stages: (0..STAGES).map(stage).collect(),
            ..Self::blank()
        }
    }

    /// habit(e)
    pub(crate) fn habit(&self, place: Place, board_cues: &[Cue]) -> Chances {
        let scores = self.habits.scores(board_cues);
        let bias = self.biases.get(&place).unwrap_or(&Bias::UNKNOWN);
        softmax(std::array::from_fn(|exit| scores[exit] + bias.mean[exit]), place.exits)
    }

    /// board(e), where there is a `choice`.
    pub(crate) fn blended(&self, blend_cues: &[Cue; 2], exits: Exits) -> Chances {
        self.blend.chances(blend_cues, exits)
    }

    /// intent(e)
    pub(crate) fn intent(&self, stage: usize, stage_cues: &[Cue], exits: Exits) -> Chances {
        let Stage { with_joystick, without_joystick } = &self.stages[stage];
        let logit = if stage_cues.len() == CUES_WITH_JOYSTICK { with_joystick } else { without_joystick };
        let chances = logit.chances(stage_cues, exits);
        let even = softmax([0.0; 4], exits);
        std::array::from_fn(|exit| (1.0 - LAPSE) * chances[exit] + LAPSE * even[exit])
    }

    /// Each logit learns from what the one below it said at the time, which had not yet seen this turn.
    pub(crate) fn learn(&mut self, evidence: &Evidence, exit: Direction) {
        let Evidence { place, board_cues, blend_cues, stage_cues } = evidence;
        let taken = exit as usize;

        let habit = self.habit(*place, board_cues);
        self.habits.learn(board_cues, habit, taken, &HABIT_VARIANCES);
        self.biases.entry(*place).or_insert(Bias::UNKNOWN).learn(habit, taken);

        if let Some(cues) = blend_cues {
            let blended = self.blended(cues, place.exits);
            self.blend.learn(cues, blended, taken, &BLEND_VARIANCES);
        }
        for (stage, cues) in self.stages.iter_mut().zip(stage_cues) {
            let Some(cues) = cues else { continue };
            for logit in [&mut stage.with_joystick, &mut stage.without_joystick] {
                let Some(cues) = cues.get(..logit.weights.len()) else { continue };
                let chances = logit.chances(cues, place.exits);
                logit.learn(cues, chances, taken, &STAGE_VARIANCES);
            }
        }
        self.turns += 1;
    }
}
