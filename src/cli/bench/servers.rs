//! Starts the programs that are timed: the daemon and its two yardsticks, each in a process of its own.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use tempfile::TempDir;
use vit::{EngineKind, Model};

use super::Play;
use crate::daemon::client::meet;

const PEER: &str = include_str!("../../../bench/peer.py");
const START_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Tcp,
    Ipc,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "server", rename_all = "lowercase")]
pub enum Server {
    /// A bare echo.
    Floor,
    /// A Python daemon.
    Peer,
    Gazecast {
        engine: EngineKind,
        work_ahead: bool,
    },
}

/// What the servers need in order to start.
pub struct Launcher {
    folder: TempDir,
    /// Given to `gazecast serve`.
    flags: Vec<OsString>,
    reply_bytes: usize,
}

impl Launcher {
    pub fn new(play: &Play, model: &Model, mut flags: Vec<OsString>, reply_bytes: usize) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let file = |name: &str| folder.path().join(name);
        fs::write(file("peer.py"), PEER)?;
        fs::write(file("model.onnx"), model.bytes())?;
        fs::write(file("maze.txt"), play.maze().rows().join("\n"))?;
        flags.extend(["--maze".into(), file("maze.txt").into()]);
        Ok(Self { folder, flags, reply_bytes })
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, server: Server) -> Result<Command> {
        let mut command =
            Command::new(if server == Server::Peer { "python3".into() } else { std::env::current_exe()? });
        match server {
            Server::Floor => command.args(["bench-floor", "--reply-bytes", &self.reply_bytes.to_string()]),
            Server::Peer => command.args(["peer.py", "model.onnx", "maze.txt"].map(|name| self.file(name))),
            Server::Gazecast { engine, work_ahead } => command
                .args(["serve", "--control", "tcp://127.0.0.1:*", "--engine", &engine.to_string()])
                .args((!work_ahead).then_some("--no-work-ahead"))
                .args(&self.flags),
        };
        Ok(command)
    }

    /// The client binds and the server connects, so that no port is guessed and no retry delays the start.
    pub fn start(&self, server: Server, transport: Transport) -> Result<Running> {
        // A game and a tracker are separate programs, so they share no I/O thread.
        let (rig, tracker, mut command) = (zmq::Context::new(), zmq::Context::new(), self.command(server)?);
        let sockets = tempfile::tempdir_in(self.folder.path())?;
        let mut open = |context, kind, name: &str| -> Result<zmq::Socket> {
            let socket = match transport {
                Transport::Tcp => meet(context, kind, ">tcp://127.0.0.1:*")?,
                Transport::Ipc => meet(context, kind, &format!(">ipc://{}", sockets.path().join(name).display()))?,
            };
            let connect = if matches!(server, Server::Gazecast { .. }) { ">" } else { "" };
            command.arg(format!("--{name}={connect}{}", socket.get_last_endpoint()?.unwrap_or_default()));
            Ok(socket)
        };
        let (game, gaze) = (open(&rig, zmq::XPUB, "game")?, open(&tracker, zmq::XPUB, "gaze")?);
        let replies = open(&rig, zmq::SUB, "publish")?;
        replies.set_subscribe(b"attention")?;

        let log = self.file("log");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
        let start = Instant::now();
        let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let mut process = Process { child, log, _sockets: sockets };
        // A server subscribes once its model is loaded.
        for input in [&game, &gaze] {
            while input.poll(zmq::POLLIN, 50).unwrap_or(0) == 0 {
                process.check()?;
                ensure!(start.elapsed() < START_PATIENCE, "it did not start within a minute");
            }
        }
        Ok(Running { ready: start.elapsed(), game, gaze, replies, process })
    }
}

/// A server that is listening, and the client's ends of its sockets.
pub struct Running {
    pub ready: Duration,
    pub game: zmq::Socket,
    pub gaze: zmq::Socket,
    pub replies: zmq::Socket,
    pub process: Process,
}

/// Ends when it is dropped.
pub struct Process {
    child: Child,
    log: PathBuf,
    _sockets: TempDir,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Fails, with the last thing that the process said, if it has ended.
    pub fn check(&mut self) -> Result<()> {
        let Some(status) = self.child.try_wait()? else { return Ok(()) };
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        bail!("it stopped: {}", log.lines().last().map_or(status.to_string(), String::from))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
