//! The daemon ticks only when a deadline is due, so a deadline must be neither late, nor idle, nor stuck.

use super::*;

/// A deadline is a microsecond after its moment, to be safe from rounding. This is earlier than both.
const JUST_BEFORE_NS: u64 = 2_000;
const HOUR_NS: u64 = 3_600_000_000_000;

/// All that a tick can change.
#[derive(Debug, PartialEq)]
struct Progress {
    outputs: usize,
    /// For each open window, whether it has been measured, and whether its approach has ended.
    windows: Vec<(bool, bool)>,
    is_under_way: bool,
    task_waits: bool,
}

impl Run {
    fn progress(&self) -> Progress {
        let Snapshot { junctions, task, .. } = self.predictor.snapshot();
        let windows = junctions.windows.iter().map(|window| (window.measured.is_some(), window.end.is_some()));
        Progress {
            outputs: self.outputs.len(),
            windows: windows.collect(),
            is_under_way: junctions.play.is_under_way(),
            task_waits: task.waiting.is_some(),
        }
    }

    fn tick_at(&mut self, now: Arrival) {
        self.predictor.handle(now, &Input::Tick, None, &mut |output| self.outputs.push(output)).unwrap();
    }

    /// Ticks at each deadline until there is none, checks the promises about each, and gives their times.
    #[track_caller]
    pub fn follow_deadlines(&mut self) -> Vec<f64> {
        let mut deadlines_s = Vec::new();
        let mut last_input = Arrival::from_seconds(self.now);
        while let Some(deadline) = self.predictor.next_deadline() {
            assert!(deadline > last_input, "a deadline that has passed would make the daemon spin");
            let before = self.progress();

            self.tick_at(Arrival(deadline.0 - JUST_BEFORE_NS));
            assert_eq!(self.progress(), before, "work was due before the deadline");
            assert_eq!(self.predictor.next_deadline(), Some(deadline));

            self.tick_at(deadline);
            assert_ne!(self.progress(), before, "nothing was due at the deadline");
            deadlines_s.push(deadline.seconds());
            last_input = deadline;
        }
        let at_rest = self.progress();
        self.tick_at(Arrival(last_input.0 + HOUR_NS));
        assert_eq!(self.progress(), at_rest, "work was left with no deadline");
        deadlines_s
    }
}

#[track_caller]
fn assert_times(found_s: &[f64], expected_s: &[f64]) {
    let agree = found_s.iter().zip(expected_s).all(|(found, expected)| (found - expected).abs() < 1e-5);
    assert!(agree && found_s.len() == expected_s.len(), "{found_s:?} is not {expected_s:?}");
}

/// A trial of the feature task whose gaze never comes.
fn trial_without_gaze() -> Input {
    Input::Trial(TaskTrial {
        game: Label::Number(1),
        id: Some(Label::Number(1)),
        chosen: Some(vec![1]),
        rewarded: true,
        looking: None,
        measure: Some(Looking { areas: Vec::new(), start: GameTime(200.0), end: GameTime(201.0) }),
    })
}

#[test]
fn a_predictor_with_nothing_open_has_no_deadline() {
    assert_times(&Run::new().follow_deadlines(), &[]);
    assert_times(&Run::new().walk(&CROSSING[..2]).give(Input::Finish).follow_deadlines(), &[]);
}

#[test]
fn silence_closes_the_window_and_then_ends_the_trial() {
    let mut run = Run::new();
    // The last frame came at 0.4 s. The window has 0.8 s to run, and is given 1.5 s more. The trial is given 10 s.
    assert_times(&run.walk(&CROSSING[..2]).follow_deadlines(), &[2.7, 10.4]);
    assert_eq!(run.outcomes()[0].end, Ending::Ended);
}

#[test]
fn gaze_that_lags_is_waited_for_until_it_falls_silent() {
    let mut run = Run::new();
    run.walk(&CROSSING[..3]).look(100.0, 0.5).then(|frame| frame.t = GameTime(101.5));
    run.try_show(CROSSING[3]).unwrap();
    // The gaze and the last frame both came at 1.2 s.
    assert_times(&run.follow_deadlines(), &[1.45, 11.2]);
    assert_eq!(run.outcomes()[0].end, Ending::Crossed);
}

#[test]
fn a_trial_of_the_feature_task_is_answered_without_its_gaze() {
    let mut run = Run::new();
    assert_times(&run.give(trial_without_gaze()).follow_deadlines(), &[0.035]);
    assert!(matches!(run.outputs[..], [Output::Focus(_)]));
}

#[test]
fn the_earlier_of_the_two_experiments_sets_the_deadline() {
    let mut run = Run::new();
    run.walk(&CROSSING[..2]).give(trial_without_gaze());
    assert_times(&run.follow_deadlines(), &[0.835, 2.7, 10.4]);
}

#[test]
fn wherever_play_is_cut_off_the_deadlines_finish_it() {
    let messages = simulated(15.0, 250.0, 1);
    for cut in (1..messages.len()).step_by(97) {
        let mut run = Run::new();
        run.play(&messages[..cut]).follow_deadlines();
        assert_eq!(run.outcomes().len(), run.attentions().len());
    }
}
