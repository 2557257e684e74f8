//! The junction's forecast against three simple rivals, on the gaze of each window.
//!
//! ```text
//! bits = the mean of log₂(896 · P(tile)) over the window's samples
//! lead = the forecast's bits − those of the best rival
//!
//! rival                          a blend of a uniform part and
//! where gaze falls on average    the share of earlier windows' gaze in the tile's patch
//! the last gaze position         Gaussians of four widths there, or at the junction if there is no recent gaze
//! around Pac-Man                 the same at the junction, plus drift
//! ```

use std::collections::VecDeque;

use gaze::{GazeView, History};
use pacman::{HEIGHT, PATCHES, TILES, Tile, WIDTH, patch_of};
use units::{GameTime, Point};

use super::blend::Blend;
use super::ledger::Ledger;
use super::verdict::Verdict;
use crate::Counts;
use crate::attention::{Map, WINDOW_S};
use crate::junctions::window::Window;

const RIVALS: [&str; 3] = ["where gaze falls on average", "the last gaze position", "around Pac-Man"];
const WIDTHS_TILES: [f64; 4] = [1.0, 2.0, 4.0, 8.0];
/// As for the forecast, gaze is recent if it is no older than this.
const RECENT_S: f64 = 0.6;
/// Beyond this many forecasts that await their gaze, the oldest is not scored.
const MOST_WAITING: usize = 16;
/// The verdict is on this many of the newest windows that had gaze.
const JUDGED_WINDOWS: usize = 150;
const LEAST_LEAD_BITS: f64 = 0.05;
const CLEARING_BITS: f64 = 0.15;

struct Waiting {
    start: GameTime,
    /// All are as the tracker will report gaze.
    forecast: Map,
    junction: Point,
    last_gaze: Point,
}

#[derive(Clone, Copy, Default)]
struct Bits {
    forecast: f64,
    rivals: [f64; RIVALS.len()],
}

impl Bits {
    fn best_rival(&self) -> (&'static str, f64) {
        let best = RIVALS.into_iter().zip(self.rivals).max_by(|(_, a), (_, b)| a.total_cmp(b));
        best.expect("there are rivals")
    }
}

#[derive(Default)]
pub struct Forecasts {
    waiting: VecDeque<Waiting>,
    average: Average,
    last_gaze: Blend<5>,
    pacman: Blend<5>,
    ledger: Ledger<Bits>,
    verdict: Verdict,
}

impl Forecasts {
    /// Takes a prediction that has just been published.
    pub fn note(&mut self, window: &Window, junction: Tile, history: &History) {
        if self.waiting.len() == MOST_WAITING {
            self.waiting.pop_front();
        }
        let junction = junction.centre() + window.drift.at(junction.centre());
        // Taken now, so that the rival knows no sample that came after the forecast.
        let start = window.start;
        let [before, _] = history.around(start);
        let last_gaze = before.filter(|sample| start - sample.t <= RECENT_S).map_or(junction, |sample| sample.at);
        self.waiting.push_back(Waiting { start, forecast: window.forecast.clone(), junction, last_gaze });
    }

    /// Scores the windows whose gaze has all come.
    pub fn catch_up(&mut self, gaze: &GazeView) {
        let Some(newest) = gaze.history.newest() else { return };
        while let Some(waiting) = self.waiting.pop_front_if(|waiting| newest > waiting.start + WINDOW_S) {
            self.score(&waiting, gaze);
        }
    }

    fn score(&mut self, &Waiting { start, ref forecast, junction, last_gaze }: &Waiting, gaze: &GazeView) {
        let end = start + WINDOW_S;
        let counts = Counts::of(gaze.history.between(start, end));
        if counts.0.is_empty() || gaze.exclusions.touch(start, end) {
            return;
        }
        let [total_bits, samples] = counts.sum(|index| (TILES as f64 * f64::from(forecast[index])).log2());
        let rivals = [
            self.average.score_and_learn(&counts),
            self.last_gaze.score_and_learn(around(last_gaze, &counts)),
            self.pacman.score_and_learn(around(junction, &counts)),
        ];
        self.ledger.add([start, end], Bits { forecast: total_bits / samples, rivals });
        self.judge();
    }

    pub fn exclude(&mut self, span: [GameTime; 2]) {
        self.ledger.exclude(span, |_| {});
        self.judge();
    }

    pub fn restart_clock(&mut self) {
        self.waiting.clear();
        self.ledger.restart_clock();
    }

    fn mean(&self) -> Option<Bits> {
        let mut mean = Bits::default();
        for bits in self.ledger.newest(JUDGED_WINDOWS)? {
            mean.forecast += bits.forecast / JUDGED_WINDOWS as f64;
            for (mean, bits) in mean.rivals.iter_mut().zip(bits.rivals) {
                *mean += bits / JUDGED_WINDOWS as f64;
            }
        }
        Some(mean)
    }

    fn judge(&mut self) {
        let lead_bits = self.mean().map(|mean| mean.forecast - mean.best_rival().1);
        self.verdict.revise(lead_bits, LEAST_LEAD_BITS, CLEARING_BITS);
    }

    pub fn warning(&self, model_name: &str) -> Option<String> {
        let mean = self.verdict.is_poor().then(|| self.mean())??;
        let (rival, rival_bits) = mean.best_rival();
        Some(format!(
            "the junction's forecast, with the model {model_name}, predicts this player's gaze little better than \
             \"{rival}\", or worse: {:.2} bits against {rival_bits:.2}, over the last {JUDGED_WINDOWS} junctions; \
             record a day, run `gazecast fit DAY.mcap --out ours.toml`, and serve with `--parameters ours.toml`",
            mean.forecast,
        ))
    }
}

/// For each tile of gaze, its count and its chance over a uniform guess's: 1, and then under each Gaussian at `centre`.
fn around(centre: Point, counts: &Counts) -> impl Iterator<Item = ([f64; 5], f64)> {
    // From the grid's edge, every Gaussian has some of itself on the grid.
    let centre = Point::new(centre.x.clamp(0.0, WIDTH as f64), centre.y.clamp(0.0, HEIGHT as f64));
    let bell = |offset: f64, width: f64| (-0.5 * (offset / width).powi(2)).exp();
    let sum_along = |tiles: usize, middle: f64, width: f64| -> f64 {
        let first_centre = Tile::new(0, 0).centre().x;
        (0..tiles).map(|tile| bell(first_centre + tile as f64 - middle, width)).sum()
    };
    let totals = WIDTHS_TILES.map(|width| sum_along(WIDTH, centre.x, width) * sum_along(HEIGHT, centre.y, width));
    counts.0.iter().map(move |&(tile, count)| {
        let distance_tiles = (tile.centre() - centre).length();
        let mut parts = [1.0; 5];
        for (index, width) in WIDTHS_TILES.into_iter().enumerate() {
            parts[index + 1] = TILES as f64 * bell(distance_tiles, width) / totals[index];
        }
        (parts, count)
    })
}

/// Where gaze has fallen so far.
struct Average {
    /// Each window adds 1 in all, and so does the uniform start.
    by_patch: [f64; PATCHES],
    blend: Blend<2>,
}

impl Default for Average {
    fn default() -> Self {
        Self { by_patch: [1.0 / PATCHES as f64; PATCHES], blend: Blend::default() }
    }
}

impl Average {
    fn score_and_learn(&mut self, counts: &Counts) -> f64 {
        let total: f64 = self.by_patch.iter().sum();
        let over_uniform = |tile| PATCHES as f64 * self.by_patch[patch_of(tile)] / total;
        let bits = self.blend.score_and_learn(counts.0.iter().map(|&(tile, count)| ([1.0, over_uniform(tile)], count)));
        let samples = counts.total();
        for &(tile, count) in &counts.0 {
            self.by_patch[patch_of(tile)] += count / samples;
        }
        bits
    }
}
