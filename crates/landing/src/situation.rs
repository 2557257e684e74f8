//! A saccade at one moment of its flight, and how that is put to the network.
//!
//! Every vector is given along the saccade's heading and across it, so that what is learned of one direction serves
//! all. Times are seconds, never samples, so one model serves every rate.

use gaze::{Detector, Saccade};
use units::Point;

use crate::habits::Habits;

/// The path is given as the mean velocity between each of these lags and the next.
const LAGS_S: [f64; 13] = [0.0, 0.002, 0.004, 0.006, 0.008, 0.011, 0.014, 0.018, 0.023, 0.03, 0.04, 0.055, 0.08];
/// The inputs that describe the flight come first, and those of its context follow.
pub const FLIGHT_INPUTS: usize = 2 * (LAGS_S.len() - 1) + 9;
pub const INPUTS: usize = FLIGHT_INPUTS + 26;
/// An earlier saccade says nothing about this one.
const RECENT_S: f64 = 3.0;
/// No input is larger, whatever the tracker reports.
const LARGEST_INPUT: f64 = 8.0;

/// What is known before a saccade starts.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub habits: &'a Habits,
    /// The last saccade that landed.
    pub previous: Option<&'a Saccade>,
    /// The screen's width and height.
    pub screen_deg: Point,
}

#[derive(Clone)]
pub struct Situation {
    pub s: f64,
    pub at: Point,
    /// From the saccade's start to `at`: its direction and its length.
    pub heading: Point,
    pub covered_deg: f64,
    pub inputs: [f32; INPUTS],
}

/// The direction a quarter turn from `heading`.
pub fn across(heading: Point) -> Point {
    Point::new(-heading.y, heading.x)
}

impl Situation {
    /// Of the detector's newest saccade, at its newest sample.
    pub fn of(detector: &Detector, context: Context) -> Option<Self> {
        let saccade = detector.saccade()?;
        let s = detector.trail().newest()?.s;
        let heading = (saccade.to - saccade.from).unit();
        let mut inputs = Inputs { values: [0.0; INPUTS], filled: 0, heading };
        inputs.flight(detector, saccade, s);
        inputs.context(saccade, context);
        assert_eq!(inputs.filled, INPUTS, "the count of inputs is out of date");
        Some(Self { s, at: saccade.to, heading, covered_deg: saccade.amplitude_deg(), inputs: inputs.values })
    }
}

/// A list of inputs that is being filled. Each is scaled to be about 1.
struct Inputs {
    values: [f32; INPUTS],
    filled: usize,
    heading: Point,
}

impl Inputs {
    fn flight(&mut self, detector: &Detector, saccade: &Saccade, s: f64) {
        let trail = detector.trail();
        let path = LAGS_S.map(|lag_s| trail.at(s - lag_s));
        for index in 1..LAGS_S.len() {
            let velocity = (path[index - 1] - path[index]) * (1.0 / (LAGS_S[index] - LAGS_S[index - 1]));
            self.vector(velocity, 150.0);
        }

        let covered_deg = saccade.amplitude_deg();
        let deg_per_s = (path[0] - path[2]).dot(self.heading) / LAGS_S[2];
        self.number(covered_deg / 8.0);
        self.number(covered_deg.sqrt() / 2.0);
        self.number((s - saccade.onset_s) / 0.03);
        self.number(saccade.peak_deg_per_s / 300.0);
        self.number(((s - saccade.peak_s) / 0.01).sqrt());
        self.number(saccade.peak_after_deg.sqrt() / 2.0);
        self.number(2.0 * deg_per_s / saccade.peak_deg_per_s - 1.0);
        self.number(trail.period_s().unwrap_or_default().max(0.001) / 0.003);
        self.number((detector.noise_deg() / 0.04).sqrt());
    }

    fn context(&mut self, saccade: &Saccade, Context { habits, previous, screen_deg }: Context) {
        // Upward saccades differ from downward ones, and both from horizontal ones.
        self.number(self.heading.x.abs());
        self.number(self.heading.y);
        self.number(self.heading.x * self.heading.y);

        let from_centre = saccade.to - screen_deg * 0.5;
        self.vector(from_centre, 10.0);
        self.vector(habits.centre - from_centre, 10.0);
        self.number(self.room_deg(saccade.to, screen_deg) / 15.0);

        self.previous(saccade, previous);

        self.number(habits.saccades / (habits.saccades + 10.0));
        for band in habits.main_sequence {
            let [speed, duration, skew, overshoot] = band.means;
            self.number(3.0 * speed);
            self.number(3.0 * duration);
            self.number(8.0 * skew);
            self.number(5.0 * overshoot);
        }
        self.number(1.5 * habits.log_amplitude[0]);
        self.number(habits.log_amplitude[1]);
        self.number(2.0 * habits.wobble_deg);
    }

    /// The eye often goes back to where it came from, and soon corrects a saccade that fell short. With θ the angle
    /// between the heading and the way back:
    ///
    /// ```text
    /// returning = min(the way back, 1°) · max(cos θ, 0)¹⁶        a half at θ = 17°
    /// recency   = 0.4 s / (the time since it ended + 0.2 s)
    /// ```
    ///
    /// All are 0 with no recent saccade.
    fn previous(&mut self, saccade: &Saccade, previous: Option<&Saccade>) {
        let mut back = Point::default();
        let mut recency = None;
        if let Some(&Saccade { from, end_s: Some(end_s), .. }) = previous {
            let since_s = saccade.onset_s - end_s;
            if (0.0..RECENT_S).contains(&since_s) {
                back = from - saccade.to;
                recency = Some(0.4 / (since_s + 0.2));
            }
        }
        let cos_theta = back.unit().dot(self.heading);
        let returning = back.length().min(1.0) * cos_theta.max(0.0).powi(16);

        self.vector(back, 8.0);
        self.number(back.length() / 8.0);
        self.number(returning);
        self.number(recency.unwrap_or(0.0));
        self.number(f64::from(recency.is_none()));
    }

    /// The distance from `at` to the screen's edge, along the heading.
    fn room_deg(&self, at: Point, screen_deg: Point) -> f64 {
        let along = |at: f64, size: f64, heading: f64| {
            let to_edge = if heading > 0.0 { size - at } else { at };
            to_edge / heading.abs().max(0.01)
        };
        let room_deg = along(at.x, screen_deg.x, self.heading.x).min(along(at.y, screen_deg.y, self.heading.y));
        room_deg.clamp(0.0, 45.0)
    }

    fn number(&mut self, value: f64) {
        self.values[self.filled] = value.clamp(-LARGEST_INPUT, LARGEST_INPUT) as f32;
        self.filled += 1;
    }

    fn vector(&mut self, value: Point, scale: f64) {
        self.number(value.dot(self.heading) / scale);
        self.number(value.dot(across(self.heading)) / scale);
    }
}
