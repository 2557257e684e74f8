//! How well `intent` predicts the exit taken, and how early.
//!
//! [`study`] plays a file through the predictor, which learns from a turn only after it has predicted it. [`revisions`]
//! keeps what was said of each junction on the way there. [`scores`], [`time_left`] and [`unannounced`] sum that up.

mod revisions;
mod score;
mod scores;
mod study;
mod time_left;
mod unannounced;

use std::collections::HashMap;

use intent::Chances;
use pacman::Direction;
use predictor::Trace;
use units::{Label, Note};

pub use self::scores::scores;
pub(crate) use self::study::play;
pub use self::time_left::time_left;
pub use self::unannounced::unannounced;

/// The times left to the junction at which intent is scored are 0, 0.1 … 2 s.
const TIMES_LEFT: usize = 21;

fn time_left_s(point: usize) -> f64 {
    point as f64 / 10.0
}

/// What one prediction was worth.
#[derive(Clone, Copy)]
struct Verdict {
    /// 1 if the likeliest exit was the one taken, else 0.
    hit: f64,
    /// −ln P(exit taken), in nats.
    log_loss: f64,
    /// The chance that it gave its likeliest exit.
    stated: f64,
}

impl Verdict {
    /// No prediction. [`crate::Intervals`] leaves it out.
    const NONE: Self = Self { hit: f64::NAN, log_loss: f64::NAN, stated: f64::NAN };

    fn of(chances: &Chances, exit: Direction) -> Self {
        let likeliest = Direction::likeliest(chances);
        let log_loss = -chances[exit as usize].ln();
        Self { hit: f64::from(likeliest == exit), log_loss, stated: chances[likeliest as usize] }
    }

    fn exists(&self) -> bool {
        !self.hit.is_nan()
    }
}

/// What one predictor said of one crossing.
#[derive(Clone)]
struct Said {
    /// In the `attention`, or else on first coming within a step of the junction.
    verdict: Verdict,
    by_time_left: [Verdict; TIMES_LEFT],
}

impl Said {
    const NOTHING: Self = Self { verdict: Verdict::NONE, by_time_left: [Verdict::NONE; TIMES_LEFT] };
}

/// A key of the config's `[intent]`, turned off.
#[derive(Clone, Copy, PartialEq)]
enum Without {
    Joystick,
    Gaze,
    Learning,
}

impl Without {
    const ALL: [Self; 3] = [Self::Joystick, Self::Gaze, Self::Learning];

    /// Its name in JSON, and for people.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::Joystick => ["joystick", "without the joystick"],
            Self::Gaze => ["gaze", "without gaze"],
            Self::Learning => ["learning", "without learning"],
        }
    }
}

/// A junction that was crossed, with all that had been predicted of it.
#[derive(Clone)]
pub struct Turn {
    whole: Said,
    /// In the order of [`Without::ALL`]. `None` where the file had no such thing to do without.
    ablated: [Option<Said>; 3],
    has_joystick: bool,
    exits: usize,
    /// These four are of its `attention`, if it had one.
    attention_seq: Option<u64>,
    choice: Verdict,
    choice_time_left_s: f64,
    is_in_second_half: bool,
    /// These are of the frame that was scored. Where there is an `attention`, its case has the last word.
    game: Label,
    pub(crate) tag: Option<Note>,
    pub stale: bool,
    pub excluded: bool,
}

impl Turn {
    fn without(&self, part: Without) -> &Said {
        self.ablated[part as usize].as_ref().unwrap_or(&self.whole)
    }
}

/// Whether any of the turns is of a file that had this part.
fn applies(part: Without, turns: &[&Turn]) -> bool {
    turns.iter().any(|turn| turn.ablated[part as usize].is_some())
}

/// A figure of intent must say whether it drew on the joystick, which makes the problem easier.
fn name_of_intent(turns: &[&Turn]) -> &'static str {
    match turns.iter().filter(|turn| turn.has_joystick).count() {
        0 => "intent, with no joystick",
        some if some < turns.len() => "intent, partly with the joystick",
        _ => "intent, with the joystick",
    }
}

/// The crossings of all the files.
#[derive(Default)]
pub struct Turns {
    /// One for each of the traces' cases. `None` if its approach ended in no exit.
    pub by_case: Vec<Option<Turn>>,
    /// Those that got no `attention`, and the game of each, counted from 0 through all the files.
    pub unannounced: Vec<Turn>,
    unannounced_games: Vec<usize>,
}

impl Turns {
    /// `by_file` and `traces` are of the same files.
    pub fn join(by_file: Vec<Vec<Turn>>, traces: &[Trace]) -> Self {
        let mut joined = Self::default();
        let mut game_numbers = HashMap::new();
        for (file, (turns, trace)) in by_file.into_iter().zip(traces).enumerate() {
            let mut announced = HashMap::new();
            for turn in turns {
                if let Some(seq) = turn.attention_seq {
                    announced.insert(seq, turn);
                } else {
                    let next_number = game_numbers.len();
                    let number = game_numbers.entry((file, turn.game.clone())).or_insert(next_number);
                    joined.unannounced_games.push(*number);
                    joined.unannounced.push(turn);
                }
            }
            let outcomes = trace.cases.iter().map(|case| &case.outcome);
            let mut by_case: Vec<Option<Turn>> = outcomes
                .map(|outcome| outcome.direction.and_then(|_| announced.remove(&outcome.attention_seq)))
                .collect();
            // Each file starts afresh, so each has its own halves.
            let first_half = by_case.iter().flatten().count() / 2;
            for turn in by_case.iter_mut().flatten().skip(first_half) {
                turn.is_in_second_half = true;
            }
            joined.by_case.extend(by_case);
        }
        joined
    }
}
