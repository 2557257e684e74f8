//! Made-up play in the 2019 maze, where [6, 6] is a crossroads.

use pacman::Direction::*;
use pacman::{Board, Direction, Frame, Maze, Tile};
use rand::prelude::*;
use rand_pcg::Pcg64;
use units::{Frozen, GameTime, Label};

use crate::logit::{Cue, Logit};
use crate::*;

const STEP_S: f64 = 25.0 / 60.0;

struct Play {
    maze: Maze,
    follower: Follower,
    learning: Learning,
    frame: Frame,
    crossings: Vec<Crossing>,
    intents: Vec<Option<Intent>>,
}

impl Play {
    fn new() -> Self {
        Self {
            maze: Maze::default(),
            follower: Follower::default(),
            learning: Learning::new(Player::blank().for_anyone()),
            frame: Frame::new(0, GameTime(0.0), Label::Number(1), Board::default()),
            crossings: Vec::new(),
            intents: Vec::new(),
        }
    }

    fn show(&mut self, tile: Tile, after_s: f64) -> Option<Intent> {
        self.frame.t = self.frame.t + after_s;
        self.frame.board.pacman = tile;
        let settings = IntentSettings::default();
        let crossed = self.follower.advance(&self.frame, &self.maze, settings);
        let sources = Sources { frame: &self.frame, maze: &self.maze, player: self.learning.player(), settings };
        let intent = self.follower.revise(sources);
        for (crossing, lesson) in crossed {
            self.crossings.push(crossing);
            self.learning.learn(lesson);
        }
        self.intents.push(intent);
        intent
    }

    fn walk(mut self, path: &[[i16; 2]]) -> Self {
        for &tile in path {
            self.show(tile.into(), STEP_S);
        }
        self
    }

    /// Walks on for `steps`, taking the exit that `turn` picks for his heading from those that do not turn back.
    fn roam(&mut self, steps: usize, mut turn: impl FnMut(Direction, &[Direction]) -> Direction) {
        let mut tile = Tile::new(4, 6);
        let mut heading = Right;
        self.follower.end_trial();
        for _ in 0..steps {
            self.show(tile, STEP_S);
            let ways: Vec<_> =
                self.maze.exits(tile).map(|(way, _)| way).filter(|&way| way != heading.opposite()).collect();
            heading = if let [only] = ways[..] { only } else { turn(heading, &ways) };
            (_, tile) = self.maze.exits(tile).find(|&(way, _)| way == heading).unwrap();
        }
    }

    fn junctions(&self) -> Vec<Option<[i16; 2]>> {
        self.intents.iter().map(|intent| intent.map(|intent| intent.junction.into())).collect()
    }

    fn turns(&self) -> Vec<([i16; 2], Direction)> {
        self.crossings.iter().map(|crossing| (crossing.junction.into(), crossing.exit)).collect()
    }
}

#[test]
fn one_lesson_is_the_newton_step_of_the_equations() {
    // p = (½, ½) and d = ±½, so Σ⁻¹ = 1/2 + 1/4 and w = Σ/2.
    let mut logit = Logit::new(vec![0.0], &[2.0]);
    let cues = [[1.0, 0.0, 0.0, 0.0]];
    logit.learn(&cues, logit.chances(&cues, [true, true, false, false]), 0, &[2.0]);
    assert!((logit.covariance[0] - 4.0 / 3.0).abs() < 1e-12);
    assert!((logit.weights[0] - 2.0 / 3.0).abs() < 1e-12);
}

#[test]
fn a_logit_finds_the_weights_that_made_its_lessons() {
    let truth = Logit::new(vec![1.5, -0.7, 0.0], &[1.0; 3]);
    let mut logit = Logit::new(vec![0.0; 3], &[1.0; 3]);
    let mut rng = Pcg64::seed_from_u64(1);
    for _ in 0..4000 {
        let cues: [Cue; 3] = std::array::from_fn(|_| std::array::from_fn(|_| rng.random_range(-1.0..1.0)));
        let chances = truth.chances(&cues, [true; 4]);
        let taken = *[0, 1, 2, 3].choose_weighted(&mut rng, |&exit| chances[exit]).unwrap();
        logit.learn(&cues, logit.chances(&cues, [true; 4]), taken, &[0.01; 3]);
    }
    for (found, true_weight) in logit.weights.iter().zip(&truth.weights) {
        assert!((found - true_weight).abs() < 0.2, "{:?}", logit.weights);
    }
}

#[test]
fn the_junction_is_the_one_ahead_until_he_has_left_it() {
    let play = Play::new().walk(&[[3, 6], [4, 6], [5, 6], [6, 6], [7, 6]]);
    assert_eq!(play.junctions()[1..], [Some([6, 6]), Some([6, 6]), Some([6, 6]), Some([9, 6])]);
    assert_eq!(play.turns(), [([6, 6], Right)]);
}

#[test]
fn a_life_that_starts_on_or_beside_a_junction_and_a_step_back_onto_one_are_predicted() {
    assert_eq!(Play::new().walk(&[[6, 6], [6, 5]]).turns(), [([6, 6], Up)]);
    assert_eq!(Play::new().walk(&[[5, 6], [6, 6], [6, 7]]).turns(), [([6, 6], Down)]);
    let twice = Play::new().walk(&[[4, 6], [5, 6], [6, 6], [6, 5], [6, 6], [7, 6]]);
    assert_eq!(twice.turns(), [([6, 6], Up), ([6, 6], Right)]);
    assert_eq!(twice.crossings[1].heading, Some(Down));
}

#[test]
fn lost_frames_turning_back_and_a_leap_invent_no_turn() {
    assert_eq!(Play::new().walk(&[[4, 6], [5, 6], [6, 4]]).turns(), [([6, 6], Up)]);
    assert_eq!(Play::new().walk(&[[4, 6], [5, 6], [4, 6], [3, 6]]).turns(), []);
    assert_eq!(Play::new().walk(&[[5, 6], [6, 6], [20, 21], [21, 21]]).turns(), []);
}

#[test]
fn he_may_turn_round_in_the_tunnel() {
    let play = Play::new().walk(&[1, 0, -1, -2, -1, 0].map(|x| [x, 15]));
    assert_eq!(play.junctions()[3..], [Some([21, 15]), Some([6, 15]), Some([6, 15])]);
}

#[test]
fn a_maze_with_no_junction_has_no_intent() {
    let mut rows = vec!["#".repeat(28); 32];
    rows[6] = ".".repeat(28);
    let play = Play { maze: Maze::try_from(rows).unwrap(), ..Play::new() }.walk(&[[4, 6], [5, 6]]);
    assert_eq!(play.intents, [None, None]);
}

#[test]
fn each_half_tile_of_dense_frames_teaches_its_own_stage() {
    let mut play = Play::new();
    for frame in 0..101 {
        play.show(Tile::new(3 + frame / 25, 6), 1.0 / 60.0);
    }
    let taught = play.learning.recent[0].evidence.stage_cues.each_ref().map(Option::is_some);
    assert_eq!(taught[..6], [true; 6]);
    let log = Play::new().walk(&[[3, 6], [4, 6], [5, 6], [6, 6], [7, 6]]);
    let taught = log.learning.recent[0].evidence.stage_cues.each_ref().map(Option::is_some);
    assert_eq!(taught[..6], [true, false, true, false, true, false]);
}

#[test]
fn chances_match_how_often_a_player_with_a_loose_habit_turns() {
    let mut rng = Pcg64::seed_from_u64(2);
    let mut play = Play::new();
    let mut tosses = Vec::new();
    play.roam(8000, |heading, ways| {
        let keeps_on = ways.contains(&heading) && rng.random_bool(0.8);
        tosses.push(ways.contains(&heading));
        let others: Vec<_> = ways.iter().filter(|&&way| way != heading).collect();
        if keeps_on { heading } else { **others.choose(&mut rng).unwrap() }
    });
    let could_go_on = play.crossings.iter().zip(tosses).skip(500).filter(|&(_, could)| could);
    let said: Vec<f64> = could_go_on.map(|(crossing, _)| crossing.intent[crossing.heading.unwrap() as usize]).collect();
    let mean = said.iter().sum::<f64>() / said.len() as f64;
    assert!((mean - 0.8).abs() < 0.04, "{mean}");
    for crossing in &play.crossings {
        assert!((crossing.intent.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        assert_eq!(crossing.intent.map(|chance| chance > 0.0), crossing.exits);
    }
}

#[test]
fn a_lesson_that_is_taken_back_leaves_the_player_as_before() {
    let mut play = Play::new();
    play.roam(300, |_, ways| ways[0]);
    let before = play.learning.player().clone();
    play.follower.end_trial();
    let start = play.frame.t + STEP_S;
    let mut play = play.walk(&[[4, 6], [5, 6], [6, 6], [6, 7]]);
    assert_eq!(play.learning.player().turns, before.turns + 1);
    play.learning.unlearn([start + 10.0, start + 11.0]);
    assert_ne!(*play.learning.player(), before);
    play.learning.unlearn([start + 0.5, start + 0.6]);
    assert_eq!(*play.learning.player(), before);

    let resumed = stored::Learning::freeze(play.learning.clone()).thaw();
    assert_eq!(*resumed.player(), before);
}

#[test]
fn a_players_file_is_checked() {
    let whole = serde_json::to_value(Player::blank()).unwrap();
    let error_with = |pointer: &str, value: serde_json::Value| {
        let mut file = whole.clone();
        *file.pointer_mut(pointer).unwrap() = value;
        serde_json::from_value::<Player>(file).unwrap_err().to_string()
    };
    assert!(error_with("/format", 2.into()).contains("format 2"));
    assert!(error_with("/blend/weights", vec![1.0].into()).contains("number of weights"));
    assert!(error_with("/habits/weights/3", 1e9.into()).contains("no play could give"));
    assert!(error_with("/stages/2/with_joystick/covariance/0", (-1.0).into()).contains("no play could give"));
}
