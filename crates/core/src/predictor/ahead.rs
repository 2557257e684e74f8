//! What can be done before a frame comes. None of it changes the predictor, or any output.

use pacman::{Board, Frame, Inference, State, Tile};
use units::Arrival;

use super::Predictor;
use crate::continuity::Continuity;
use crate::junctions::Sources;
use crate::outlooks::{self, Study};
use crate::output::Output;
use crate::{Input, Sink};

impl Predictor {
    /// Guesses at the next [`Self::network_input`], likeliest first, for an idle engine to work out ahead.
    pub fn likely_network_inputs(&self) -> Vec<State> {
        let Some(maze) = self.maze(self.maze_name()) else { return Vec::new() };
        let Some(earlier) = self.junctions.play.approaches.arrival() else { return Vec::new() };
        self.likely_boards().iter().map(|board| State::encode(maze, board, earlier)).collect()
    }

    /// The boards that may start the next approach, likeliest first. There are none unless one step could start it.
    pub fn likely_boards(&self) -> Vec<Board> {
        let Some(frame) = self.frame().filter(|frame| !frame.phase.ends_trial()) else { return Vec::new() };
        let Some(maze) = self.maze(self.maze_name()) else { return Vec::new() };
        let starts_approach = |pacman: Tile| {
            let mut approaches = self.junctions.play.approaches.clone();
            approaches.advance(maze, &Board { pacman, ..Board::default() }, frame.t, &mut Vec::new()).is_some()
        };
        self.guesser.boards(frame, maze, starts_approach)
    }

    /// Answers a made-up next frame, on copies of what a real one would change.
    ///
    /// Between frames the processor loses the code and the weights from its caches, and an answer then takes several times
    /// as long. This brings them back.
    pub fn rehearse(&self, now: Arrival, input: &Input, sink: Sink) {
        let mut outlooks = self.outlooks.clone();
        let mut sources = outlooks::Sources {
            settings: &self.settings,
            gaze: &self.gaze,
            drift: self.drift(),
            intent: None,
            study: &mut Study::default(),
            skill: &mut Default::default(),
            follower: &mut landing::Follower::default(),
        };
        match input {
            Input::Objects(frame) if outlooks.admit(now, frame).is_ok() => {
                outlooks.take_objects(now, frame, Continuity::SameTrial, sources, sink);
            }
            Input::Frame(frame) => {
                let Some(maze) = self.maze(self.maze_name()) else { return };
                sources.intent = self.rehearse_junction(now, frame, sink);
                outlooks.take_frame(frame, maze, Continuity::SameTrial, sources, sink);
            }
            _ => {}
        }
    }

    fn rehearse_junction(&self, now: Arrival, frame: &Frame, sink: Sink) -> Option<intent::Intent> {
        let settings = &self.settings;
        let admitted = self.junctions.admit(now, frame, settings).ok()?;
        let maze = &*admitted.maze.clone();
        let mut follower = self.intents.follower.clone();
        let of_intent = self.player().map(|player| intent::Sources { frame, maze, player, settings: settings.intent });
        follower.advance(frame, maze, settings.intent);

        if self.junctions.network_input(now, frame, settings).is_some() {
            let inference = Some(&Inference::BLANK);
            let sources = Sources { settings, drift: self.drift(), inference, condensed: self.condensed.as_ref() };
            self.junctions.clone().take_frame(now, frame, admitted, &sources, &mut |mut output| {
                if let (Output::Attention(attention), Some(from)) = (&mut output, of_intent) {
                    attention.intent = follower.announce(attention.seq, attention.heading, attention.choice, from);
                }
                sink(output);
            });
        }
        follower.revise(of_intent?)
    }

    /// The same for the first report of a saccade.
    pub fn rehearse_saccade(&self) {
        self.saccades.rehearse(&self.gaze, &self.settings);
    }
}
