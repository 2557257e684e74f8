//! How well the network's `choice`, from the board alone, predicts the exit taken.
//!
//! At each junction the network gives a probability `choice[d]` to each direction d, and Pac-Man leaves by `exit`.
//! These are means over junctions:
//!
//! ```text
//! accuracy = 1 if argmax choice = exit, else 0
//! log loss = −ln choice[exit]                     in nats
//! chance   = 1 / (the junction's number of exits)
//! ```
//!
//! An approach that ended in no exit is left out.

use pacman::Direction;
use predictor::Case;

use crate::{Intervals, Section};

pub fn turns(cases: &[Case], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "turns",
        "Turns: choice, from the board alone",
        "The network's choice, over the approaches that ended in an exit. Straight on and back are turns too.",
    );
    let accuracy = intervals.share(each_turn(cases, hit).map(|hit| [hit, 1.0]));
    section.measure("accuracy", "share correct", accuracy);
    let loss = intervals.mean(each_turn(cases, log_loss));
    section.measure("log_loss", "log loss, nats", loss.of_positive_values());
    let by_chance = intervals.mean(each_turn(cases, chance));
    section.measure("chance", "share correct by chance", by_chance.within(0.0, 1.0));
    let count = cases.iter().filter(|case| case.outcome.direction.is_some()).count();
    section.detail("count", count);
    section
}

/// A measure of each case and its exit. NaN where there was no exit.
fn each_turn(cases: &[Case], measure: fn(&Case, Direction) -> f64) -> impl Iterator<Item = f64> {
    cases.iter().map(move |case| match case.outcome.direction {
        Some(exit) => measure(case, exit),
        None => f64::NAN,
    })
}

fn hit(case: &Case, exit: Direction) -> f64 {
    f64::from(Direction::likeliest(&case.situation.choice) == exit)
}

fn log_loss(case: &Case, exit: Direction) -> f64 {
    -case.situation.choice[exit as usize].ln()
}

fn chance(case: &Case, _exit: Direction) -> f64 {
    let exits = case.maze.exits(case.situation.junction).count();
    (exits as f64).recip()
}
