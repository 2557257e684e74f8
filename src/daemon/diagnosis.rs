//! Spots the usual set-up mistakes, for the log and for `status`.

use std::time::{Duration, Instant};

use crate::game::{Board, Frame, Maze, Tile};
use crate::gaze::Pixel;
use crate::predictor::{Input, Predictor};
use crate::wire::Message;

/// An input that says nothing for this long is reported.
const SILENCE: Duration = Duration::from_secs(3);
const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// Gaze is judged over this long, and is taken to miss the maze when under this share lands on it.
const GAZE_SPAN: Duration = Duration::from_secs(3);
const LEAST_ON_MAZE: f64 = 0.05;
/// Gaze is checked on this many samples of each span.
const GAZE_SAMPLES: usize = 64;

/// Lets something be logged at most once in `LOG_INTERVAL`.
#[derive(Default)]
pub struct Throttle(Option<Instant>);

impl Throttle {
    pub fn allows(&mut self) -> bool {
        let allows = self.0.is_none_or(|last| last.elapsed() >= LOG_INTERVAL);
        self.0 = if allows { Some(Instant::now()) } else { self.0 };
        allows
    }
}

/// How fast a stream's stamps run against the daemon's clock.
#[derive(Default)]
struct Pace {
    first: Option<(f64, Instant)>,
    in_milliseconds: bool,
}

impl Pace {
    fn observe(&mut self, stamp: f64, now: Instant) {
        let (first, since) = *self.first.get_or_insert((stamp, now));
        let elapsed = (now - since).as_secs_f64();
        if elapsed >= 1.0 {
            self.in_milliseconds = (700.0..1400.0).contains(&((stamp - first) / elapsed));
            self.first = Some((stamp, now));
        }
    }
}

#[derive(Default)]
pub struct Diagnosis {
    /// The newest frame, even if it was refused.
    frame: Option<Frame>,
    paces: [Pace; 2],
    /// Gaze from the present span, and when the newest of it was kept.
    gaze: Vec<Pixel>,
    gaze_kept: Option<Instant>,
    gaze_off_maze: Option<String>,
    warnings: Vec<String>,
    /// By the kind of warning.
    logs: [Throttle; 7],
    standing: [bool; 7],
}

impl Diagnosis {
    pub fn observe(&mut self, input: Input, now: Instant) {
        match input {
            Input::Message(Message::Frame(frame)) => {
                self.paces[0].observe(frame.t.0, now);
                self.frame = Some(frame);
            }
            Input::Message(Message::Gaze(gaze)) => {
                let Some(sample) = gaze.samples.last() else { return };
                self.paces[1].observe(sample.t, now);
                if let Some(at) = sample
                    .at
                    .filter(|_| self.gaze_kept.is_none_or(|kept| now - kept >= GAZE_SPAN / GAZE_SAMPLES as u32))
                {
                    self.gaze_kept = Some(now);
                    self.gaze.push(at);
                }
            }
            _ => {}
        }
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Brings the warnings up to date, and logs the new ones. `heard` is for the game socket, then gaze.
    pub fn review(&mut self, predictor: &Predictor, heard: [Option<Instant>; 2], start: Instant) {
        let silence = |index: usize, name| match heard[index] {
            None if start.elapsed() > SILENCE => Some(format!(
                "the {name} socket has had no message; check its endpoint, and that the rig connects to it"
            )),
            Some(heard) if heard.elapsed() > SILENCE => Some(format!("the {name} socket has gone silent")),
            _ => None,
        };
        let pace = |index: usize, name| {
            self.paces[index]
                .in_milliseconds
                .then(|| format!("{name}.t runs a thousand times too fast: send seconds, not milliseconds"))
        };
        let unplaced = heard[1].is_some()
            && self.paces[1].first.is_some()
            && predictor.history().newest().is_none()
            && start.elapsed() > SILENCE;
        let found = [
            silence(0, "game"),
            silence(1, "gaze"),
            pace(0, "frame"),
            pace(1, "gaze"),
            unplaced.then(|| "gaze cannot be put in game time until a frame or a sync pair comes".into()),
            self.frame.as_ref().and_then(|frame| misfit(frame, predictor)),
            self.check_geometry(predictor),
        ];
        for ((warning, standing), log) in found.iter().zip(&mut self.standing).zip(&mut self.logs) {
            if let Some(warning) = warning.as_ref().filter(|_| !*standing && log.allows()) {
                tracing::warn!("{warning}");
            }
            *standing = warning.is_some();
        }
        self.warnings = found.into_iter().flatten().collect();
    }

    fn check_geometry(&mut self, predictor: &Predictor) -> Option<String> {
        if self.gaze.len() >= GAZE_SAMPLES / 2 {
            let (screen, Pixel(x, y)) = (predictor.settings().screen, self.gaze[self.gaze.len() / 2]);
            let on_maze = self.gaze.iter().filter(|&&at| screen.point(at).tile().index().is_some()).count();
            let Pixel(left, top) = screen.origin_px;
            self.gaze_off_maze = ((on_maze as f64) < LEAST_ON_MAZE * self.gaze.len() as f64).then(|| {
                format!("gaze does not land on the maze: it is near ({x:.0}, {y:.0}) and the maze starts at ({left}, {top}); send screen pixels, and check [screen] in the config")
            });
            self.gaze.clear();
        }
        self.gaze_off_maze.clone()
    }
}

/// Says what is in a wall, and what would put it right.
fn misfit(frame: &Frame, predictor: &Predictor) -> Option<String> {
    let fault = |board: &Board, maze: &Maze| board.check_pacman(maze).err().or_else(|| board.stray(maze));
    let maze = predictor.maze(frame.maze.as_ref().unwrap_or(&predictor.settings().maze))?;
    let problem = fault(&frame.board, maze)?;
    let fits_shifted = |x, y| fault(&frame.board.moved(|tile| Tile::new(tile.x - x, tile.y - y)), maze).is_none();
    Some(match predictor.mazes().into_iter().find(|(_, other)| fault(&frame.board, other).is_none()) {
        Some((name, _)) => format!("{problem}; the tiles fit the maze {name:?}"),
        None if fits_shifted(1, 1) => format!("{problem}; the tiles look 1-based, so take 1 from x and y"),
        None if fits_shifted(1, 3) => {
            format!("{problem}; the tiles look like the lab's 1-based 28×36 grid, so take 1 from x and 3 from y")
        }
        None => problem,
    })
}
