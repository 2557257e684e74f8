//! The play that benchmarks use: a file's or the simulator's, as a display would show it at 60 Hz.
//!
//! It is prepared before any timing starts. Successive frames that show the same are stored once, and those that
//! trigger a prediction are found beforehand, so that a client knows which answers to wait for.

use std::sync::Arc;

use anyhow::{Result, ensure};
use pacman::simulator::Game;
use pacman::{Approaches, FRAME_RATE_HZ, Frame, Maze, State};
use predictor::simulation::Rig;
use predictor::{Input, Settings};
use units::GameTime;
use wire::Message;

use super::block::{Cue, Script};
use super::ghosts::{self, Ghosts};

/// Ten minutes, which hold about 200 junctions.
const SIMULATED_FRAMES: usize = 36_000;
/// A pause in a file is cut to this many frames.
const MOST_FRAMES_A_ROW: f64 = 60.0;

/// Which of the play's frames are sent. Either way, they go out at 60 Hz.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pace {
    /// Every frame, so that a junction comes every two or three seconds.
    Real,
    /// Only Pac-Man's steps and the frame before each junction's, so that about eight come each second.
    Fast,
}

/// A frame, and for how long the display holds it.
struct HeldFrame {
    frame: Frame,
    /// In frames of the display.
    duration: usize,
    /// Whether Pac-Man is on a new tile, or a new trial or phase has begun.
    is_step: bool,
    /// The network's input, if the frame triggers a prediction.
    state: Option<State>,
}

impl HeldFrame {
    /// How many times the frame is sent.
    fn repeats(&self, pace: Pace, next: &Self) -> usize {
        match pace {
            Pace::Real => self.duration,
            Pace::Fast => {
                let precedes_junction = next.state.is_some();
                let wanted = usize::from(self.is_step) + usize::from(precedes_junction);
                wanted.min(self.duration)
            }
        }
    }
}

pub struct Play {
    pub settings: Settings,
    pub ghosts: Ghosts,
    frames: Vec<HeldFrame>,
}

/// For how many of the display's frames a row of a file lasts.
fn frames_until(row: &Frame, next: &Frame) -> usize {
    let gap_s = if next.trial == row.trial { next.t - row.t } else { 0.0 };
    (gap_s * FRAME_RATE_HZ).round().clamp(1.0, MOST_FRAMES_A_ROW) as usize
}

/// The display's frames from one row of a file up to the next. The ghosts are still to be moved in them.
fn frames_between<'a>(row: &'a Frame, next: &'a Frame) -> impl Iterator<Item = Frame> + use<'a> {
    std::iter::repeat_n(row, frames_until(row, next)).cloned()
}

impl Play {
    pub fn simulated(settings: Settings) -> Result<Self> {
        let maze = Arc::clone(&settings.mazes[&settings.maze]);
        let mut game = Game::new(maze, settings.seed);
        let frames = std::iter::repeat_with(|| {
            game.step();
            game.frame().clone()
        });
        Self::new(settings, Ghosts::Lab, frames.take(SIMULATED_FRAMES))
    }

    /// A file with every frame keeps its timing. Most lab logs have one row in 25 frames, and do not say in which of
    /// them a ghost moved, so that is drawn at random.
    pub fn logged(settings: Settings, rows: &[Frame]) -> Result<Self> {
        // The last row is followed by itself.
        let pairs = rows.iter().zip(rows.iter().skip(1).chain(rows.last()));
        let single_frames = pairs.clone().filter(|(row, next)| frames_until(row, next) == 1).count();
        let has_every_frame = 2 * single_frames > rows.len();
        let frames = pairs.flat_map(|(row, next)| frames_between(row, next));
        if has_every_frame {
            Self::new(settings, Ghosts::Lab, frames)
        } else {
            Self::retimed(settings, Ghosts::Random, frames)
        }
    }

    /// The same junctions, with the ghosts changing tile in other frames.
    pub fn with_ghosts(&self, timing: Ghosts) -> Result<Self> {
        let frames = self.frames.iter().flat_map(|held| std::iter::repeat_n(&held.frame, held.duration));
        Self::retimed(self.settings.clone(), timing, frames.cloned())
    }

    fn retimed(settings: Settings, timing: Ghosts, frames: impl Iterator<Item = Frame>) -> Result<Self> {
        let seed = settings.seed;
        // One trial at a time is spelt out frame by frame, since a long log's would fill the memory.
        let mut frames = frames.peekable();
        let mut trials = 0;
        let next_trial = || {
            let trial = frames.peek()?.trial.clone();
            let mut in_trial: Vec<Frame> =
                std::iter::from_fn(|| frames.next_if(|frame| frame.trial == trial)).collect();
            trials += 1;
            ghosts::retime(&mut in_trial, timing, seed.wrapping_add(trials));
            Some(in_trial)
        };
        Self::new(settings, timing, std::iter::from_fn(next_trial).flatten())
    }

    /// Frames in any maze but that of `settings` are left out.
    fn new(settings: Settings, ghosts: Ghosts, frames: impl Iterator<Item = Frame>) -> Result<Self> {
        let maze = &settings.mazes[&settings.maze];
        let mut held: Vec<HeldFrame> = Vec::new();
        let mut approaches = Approaches::default();
        let mut unused_ends = Vec::new();
        for frame in frames {
            if frame.maze.as_ref().is_some_and(|name| *name != settings.maze) {
                continue;
            }
            let mut is_step = true;
            if let Some(previous) = held.last_mut() {
                let is_same_trial = previous.frame.trial == frame.trial;
                if is_same_trial && previous.frame.phase == frame.phase {
                    let Frame { board, joystick, sprites, .. } = &previous.frame;
                    if (board, joystick, sprites) == (&frame.board, &frame.joystick, &frame.sprites) {
                        previous.duration += 1;
                        continue;
                    }
                    is_step = previous.frame.board.pacman != frame.board.pacman;
                }
                if !is_same_trial || previous.frame.phase.ends_trial() {
                    approaches.end_trial(&mut unused_ends);
                }
            }
            let state = match approaches.advance(maze, &frame.board, frame.t, &mut unused_ends) {
                Some(approach) if !frame.phase.ends_trial() => {
                    Some(State::encode(maze, &frame.board, &approach.earlier))
                }
                _ => None,
            };
            held.push(HeldFrame { frame: Frame { maze: None, ..frame }, duration: 1, is_step, state });
        }
        ensure!(held.iter().any(|frame| frame.state.is_some()), "the play has no approach to a junction");
        Ok(Self { settings, ghosts, frames: held })
    }

    pub fn maze(&self) -> &Arc<Maze> {
        &self.settings.mazes[&self.settings.maze]
    }

    /// Each junction's state, in order.
    pub fn states(&self) -> impl Iterator<Item = &State> {
        self.frames.iter().filter_map(|frame| frame.state.as_ref())
    }

    /// An endless stream that starts this share of the way through the play.
    pub fn frames_from(&self, start_share: f64) -> FrameStream<'_> {
        // Counted in junctions, which are the same at every timing of the ghosts. It starts just after one.
        let junctions_before = (start_share * self.states().count() as f64) as usize;
        let junctions = self.frames.iter().enumerate().filter(|(_, held)| held.state.is_some());
        let index = junctions.take(junctions_before).last().map_or(0, |(index, _)| index + 1);
        FrameStream { frames: &self.frames, index, times_sent: 0, seq: 0 }
    }

    /// Endless simulated gaze, one sample a message, each with the time in seconds at which it is due.
    pub fn gaze(&self, rate_hz: f64) -> impl Iterator<Item = (f64, Message)> + use<> {
        let rig = Rig::new(Arc::clone(self.maze()), self.settings.screen, self.settings.seed, rate_hz, 1);
        rig.filter_map(|(due_s, input)| match input {
            Input::Gaze(batch) => Some((due_s, Message::Gaze(batch))),
            _ => None,
        })
    }
}

/// The play's frames, over and over.
pub struct FrameStream<'a> {
    frames: &'a [HeldFrame],
    index: usize,
    /// How many times the frame at `index` has been sent.
    times_sent: usize,
    seq: u64,
}

impl<'a> FrameStream<'a> {
    fn at(&self, index: usize) -> &'a HeldFrame {
        &self.frames[index % self.frames.len()]
    }

    /// The next frame, numbered and timed from 0. One that triggers a prediction comes with the network's input, and
    /// has its `seq` as its tag.
    pub fn next(&mut self, pace: Pace) -> (Frame, Option<&'a State>) {
        while self.times_sent >= self.at(self.index).repeats(pace, self.at(self.index + 1)) {
            self.index += 1;
            self.times_sent = 0;
        }
        let held = self.at(self.index);
        // A repeat triggers nothing.
        let state = if self.times_sent == 0 { held.state.as_ref() } else { None };
        let seq = self.seq;
        self.seq += 1;
        self.times_sent += 1;

        let t = GameTime(seq as f64 / FRAME_RATE_HZ);
        let tag = state.map(|_| wire::Tag(seq.into()).into());
        (Frame { seq, t, tag, ..held.frame.clone() }, state)
    }
}

impl Script for FrameStream<'_> {
    fn next_cue(&mut self, pace: Pace) -> Cue {
        let (frame, state) = self.next(pace);
        Cue { due_s: frame.t.0, tag: state.map(|_| frame.seq), message: Message::Frame(frame) }
    }
}

#[cfg(test)]
mod tests {
    use files::pipeline::Pipeline;
    use units::Arrival;
    use vit::{EngineKind, Model};
    use wire::output::Output;

    use super::*;

    /// The first frames of simulated play.
    fn simulated_frames() -> (Settings, Vec<Frame>) {
        let settings = files::config::default_settings();
        let mut game = Game::new(Arc::clone(&settings.mazes[&settings.maze]), 3);
        let step = || {
            game.step();
            game.frame().clone()
        };
        (settings, std::iter::repeat_with(step).take(3000).collect())
    }

    /// How many frames before Pac-Man's next step the first ghost moves, each time that it does as he walks.
    fn leads(play: &Play) -> Vec<usize> {
        let mut stream = play.frames_from(0.0);
        let frames: Vec<Frame> = (0..2900).map(|_| stream.next(Pace::Real).0).collect();
        let ghost_tile = |index: usize| frames[index].board.ghosts[0].map(|ghost| ghost.tile);
        let is_step = |index: usize| frames[index].board.pacman != frames[index - 1].board.pacman;
        let is_walking = |index: usize| is_step(index - 25) && frames[index - 26].trial == frames[index].trial;
        let steps = (26..frames.len()).filter(|&index| is_step(index) && is_walking(index));
        steps.filter_map(|step| (0..25).find(|lead| ghost_tile(step - lead) != ghost_tile(step - lead - 1))).collect()
    }

    #[test]
    fn a_log_of_every_frame_is_sent_as_it_was_with_its_joystick() {
        let (settings, rows) = simulated_frames();
        let play = Play::logged(settings, &rows).unwrap();
        assert_eq!(play.ghosts, Ghosts::Lab);
        assert!(rows.iter().any(|row| row.joystick.is_some()));
        let mut stream = play.frames_from(0.0);
        for row in &rows {
            let (frame, _) = stream.next(Pace::Real);
            assert_eq!((&frame.board, frame.joystick), (&row.board, row.joystick));
        }
    }

    #[test]
    fn ghosts_move_when_they_are_told_to_and_the_junctions_stay_the_same() {
        let (settings, rows) = simulated_frames();
        let play = Play::logged(settings, &rows).unwrap();
        let leads_at = |timing| {
            let retimed = play.with_ghosts(timing).unwrap();
            assert!(retimed.states().eq(play.states()));
            let mut leads = leads(&retimed);
            assert!(leads.len() > 20);
            leads.dedup();
            leads
        };
        assert_eq!(leads_at(Ghosts::With), [0]);
        assert_eq!(leads_at(Ghosts::Before), [1]);
        let trials = rows.chunk_by(|a, b| a.trial == b.trial).count();
        assert!(leads_at(Ghosts::Lab).len() <= trials);
        assert!(leads_at(Ghosts::Random).len() > 15);
    }

    #[test]
    fn tags_mark_the_frames_that_the_predictor_answers_at_either_pace() {
        let play = Play::simulated(files::config::default_settings()).unwrap();
        for (pace, count) in [(Pace::Real, 12_000), (Pace::Fast, 600)] {
            let model = Arc::new(Model::shipped());
            let mut pipeline = Pipeline::new(play.settings.clone(), model, EngineKind::Native).unwrap();
            let mut frames = play.frames_from(0.0);
            let mut tagged = Vec::new();
            let mut answered = Vec::new();
            for _ in 0..count {
                let (frame, state) = frames.next(pace);
                if state.is_some() {
                    tagged.push(Some(frame.seq));
                }
                let now = Arrival::from_seconds(frame.t.0);
                let input = Input::Frame(frame);
                let mut sink = |output| {
                    if let Output::Attention(attention) = output {
                        answered.push(attention.tag::<u64>());
                    }
                };
                pipeline.handle(now, &input, &mut sink).unwrap();
            }
            assert!(tagged.len() > 30);
            assert_eq!(tagged, answered);
        }
    }
}
