use gaze::{Batch, RawSample};
use intent::Announcement;
use outlook::Gaussian;
use pacman::{Direction, Inference, Tile};
use rand::RngExt;
use rand_pcg::Pcg64;
use units::{Arrival, Pixel};

use super::*;
use crate::attention::Parameters;
use crate::simulation::Rig;
use crate::{Input, Predictor};

/// Heading right at a crossroads, in second `second`. Both predictions give `expected` 85%.
fn crossing(second: usize, expected: Direction, exit: Direction) -> Crossing {
    let choice = Direction::ALL.map(|direction| if direction == expected { 0.85 } else { 0.05 });
    let t = GameTime(second as f64);
    Crossing {
        junction: Tile::new(6, 6),
        heading: Some(Direction::Right),
        exits: [true; 4],
        exit,
        near_t: t,
        entered_t: t + 0.25,
        left_t: t + 0.5,
        announced: Some(Announcement { attention_seq: second as u64, choice, intent: choice }),
        intent: choice,
        has_joystick: second.is_multiple_of(2),
    }
}

fn foreseen(second: usize) -> Crossing {
    crossing(second, Direction::ALL[second % 4], Direction::ALL[second % 4])
}

#[test]
fn turns_are_scored_as_announced_and_the_rival_before_it_learns() {
    let mut turns = Turns::default();
    assert_eq!(turns.scores().all.choice, Score { count: 0, accuracy: None, log_loss: None });
    turns.take(&crossing(0, Direction::Left, Direction::Left));
    turns.take(&crossing(1, Direction::Up, Direction::Left));
    turns.take(&Crossing { announced: None, ..foreseen(2) });

    let TurnScores { all, unannounced, with_joystick, .. } = turns.scores();
    let is_loss_of = |score: Score, p: f64, q: f64| (score.log_loss.unwrap() + (p * q).ln() / 2.0).abs() < 1e-12;
    assert_eq!((all.choice.count, all.choice.accuracy, unannounced.count, with_joystick), (2, Some(0.5), 1, 1));
    assert!(is_loss_of(all.choice, 0.85, 0.05));
    assert!(is_loss_of(all.rival, 0.25, 0.5));
}

#[test]
fn a_late_exclusion_takes_back_scores_and_habits_but_none_of_an_earlier_clock() {
    let (mut late, mut never) = (Turns::default(), Turns::default());
    for turns in [&mut late, &mut never] {
        turns.take(&foreseen(12));
        turns.restart_clock();
        (0..10).for_each(|second| turns.take(&foreseen(second)));
    }
    (10..50).for_each(|second| late.take(&crossing(second, Direction::Up, Direction::Down)));
    late.exclude([GameTime(10.5), GameTime(49.0)]);
    for turns in [&mut late, &mut never] {
        turns.take(&foreseen(50));
    }
    assert_eq!(late.scores(), never.scores());
    assert_eq!(late.scores().all.choice.count, 12);
}

#[test]
fn turns_that_leave_the_ledger_still_count() {
    let mut turns = Turns::default();
    (0..5000).for_each(|second| turns.take(&foreseen(second)));
    let TurnScores { all, recent, with_joystick, .. } = turns.scores();
    assert_eq!((all.choice.count, all.choice.accuracy, with_joystick), (5000, Some(1.0), 2500));
    assert_eq!(recent.rival.count, 100);
}

#[test]
fn a_spell_of_random_turns_raises_the_warning_once_and_it_clears() {
    let mut rng = Pcg64::new(1, 1);
    let mut turns = Turns::default();
    let mut changes = Vec::new();
    for second in 0..1200 {
        let mut next = foreseen(second);
        if (400..800).contains(&second) {
            next.exit = Direction::ALL[rng.random_range(0..4)];
        }
        let stood = turns.warning("ours").is_some();
        turns.take(&next);
        if turns.warning("ours").is_some() != stood {
            changes.push(second);
        }
    }
    assert!(matches!(changes[..], [400..600, 800..1000]), "{changes:?}");
}

/// The outlook's warning after 130 s in which gaze is at `eye` and the outlook has `spread_px` around `expected`.
fn outlook_is_poor(eye: fn(f64) -> f64, expected: fn(f64) -> f64, spread_px: f32) -> bool {
    let settings = Settings::new(Parameters::START);
    let mut gaze = GazeView::new(&settings.drift);
    let mut outlooks = Outlooks::default();
    let Settings { screen, saccade, .. } = settings;
    let rules = gaze::Rules { screen, saccade, saccade_tiles_per_s: settings.gaze.saccade_tiles_per_s };
    for tenth in 0..1300 {
        let t = f64::from(tenth) / 10.0;
        let samples = vec![RawSample { t, at: Some(Pixel(eye(t), 500.0)), pupil: None }];
        gaze.take(
            Arrival::from_seconds(t),
            &Batch { samples, seq: None, in_game_time: true },
            rules,
            &mut |_, _, _| {},
        );
        let x = expected(t + 0.2) as f32;
        outlooks.note(
            GameTime(t),
            0.2,
            &[Gaussian { weight: 0.99, x, y: 500.0, sd_x: spread_px, sd_y: spread_px }],
            &gaze.history,
        );
        outlooks.catch_up(&gaze, &settings);
    }
    let model = outlook::train(&[], None, outlook::Plan { steps: 0, rate: 0.0, seed: 1 }, &mut |_, _| {});
    outlooks.warning(&Settings { outlook_model: Some(model.into()), ..settings }).is_some()
}

#[test]
fn an_outlook_must_lead_moving_gaze_and_keep_up_with_still_gaze() {
    let swaying = |t: f64| 900.0 + 300.0 * t.sin();
    assert!(!outlook_is_poor(swaying, swaying, 10.0));
    assert!(outlook_is_poor(swaying, |_| 900.0, 200.0));
    assert!(!outlook_is_poor(|_| 900.0, |_| 900.0, 2.0));
    assert!(outlook_is_poor(|_| 900.0, |_| 900.0, 60.0));
}

#[test]
fn gaze_that_ignores_the_game_is_warned_of_unless_the_set_up_explains_it() {
    let mut predictor = Predictor::new(Settings::new(Parameters::START), None).unwrap();
    let screen = predictor.settings().screen;
    for (t, mut input) in Rig::new(Default::default(), screen, 1, 20.0, 2).take_while(|(t, _)| *t < 600.0) {
        if let Input::Gaze(batch) = &mut input {
            let tile = Tile::new(3 + (t / 5.0) as i16 * 7 % 22, 3 + (t / 5.0) as i16 * 11 % 25);
            batch.samples.iter_mut().for_each(|sample| sample.at = Some(screen.pixel(tile.centre())));
        }
        predictor.handle(Arrival::from_seconds(t), &input, Some(&Inference::BLANK), &mut drop).unwrap();
    }
    let mut faults_beside = |fault| -> Vec<Fault> {
        let found = predictor.skill_warnings("ours", &[Warning { fault, text: String::new() }]);
        found.iter().map(|warning| warning.fault).collect()
    };
    assert_eq!(faults_beside(Fault::GazeUnrelated), [Fault::PoorForecast]);
    assert_eq!(faults_beside(Fault::Clocks), []);
}
