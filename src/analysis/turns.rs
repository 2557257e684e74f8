//! How well the network predicts the exit taken.

use super::{Bootstrap, Section};
use crate::game::Direction;
use crate::predictor::Case;

pub fn turns(cases: &[Case], bootstrap: &Bootstrap) -> Section {
    let mut section = Section::new(
        "turns",
        "Turns",
        "The network's choice, over the approaches that ended in an exit. Straight on and back are turns too.",
    );
    let each = |value: fn(&Case, Direction) -> f64| {
        bootstrap.mean(cases.iter().map(|case| case.outcome.direction.map_or(f64::NAN, |exit| value(case, exit))))
    };
    let right = each(|case, exit| f64::from(Direction::likeliest(&case.situation.choice) == exit));
    section.measure("accuracy", "share right", right);
    section.measure("log_loss", "log loss, nats", each(|case, exit| -case.situation.choice[exit as usize].ln()));
    let chance = each(|case, _| (case.maze.exits(case.situation.junction).count() as f64).recip());
    section.measure("chance", "share right by chance", chance);
    section.detail("count", cases.iter().filter(|case| case.outcome.direction.is_some()).count());
    section
}
