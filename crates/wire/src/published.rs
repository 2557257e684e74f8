//! Makes the predictor's outputs into messages. Whoever publishes them adds `run`, `stale` and `latency_us`.

use predictor::attention::{Target, WINDOW_S};
use predictor::output as said;

use crate::output::{Attention, Belief, Focus, Outcome, Output};
use crate::{Tag, VERSION};

impl Output {
    #[doc(hidden)]
    pub fn of(output: said::Output) -> Self {
        match output {
            said::Output::Attention(said) => Self::Attention(Box::new(attention(*said))),
            said::Output::Outcome(said) => Self::Outcome(outcome(said)),
            said::Output::Focus(said) => Self::Focus(focus(said)),
        }
    }
}

fn attention(said: said::Attention) -> Attention {
    Attention {
        v: VERSION,
        seq: said.seq,
        run: String::new(),
        frame_seq: said.frame_seq,
        frame_t: said.frame_t,
        trial: said.trial,
        tag: said.tag.map(|note| Tag::from(note).0),
        expires_t: said.frame_t + WINDOW_S,
        stale: false,
        junction: said.junction,
        heading: said.heading,
        choice: said.choice,
        rollout: said.rollout,
        condensed: said.condensed,
        forecast: said.forecast,
        forecast_tracker: said.forecast_tracker,
        targets: said.targets,
        peak_px: said.peak_px,
        drift: [said.drift.x, said.drift.y],
        drift_ok: said.drift_ok,
        // Messages count features from 1.
        focus: Belief {
            features: Target::NAMES.map(String::from).into(),
            belief: said.belief,
            particle: said.particle + 1,
        },
        gaze_ok: said.gaze_ok,
        latency_us: 0.0,
    }
}

fn outcome(said: said::Outcome) -> Outcome {
    Outcome {
        v: VERSION,
        seq: said.seq,
        run: String::new(),
        attention_seq: said.attention_seq,
        trial: said.trial,
        end: said.end,
        direction: said.direction,
        entered_t: said.entered_t,
        left_t: said.left_t,
        looking: said.looking,
        looking_raw: said.looking_raw,
        gaze_valid_s: said.gaze_valid_s,
        bits: said.bits,
    }
}

fn focus(said: said::Focus) -> Focus {
    Focus {
        v: VERSION,
        seq: said.seq,
        run: String::new(),
        game: said.game,
        id: said.id,
        looking: said.looking,
        features: (1..=said.belief.len()).collect(),
        belief: said.belief,
        particle: said.particle + 1,
    }
}
