//! `gazecast send`: plays a file into a running daemon, as a rig would.

mod player;
mod sender;

use std::path::{Path, PathBuf};

use anyhow::Result;
use files::asc;
use files::config::choose_maze;
use files::diagnose::FileDiagnosis;
use files::session::{self, Log, LogMaze, Recorded, Steps};
use files::sitting::{Sitting, is_sitting};
use predictor::Settings;
use wire::Command;

use self::player::{MazeNames, Player};
use self::sender::Sender;
use super::options::{Endpoints, load_config};
use super::{positive, say};
use crate::daemon::check_far_end;
use crate::daemon::client::Link;

#[derive(clap::Args)]
pub struct Args {
    /// A recording (.mcap), a lab log (.csv, .csv.gz), a sitting's folder, the lab's .mat files or their folder, or an EyeLink file (.asc, .asc.gz) for gaze alone
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How many times faster than real time
    #[arg(long, default_value_t = 1.0, value_parser = positive)]
    speed: f64,
    /// The log's maze: a file, or a name that the daemon knows [default: the daemon's]
    #[arg(long)]
    maze: Option<String>,
    /// The daemon's config, for its endpoints
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    endpoints: Endpoints,
    #[command(flatten)]
    asc: asc::Settings,
}

/// Asks the daemon for its mazes and screen.
fn daemon_settings(link: &Link) -> Result<Settings> {
    let reply = link.control.ask(&Command::Describe)?;
    Ok(Settings {
        mazes: serde_json::from_value(reply["mazes"].clone())?,
        screen: serde_json::from_value(reply["config"]["screen"].clone())?,
        maze: serde_json::from_value(reply["maze"].clone())?,
        ..files::config::default_settings()
    })
}

pub fn run(args: Args) -> Result<()> {
    let mut config = load_config(args.config.as_deref())?;
    let path = config.lab.join_all(&args.files)?;
    let asc_settings = args.asc.over(config.asc);

    // What can be checked of the file is checked before the daemon is troubled.
    let sitting = if is_sitting(&path) { Some(Sitting::find(&path)?.steps()?) } else { None };
    let is_gaze_alone = sitting.is_none() && asc::is_asc(&path)?;
    let gaze_alone = if is_gaze_alone {
        Some(asc::gaze_steps(&path, &asc_settings)?)
    } else {
        asc::check_pair(&path, &asc_settings)?;
        None
    };
    let recorded = if session::is_recording(&path)? { Some(Recorded::open(&path)?) } else { None };

    let sockets = args.endpoints.over(config.sockets);
    for endpoint in [&sockets.game, &sockets.gaze, &sockets.control] {
        check_far_end(endpoint)?;
    }
    let link = Link::connect(&zmq::Context::new(), &sockets)?;
    let daemon = daemon_settings(&link)?;

    let mut settings = match &recorded {
        Some(recorded) => recorded.settings(),
        None => daemon.clone(),
    };
    if let Some(maze) = &args.maze {
        settings.maze = choose_maze(&mut settings, maze, Path::new(""))?;
    }
    let is_recording = recorded.is_some();
    let steps: Steps = if let Some(recorded) = recorded {
        Box::new(recorded)
    } else if let Some(steps) = sitting.or(gaze_alone) {
        steps
    } else {
        let log = Log::open(&path, &config.lab, &mut settings, LogMaze::Default)?;
        asc::log_steps(log, &asc_settings)?
    };

    let mut sender = Sender::new(link)?;
    let mazes = MazeNames::send_missing(&mut sender, &settings, &daemon)?;
    let mut player = Player::new(sender, mazes, args.speed, is_gaze_alone);
    let mut diagnosis = FileDiagnosis::new(settings)?;
    for step in steps {
        let step = step?;
        // Gaze alone is for a game that runs elsewhere, so only the daemon can judge it.
        if !is_gaze_alone {
            diagnosis.observe(&step);
        }
        // A recording's batches are the rig's own. Those of other files are only how they are read.
        if is_recording {
            player.play(step)?;
        } else {
            player.play_as_tracker(step)?;
        }
    }
    player.finish()?;
    diagnosis.report(&path);
    say(player.summary())
}
