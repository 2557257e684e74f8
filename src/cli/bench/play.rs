//! The play that benchmarks use: a file's or the simulator's, as a display would show it at 60 Hz.

use std::sync::Arc;

use anyhow::{Result, ensure};
use pacman::simulator::Game;
use pacman::{Approaches, FRAME_RATE, Frame, Maze, State};
use predictor::simulation::Rig;
use predictor::{Input, Settings};
use rand::prelude::*;
use rand_pcg::Pcg64;
use units::GameTime;
use wire::Message;

/// Ten minutes, which hold about 200 junctions.
const SIMULATED_FRAMES: usize = 36_000;
/// A pause in a file is cut to this many frames.
const LONGEST_STEP: f64 = 60.0;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pace {
    /// Every frame, so that a junction comes every two or three seconds.
    Real,
    /// Only Pac-Man's steps and the frame before each junction's, so that about eight come each second.
    Fast,
}

/// A frame, and for how many frames the display holds it.
struct Shot {
    frame: Frame,
    held: usize,
    is_step: bool,
    /// The network's input, if the frame triggers a prediction.
    state: Option<State>,
}

pub struct Play {
    pub settings: Settings,
    shots: Vec<Shot>,
}

impl Play {
    pub fn simulated(settings: Settings) -> Result<Self> {
        let mut game = Game::new(Arc::clone(&settings.mazes[&settings.maze]), settings.seed);
        let frames = std::iter::repeat_with(|| {
            game.step();
            game.frame().clone()
        });
        Self::new(settings, frames.take(SIMULATED_FRAMES))
    }

    /// A lab log has one row in 25 frames, and does not say in which of them a ghost moved. That is drawn at random.
    pub fn logged(settings: Settings, rows: &[Frame]) -> Result<Self> {
        let mut rng = Pcg64::seed_from_u64(settings.seed);
        let frames = rows.iter().zip(rows.iter().skip(1).chain(rows.last())).flat_map(|(row, next)| {
            let next = if next.trial == row.trial { next } else { row };
            let count = ((next.t - row.t) * FRAME_RATE).round().clamp(1.0, LONGEST_STEP) as usize;
            let moves = [(); 2].map(|()| rng.random_range(1..=count));
            (0..count).map(move |index| {
                let mut frame = row.clone();
                frame.board.ghosts =
                    [0, 1].map(|ghost| if index < moves[ghost] { row } else { next }.board.ghosts[ghost]);
                frame
            })
        });
        Self::new(settings, frames)
    }

    fn new(settings: Settings, frames: impl Iterator<Item = Frame>) -> Result<Self> {
        let maze = &settings.mazes[&settings.maze];
        let (mut shots, mut approaches, mut ends) = (Vec::<Shot>::new(), Approaches::default(), Vec::new());
        for frame in frames.filter(|frame| frame.maze.as_ref().is_none_or(|name| *name == settings.maze)) {
            let last =
                shots.last_mut().filter(|last| last.frame.trial == frame.trial && last.frame.phase == frame.phase);
            let is_step = last.as_ref().is_none_or(|last| last.frame.board.pacman != frame.board.pacman);
            if let Some(last) = last.filter(|last| last.frame.board == frame.board) {
                last.held += 1;
                continue;
            }
            if shots.last().is_some_and(|last| last.frame.trial != frame.trial || last.frame.phase.ends_trial()) {
                approaches.end_trial(&mut ends);
            }
            let approach = approaches.advance(maze, &frame.board, frame.t, &mut ends);
            let approach = approach.filter(|_| !frame.phase.ends_trial());
            let state = approach.map(|approach| State::encode(maze, &frame.board, &approach.earlier));
            shots.push(Shot { frame: Frame { maze: None, ..frame }, held: 1, is_step, state });
        }
        ensure!(shots.iter().any(|shot| shot.state.is_some()), "the play has no approach to a junction");
        Ok(Self { settings, shots })
    }

    pub fn maze(&self) -> &Arc<Maze> {
        &self.settings.mazes[&self.settings.maze]
    }

    /// Each junction's state, in order.
    pub fn states(&self) -> impl Iterator<Item = &State> {
        self.shots.iter().filter_map(|shot| shot.state.as_ref())
    }

    /// An endless stream that starts this share of the way through the play.
    pub fn reel(&self, start: f64) -> Reel<'_> {
        Reel { shots: &self.shots, index: (start * self.shots.len() as f64) as usize, shown: 0, seq: 0 }
    }

    /// Endless simulated gaze, one sample a message, each with the time at which it is due.
    pub fn gaze(&self, rate: f64) -> impl Iterator<Item = (f64, Message)> + use<> {
        let rig = Rig::new(Arc::clone(self.maze()), self.settings.screen, self.settings.seed, rate, 1);
        rig.filter_map(|(t, input)| match input {
            Input::Gaze(batch) => Some((t, Message::Gaze(batch))),
            _ => None,
        })
    }
}

pub struct Reel<'a> {
    shots: &'a [Shot],
    index: usize,
    /// How many times the shot at `index` has been shown.
    shown: usize,
    seq: u64,
}

impl<'a> Reel<'a> {
    /// The next frame, numbered and timed from 0. One that triggers a prediction has its `seq` as its tag.
    pub fn next(&mut self, pace: Pace) -> (Frame, Option<&'a State>) {
        let at = |index: usize| &self.shots[index % self.shots.len()];
        loop {
            let (shot, leads_in) = (at(self.index), at(self.index + 1).state.is_some());
            let showings = match pace {
                Pace::Real => shot.held,
                Pace::Fast => shot.held.min(usize::from(shot.is_step) + usize::from(leads_in)),
            };
            if self.shown < showings {
                let (seq, state) = (self.seq, shot.state.as_ref().filter(|_| self.shown == 0));
                (self.seq, self.shown) = (seq + 1, self.shown + 1);
                let (t, tag) = (GameTime(seq as f64 / FRAME_RATE), state.map(|_| wire::Tag(seq.into()).into()));
                return (Frame { seq, t, tag, ..shot.frame.clone() }, state);
            }
            (self.index, self.shown) = (self.index + 1, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use files::pipeline::Pipeline;
    use units::Arrival;
    use vit::{EngineKind, Model};
    use wire::output::Output;

    use super::*;

    #[test]
    fn tags_mark_the_frames_that_the_predictor_answers_at_either_pace() {
        let play = Play::simulated(files::config::default_settings()).unwrap();
        for (pace, frames) in [(Pace::Real, 12_000), (Pace::Fast, 600)] {
            let mut pipeline =
                Pipeline::new(play.settings.clone(), Arc::new(Model::shipped()), EngineKind::Native).unwrap();
            let (mut reel, mut tagged, mut answered) = (play.reel(0.0), Vec::new(), Vec::new());
            for _ in 0..frames {
                let (frame, state) = reel.next(pace);
                tagged.extend(state.map(|_| Some(frame.seq)));
                let (now, input) = (Arrival::from_seconds(frame.t.0), Input::Frame(frame));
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
