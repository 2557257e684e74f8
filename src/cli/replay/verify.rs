//! `replay --verify`: compares what the predictor says now with what the live run published.

use anyhow::{Result, bail};
use files::diagnose::FileDiagnosis;
use files::playback::Playback;
use files::session::Step;
use wire::encode_body;
use wire::output::Output;

use crate::cli::say;

/// An output's keys and values, less those that only a live run can know.
fn comparable(mut output: Output) -> Result<Vec<(rmpv::Value, rmpv::Value)>> {
    output.set_run("");
    output.set_timing(false, 0.0);
    let body: rmpv::Value = rmp_serde::from_slice(&encode_body(&output))?;
    Ok(body.as_map().cloned().unwrap_or_default())
}

fn differing_keys(recorded: Output, replayed: Output) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    for (recorded, replayed) in comparable(recorded)?.iter().zip(&comparable(replayed)?) {
        // Bytes are compared, since as numbers NaN would differ from itself, and -0 would equal 0.
        if encode_body(recorded) != encode_body(replayed) {
            let (key, _value) = recorded;
            keys.push(key.to_string());
        }
    }
    Ok(keys)
}

/// The comparison of some of a recording's topics.
#[derive(Default)]
struct Comparison {
    /// Outputs of the replay that wait for their recorded counterparts.
    unmatched: Vec<Output>,
    identical: u64,
    /// How many of those are of saccades.
    saccade_messages: u64,
    first_difference: Option<String>,
}

impl Comparison {
    fn take_recorded(&mut self, recorded: Output) -> Result<()> {
        let topic = recorded.topic();
        // A recording keeps the order of one input's outputs only within each topic.
        let Some(place) = self.unmatched.iter().position(|replayed| replayed.topic() == topic) else {
            self.note(format!("replay lacks a recorded {topic}"));
            return Ok(());
        };
        let keys = differing_keys(recorded, self.unmatched.remove(place))?;
        if keys.is_empty() {
            self.identical += 1;
            self.saccade_messages += u64::from(topic == "saccade");
        } else {
            self.note(format!("replay's {topic} differs in {}", keys.join(", ")));
        }
        Ok(())
    }

    /// An input's outputs follow it at once, so only a cut can leave some unmatched.
    fn start_input(&mut self) {
        if let Some(extra) = std::mem::take(&mut self.unmatched).first() {
            self.note(format!("replay has an extra {}", extra.topic()));
        }
    }

    fn note(&mut self, difference: String) {
        self.first_difference.get_or_insert(format!("after {} identical messages, {difference}", self.identical));
    }

    fn check(&self) -> Result<()> {
        match &self.first_difference {
            Some(difference) => bail!("{difference}"),
            None => Ok(()),
        }
    }
}

/// Every topic is checked. The `usual` ones, which `replay` would print, are counted apart and reported first.
pub fn verify(playback: Playback, usual: &[String], diagnosis: &mut FileDiagnosis) -> Result<()> {
    let Playback { mut pipeline, steps, follow_engine } = playback;
    let is_usual = |output: &Output| usual.iter().any(|topic| topic == output.topic());
    let mut printed = Comparison::default();
    let mut unprinted = Comparison::default();
    for step in steps {
        let step = step?;
        diagnosis.observe(&step);
        if let Step::Published(recorded) = step {
            let comparison = if is_usual(&recorded) { &mut printed } else { &mut unprinted };
            comparison.take_recorded(recorded)?;
        } else {
            printed.start_input();
            unprinted.start_input();
            step.apply(&mut pipeline, follow_engine, &mut |replayed| {
                let comparison = if is_usual(&replayed) { &mut printed } else { &mut unprinted };
                comparison.unmatched.push(replayed);
            })?;
        }
        diagnosis.judge_pipeline(&mut pipeline);
        printed.check()?;
    }
    unprinted.check()?;
    let verified = format!("verified: {} messages are identical, bit for bit", printed.identical);
    let outlooks = unprinted.identical - unprinted.saccade_messages;
    match (outlooks, unprinted.saccade_messages) {
        (0, 0) => say(verified),
        (_, 0) => say(format_args!("{verified}, and so are {outlooks} outlooks")),
        (0, messages) => say(format_args!("{verified}, and so are {messages} saccade messages")),
        (_, messages) => {
            say(format_args!("{verified}, and so are {outlooks} outlooks and {messages} saccade messages"))
        }
    }
}
