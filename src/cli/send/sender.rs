//! Sends messages so that the daemon takes them in the file's order, and loses none.
//!
//! ZeroMQ keeps order only within a socket, and drops what overflows a queue. So the sender counts what it sends, and
//! pings the daemon until the daemon's own counts have caught up.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::Value;
use wire::{Command, Message, Socket};

use crate::daemon::client::{Link, PATIENCE_MS};

/// How many messages may be on their way at once.
const MOST_IN_FLIGHT: u64 = 200;

/// How many messages the daemon takes from each input socket.
#[derive(Clone, Copy)]
struct Counts {
    game: u64,
    gaze: u64,
}

impl Counts {
    fn taken(ping_reply: &Value) -> Self {
        let taken = &ping_reply["taken"];
        Self { game: taken["game"].as_u64().unwrap_or(0), gaze: taken["gaze"].as_u64().unwrap_or(0) }
    }
}

pub struct Sender {
    link: Link,
    /// The name of the daemon's run, which changes if it restarts.
    run: Value,
    /// What the daemon will have taken once it has all of ours.
    expected: Counts,
    in_flight: u64,
    last_socket: Option<Socket>,
}

impl Sender {
    pub fn new(link: Link) -> Result<Self> {
        let reply = link.control.ask(&Command::Ping)?;
        Ok(Self { link, run: reply["run"].clone(), expected: Counts::taken(&reply), in_flight: 0, last_socket: None })
    }

    /// Waits until the daemon has taken all that was sent.
    fn catch_up(&mut self) -> Result<()> {
        let since = Instant::now();
        while self.in_flight > 0 {
            let reply = self.link.control.ask(&Command::Ping)?;
            ensure!(reply["run"] == self.run, "the daemon restarted part of the way through");
            ensure!(
                since.elapsed().as_millis() < PATIENCE_MS as u128,
                "the daemon is not receiving; do --game, --gaze and --control all belong to it?"
            );
            let taken = Counts::taken(&reply);
            if taken.game >= self.expected.game && taken.gaze >= self.expected.gaze {
                self.expected = taken;
                self.in_flight = 0;
            }
        }
        Ok(())
    }

    /// Only gaze is sent without waiting, so no frame meets a backlog.
    pub fn send(&mut self, message: &Message) -> Result<()> {
        let socket = message.socket();
        let is_more_gaze = socket == Socket::Gaze && self.last_socket == Some(Socket::Gaze);
        if !is_more_gaze || self.in_flight >= MOST_IN_FLIGHT {
            self.catch_up()?;
        }
        match socket {
            Socket::Game => self.expected.game += 1,
            Socket::Gaze => self.expected.gaze += 1,
        }
        self.in_flight += 1;
        self.last_socket = Some(socket);
        self.link.send(message)
    }

    pub fn command(&mut self, command: &Command) -> Result<()> {
        self.catch_up()?;
        self.link.control.ask(command)?;
        Ok(())
    }
}
