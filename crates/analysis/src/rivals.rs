//! The forecasts to beat: simple baselines, and the full forecast with one part taken out.
//!
//! Each is fitted to the same play as the forecast, so none loses for want of tuning.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use gaze::DriftEstimate;
use pacman::{Inference, PATCHES, Tile, patch_of};
use predictor::attention::{ForecastParameters, Forecaster, Map, Parameters, RecentGaze};
use predictor::{Case, Counts};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use units::Point;

use super::forecasts::{bits, fit_values, forecaster};
use super::{Intervals, Section};

/// The logarithm of a weight that leaves a component out.
const OFF: f64 = -18.0;
const STEPS: usize = 25;
/// The width, in tiles, of the kernel that smooths where gaze falls on average.
const AVERAGE_SPREAD: f64 = 1.5;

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

type Values = BTreeMap<String, f64>;

impl Rival {
    fn has(&self, name: &str) -> bool {
        match self.uses {
            Uses::Only(parts) => parts.iter().any(|part| part.contains(&name)),
            Uses::AllButFilter => name != "belief",
            _ => true,
        }
    }

    /// The names of its values, each with the value in `forecast`.
    fn values(&self, forecast: ForecastParameters) -> impl Iterator<Item = (&'static str, f64)> {
        // Weights are relative to Pac-Man's, so he is left out by making the others vast.
        let boost =
            move |name| if !self.has("pacman_lead") && ["screen", "recent"].contains(&name) { -OFF } else { 0.0 };
        let own = ForecastParameters::NAMES.iter().zip(forecast.to_vec()).filter(|(name, _)| self.has(name));
        let offset = OFFSET.into_iter().filter(|_| self.drift == Drift::Fixed).map(|name| (name, 0.0));
        own.map(move |(&name, value)| (name, value + boost(name))).chain(offset)
    }

    /// Where each of the forecast's parameters, then the offset, stands among its values, or what stands in for it.
    fn places(&self) -> Vec<Result<usize, f64>> {
        let place = |name: &&str| {
            let place = self.values(ForecastParameters::START).position(|(own, _)| own == *name);
            place.ok_or(if WEIGHTS.contains(name) { OFF } else { 0.0 })
        };
        ForecastParameters::NAMES.iter().chain(&OFFSET).map(place).collect()
    }

    fn forecaster(&self, parameters: &Parameters) -> impl Fn(&Case, &[f64]) -> Forecaster + Sync {
        let places = self.places();
        move |case, values| {
            let value = |place: &Result<usize, f64>| place.map_or_else(|value| value, |index| values[index]);
            let mut situation = case.situation.clone();
            if let (Drift::None | Drift::Fixed, [.., x, y]) = (self.drift, &places[..]) {
                let fixed = DriftEstimate::fixed(Point::new(value(x), value(y)));
                let measured = |at| at + case.situation.drift.at(at);
                situation.recent =
                    situation.recent.map(|recent| RecentGaze { at: fixed.remove(measured(recent.at)), ..recent });
                situation.drift = fixed;
            }
            match self.uses {
                Uses::AllButNetwork => situation.take_inference(&Inference::BLANK, &case.maze),
                Uses::AllButRecentGaze => situation.recent = None,
                _ => {}
            }
            forecaster(
                case,
                &situation,
                &parameters.with_forecast(ForecastParameters::from_values(places.iter().map(value))),
            )
        }
    }

    fn cases<'a>(&self, [warped, flat]: [&'a [Case]; 2]) -> &'a [Case] {
        if self.drift == Drift::Warped { warped } else { flat }
    }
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
        let fit = |rival: &Rival| {
            let (names, centre): (Vec<_>, Vec<_>) = rival.values(ForecastParameters::START).unzip();
            let fitted: Vec<f64> = rival.values(parameters.forecast).map(|(_, value)| value).collect();
            let start = if matches!(rival.uses, Uses::Only(_)) { &centre } else { &fitted };
            let (values, _) = fit_values(rival.cases(cases), rival.forecaster(parameters), [&centre, start], STEPS);
            done();
            (rival.key.into(), names.into_iter().map(String::from).zip(values).collect())
        };
        let gaze = Counts::added(cases[0].iter().flat_map(|case| &case.gaze.0).copied());
        let mut average = vec![1; PATCHES];
        for tile in Tile::all() {
            let apart = |index| (Tile::from_index(index).centre() - tile.centre()).length() / AVERAGE_SPREAD;
            let [sum, count] = gaze.sum(|index| (-apart(index).powi(2) / 2.0).exp());
            average[patch_of(tile)] += (2000.0 * sum / count).round() as u32;
        }
        Self { average, fitted: RIVALS.iter().map(fit).collect() }
    }

    /// `None` for a parameters file that has none.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let rivals: Option<Self> =
            toml::from_str::<toml::Table>(text)?.remove("rivals").map(toml::Value::try_into).transpose()?;
        ensure!(
            rivals.iter().all(|rivals| rivals.average.len() == PATCHES),
            "rivals.average must have {PATCHES} numbers"
        );
        Ok(rivals)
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
            "Simple forecasts, then the forecast with one part taken out. Each was fitted to the same play as the forecast.",
        );
        let mut leads = Section::new(
            "leads",
            "The forecast's lead, bits",
            "The forecast's score minus each rival's, on the same games.",
        );
        let own: Vec<[f64; 2]> = maps.iter().zip(cases[0]).map(|(map, case)| bits(map, case)).collect();
        let mut add = |key: &str, label: &str, found: Vec<[f64; 2]>| {
            leads.measure(
                key,
                label,
                intervals.pooled(own.iter().zip(&found).map(|(own, found)| [own[0] - found[0], own[1]])),
            );
            scores.measure(key, label, intervals.pooled(found));
        };
        let average = Map::normalised(Tile::all().map(|tile| self.average[patch_of(tile)] as f32).collect());
        add("average", "where gaze falls on average", cases[0].iter().map(|case| bits(&average, case)).collect());
        for (rival, fitted) in RIVALS.iter().filter_map(|rival| Some((rival, self.fitted.get(rival.key)?))) {
            let value =
                |(name, _)| fitted.get(name).copied().with_context(|| format!("rivals.{} has no {name}", rival.key));
            let values: Vec<f64> = rival.values(ForecastParameters::START).map(value).collect::<Result<_>>()?;
            let forecast = rival.forecaster(parameters);
            let found = rival.cases(cases).par_iter().map(|case| bits(&forecast(case, &values).on_tracker(), case));
            add(rival.key, rival.label, found.collect());
        }
        Ok([scores, leads])
    }
}
