//! The forecasts to beat: simple baselines, and the full forecast with one part taken out.
//!
//! Each is fitted to the same play as the forecast, so none loses for want of tuning.
//!
//! A rival is the forecast's own mixture with some parameters held: at [`OFF`] for a component's log-weight, and at 0
//! for any other. The rest are fitted as in [`crate::forecasts`]. Scores are means over gaze samples, on tiles i:
//!
//! ```text
//! bits = log₂(896 · p_i)
//! lead = the forecast's bits − the rival's, on the same samples
//! ```
//!
//! One rival is no mixture. It is where gaze fell on average, smoothed by a Gaussian and kept by patch:
//!
//! ```text
//! density(tile) = the mean over gaze samples of exp(−½ · (distance to the tile / σ)²)
//! weight(patch) = 1 + Σ over its tiles of round(2000 · density(tile))
//! ```
//!
//! The 1 keeps every tile possible. In the rival without drift, the filter's belief still comes from gaze with drift
//! removed.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use gaze::DriftEstimate;
use pacman::{Inference, PATCHES, Tile, patch_of};
use predictor::attention::{ForecastParameters, Forecaster, Map, Parameters, Situation};
use predictor::{Case, Counts};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use units::Point;

use crate::forecasts::{fit_values, forecaster};
use crate::intervals::Tally;
use crate::saliency::bits;
use crate::{Intervals, Section};

/// The logarithm of a weight that leaves a component out.
const OFF: f64 = -18.0;
/// Of the optimiser, for each rival.
const STEPS: usize = 25;
/// σ, the width of the kernel that smooths where gaze falls on average.
const AVERAGE_SPREAD_TILES: f64 = 1.5;
/// Makes the average's weights whole numbers.
const AVERAGE_SCALE: f64 = 2000.0;

/// A part of the forecast, as the names of its parameters.
type Part = &'static [&'static str];
const SCREEN: Part = &["screen", "screen_spread"];
const PACMAN: Part =
    &["pacman_lead", "pacman_spread_along", "pacman_spread_across", "halo", "halo_spread", "halo_lead", "drift_doubt"];
const OBJECTS: Part = &[
    "pellet",
    "energizer",
    "fruit",
    "ghost_normal",
    "ghost_beaten",
    "ghost_scared",
    "pellet_crowding",
    "food_distance",
    "ghost_distance",
    "food_spread",
    "ghost_spread",
];
const LAST_GAZE: Part = &["recent", "recent_spread"];
/// The parameters that are a component's weight. Any other is 0 where it is left out.
const WEIGHTS: Part =
    &["exit", "halo", "pellet", "energizer", "fruit", "ghost_normal", "ghost_beaten", "ghost_scared", "recent"];
const OFFSET: [&str; 2] = ["offset_x", "offset_y"];

#[derive(Clone, Copy, PartialEq)]
enum Drift {
    None,
    /// One offset, fitted with the rest.
    Fixed,
    /// Estimated online, and the same all over the screen.
    Flat,
    Warped,
}

#[derive(Clone, Copy, PartialEq)]
enum Uses {
    Only(&'static [Part]),
    AllButNetwork,
    AllButFilter,
    AllButRecentGaze,
    All,
}

struct Rival {
    key: &'static str,
    label: &'static str,
    drift: Drift,
    uses: Uses,
}

const fn rival(key: &'static str, label: &'static str, drift: Drift, uses: Uses) -> Rival {
    Rival { key, label, drift, uses }
}

const RIVALS: [Rival; 10] = [
    rival("last_gaze", "last gaze position", Drift::None, Uses::Only(&[SCREEN, LAST_GAZE])),
    rival("pacman", "around Pac-Man, fixed offset", Drift::Fixed, Uses::Only(&[SCREEN, PACMAN])),
    rival("objects", "+ objects", Drift::Fixed, Uses::Only(&[SCREEN, PACMAN, OBJECTS])),
    rival("online_drift", "+ online drift", Drift::Flat, Uses::Only(&[SCREEN, PACMAN, OBJECTS])),
    rival("recent_gaze", "+ recent gaze", Drift::Flat, Uses::Only(&[SCREEN, PACMAN, OBJECTS, LAST_GAZE])),
    rival("without_transformer", "without the transformer", Drift::Warped, Uses::AllButNetwork),
    rival("without_filter", "without the filter", Drift::Warped, Uses::AllButFilter),
    rival("without_recent_gaze", "without recent gaze", Drift::Warped, Uses::AllButRecentGaze),
    rival("without_warp", "without the drift's warp", Drift::Flat, Uses::All),
    rival("without_drift", "without drift (a fixed offset)", Drift::Fixed, Uses::All),
];

/// A rival's fitted values, by name.
type Values = BTreeMap<String, f64>;

/// Where a rival gets one of the forecast's parameters.
#[derive(Clone, Copy)]
enum Source {
    /// From this place among its own values.
    Fitted(usize),
    Held(f64),
}

impl Source {
    fn value(self, values: &[f64]) -> f64 {
        match self {
            Self::Fitted(place) => values[place],
            Self::Held(value) => value,
        }
    }
}

impl Rival {
    fn has(&self, name: &str) -> bool {
        match self.uses {
            Uses::Only(parts) => parts.iter().any(|part| part.contains(&name)),
            Uses::AllButFilter => name != "belief",
            _ => true,
        }
    }

    /// The names of the values that it fits, and what each is in `forecast`.
    fn free_values(&self, forecast: ForecastParameters) -> (Vec<&'static str>, Vec<f64>) {
        let mut free = Vec::new();
        for (&name, value) in ForecastParameters::NAMES.iter().zip(forecast.to_vec()) {
            // Weights are relative to Pac-Man's, so he is left out by making the others vast.
            let outweighs_pacman = !self.has("pacman_lead") && ["screen", "recent"].contains(&name);
            let boost = if outweighs_pacman { -OFF } else { 0.0 };
            if self.has(name) {
                free.push((name, value + boost));
            }
        }
        if self.drift == Drift::Fixed {
            free.extend(OFFSET.map(|name| (name, 0.0)));
        }
        free.into_iter().unzip()
    }

    fn source(&self, name: &str) -> Source {
        let (names, _) = self.free_values(ForecastParameters::START);
        match names.iter().position(|&own| own == name) {
            Some(place) => Source::Fitted(place),
            None if WEIGHTS.contains(&name) => Source::Held(OFF),
            None => Source::Held(0.0),
        }
    }

    /// Makes its forecast from a case and its free values.
    fn forecaster(&self, parameters: &Parameters) -> impl Fn(&Case, &[f64]) -> Forecaster + Sync {
        let sources: Vec<Source> = ForecastParameters::NAMES.iter().map(|name| self.source(name)).collect();
        let [offset_x, offset_y] = OFFSET.map(|name| self.source(name));
        move |case, values| {
            let mut situation = case.situation.clone();
            if matches!(self.drift, Drift::None | Drift::Fixed) {
                let offset_tiles = Point::new(offset_x.value(values), offset_y.value(values));
                replace_drift(&mut situation, DriftEstimate::fixed(offset_tiles));
            }
            match self.uses {
                Uses::AllButNetwork => situation.take_inference(&Inference::BLANK, &case.maze),
                Uses::AllButRecentGaze => situation.recent = None,
                _ => {}
            }
            let forecast = ForecastParameters::from_values(sources.iter().map(|source| source.value(values)));
            forecaster(case, &situation, &parameters.with_forecast(forecast))
        }
    }

    fn cases<'a>(&self, [warped, flat]: [&'a [Case]; 2]) -> &'a [Case] {
        if self.drift == Drift::Warped { warped } else { flat }
    }

    fn fit(&self, cases: &[Case], parameters: &Parameters) -> Values {
        let (names, prior_mean) = self.free_values(ForecastParameters::START);
        let (_, as_in_forecast) = self.free_values(parameters.forecast);
        let is_baseline = matches!(self.uses, Uses::Only(_));
        let start = if is_baseline { &prior_mean } else { &as_in_forecast };
        let best = fit_values(cases, self.forecaster(parameters), &prior_mean, start, STEPS);
        names.into_iter().map(String::from).zip(best.values).collect()
    }

    /// Each case's information gain.
    fn score(&self, cases: &[Case], parameters: &Parameters, fitted: &Values) -> Result<Vec<Tally>> {
        let (names, _) = self.free_values(ForecastParameters::START);
        let mut values = Vec::new();
        for name in names {
            let value = fitted.get(name).with_context(|| format!("rivals.{} has no {name}", self.key))?;
            values.push(*value);
        }
        let forecast = self.forecaster(parameters);
        Ok(cases.par_iter().map(|case| bits(&forecast(case, &values).on_tracker(), case)).collect())
    }
}

/// Recent gaze has had the old drift removed, so it is corrected afresh.
fn replace_drift(situation: &mut Situation, drift: DriftEstimate) {
    if let Some(recent) = &mut situation.recent {
        let on_tracker = recent.at + situation.drift.at(recent.at);
        recent.at = drift.remove(on_tracker);
    }
    situation.drift = drift;
}

/// Where gaze falls on average, as a weight for each patch.
fn average_weights(cases: &[Case]) -> Vec<u32> {
    let gaze = Counts::added(cases.iter().flat_map(|case| &case.gaze.0).copied());
    let mut weights = vec![1; PATCHES];
    for tile in Tile::all() {
        let kernel = |index| {
            let distance_tiles = (Tile::from_index(index).centre() - tile.centre()).length();
            let z = distance_tiles / AVERAGE_SPREAD_TILES;
            (-z.powi(2) / 2.0).exp()
        };
        let [sum, count] = gaze.sum(kernel);
        weights[patch_of(tile)] += (AVERAGE_SCALE * sum / count).round() as u32;
    }
    weights
}

/// The `[rivals]` table of a parameters file.
#[derive(Serialize, Deserialize)]
pub struct Rivals {
    /// Where gaze falls on average, as a weight for each patch.
    average: Vec<u32>,
    #[serde(flatten)]
    fitted: BTreeMap<String, Values>,
}

impl Rivals {
    pub const COUNT: usize = RIVALS.len();

    /// `cases` are those traced with `parameters`, then with no warp. `done` is called after each rival.
    pub fn fit(cases: [&[Case]; 2], parameters: &Parameters, done: impl Fn()) -> Self {
        let [warped, _] = cases;
        let average = average_weights(warped);
        let mut fitted = BTreeMap::new();
        for rival in &RIVALS {
            fitted.insert(rival.key.into(), rival.fit(rival.cases(cases), parameters));
            done();
        }
        Self { average, fitted }
    }

    /// `None` for a parameters file that has none.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let mut file: toml::Table = toml::from_str(text)?;
        let Some(table) = file.remove("rivals") else { return Ok(None) };
        let rivals: Self = table.try_into()?;
        ensure!(rivals.average.len() == PATCHES, "rivals.average must have {PATCHES} numbers");
        Ok(Some(rivals))
    }

    /// Scores every rival, and how far `maps`, the forecast's own, lead it.
    pub fn compare(
        &self,
        cases: [&[Case]; 2],
        parameters: &Parameters,
        maps: &[Map],
        intervals: &Intervals,
    ) -> Result<[Section; 2]> {
        let mut scores = Section::new(
            "rivals",
            "Rivals, bits",
            "Simple forecasts, then the forecast with one part taken out. The top of this report says what they were fitted to.",
        );
        let mut leads = Section::new(
            "leads",
            "The forecast's lead, bits",
            "The forecast's score minus each rival's, on the same games.",
        );
        let [warped, _] = cases;
        let forecast_bits: Vec<Tally> = maps.iter().zip(warped).map(|(map, case)| bits(map, case)).collect();
        let mut add = |key: &str, label: &str, rival_bits: Vec<Tally>| {
            let pairs = forecast_bits.iter().zip(&rival_bits);
            let lead = pairs.map(|(&[own, samples], &[rival, _])| [own - rival, samples]);
            leads.measure(key, label, intervals.pooled(lead));
            scores.measure(key, label, intervals.pooled(rival_bits));
        };

        let average = Map::normalised(Tile::all().map(|tile| self.average[patch_of(tile)] as f32).collect());
        let average_bits = warped.iter().map(|case| bits(&average, case)).collect();
        add("average", "where gaze falls on average", average_bits);
        for rival in &RIVALS {
            if let Some(fitted) = self.fitted.get(rival.key) {
                add(rival.key, rival.label, rival.score(rival.cases(cases), parameters, fitted)?);
            }
        }
        Ok([scores, leads])
    }
}
