//! What the targets in `fuzz/` run. Each reader may refuse any bytes, and must never panic.

use std::cell::RefCell;
use std::io::{Cursor, Write};
use std::sync::Arc;

use files::asc;
use files::config::default_settings;
use files::joined::Joined;
use files::lablog::LabLog;
use files::pipeline::Pipeline;
use files::session::{Recorded, Step, command_input};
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
        Output::Outlook(outlook) => {
            for ahead in &outlook.ahead {
                assert!(ahead.mixture.iter().flatten().all(|value| value.is_finite()));
                let weights = ahead.mixture.iter().map(|[weight, ..]| f64::from(*weight));
                is_whole(weights.sum::<f64>() + ahead.anywhere);
            }
        }
        Output::Saccade(saccade) => {
            let landing = saccade.landing_px.into_iter().flat_map(|at| [at.0, at.1]);
            assert!(landing.chain(saccade.sd_px.into_iter().flatten()).all(f64::is_finite));
        }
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

/// Plays a sitting: a table of gaze, the separator, and a table of objects.
pub fn sitting(bytes: &[u8]) {
    let mut tables = bytes.splitn(2, |&byte| byte == SEPARATOR);
    let mut next_table = || Box::new(Cursor::new(tables.next().unwrap_or_default().to_vec()));
    let Ok(steps) = files::sitting::steps_of_tables(next_table(), next_table()) else { return };
    with_pipeline(|pipeline| {
        for step in steps {
            let Ok(Step::Input(now, input)) = step else { return };
            give(pipeline, now, &input);
        }
    });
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

        #[test]
        fn a_garbled_sitting_leaves_the_predictor_sound(
            changes in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&b"019e-.,\n\""[..])), 0..4),
        ) {
            let gaze = b"t,x,y\n0,500,400\n0.01,,\n0.0200,501.5,402.5\n0.5,900.25,100.25\n";
            let objects = b"t,trial,id,kind,x,y,radius\n0,1,a,prey,510.5,400.5,1000\n0.02,1,a,,,,\n0.5,2,7,b,1,2,\n";
            let mut bytes = [&gaze[..], &objects[..]].join(&SEPARATOR);
            for (place, byte) in changes {
                *place.get_mut(&mut bytes) = byte;
            }
            sitting(&bytes);
        }
    }
}
