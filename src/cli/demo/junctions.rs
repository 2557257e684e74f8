//! What the demo prints for Pac-Man: each junction's prediction beside its outcome.

use serde_json::Value;
use wire::output::Output;

use super::{Commentary, figure};
use crate::watch::{Score, Verdict};

impl Commentary for Score {
    fn topics(&self) -> &[&str] {
        &["attention", "outcome"]
    }

    fn remark(&mut self, output: &Output) -> Option<String> {
        self.take(output).as_ref().map(outcome_line)
    }

    fn summary(&self, status: &Value) -> String {
        format!(
            "On simulated play: {} predictions, {} of {} turns right, {} bits of information on gaze, \
             {} µs median latency.",
            status["predictions"]["published"],
            self.right,
            self.turns,
            figure(status["bits"].as_f64(), 2),
            figure(status["latency_us"]["p50"].as_f64(), 0),
        )
    }
}

fn outcome_line(verdict: &Verdict) -> String {
    let t_s = verdict.t.0;
    // These are made strings first, so that they are padded.
    let junction = verdict.junction.to_string();
    let predicted = verdict.predicted.to_string();
    let went = verdict.went.map_or("nowhere".into(), |direction| direction.to_string());
    let percent = 100.0 * verdict.probability;
    let x_px = verdict.peak_px.0;
    let y_px = verdict.peak_px.1;
    let bits = verdict.bits.map_or("no gaze".into(), |bits| format!("{bits:+.1} bits"));
    let latency_us = verdict.latency_us;
    format!(
        "{t_s:6.1} s  junction {junction:8}  predicted {predicted:5} ({percent:3.0}%), went {went:7}  \
         gaze near ({x_px:4.0}, {y_px:3.0}) px, {bits:9}  {latency_us:4.0} µs"
    )
}
