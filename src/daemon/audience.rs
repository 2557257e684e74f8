//! Whether anyone has subscribed to `saccade` by name, and so wants each as soon as it can be had.
//!
//! A shorter prefix, or none, gets the same messages but does not count. So a viewer or a logger costs no wake-ups.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::sockets::OpenSockets;

const NAMES: [&[u8]; 2] = [b"saccade", b"saccade "];
/// The first byte of ZeroMQ's notice that a prefix has its first subscriber, and that it has lost its last.
const SUBSCRIBED: u8 = 1;
const UNSUBSCRIBED: u8 = 0;
/// How many notices are read before frames are looked at again.
const BATCH: usize = 256;

#[derive(Default)]
pub struct Audience {
    /// Since when each of `NAMES` has had a subscriber. Nothing is kept of any other prefix.
    since: [Option<Instant>; 2],
    has_more_notices: bool,
}

impl Audience {
    /// Reads a batch of notices. ZeroMQ keeps them until they are read.
    pub fn update(&mut self, sockets: &OpenSockets) -> Result<()> {
        self.has_more_notices = false;
        for _ in 0..BATCH {
            let Some(notice) = sockets.subscription_notice()? else { return Ok(()) };
            self.take(&notice);
        }
        self.has_more_notices = true;
        Ok(())
    }

    fn take(&mut self, notice: &[u8]) {
        let Some((&kind, prefix)) = notice.split_first() else { return };
        let Some(index) = NAMES.iter().position(|&name| name == prefix) else { return };
        match kind {
            SUBSCRIBED => self.since[index] = Some(Instant::now()),
            UNSUBSCRIBED => self.since[index] = None,
            _ => {}
        }
    }

    pub fn has_more_notices(&self) -> bool {
        self.has_more_notices
    }

    pub fn awaits_saccades(&self) -> bool {
        self.since.iter().any(Option::is_some)
    }

    /// For how long saccades have been awaited, if they are.
    pub fn waited(&self) -> Option<Duration> {
        self.since.iter().flatten().min().map(Instant::elapsed)
    }
}
