//! Tests of the whole crate, on made-up gaze and objects.

mod learning;
mod looking;
mod soundness;

use gaze::{Exclusions, History, Screen};
use rand::SeedableRng;
use rand_pcg::Pcg64;
use units::{GameTime, Label, Pixel};

use crate::network::Network;
use crate::*;

const DISPLAY: Display = Display { size_px: [1200.0, 800.0], px_per_deg: [30.0, 30.0] };
const FRAME_S: f64 = 0.02;

fn random_model(seed: u64) -> Model {
    let network = Network::random(&mut Pcg64::seed_from_u64(seed));
    Model { name: "random".into(), card: "Not fitted.".into(), kinds: Vec::new(), network }
}

fn object(id: &str, kind: &str, at: Pixel) -> Object {
    Object::new(Label::Text(id.into()), kind.into(), at)
}

/// A watcher, with all that it draws on.
struct Bench {
    watcher: Watcher,
    model: Model,
    settings: OutlookSettings,
    display: Display,
    history: History,
    exclusions: Exclusions,
    /// Frames are kept here, if there is one, and get no forecast.
    examples: Option<Examples>,
}

impl Bench {
    fn new() -> Self {
        Self {
            watcher: Watcher::default(),
            model: random_model(1),
            settings: OutlookSettings::default(),
            display: DISPLAY,
            history: History::default(),
            exclusions: Exclusions::default(),
            examples: None,
        }
    }

    fn look(&mut self, t: f64, at: Option<Pixel>) {
        self.history.push(GameTime(t), at.map(|at| Screen::default().point(at)), gaze::Motion::Unknown, 40.0);
    }

    fn show(&mut self, t: f64, objects: &[Object]) -> Option<Forecast> {
        let scene = Scene { t: GameTime(t), starts_trial: false, is_playing: true, objects };
        let sources = Sources {
            model: &self.model,
            settings: &self.settings,
            without: Ablation::default(),
            history: &self.history,
            exclusions: &self.exclusions,
            screen: Screen::default(),
            display: self.display,
            drift_px: Pixel(0.0, 0.0),
        };
        let mut forecast = None;
        match &mut self.examples {
            Some(examples) => self.watcher.collect(scene, &sources, examples),
            None => self.watcher.watch(scene, &sources, &mut |made| forecast = Some(made)),
        }
        forecast
    }

    /// Plays [`chase`] over `seconds`, with a sample of `gaze` at each frame.
    fn play(&mut self, seconds: std::ops::Range<f64>, mut gaze: impl FnMut(f64) -> Pixel) -> Vec<Forecast> {
        let mut forecasts = Vec::new();
        for frame in (seconds.start / FRAME_S).round() as u32..(seconds.end / FRAME_S).round() as u32 {
            let t = f64::from(frame) * FRAME_S;
            self.look(t, Some(gaze(t)));
            forecasts.extend(self.show(t, &chase(t)));
        }
        forecasts
    }
}

fn prey(t: f64) -> Pixel {
    Pixel(600.0 + 400.0 * (0.8 * t).sin(), 400.0 + 250.0 * (1.1 * t).cos())
}

fn chase(t: f64) -> [Object; 3] {
    [object("a", "prey", prey(t)), object("b", "hunter", prey(t - 2.0)), object("c", "den", Pixel(100.0, 700.0))]
}
