//! `gazecast watch`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use files::config::{Config, Sockets};
use files::session;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::say;
use crate::watch::{Live, Server, Source, Tape};

#[derive(clap::Args)]
pub struct Args {
    /// A recording (.mcap) to scrub through [default: follow a running daemon]
    #[arg(conflicts_with_all = ["publish", "control", "config"])]
    file: Option<PathBuf>,
    /// The page's port on 127.0.0.1; 0 takes any that is free
    #[arg(long, default_value_t = 5559)]
    port: u16,
    /// The daemon's endpoint for predictions [default: tcp://127.0.0.1:5557]
    #[arg(long, value_name = "ENDPOINT")]
    publish: Option<String>,
    /// The daemon's endpoint for commands, to ask for its mazes and screen [default: tcp://127.0.0.1:5558]
    #[arg(long, value_name = "ENDPOINT")]
    control: Option<String>,
    /// The daemon's config, for its endpoints
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let source = if let Some(file) = &args.file {
        ensure!(
            session::is_recording(file)?,
            "{} is not a recording; to watch a log, play it into a daemon with `gazecast send`",
            file.display()
        );
        Source::Tape(Tape::open(file)?.into())
    } else {
        let sockets = args.config.as_deref().map_or_else(|| Ok(Config::default()), Config::load)?.sockets;
        // A daemon that listens on every interface is reached on this machine's own.
        let reach = |bound: &str| bound.replace("//*:", "//127.0.0.1:").replace("//0.0.0.0:", "//127.0.0.1:");
        let publish = args.publish.unwrap_or_else(|| reach(&sockets.publish));
        let control = args.control.unwrap_or_else(|| reach(&sockets.control));
        Source::Live(Live::new(Sockets { publish, control, ..sockets }, false)?.into())
    };
    let (server, stop) = (Server::bind(args.port, source)?, Arc::default());
    // Unlike the daemon, a viewer should not outlive its terminal, so SIGHUP is left alone.
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    say(format_args!("Open {} in a browser. Ctrl-C stops the viewer.", server.url()))?;
    server.serve(&stop)
}
