//! The rows of a day's lists. Each `at` is the moment, in seconds from the start, at which the page shows it.
//!
//! Names are text, since JavaScript would round a large number.

use gaze::Screen;
use pacman::{Direction, Ending, Tile};
use predictor::Event;
use predictor::attention::Shares;
use serde::Serialize;
use units::{GameTime, Label, Pixel};
use wire::Tag;
use wire::output::{Attention, Outcome, Saccade, SaccadePhase};

pub fn apart_deg(screen: &Screen, one: Pixel, other: Pixel) -> f64 {
    let apart = screen.degrees(Pixel(one.0 - other.0, one.1 - other.1));
    apart.x.hypot(apart.y)
}

#[derive(Serialize)]
pub struct TrialRow {
    pub at: f64,
    pub end: f64,
    pub trial: String,
}

#[derive(Serialize)]
pub struct JunctionRow {
    pub at: f64,
    pub seq: u64,
    trial: String,
    junction: Tile,
    choice: [f64; 4],
    intent: Option<[f64; 4]>,
    /// The likeliest exit by each.
    choice_exit: Direction,
    intent_exit: Option<Direction>,
    targets: Shares,
    stale: bool,
    pub excluded: bool,
    /// `None` if the recording ends first.
    outcome: Option<JunctionOutcome>,
    /// Its window and its crossing.
    pub span: [GameTime; 2],
}

#[derive(Serialize)]
struct JunctionOutcome {
    end: Ending,
    went: Option<Direction>,
    bits: Option<f64>,
    looking: Shares,
    gaze_valid_s: f64,
}

impl JunctionRow {
    pub fn new(at: f64, attention: Attention) -> Self {
        Self {
            at,
            seq: attention.seq,
            trial: attention.trial.to_string(),
            junction: attention.junction,
            choice: attention.choice,
            intent: attention.intent,
            choice_exit: Direction::likeliest(&attention.choice),
            intent_exit: attention.intent.as_ref().map(Direction::likeliest),
            targets: attention.targets,
            stale: attention.stale,
            excluded: false,
            outcome: None,
            span: [attention.frame_t, attention.expires_t],
        }
    }

    pub fn complete(&mut self, Outcome { end, direction, bits, looking, gaze_valid_s, left_t, .. }: Outcome) {
        if let Some(left_t) = left_t.filter(|&left_t| left_t > self.span[1]) {
            self.span[1] = left_t;
        }
        self.outcome = Some(JunctionOutcome { end, went: direction, bits, looking, gaze_valid_s });
    }
}

#[derive(Serialize)]
pub struct SaccadeRow {
    pub at: f64,
    id: u64,
    trial: Option<String>,
    /// That of its last message, so `Flight` if the recording lacks its end.
    phase: SaccadePhase,
    predicted: Option<SaccadeEnd>,
    landed: Option<SaccadeEnd>,
    error_deg: Option<f64>,
    pub excluded: bool,
    #[serde(skip)]
    pub span: [GameTime; 2],
}

#[derive(Serialize)]
struct SaccadeEnd {
    at_px: [f64; 2],
    object: Option<String>,
    amplitude_deg: f32,
    duration_ms: f32,
}

impl SaccadeEnd {
    fn of(message: &Saccade) -> Option<Self> {
        let Pixel(x_px, y_px) = message.landing_px?;
        Some(Self {
            at_px: [x_px.round(), y_px.round()],
            object: message.object.as_ref().map(Label::to_string),
            amplitude_deg: message.amplitude_deg? as f32,
            duration_ms: (1000.0 * (message.end_t? - message.onset_t)) as f32,
        })
    }
}

impl SaccadeRow {
    /// `halfway` is the message whose prediction the page draws.
    pub fn new(at: f64, halfway: &Saccade, last: &Saccade, screen: &Screen) -> Self {
        let predicted = Some(halfway).filter(|message| message.phase == SaccadePhase::Flight);
        let landed = Some(last).filter(|message| message.phase == SaccadePhase::Landed);
        let places = [predicted, landed].map(|message| message?.landing_px);
        Self {
            at,
            id: last.id,
            trial: last.trial.as_ref().map(Label::to_string),
            phase: last.phase,
            predicted: predicted.and_then(SaccadeEnd::of),
            landed: landed.and_then(SaccadeEnd::of),
            error_deg: places[0].zip(places[1]).map(|(predicted, landed)| apart_deg(screen, predicted, landed)),
            excluded: false,
            span: [last.onset_t, landed.and_then(|message| message.end_t).unwrap_or(last.t)],
        }
    }
}

#[derive(Serialize)]
pub struct EventRow {
    pub at: f64,
    pub trial: Option<String>,
    label: String,
    pub t: GameTime,
    attention_seq: Option<u64>,
    data: Option<String>,
    pub exclude: Option<[GameTime; 2]>,
    /// The same span in seconds from the start.
    pub exclude_at: Option<[f64; 2]>,
}

impl EventRow {
    pub fn new(at: f64, Event { t, label, attention_seq, data, exclude }: Event) -> Self {
        let data = data.map(|note| Tag::of(&note).0.to_string());
        Self { at, trial: None, label, t, attention_seq, data, exclude, exclude_at: None }
    }
}
