//! Makes the predictor's outputs into messages. Whoever publishes them adds `run`, `stale` and `latency_us`.

use std::collections::BTreeMap;

use outlook::{Forecast, Gaussian};
use predictor::attention::{Target, WINDOW_S};
use predictor::output as predicted;

use crate::output::{Ahead, Attention, Belief, Focus, Now, Outcome, Outlook, Output, Saccade};
use crate::{Tag, VERSION};

impl Output {
    #[doc(hidden)]
    pub fn of(output: predicted::Output) -> Self {
        match output {
            predicted::Output::Attention(source) => Self::Attention(Box::new(attention(*source))),
            predicted::Output::Outcome(source) => Self::Outcome(outcome(source)),
            predicted::Output::Focus(source) => Self::Focus(focus(source)),
            predicted::Output::Outlook(source) => Self::Outlook(Box::new(outlook(*source))),
            predicted::Output::Saccade(source) => Self::Saccade(Box::new(saccade(*source))),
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
        intent: source.intent.map(|intent| intent.chances),
        joystick_ok: source.intent.is_some_and(|intent| intent.has_joystick),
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

fn outlook(source: predicted::Outlook) -> Outlook {
    let Forecast { now, gaze_ok, belief, ahead } = source.forecast;
    let (object, kind) = now.object.unzip();
    Outlook {
        v: VERSION,
        seq: source.seq,
        run: String::new(),
        frame_seq: source.frame_seq,
        frame_t: source.frame_t,
        trial: source.trial,
        tag: source.tag.map(|note| Tag::from(note).0),
        stale: false,
        now: Now { at_px: now.at_px, object, kind: kind.map(|kind| kind.to_string()) },
        drift_px: source.drift_px,
        ahead: ahead.into_iter().map(at_horizon).collect(),
        belief: by_text(belief),
        junction: source.intent.map(|intent| intent.junction),
        intent: source.intent.map(|intent| intent.chances),
        joystick_ok: source.intent.is_some_and(|intent| intent.has_joystick),
        gaze_ok,
        latency_us: 0.0,
    }
}

fn at_horizon(source: outlook::Ahead) -> Ahead {
    let as_list = |Gaussian { weight, x, y, sd_x, sd_y }| [weight, x, y, sd_x, sd_y];
    Ahead {
        s: source.s,
        mixture: source.mixture.into_iter().map(as_list).collect(),
        anywhere: source.anywhere,
        peak_px: source.peak_px,
        objects: by_text(source.objects),
        kinds: by_text(source.kinds),
    }
}

fn saccade(predicted::Saccade { seq, report }: predicted::Saccade) -> Saccade {
    let end = report.end.as_ref();
    let aim = end.and_then(|end| end.aim.as_ref());
    Saccade {
        v: VERSION,
        seq,
        run: String::new(),
        id: report.id,
        phase: report.phase,
        t: report.t,
        at_px: report.at_px,
        onset_t: report.onset_t,
        from_px: report.from_px,
        end_t: end.map(|end| end.t),
        landing_px: end.map(|end| end.landing_px),
        sd_px: end.map(|end| end.sd_px),
        amplitude_deg: end.map(|end| end.amplitude_deg),
        peak_deg_per_s: report.peak_deg_per_s,
        object: aim.map(|aim| aim.id.clone()),
        kind: aim.map(|aim| aim.kind.to_string()),
        chance: aim.map(|aim| aim.chance),
        trial: report.trial,
        stale: false,
        latency_us: 0.0,
    }
}

/// Keys are text even for ids that are numbers, since JSON and many readers of MessagePack take no other.
fn by_text(chances: Vec<(impl ToString, f32)>) -> BTreeMap<String, f32> {
    chances.into_iter().map(|(name, chance)| (name.to_string(), chance)).collect()
}
