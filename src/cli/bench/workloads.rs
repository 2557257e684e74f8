//! What `bench/kernels.rs` times, on simulated play.
//!
//! Each function prepares its inputs, untimed, and returns a closure that does one piece of work a call. Where the
//! time depends on the input, the closure cycles through many.

use std::hint::black_box;

use filter::{Choice, Filter, Link, Parameters, Trial};
use pacman::State;
use vit::{EngineKind, Model};
use wire::Message;

use super::{Pace, Play};

const MADE_UP_TRIALS: usize = 60;
const GAZE_HZ: f64 = 1000.0;

fn simulated_play() -> Play {
    Play::simulated(files::config::default_settings()).expect("simulated play has junctions")
}

/// Runs the network on the next junction. Fails if the engine cannot load.
pub fn inference(engine: &str) -> anyhow::Result<impl FnMut() + use<>> {
    let kind: EngineKind = clap::ValueEnum::from_str(engine, false).map_err(anyhow::Error::msg)?;
    let (_, mut engine) = kind.load(&Model::shipped())?;
    let states: Vec<State> = simulated_play().states().cloned().collect();
    let mut calls = 0;
    Ok(move || {
        calls += 1;
        let state = &states[calls % states.len()];
        black_box(engine.infer(state).expect("the engine ran when it loaded"));
    })
}

/// A third of the features are chosen, three trials in five are rewarded, and looking is uneven.
fn made_up_trial(index: usize, features: usize) -> Trial {
    let chosen = (0..features).filter(|feature| (feature + index).is_multiple_of(3)).collect();
    let rewarded = index % 5 < 3;
    let looking = (0..features).map(|feature| ((feature * 7 + index) % 4) as f64).collect();
    Trial { choice: Some(Choice { chosen, rewarded }), looking }
}

/// Gives the filter a trial with a choice and with looking. It remembers `n` trials.
pub fn filter_update(features: usize, n: usize) -> impl FnMut() {
    let trials: Vec<Trial> = (0..MADE_UP_TRIALS).map(|index| made_up_trial(index, features)).collect();
    let parameters = Parameters { h: 0.3, p_r: 0.75, n };
    let mut filter = Filter::new(features, 0);
    let mut calls = 0;
    move || {
        calls += 1;
        let trial = &trials[calls % trials.len()];
        black_box(filter.update(trial, &parameters, &Link::PAPER));
    }
}

/// Decodes a `frame` message with a full board, or a `gaze` message with one sample.
pub fn decoding(topic: &str) -> impl FnMut() + use<> {
    let play = simulated_play();
    let (frame, _) = play.frames_from(0.0).next(Pace::Real);
    let (_, gaze) = play.gaze(GAZE_HZ).next().expect("simulated gaze is endless");
    let message = [Message::Frame(frame), gaze].into_iter().find(|message| message.topic() == topic);
    let bytes = message.expect("the topic is frame or gaze").encode();
    move || {
        let (topic, body) = wire::split(black_box(&bytes), None).expect("the message is valid");
        black_box(Message::decode(topic, body).expect("the message is valid"));
    }
}
