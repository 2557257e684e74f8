//! The forecast: a mixture of Gaussians over the display.
//!
//! There is a component for Pac-Man, for each object, for the last place looked at and for the
//! whole screen. An object's weight is log-linear in its kind, its distance, the rollout on its
//! patch, the chance of turning towards it, the filter's belief in its kind and the last gaze.

use serde::{Deserialize, Serialize};

use super::{LinkParameters, Map, Target};
use crate::game::{Board, Direction, GhostMode, HEIGHT, Point, Routes, TILES, Tile, WIDTH};
use crate::gaze::DriftEstimate;
use crate::vit::{PATCHES, patch_of};

/// Declares the parameters once, with their starting values for a fit and their order as a list.
macro_rules! parameters {
    ($($(#[$doc:meta])* $name:ident = $start:expr,)*) => {
        /// Weights are natural logarithms, relative to Pac-Man's component. So are spreads, in tiles.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct ForecastParameters { $($(#[$doc])* pub $name: f64,)* }

        impl ForecastParameters {
            pub const START: Self = Self { $($name: $start,)* };

            pub fn to_vec(self) -> Vec<f64> {
                vec![$(self.$name,)*]
            }

            pub fn from_values(values: impl IntoIterator<Item = f64>) -> Self {
                let mut values = values.into_iter();
                Self { $($name: values.next().unwrap_or($start),)* }
            }
        }
    };
}

parameters! {
    /// Tiles ahead of Pac-Man, along his heading and along the expected turn.
    pacman_lead = 1.0,
    pacman_turn = 0.0,
    pacman_spread_along = 0.1,
    pacman_spread_across = 0.0,
    /// Added to the spread of every narrow component in y.
    spread_y = 0.0,
    /// A component two tiles down each exit, times the chance of taking it.
    exit = -2.0,
    /// A wide component around Pac-Man.
    halo = -1.5,
    halo_spread = 1.3,
    pellet = -2.5,
    energizer = -1.5,
    fruit = -1.5,
    ghost_normal = -1.5,
    ghost_beaten = -2.0,
    ghost_scared = -1.0,
    /// Added for ghost 2.
    ghost2 = 0.0,
    /// Times the logarithm of the number of pellets.
    pellet_crowding = -0.3,
    /// Times the logarithm of 1 + the distance from the junction: on screen, then by path.
    food_distance = -0.5,
    ghost_distance = -0.3,
    food_steps = 0.0,
    ghost_steps = 0.0,
    food_spread = 0.1,
    ghost_spread = 0.3,
    /// How many of its last steps ahead of a ghost gaze falls.
    ghost_lead = 0.5,
    /// The share of the way to Pac-Man by which gaze falls short of an object.
    undershoot = 0.0,
    /// Times the logarithm of the rollout on the object's patch.
    food_rollout = 0.0,
    ghost_rollout = 0.0,
    /// Times the chance of a turn that leads to the object.
    food_choice = 0.0,
    ghost_choice = 0.0,
    /// Times the logarithm of the belief in the object's kind, over the belief in Pac-Man.
    belief = 0.0,
    /// Times the closeness of the last gaze to the object, then to Pac-Man.
    food_held = 0.0,
    ghost_held = 0.0,
    pacman_held = 0.0,
    /// The last gaze's own component, and how many tiles it moves along Pac-Man's heading.
    recent = -2.5,
    recent_spread = 0.4,
    recent_lead = 0.5,
    /// The share of the last gaze's offset from Pac-Man, when it was on him, that carries over.
    recent_carry = 0.0,
    screen = -2.5,
    screen_spread = 2.2,
    /// How much of the drift estimate's variance widens `forecast_tracker`.
    drift_doubt = 0.0,
}

/// Where the player last looked, with drift removed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RecentGaze {
    pub at: Point,
    /// Where gaze on Pac-Man would have been then.
    pub pacman: Point,
}

/// All that is known at a junction.
#[derive(Clone, Debug)]
pub struct Situation {
    pub board: Board,
    pub earlier: Board,
    pub junction: Tile,
    pub heading: Direction,
    pub choice: [f64; 4],
    pub rollout: Map,
    pub belief: Vec<f64>,
    pub recent: Option<RecentGaze>,
    pub drift: DriftEstimate,
}

struct Component {
    weight: f64,
    at: Point,
    variance: Point,
}

/// A situation's mixture, ready to be drawn with and without drift.
pub struct Forecaster {
    components: Vec<Component>,
    drift: DriftEstimate,
}

impl Forecaster {
    /// The share of every map that is uniform, which bounds the loss on gaze that nothing explains.
    const FLOOR: f64 = 0.002;

    /// `routes` start at the junction.
    pub fn new(situation: &Situation, routes: &Routes, link: LinkParameters, p: &ForecastParameters) -> Self {
        let Situation { board, junction, choice, recent, .. } = situation;
        let variance = |x: f64, y: f64| Point::new((2.0 * x).exp(), (2.0 * y).exp());
        let narrow = |spread: f64| variance(spread, spread + p.spread_y);
        let (heading, centre) = (situation.heading.step().centre(), junction.centre());
        let turns = Direction::ALL.map(|exit| (exit, choice[exit as usize]));
        let turn = turns.iter().fold(Point::default(), |sum, &(exit, chance)| sum + exit.step().centre() * chance);

        let miss = recent.map_or(Point::default(), |recent| recent.at - recent.pacman);
        let on_pacman = recent.map_or(0.0, |_| closeness(miss));
        let carried = miss * (p.recent_carry * on_pacman);
        let pacman = board.pacman.centre() + heading * p.pacman_lead + turn * p.pacman_turn + carried;
        let (x, y) = if heading.x == 0.0 {
            (p.pacman_spread_across, p.pacman_spread_along)
        } else {
            (p.pacman_spread_along, p.pacman_spread_across)
        };

        let mut components = Vec::with_capacity(board.pellets.len() + 16);
        let mut add = |log_weight: f64, at, variance| {
            components.push(Component { weight: log_weight.min(30.0).exp(), at, variance })
        };
        add(p.pacman_held * on_pacman, pacman, variance(x, y + p.spread_y));
        add(p.halo, pacman, variance(p.halo_spread, p.halo_spread));
        add(p.screen, Point::new(13.5, 15.5), variance(p.screen_spread, p.screen_spread));
        let (food_variance, ghost_variance) = (narrow(p.food_spread), narrow(p.ghost_spread));
        for (exit, chance) in turns.into_iter().filter(|&(_, chance)| chance > 0.0) {
            add(p.exit + chance.ln(), centre + exit.step().centre() * 2.0 + carried, food_variance);
        }
        if let Some(recent) = recent {
            add(p.recent, recent.at + heading * p.recent_lead, narrow(p.recent_spread));
        }

        let crowding = p.pellet_crowding * (board.pellets.len() as f64).ln();
        let beliefs: [f64; Target::COUNT] = std::array::from_fn(|kind| {
            p.belief * ((situation.belief[kind] + 0.01) / (situation.belief[0] + 0.01)).ln()
        });
        for (target, tile) in Target::objects(board, routes, link) {
            let (mut at, ghost) = (tile.centre(), (target as usize).checked_sub(Target::Ghost1 as usize));
            let kind = match (target, ghost.and_then(|index| board.ghosts[index]).map(|ghost| ghost.mode)) {
                (_, Some(GhostMode::Normal)) => p.ghost_normal,
                (_, Some(GhostMode::Beaten)) => p.ghost_beaten,
                (_, Some(_)) => p.ghost_scared,
                (Target::Energizer, _) => p.energizer,
                (Target::Fruit, _) => p.fruit,
                _ => p.pellet + crowding,
            };
            let evidence = [
                log(1.0 + (at - centre).length()),
                log(1.0 + f64::from(routes.steps(tile).unwrap_or(60))),
                log(f64::from(situation.rollout[patch_of(tile)]) * PATCHES as f64 + 0.01),
                turns.iter().filter(|&&(exit, _)| routes.leads(exit, tile)).map(|(_, chance)| chance).sum(),
                recent.map_or(0.0, |recent| closeness(recent.at - at)),
            ];
            let (weights, variance) = match ghost {
                Some(_) => {
                    ([p.ghost_distance, p.ghost_steps, p.ghost_rollout, p.ghost_choice, p.ghost_held], ghost_variance)
                }
                None => ([p.food_distance, p.food_steps, p.food_rollout, p.food_choice, p.food_held], food_variance),
            };
            if let Some(was) = ghost.and_then(|index| situation.earlier.ghosts[index]) {
                let step = at - was.tile.centre();
                at = if step.length() <= 2.0 { at + step * p.ghost_lead } else { at };
            }
            let kind = kind + beliefs[target as usize] + if target == Target::Ghost2 { p.ghost2 } else { 0.0 };
            add(
                kind + evidence.iter().zip(weights).map(|(value, weight)| value * weight).sum::<f64>(),
                at + (centre - at) * p.undershoot,
                variance,
            );
        }
        Self {
            components,
            drift: DriftEstimate { variance: situation.drift.variance * p.drift_doubt.exp(), ..situation.drift },
        }
    }

    /// Where the player will look.
    pub fn on_display(&self) -> Map {
        self.draw(DriftEstimate { offset: Point::default(), variance: 0.0 })
    }

    /// Where the tracker will say so, given that it is on the grid.
    pub fn on_tracker(&self) -> Map {
        self.draw(self.drift)
    }

    fn draw(&self, drift: DriftEstimate) -> Map {
        let total: f64 = self.components.iter().map(|component| component.weight).sum();
        let mut tiles = vec![(Self::FLOOR / TILES as f64) as f32; TILES];
        for Component { weight, at, variance } in &self.components {
            let (at, variance) =
                (*at + drift.offset, Point::new(variance.x + drift.variance, variance.y + drift.variance));
            let (_, across) = bell::<WIDTH>(at.x, variance.x);
            let (rows, down) = bell::<HEIGHT>(at.y, variance.y);
            let height =
                (weight / total / (std::f64::consts::TAU * (variance.x * variance.y).sqrt())).max(1e-12) as f32;
            for (row, down) in tiles.as_chunks_mut::<WIDTH>().0[rows.clone()].iter_mut().zip(&down[rows]) {
                row.iter_mut().zip(across).for_each(|(tile, across)| *tile += height * down * across);
            }
        }
        Map::normalised(tiles)
    }
}

fn closeness(offset: Point) -> f64 {
    (1.0 + offset.length_squared() / 12.0).powi(-3)
}

/// Single precision is ample for a weight, and twice as fast.
fn log(value: f64) -> f64 {
    f64::from((value as f32).ln())
}

/// A Gaussian of height 1 at each whole number within four deviations, and the range of those.
fn bell<const N: usize>(mean: f64, variance: f64) -> (std::ops::Range<usize>, [f32; N]) {
    let (reach, mut values) = (4.0 * variance.sqrt(), [0.0; N]);
    let range = ((mean - reach + 1.0) as usize).min(N)..((mean + reach + 1.0) as usize).min(N);
    // Neighbouring values differ by a ratio that itself changes by a constant factor.
    let (first, rate) = ((range.start as f64 - mean) as f32, (-0.5 / variance) as f32);
    let (mut value, mut ratio, factor) =
        ((rate * first * first).exp(), (rate * (2.0 * first + 1.0)).exp(), (2.0 * rate).exp());
    for slot in &mut values[range.clone()] {
        *slot = value;
        (value, ratio) = (value * ratio, ratio * factor);
    }
    (range, values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bell_is_a_gaussian_wherever_it_lies() {
        for (mean, variance) in [(3.3, 1.0), (-2.0, 2.0), (27.9, 0.3), (13.5, 80.0), (-90.0, 1.0), (900.0, 1.0)] {
            for (index, found) in bell::<WIDTH>(mean, variance).1.into_iter().enumerate() {
                assert!((f64::from(found) - (-(index as f64 - mean).powi(2) / (2.0 * variance)).exp()).abs() < 4e-4);
            }
        }
    }
}
