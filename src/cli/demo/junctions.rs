//! What the demo prints for Pac-Man: each junction's prediction beside its outcome.

use serde_json::Value;
use wire::output::Output;

use super::{Commentary, figure};
use crate::watch::{Guess, Score, Verdict};

impl Commentary for Score {
    fn topics(&self) -> &[&str] {
        &["attention", "outcome"]
    }

    fn remark(&mut self, output: &Output) -> Option<String> {
        self.take(output).as_ref().map(outcome_line)
    }

    fn summary(&self, status: &Value) -> String {
        let turns = &status["turns"];
        let joystick = if turns["with_joystick"] == 0 { "no joystick" } else { "with the joystick" };
        format!(
            "Simulated turns: {}. By choice (the board alone): {}. By intent ({joystick}): {}.\n\
             On simulated play: {} predictions, {} bits of information on gaze, {} µs median latency.",
            turns["choice"]["count"],
            score(&turns["choice"]),
            score(&turns["intent"]),
            status["predictions"]["published"],
            figure(status["bits"].as_f64(), 2),
            figure(status["latency_us"]["p50"].as_f64(), 0),
        )
    }
}

/// Takes one of the scores in `status.turns`.
fn score(score: &Value) -> String {
    match (score["accuracy"].as_f64(), score["log_loss"].as_f64()) {
        (Some(accuracy), Some(loss_nats)) => format!("{:.0}% correct, log loss {loss_nats:.2}", 100.0 * accuracy),
        _ => "no score".into(),
    }
}

fn guess(Guess { exit, probability, .. }: Guess) -> String {
    format!("{:5} ({:3.0}%)", exit.to_string(), 100.0 * probability)
}

fn outcome_line(verdict: &Verdict) -> String {
    let t_s = verdict.t.0;
    // These are made strings first, so that they are padded.
    let junction = verdict.junction.to_string();
    let choice = guess(verdict.choice);
    let intent = verdict.intent.map_or("none".into(), guess);
    let went = verdict.went.map_or("nowhere".into(), |direction| direction.to_string());
    let x_px = verdict.peak_px.0;
    let y_px = verdict.peak_px.1;
    let bits = verdict.bits.map_or("no gaze".into(), |bits| format!("{bits:+.1} bits"));
    let latency_us = verdict.latency_us;
    format!(
        "{t_s:6.1} s  junction {junction:8}  choice {choice}, intent {intent}, went {went:7}  \
         gaze near ({x_px:4.0}, {y_px:3.0}) px, {bits:9}  {latency_us:4.0} µs"
    )
}
