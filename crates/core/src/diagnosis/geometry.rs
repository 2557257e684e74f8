//! Checks `[screen]` against where the player looks, and suggests the values that would fit.
//!
//! A player is on Pac-Man about half of the time. In the config's tiles, gaze on a place `x` is
//!
//! ```text
//! g = (s · x.x, ±s · x.y) + b
//! ```
//!
//! With the right config `s` is 1, the sign is +, and `b` is the tracker's drift. The other looks are
//! anywhere, so the line is found by consensus (RANSAC): pairs of looks propose lines, the one that
//! explains most looks wins, and least squares over those looks refines it.

use std::collections::VecDeque;

use gaze::{Scene, Screen};
use units::{Pixel, Point};

/// One look is kept for each tile that Pac-Man crosses, so this is about a minute of play.
const LOOKS: usize = 160;
/// The fit is made again after this many new looks.
const NEW_LOOKS: usize = 8;
const PROPOSALS: usize = 48;
/// A line explains a look that it puts within this many true tiles of Pac-Man or a ghost.
const REACH: f64 = 1.6;
/// A verdict needs a line that explains this many looks, and this share of them.
const LEAST_EXPLAINED: usize = 24;
const LEAST_SHARE: f64 = 0.3;
/// With no line above this share of a full set of looks, gaze has nothing to do with the game.
const UNRELATED_SHARE: f64 = 0.15;
/// A line of another scale or sign must explain this many times as many looks as any mere shift.
const MARGIN: f64 = 1.25;
/// Real calibrations stretch by less than this factor, and drift by less than this many tiles on an axis.
const USUAL_STRETCH: f64 = 1.15;
const USUAL_DRIFT: f64 = 3.5;
/// A fault that stands is cleared only when the fit is this much nearer right, so that it does not flicker.
const CLEARS_AT: f64 = 0.85;

struct Look {
    gaze: Point,
    pacman: Point,
    /// Pac-Man and the ghosts.
    actors: Vec<Point>,
}

#[derive(Clone, Copy, Debug)]
struct Line {
    scale: f64,
    y_sign: f64,
    shift: Point,
}

impl Line {
    const IDENTITY: Self = Self { scale: 1.0, y_sign: 1.0, shift: Point::new(0.0, 0.0) };

    fn gaze_on(&self, place: Point) -> Point {
        Point::new(place.x, self.y_sign * place.y) * self.scale + self.shift
    }

    /// The place that this line takes the look to have been on.
    fn explain(&self, look: &Look) -> Option<Point> {
        let reach = REACH * self.scale;
        look.actors.iter().copied().find(|&actor| (self.gaze_on(actor) - look.gaze).length_squared() < reach * reach)
    }

    /// The least-squares line through pairs of a place and the gaze on it. `scale` is fitted unless it is given.
    fn through(pairs: &[(Point, Point)], y_sign: f64, scale: Option<f64>) -> Option<Self> {
        let signed = |place: Point| Point::new(place.x, y_sign * place.y);
        let mut mean_place = Point::default();
        let mut mean_gaze = Point::default();
        for &(place, gaze) in pairs {
            mean_place = mean_place + signed(place) * (1.0 / pairs.len() as f64);
            mean_gaze = mean_gaze + gaze * (1.0 / pairs.len() as f64);
        }
        let mut covariance = 0.0;
        let mut variance = 0.0;
        for &(place, gaze) in pairs {
            let from_place = signed(place) - mean_place;
            let from_gaze = gaze - mean_gaze;
            covariance += from_place.x * from_gaze.x + from_place.y * from_gaze.y;
            variance += from_place.length_squared();
        }
        let scale = scale.unwrap_or(covariance / variance);
        let is_a_line = !pairs.is_empty() && scale.is_normal() && scale > 0.0;
        is_a_line.then(|| Self { scale, y_sign, shift: mean_gaze - mean_place * scale })
    }
}

#[derive(Clone, Copy, Default)]
enum Verdict {
    #[default]
    Sound,
    Unrelated,
    Misplaced(Line),
}

#[derive(Default)]
pub struct Geometry {
    looks: VecDeque<Look>,
    new_looks: usize,
    verdict: Verdict,
}

impl Geometry {
    pub fn observe(&mut self, gaze: Point, view: &Scene) {
        if self.looks.front().is_some_and(|last| last.pacman == view.leader()) {
            return;
        }
        self.looks.truncate(LOOKS - 1);
        self.looks.push_front(Look { gaze, pacman: view.leader(), actors: view.followed().collect() });
        self.new_looks += 1;
    }

    pub fn fault(&mut self, screen: Screen) -> Option<String> {
        if self.new_looks >= NEW_LOOKS {
            self.new_looks = 0;
            self.verdict = self.judge().unwrap_or(self.verdict);
        }
        match self.verdict {
            Verdict::Sound => None,
            Verdict::Unrelated => Some(
                "gaze does not follow the game, at any screen.origin_px or screen.tile_px: check the calibration, \
                 and that gaze.x and gaze.y are pixels from the top left, in that order"
                    .into(),
            ),
            Verdict::Misplaced(line) => Some(advice(line, screen)),
        }
    }

    /// `None` when the looks cannot tell.
    fn judge(&self) -> Option<Verdict> {
        let (shifted, shifted_count) = self.best_line(1.0, Some(1.0));
        let upright = self.best_line(1.0, None);
        let upside_down = self.best_line(-1.0, None);
        // Along one row of the maze the two signs fit alike, and then y is taken to be right.
        let is_upside_down = upside_down.1 as f64 > MARGIN * upright.1 as f64;
        let (free, free_count) = if is_upside_down { upside_down } else { upright };

        let count = free_count.max(shifted_count);
        let share = count as f64 / self.looks.len() as f64;
        if self.looks.len() == LOOKS && share < UNRELATED_SHARE {
            return Some(Verdict::Unrelated);
        }
        if count < LEAST_EXPLAINED || share < LEAST_SHARE {
            return None;
        }
        let leeway = if matches!(self.verdict, Verdict::Misplaced(_)) { CLEARS_AT } else { 1.0 };
        let is_stretched = free.scale.ln().abs() > leeway * USUAL_STRETCH.ln();
        let beats_a_shift = free_count as f64 > leeway * MARGIN * shifted_count as f64;
        if beats_a_shift && (is_stretched || is_upside_down) {
            return Some(Verdict::Misplaced(free));
        }
        let is_shifted = shifted.shift.x.abs().max(shifted.shift.y.abs()) > leeway * USUAL_DRIFT;
        Some(if is_shifted { Verdict::Misplaced(shifted) } else { Verdict::Sound })
    }

    /// The line that explains most looks, and how many. On a tie the config's own line wins.
    fn best_line(&self, y_sign: f64, scale: Option<f64>) -> (Line, usize) {
        let mut best = Line { y_sign, ..Line::IDENTITY };
        let mut most = self.count(best);
        for proposal in 0..PROPOSALS {
            // Looks a third of the set apart are at well separated places.
            let first = proposal * self.looks.len() / PROPOSALS;
            let second = (first + self.looks.len() / 3) % self.looks.len();
            let pairs = [first, second].map(|index| (self.looks[index].pacman, self.looks[index].gaze));
            let needed = if scale.is_some() { 1 } else { 2 };
            let Some(line) = Line::through(&pairs[..needed], y_sign, scale) else { continue };
            let count = self.count(line);
            if count > most {
                best = line;
                most = count;
            }
        }
        for _ in 0..3 {
            let explained = self.looks.iter().filter_map(|look| Some((best.explain(look)?, look.gaze)));
            best = Line::through(&explained.collect::<Vec<_>>(), y_sign, scale).unwrap_or(best);
        }
        (best, self.count(best))
    }

    fn count(&self, line: Line) -> usize {
        self.looks.iter().filter(|look| line.explain(look).is_some()).count()
    }
}

/// The `[screen]` under which the line would be the identity.
fn advice(line: Line, screen: Screen) -> String {
    let Pixel(left, top) = screen.pixel(line.gaze_on(Point::new(-0.5, -0.5)));
    let tile_px = screen.tile_px * line.scale;
    let Pixel(config_left, config_top) = screen.origin_px;
    if line.y_sign < 0.0 {
        // The top of the maze is at `top` counted upwards, and should be at `config_top` counted downwards.
        let height = top + config_top;
        return format!(
            "gaze.y runs upwards, and must run down from the top of the screen: send {height:.0} − y, \
             which would fit screen.origin_px = [{left:.0}, {config_top}] and screen.tile_px = {tile_px:.1}"
        );
    }
    if line.scale == 1.0 {
        return format!(
            "gaze is ({:.1}, {:.1}) tiles from where the game is, which is more than drift: \
             screen.origin_px = [{left:.0}, {top:.0}] would fit, in place of [{config_left}, {config_top}]; \
             if the config is right, calibrate the tracker again",
            line.shift.x, line.shift.y
        );
    }
    format!(
        "gaze moves {:.2} times as far as the config says: screen.tile_px = {tile_px:.1} and \
         screen.origin_px = [{left:.0}, {top:.0}] would fit, in place of {} and [{config_left}, {config_top}]",
        line.scale, screen.tile_px
    )
}
