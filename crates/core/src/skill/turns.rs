//! Running scores of turns: the network's `choice`, `intent` and a simple [rival](super::turn_rival).
//!
//! ```text
//! log loss = the mean of −ln P(the exit that he took)
//! lead     = the rival's log loss − that of `choice`
//! ```

use intent::{Chances, Crossing};
use pacman::Direction;
use serde::Serialize;
use units::GameTime;

use super::ledger::Ledger;
use super::turn_rival::{TurnRival, Way};
use super::verdict::Verdict;

/// The turns in `recent`.
const RECENT_TURNS: usize = 100;
/// The verdict is on this many of the newest turns.
const JUDGED_TURNS: usize = 150;
const LEAST_LEAD_NATS: f64 = 0.05;
const CLEARING_NATS: f64 = 0.15;
/// Keeps the loss finite where a chance has been rounded to 0.
const LEAST_CHANCE: f64 = 1e-12;

/// `turns` in `status`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct TurnScores {
    #[serde(flatten)]
    pub all: Scores,
    /// `intent` at the crossings that had no `attention`.
    pub unannounced: Score,
    pub recent: Scores,
    pub with_joystick: u64,
}

/// Over the same crossings, as predicted in `attention`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Scores {
    pub choice: Score,
    pub intent: Score,
    pub rival: Score,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    pub count: u64,
    pub accuracy: Option<f64>,
    /// In nats.
    pub log_loss: Option<f64>,
}

/// One predictor's sums over some turns.
#[derive(Clone, Copy, Default)]
struct Sum {
    count: u64,
    right: u64,
    loss_nats: f64,
}

impl Sum {
    fn of(chances: &Chances, exit: Direction) -> Self {
        let right = u64::from(Direction::likeliest(chances) == exit);
        Self { count: 1, right, loss_nats: -chances[exit as usize].max(LEAST_CHANCE).ln() }
    }

    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.right += other.right;
        self.loss_nats += other.loss_nats;
    }

    fn accuracy(self) -> f64 {
        self.right as f64 / self.count as f64
    }

    fn log_loss(self) -> f64 {
        self.loss_nats / self.count as f64
    }

    fn score(self) -> Score {
        let has_turns = self.count > 0;
        Score {
            count: self.count,
            accuracy: has_turns.then(|| self.accuracy()),
            log_loss: has_turns.then(|| self.log_loss()),
        }
    }

    fn in_words(self) -> String {
        format!("{:.0}% correct, log loss {:.2}", 100.0 * self.accuracy(), self.log_loss())
    }
}

#[derive(Clone, Copy, Default)]
struct Sums {
    choice: Sum,
    intent: Sum,
    rival: Sum,
    unannounced: Sum,
    with_joystick: u64,
}

impl Sums {
    fn plus(mut self, turn: &Turn) -> Self {
        self.choice.add(turn.sums.choice);
        self.intent.add(turn.sums.intent);
        self.rival.add(turn.sums.rival);
        self.unannounced.add(turn.sums.unannounced);
        self.with_joystick += turn.sums.with_joystick;
        self
    }

    fn scores(self) -> Scores {
        Scores { choice: self.choice.score(), intent: self.intent.score(), rival: self.rival.score() }
    }
}

struct Turn {
    sums: Sums,
    /// What the rival learned from it, if it was announced.
    way: Option<Way>,
}

#[derive(Default)]
pub struct Turns {
    ledger: Ledger<Turn>,
    /// The turns that have left the ledger.
    older: Sums,
    rival: TurnRival,
    verdict: Verdict,
}

impl Turns {
    pub fn take(&mut self, crossing: &Crossing) {
        let mut turn = Turn { sums: Sums::default(), way: None };
        if let Some(announced) = &crossing.announced {
            turn.sums.choice = Sum::of(&announced.choice, crossing.exit);
            turn.sums.intent = Sum::of(&announced.intent, crossing.exit);
            turn.sums.rival = Sum::of(&self.rival.predict(crossing), crossing.exit);
            turn.sums.with_joystick = crossing.has_joystick.into();
            self.rival.learn(*turn.way.insert(Way::of(crossing)));
        } else {
            turn.sums.unannounced = Sum::of(&crossing.intent, crossing.exit);
        }
        if let Some(oldest) = self.ledger.add([crossing.near_t, crossing.left_t], turn) {
            self.older = self.older.plus(&oldest);
        }
        self.judge();
    }

    pub fn exclude(&mut self, span: [GameTime; 2]) {
        self.ledger.exclude(span, |turn| turn.way.into_iter().for_each(|way| self.rival.unlearn(way)));
        self.judge();
    }

    pub fn restart_clock(&mut self) {
        self.ledger.restart_clock();
    }

    /// The sums over the newest announced turns.
    fn newest(&self, count: usize) -> Sums {
        let announced = self.ledger.newest_first().filter(|turn| turn.way.is_some());
        announced.take(count).fold(Sums::default(), Sums::plus)
    }

    fn judge(&mut self) {
        let Sums { choice, rival, .. } = self.newest(JUDGED_TURNS);
        let lead_nats = (choice.count == JUDGED_TURNS as u64).then(|| rival.log_loss() - choice.log_loss());
        self.verdict.revise(lead_nats, LEAST_LEAD_NATS, CLEARING_NATS);
    }

    pub fn scores(&self) -> TurnScores {
        let all = self.ledger.newest_first().fold(self.older, Sums::plus);
        TurnScores {
            all: all.scores(),
            unannounced: all.unannounced.score(),
            recent: self.newest(RECENT_TURNS).scores(),
            with_joystick: all.with_joystick,
        }
    }

    pub fn warning(&self, model_name: &str) -> Option<String> {
        if !self.verdict.is_poor() {
            return None;
        }
        let Sums { choice, intent, rival, with_joystick, .. } = self.newest(JUDGED_TURNS);
        let joystick = match with_joystick {
            0 => "with no joystick".into(),
            count if count == choice.count => "with the joystick".into(),
            count => format!("with the joystick at {count} of them"),
        };
        let intent_leads = rival.log_loss() - intent.log_loss() >= LEAST_LEAD_NATS + CLEARING_NATS;
        let of_intent = if intent_leads { "does well" } else { "does little better too" };
        Some(format!(
            "the model {model_name} predicts this player's turns little better than a count of straight on, left, right and back, or worse: \
             over the last {JUDGED_TURNS}, `choice` has {}, and the count {}; `intent`, {joystick}, {of_intent} ({}); \
             record a day, run `gazecast-train train DAY.mcap --fine-tune --out ours.onnx` and \
             `gazecast fit DAY.mcap --model ours.onnx --out ours.toml`, \
             and serve with `--model ours.onnx --parameters ours.toml`",
            choice.in_words(),
            rival.in_words(),
            intent.in_words(),
        ))
    }
}
