//! The forecast's values. If you change the model on purpose, these numbers change with it.

use std::f64::consts::TAU;

use gaze::DriftEstimate;
use pacman::{Board, Direction, Fruit, FruitKind, Ghost, GhostMode, Inference, Maze, TILES, Tile};
use units::Point;

use crate::attention::{ForecastParameters, Forecaster, Map, RecentGaze, Situation, Target, TargetRules};

const JUNCTION: Tile = Tile::new(6, 6);
const TARGET_RULES: TargetRules = TargetRules { near_steps: 4, pacman_chosen: true };

/// Made up. None is 0 and no two are equal, so a term that is dropped, or swapped for another, shows.
const PARAMETERS: ForecastParameters = ForecastParameters {
    pacman_lead: 0.9,
    pacman_turn: 0.45,
    pacman_spread_along: 0.25,
    pacman_spread_across: -0.15,
    spread_y: 0.08,
    exit: -1.2,
    exit_lead: 2.3,
    exit_spread: 0.12,
    halo: -1.4,
    halo_spread: 1.25,
    halo_lead: 1.6,
    pellet: -0.7,
    energizer: -0.2,
    fruit: 0.35,
    ghost_normal: -0.6,
    ghost_beaten: -1.7,
    ghost_scared: 0.5,
    ghost2: -0.25,
    food_in_hunt: -0.4,
    ghost_closing: 0.55,
    pellet_crowding: -0.3,
    food_distance: -0.5,
    ghost_distance: -0.35,
    food_steps: -0.22,
    ghost_steps: -0.12,
    food_spread: 0.05,
    ghost_spread: 0.3,
    ghost_lead: 0.6,
    undershoot: 0.07,
    food_rollout: 0.2,
    ghost_rollout: 0.33,
    food_choice: 0.8,
    ghost_choice: 0.4,
    belief: 0.15,
    food_held: 1.3,
    ghost_held: 1.9,
    pacman_held: 0.7,
    recent: -1.5,
    recent_spread: 0.38,
    recent_lead: 0.52,
    recent_carry: 0.65,
    screen: -2.1,
    screen_spread: 2.2,
    screen_held: -0.8,
    food_plenty: -0.28,
    halo_plenty: -0.18,
    screen_plenty: -0.45,
    drift_doubt: 0.42,
};

/// Near Pac-Man, down two exits, on a pellet, the energizer, the fruit and each ghost, and far from everything.
const PROBES: [[i16; 2]; 9] = [[6, 6], [8, 7], [6, 3], [13, 6], [1, 4], [12, 9], [6, 10], [2, 6], [24, 28]];

fn ghost(x: i16, y: i16, mode: GhostMode) -> Option<Ghost> {
    Some(Ghost { tile: Tile::new(x, y), mode })
}

/// Pac-Man is about to reach the junction from the left, and nothing else is known.
fn bare_situation() -> Situation {
    let board = Board { pacman: Tile::new(5, 6), ..Board::default() };
    Situation {
        earlier: board.clone(),
        board,
        junction: JUNCTION,
        heading: Direction::Right,
        choice: [0.25; 4],
        rollout: Map::normalised(Inference::BLANK.rollout.to_vec()),
        belief: vec![1.0 / Target::COUNT as f64; Target::COUNT],
        recent: None,
        drift: DriftEstimate::fixed(Point::default()),
    }
}

/// One ghost closes in and a scared one flees. There is food of each kind, recent gaze, and an uncertain drift.
fn busy_situation() -> Situation {
    let mut situation = bare_situation();
    situation.board.ghosts = [ghost(6, 10, GhostMode::Normal), ghost(2, 6, GhostMode::Scared)];
    situation.earlier.ghosts = [ghost(6, 11, GhostMode::Normal), ghost(3, 6, GhostMode::Scared)];
    situation.board.pellets = [[8, 6], [9, 6], [6, 3], [13, 6], [21, 20]].map(Tile::from).to_vec();
    situation.board.energizers = vec![Tile::new(1, 4)];
    situation.board.fruit = Some(Fruit { tile: Tile::new(12, 9), kind: FruitKind::Melon });
    situation.belief = vec![0.3, 0.2, 0.05, 0.1, 0.02, 0.25, 0.08];
    situation.recent = Some(RecentGaze { at: Point::new(6.4, 7.3), pacman: Point::new(5.5, 6.0) });
    situation.drift = DriftEstimate::fixed(Point::new(0.8, -1.1));
    situation.drift.variance = 0.3;

    let rollout = std::array::from_fn(|patch| (1 + patch * 7 % 11) as f32);
    situation.take_inference(&Inference { logits: [0.5, -0.3, -1.0, 1.2], rollout }, &Maze::default());
    situation
}

/// The terms that the busy situation lacks: a vertical heading, a beaten ghost, one that has leapt, and no gaze.
fn situation_without_gaze() -> Situation {
    let mut situation = busy_situation();
    situation.board.pacman = Tile::new(6, 5);
    situation.heading = Direction::Down;
    situation.board.ghosts = [ghost(6, 10, GhostMode::Beaten), ghost(2, 6, GhostMode::Normal)];
    situation.earlier.ghosts = [None, ghost(13, 12, GhostMode::Normal)];
    situation.recent = None;
    situation
}

fn forecaster(situation: &Situation, parameters: &ForecastParameters) -> Forecaster {
    Forecaster::new(situation, Maze::default().routes(JUNCTION), TARGET_RULES, parameters)
}

fn chance_at(map: &Map, tile: [i16; 2]) -> f64 {
    f64::from(map[Tile::from(tile).index().unwrap()])
}

fn probed(map: &Map) -> [f64; PROBES.len()] {
    PROBES.map(|tile| chance_at(map, tile))
}

/// The tolerance is relative. It allows for the last bits of `exp` and `ln`, which differ between systems.
#[track_caller]
fn assert_close<const N: usize>(found: [f64; N], expected: [f64; N]) {
    for (value, pinned) in found.into_iter().zip(expected) {
        assert!((value / pinned - 1.0).abs() < 2e-5, "{value} is not {pinned}, in {found:?}");
    }
}

#[test]
fn a_busy_situation_gives_the_pinned_maps_and_shares() {
    let situation = busy_situation();
    let forecaster = forecaster(&situation, &PARAMETERS);
    let on_display = forecaster.on_display();
    let pinned =
        [4.45282e-2, 3.21905e-2, 5.08561e-3, 1.93498e-3, 7.37992e-3, 6.69176e-3, 1.26486e-2, 1.07796e-2, 9.14897e-6];
    assert_close(probed(&on_display), pinned);
    let pinned =
        [2.60266e-2, 2.17790e-2, 6.95853e-3, 3.30248e-3, 5.65301e-3, 3.29670e-3, 4.96277e-3, 6.33594e-3, 8.64944e-6];
    assert_close(probed(&forecaster.on_tracker()), pinned);

    let targets = situation.targets(Maze::default().routes(JUNCTION), TARGET_RULES);
    let shares = targets.shares(on_display.iter().copied().map(f64::from).enumerate());
    let pinned = [4.77844e-1, 8.06036e-2, 1.11167e-2, 1.64679e-2, 6.30009e-2, 1.25181e-1, 1.21357e-1, 1.04428e-1];
    assert_close(shares.values(), pinned);
}

#[test]
fn a_situation_without_gaze_gives_the_pinned_map() {
    let on_display = forecaster(&situation_without_gaze(), &PARAMETERS).on_display();
    let pinned =
        [4.65192e-2, 1.75635e-2, 1.45815e-2, 3.65860e-3, 1.00585e-2, 1.30107e-2, 3.93236e-3, 9.73844e-3, 1.64133e-5];
    assert_close(probed(&on_display), pinned);
}

#[test]
fn the_likelihood_that_a_fit_climbs_is_that_of_the_trackers_map() {
    let forecaster = forecaster(&busy_situation(), &PARAMETERS);
    let from_map: f64 = probed(&forecaster.on_tracker()).iter().map(|chance| 3.0 * chance.ln()).sum();
    let counts = PROBES.map(|tile| (Tile::from(tile), 3.0));
    assert_close([forecaster.loglik(&counts)], [from_map]);
}

#[test]
fn pacman_and_one_ghost_give_the_value_worked_out_by_hand() {
    // With every other parameter 0, each Gaussian has σ = 1. A log-weight of −20 switches a component off.
    let parameters = ForecastParameters {
        pacman_lead: 1.0,
        ghost_distance: -1.0,
        exit: -20.0,
        halo: -20.0,
        screen: -20.0,
        ..ForecastParameters::from_values(std::iter::repeat(0.0))
    };
    let mut situation = bare_situation();
    situation.board.ghosts[0] = ghost(6, 9, GhostMode::Normal);
    let map = forecaster(&situation, &parameters).on_display();

    // Pac-Man's component is on the junction, with w = 1. The ghost's is 3 tiles below, with w = (1 + 3)⁻¹.
    // So their shares are 0.8 and 0.2, and each is exp(−3² / 2) of its height at the other's centre.
    let density_at_junction = (0.8 + 0.2 * f64::exp(-4.5)) / TAU;
    let density_at_ghost = (0.8 * f64::exp(-4.5) + 0.2) / TAU;
    for (tile, density) in [([6, 6], density_at_junction), ([6, 9], density_at_ghost), ([20, 20], 0.0)] {
        let by_hand = (0.002 / TILES as f64 + density) / 1.002;
        // Cutting the Gaussians off at 4σ loses 3 parts in 10,000 of their mass.
        assert!((chance_at(&map, tile) / by_hand - 1.0).abs() < 4e-4, "at {tile:?}");
    }
}
