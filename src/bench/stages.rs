//! Where the daemon's time goes between a triggering frame and its prediction.
//!
//! The predictor reads no clock, so its steps are timed here, in this process. Frames come at 60 Hz
//! with gaze between them, which leaves the caches as cold as the daemon finds them.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow};
use serde::Serialize;

use super::latency::GAZE_RATE;
use super::{Pace, Play, Progress, sleep_until};
use crate::analysis::median;
use crate::gaze::Arrival;
use crate::predictor::{Input, Predictor};
use crate::vit::{EngineKind, Model, Runner};
use crate::wire::output::Output;
use crate::wire::{self, Message};

/// Medians, in microseconds.
#[derive(Serialize)]
pub struct Stages {
    pub engine: EngineKind,
    pub decode_us: f64,
    /// What work done ahead saves.
    pub network_us: f64,
    /// Junction detection, the filter, the forecast and the condensed model.
    pub forecast_us: f64,
    pub encode_us: f64,
    /// The size of an `attention` message.
    pub attention_bytes: usize,
}

pub fn time(play: &Play, model: &Arc<Model>, engine: EngineKind, seconds: f64, progress: &Progress) -> Result<Stages> {
    let mut predictor = Predictor::new(play.settings.clone(), Runner::new(Arc::clone(model), engine)?)?;
    let (mut reel, mut gaze) = (play.reel(0.0), play.gaze(GAZE_RATE).peekable());
    let (mut micros, mut attention_bytes) = ([const { Vec::new() }; 4], 0);
    progress.show(format_args!("stages, {engine}"))?;
    let start = Instant::now();
    while micros[0].is_empty() || start.elapsed().as_secs_f64() < seconds {
        let (frame, state) = reel.next(Pace::Fast);
        let (t, state, bytes) = (frame.t.0, state.cloned(), Message::Frame(frame).encode());
        while let Some((due, message)) = gaze.next_if(|(due, _)| *due < t) {
            let input = Input::Message(message);
            predictor.handle(Arrival::from_seconds(due), &input, &mut drop).map_err(|error| anyhow!(error))?;
        }
        sleep_until(start, t);

        let received = Instant::now();
        let message = wire::split(&bytes, None).and_then(|(topic, body)| Message::decode(topic, body));
        let (input, decoded) = (Input::Message(message.map_err(|error| anyhow!(error))?), Instant::now());
        // The predictor then finds the network's output ready, which sets the two stages apart.
        if let Some(state) = state {
            predictor.runner_mut().work_ahead(state);
        }
        let inferred = Instant::now();
        let mut sink = |output: Output| {
            if let Output::Attention(_) = output {
                let forecast = Instant::now();
                attention_bytes = wire::encode(output.topic(), &output).len();
                let marks = [received, decoded, inferred, forecast, Instant::now()];
                for (stage, marks) in micros.iter_mut().zip(marks.windows(2)) {
                    stage.push((marks[1] - marks[0]).as_secs_f64() * 1e6);
                }
            }
        };
        predictor.handle(Arrival::from_seconds(t), &input, &mut sink).map_err(|error| anyhow!(error))?;
        progress.check()?;
    }
    let [decode_us, network_us, forecast_us, encode_us] = micros.map(median);
    Ok(Stages { engine, decode_us, network_us, forecast_us, encode_us, attention_bytes })
}
