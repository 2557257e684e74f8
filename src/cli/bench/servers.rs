//! Starts the programs that are timed: the daemon and its two yardsticks, each in a process of its own.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use tempfile::TempDir;
use vit::{EngineKind, Model};

use super::Play;
use crate::daemon::client::{Control, meet};

const PEER_SOURCE: &str = include_str!("../../../bench/peer.py");
const START_PATIENCE: Duration = Duration::from_secs(60);
/// How often to look whether a server that is starting has stopped.
const START_POLL_MS: i64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Tcp,
    Ipc,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "server", rename_all = "lowercase")]
pub enum Server {
    /// A bare echo: `bench/floor.rs`.
    Floor,
    /// A Python daemon: `bench/peer.py`.
    Peer,
    Gazecast {
        engine: EngineKind,
        work_ahead: bool,
    },
}

/// The answers that a client listens for.
#[derive(Clone, Copy)]
pub struct Reply {
    pub topic: &'static str,
    /// The size to which the floor pads its own.
    pub bytes: usize,
}

/// What the servers need in order to start.
pub struct Launcher {
    folder: TempDir,
    /// Given to `gazecast serve`.
    flags: Vec<OsString>,
}

impl Launcher {
    pub fn new(play: &Play, model: &Model, mut flags: Vec<OsString>) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let file = |name: &str| folder.path().join(name);
        fs::write(file("peer.py"), PEER_SOURCE)?;
        fs::write(file("model.onnx"), model.bytes())?;
        fs::write(file("maze.txt"), play.maze().rows().join("\n"))?;
        flags.extend(["--maze".into(), file("maze.txt").into()]);
        Ok(Self { folder, flags })
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The server's command line, less its endpoints.
    fn command(&self, server: Server, reply: Reply) -> Result<Command> {
        let program = if server == Server::Peer { "python3".into() } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        match server {
            Server::Floor => {
                command.args(["bench-floor", "--reply-bytes", &reply.bytes.to_string()]);
                if reply.topic == "saccade" {
                    command.arg("--echo-gaze");
                }
            }
            Server::Peer => {
                command.args([self.file("peer.py"), self.file("model.onnx"), self.file("maze.txt")]);
            }
            Server::Gazecast { engine, work_ahead } => {
                command.args(["serve", "--engine", &engine.to_string()]);
                command.arg("--read-only-player");
                if !work_ahead {
                    command.arg("--no-work-ahead");
                }
                command.args(&self.flags);
            }
        }
        Ok(command)
    }

    /// The client binds and the server connects, so that no port is guessed and no retry delays the start.
    pub fn start(&self, server: Server, transport: Transport, reply: Reply) -> Result<Running> {
        // A game and a tracker are separate programs, so they share no I/O thread.
        let game_context = zmq::Context::new();
        let tracker_context = zmq::Context::new();
        let mut command = self.command(server, reply)?;
        let socket_folder = tempfile::tempdir_in(self.folder.path())?;

        let game = bind(&game_context, zmq::XPUB, transport, &socket_folder.path().join("game"))?;
        let gaze = bind(&tracker_context, zmq::XPUB, transport, &socket_folder.path().join("gaze"))?;
        let replies = bind(&game_context, zmq::SUB, transport, &socket_folder.path().join("publish"))?;
        replies.set_subscribe(reply.topic.as_bytes())?;

        // The yardsticks always connect. The daemon does so only if an endpoint starts with `>`.
        let is_daemon = matches!(server, Server::Gazecast { .. });
        let connect = if is_daemon { ">" } else { "" };
        for (flag, socket) in [("game", &game), ("gaze", &gaze), ("publish", &replies)] {
            let endpoint = socket.get_last_endpoint()?.unwrap_or_default();
            command.arg(format!("--{flag}={connect}{endpoint}"));
        }
        let mut control = None;
        if is_daemon {
            let socket = bind(&tracker_context, zmq::REQ, transport, &socket_folder.path().join("control"))?;
            let endpoint = socket.get_last_endpoint()?.unwrap_or_default();
            command.arg(format!("--control=>{endpoint}"));
            control = Some(Control { socket, endpoint });
        }
        let log = self.file("log");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);

        let start = Instant::now();
        let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let mut process = Process { child, log, _socket_folder: socket_folder };
        // A server subscribes once its model is loaded, and an XPUB socket hears of it.
        for input in [&game, &gaze] {
            while input.poll(zmq::POLLIN, START_POLL_MS).unwrap_or(0) == 0 {
                process.check()?;
                ensure!(start.elapsed() < START_PATIENCE, "it did not start within a minute");
            }
        }
        Ok(Running { time_to_ready: start.elapsed(), game, gaze, replies, control, process })
    }
}

/// Binds the client's end of a socket, at any free port or at `ipc_path`.
fn bind(context: &zmq::Context, kind: zmq::SocketType, transport: Transport, ipc_path: &Path) -> Result<zmq::Socket> {
    // `meet` takes the endpoint as the daemon sees it, where `>` means that the daemon connects.
    let endpoint = match transport {
        Transport::Tcp => ">tcp://127.0.0.1:*".to_owned(),
        Transport::Ipc => format!(">ipc://{}", ipc_path.display()),
    };
    meet(context, kind, &endpoint)
}

/// A server that is listening, and the client's ends of its sockets.
pub struct Running {
    pub time_to_ready: Duration,
    pub game: zmq::Socket,
    pub gaze: zmq::Socket,
    pub replies: zmq::Socket,
    /// Only the daemon has one.
    pub control: Option<Control>,
    pub process: Process,
}

/// A server's process, which ends when it is dropped.
pub struct Process {
    child: Child,
    log: PathBuf,
    _socket_folder: TempDir,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Fails, with the last thing that the process said, if it has ended.
    pub fn check(&mut self) -> Result<()> {
        let Some(status) = self.child.try_wait()? else { return Ok(()) };
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        match log.lines().last() {
            Some(last_line) => bail!("it stopped: {last_line}"),
            None => bail!("it stopped: {status}"),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            self.child.wait().ok();
        }
    }
}
