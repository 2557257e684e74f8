//! `gazecast serve`: settles the config, then runs the daemon or only checks that it could.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use files::config::{Config, Peers, Realtime, Sockets, default_settings};
use files::output::Outputs;
use files::pipeline::Pipeline;
use files::player_file::PlayerFile;

use super::options::{Endpoints, Predicting};
use super::{say, stop_signal};
use crate::daemon::{Daemon, check_endpoints};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    endpoints: Endpoints,
    /// An address or network that may connect; needed to bind beyond loopback
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',', value_parser = |text: &str| Peers::try_from(text.to_owned()))]
    allow: Vec<Peers>,
    /// Record to this new file, or to a new file in this folder
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    predicting: Predicting,
    #[command(flatten)]
    realtime: Realtime,
    /// Check the config, the endpoints, the model and the player's file, and exit without opening a socket
    #[arg(long)]
    check: bool,
    /// For `bench`, whose made-up play must not be saved in a real player's file
    #[arg(long, hide = true)]
    read_only_player: bool,
}

pub fn run(args: Args) -> Result<()> {
    let stop = stop_signal()?;
    let mut config = args.predicting.config()?;
    config.sockets = args.endpoints.over(config.sockets);
    config.sockets.allow.extend(args.allow);
    config.realtime = realtime(args.realtime, config.realtime);
    if let Some(folder) = &config.recording.folder {
        ensure!(folder.is_dir(), "recording.folder {} is not a folder", folder.display());
    }
    // Unlike the config's other files, the player's need not exist yet.
    let player_path = config.player.take_if(|_| !args.read_only_player);
    let mut settings = config.apply(default_settings())?;
    let open = if args.check { PlayerFile::check } else { PlayerFile::open };
    let player_file = player_path.map(|path| open(&path, settings.intent.learn)).transpose()?;
    settings.player = player_file.as_ref().map(PlayerFile::player).or(settings.player);
    let pipeline = files::playback::pipeline_with(&config, settings)?;
    let summary = format!("{} on the {} engine", pipeline.runner.model().name(), pipeline.runner.kind());
    if args.check {
        check(&pipeline, &config, args.record.as_deref())?;
        return say(format_args!("the config is valid: {summary}"));
    }
    let mut daemon = Daemon::new(pipeline, config, args.record.as_deref())?;
    if let Some(file) = player_file {
        tracing::info!("keeping the player in {}, with {} turns so far", file.path().display(), file.player().turns);
        daemon.keep_player_in(file)?;
    }
    let Sockets { game, gaze, publish, control, .. } = daemon.endpoints();
    tracing::info!("serving {summary}: game={game} gaze={gaze} publish={publish} control={control}");
    daemon.serve(&stop)?;
    tracing::info!("stopped");
    Ok(())
}

/// The config file's settings with the flags laid over them.
fn realtime(flags: Realtime, file: Realtime) -> Realtime {
    Realtime {
        core: flags.core.or(file.core),
        priority: flags.priority.or(file.priority),
        lock_memory: flags.lock_memory || file.lock_memory,
        busy_poll: flags.busy_poll || file.busy_poll,
        no_work_ahead: flags.no_work_ahead || file.no_work_ahead,
        no_rehearsal: flags.no_rehearsal || file.no_rehearsal,
    }
}

/// What the daemon would check as it starts.
fn check(pipeline: &Pipeline, config: &Config, record: Option<&Path>) -> Result<()> {
    if let Some(warning) = pipeline.model_warning() {
        tracing::warn!("{warning}");
    }
    check_endpoints(&config.sockets)?;
    if let Some(path) = record
        && !path.is_dir()
    {
        Outputs::new(&config.model).claim_new(path)?;
    }
    Ok(())
}
