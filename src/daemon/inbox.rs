//! Reads one input socket: decodes, limits the rate and keeps count.

use std::time::Instant;

use anyhow::Result;
use files::recording::Rejected;
use serde_bytes::ByteBuf;
use units::Label;
use wire::output::InputStatus;
use wire::{MOST_BYTES, Message, Socket};

use super::diagnosis::Throttle;
use super::sockets::receive;

/// Each socket takes this many messages a second, and twice as many in one burst.
const MOST_RATE: f64 = 50_000.0;
/// A long message counts as one for each this many bytes.
const BYTES_A_MESSAGE: f64 = 2048.0;

/// A message as ZeroMQ delivered it.
pub struct Parts {
    first: zmq::Message,
    second: Option<zmq::Message>,
    /// How many more ZeroMQ frames it had. They are not kept.
    extra: usize,
}

impl Parts {
    fn new(first: zmq::Message) -> Self {
        Self { first, second: None, extra: 0 }
    }

    fn split(&self) -> Result<(&str, &[u8]), String> {
        if self.extra > 0 {
            return Err(format!("a message has one or two ZeroMQ frames, but this one has {}", self.extra + 2));
        }
        wire::split(&self.first, self.second.as_deref())
    }

    pub fn decode(&self) -> Result<Message, String> {
        let (topic, body) = self.split()?;
        Message::decode(topic, body)
    }

    fn frames(&self) -> impl Iterator<Item = &zmq::Message> {
        std::iter::once(&self.first).chain(&self.second)
    }

    pub fn body(&self) -> Vec<u8> {
        self.split().map_or_else(|_| Vec::new(), |(_, body)| body.to_vec())
    }

    /// The body of a `rejected` record.
    pub fn rejected(&self, socket: Socket, error: &str, well_formed: bool) -> Vec<u8> {
        let frames = self.frames().map(|frame| ByteBuf::from(&frame[..frame.len().min(MOST_BYTES)]));
        wire::encode_body(&Rejected { socket, error: error.into(), well_formed, frames: frames.collect() })
    }
}

pub struct Received {
    pub parts: Parts,
    pub at: Instant,
    pub message: Result<Message, String>,
}

/// The `seq` numbers of one trial's frames, or of gaze.
struct Numbering {
    trial: Option<Label>,
    highest: u64,
    last: u64,
}

impl Numbering {
    /// How many messages were lost before this one. One step back is disorder; counting on from it is a restart.
    fn skipped_by(&mut self, seq: u64) -> u64 {
        let last = std::mem::replace(&mut self.last, seq);
        let before = if seq > self.highest { self.highest } else { last };
        if seq > before {
            self.highest = seq;
        }
        seq.saturating_sub(before + 1)
    }
}

pub struct Inbox {
    socket: Socket,
    counts: InputStatus,
    last_heard: Option<Instant>,
    /// How many more messages the rate limit allows just now.
    allowance: f64,
    numbering: Option<Numbering>,
    log: Throttle,
}

impl Inbox {
    pub fn new(socket: Socket) -> Self {
        Self {
            socket,
            counts: InputStatus::default(),
            last_heard: None,
            allowance: 2.0 * MOST_RATE,
            numbering: None,
            log: Throttle::default(),
        }
    }

    /// The next message, if one is waiting.
    pub fn receive(&mut self, socket: &zmq::Socket) -> Result<Option<Received>> {
        let Some(first) = receive(socket)? else { return Ok(None) };
        let received = Instant::now();
        let mut more = first.get_more();
        let mut parts = Parts::new(first);
        while more && let Some(next) = receive(socket)? {
            more = next.get_more();
            match parts.second {
                None => parts.second = Some(next),
                Some(_) => parts.extra += 1,
            }
        }
        self.counts.received += 1;
        let message = self.admit(received, &parts).and_then(|()| self.decode(&parts));
        Ok(Some(Received { parts, at: received, message }))
    }

    /// A token bucket: the allowance grows at `MOST_RATE`, and each message spends some.
    fn admit(&mut self, now: Instant, parts: &Parts) -> Result<(), String> {
        let rested_s = self.last_heard.replace(now).map_or(0.0, |heard| (now - heard).as_secs_f64());
        let bytes: usize = parts.frames().map(|frame| frame.len()).sum();
        let cost = (bytes.min(MOST_BYTES) as f64 / BYTES_A_MESSAGE).max(1.0);
        self.allowance = (self.allowance + rested_s * MOST_RATE).min(2.0 * MOST_RATE);
        if self.allowance < cost {
            return Err(format!("over the limit of {MOST_RATE} messages or 100 MB a second"));
        }
        self.allowance -= cost;
        Ok(())
    }

    fn decode(&mut self, parts: &Parts) -> Result<Message, String> {
        let message = parts.decode()?;
        if message.socket() != self.socket {
            return Err(format!("{} belongs on the {} socket", message.topic(), message.socket().name()));
        }
        let numbered = match &message {
            Message::Frame(frame) => Some((frame.seq, Some(frame.trial.clone()))),
            Message::Objects(frame) => Some((frame.seq, Some(frame.trial.clone()))),
            Message::Gaze(gaze) => gaze.seq.map(|seq| (seq, None)),
            _ => None,
        };
        if let Some((seq, trial)) = numbered {
            match self.numbering.as_mut().filter(|numbering| numbering.trial == trial) {
                Some(numbering) => self.counts.lost = self.counts.lost.saturating_add(numbering.skipped_by(seq)),
                None => self.numbering = Some(Numbering { trial, highest: seq, last: seq }),
            }
        }
        Ok(message)
    }

    pub fn reject(&mut self, error: String) {
        self.counts.rejected += 1;
        if self.log.allows() {
            tracing::warn!(
                "the {} socket refused a message ({} so far): {error}",
                self.socket.name(),
                self.counts.rejected
            );
        }
        self.counts.last_error = Some(error);
    }

    pub fn last_heard(&self) -> Option<Instant> {
        self.last_heard
    }

    pub fn status(&self, disconnects: u64) -> InputStatus {
        InputStatus {
            disconnects,
            age_s: self.last_heard.map(|heard| heard.elapsed().as_secs_f64()),
            ..self.counts.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_gaps_count_as_loss() {
        let lost = |numbers: &[u64]| {
            let mut numbering = Numbering { trial: None, highest: 10, last: 10 };
            numbers.iter().map(|&seq| numbering.skipped_by(seq)).sum::<u64>()
        };
        assert_eq!([lost(&[11, 11, 14]), lost(&[11, 7, 12]), lost(&[0, 1, 2, 4])], [2, 0, 1]);
    }

    #[test]
    fn a_flood_is_refused_until_it_eases() {
        let mut inbox = Inbox::new(Socket::Gaze);
        let start = Instant::now();
        let parts = Parts::new("gaze x".into());
        assert_eq!((0..150_000).filter(|_| inbox.admit(start, &parts).is_ok()).count(), 100_000);
        assert!((1..100_000).all(|step| inbox.admit(start + Duration::from_micros(50 * step), &parts).is_ok()));
    }
}
