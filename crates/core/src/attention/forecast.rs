//! The forecast: a mixture of Gaussians over the display.
//!
//! There is a component for Pac-Man, for each object, for the last place looked at and for the
//! whole screen. An object's weight is log-linear in its kind, its distance, the rollout on its
//! patch, the chance of turning towards it, the filter's belief in its kind and the last gaze.

#[cfg(test)]
mod tests;

use gaze::DriftEstimate;
use pacman::{Board, Direction, GhostMode, HEIGHT, Inference, Maze, PATCHES, Routes, TILES, Tile, WIDTH, patch_of};
use units::Point;

use super::{ForecastParameters, LinkParameters, Map, Target, TargetMap};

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

impl Situation {
    /// Puts another of the network's answers in the place of `choice` and `rollout`.
    pub fn take_inference(&mut self, inference: &Inference, maze: &Maze) {
        self.choice = inference.choice(maze, self.junction);
        self.rollout = Map::normalised(inference.rollout.to_vec());
    }

    /// What gaze in the window counts towards. Pac-Man is at the junction, on average, during it.
    pub fn targets(&self, routes: &Routes, link: LinkParameters) -> TargetMap {
        TargetMap::new(&self.board, self.junction, routes, link)
    }
}

struct Component {
    weight: f64,
    at: Point,
    variance: Point,
}

impl Component {
    fn new(log_weight: f64, at: Point, variance: Point) -> Self {
        Self { weight: log_weight.min(30.0).exp(), at, variance }
    }
}

/// A situation's mixture, ready to be drawn with and without drift.
pub struct Forecaster {
    components: Vec<Component>,
    drift: DriftEstimate,
}

impl Forecaster {
    /// The share of every map that is uniform, which bounds the loss on gaze that nothing explains.
    const FLOOR: f32 = 0.002;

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
        let mut add = |log_weight, at, variance| components.push(Component::new(log_weight, at, variance));
        add(p.pacman_held * on_pacman, pacman, variance(x, y + p.spread_y));
        let (food_variance, ghost_variance) = (narrow(p.food_spread), narrow(p.ghost_spread));
        for (exit, chance) in turns.into_iter().filter(|&(_, chance)| chance > 0.0) {
            add(p.exit + chance.ln(), centre + exit.step().centre() * p.exit_lead + carried, narrow(p.exit_spread));
        }
        if let Some(recent) = recent {
            add(p.recent, recent.at + heading * p.recent_lead, narrow(p.recent_spread));
        }

        let hunt = if board.ghosts.iter().flatten().any(|ghost| ghost.mode.is_edible()) { p.food_in_hunt } else { 0.0 };
        let crowding = p.pellet_crowding * (board.pellets.len() as f64).ln();
        let beliefs: [f64; Target::COUNT] = std::array::from_fn(|kind| {
            p.belief * ((situation.belief[kind] + 0.01) / (situation.belief[0] + 0.01)).ln()
        });
        let mut food = Vec::with_capacity(board.pellets.len() + 8);
        for (target, tile) in Target::objects(board, routes, link) {
            let (mut at, ghost) = (tile.centre(), (target as usize).checked_sub(Target::Ghost1 as usize));
            let mut kind = match (target, ghost.and_then(|index| board.ghosts[index]).map(|ghost| ghost.mode)) {
                (_, Some(GhostMode::Normal)) => p.ghost_normal,
                (_, Some(GhostMode::Beaten)) => p.ghost_beaten,
                (_, Some(_)) => p.ghost_scared,
                (Target::Energizer, _) => p.energizer + hunt,
                (Target::Fruit, _) => p.fruit + hunt,
                _ => p.pellet + crowding + hunt,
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
                kind += if routes.steps(tile) < routes.steps(was.tile) { p.ghost_closing } else { 0.0 };
                let step = at - was.tile.centre();
                at = if step.length() <= 2.0 { at + step * p.ghost_lead } else { at };
            }
            let kind = kind + beliefs[target as usize] + if target == Target::Ghost2 { p.ghost2 } else { 0.0 };
            let weight = kind + evidence.iter().zip(weights).map(|(value, weight)| value * weight).sum::<f64>();
            let at = at + (centre - at) * p.undershoot;
            if ghost.is_some() { add(weight, at, variance) } else { food.push(Component::new(weight, at, variance)) }
        }
        let plenty = (0.02 + food.iter().map(|food| food.weight).sum::<f64>()).ln();
        let halo = pacman + heading * (p.halo_lead - p.pacman_lead);
        add(p.halo + p.halo_plenty * plenty, halo, variance(p.halo_spread, p.halo_spread));
        let screen = p.screen + p.screen_held * on_pacman + p.screen_plenty * plenty;
        add(screen, Point::new(13.5, 15.5), variance(p.screen_spread, p.screen_spread));
        let scale = (p.food_plenty * plenty).min(30.0).exp();
        components.extend(food.into_iter().map(|food| Component { weight: food.weight * scale, ..food }));
        let total: f64 = components.iter().map(|component| component.weight).sum();
        components.retain_mut(|component| {
            component.weight /= total;
            component.weight > 1e-7
        });
        let mut drift = situation.drift;
        drift.variance *= p.drift_doubt.exp();
        Self { components, drift }
    }

    /// Where the player will look.
    pub fn on_display(&self) -> Map {
        self.draw(DriftEstimate::fixed(Point::default()))
    }

    /// Where the tracker will say so, given that it is on the grid.
    pub fn on_tracker(&self) -> Map {
        self.draw(self.drift)
    }

    /// The sum of the logarithms of `on_tracker` at some tiles of the grid, each with a count, without drawing it.
    pub fn loglik(&self, tiles: &[(Tile, f64)]) -> f64 {
        let (mut chances, mut total) = (vec![Self::FLOOR / TILES as f32; tiles.len()], Self::FLOOR);
        for Bells { height, across, down, rows } in self.bells(self.drift) {
            total += height * across.iter().sum::<f32>() * down[rows].iter().sum::<f32>();
            for (chance, (tile, _)) in chances.iter_mut().zip(tiles) {
                *chance += height * down[tile.y as usize] * across[tile.x as usize];
            }
        }
        chances.into_iter().zip(tiles).map(|(chance, (_, count))| count * f64::from(chance / total).ln()).sum()
    }

    fn bells(&self, drift: DriftEstimate) -> impl Iterator<Item = Bells> {
        self.components.iter().map(move |&Component { weight, at, variance }| {
            let (at, variance) = (at + drift.at(at), variance + Point::new(drift.variance, drift.variance));
            let (rows, down) = bell(at.y, variance.y);
            let height = (weight / (std::f64::consts::TAU * (variance.x * variance.y).sqrt())).max(1e-12) as f32;
            Bells { height, across: bell(at.x, variance.x).1, down, rows }
        })
    }

    fn draw(&self, drift: DriftEstimate) -> Map {
        let mut tiles = vec![Self::FLOOR / TILES as f32; TILES];
        for Bells { height, across, down, rows } in self.bells(drift) {
            for (row, down) in tiles.as_chunks_mut::<WIDTH>().0[rows.clone()].iter_mut().zip(&down[rows]) {
                row.iter_mut().zip(across).for_each(|(tile, across)| *tile += height * down * across);
            }
        }
        Map::normalised(tiles)
    }
}

/// A component on the grid, as the product of a row and a column.
struct Bells {
    height: f32,
    across: [f32; WIDTH],
    down: [f32; HEIGHT],
    rows: std::ops::Range<usize>,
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
mod bell_tests {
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
