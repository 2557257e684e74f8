//! Which frame was on the screen at each moment of a trial, from the frame messages' times.
//!
//! The screen's rate is measured and not assumed. A gap between two marks that is slower than the gaps
//! around it holds a pause in the game. A run of slow gaps is a slow screen.
//!
//! A mark is a frame's number and its time, and a gap runs from one mark to the next:
//!
//! ```text
//! seconds = to.t_s − from.t_s          frames = to.frame − from.frame
//! frame_s = the median of seconds / frames, over this gap and NEIGHBOURS on each side,
//!           kept between SHORTEST_FRAME_S and LONGEST_FRAME_S
//! a gap holds a pause if  seconds > STEADY_RATIO · frames · frame_s + PAUSE_S
//!
//! frame(t) = from.frame + frames · (t − from.t_s) / seconds     in a steady gap
//!          = from.frame + (t − from.t_s) / frame_s              in a gap with a pause, until that reaches to.frame
//! ```
//!
//! The marks do not show where in its gap a pause falls, so it is put at the end. Before the first mark and after the
//! last, frames go by at the trial's mean rate: Σ frames / Σ seconds over the steady gaps.

/// A frame's number, and the tracker's time of it.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub frame: f64,
    pub t_s: f64,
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
    let middle = values.len().saturating_sub(1) / 2;
    values.get(middle).copied()
}

/// From one mark to the next.
#[derive(Clone, Copy)]
struct Gap {
    seconds: f64,
    frames: f64,
}

impl Gap {
    fn between(from: Mark, to: Mark) -> Self {
        Self { seconds: to.t_s - from.t_s, frames: to.frame - from.frame }
    }

    fn holds_pause(self, frame_s: f64) -> bool {
        self.seconds > STEADY_RATIO * self.frames * frame_s + PAUSE_S
    }
}

fn gaps(marks: &[Mark]) -> impl Iterator<Item = Gap> {
    marks.windows(2).map(|pair| Gap::between(pair[0], pair[1]))
}

/// The seconds that a frame usually takes, around the gap that follows `marks[index]`.
fn local_frame_s(marks: &[Mark], index: usize) -> Option<f64> {
    let first = index.saturating_sub(NEIGHBOURS);
    let around = gaps(&marks[first..]).take(index - first + 1 + NEIGHBOURS);
    let frame_s = median(around.map(|gap| gap.seconds / gap.frames).collect())?;
    Some(frame_s.clamp(SHORTEST_FRAME_S, LONGEST_FRAME_S))
}

/// The mean seconds that a frame takes, pauses apart. `None` if the marks do not show it.
pub fn mean_frame_s(marks: &[Mark]) -> Option<f64> {
    let mut seconds = 0.0;
    let mut frames = 0.0;
    for (index, gap) in gaps(marks).enumerate() {
        let frame_s = local_frame_s(marks, index)?;
        if !gap.holds_pause(frame_s) {
            seconds += gap.seconds;
            frames += gap.frames;
        }
    }
    if seconds > 0.0 { Some(seconds / frames) } else { None }
}

pub struct Timing {
    /// There is at least one.
    pub marks: Vec<Mark>,
    /// The seconds that a frame takes around each gap.
    gap_frame_s: Vec<f64>,
    /// The same before the first mark and after the last.
    trial_frame_s: f64,
}

impl Timing {
    pub fn new(marks: Vec<Mark>, trial_frame_s: f64) -> Self {
        let gap_count = marks.len() - 1;
        let gap_frame_s = if gap_count == 1 {
            // A lone gap has no neighbours to show whether it holds a pause.
            vec![trial_frame_s]
        } else {
            (0..gap_count).map(|index| local_frame_s(&marks, index).unwrap_or(trial_frame_s)).collect()
        };
        Self { marks, gap_frame_s, trial_frame_s }
    }

    /// The frame, with its fraction, at a tracker time. `None` in a pause, for which a log's clock has no room.
    pub fn frame_at(&self, t_s: f64) -> Option<f64> {
        let marks_passed = self.marks.partition_point(|mark| mark.t_s <= t_s);
        let from = self.marks[marks_passed.saturating_sub(1)];
        let elapsed_s = t_s - from.t_s;
        let is_outside_marks = marks_passed == 0 || marks_passed == self.marks.len();
        if is_outside_marks {
            return Some(from.frame + elapsed_s / self.trial_frame_s);
        }

        let to = self.marks[marks_passed];
        let gap = Gap::between(from, to);
        let frame_s = self.gap_frame_s[marks_passed - 1];
        if gap.holds_pause(frame_s) {
            let frame = from.frame + elapsed_s / frame_s;
            return (frame < to.frame).then_some(frame);
        }
        Some(from.frame + gap.frames * elapsed_s / gap.seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames_at<const N: usize>(marks: &[(f64, f64)], times: [f64; N]) -> [Option<f64>; N] {
        let marks: Vec<_> = marks.iter().map(|&(frame, t_s)| Mark { frame, t_s }).collect();
        let frame_s = mean_frame_s(&marks).unwrap();
        let timing = Timing::new(marks, frame_s);
        let rounded = |frame: f64| (frame * 1e3).round() / 1e3;
        times.map(|t_s| timing.frame_at(t_s).map(rounded))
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
