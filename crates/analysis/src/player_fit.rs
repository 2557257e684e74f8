//! Learns a player from files, as a daemon would have that served them one after another.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use files::config::{Config, Outlooks};
use files::joined::{Conditions, Epochs};
use files::playback::{LogMaze, playback};
use files::session::Step;
use files::{asc, diagnose};
use intent::Player;
use predictor::Input;

use crate::corpus::FORESEEN_SPANS;

/// `player`, after every turn of the file that is in no excluded span.
///
/// Without `with_choice` it learns as if the network never ran. That is for play that the network was trained on, where
/// `choice` is better than it will ever be again.
pub fn learn(player: Player, path: &Path, config: &Config, with_choice: bool) -> Result<Player> {
    asc::check_pair(path, &config.asc)?;
    diagnose::file(config, path)?;
    let conditions = Conditions::read(path)?;
    let mut playback = playback(&config.with_outlooks(Outlooks::Never), path, LogMaze::FirstThatFits)?;
    let pipeline = &mut playback.pipeline;
    let mut epochs = Epochs::default();
    pipeline.predictor.learn_from(player);
    for step in &mut playback.steps {
        let step = step?;
        epochs.follow(&step);
        let predictor = &mut pipeline.predictor;
        let now = epochs.now().unwrap_or_default();
        predictor.foresee_exclusions(conditions.spans(epochs.number()).around(now, FORESEEN_SPANS));
        // What the live run did with its own player must not undo or stop this one's learning.
        match step {
            Step::Input(_, Input::Player(_)) => {}
            Step::Restore(_) | Step::Input(_, Input::Reset) => {
                let so_far = predictor.player().cloned().expect("it was given one");
                step.apply(pipeline, false, &mut |_| {})?;
                pipeline.predictor.learn_from(so_far);
            }
            Step::Input(now, input) if !with_choice => {
                // An input that is refused here was refused live.
                predictor.handle(now, &input, None, &mut |_| {}).ok();
            }
            _ => step.apply(pipeline, false, &mut |_| {})?,
        }
    }
    playback.check_engine()?;
    Ok(playback.pipeline.predictor.player().cloned().expect("it was given one"))
}

/// The player that `config` names, or else the built-in start.
pub fn start(config: &Config) -> Result<Player> {
    let settings = config.apply(files::config::default_settings())?;
    Ok(Arc::unwrap_or_clone(settings.player.expect("the default settings have a player")))
}
