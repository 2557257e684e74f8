//! What the targets in `fuzz/` run. Each reader may refuse any bytes, and must never panic.

use std::cell::RefCell;
use std::io::{Cursor, Write};
use std::sync::Arc;

use files::asc;
use files::config::default_settings;
use files::joined::Joined;
use files::lablog::LabLog;
use files::pipeline::Pipeline;
use files::session::{Recorded, command_input};
use predictor::{Input, Snapshot};
use units::Arrival;
use vit::{EngineKind, Model};
use wire::output::Output;
use wire::{Command, Message};

/// What sets apart the messages of one input: the one marker that MessagePack never uses.
const SEPARATOR: u8 = 0xc1;

thread_local! {
    /// Making a predictor is slow, so one is put back to its first state for each input.
    static PIPELINE: RefCell<(Snapshot, Pipeline)> = {
        let pipeline = Pipeline::new(default_settings(), Arc::new(Model::shipped()), EngineKind::Native).unwrap();
        RefCell::new((pipeline.predictor.snapshot(), pipeline))
    };
}

fn with_pipeline(run: impl FnOnce(&mut Pipeline)) {
    PIPELINE.with_borrow_mut(|(start, pipeline)| {
        pipeline.predictor.restore(start.clone()).unwrap();
        run(pipeline);
    });
}

fn give(pipeline: &mut Pipeline, now: Arrival, input: &Input) {
    let is_whole = |total: f64| assert!((total - 1.0).abs() < 1e-3, "probabilities sum to {total}");
    let sink = &mut |output| match output {
        Output::Attention(attention) => {
            is_whole(attention.forecast_tracker.iter().sum::<f32>().into());
            is_whole(attention.focus.belief.iter().sum());
        }
        Output::Focus(focus) => is_whole(focus.belief.iter().sum()),
        Output::Outcome(outcome) => assert!(outcome.bits.is_none_or(f64::is_finite)),
        other => panic!("nothing checks a {}", other.topic()),
    };
    pipeline.handle(now, input, sink).ok();
}

/// Decodes messages and commands, and gives the predictor those that are well formed.
pub fn messages(bytes: &[u8]) {
    with_pipeline(|pipeline| {
        for (step, bytes) in (0..).zip(bytes.split(|&byte| byte == SEPARATOR)) {
            let message = wire::split(bytes, None).and_then(|(topic, body)| Message::decode(topic, body));
            let command = || Command::decode(bytes).ok().and_then(command_input);
            let input = message.ok().map(Input::from).or_else(command).unwrap_or(Input::Tick);
            give(pipeline, Arrival::from_seconds(0.1 * f64::from(step)), &input);
        }
        give(pipeline, Arrival::default(), &Input::Finish);
    });
}

pub fn lab_log(bytes: &[u8]) {
    let Ok(log) = LabLog::new(Box::new(Cursor::new(bytes.to_vec()))) else { return };
    let frames: Vec<_> = log.flatten().map(|row| row.frame).collect();
    assert!(frames.iter().all(|frame| frame.t.0.is_finite() && frame.board.pacman.is_within_reach()));
    assert!(frames.iter().flat_map(|frame| frame.board.food()).all(|tile| tile.index().is_some()));
}

pub fn asc(bytes: &[u8]) {
    let mut reader = asc::Reader::new(bytes);
    while let Some(Ok(item)) = reader.next() {
        if let asc::Item::Sample(sample) = item {
            let places = sample.readings.iter().flatten().filter_map(|reading| reading.at);
            assert!(places.flat_map(|at| [at.0, at.1]).chain([sample.ms]).all(f64::is_finite));
        }
    }
}

/// Exports and replays a recording, from whatever state it claims to start in.
pub fn recording(bytes: &[u8]) {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let open = || Recorded::read("fuzzed.mcap".as_ref(), file.try_clone().unwrap());
    let (Ok(exported), Ok(mut replayed)) = (open(), open()) else { return };
    Joined::read(exported).ok();
    with_pipeline(|pipeline| drop(replayed.try_for_each(|step| step?.apply(pipeline, false, &mut drop))));
}

#[cfg(test)]
mod tests {
    use predictor::simulation::Rig;
    use proptest::prelude::*;

    use super::*;

    /// The first messages of simulated play, joined as the fuzz target takes them.
    fn simulated_messages() -> Vec<u8> {
        let rig = Rig::new(Arc::default(), Default::default(), 1, 250.0, 4);
        let encoded: Vec<Vec<u8>> = rig.take(6).map(|(_, input)| Message::try_from(input).unwrap().encode()).collect();
        encoded.join(&SEPARATOR)
    }

    proptest! {
        /// `messages` asserts that every probability is sound.
        #[test]
        fn garbled_messages_leave_the_predictor_sound(
            changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..8),
        ) {
            let mut bytes = simulated_messages();
            for (place, byte) in changes {
                *place.get_mut(&mut bytes) = byte;
            }
            messages(&bytes);
        }
    }
}
