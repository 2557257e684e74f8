//! Checks `[screen]` against where the player looks, and suggests the values that would fit.
//!
//! A player is on Pac-Man about half of the time. In the config's tiles, gaze on a place is
//!
//! ```text
//! gaze = scale · (place.x, y_sign · place.y) + shift
//! ```
//!
//! With the right config `scale` and `y_sign` are 1, and `shift` is the tracker's drift. The other looks are
//! anywhere, so the line is found by consensus (RANSAC): pairs of looks propose lines, the one that
//! explains most looks wins, and least squares over those looks refines it. With y already signed:
//!
//! ```text
//! scale = Σ (place − mean place) · (gaze − mean gaze) / Σ |place − mean place|²
//! shift = mean gaze − scale · mean place
//! ```
//!
//! Both axes share one scale, and there is no rotation. The proposals are evenly spaced, not random, so the
//! same play always gets the same verdict.

use std::collections::VecDeque;

use gaze::{Scene, Screen};
use units::{Pixel, Point};

/// One look is kept for each tile that Pac-Man crosses, so this is about a minute of play.
const LOOKS: usize = 160;
/// The fit is made again after this many new looks.
const NEW_LOOKS: usize = 8;
const PROPOSALS: usize = 48;
/// How many times the winning line is fitted again to the looks that it explains.
const REFINEMENTS: usize = 3;
/// A line explains a look that it puts within this many true tiles of Pac-Man or a ghost.
const REACH_TILES: f64 = 1.6;
/// A verdict needs a line that explains this many looks, and this share of them.
const LEAST_EXPLAINED: usize = 24;
const LEAST_SHARE: f64 = 0.3;
/// With no line above this share of a full set of looks, gaze has nothing to do with the game.
const UNRELATED_SHARE: f64 = 0.15;
/// A line of another scale or sign must explain this many times as many looks as any mere shift.
const MARGIN: f64 = 1.25;
/// Real calibrations stretch by less than this factor, and drift by less than this many tiles on an axis.
const USUAL_STRETCH: f64 = 1.15;
const USUAL_DRIFT_TILES: f64 = 3.5;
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
        let reach = REACH_TILES * self.scale;
        let is_within_reach = |&actor: &Point| (self.gaze_on(actor) - look.gaze).length_squared() < reach * reach;
        look.actors.iter().copied().find(is_within_reach)
    }

    /// The least-squares line through pairs of a place and the gaze on it. `scale` is fitted unless it is given.
    fn through(pairs: &[(Point, Point)], y_sign: f64, scale: Option<f64>) -> Option<Self> {
        let signed = |place: Point| Point::new(place.x, y_sign * place.y);
        let share = 1.0 / pairs.len() as f64;
        let mut mean_place = Point::default();
        let mut mean_gaze = Point::default();
        for &(place, gaze) in pairs {
            mean_place = mean_place + signed(place) * share;
            mean_gaze = mean_gaze + gaze * share;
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

/// A line, and how many looks it explains.
#[derive(Clone, Copy)]
struct Fit {
    line: Line,
    explained: usize,
}

#[derive(Clone, Copy, Default)]
enum Verdict {
    #[default]
    Sound,
    /// No line explains the looks.
    Unrelated,
    /// This line does, and it is not the config's.
    Misplaced(Line),
}

#[derive(Default)]
pub struct Geometry {
    /// Newest first.
    looks: VecDeque<Look>,
    new_looks: usize,
    verdict: Verdict,
}

impl Geometry {
    pub fn observe(&mut self, gaze: Point, scene: &Scene) {
        if self.looks.front().is_some_and(|last| last.pacman == scene.leader()) {
            return;
        }
        self.looks.truncate(LOOKS - 1);
        self.looks.push_front(Look { gaze, pacman: scene.leader(), actors: scene.followed().collect() });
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

    pub fn is_unrelated(&self) -> bool {
        matches!(self.verdict, Verdict::Unrelated)
    }

    /// `None` when the looks cannot tell.
    fn judge(&self) -> Option<Verdict> {
        let shifted = self.best_fit(1.0, Some(1.0));
        let upright = self.best_fit(1.0, None);
        let upside_down = self.best_fit(-1.0, None);
        // Along one row of the maze the two signs fit alike, and then y is taken to be right.
        let is_upside_down = upside_down.explained as f64 > MARGIN * upright.explained as f64;
        let scaled = if is_upside_down { upside_down } else { upright };

        let explained = scaled.explained.max(shifted.explained);
        let share = explained as f64 / self.looks.len() as f64;
        if self.looks.len() == LOOKS && share < UNRELATED_SHARE {
            return Some(Verdict::Unrelated);
        }
        if explained < LEAST_EXPLAINED || share < LEAST_SHARE {
            return None;
        }

        let leeway = if matches!(self.verdict, Verdict::Misplaced(_)) { CLEARS_AT } else { 1.0 };
        let is_stretched = scaled.line.scale.ln().abs() > leeway * USUAL_STRETCH.ln();
        let beats_a_shift = scaled.explained as f64 > leeway * MARGIN * shifted.explained as f64;
        if beats_a_shift && (is_stretched || is_upside_down) {
            return Some(Verdict::Misplaced(scaled.line));
        }
        let shift = shifted.line.shift;
        if shift.x.abs().max(shift.y.abs()) > leeway * USUAL_DRIFT_TILES {
            return Some(Verdict::Misplaced(shifted.line));
        }
        Some(Verdict::Sound)
    }

    /// The line that explains most looks. `scale` is fitted unless it is given. On a tie the config's own line wins.
    fn best_fit(&self, y_sign: f64, scale: Option<f64>) -> Fit {
        let looks_per_proposal = if scale.is_some() { 1 } else { 2 };
        let mut best = self.score(Line { y_sign, ..Line::IDENTITY });
        for proposal in 0..PROPOSALS {
            // Looks a third of the set apart are at well separated places.
            let first = proposal * self.looks.len() / PROPOSALS;
            let second = (first + self.looks.len() / 3) % self.looks.len();
            let pairs = [&self.looks[first], &self.looks[second]].map(|look| (look.pacman, look.gaze));
            let Some(line) = Line::through(&pairs[..looks_per_proposal], y_sign, scale) else { continue };
            let proposed = self.score(line);
            if proposed.explained > best.explained {
                best = proposed;
            }
        }

        let mut line = best.line;
        for _ in 0..REFINEMENTS {
            let place_and_gaze = |look: &Look| Some((line.explain(look)?, look.gaze));
            let pairs: Vec<(Point, Point)> = self.looks.iter().filter_map(place_and_gaze).collect();
            line = Line::through(&pairs, y_sign, scale).unwrap_or(line);
        }
        self.score(line)
    }

    fn score(&self, line: Line) -> Fit {
        let explained = self.looks.iter().filter(|look| line.explain(look).is_some()).count();
        Fit { line, explained }
    }
}

/// The `[screen]` under which the line would be the identity.
fn advice(line: Line, screen: Screen) -> String {
    // Whole numbers are the centres of tiles.
    let maze_corner = Point::new(-0.5, -0.5);
    let Pixel(left, top) = screen.pixel(line.gaze_on(maze_corner));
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
