//! The prediction at a junction, and the work that can be done before its frame comes.

use std::sync::Arc;

use super::window::{Basis, Window};
use super::{Predictor, Sink};
use crate::attention::{Forecaster, Map, Situation, Target, WINDOW_S};
use crate::game::{Approach, Board, Frame, Maze, State, Tile};
use crate::wire::VERSION;
use crate::wire::output::{Attention, Belief, Output};

/// The boards most likely to show Pac-Man's step onto `tile`, likeliest first.
fn guesses(maze: &Maze, board: &Board, tile: Tile) -> Vec<Board> {
    let arrived = Board { pacman: tile, ..board.clone() };
    let mut eaten = arrived.clone();
    eaten.eat(tile);
    let mut guesses = vec![eaten.clone(), arrived];
    for (index, ghost) in board.ghosts.iter().enumerate() {
        for (_, next) in ghost.iter().flat_map(|ghost| maze.openings(ghost.tile)) {
            let mut guess = eaten.clone();
            guess.ghosts[index].iter_mut().for_each(|ghost| ghost.tile = next);
            guesses.push(guess);
        }
    }
    guesses
}

impl Predictor {
    pub(super) fn predict(&mut self, maze: &Arc<Maze>, frame: &Frame, approach: Approach, sink: Sink) {
        self.close_filter_trial();
        let (Approach { junction, heading, earlier }, board) = (approach, &frame.board);
        // With every engine down there is nothing true to say. The runner keeps the reason.
        let Ok(inference) = self.runner.infer(&State::encode(maze, board, &earlier)) else { return };
        let drift = self.drift();
        let (memory, parameters, routes) = (&mut self.memory, &self.settings.parameters, maze.routes(junction));
        let situation = Situation {
            board: board.clone(),
            earlier,
            junction,
            heading,
            choice: inference.choice(maze, junction),
            rollout: Map::normalised(inference.rollout.to_vec()),
            belief: memory.learner.filter.belief().to_vec(),
            recent: memory.learner.recent_gaze(frame.t, &drift),
            drift,
        };
        let forecaster = Forecaster::new(&situation, routes, parameters.targets, &parameters.forecast);
        let (forecast, forecast_tracker) = (forecaster.on_display(), forecaster.on_tracker());
        let targets = situation.targets(routes, parameters.targets);
        let (drift, particle) = (situation.drift.at(junction.centre()), memory.learner.filter.particle() + 1);
        memory.attention_seq += 1;
        sink(Output::Attention(Box::new(Attention {
            v: VERSION,
            seq: memory.attention_seq,
            run: String::new(),
            frame_seq: frame.seq,
            frame_t: frame.t,
            trial: frame.trial.clone(),
            tag: frame.tag.clone(),
            expires_t: frame.t + WINDOW_S,
            stale: false,
            junction,
            heading,
            choice: situation.choice,
            rollout: situation.rollout.clone(),
            condensed: self
                .condensed
                .as_ref()
                .and_then(|condensed| condensed.map(condensed.live(), maze, junction, board)),
            targets: targets.shares(forecast.iter().copied().map(f64::from).enumerate()),
            peak_px: self.settings.screen.pixel(forecast.peak().centre()),
            forecast,
            forecast_tracker: forecast_tracker.clone(),
            drift: [drift.x, drift.y],
            drift_ok: situation.drift.is_settled(),
            focus: Belief {
                features: Target::NAMES.map(String::from).into(),
                belief: situation.belief.clone(),
                particle,
            },
            gaze_ok: situation.recent.is_some(),
            latency_us: 0.0,
        })));

        let approach = memory.play.approaches.started() - 1;
        memory.learner.open_trial(approach, Target::chosen(board, routes, parameters.targets));
        let mut window = Window::new(approach, memory.attention_seq, frame, forecast_tracker, targets, situation.drift);
        window.basis =
            self.trace.is_some().then(|| Box::new(Basis { situation, maze: Arc::clone(maze), frame: frame.clone() }));
        memory.windows.push_back(window);
    }

    /// Runs the network on one guess at the next triggering frame, and says whether there may be more.
    /// A guess is used only if it turns out exact, so this changes no output.
    pub fn work_ahead(&mut self) -> bool {
        let (Some(frame), Some(maze)) = (self.frame(), self.maze(self.maze_name())) else { return false };
        let upcoming = (self.guessed != usize::MAX).then(|| self.memory.play.approaches.upcoming(maze)).flatten();
        let states: Vec<State> = upcoming.map_or_else(Vec::new, |(tile, earlier)| {
            guesses(maze, &frame.board, tile)
                .iter()
                .skip(self.guessed)
                .map(|guess| State::encode(maze, guess, earlier))
                .collect()
        });
        let worked = states.into_iter().position(|state| self.runner.work_ahead(state));
        self.guessed = worked.map_or(usize::MAX, |index| self.guessed + index + 1);
        worked.is_some()
    }
}
