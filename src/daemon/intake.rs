//! Takes messages from the two input sockets, judges whether a frame is stale, and records each message.

use std::time::{Duration, Instant};

use anyhow::Result;
use files::recording::{Record, topic};
use pacman::State;
use predictor::Input;
use units::{Arrival, GameTime};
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
/// Gaze gives way sooner than that if it has taken this long, as large batches and saccades in flight can.
const GAZE_TURN: Duration = Duration::from_micros(50);
/// At most this many messages of gaze are taken ahead of a frame, so that a flood cannot hold it up for long.
/// It is more than a tracker at 20 kHz sends in the time that the daemon leaves gaze waiting.
const MOST_GAZE_AHEAD: usize = 256;
/// How long a backlog from a peer that has just connected is given to arrive.
const BACKLOG_WAIT: Duration = Duration::from_millis(20);

impl Daemon {
    /// Takes a batch of game messages, and says whether there were any.
    pub(super) fn take_game(&mut self) -> Result<bool> {
        for count in 0..BATCH {
            self.read_ahead()?;
            let Some(received) = self.backlog.pop_front() else { return Ok(count > 0) };
            self.deliver(Socket::Game, received)?;
        }
        Ok(true)
    }

    /// Takes a batch of gaze, and says whether more may be waiting.
    pub(super) fn take_gaze(&mut self) -> Result<bool> {
        let start = Instant::now();
        for _ in 0..BATCH {
            if !self.take_one_gaze()? {
                return Ok(false);
            }
            if start.elapsed() > GAZE_TURN {
                break;
            }
        }
        Ok(true)
    }

    /// Says whether a message was waiting.
    fn take_one_gaze(&mut self) -> Result<bool> {
        let Some(received) = self.gaze.pop(&self.sockets.gaze)? else { return Ok(false) };
        self.deliver(Socket::Gaze, received)?;
        Ok(true)
    }

    /// Takes the gaze that is already waiting, until it has passed `frame_t`. It never waits for more.
    fn take_gaze_up_to(&mut self, frame_t: GameTime) -> Result<()> {
        for _ in 0..MOST_GAZE_AHEAD {
            let has_passed = self.predictor.history().newest().is_some_and(|newest| newest > frame_t);
            if has_passed || !self.take_one_gaze()? {
                break;
            }
        }
        Ok(())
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

    /// Gives a frame's outlook the newest gaze, unless that could hold up a junction's prediction.
    fn get_ready_for(&mut self, input: &Input, approach: Option<&State>) -> Result<()> {
        let is_pacman = |waiting: &Received| matches!(waiting.message, Ok(Message::Frame(_)));
        match input {
            Input::Objects(frame) => self.take_gaze_up_to(frame.t),
            // A frame that waits behind this one may start an approach too.
            Input::Frame(frame) if approach.is_none() && !self.backlog.iter().any(is_pacman) => {
                self.take_gaze_up_to(frame.t)
            }
            _ => Ok(()),
        }
    }

    fn deliver(&mut self, socket: Socket, Received { parts, at: received, message }: Received) -> Result<()> {
        let mut taken = self.clock.now();
        let is_well_formed = message.is_ok();
        let is_frame = message.as_ref().is_ok_and(|message| message.frame_t().is_some());
        let mut output_records = Vec::new();
        let result = match message {
            Ok(message) => {
                let topic = message.topic();
                let frame_t = message.frame_t();
                let input = Input::from(message);
                let approach = self.predictor.network_input(taken, &input);
                self.get_ready_for(&input, approach.as_ref())?;
                // A recording is replayed in the order of these times, so a frame's must follow that gaze's.
                taken = self.clock.now();

                if let Input::Gaze(batch) = &input {
                    let has_just_stalled = self.last_round.elapsed().as_secs_f64() > STALE_S;
                    let is_after_stall = has_just_stalled || received < self.catching_up_until;
                    self.gaze.note(batch, self.predictor.clocks(), received, taken, is_after_stall);
                }
                let is_stale = frame_t.is_some_and(|frame_t| self.is_stale(frame_t, received, taken));
                let timing = Timing { received, taken, is_stale };
                let result = self.predict(input, approach, timing, &mut output_records);
                result.map(|()| topic).map_err(|refusal| refusal.to_string())
            }
            Err(error) => Err(error),
        };
        if self.recorder.is_some() {
            let (topic, body) = match &result {
                Ok(topic) => (*topic, parts.body()),
                Err(error) => (topic::REJECTED, parts.rejected(socket, error, is_well_formed)),
            };
            let record = Record { topic: topic.into(), received: self.clock.at(received), taken, body };
            self.record(record, output_records);
        }
        match result {
            Ok(_) if is_frame => self.ahead.note_frame(parts, received, !self.config.realtime.no_rehearsal),
            Ok(_) => {}
            Err(error) if socket == Socket::Game => self.game.reject(error),
            Err(error) => self.gaze.inbox.reject(error),
        }
        Ok(())
    }

    /// Whether a frame has waited: newer ones are behind it, or it sat out a stall.
    fn is_stale(&self, frame_t: GameTime, received: Instant, taken: Arrival) -> bool {
        let mut waiting_times = self.backlog.iter().filter_map(|waiting| waiting.message.as_ref().ok()?.frame_t());
        let is_overtaken = waiting_times.any(|later_t| later_t - frame_t > STALE_S);
        let waited_here = taken.since(self.clock.at(received)) > STALE_S;
        let waited_in_socket =
            received < self.catching_up_until && self.predictor.clocks().frame_delay_s(frame_t, taken) > STALE_S;
        is_overtaken || waited_here || waited_in_socket
    }
}
