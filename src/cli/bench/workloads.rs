//! What `bench/kernels.rs` times, on simulated play. Each closure does one piece of work a call.

use std::hint::black_box;

use filter::{Choice, Filter, Link, Parameters, Trial};
use vit::{EngineKind, Model};
use wire::Message;

use super::{Pace, Play};

fn play() -> Play {
    Play::simulated(files::config::default_settings()).expect("simulated play has junctions")
}

/// Runs the network on the next junction. Fails if the engine cannot load.
pub fn inference(engine: &str) -> anyhow::Result<impl FnMut() + use<>> {
    let kind: EngineKind = clap::ValueEnum::from_str(engine, false).map_err(anyhow::Error::msg)?;
    let (_, mut engine) = kind.load(&Model::shipped())?;
    let (states, mut count): (Vec<_>, _) = (play().states().cloned().collect(), 0);
    Ok(move || {
        count += 1;
        black_box(engine.infer(&states[count % states.len()]).expect("the engine ran when it loaded"));
    })
}

/// Gives the filter a trial with a choice and with looking. It remembers `n` trials.
pub fn filter_update(features: usize, n: usize) -> impl FnMut() {
    let trial = |index: usize| Trial {
        choice: Some(Choice {
            chosen: (0..features).filter(|feature| (feature + index).is_multiple_of(3)).collect(),
            rewarded: index % 5 < 3,
        }),
        looking: (0..features).map(|feature| ((feature * 7 + index) % 4) as f64).collect(),
    };
    let (trials, mut count): (Vec<_>, _) = ((0..60).map(trial).collect(), 0);
    let (mut filter, parameters) = (Filter::new(features, 0), Parameters { h: 0.3, p_r: 0.75, n });
    move || {
        count += 1;
        black_box(filter.update(&trials[count % trials.len()], &parameters, &Link::PAPER));
    }
}

/// Decodes a `frame` message with a full board, or a `gaze` message with one sample.
pub fn decoding(topic: &str) -> impl FnMut() + use<> {
    let play = play();
    let messages = [Message::Frame(play.reel(0.0).next(Pace::Real).0)].into_iter();
    let message = messages.chain(play.gaze(1000.0).map(|(_, gaze)| gaze).take(1)).find(|found| found.topic() == topic);
    let bytes = message.expect("the topic is frame or gaze").encode();
    move || {
        let message = wire::split(black_box(&bytes), None).and_then(|(topic, body)| Message::decode(topic, body));
        black_box(message.expect("the message is valid"));
    }
}
