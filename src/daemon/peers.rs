//! A thread that watches peers: it counts disconnects, and answers ZeroMQ's allow-list queries.

use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use files::config;
use zmq::SocketEvent::{CONNECT_DELAYED, CONNECT_RETRIED, CONNECTED, DISCONNECTED, MONITOR_STOPPED};

use super::diagnosis::Throttle;
use super::door;

/// A connecting socket that has not tried again after this long never will.
const RETRY_WAIT: Duration = Duration::from_millis(500);
/// The longest that the end waits for the closed sockets' last messages to leave.
const LAST_WORDS_WAIT: Duration = Duration::from_secs(1);

const WATCHED_EVENTS: [zmq::SocketEvent; 5] =
    [CONNECTED, CONNECT_DELAYED, CONNECT_RETRIED, DISCONNECTED, MONITOR_STOPPED];

/// Arrays are by socket: game, gaze, publish, control.
#[derive(Default)]
struct Shared {
    disconnects: [AtomicU64; 4],
    abandoned: [AtomicBool; 4],
    refused: AtomicU64,
}

pub struct Peers {
    shared: Arc<Shared>,
    /// Its channel closes when the thread has ended.
    ended: mpsc::Receiver<()>,
}

impl Drop for Peers {
    /// The thread holds ZeroMQ's context open, and only closing that waits for what the sockets still have to
    /// send: the reply to `shutdown` and the last outcomes.
    fn drop(&mut self) {
        self.ended.recv_timeout(LAST_WORDS_WAIT).ok();
    }
}

impl Peers {
    /// Must come before any socket is bound, and be dropped after the sockets.
    pub fn watch(context: &zmq::Context, sockets: &[zmq::Socket; 4], allow: Vec<config::Peers>) -> Result<Self> {
        let gate = context.socket(zmq::REP)?;
        gate.bind("inproc://zeromq.zap.01")?;
        let mut monitors = Vec::new();
        for (index, socket) in sockets.iter().enumerate() {
            let address = format!("inproc://monitor-{index}");
            let events = WATCHED_EVENTS.iter().map(|event| i32::from(event.to_raw())).sum();
            socket.monitor(&address, events)?;
            let monitor = context.socket(zmq::PAIR)?;
            monitor.connect(&address)?;
            monitors.push(monitor);
        }
        let shared = Arc::new(Shared::default());
        let mut watcher = Watcher {
            shared: Arc::clone(&shared),
            gate,
            monitors,
            allow,
            down: [None; 4],
            log: Throttle::default(),
            turned_away: 0,
            open_sockets: sockets.len(),
        };
        let (running, ended) = mpsc::channel();
        std::thread::Builder::new().name("peers".into()).spawn(move || {
            // ZeroMQ's own thread blocks on an event that nobody reads, so each is read until its socket has gone.
            while watcher.open_sockets > 0 {
                match watcher.step() {
                    Ok(()) | Err(zmq::Error::EINTR) => {}
                    Err(error) => return tracing::error!("peers can no longer be watched: {error}"),
                }
            }
            drop((watcher, running));
        })?;
        Ok(Self { shared, ended })
    }

    pub fn disconnects(&self) -> [u64; 4] {
        self.shared.disconnects.each_ref().map(|count| count.load(Relaxed))
    }

    pub fn refused(&self) -> u64 {
        self.shared.refused.load(Relaxed) + door::turned_away()
    }

    pub fn take_abandoned(&self, socket: usize) -> bool {
        self.shared.abandoned[socket].swap(false, Relaxed)
    }
}

struct Watcher {
    shared: Arc<Shared>,
    /// Where ZeroMQ asks whether a peer may connect.
    gate: zmq::Socket,
    monitors: Vec<zmq::Socket>,
    allow: Vec<config::Peers>,
    /// Since when each socket has been disconnected, with no new attempt.
    down: [Option<Instant>; 4],
    log: Throttle,
    /// How many peers had been turned away for lack of room when that was last logged.
    turned_away: u64,
    open_sockets: usize,
}

impl Watcher {
    fn step(&mut self) -> zmq::Result<()> {
        let mut items: Vec<_> =
            self.monitors.iter().chain([&self.gate]).map(|socket| socket.as_poll_item(zmq::POLLIN)).collect();
        zmq::poll(&mut items, 100)?;
        let ready: Vec<bool> = items.iter().map(zmq::PollItem::is_readable).collect();
        for (index, monitor) in self.monitors.iter().enumerate() {
            if ready[index] {
                let event = monitor.recv_multipart(0)?.swap_remove(0);
                let is = |kind: zmq::SocketEvent| event.starts_with(&kind.to_raw().to_ne_bytes());
                self.open_sockets -= usize::from(is(MONITOR_STOPPED));
                let is_down = is(DISCONNECTED);
                self.shared.disconnects[index].fetch_add(is_down.into(), Relaxed);
                self.down[index] = is_down.then(Instant::now);
            }
            if self.down[index].take_if(|since| since.elapsed() > RETRY_WAIT).is_some() {
                self.shared.abandoned[index].store(true, Relaxed);
            }
        }
        if door::turned_away() > self.turned_away && self.log.allows() {
            self.turned_away = door::turned_away();
            tracing::warn!(
                "too many peers: {} connections turned away, under a limit of {} open files (see `ulimit -n`)",
                self.turned_away,
                door::descriptor_limit()
            );
        }
        if ready[self.monitors.len()] { self.answer() } else { Ok(()) }
    }

    /// A query of ZeroMQ's RFC 27 is: version, request id, domain, address, and more.
    fn answer(&mut self) -> zmq::Result<()> {
        let query = self.gate.recv_multipart(0)?;
        let address = String::from_utf8_lossy(&query[3]);
        let is_allowed = address
            .parse::<IpAddr>()
            .is_ok_and(|ip| self.allow.iter().any(|peers| peers.0.contains(&ip.to_canonical())));
        if !is_allowed {
            self.shared.refused.fetch_add(1, Relaxed);
            if self.log.allows() {
                tracing::warn!("turned away {address}, which is not on the allow-list");
            }
        }
        let request_id = &query[1];
        let status = if is_allowed { b"200" } else { b"400" };
        self.gate.send_multipart([&b"1.0"[..], request_id, status, b"", b"", b""], 0)
    }
}
