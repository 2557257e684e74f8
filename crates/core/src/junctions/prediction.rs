//! The prediction at a junction: the network's answer, the filter's belief and the last gaze, made into a forecast.

use std::sync::Arc;

use gaze::DriftEstimate;
use pacman::{Approach, Frame, Inference, Maze};

use super::Junctions;
use super::trace::Traced;
use super::window::Window;
use crate::attention::{Condensed, Forecaster, Map, Situation, Target};
use crate::output::{Attention, Output};
use crate::{Settings, Sink};

/// What a prediction draws on beyond the experiment's own state.
pub struct Sources<'a> {
    pub settings: &'a Settings,
    pub drift: DriftEstimate,
    pub inference: Option<&'a Inference>,
    pub condensed: Option<&'a Condensed>,
}

impl Junctions {
    pub(super) fn predict(&mut self, maze: &Arc<Maze>, frame: &Frame, approach: Approach, from: &Sources, sink: Sink) {
        // With no answer from the network there is nothing true to say.
        let Some(inference) = from.inference else { return };
        let parameters = &from.settings.parameters;
        let junction = approach.junction;
        let routes = maze.routes(junction);
        let situation = Situation {
            board: frame.board.clone(),
            earlier: approach.earlier,
            junction,
            heading: approach.heading,
            choice: inference.choice(maze, junction),
            rollout: Map::normalised(inference.rollout.to_vec()),
            belief: self.learner.filter.belief().to_vec(),
            recent: self.learner.recent_gaze(frame.t, &from.drift),
            drift: from.drift,
        };

        let forecaster = Forecaster::new(&situation, routes, parameters.targets, &parameters.forecast);
        let forecast = forecaster.on_display();
        let forecast_tracker = forecaster.on_tracker();
        let target_map = situation.targets(routes, parameters.targets);
        let condensed = from.condensed.and_then(|model| model.map(model.live(), maze, junction, &frame.board));

        self.predictions += 1;
        sink(Output::Attention(Box::new(Attention {
            seq: self.predictions,
            frame_seq: frame.seq,
            frame_t: frame.t,
            trial: frame.trial.clone(),
            tag: frame.tag.clone(),
            junction,
            heading: situation.heading,
            choice: situation.choice,
            intent: None,
            rollout: situation.rollout.clone(),
            condensed,
            targets: target_map.shares(forecast.iter().copied().map(f64::from).enumerate()),
            peak_px: from.settings.screen.pixel(forecast.peak().centre()),
            forecast,
            forecast_tracker: forecast_tracker.clone(),
            drift: from.drift.at(junction.centre()),
            drift_ok: from.drift.is_settled(),
            belief: situation.belief.clone(),
            particle: self.learner.filter.particle(),
            gaze_ok: situation.recent.is_some(),
        })));

        // The rest is for the outcome, and so comes after the prediction has left.
        let approach_number = self.play.approaches.started() - 1;
        self.learner.open_trial(approach_number, Target::chosen(&frame.board, routes, parameters.targets));
        self.windows.push_back(Window {
            approach: approach_number,
            attention_seq: self.predictions,
            trial: frame.trial.clone(),
            start: frame.t,
            forecast: forecast_tracker,
            targets: target_map,
            drift: from.drift,
            measured: None,
            end: None,
            traced: self.trace.is_some().then(|| Box::new(Traced::new(situation, Arc::clone(maze), frame.clone()))),
        });
    }
}
