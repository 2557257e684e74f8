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
    match &mut output {
        Output::Attention(attention) => {
            attention.stale = false;
            attention.latency_us = 0.0;
        }
        Output::Outlook(outlook) => {
            outlook.stale = false;
            outlook.latency_us = 0.0;
        }
        _ => {}
    }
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

pub fn verify(playback: Playback, diagnosis: &mut FileDiagnosis) -> Result<()> {
    let Playback { mut pipeline, steps, follow_engine } = playback;
    // Outputs of the replay that wait for their recorded counterparts.
    let mut unmatched: Vec<Output> = Vec::new();
    let mut verified = 0;
    for step in steps {
        let step = step?;
        diagnosis.observe(&step);
        if let Step::Published(recorded) = step {
            let topic = recorded.topic();
            // A recording keeps the order of one input's outputs only within each topic.
            let Some(place) = unmatched.iter().position(|replayed| replayed.topic() == topic) else {
                bail!("after {verified} identical messages, replay lacks a recorded {topic}");
            };
            let keys = differing_keys(recorded, unmatched.remove(place))?;
            if !keys.is_empty() {
                bail!("after {verified} identical messages, replay's {topic} differs in {}", keys.join(", "));
            }
            verified += 1;
        } else {
            // An input's outputs follow it at once, so only a cut can leave some unmatched.
            if let Some(extra) = unmatched.first() {
                bail!("after {verified} identical messages, replay has an extra {}", extra.topic());
            }
            step.apply(&mut pipeline, follow_engine, &mut |output| unmatched.push(output))?;
        }
    }
    say(format_args!("verified: {verified} messages are identical, bit for bit"))
}
