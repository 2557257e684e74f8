//! The forecast: the chance that the player looks at each tile, at a random moment of the 0.8 s after a frame.
//!
//! It is made once for each junction, on the frame at which Pac-Man steps onto the tile before it. It draws on:
//!
//! - the *network*, a vision transformer that sees the board. `choice` is its chance of each exit, and `rollout`
//!   its attention to each 2×2 patch of tiles;
//! - the particle filter's `belief`, over the kinds of [`Target`];
//! - `last_gaze`, the mean of the last tenth of a second of steady gaze, less drift, if that is at most 0.6 s old.
//!
//! # The model
//!
//! Gaze is a mixture of Gaussians, with one component k for each thing that the player may look at:
//!
//! ```text
//! P(tile) ∝ FLOOR / TILES + Σₖ πₖ · Normal(tile; meanₖ, σₖ²)          πₖ = wₖ / Σⱼ wⱼ
//! ```
//!
//! P is scaled to sum to 1 over the 28×32 tiles. [`FLOOR`] is a small uniform share. Places are in tiles.
//! Below, `p.name` is one of the [`ForecastParameters`], which `gazecast fit` finds by maximum likelihood. The
//! shipped values are in `models/parameters.toml`. The plain numbers were chosen, not fitted.
//!
//! ```text
//! component   ln w                                      mean                                     ln σ
//! Pac-Man     p.pacman_held · on_pacman                 ahead                                    p.pacman_spread_*
//! each exit   p.exit + ln choice[exit]                  junction + p.exit_lead · exit + carried  p.exit_spread
//! last gaze   p.recent                                  last_gaze + p.recent_lead · heading      p.recent_spread
//! each ghost  salience                                  short(place + p.ghost_lead · step)       p.ghost_spread
//! each food   salience + p.food_plenty · plenty         short(place)                             p.food_spread
//! halo        p.halo + p.halo_plenty · plenty           ahead, with p.halo_lead as its lead      p.halo_spread
//! screen      p.screen + p.screen_plenty · plenty       the middle of the maze                   p.screen_spread
//!                      + p.screen_held · on_pacman
//! ```
//!
//! The halo is gaze near Pac-Man but on nothing, and the screen is gaze anywhere else. Pac-Man has one σ along his
//! heading and one across it. All but the halo and the screen add `p.spread_y` to ln σ in y. Food is the pellets,
//! the energizers and the fruit. `heading` and `exit` are steps of one tile. `step` is a ghost's move while Pac-Man
//! crossed his last tile, or 0 if it leapt over 2 tiles, as through the tunnel.
//!
//! ```text
//! closeness(d) = (1 + |d|² / 12)⁻³                      1 at no distance, and ½ at 1.8 tiles
//! offset       = last_gaze − (pacman + lead · heading)  both as they were then; `lead` is the drift model's
//! on_pacman    = closeness(offset)                      whether the player was watching him
//! carried      = p.recent_carry · on_pacman · offset    if so, part of the offset lasts
//! turn         = Σ choice[exit] · exit                  the expected turn
//! ahead        = pacman + p.pacman_lead · heading + p.pacman_turn · turn + carried
//! short(x)     = x + p.undershoot · (junction − x)      gaze falls short of an object
//! plenty       = ln(0.02 + Σ exp(salience))             over the food: how much it draws the eye in all
//! ```
//!
//! An object's salience is log-linear in what is known of it. `*` is `ghost` or `food`:
//!
//! ```text
//! salience = baseline
//!          + p.belief     · ln((belief[its kind] + 0.01) / (belief[Pac-Man] + 0.01))
//!          + p.*_distance · ln(1 + its distance from the junction, on the screen)
//!          + p.*_steps    · ln(1 + its distance from the junction, through the maze)
//!          + p.*_rollout  · ln(0.01 + PATCHES · rollout[its patch])
//!          + p.*_choice   · Σ choice[exit], over the exits that start a shortest way to it
//!          + p.*_held     · closeness(last_gaze − place)
//!
//! baseline of a ghost = p.ghost_normal, p.ghost_beaten or p.ghost_scared, by its mode
//!                     + p.ghost_closing, if it has come nearer through the maze
//!                     + p.ghost2, for the second ghost
//! baseline of food    = p.energizer, p.fruit, or p.pellet + p.pellet_crowding · ln(number of pellets)
//!                     + p.food_in_hunt, while a ghost can be eaten
//! ```
//!
//! A beaten ghost has been eaten, and is on its way home. What no way leads to, such as a ghost in its house, counts
//! as 60 steps off, and a ghost that has just gone there counts as having come nearer. With no `last_gaze`, its
//! component is left out, and `offset` and every closeness are 0.
//!
//! That is the forecast on the display. The tracker adds its drift, which is known only so well:
//!
//! ```text
//! mean → mean + drift(mean)          σ² → σ² + exp(p.drift_doubt) · variance of the drift's estimate
//! ```
//!
//! # Assumptions and approximations
//!
//! - One distribution serves the whole window. Motion enters only through the leads, and the order of
//!   fixations is not modelled.
//! - The last glimpse is all that counts of earlier gaze, apart from what the filter and the drift have learned.
//! - Each Gaussian's axes are the screen's, so it is a function of x times a function of y.
//! - A tile gets the density at its centre, not the integral over it. That is close unless σ is under half a tile.
//! - Mass off the grid is dropped, so P is conditional on gaze being on the grid.
//! - For speed, Gaussians end at 4σ, components with a negligible π are left out, and maps are in single precision.
//! - A log-weight is capped at 30, so that no weight overflows. For food, each of its two terms is.

mod bell;
#[cfg(test)]
mod tests;

use std::f64::consts::TAU;

use gaze::DriftEstimate;
use pacman::{Direction, Ghost, GhostMode, HEIGHT, PATCHES, Routes, TILES, Tile, WIDTH, patch_of};
use units::Point;

use self::bell::Bell;
use super::{ForecastParameters, Map, RecentGaze, Situation, Target, TargetRules};

/// The share of every map that is uniform, which bounds the loss on gaze that nothing explains.
const FLOOR: f32 = 0.002;
const MAZE_MIDDLE: Point = Point::new(13.5, 15.5);
/// The squared distance at which closeness has fallen to an eighth.
const CLOSENESS_TILES_SQUARED: f64 = 12.0;
/// An object that no way leads to counts as this far off.
const UNREACHABLE_STEPS: u16 = 60;
/// A ghost that moved farther has leapt, as through the tunnel, and its step says nothing of where it is going.
const LONGEST_GHOST_STEP_TILES: f64 = 2.0;

// Each of these keeps a logarithm finite.
const LEAST_BELIEF: f64 = 0.01;
const LEAST_ROLLOUT: f64 = 0.01;
const LEAST_FOOD_WEIGHT: f64 = 0.02;

/// No weight overflows, whatever parameters a fit tries.
const MOST_LOG_WEIGHT: f64 = 30.0;
/// A component with no more than this π is not worth drawing.
const NEGLIGIBLE_SHARE: f64 = 1e-7;
/// Keeps a Gaussian's tails within the range of single precision.
const LEAST_HEIGHT: f64 = 1e-12;

/// A situation's mixture, ready to be drawn with and without drift.
pub struct Forecaster {
    /// Their weights are the shares π.
    components: Vec<Component>,
    drift: DriftEstimate,
}

/// One Gaussian of the mixture.
struct Component {
    weight: f64,
    mean: Point,
    /// σ² along x and along y, in square tiles.
    variance: Point,
}

impl Component {
    fn new(log_weight: f64, mean: Point, variance: Point) -> Self {
        Self { weight: weight_from(log_weight), mean, variance }
    }
}

impl Forecaster {
    /// Builds the mixture. `routes` start at the junction.
    pub fn new(situation: &Situation, routes: &Routes, target_rules: TargetRules, p: &ForecastParameters) -> Self {
        let terms = Terms::new(situation, routes, p);
        let board = &situation.board;
        let mut components = Vec::with_capacity(board.pellets.len() + 16);
        let mut food = Vec::with_capacity(board.pellets.len() + 8);

        components.push(terms.pacman());
        for exit in Direction::ALL {
            if situation.choice[exit as usize] > 0.0 {
                components.push(terms.exit(exit));
            }
        }
        if let Some(recent) = situation.recent {
            components.push(terms.last_gaze(recent));
        }
        for (kind, tile) in Target::objects(board, routes, target_rules) {
            match kind.ghost_on(board) {
                Some(ghost) => components.push(terms.ghost(kind, ghost)),
                None => food.push(terms.food(kind, tile)),
            }
        }

        // plenty = ln(0.02 + Σ exp(salience)), over the food
        let plenty = (LEAST_FOOD_WEIGHT + total_weight(&food)).ln();
        components.push(terms.halo(plenty));
        components.push(terms.screen(plenty));
        // Each food's ln w = salience + p.food_plenty · plenty
        let food_gain = weight_from(p.food_plenty * plenty);
        for component in &mut food {
            component.weight *= food_gain;
        }
        components.append(&mut food);

        // πₖ = wₖ / Σⱼ wⱼ
        let total = total_weight(&components);
        for component in &mut components {
            component.weight /= total;
        }
        components.retain(|component| component.weight > NEGLIGIBLE_SHARE);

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

    /// P(tile) ∝ FLOOR / TILES + Σₖ πₖ · Normal(tile; meanₖ, σₖ²)
    fn draw(&self, drift: DriftEstimate) -> Map {
        let mut tiles = vec![FLOOR / TILES as f32; TILES];
        let (rows, _) = tiles.as_chunks_mut::<WIDTH>();
        for component in &self.components {
            let OnGrid { height, across, down } = component.on_grid(&drift);
            for (row, down) in rows[down.reach()].iter_mut().zip(down.within_reach()) {
                for (tile, across) in row.iter_mut().zip(across.values) {
                    *tile += height * down * across;
                }
            }
        }
        Map::normalised(tiles)
    }

    /// The log-likelihood Σ count · ln P(tile) of gaze on tiles of the grid, where P is [`Self::on_tracker`].
    ///
    /// A fit asks for it very often, so it does not draw the map.
    pub fn loglik(&self, counts: &[(Tile, f64)]) -> f64 {
        let mut densities = vec![FLOOR / TILES as f32; counts.len()];
        let mut mass_on_grid = FLOOR;
        for component in &self.components {
            let OnGrid { height, across, down } = component.on_grid(&self.drift);
            let sum_across: f32 = across.values.iter().sum();
            let sum_down: f32 = down.within_reach().iter().sum();
            mass_on_grid += height * sum_across * sum_down;
            for (density, (tile, _)) in densities.iter_mut().zip(counts) {
                *density += height * down.values[tile.y as usize] * across.values[tile.x as usize];
            }
        }
        let log_chances = densities.into_iter().map(|density| f64::from(density / mass_on_grid).ln());
        log_chances.zip(counts).map(|(log_chance, (_, count))| count * log_chance).sum()
    }
}

/// The terms that several components share, worked out once. Its methods are the rows of the model's table.
struct Terms<'a> {
    situation: &'a Situation,
    routes: &'a Routes,
    p: &'a ForecastParameters,
    junction: Point,
    heading: Point,
    on_pacman: f64,
    carried: Point,
    ahead: Point,
    /// Parts of an object's salience.
    hunt: f64,
    crowding: f64,
    belief_by_kind: [f64; Target::COUNT],
    food_variance: Point,
    ghost_variance: Point,
}

impl<'a> Terms<'a> {
    fn new(situation: &'a Situation, routes: &'a Routes, p: &'a ForecastParameters) -> Self {
        let Situation { board, choice, belief, .. } = situation;
        let heading = situation.heading.step().centre();

        // on_pacman = closeness(offset), and carried = p.recent_carry · on_pacman · offset
        let mut on_pacman = 0.0;
        let mut carried = Point::default();
        if let Some(recent) = situation.recent {
            let offset = recent.at - recent.pacman;
            on_pacman = closeness(offset);
            carried = offset * (p.recent_carry * on_pacman);
        }

        // turn = Σ choice[exit] · exit
        let mut turn = Point::default();
        for exit in Direction::ALL {
            turn = turn + exit.step().centre() * choice[exit as usize];
        }
        let ahead = board.pacman.centre() + heading * p.pacman_lead + turn * p.pacman_turn + carried;

        let is_hunting = board.ghosts.iter().flatten().any(|ghost| ghost.mode.is_edible());
        let belief_in_pacman = belief[Target::Pacman as usize] + LEAST_BELIEF;
        let belief_term = |kind: usize| p.belief * ((belief[kind] + LEAST_BELIEF) / belief_in_pacman).ln();

        Self {
            situation,
            routes,
            p,
            junction: situation.junction.centre(),
            heading,
            on_pacman,
            carried,
            ahead,
            hunt: if is_hunting { p.food_in_hunt } else { 0.0 },
            crowding: p.pellet_crowding * (board.pellets.len() as f64).ln(),
            belief_by_kind: std::array::from_fn(belief_term),
            food_variance: narrow_variance(p.food_spread, p),
            ghost_variance: narrow_variance(p.ghost_spread, p),
        }
    }

    /// Pursuit of Pac-Man, a little ahead of him. The other weights are relative to this one.
    fn pacman(&self) -> Component {
        let p = self.p;
        let log_weight = p.pacman_held * self.on_pacman;
        let variance = match self.situation.heading {
            Direction::Left | Direction::Right => variance(p.pacman_spread_along, p.pacman_spread_across + p.spread_y),
            Direction::Up | Direction::Down => variance(p.pacman_spread_across, p.pacman_spread_along + p.spread_y),
        };
        Component::new(log_weight, self.ahead, variance)
    }

    /// A look down the corridor that he may take.
    fn exit(&self, exit: Direction) -> Component {
        let p = self.p;
        let log_weight = p.exit + self.situation.choice[exit as usize].ln();
        let mean = self.junction + exit.step().centre() * p.exit_lead + self.carried;
        Component::new(log_weight, mean, narrow_variance(p.exit_spread, p))
    }

    /// Gaze that stays where it was.
    fn last_gaze(&self, recent: RecentGaze) -> Component {
        let p = self.p;
        let mean = recent.at + self.heading * p.recent_lead;
        Component::new(p.recent, mean, narrow_variance(p.recent_spread, p))
    }

    fn ghost(&self, kind: Target, ghost: Ghost) -> Component {
        let p = self.p;
        let mut place = ghost.tile.centre();
        let mut salience = match ghost.mode {
            GhostMode::Normal => p.ghost_normal,
            GhostMode::Beaten => p.ghost_beaten,
            GhostMode::Scared | GhostMode::Flashing => p.ghost_scared,
        };
        if let Some(earlier) = kind.ghost_on(&self.situation.earlier) {
            // `None`, for a ghost that no way leads to, compares as nearer than any number of steps.
            if self.routes.steps(ghost.tile) < self.routes.steps(earlier.tile) {
                salience += p.ghost_closing;
            }
            let step = place - earlier.tile.centre();
            if step.length() <= LONGEST_GHOST_STEP_TILES {
                place = place + step * p.ghost_lead;
            }
        }
        salience += self.belief_by_kind[kind as usize];
        if kind == Target::Ghost2 {
            salience += p.ghost2;
        }
        let evidence = self.evidence(ghost.tile);
        salience += p.ghost_distance * evidence.distance
            + p.ghost_steps * evidence.steps
            + p.ghost_rollout * evidence.rollout
            + p.ghost_choice * evidence.choice
            + p.ghost_held * evidence.held;
        Component::new(salience, self.short(place), self.ghost_variance)
    }

    /// Its weight still lacks the term in `plenty`, which depends on all the food.
    fn food(&self, kind: Target, tile: Tile) -> Component {
        let p = self.p;
        let mut salience = match kind {
            Target::Energizer => p.energizer,
            Target::Fruit => p.fruit,
            _ => p.pellet + self.crowding,
        };
        salience += self.hunt;
        salience += self.belief_by_kind[kind as usize];
        let evidence = self.evidence(tile);
        salience += p.food_distance * evidence.distance
            + p.food_steps * evidence.steps
            + p.food_rollout * evidence.rollout
            + p.food_choice * evidence.choice
            + p.food_held * evidence.held;
        Component::new(salience, self.short(tile.centre()), self.food_variance)
    }

    /// Gaze near Pac-Man, but on nothing in particular.
    fn halo(&self, plenty: f64) -> Component {
        let p = self.p;
        let log_weight = p.halo + p.halo_plenty * plenty;
        let mean = self.ahead + self.heading * (p.halo_lead - p.pacman_lead);
        Component::new(log_weight, mean, variance(p.halo_spread, p.halo_spread))
    }

    /// Gaze anywhere else.
    fn screen(&self, plenty: f64) -> Component {
        let p = self.p;
        let log_weight = p.screen + p.screen_held * self.on_pacman + p.screen_plenty * plenty;
        Component::new(log_weight, MAZE_MIDDLE, variance(p.screen_spread, p.screen_spread))
    }

    #[inline]
    fn evidence(&self, tile: Tile) -> Evidence {
        let Situation { choice, rollout, recent, .. } = self.situation;
        let place = tile.centre();
        let distance_tiles = (place - self.junction).length();
        let steps = self.routes.steps(tile).unwrap_or(UNREACHABLE_STEPS);
        let rollout_over_uniform = f64::from(rollout[patch_of(tile)]) * PATCHES as f64;
        let exits_towards = Direction::ALL.into_iter().filter(|&exit| self.routes.leads(exit, tile));
        Evidence {
            distance: fast_ln(1.0 + distance_tiles),
            steps: fast_ln(1.0 + f64::from(steps)),
            rollout: fast_ln(LEAST_ROLLOUT + rollout_over_uniform),
            choice: exits_towards.map(|exit| choice[exit as usize]).sum(),
            held: recent.map_or(0.0, |recent| closeness(recent.at - place)),
        }
    }

    /// short(x) = x + p.undershoot · (junction − x)
    fn short(&self, place: Point) -> Point {
        place + (self.junction - place) * self.p.undershoot
    }
}

/// The regressors of an object's salience. Each is named as its coefficients are, after `ghost_` or `food_`.
struct Evidence {
    distance: f64,
    steps: f64,
    rollout: f64,
    choice: f64,
    held: f64,
}

/// A component at the tiles' centres: π · Normal([x, y]) = `height` · `across`(x) · `down`(y).
struct OnGrid {
    height: f32,
    across: Bell<WIDTH>,
    down: Bell<HEIGHT>,
}

impl Component {
    #[inline]
    fn on_grid(&self, drift: &DriftEstimate) -> OnGrid {
        // mean → mean + drift(mean), and σ² → σ² + the doubt about that drift
        let mean = self.mean + drift.at(self.mean);
        let variance = self.variance + Point::new(drift.variance, drift.variance);
        let height = self.weight / (TAU * (variance.x * variance.y).sqrt());
        OnGrid {
            height: height.max(LEAST_HEIGHT) as f32,
            across: Bell::new(mean.x, variance.x),
            down: Bell::new(mean.y, variance.y),
        }
    }
}

/// closeness(d) = (1 + |d|² / 12)⁻³
fn closeness(offset: Point) -> f64 {
    (1.0 + offset.length_squared() / CLOSENESS_TILES_SQUARED).powi(-3)
}

/// σ² along each axis, from ln σ.
fn variance(log_sd_x: f64, log_sd_y: f64) -> Point {
    Point::new((2.0 * log_sd_x).exp(), (2.0 * log_sd_y).exp())
}

/// The same for a component that is on one thing, and so has `p.spread_y` added in y.
fn narrow_variance(log_sd: f64, p: &ForecastParameters) -> Point {
    variance(log_sd, log_sd + p.spread_y)
}

fn weight_from(log_weight: f64) -> f64 {
    log_weight.min(MOST_LOG_WEIGHT).exp()
}

fn total_weight(components: &[Component]) -> f64 {
    components.iter().map(|component| component.weight).sum()
}

/// Single precision is ample for a weight, and twice as fast.
fn fast_ln(value: f64) -> f64 {
    f64::from((value as f32).ln())
}
