//! Makes the predictor's outputs into messages. Whoever publishes them adds `run`, `stale` and `latency_us`.

use predictor::attention::{Target, WINDOW_S};
use predictor::output as predicted;

use crate::output::{Attention, Belief, Focus, Outcome, Output};
use crate::{Tag, VERSION};

impl Output {
    #[doc(hidden)]
    pub fn of(output: predicted::Output) -> Self {
        match output {
            predicted::Output::Attention(source) => Self::Attention(Box::new(attention(*source))),
            predicted::Output::Outcome(source) => Self::Outcome(outcome(source)),
            predicted::Output::Focus(source) => Self::Focus(focus(source)),
        }
    }
}

fn attention(source: predicted::Attention) -> Attention {
    Attention {
        v: VERSION,
        seq: source.seq,
        run: String::new(),
        frame_seq: source.frame_seq,
        frame_t: source.frame_t,
        trial: source.trial,
        tag: source.tag.map(|note| Tag::from(note).0),
        expires_t: source.frame_t + WINDOW_S,
        stale: false,
        junction: source.junction,
        heading: source.heading,
        choice: source.choice,
        rollout: source.rollout,
        condensed: source.condensed,
        forecast: source.forecast,
        forecast_tracker: source.forecast_tracker,
        targets: source.targets,
        peak_px: source.peak_px,
        drift: [source.drift.x, source.drift.y],
        drift_ok: source.drift_ok,
        // Messages count features from 1.
        focus: Belief {
            features: Target::NAMES.map(String::from).into(),
            belief: source.belief,
            particle: source.particle + 1,
        },
        gaze_ok: source.gaze_ok,
        latency_us: 0.0,
    }
}

fn outcome(source: predicted::Outcome) -> Outcome {
    Outcome {
        v: VERSION,
        seq: source.seq,
        run: String::new(),
        attention_seq: source.attention_seq,
        trial: source.trial,
        end: source.end,
        direction: source.direction,
        entered_t: source.entered_t,
        left_t: source.left_t,
        looking: source.looking,
        looking_raw: source.looking_raw,
        gaze_valid_s: source.gaze_valid_s,
        bits: source.bits,
    }
}

fn focus(source: predicted::Focus) -> Focus {
    Focus {
        v: VERSION,
        seq: source.seq,
        run: String::new(),
        game: source.game,
        id: source.id,
        looking: source.looking,
        features: (1..=source.belief.len()).collect(),
        belief: source.belief,
        particle: source.particle + 1,
    }
}
