//! Where the daemon's time goes between a triggering frame and its prediction.
//!
//! The predictor reads no clock, so its steps are timed here, in this process. Frames come at 60 Hz
//! with gaze between them, which leaves the caches as cold as the daemon finds them.
//!
//! The clock is read between the steps of each frame that triggers a prediction, and each step's median is reported:
//!
//! ```text
//! bytes ─decode→ frame ─network→ inference ─forecast→ attention ─encode→ bytes
//! ```
//!
//! There are no sockets, and no work is done ahead.

use std::sync::Arc;
use std::time::{Duration, Instant};

use analysis::median;
use anyhow::Result;
use files::pipeline::Pipeline;
use predictor::Input;
use serde::Serialize;
use units::Arrival;
use vit::{EngineKind, Model};
use wire::Message;
use wire::output::Output;

use super::latency::GAZE_HZ;
use super::{Pace, Play, Progress};
use crate::cli::sleep_until;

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

/// When each step of one prediction ended.
struct Timestamps {
    received: Instant,
    decoded: Instant,
    inferred: Instant,
    forecast: Instant,
    encoded: Instant,
}

fn median_us(all: &[Timestamps], step: fn(&Timestamps) -> Duration) -> f64 {
    median(all.iter().map(|times| step(times).as_secs_f64() * 1e6))
}

/// Plays for `seconds`, and until there has been a prediction.
pub fn time(play: &Play, model: &Arc<Model>, engine: EngineKind, seconds: f64, progress: &Progress) -> Result<Stages> {
    let Pipeline { mut predictor, mut runner, .. } = Pipeline::new(play.settings.clone(), Arc::clone(model), engine)?;
    let mut frames = play.frames_from(0.0);
    let mut gaze = play.gaze(GAZE_HZ).peekable();
    let mut timestamps = Vec::new();
    let mut attention_bytes = 0;
    progress.show(format_args!("stages, {engine}"))?;

    let start = Instant::now();
    while timestamps.is_empty() || start.elapsed().as_secs_f64() < seconds {
        let (frame, _) = frames.next(Pace::Fast);
        let frame_s = frame.t.0;
        let now = Arrival::from_seconds(frame_s);
        let bytes = Message::Frame(frame).encode();
        while let Some((sample_s, message)) = gaze.next_if(|(sample_s, _)| *sample_s < frame_s) {
            let input = Input::from(message);
            predictor.handle(Arrival::from_seconds(sample_s), &input, None, &mut drop)?;
        }
        sleep_until(start, frame_s);

        let received = Instant::now();
        let (topic, body) = wire::split(&bytes, None).map_err(anyhow::Error::msg)?;
        let input = Input::from(Message::decode(topic, body).map_err(anyhow::Error::msg)?);
        let decoded = Instant::now();

        let inference = match predictor.network_input(now, &input) {
            Some(state) => Some(runner.infer(&state)?),
            None => None,
        };
        let inferred = Instant::now();

        let mut sink = |output| {
            let output = Output::of(output);
            if let Output::Attention(_) = output {
                let forecast = Instant::now();
                attention_bytes = wire::encode(output.topic(), &output).len();
                let encoded = Instant::now();
                timestamps.push(Timestamps { received, decoded, inferred, forecast, encoded });
            }
        };
        predictor.handle(now, &input, inference.as_ref(), &mut sink)?;
        progress.check()?;
    }
    Ok(Stages {
        engine,
        decode_us: median_us(&timestamps, |times| times.decoded - times.received),
        network_us: median_us(&timestamps, |times| times.inferred - times.decoded),
        forecast_us: median_us(&timestamps, |times| times.forecast - times.inferred),
        encode_us: median_us(&timestamps, |times| times.encoded - times.forecast),
        attention_bytes,
    })
}
