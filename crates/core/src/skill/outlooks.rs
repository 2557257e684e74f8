//! The outlook, as published, against "gaze stays", on ten frames a second of play.
//!
//! Bits are those of `gazecast eval`, on cells of 1°. The rival blends a uniform part with Gaussians of six widths on
//! the last sample. Where gaze hardly moves nothing can lead it by much, so the outlook is then asked only to keep up:
//!
//! ```text
//! still      = the share of frames after which gaze stayed within 1°
//! least lead = 0.05 bit, falling to −0.25 bit as `still` goes from 80% to 100%
//! ```

use std::collections::VecDeque;

use gaze::{GazeView, History};
use outlook::scoring::{Spread, TrueGaze};
use outlook::{Display, Gaussian, NEAREST_SAMPLE_S};
use units::{GameTime, Pixel, Point};

use super::blend::Blend;
use super::ledger::Ledger;
use super::verdict::Verdict;
use crate::Settings;

/// A little under a tenth of a second, so that rounding does not skip a frame.
const SPACING_S: f64 = 0.095;
const WIDTHS_DEG: [f64; 6] = [0.1, 0.3, 0.8, 2.0, 4.0, 8.0];
/// A frame with no gaze this recent is not scored, since the rival has nowhere to stay.
const RECENT_S: f64 = 0.1;
/// Beyond this many outlooks that await their gaze, the oldest is not scored.
const MOST_WAITING: usize = 64;
/// The verdict is on this many of the newest scored frames: two minutes of play.
const JUDGED_FRAMES: usize = 1200;
const LEAST_LEAD_BITS: f64 = 0.05;
const CLEARING_BITS: f64 = 0.1;
const STILL_DEG: f64 = 1.0;
/// Beyond this share of still frames the least lead falls, by up to the allowance.
const MOSTLY_STILL: f64 = 0.8;
const STILL_ALLOWANCE_BITS: f64 = 0.3;

struct Waiting {
    t: GameTime,
    horizon_s: f64,
    mixture: Vec<Gaussian>,
    last_gaze: Point,
}

#[derive(Clone, Copy, Default)]
struct Bits {
    outlook: f64,
    gaze_stays: f64,
    /// 1 or 0 for one frame.
    still: f64,
}

#[derive(Default)]
pub struct Outlooks {
    noted_t: Option<GameTime>,
    horizon_s: f64,
    waiting: VecDeque<Waiting>,
    gaze_stays: Blend<7>,
    ledger: Ledger<Bits>,
    verdict: Verdict,
}

impl Outlooks {
    /// Takes what was published for one horizon, from a frame of play at `t`.
    pub fn note(&mut self, t: GameTime, horizon_s: f64, mixture: &[Gaussian], history: &History) {
        if self.noted_t.is_some_and(|noted_t| t - noted_t < SPACING_S) {
            return;
        }
        // Taken now, so that the rival knows no sample that came after the outlook.
        let [before, _] = history.around(t);
        let Some(last) = before.filter(|sample| t - sample.t <= RECENT_S) else { return };
        self.noted_t = Some(t);
        self.horizon_s = horizon_s;
        if self.waiting.len() == MOST_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back(Waiting { t, horizon_s, mixture: mixture.to_vec(), last_gaze: last.at });
    }

    /// Scores the outlooks whose gaze has come.
    pub fn catch_up(&mut self, gaze: &GazeView, settings: &Settings) {
        let Some(newest) = gaze.history.newest() else { return };
        while let Some(waiting) = self.waiting.pop_front_if(|waiting| newest >= waiting.t + waiting.horizon_s) {
            let span = [waiting.t, waiting.t + waiting.horizon_s];
            if let Some(bits) = self.score(&waiting, gaze, settings) {
                self.ledger.add(span, bits);
                self.judge();
            }
        }
    }

    fn score(&mut self, waiting: &Waiting, gaze: &GazeView, settings: &Settings) -> Option<Bits> {
        let then = waiting.t + waiting.horizon_s;
        if gaze.exclusions.touch(waiting.t, then) {
            return None;
        }
        let display = settings.display();
        let from = settings.screen.pixel(waiting.last_gaze);
        let to = settings.screen.pixel(gaze.history.nearest(then, NEAREST_SAMPLE_S)?.at);
        let true_gaze = TrueGaze::new(to, &display)?;
        let bits_of = |mixture: &[Gaussian]| f64::from(Spread::of_gaussians(mixture, &display).bits(true_gaze));

        // Each part's chance of that cell, over a uniform guess's.
        let mut parts = [1.0; 7];
        for (index, width_deg) in WIDTHS_DEG.into_iter().enumerate() {
            // Far in a tail, rounding may give a chance below 0, and so no number.
            parts[index + 1] = bits_of(&[round_gaussian(from, width_deg, &display)]).exp2().max(0.0);
        }
        let [per_x, per_y] = display.px_per_deg;
        let moved_deg = ((to.0 - from.0) / per_x).hypot((to.1 - from.1) / per_y);
        Some(Bits {
            outlook: bits_of(&waiting.mixture),
            gaze_stays: self.gaze_stays.score_and_learn([(parts, 1.0)]),
            still: f64::from(moved_deg <= STILL_DEG),
        })
    }

    pub fn exclude(&mut self, span: [GameTime; 2]) {
        self.ledger.exclude(span, |_| {});
        self.judge();
    }

    pub fn restart_clock(&mut self) {
        self.noted_t = None;
        self.waiting.clear();
        self.ledger.restart_clock();
    }

    fn mean(&self) -> Option<Bits> {
        let mut mean = Bits::default();
        for bits in self.ledger.newest(JUDGED_FRAMES)? {
            mean.outlook += bits.outlook / JUDGED_FRAMES as f64;
            mean.gaze_stays += bits.gaze_stays / JUDGED_FRAMES as f64;
            mean.still += bits.still / JUDGED_FRAMES as f64;
        }
        Some(mean)
    }

    fn judge(&mut self) {
        let lead_bits = self.mean().map(|mean| {
            let stillness = (mean.still - MOSTLY_STILL).max(0.0) / (1.0 - MOSTLY_STILL);
            mean.outlook - mean.gaze_stays + STILL_ALLOWANCE_BITS * stillness
        });
        self.verdict.revise(lead_bits, LEAST_LEAD_BITS, CLEARING_BITS);
    }

    pub fn warning(&self, settings: &Settings) -> Option<String> {
        let Bits { outlook, gaze_stays, still } = self.verdict.is_poor().then(|| self.mean())??;
        let name = &settings.outlook_model.as_ref()?.name;
        let of_stillness = if still > MOSTLY_STILL {
            format!(
                " (gaze stayed within {STILL_DEG}° after {:.0}% of them, so there is little to foresee)",
                100.0 * still
            )
        } else {
            String::new()
        };
        Some(format!(
            "the outlook model {name} predicts this player's gaze little better than \"gaze stays\", or worse: \
             {outlook:.2} bits against {gaze_stays:.2} at {} s, over the last {JUDGED_FRAMES} scored frames{of_stillness}; \
             record a day, run `gazecast fit --outlook DAY.mcap --out ours.model`, \
             and serve with `--outlook-model ours.model`",
            self.horizon_s,
        ))
    }
}

fn round_gaussian(Pixel(x, y): Pixel, width_deg: f64, display: &Display) -> Gaussian {
    let [sd_x, sd_y] = display.px_per_deg.map(|px_per_deg| (width_deg * px_per_deg) as f32);
    Gaussian { weight: 1.0, x: x as f32, y: y as f32, sd_x, sd_y }
}
