//! A saccade from its onset to its end.
//!
//! Its onset is dated back from its detection, over the steps that were already going its way. With v(w) the velocity
//! over the last w, along the line from its start, it ends when
//!
//! ```text
//! v(4 ms) < 25°/s    and    v(8 ms) < peak / 2
//! ```
//!
//! The second keeps a spike or a repeated sample from ending it at full speed. An eye that overshoots ends its saccade
//! where it turns, and what follows is wobble.

use units::Point;

use super::onset::Movement;
use super::{Fix, Trail};

const SPEED_SPAN_S: f64 = 0.004;
const LONG_SPAN_S: f64 = 0.008;
/// A saccade starts and ends at about this speed.
const EDGE_DEG_PER_S: f64 = 25.0;
/// The onset is dated back by no more than this.
const LONGEST_LEAD_S: f64 = 0.012;
/// A monkey's saccades reach about 1,300°/s, and a person's largest take about 0.15 s.
const FASTEST_DEG_PER_S: f64 = 2000.0;
const LONGEST_S: f64 = 0.25;
/// Less was noise.
const SMALLEST_DEG: f64 = 0.3;

#[derive(Clone, Debug)]
pub struct Saccade {
    pub onset_s: f64,
    pub from: Point,
    /// Where it is now or, once it has ended, where it ended.
    pub to: Point,
    /// `None` in flight.
    pub end_s: Option<f64>,
    /// Its greatest speed so far, when that was, and how far it had then come.
    pub peak_deg_per_s: f64,
    pub peak_s: f64,
    pub peak_after_deg: f64,
}

pub(super) enum Progress {
    Flying,
    Landed,
    WasNoise,
    /// No eye moves so, but a lid or a glint does.
    Impossible,
}

impl Saccade {
    pub fn amplitude_deg(&self) -> f64 {
        (self.to - self.from).length()
    }

    pub(super) fn starting(movement: &Movement, trail: &Trail) -> Self {
        let fix = |steps_back| trail.back(steps_back).expect("the movement was measured over these samples");
        let now = fix(0);
        let heading = movement.d.unit();
        let mut onset = fix(movement.steps);
        for earlier in (movement.steps + 1..).map_while(|steps_back| trail.back(steps_back)) {
            let deg_per_s = (onset.at - earlier.at).dot(heading) / (onset.s - earlier.s);
            if deg_per_s < EDGE_DEG_PER_S || now.s - earlier.s > LONGEST_LEAD_S {
                break;
            }
            onset = earlier;
        }
        Self {
            onset_s: onset.s,
            from: onset.at,
            to: now.at,
            end_s: None,
            peak_deg_per_s: movement.deg_per_s,
            peak_s: now.s,
            peak_after_deg: (now.at - onset.at).length(),
        }
    }

    /// Takes in the trail's newest sample.
    pub(super) fn follow(&mut self, trail: &Trail) -> Progress {
        let Some(Fix { s, at }) = trail.newest() else { return Progress::Impossible };
        self.to = at;
        let heading = (at - self.from).unit();
        let steps = trail.steps_in(SPEED_SPAN_S);
        let velocity = trail.velocity(steps);
        let deg_per_s = velocity.dot(heading);
        if velocity.length() > FASTEST_DEG_PER_S || s - self.onset_s > LONGEST_S {
            return Progress::Impossible;
        }
        if deg_per_s > self.peak_deg_per_s {
            self.peak_deg_per_s = deg_per_s;
            self.peak_s = s;
            self.peak_after_deg = self.amplitude_deg();
        }

        let longer_deg_per_s = trail.velocity(trail.steps_in(LONG_SPAN_S)).dot(heading);
        if deg_per_s >= EDGE_DEG_PER_S || longer_deg_per_s >= self.peak_deg_per_s / 2.0 {
            return Progress::Flying;
        }
        // The speed is that of the middle of its span.
        self.end_s = Some(trail.back(steps.div_ceil(2)).map_or(s, |fix| fix.s));
        if self.amplitude_deg() < SMALLEST_DEG { Progress::WasNoise } else { Progress::Landed }
    }
}
