//! Plays one file through the predictor, and again without each of the parts of `intent` that the file has.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use files::config::{Config, Outlooks};
use files::joined::{Conditions, Epochs};
use files::playback::{self, LogMaze};
use files::session::Step;
use intent::Crossing;
use pacman::{Frame, Inference, Tile};
use predictor::output::Output;
use predictor::{Input, PlayerChange, Predictor, Snapshot};
use rayon::prelude::*;
use units::Arrival;

use super::revisions::{Revision, Revisions, judge};
use super::{Said, Turn, Verdict, Without};
use crate::play::Network;

/// Names a crossing in any pass: the step that showed it, and its junction.
type Key = (usize, Tile);

/// Gives the network's answer to a predictor's input, which is the file's step of that number.
type Infer<'a> = &'a mut dyn FnMut(usize, &Predictor, Arrival, &Input) -> Result<Option<Inference>>;

/// Every crossing, in order.
pub fn play(path: &Path, config: &Config, conditions: &Conditions) -> Result<Vec<Turn>> {
    let config = config.with_outlooks(Outlooks::Never);
    let file = File { path, config: &config, conditions };

    // No setting of `[intent]` changes what the network says, so it runs in the first pass alone.
    let mut network = Network::new(path, &config);
    let mut inferences = HashMap::new();
    let mut whole = file.pass(None, &mut |step, predictor, now, input| {
        let inference = network.inference(predictor, now, input)?;
        inferences.extend(inference.clone().map(|inference| (step, inference)));
        Ok(inference)
    })?;

    let parts = Without::ALL.into_par_iter().filter(|&part| whole.had[part as usize]);
    let replay = |part| Ok((part, file.pass(Some(part), &mut |step, _, _, _| Ok(inferences.get(&step).cloned()))?));
    let ablated: Vec<(Without, Pass)> = parts.map(replay).collect::<Result<_>>()?;
    for (part, pass) in ablated {
        whole.take_ablation(part, pass);
    }
    Ok(whole.turns.into_iter().map(|(_, turn)| turn).collect())
}

struct File<'a> {
    path: &'a Path,
    config: &'a Config,
    conditions: &'a Conditions,
}

impl File<'_> {
    fn pass(&self, without: Option<Without>, infer: Infer) -> Result<Pass> {
        let (mut settings, steps) = playback::steps(self.config, self.path, LogMaze::FirstThatFits)?;
        settings.intent.joystick &= without != Some(Without::Joystick);
        settings.intent.gaze &= without != Some(Without::Gaze);
        let is_frozen = without == Some(Without::Learning);
        let mut predictor = Predictor::new(settings, None)?;
        let mut pass = Pass::default();
        let mut has_begun = false;
        for (number, step) in steps.enumerate() {
            let step = step?;
            let epoch = pass.epochs.number();
            pass.epochs.follow(&step);
            if pass.epochs.number() != epoch
                || matches!(step, Step::Restore(_) | Step::Input(_, Input::Finish | Input::Reset))
            {
                pass.revisions = Revisions::default();
                pass.stale_frames.clear();
            }
            match step {
                Step::Input(now, input) => {
                    has_begun = true;
                    // The command overrides the setting, and a recording may hold it.
                    if is_frozen && predictor.is_learning_player() {
                        predictor.handle(now, &Input::Player(PlayerChange::Freeze), None, &mut |_| {}).ok();
                    }
                    let inference = infer(number, &predictor, now, &input)?;
                    pass.give(&mut predictor, number, (now, &input), inference.as_ref(), self.conditions);
                }
                Step::Restore(snapshot) if is_frozen && has_begun => restore_but_player(&mut predictor, *snapshot)?,
                Step::Restore(snapshot) => predictor.restore(*snapshot)?,
                Step::Published(wire::output::Output::Outlook(outlook)) if outlook.stale => {
                    pass.stale_frames.insert(outlook.frame_t.0.to_bits());
                }
                Step::Published(_) | Step::Engine(_) => {}
            }
        }
        Ok(pass)
    }
}

/// The state after a gap in a recording holds all that the live run had learned by then.
fn restore_but_player(predictor: &mut Predictor, snapshot: Snapshot) -> Result<()> {
    let player = predictor.player().cloned();
    predictor.restore(snapshot)?;
    if let Some(player) = player {
        predictor.learn_from(player);
    }
    Ok(())
}

/// What one predictor made of the file.
#[derive(Default)]
struct Pass {
    turns: Vec<(Key, Turn)>,
    /// Whether it had each of [`Without::ALL`] to draw on.
    had: [bool; 3],
    epochs: Epochs,
    revisions: Revisions,
    /// The bits of the times of this epoch's frames whose outlooks were published as stale.
    stale_frames: HashSet<u64>,
}

impl Pass {
    fn give(
        &mut self,
        predictor: &mut Predictor,
        step: usize,
        (now, input): (Arrival, &Input),
        inference: Option<&Inference>,
        conditions: &Conditions,
    ) {
        let mut announced = None;
        let taken = predictor.handle(now, input, inference, &mut |output| {
            if let Output::Attention(attention) = output {
                announced = attention.intent;
            }
        });
        self.had[Without::Gaze as usize] |= matches!(input, Input::Gaze(_)) && predictor.settings().intent.gaze;
        // An input that is refused here was refused live, or does not fit the config that is being tried.
        let (Input::Frame(frame), Ok(())) = (input, taken) else { return };
        self.had[Without::Joystick as usize] |= predictor.intent().is_some_and(|intent| intent.has_joystick);
        self.had[Without::Learning as usize] |= predictor.is_learning_player();

        self.revisions.follow_life(frame);
        for crossing in predictor.crossings() {
            let revisions = self.revisions.take(crossing.junction);
            let turn = self.turn(crossing, &revisions, frame, conditions);
            self.turns.push(((step, crossing.junction), turn));
        }
        self.revisions.add(frame, predictor.intent(), announced);
    }

    /// `frame` is the one that showed him to have left.
    fn turn(&self, crossing: &Crossing, revisions: &[Revision], frame: &Frame, conditions: &Conditions) -> Turn {
        let &Crossing { announced, exit, near_t, entered_t, left_t, .. } = crossing;
        let when_near = revisions.iter().find(|revision| revision.t == near_t);
        Turn {
            whole: judge(crossing, revisions),
            ablated: Default::default(),
            has_joystick: crossing.has_joystick,
            exits: crossing.exits.iter().filter(|&&is_open| is_open).count(),
            attention_seq: announced.map(|announced| announced.attention_seq),
            choice: announced.map_or(Verdict::NONE, |announced| Verdict::of(&announced.choice, exit)),
            choice_time_left_s: entered_t - near_t,
            is_in_second_half: false,
            game: frame.game.as_ref().unwrap_or(&frame.trial).clone(),
            tag: when_near.map_or(&frame.tag, |revision| &revision.tag).clone(),
            stale: self.stale_frames.contains(&near_t.0.to_bits()),
            excluded: conditions.spans(self.epochs.number()).touch_junction(near_t, Some(left_t)),
        }
    }

    /// An ablation that changed no prediction does not apply, as where all of the gaze was lost.
    fn take_ablation(&mut self, part: Without, ablated: Self) {
        let mut said: HashMap<Key, Said> = ablated.turns.into_iter().map(|(key, turn)| (key, turn.whole)).collect();
        let is_unchanged = |(key, turn): &(Key, Turn)| {
            said.get(key).is_some_and(|other| other.verdict.log_loss == turn.whole.verdict.log_loss)
        };
        if self.turns.iter().all(is_unchanged) {
            return;
        }
        for (key, turn) in &mut self.turns {
            turn.ablated[part as usize] = Some(said.remove(key).unwrap_or(Said::NOTHING));
        }
    }
}
