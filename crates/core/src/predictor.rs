//! Routes each input to the view of gaze and to the experiment that it belongs to.

mod ahead;

use std::collections::BTreeMap;
use std::sync::Arc;

use gaze::{Batch, Clocks, DriftEstimate, DriftStatus, GazeView, History};
use intent::{Crossing, Intent, Learning, Player};
use outlook::{Ablation, Examples};
use pacman::{Direction, Frame, Inference, Maze, State, Tile};
use units::{Arrival, GameTime};

use crate::attention::{Condensed, Parameters};
use crate::continuity::Continuity;
use crate::diagnosis::{Diagnosis, Sockets, Warning};
use crate::feature_task::FeatureTask;
use crate::guesses::Guesser;
use crate::intents::Intents;
use crate::junctions::{Junctions, Sources};
use crate::outlooks::{self, Outlooks, Study};
use crate::output::Output;
use crate::saccades::Saccades;
use crate::skill::{Skill, TurnScores};
use crate::{
    DamagedState, Event, Input, InvalidSettings, ObjectsFrame, PlayerChange, Refusal, Settings, Sink, Snapshot, Trace,
};

/// The same inputs, at the same times, from the same [`Snapshot`], give the same outputs to the bit.
///
/// The network is not in it. Whoever drives it asks [`Self::network_input`], runs an engine on that,
/// and passes the answer to [`Self::handle`].
pub struct Predictor {
    settings: Settings,
    condensed: Option<Condensed>,
    gaze: GazeView,
    junctions: Junctions,
    intents: Intents,
    outlooks: Outlooks,
    saccades: Saccades,
    study: Study,
    task: FeatureTask,
    /// These change no output, so a snapshot leaves them out.
    diagnosis: Diagnosis,
    skill: Skill,
    guesser: Guesser,
}

impl Predictor {
    /// `condensed` is the network's condensed model, if it has one.
    pub fn new(settings: Settings, condensed: Option<Condensed>) -> Result<Self, InvalidSettings> {
        settings.check()?;
        for maze in settings.mazes.values() {
            maze.find_all_routes();
        }
        Ok(Self {
            condensed,
            gaze: GazeView::new(&settings.drift),
            junctions: Junctions::new(settings.seed),
            intents: Intents::new(&settings),
            outlooks: Outlooks::default(),
            saccades: Saccades::default(),
            study: Study::default(),
            task: FeatureTask::new(&settings),
            diagnosis: Diagnosis::default(),
            skill: Skill::default(),
            guesser: Guesser::default(),
            settings,
        })
    }

    /// The tensor that the network must be run on, if `input` is a frame that starts an approach to a junction.
    pub fn network_input(&self, now: Arrival, input: &Input) -> Option<State> {
        let Input::Frame(frame) = input else { return None };
        self.junctions.network_input(now, frame, &self.settings)
    }

    /// Takes one input. `inference` is the network's answer to [`Self::network_input`].
    /// Without one, as when every engine is down, that junction gets no prediction.
    pub fn handle(
        &mut self,
        now: Arrival,
        input: &Input,
        inference: Option<&Inference>,
        sink: Sink,
    ) -> Result<(), Refusal> {
        self.intents.start_input();
        match input {
            Input::Frame(frame) => {
                let taken = self.take_frame(now, frame, inference, sink);
                self.diagnosis.observe_frame(now, frame, taken.is_ok(), self.gaze.history.newest());
                taken?;
            }
            Input::Objects(frame) => {
                let taken = self.take_objects(now, frame, sink);
                self.diagnosis.observe_objects(now, frame, self.gaze.history.newest(), &self.settings.display());
                taken?;
            }
            Input::Gaze(batch) => self.take_gaze(now, batch, sink),
            Input::Sync(pair) => {
                self.gaze.clocks.sync(pair.game_t, pair.tracker_t);
                self.diagnosis.observe_sync(now, pair.game_t, pair.tracker_t);
            }
            Input::Event(event) => self.take_event(event),
            Input::Trial(trial) => self.task.take_trial(now, trial, &self.gaze, &self.settings, sink)?,
            Input::Tick => {
                if self.junctions.notice_silence(now, &self.settings) {
                    self.intents.follower.end_trial();
                }
                self.saccades.notice_silence(now, &self.gaze, &self.settings, sink);
            }
            Input::Maze { name, maze } => {
                let replaced = self.junctions.add_maze(name, maze, &self.settings)?;
                if name == self.maze_name() && replaced.as_deref() != Some(maze) {
                    self.intents.follower.end_trial();
                }
                self.diagnosis.observe_maze(now, replaced);
            }
            Input::Drift(change) => self.gaze.correction.change(change, &self.gaze.history, self.settings.screen)?,
            Input::Player(change) => self.change_player(*change),
            Input::Reset => self.reset(sink),
            Input::Finish => self.finish(sink),
        }
        self.junctions.publish_outcomes(Some(now), &self.gaze, sink);
        self.task.publish_if_ready(now, &self.gaze, &self.settings, sink);
        // Last, so that no output waits for it.
        self.skill.catch_up(&self.intents.crossings, &self.gaze, &self.settings);
        self.intents.learn(&self.gaze.exclusions, &self.settings);
        self.gaze.correction.revise(&self.settings.parameters.drift);
        Ok(())
    }

    /// When an [`Input::Tick`] is next needed, if no other input has come by then.
    pub fn next_deadline(&self) -> Option<Arrival> {
        let deadlines = [
            self.junctions.next_deadline(&self.gaze),
            self.saccades.next_deadline(&self.gaze),
            self.task.next_deadline(),
        ];
        deadlines.into_iter().flatten().min()
    }

    fn take_frame(
        &mut self,
        now: Arrival,
        frame: &Frame,
        inference: Option<&Inference>,
        sink: Sink,
    ) -> Result<(), Refusal> {
        let admitted = self.junctions.admit(now, frame, &self.settings)?;
        let maze = Arc::clone(&admitted.maze);
        let continuity = admitted.continuity;
        self.advance_to(frame.t, continuity, sink);
        self.intents.advance(frame, &maze, continuity, &self.settings);

        let drift = self.drift();
        let sources = Sources { settings: &self.settings, drift, inference, condensed: self.condensed.as_ref() };
        let mut announced = None;
        let expected_turn = &mut self.outlooks.maze_scene.expected_turn;
        self.junctions.take_frame(now, frame, admitted, &sources, &mut |mut output| {
            if let Output::Attention(attention) = &mut output {
                self.intents.announce(attention, frame, &maze, &self.settings);
                announced = Some(attention.junction);
                *expected_turn = Some((attention.junction, Direction::likeliest(&attention.choice)));
            }
            sink(output);
        });

        // A junction's prediction has left by now.
        let intent = self.intents.revise(frame, &maze, &self.settings);
        let (outlooks, sources) = self.outlooks_with_sources(intent);
        outlooks.take_frame(frame, &maze, continuity, sources, sink);
        self.guesser.follow(frame, self.settings.screen);
        if let (Some(junction), Some(window)) = (announced, self.junctions.windows.back()) {
            self.skill.forecasts.note(window, junction, &self.gaze.history);
        }
        self.gaze.clocks.observe_game(frame.t, now);
        Ok(())
    }

    fn take_objects(&mut self, now: Arrival, frame: &ObjectsFrame, sink: Sink) -> Result<(), Refusal> {
        let continuity = self.outlooks.admit(now, frame)?;
        if self.frame().is_some() {
            // The rig has gone on from Pac-Man to another task.
            self.junctions.finish(&self.gaze, &self.settings, sink);
            self.intents.follower.end_trial();
        }
        self.advance_to(frame.t, continuity, sink);
        self.junctions.play.last_t = Some(frame.t);

        let (outlooks, sources) = self.outlooks_with_sources(None);
        outlooks.take_objects(now, frame, continuity, sources, sink);
        self.gaze.clocks.observe_game(frame.t, now);
        Ok(())
    }

    fn outlooks_with_sources(&mut self, intent: Option<Intent>) -> (&mut Outlooks, outlooks::Sources<'_>) {
        let sources = outlooks::Sources {
            drift: self.drift(),
            settings: &self.settings,
            gaze: &self.gaze,
            intent,
            study: &mut self.study,
            skill: &mut self.skill.outlooks,
            follower: &mut self.saccades.follower,
        };
        (&mut self.outlooks, sources)
    }

    /// Brings the view of gaze up to a frame at `t`.
    fn advance_to(&mut self, t: GameTime, continuity: Continuity, sink: Sink) {
        if continuity == Continuity::NewClock {
            self.finish(sink);
            self.saccades.follower.restart_clock(&self.gaze.exclusions, self.settings.screen);
            self.intents.restart_clock();
            self.skill.restart_clock();
            self.gaze.restart_clock(self.junctions.play.last_t, t);
            self.junctions.learner.last_glimpse = None;
        } else {
            // The gaze before this frame was on the last one, so it is learned from first.
            self.learn_before(t);
        }
    }

    fn take_gaze(&mut self, now: Arrival, batch: &Batch, sink: Sink) {
        let Settings { screen, saccade, gaze, .. } = self.settings;
        let rules = gaze::Rules { screen, saccade, saccade_tiles_per_s: gaze.saccade_tiles_per_s };
        self.gaze.take(now, batch, rules, &mut |gaze, t, change| {
            self.saccades.take(t, change, gaze, &self.settings, sink);
        });
        if let Some(frame) = self.frame() {
            self.learn_before(frame.t);
        }
        self.diagnosis.observe_gaze(now, batch, self.settings.screen);
    }

    /// Learns from the gaze that was complete before `t`, and from no other.
    fn learn_before(&mut self, t: GameTime) {
        while let Some(glimpse) = self.gaze.next_glimpse_before(t) {
            let drift = self.drift();
            let Some(scene) = self.junctions.take_glimpse(glimpse, &drift, &self.settings) else { continue };
            self.intents.take_glimpse(glimpse, &drift);
            self.diagnosis.observe_look(glimpse.at, &scene);
            self.gaze.correction.observe(glimpse, scene, &self.settings.drift, &self.settings.parameters.drift);
        }
        self.gaze.correction.apply_anchor_before(t);
    }

    fn take_event(&mut self, event: &Event) {
        if let Some(span) = event.exclude {
            self.exclude(span);
        }
        if let Some(fixation) = self.settings.drift.fixation_ended_by(&event.label, event.t) {
            self.gaze.correction.anchor_or_note_failure(fixation, &self.gaze.history, self.settings.screen);
        }
    }

    /// Gaze in the span teaches nothing from now on, and what it has taught is taken back where it can be.
    pub fn exclude(&mut self, span: [GameTime; 2]) {
        self.gaze.correction.unlearn(span, &self.settings.drift, &self.settings.parameters.drift);
        self.gaze.exclusions.add(span);
        if let Some(examples) = &mut self.study.examples {
            examples.exclude(span);
        }
        self.junctions.learner.unlearn(&self.gaze.exclusions);
        self.intents.exclude(span);
        self.skill.exclude(span);
    }

    fn change_player(&mut self, change: PlayerChange) {
        self.intents.change(change, &self.settings);
        if matches!(change, PlayerChange::Reset) {
            self.skill.turns = Default::default();
        }
    }

    fn finish(&mut self, sink: Sink) {
        self.junctions.finish(&self.gaze, &self.settings, sink);
        self.intents.follower.end_trial();
        self.task.publish(&self.gaze, &self.settings, sink);
        self.outlooks.last = None;
        self.saccades.finish(&self.settings, sink);
    }

    fn reset(&mut self, sink: Sink) {
        self.finish(sink);
        self.junctions.start_game();
        self.junctions.learner.last_glimpse = None;
        self.gaze.correction.reset(&self.settings.drift);
        self.task.restart(&self.settings);
        self.intents.follower = Default::default();
        self.intents.forget_player(&self.settings);
        self.outlooks.reset();
        self.saccades.follower.reset();
        self.skill = Skill::default();
    }

    fn drift(&self) -> DriftEstimate {
        self.gaze.correction.in_force(&self.settings.drift)
    }
}

/// Saving and restoring.
impl Predictor {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            settings: self.settings.clone(),
            gaze: self.gaze.clone(),
            junctions: self.junctions.clone(),
            intents: self.intents.clone(),
            outlooks: self.outlooks.clone(),
            saccades: self.saccades.clone(),
            task: self.task.clone(),
        }
    }

    /// Takes up a snapshot's state, but keeps this predictor's own settings.
    /// Whatever starts from a setting that differs starts again.
    pub fn restore(&mut self, snapshot: Snapshot) -> Result<(), DamagedState> {
        let Snapshot { settings: saved, mut gaze, mut junctions, mut intents, mut outlooks, mut saccades, mut task } =
            snapshot;
        let has_other_seed = saved.seed != self.settings.seed;
        if has_other_seed {
            junctions.learner.reseed(self.settings.seed);
        }
        if has_other_seed || saved.task.features != self.settings.task.features {
            task.restart(&self.settings);
        }
        if saved.drift.offset_tiles != self.settings.drift.offset_tiles {
            gaze.correction.reset(&self.settings.drift);
            junctions.learner.last_glimpse = None;
        }
        if saved.player != self.settings.player {
            intents.forget_player(&self.settings);
        }
        if saved.intent.learn != self.settings.intent.learn {
            intents.commanded_to_learn = None;
        }
        if saved.display() != self.settings.display() || saved.outlook.learn != self.settings.outlook.learn {
            outlooks.reset();
        } else if saved.outlook != self.settings.outlook || saved.outlook_model != self.settings.outlook_model {
            outlooks.watcher.forget_tuning();
        }
        if saved.display() != self.settings.display() || saved.saccade.learn != self.settings.saccade.learn {
            saccades.follower.reset();
        }
        if self.settings.outlook_model.is_none() {
            // No later frame would take their place.
            saccades.follower.clear_scenes();
        }
        if !junctions.is_whole() || !outlooks.watcher.is_whole() || !task.is_whole(&self.settings) {
            return Err(DamagedState);
        }
        junctions.trace = self.junctions.trace.take();
        self.gaze = gaze;
        self.junctions = junctions;
        self.intents = intents;
        self.outlooks = outlooks;
        self.saccades = saccades;
        self.task = task;
        Ok(())
    }
}

/// What `status`, `scene` and `describe` report.
impl Predictor {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn maze(&self, name: &str) -> Option<&Arc<Maze>> {
        self.junctions.maze(name, &self.settings)
    }

    pub fn mazes(&self) -> BTreeMap<&str, &Maze> {
        self.junctions.all_mazes(&self.settings)
    }

    /// The name of the maze in use.
    pub fn maze_name(&self) -> &str {
        self.junctions.maze_name(&self.settings)
    }

    /// The newest frame that was taken.
    pub fn frame(&self) -> Option<&Frame> {
        self.junctions.play.frame()
    }

    /// The model of the player, with all that it has learned.
    pub fn player(&self) -> Option<&Player> {
        self.intents.player()
    }

    pub fn is_learning_player(&self) -> bool {
        self.intents.is_learning(&self.settings)
    }

    /// The intent for the junction ahead, if the last input was a frame that had one.
    pub fn intent(&self) -> Option<Intent> {
        self.intents.newest
    }

    /// The junctions that the last input showed him to have left.
    pub fn crossings(&self) -> &[Crossing] {
        &self.intents.crossings
    }

    pub fn history(&self) -> &History {
        &self.gaze.history
    }

    pub fn detector(&self) -> &gaze::Detector {
        &self.gaze.detector
    }

    pub fn clocks(&self) -> &Clocks {
        &self.gaze.clocks
    }

    /// The correction that the next frame will get, at the maze's centre.
    pub fn drift_status(&self) -> DriftStatus {
        self.gaze.correction.status(&self.settings.drift, Tile::MIDDLE.centre())
    }

    /// The warnings that stand now. A live run gives its `sockets`, so that their silence is judged too.
    pub fn warnings(&mut self, now: Arrival, sockets: Option<Sockets>) -> Vec<Warning> {
        let mazes = self.junctions.all_mazes(&self.settings);
        self.diagnosis.review(now, sockets, &self.gaze, self.junctions.play.frame(), &mazes, &self.settings)
    }

    pub fn turn_scores(&self) -> TurnScores {
        self.skill.turns.scores()
    }

    /// The warnings of models that do not suit this player. Those that a `standing` fault would explain are left out.
    ///
    /// Ask about once a second, and only of a predictor that is given a real network's answers.
    pub fn skill_warnings(&mut self, model_name: &str, standing: &[Warning]) -> Vec<Warning> {
        self.skill.warnings(model_name, standing, self.outlooks.last_t, &self.settings)
    }
}

/// For scores and fits, which see a whole file and so know more than a live run can.
impl Predictor {
    /// From now on keeps a [`Trace`], which grows with the run, and uses `parameters` if there are any.
    pub fn start_trace(&mut self, parameters: Option<&Parameters>) {
        if let Some(parameters) = parameters {
            self.settings.parameters = *parameters;
        }
        self.junctions.trace = Some(Trace::new());
    }

    pub fn take_trace(&mut self) -> Option<Trace> {
        self.junctions.trace.take()
    }

    /// What the outlooks remember, such as how each object is moving.
    pub fn watcher(&self) -> &outlook::Watcher {
        &self.outlooks.watcher
    }

    /// From now on makes outlooks without these things.
    pub fn ablate_outlooks(&mut self, without: Ablation) {
        self.study.without = without;
    }

    /// From now on keeps frames as examples for training, at least `spacing_s` apart, and makes no outlook.
    pub fn start_examples(&mut self, spacing_s: f64) {
        self.study.examples = Some(Examples::new(spacing_s));
    }

    pub fn take_examples(&mut self) -> Option<Examples> {
        self.study.examples.take()
    }

    /// Makes `spans` the only ones in which gaze teaches nothing.
    pub fn foresee_exclusions(&mut self, spans: &[[GameTime; 2]]) {
        self.gaze.exclusions = Default::default();
        for &span in spans {
            self.gaze.exclusions.add(span);
        }
    }

    /// From now on learns from every turn, starting from `player`.
    pub fn learn_from(&mut self, player: Player) {
        self.intents.learning = Some(Learning::new(player));
        self.intents.commanded_to_learn = Some(true);
    }

    /// Keeps the turn at the newest junction from the filter.
    pub fn miss_turn(&mut self) {
        self.junctions.learner.miss_turn();
    }
}
