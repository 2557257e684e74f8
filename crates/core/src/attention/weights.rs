//! The forecast's parameters. The equations that they enter are at the head of `forecast.rs`.

use serde::{Deserialize, Serialize};

/// Declares the parameters once, with their starting values for a fit and their order as a list.
macro_rules! parameters {
    ($($(#[$attribute:meta])* $name:ident = $start:expr,)*) => {
        /// Weights are natural logarithms, relative to Pac-Man's component. A spread is ln σ, with σ in tiles.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct ForecastParameters { $($(#[$attribute])* pub $name: f64,)* }

        impl ForecastParameters {
            pub const START: Self = Self { $($name: $start,)* };

            pub const NAMES: &[&str] = &[$(stringify!($name),)*];

            pub fn to_vec(self) -> Vec<f64> {
                vec![$(self.$name,)*]
            }

            /// Takes values in the order of [`Self::NAMES`]. Any that are missing keep their starting values.
            pub fn from_values(values: impl IntoIterator<Item = f64>) -> Self {
                let mut values = values.into_iter();
                Self { $($name: values.next().unwrap_or($start),)* }
            }
        }
    };
}

parameters! {
    /// Tiles ahead of Pac-Man, along his heading.
    pacman_lead = 1.0,
    /// Tiles ahead of him, along the expected turn.
    pacman_turn = 0.0,
    /// The spread of his component along his heading, and across it.
    pacman_spread_along = 0.1,
    pacman_spread_across = 0.0,
    /// Added to the spread in y of every component but the halo and the screen.
    spread_y = 0.0,

    /// The weight of a component down an exit that is certain to be taken.
    exit = -2.0,
    /// How many tiles down the exit it lies.
    exit_lead = 2.0,
    exit_spread = 0.1,

    /// The weight of a wide component around Pac-Man.
    halo = -1.5,
    halo_spread = 1.3,
    /// Tiles ahead of him, along his heading.
    halo_lead = 1.0,

    /// The baseline weight of each kind of object.
    pellet = -2.5,
    energizer = -1.5,
    fruit = -1.5,
    ghost_normal = -1.5,
    ghost_beaten = -2.0,
    ghost_scared = -1.0,
    /// Added for ghost 2.
    ghost2 = 0.0,
    /// Added for food while a ghost can be eaten.
    food_in_hunt = 0.0,
    /// Added for a ghost that came nearer to the junction.
    ghost_closing = 0.0,
    /// Times the logarithm of the number of pellets, and added for each.
    pellet_crowding = -0.3,

    /// Times the logarithm of 1 + an object's distance from the junction, on the screen.
    food_distance = -0.5,
    ghost_distance = -0.3,
    /// The same, for its distance through the maze.
    food_steps = 0.0,
    ghost_steps = 0.0,

    food_spread = 0.1,
    ghost_spread = 0.3,
    /// How many of its last steps ahead of a ghost gaze falls.
    ghost_lead = 0.5,
    /// The share of the way back to the junction by which gaze falls short of an object.
    undershoot = 0.0,

    /// Times the logarithm of the rollout on the object's patch.
    food_rollout = 0.0,
    ghost_rollout = 0.0,
    /// Times the chance of a turn that leads to the object.
    food_choice = 0.0,
    ghost_choice = 0.0,
    /// Times the logarithm of the belief in the object's kind, over the belief in Pac-Man.
    belief = 0.0,
    /// Times the closeness of the last gaze to the object.
    food_held = 0.0,
    ghost_held = 0.0,
    /// Times the closeness of the last gaze to Pac-Man. It is all of his component's weight.
    pacman_held = 0.0,

    /// The weight of the last gaze's own component.
    recent = -2.5,
    recent_spread = 0.4,
    /// How many tiles it moves along Pac-Man's heading.
    recent_lead = 0.5,
    /// The share of the last gaze's offset from Pac-Man, when it was on him, that carries over.
    recent_carry = 0.0,

    /// The weight of a component over the whole screen.
    screen = -2.5,
    screen_spread = 2.2,
    /// Times the closeness of the last gaze to Pac-Man.
    screen_held = 0.0,

    /// Times the logarithm of all the food's weight, added for food itself, then for the wide components.
    /// With little food near, gaze does not fall back on Pac-Man: it goes farther afield.
    food_plenty = 0.0,
    halo_plenty = 0.0,
    screen_plenty = 0.0,

    /// The logarithm of how much of the drift estimate's variance widens `forecast_tracker`.
    drift_doubt = 0.0,
}
