//! Gaze that keeps coming, but is all lost or is nowhere near the maze.

use std::collections::VecDeque;

use gaze::{Batch, Screen};
use pacman::Tile;
use units::Pixel;

/// Gaze is judged over this many seconds, which is longer than a look away.
const JUDGED_S: usize = 8;
/// At the start of play there is no good gaze to outweigh, so this many are enough.
const FIRST_JUDGED_S: usize = 3;
/// Before any frame, the player may not yet be in the chair.
const JUDGED_WITHOUT_FRAMES_S: usize = 2 * JUDGED_S;
/// It is a fault when less than this share of gaze is valid, or of valid gaze is on the maze.
const LEAST_SHARE: f64 = 0.05;

/// The samples of one second.
#[derive(Default)]
struct Counts {
    second: i64,
    all: f64,
    valid: f64,
    on_maze: f64,
}

#[derive(Default)]
pub struct Coverage {
    /// Newest first. The first is still being filled.
    seconds: VecDeque<Counts>,
    is_of_play: bool,
    last_valid: Option<Pixel>,
}

impl Coverage {
    /// Takes gaze during play, `played_s` into it. `maze_screen` is where the maze is, if the task has one.
    pub fn observe(&mut self, played_s: f64, gaze: &Batch, maze_screen: Option<Screen>) {
        if !self.is_of_play {
            *self = Self { is_of_play: true, ..Self::default() };
        }
        let is_on_maze = |at| maze_screen.is_none_or(|screen| Tile::containing(screen.point(at)).index().is_some());
        self.count(played_s, gaze, is_on_maze);
    }

    /// Takes gaze from a task that sends no frames, where any place is as good as another.
    pub fn observe_without_frames(&mut self, now_s: f64, gaze: &Batch) {
        self.count(now_s, gaze, |_| true);
    }

    fn count(&mut self, time_s: f64, gaze: &Batch, is_on_maze: impl Fn(Pixel) -> bool) {
        let second = time_s as i64;
        if self.seconds.front().is_none_or(|counts| counts.second != second) {
            self.seconds.truncate(JUDGED_WITHOUT_FRAMES_S);
            self.seconds.push_front(Counts { second, ..Counts::default() });
        }
        let counts = &mut self.seconds[0];
        counts.all += gaze.samples.len() as f64;
        for pixel in gaze.samples.iter().filter_map(|sample| sample.at) {
            counts.valid += 1.0;
            counts.on_maze += f64::from(is_on_maze(pixel));
            self.last_valid = Some(pixel);
        }
    }

    pub fn fault(&self, screen: Screen) -> Option<String> {
        let needed_s = if self.is_of_play { FIRST_JUDGED_S } else { JUDGED_WITHOUT_FRAMES_S };
        if self.seconds.len() <= needed_s {
            return None;
        }
        let mut all = 0.0;
        let mut valid = 0.0;
        let mut on_maze = 0.0;
        // One more, for the second that is still being filled.
        for counts in self.seconds.iter().take(needed_s.max(JUDGED_S) + 1) {
            all += counts.all;
            valid += counts.valid;
            on_maze += counts.on_maze;
        }
        if valid < LEAST_SHARE * all {
            return Some(
                "gaze is all lost: check that the tracker sees the eye, and that gaze.x and gaze.y are of the eye \
                 that is tracked (the bridge's eye, or asc.eye)"
                    .into(),
            );
        }
        if on_maze >= LEAST_SHARE * valid {
            return None;
        }
        let Pixel(x, y) = self.last_valid?;
        let Pixel(left, top) = screen.origin_px;
        Some(format!(
            "gaze does not land on the maze: it is near ({x:.0}, {y:.0}) and the maze starts at ({left}, {top}); \
             send screen pixels, and check screen.origin_px and screen.tile_px"
        ))
    }
}
