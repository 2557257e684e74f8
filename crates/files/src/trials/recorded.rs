//! The feature-learning task in a recording: its `trial` messages, with the looking that the live filter was given.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use filter::{Choice, Trial};
use predictor::{Input, Settings, TaskTrial};
use units::Label;
use wire::output::{Focus, Output};

use super::Subject;
use crate::recording;
use crate::session::{self, Recorded, Step};

/// One recording, which is one subject.
pub struct RecordedSubject {
    pub path: PathBuf,
    pub subject: Subject,
    pub settings: Settings,
}

/// Whether a file is a recording with `trial` messages and no Pac-Man frame.
pub fn is_of_feature_task(path: &Path) -> Result<bool> {
    if !session::is_recording(path)? {
        return Ok(false);
    }
    let topics = recording::topics(path)?;
    Ok(topics.contains("trial") && !topics.contains("frame"))
}

/// Each subject is named after its file: by the file's stem or, where two share that, by its path.
/// One with no looking is left out, unless all are so.
pub fn read_recordings(paths: &[PathBuf]) -> Result<Vec<RecordedSubject>> {
    let mut subjects = Vec::new();
    for path in paths {
        let namesakes = paths.iter().filter(|other| other.file_stem() == path.file_stem()).count();
        let name = path.file_stem().filter(|_| namesakes == 1).unwrap_or(path.as_os_str());
        subjects.push(read_recording(path, Label::Text(name.to_string_lossy().into_owned()))?);
    }
    let has_looking = |recorded: &RecordedSubject| recorded.subject.trials_with_looking() > 0;
    let (subjects, left_out): (Vec<_>, Vec<_>) = subjects.into_iter().partition(has_looking);
    for RecordedSubject { path, .. } in left_out {
        let problem = format!("{} has no looking in any trial", path.display());
        ensure!(!subjects.is_empty(), "{problem}, and only looking is scored; send looking, or areas and gaze");
        tracing::warn!("{problem}, and is left out");
    }
    Ok(subjects)
}

fn read_recording(path: &Path, name: Label) -> Result<RecordedSubject> {
    let file = path.display();
    ensure!(
        session::is_recording(path)?,
        "{file} is not a recording, so it has no trials of the feature-learning task"
    );
    let recorded = Recorded::open(path)?.without_refused();
    let settings = recorded.settings();
    let mut games = Games { features: settings.task.features, ..Games::default() };
    for step in recorded {
        match step? {
            Step::Input(_, Input::Trial(trial)) => games.add(trial),
            Step::Input(_, Input::Reset) => games.present = None,
            Step::Published(Output::Focus(focus)) => games.take_answer(focus),
            _ => {}
        }
    }

    let unmeasured = games.unanswered.iter().filter(|trial| trial.is_measured).count() + games.lost_answers;
    if unmeasured > 0 {
        tracing::warn!(
            "{file} lacks the looking that was measured in {unmeasured} trials, so only their choices count"
        );
    }
    if games.unfit > 0 {
        tracing::warn!("{file}: {} trials do not fit {} features, and are left out", games.unfit, games.features);
    }
    let subject = Subject { name, games: games.games };
    ensure!(!subject.games.is_empty(), "{file} has no trials of the feature-learning task");
    Ok(RecordedSubject { path: path.into(), subject, settings })
}

/// A trial whose `focus` has not yet been read.
struct Unanswered {
    labels: (Label, Option<Label>),
    /// Its game's place in [`Games::games`], and its own place in that.
    place: (usize, usize),
    is_measured: bool,
}

#[derive(Default)]
struct Games {
    features: usize,
    games: Vec<Vec<Trial>>,
    /// The label of the game under way.
    present: Option<Label>,
    unanswered: VecDeque<Unanswered>,
    lost_answers: usize,
    /// Only damage can leave such a trial among those that the daemon took.
    unfit: usize,
}

impl Games {
    /// Games begin where the live filter started again.
    fn add(&mut self, TaskTrial { game, id, chosen, rewarded, looking, measure }: TaskTrial) {
        if id.is_none() {
            self.present = None;
            return;
        }
        let has_unknown_feature = chosen.iter().flatten().any(|&feature| feature > self.features);
        if has_unknown_feature || looking.as_ref().is_some_and(|seconds| seconds.len() != self.features) {
            self.unfit += 1;
            return;
        }
        if self.present.as_ref() != Some(&game) {
            self.present = Some(game.clone());
            self.games.push(Vec::new());
        }
        // The protocol counts features from 1, and the filter from 0.
        let choice =
            chosen.map(|chosen| Choice { chosen: chosen.iter().map(|feature| feature - 1).collect(), rewarded });
        let game_place = self.games.len() - 1;
        let trials = &mut self.games[game_place];
        let place = (game_place, trials.len());
        trials.push(Trial { choice, looking: looking.unwrap_or_default() });
        self.unanswered.push_back(Unanswered { labels: (game, id), place, is_measured: measure.is_some() });
    }

    /// Answers come in the order of their trials, so any trial before this one's has lost its own.
    fn take_answer(&mut self, Focus { game, id, looking, .. }: Focus) {
        let labels = (game, id);
        let Some(skipped) = self.unanswered.iter().position(|trial| trial.labels == labels) else { return };
        self.lost_answers += self.unanswered.drain(..skipped).filter(|trial| trial.is_measured).count();
        let Some(Unanswered { place: (game, trial), is_measured: true, .. }) = self.unanswered.pop_front() else {
            return;
        };
        match looking {
            Some(seconds) if seconds.len() == self.features => self.games[game][trial].looking = seconds,
            _ => self.lost_answers += 1,
        }
    }
}
