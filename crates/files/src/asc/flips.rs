//! Relates the tracker's clock to the game's, in a trial whose flip times are known.
//!
//! Each frame message gives one offset, flip time − tracker time. A message may be sent late, and the clocks drift, so
//! a line is drawn through the medians of the trial's two halves:
//!
//! ```text
//! game time = t + offset_s + drift · (t − from_s)
//! ```

use super::timing::{Mark, median};

/// If more than one message in ten lies further than this from the line, they are not those of these flips.
const SCATTER_S: f64 = 0.010;
/// Over a shorter span, the messages' jitter would pass for drift.
const SHORTEST_DRIFT_SPAN_S: f64 = 2.0;

pub struct FlipClock {
    from_s: f64,
    offset_s: f64,
    drift: f64,
}

impl FlipClock {
    /// `flips_s` starts at frame 1. `None` if the messages do not keep time with the flips.
    pub fn fit(marks: &[Mark], flips_s: &[f64]) -> Option<Self> {
        let offset_of = |mark: &Mark| {
            let flip_s = flips_s.get((mark.frame as usize).checked_sub(1)?)?;
            Some((mark.t_s, flip_s - mark.t_s))
        };
        let offsets: Vec<(f64, f64)> = marks.iter().filter_map(offset_of).collect();
        let (from_s, offset_s) = middle(&offsets)?;
        let mut clock = Self { from_s, offset_s, drift: 0.0 };

        let (early, late) = offsets.split_at(offsets.len() / 2);
        if let Some(((early_s, early_offset_s), (late_s, late_offset_s))) = middle(early).zip(middle(late))
            && late_s - early_s >= SHORTEST_DRIFT_SPAN_S
        {
            let drift = (late_offset_s - early_offset_s) / (late_s - early_s);
            clock = Self { from_s: early_s, offset_s: early_offset_s, drift };
        }
        let errors_s = offsets.iter().map(|&(t_s, offset_s)| (clock.game_s(t_s) - t_s - offset_s).abs());
        let strays = errors_s.filter(|&error_s| error_s > SCATTER_S).count();
        (10 * strays <= offsets.len()).then_some(clock)
    }

    pub fn game_s(&self, t_s: f64) -> f64 {
        t_s + self.offset_s + self.drift * (t_s - self.from_s)
    }
}

/// The median time and the median offset.
fn middle(offsets: &[(f64, f64)]) -> Option<(f64, f64)> {
    let (times_s, offsets_s) = offsets.iter().copied().unzip();
    median(times_s).zip(median(offsets_s))
}
