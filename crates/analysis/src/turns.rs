//! How well the network predicts the exit taken.

use pacman::Direction;
use predictor::Case;

use super::{Intervals, Section};

pub fn turns(cases: &[Case], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "turns",
        "Turns",
        "The network's choice, over the approaches that ended in an exit. Straight on and back are turns too.",
    );
    let each = |value: fn(&Case, Direction) -> f64| {
        cases.iter().map(move |case| case.outcome.direction.map_or(f64::NAN, |exit| value(case, exit)))
    };
    let right = each(|case, exit| f64::from(Direction::likeliest(&case.situation.choice) == exit));
    section.measure("accuracy", "share right", intervals.share(right.map(|right| [right, 1.0])));
    let loss = each(|case, exit| -case.situation.choice[exit as usize].ln());
    section.measure("log_loss", "log loss, nats", intervals.mean(loss).of_positive_values());
    let chance = each(|case, _| (case.maze.exits(case.situation.junction).count() as f64).recip());
    section.measure("chance", "share right by chance", intervals.mean(chance).within(0.0, 1.0));
    section.detail("count", cases.iter().filter(|case| case.outcome.direction.is_some()).count());
    section
}
