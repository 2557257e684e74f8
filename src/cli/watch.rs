//! `gazecast watch`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use files::config::Sockets;
use files::session;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::options::load_config;
use super::say;
use crate::watch::{Live, Recording, Server, Source};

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
    let source = match &args.file {
        Some(file) => Source::Recording(Arc::new(open_recording(file)?)),
        None => Source::Live(Arc::new(Live::new(endpoints(&args)?, false)?)),
    };
    let server = Server::bind(args.port, source)?;
    let stop = Arc::default();
    // Unlike the daemon, a viewer should not outlive its terminal, so SIGHUP is left alone.
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    say(format_args!("Open {} in a browser. Ctrl-C stops the viewer.", server.url()))?;
    server.serve(&stop)
}

fn open_recording(file: &Path) -> Result<Recording> {
    ensure!(
        session::is_recording(file)?,
        "{} is not a recording; to watch a log or a sitting, play it into a daemon with `gazecast send`",
        file.display()
    );
    Recording::open(file)
}

fn endpoints(args: &Args) -> Result<Sockets> {
    let config = load_config(args.config.as_deref())?;
    let sockets = config.sockets;
    let publish = args.publish.clone().unwrap_or_else(|| reachable(&sockets.publish));
    let control = args.control.clone().unwrap_or_else(|| reachable(&sockets.control));
    Ok(Sockets { publish, control, ..sockets })
}

/// A daemon that listens on every interface is reached on this machine's own.
fn reachable(bound: &str) -> String {
    bound.replace("//*:", "//127.0.0.1:").replace("//0.0.0.0:", "//127.0.0.1:")
}
