//! Which frame was on the screen at each moment of a trial, from the frame messages' times.
//!
//! The screen's rate is measured and not assumed. A gap between two marks that is slower than the gaps
//! around it holds a pause in the game. A run of slow gaps is a slow screen.

/// A frame's number, and the tracker's time of it in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub frame: f64,
    pub t: f64,
}

/// Between two marks, more time than this beyond what their frames take is a pause in the game.
const PAUSE_S: f64 = 0.025;
/// Frames may take this much longer than their neighbours, and still count as steady.
const STEADY_RATIO: f64 = 1.02;
/// A gap is judged against this many on each side.
const NEIGHBOURS: usize = 3;
/// No screen is slower or faster than this.
const LONGEST_FRAME_S: f64 = 0.1;
const SHORTEST_FRAME_S: f64 = 0.001;

/// The lower of the middle two, since a pause only ever lengthens a gap.
pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).copied()
}

/// The seconds that a frame usually takes, around the gap that follows mark number `gap`.
fn local_frame_s(marks: &[Mark], gap: usize) -> Option<f64> {
    let around = marks.windows(2).take(gap + NEIGHBOURS + 1).skip(gap.saturating_sub(NEIGHBOURS));
    let frame_s = around.map(|pair| (pair[1].t - pair[0].t) / (pair[1].frame - pair[0].frame));
    Some(median(frame_s.collect())?.clamp(SHORTEST_FRAME_S, LONGEST_FRAME_S))
}

fn holds_pause(from: Mark, to: Mark, frame_s: f64) -> bool {
    to.t - from.t > STEADY_RATIO * (to.frame - from.frame) * frame_s + PAUSE_S
}

/// The mean seconds that a frame takes, pauses apart. `None` if the marks do not show it.
pub fn mean_frame_s(marks: &[Mark]) -> Option<f64> {
    let mut seconds = 0.0;
    let mut frames = 0.0;
    for (gap, pair) in marks.windows(2).enumerate() {
        if !holds_pause(pair[0], pair[1], local_frame_s(marks, gap)?) {
            seconds += pair[1].t - pair[0].t;
            frames += pair[1].frame - pair[0].frame;
        }
    }
    (seconds > 0.0).then(|| seconds / frames)
}

pub struct Timing {
    /// There is at least one.
    marks: Vec<Mark>,
    /// The seconds that a frame takes: around each gap, and before the first mark and after the last.
    gap_frame_s: Vec<f64>,
    frame_s: f64,
}

impl Timing {
    pub fn new(marks: Vec<Mark>, frame_s: f64) -> Self {
        let gaps = marks.len() - 1;
        // A lone gap has no neighbours to show whether it holds a pause.
        let around = |gap| local_frame_s(&marks, gap).filter(|_| gaps > 1).unwrap_or(frame_s);
        let gap_frame_s = (0..gaps).map(around).collect();
        Self { marks, gap_frame_s, frame_s }
    }

    /// The frame, with its fraction, at the tracker's time `t`. `None` in a pause, for which a log's clock has no room.
    pub fn frame_at(&self, t: f64) -> Option<f64> {
        let after = self.marks.partition_point(|mark| mark.t <= t);
        let from = self.marks[after.saturating_sub(1)];
        if after == 0 || after == self.marks.len() {
            return Some(from.frame + (t - from.t) / self.frame_s);
        }
        let to = self.marks[after];
        let frame_s = self.gap_frame_s[after - 1];
        if holds_pause(from, to, frame_s) {
            let steady = from.frame + (t - from.t) / frame_s;
            return (steady < to.frame).then_some(steady);
        }
        Some(from.frame + (to.frame - from.frame) * (t - from.t) / (to.t - from.t))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames_at<const N: usize>(marks: &[(f64, f64)], times: [f64; N]) -> [Option<f64>; N] {
        let marks: Vec<_> = marks.iter().map(|&(frame, t)| Mark { frame, t }).collect();
        let frame_s = mean_frame_s(&marks).unwrap();
        let timing = Timing::new(marks, frame_s);
        times.map(|t| timing.frame_at(t).map(|frame| (frame * 1e3).round() / 1e3))
    }

    #[test]
    fn time_follows_the_marks_and_skips_a_pause() {
        // The screen runs at 40 Hz, and the game stands still for two seconds.
        let frames = frames_at(&[(1.0, 10.0), (41.0, 11.0), (81.0, 14.0)], [9.5, 10.5, 11.5, 13.0, 14.5]);
        assert_eq!(frames, [Some(-19.0), Some(21.0), Some(61.0), None, Some(101.0)]);
    }

    #[test]
    fn a_screen_that_slows_down_has_not_paused() {
        let fast = (0..8).map(|gap| (f64::from(60 * gap), f64::from(gap)));
        let slow = (0..6).map(|gap| (f64::from(480 + 60 * gap), f64::from(8 + 2 * gap)));
        let marks: Vec<_> = fast.chain(slow).collect();
        assert_eq!(frames_at(&marks, [7.5, 9.5, 17.5]), [Some(450.0), Some(525.0), Some(765.0)]);
    }
}
