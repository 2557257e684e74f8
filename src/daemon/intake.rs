//! Takes messages from the two input sockets, judges whether a frame is stale, and records each message.

use std::time::{Duration, Instant};

use anyhow::Result;
use files::recording::{Record, topic};
use predictor::Input;
use units::Arrival;
use wire::{Message, Socket};

use super::Daemon;
use super::inbox::Received;
use super::predict::Timing;

/// A prediction is stale when its frame is this many seconds late.
pub const STALE_S: f64 = 0.1;
/// How many game messages are read ahead, to see whether a frame is already out of date.
const LOOKAHEAD: usize = 64;
/// How many messages are taken from one socket before the others are looked at.
const BATCH: usize = 8;
/// How long a backlog from a peer that has just connected is given to arrive.
const BACKLOG_WAIT: Duration = Duration::from_millis(20);

impl Daemon {
    /// Takes a batch of game messages, and says whether there were any.
    pub(super) fn take_game(&mut self) -> Result<bool> {
        for count in 0..BATCH {
            self.read_ahead()?;
            let Some(received) = self.backlog.pop_front() else { return Ok(count > 0) };
            self.deliver(Socket::Game, received);
        }
        Ok(true)
    }

    /// Takes a batch of gaze, and says whether more may be waiting.
    pub(super) fn take_gaze(&mut self) -> Result<bool> {
        for _ in 0..BATCH {
            let Some(received) = self.gaze.receive(&self.sockets.gaze)? else { return Ok(false) };
            self.deliver(Socket::Gaze, received);
        }
        Ok(true)
    }

    fn read_ahead(&mut self) -> Result<()> {
        while self.backlog.len() < LOOKAHEAD {
            let last_heard = self.game.last_heard();
            let Some(received) = self.game.receive(&self.sockets.game)? else { break };
            let was_silent = last_heard.is_none_or(|heard| (received.at - heard).as_secs_f64() > STALE_S);
            self.backlog.push_back(received);

            // A new peer may have queued frames while it was apart, and its first cannot show that.
            let [disconnects, ..] = self.sockets.peers.disconnects();
            let is_new_peer = self.game_peer != Some(disconnects);
            self.game_peer = Some(disconnects);
            if is_new_peer && was_silent {
                std::thread::sleep(BACKLOG_WAIT);
            }
        }
        Ok(())
    }

    fn deliver(&mut self, socket: Socket, Received { parts, at: received, message }: Received) {
        let taken = self.clock.now();
        let is_well_formed = message.is_ok();
        let mut output_records = Vec::new();
        let result = message.and_then(|message| {
            let topic = message.topic();
            let timing = Timing { received, taken, is_stale: self.is_stale(&message, received, taken) };
            self.predict(&Input::from(message), timing, &mut output_records).map_err(|refusal| refusal.to_string())?;
            Ok(topic)
        });
        if self.recorder.is_some() {
            let (topic, body) = match &result {
                Ok(topic) => (*topic, parts.body()),
                Err(error) => (topic::REJECTED, parts.rejected(socket, error, is_well_formed)),
            };
            let record = Record { topic: topic.into(), received: self.clock.at(received), taken, body };
            self.record(record, output_records);
        }
        if let Err(error) = result {
            let inbox = if socket == Socket::Game { &mut self.game } else { &mut self.gaze };
            inbox.reject(error);
        }
    }

    /// Whether a frame has waited: newer ones are behind it, or it sat out a stall.
    fn is_stale(&self, message: &Message, received: Instant, taken: Arrival) -> bool {
        let Message::Frame(frame) = message else { return false };
        let is_overtaken = self.backlog.iter().any(|waiting| match &waiting.message {
            Ok(Message::Frame(later)) => later.t - frame.t > STALE_S,
            _ => false,
        });
        let waited_here = taken.since(self.clock.at(received)) > STALE_S;
        let waited_in_socket =
            received < self.catching_up_until && self.predictor.clocks().frame_delay_s(frame.t, taken) > STALE_S;
        is_overtaken || waited_here || waited_in_socket
    }
}
