//! Made-up play in virtual time.

mod causality;
pub mod chase;
mod deadlines;
mod outlooks;
mod saccades;

use std::sync::Arc;

use gaze::{RawSample, Screen};
use pacman::{Board, Direction, Ending, Frame, Inference, Maze, Phase, State, Tile};
use proptest::prelude::*;
use units::{Arrival, GameTime, Label};

use super::*;
use crate::attention::Parameters;
use crate::output::{Attention, Outcome, Output};
use crate::simulation::Rig;

const STEP_S: f64 = 0.4;
/// Towards the junction at [6, 6], onto it, and away upwards.
const CROSSING: [[i16; 2]; 4] = [[4, 6], [5, 6], [6, 6], [6, 5]];

/// Stands in for the transformer. Its attention changes with any change of the state.
fn made_up_network(state: &State) -> Inference {
    let mut inference = Inference { logits: [0.5, 0.0, -0.5, 1.0], ..Inference::BLANK };
    for &index in state.objects() {
        inference.rollout[usize::from(index) % pacman::PATCHES] += 0.01;
    }
    inference
}

/// A junction, how the approach to it ended, and the exit that was taken.
type Episode = ([i16; 2], Ending, Option<Direction>);

struct Run {
    predictor: Predictor,
    outputs: Vec<Output>,
    /// The next frame, but for Pac-Man's tile.
    frame: Frame,
    now: f64,
}

impl Run {
    fn new() -> Self {
        let frame = Frame::new(0, GameTime(100.0), Label::Number(1), Board::default());
        let player = Some(Arc::new(intent::Player::blank()));
        Self {
            predictor: Predictor::new(Settings { player, ..Settings::new(Parameters::START) }, None).unwrap(),
            outputs: Vec::new(),
            frame,
            now: 0.0,
        }
    }

    fn try_give(&mut self, input: Input) -> Result<(), Refusal> {
        let now = Arrival::from_seconds(self.now);
        let inference = self.predictor.network_input(now, &input).map(|state| made_up_network(&state));
        self.predictor.handle(now, &input, inference.as_ref(), &mut |output| self.outputs.push(output))
    }

    fn give(&mut self, input: Input) -> &mut Self {
        self.try_give(input).unwrap();
        self
    }

    fn try_show(&mut self, tile: [i16; 2]) -> Result<(), Refusal> {
        self.frame.board.pacman = tile.into();
        self.try_give(Input::Frame(self.frame.clone()))
    }

    fn walk(&mut self, path: &[[i16; 2]]) -> &mut Self {
        for &tile in path {
            self.try_show(tile).unwrap();
            self.frame.seq += 1;
            self.frame.t = self.frame.t + STEP_S;
            self.now += STEP_S;
        }
        self
    }

    /// Changes the frames to come.
    fn then(&mut self, change: impl FnOnce(&mut Frame)) -> &mut Self {
        change(&mut self.frame);
        self
    }

    fn wait(&mut self, seconds: f64) -> &mut Self {
        self.now += seconds;
        self.give(Input::Tick)
    }

    /// Gaze at 100 Hz on the junction at [6, 6].
    fn look(&mut self, from_s: f64, seconds: f64) -> &mut Self {
        let at = Some(self.predictor.settings().screen.pixel(Tile::new(6, 6).centre()));
        let sample = |index| RawSample { t: from_s + f64::from(index) / 100.0, at, pupil: None };
        let samples = (0..(seconds * 100.0) as u32).map(sample).collect();
        self.give(Input::Gaze(gaze::Batch { samples, seq: None, in_game_time: true }))
    }

    fn play(&mut self, messages: &[(f64, Input)]) -> &mut Self {
        for (now, message) in messages {
            self.now = *now;
            self.give(message.clone());
        }
        self
    }

    fn attentions(&self) -> Vec<&Attention> {
        let mut attentions = Vec::new();
        for output in &self.outputs {
            if let Output::Attention(attention) = output {
                attentions.push(&**attention);
            }
        }
        attentions
    }

    fn outcomes(&self) -> Vec<&Outcome> {
        let mut outcomes = Vec::new();
        for output in &self.outputs {
            if let Output::Outcome(outcome) = output {
                outcomes.push(outcome);
            }
        }
        outcomes
    }

    /// Ends play, and gives each prediction's junction with its one outcome.
    fn story(&mut self) -> Vec<Episode> {
        self.give(Input::Finish);
        let attentions = self.attentions();
        let mut outcomes = self.outcomes();
        outcomes.sort_by_key(|outcome| outcome.attention_seq);
        let predicted: Vec<u64> = attentions.iter().map(|attention| attention.seq).collect();
        let answered: Vec<u64> = outcomes.iter().map(|outcome| outcome.attention_seq).collect();
        assert_eq!(predicted, answered);
        attentions.iter().zip(outcomes).map(|(made, came)| (made.junction.into(), came.end, came.direction)).collect()
    }
}

const CROSSED: Episode = ([6, 6], Ending::Crossed, Some(Direction::Up));
const ENDED: Episode = ([6, 6], Ending::Ended, None);

fn restamp(frame: &mut Frame, seq: u64, t: GameTime) {
    frame.seq = seq;
    frame.t = t;
}

fn simulated(seconds: f64, gaze_rate_hz: f64, batch: u64) -> Vec<(f64, Input)> {
    let rig = Rig::new(Arc::default(), Screen::default(), 3, gaze_rate_hz, batch);
    rig.take_while(|(t, _)| *t < seconds).collect()
}

#[test]
fn stops_change_neither_the_count_nor_the_networks_input() {
    let mut steady = Run::new();
    let mut halting = Run::new();
    assert_eq!(steady.walk(&CROSSING).story(), [CROSSED]);
    assert_eq!(halting.walk(CROSSING.map(|tile| [tile; 3]).as_flattened()).story(), [CROSSED]);
    assert_eq!(steady.attentions()[0].rollout, halting.attentions()[0].rollout);
}

#[test]
fn each_return_after_a_reversal_is_a_new_approach() {
    let story = Run::new().walk(&[[4, 6], [5, 6], [4, 6], [5, 6], [6, 6], [5, 6], [6, 6], [6, 5]]).story();
    assert_eq!(story, [([6, 6], Ending::TurnedBack, None), ([6, 6], Ending::Crossed, Some(Direction::Left))]);
}

#[test]
fn lost_frames_still_give_the_exit() {
    assert_eq!(Run::new().walk(&CROSSING[..2]).then(|frame| frame.seq += 50).walk(&[[6, 4]]).story(), [CROSSED]);
    assert_eq!(Run::new().walk(&[[4, 6], [6, 6], [6, 5]]).story(), []);
}

#[test]
fn near_junctions_each_get_a_prediction_and_an_outcome() {
    let mut rows = Maze::default().rows();
    rows[5].replace_range(6..8, "#.");
    let mut run = Run::new();
    run.give(Input::Maze { name: Maze::DEFAULT.into(), maze: rows.try_into().unwrap() });
    let story = run.walk(&[4, 5, 6, 7, 8, 9, 10].map(|x| [x, 6])).story();
    assert_eq!(story, [6, 7, 9].map(|x| ([x, 6], Ending::Crossed, Some(Direction::Right))));
    assert_eq!(run.attentions()[0].choice[Direction::Up as usize], 0.0);
}

#[test]
fn the_tunnel_is_walked_through_and_back_out_of() {
    let through = [1, 0, -1, -2, 29, 28, 27, 26, 25, 24, 23, 22].map(|x| [x, 15]);
    assert_eq!(Run::new().walk(&through).story(), [([21, 15], Ending::Ended, None)]);
    let back = [1, 0, -1, 0, 1, 2, 3, 4, 5].map(|x| [x, 15]);
    assert_eq!(Run::new().walk(&back).story(), [([6, 15], Ending::Ended, None)]);
}

#[test]
fn a_death_ends_the_approach_and_two_trials_are_never_joined() {
    let changes: [fn(&mut Frame); 4] = [
        |frame| frame.phase = Phase::Died,
        |frame| frame.trial = Label::Number(2),
        |frame| frame.game = Some(Label::Number(2)),
        // A game that has restarted, and reuses its trial's name.
        |frame| restamp(frame, 0, GameTime(0.0)),
    ];
    for change in changes {
        assert_eq!(Run::new().walk(&CROSSING[..2]).then(change).walk(&CROSSING[2..]).story(), [ENDED]);
        assert_eq!(Run::new().walk(&CROSSING[..1]).then(change).walk(&CROSSING[1..]).story(), []);
    }
}

#[test]
fn a_refused_frame_changes_nothing() {
    let mut run = Run::new();
    run.walk(&CROSSING[..2]);
    assert!(run.try_show([0, 0]).unwrap_err().to_string().contains("inside a wall"));
    assert!(run.try_show([13, 15]).unwrap_err().to_string().contains("ghost house"));
    run.now -= STEP_S;
    run.then(|frame| restamp(frame, 0, GameTime(100.0)));
    assert_eq!(run.try_show([4, 6]), Err(Refusal::OutOfOrder { topic: "frame", seq: 0, last: 1 }));

    run.now += STEP_S;
    run.then(|frame| restamp(frame, 2, GameTime(100.0) + STEP_S + STEP_S)).walk(&CROSSING[2..]).story();
    let mut undisturbed = Run::new();
    undisturbed.walk(&CROSSING).story();
    assert!(run.outputs == undisturbed.outputs);
}

#[test]
fn a_game_that_falls_silent_still_gets_its_outcomes() {
    let mut run = Run::new();
    assert!(run.walk(&CROSSING[..2]).wait(5.0).outcomes().is_empty());
    assert_eq!(run.wait(6.0).outcomes()[0].end, Ending::Ended);
    assert!(run.predictor.next_deadline().is_none());
}

#[test]
fn an_outcome_waits_for_gaze_that_lags() {
    let mut run = Run::new();
    run.walk(&CROSSING[..3]).look(100.0, 0.5).then(|frame| frame.t = GameTime(101.5));
    assert!(run.walk(&CROSSING[3..]).outcomes().is_empty());
    let outcome = run.look(100.5, 1.0).outcomes()[0].clone();
    assert!((outcome.gaze_valid_s - 0.8).abs() < 0.011 && outcome.looking.pacman == 1.0);
}

#[test]
fn a_clock_that_restarts_after_a_reset_does_not_meet_old_gaze() {
    let mut run = Run::new();
    run.walk(&CROSSING[..1]).look(100.0, 5.0).give(Input::Reset).then(|frame| frame.t = GameTime(0.0));
    run.walk(&CROSSING[..2]).look(0.0, 2.0).walk(&CROSSING[2..]).story();
    assert!(run.outcomes()[0].gaze_valid_s > 0.78);
}

#[test]
fn the_trackers_own_clock_needs_no_sync_and_its_rate_matters_little() {
    let results = [(250.0, 1), (2000.0, 8)].map(|(rate, batch)| {
        let mut run = Run::new();
        assert!(run.play(&simulated(120.0, rate, batch)).story().len() > 20);
        let last = run.attentions().pop().unwrap();
        assert!(last.drift_ok);
        (last.drift, run.outcomes().iter().map(|outcome| outcome.gaze_valid_s).sum::<f64>())
    });
    let [(slow, slow_s), (fast, fast_s)] = results;
    assert!(slow_s > 15.0 && (slow_s / fast_s - 1.0).abs() < 0.05, "{results:?}");
    assert!((slow - fast).length() < 0.5, "{results:?}");
}

#[test]
fn with_no_answer_from_the_network_a_junction_is_passed_over() {
    let mut run = Run::new();
    run.walk(&CROSSING[..1]).frame.board.pacman = CROSSING[1].into();
    let input = Input::Frame(run.frame.clone());
    run.predictor.handle(Arrival::from_seconds(run.now), &input, None, &mut |_| panic!("nothing is known")).unwrap();
    assert_eq!(run.walk(&[[5, 6], [6, 6], [6, 5], [6, 4], [6, 5]]).story(), [ENDED]);
}

#[test]
fn ticks_at_the_deadlines_alone_give_what_constant_ticks_give() {
    for cut_s in [6.0, 6.7, 7.3, 9.9, 12.4] {
        let messages = simulated(cut_s, 250.0, 1);
        let mut constant = Run::new();
        let mut times = Vec::new();
        constant.play(&messages);
        for _ in 0..12_000 {
            let said = constant.outputs.len();
            if constant.wait(0.001).outputs.len() > said {
                times.push(constant.now);
            }
        }

        let mut sparing = Run::new();
        let mut deadlines = Vec::new();
        sparing.play(&messages);
        while let Some(deadline) = sparing.predictor.next_deadline() {
            assert!(deadlines.len() < 5, "a deadline must pass");
            deadlines.push(deadline.seconds());
            sparing.now = deadline.seconds();
            sparing.give(Input::Tick);
        }
        assert!(sparing.outputs == constant.outputs);
        assert!(times.iter().all(|t| deadlines.iter().any(|deadline| (t - deadline).abs() < 0.0011)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn whatever_befalls_play_each_prediction_has_one_outcome(
        steps in prop::collection::vec((0..12usize, 0..40u8), 50..200),
    ) {
        let maze = Maze::default();
        let mut run = Run::new();
        let mut tile = Tile::new(4, 6);
        for (pick, mishap) in steps {
            let exits: Vec<_> = maze.exits(tile).collect();
            tile = exits[pick % exits.len()].1;
            let frame_s = run.frame.t.0;
            match mishap {
                // The frame is lost.
                0..4 => continue,
                4 => run.then(|frame| frame.trial = Label::Number(pick as i64)),
                5 => run.then(|frame| frame.phase = Phase::Died),
                6 => run.then(|frame| frame.t = frame.t + -50.0),
                7 => run.give(Input::Reset),
                8 => run.wait(20.0),
                9..20 => run.look(frame_s, 0.3),
                _ => &mut run,
            };
            run.walk(&[tile.into()]).then(|frame| frame.phase = Phase::Playing);
        }
        prop_assert!(run.story().iter().all(|&(junction, ..)| maze.is_junction(junction.into())));
    }
}
