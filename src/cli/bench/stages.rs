//! Where the daemon's time goes between a triggering frame and its prediction.
//!
//! The predictor reads no clock, so its steps are timed here, in this process. Frames come at 60 Hz
//! with gaze between them, which leaves the caches as cold as the daemon finds them.

use std::sync::Arc;
use std::time::Instant;

use analysis::median;
use anyhow::{Result, anyhow};
use files::pipeline::Pipeline;
use predictor::Input;
use serde::Serialize;
use units::Arrival;
use vit::{EngineKind, Model};
use wire::Message;
use wire::output::Output;

use super::latency::GAZE_RATE;
use super::{Pace, Play, Progress, sleep_until};

/// Medians, in microseconds.
#[derive(Serialize)]
pub struct Stages {
    pub engine: EngineKind,
    pub decode_us: f64,
    /// Junction detection, the tensor and the network. Work done ahead saves the last, which is nearly all.
    pub network_us: f64,
    /// The filter, the forecast and the condensed model.
    pub forecast_us: f64,
    pub encode_us: f64,
    /// The size of an `attention` message.
    pub attention_bytes: usize,
}

pub fn time(play: &Play, model: &Arc<Model>, engine: EngineKind, seconds: f64, progress: &Progress) -> Result<Stages> {
    let Pipeline { mut predictor, mut runner, .. } = Pipeline::new(play.settings.clone(), Arc::clone(model), engine)?;
    let (mut reel, mut gaze) = (play.reel(0.0), play.gaze(GAZE_RATE).peekable());
    let (mut micros, mut attention_bytes) = ([const { Vec::new() }; 4], 0);
    progress.show(format_args!("stages, {engine}"))?;
    let start = Instant::now();
    while micros[0].is_empty() || start.elapsed().as_secs_f64() < seconds {
        let (frame, _) = reel.next(Pace::Fast);
        let t = frame.t.0;
        let now = Arrival::from_seconds(t);
        let bytes = Message::Frame(frame).encode();
        while let Some((due, message)) = gaze.next_if(|(due, _)| *due < t) {
            let input = Input::from(message);
            predictor.handle(Arrival::from_seconds(due), &input, None, &mut drop)?;
        }
        sleep_until(start, t);

        let received = Instant::now();
        let message = wire::split(&bytes, None).and_then(|(topic, body)| Message::decode(topic, body));
        let (input, decoded) = (Input::from(message.map_err(|error| anyhow!(error))?), Instant::now());
        let inference = predictor.network_input(now, &input).map(|state| runner.infer(&state)).transpose()?;
        let inferred = Instant::now();
        let mut sink = |output| {
            let output = Output::of(output);
            if let Output::Attention(_) = output {
                let forecast = Instant::now();
                attention_bytes = wire::encode(output.topic(), &output).len();
                let marks = [received, decoded, inferred, forecast, Instant::now()];
                for (stage, marks) in micros.iter_mut().zip(marks.windows(2)) {
                    stage.push((marks[1] - marks[0]).as_secs_f64() * 1e6);
                }
            }
        };
        predictor.handle(now, &input, inference.as_ref(), &mut sink)?;
        progress.check()?;
    }
    let [decode_us, network_us, forecast_us, encode_us] = micros.map(median);
    Ok(Stages { engine, decode_us, network_us, forecast_us, encode_us, attention_bytes })
}
