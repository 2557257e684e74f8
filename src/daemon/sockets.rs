//! Opens the four sockets, with their limits.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use anyhow::{Context, Result};
use files::config::Sockets;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use wire::MOST_BYTES;

use super::door;
use super::endpoints::{attach, check};
use super::peers::Peers;

/// ZeroMQ drops in silence a peer that sends more than this, so it is set above the limit that gets a message.
const TRANSPORT_BYTES: usize = 4 * MOST_BYTES;
/// How many messages wait for each peer, in each direction.
const QUEUE: i32 = 1000;
/// How long a closing socket may take to send what it holds.
const LINGER_MS: i32 = 200;

/// What a wait has found.
#[derive(Default, PartialEq)]
pub struct Ready {
    pub command: bool,
    pub frame: bool,
    pub gaze: bool,
}

pub struct OpenSockets {
    pub game: zmq::Socket,
    pub gaze: zmq::Socket,
    publish: RefCell<zmq::Socket>,
    /// How many times a subscriber's queue has filled.
    pub overflows: Cell<u64>,
    pub control: zmq::Socket,
    pub peers: Peers,
}

impl OpenSockets {
    /// Binds or connects each endpoint, and writes back the address that a bound one got.
    pub fn open(config: &mut Sockets) -> Result<Self> {
        check(config)?;
        let context = zmq::Context::new();
        context.set_io_threads(2)?;
        let sockets = [
            context.socket(zmq::SUB)?,
            context.socket(zmq::SUB)?,
            // To a subscriber it is a PUB socket, but it tells of subscriptions.
            context.socket(zmq::XPUB)?,
            context.socket(zmq::ROUTER)?,
        ];
        let peers = Peers::watch(&context, &sockets, config.allow.clone())?;
        door::guard();
        let endpoints = [
            ("game", &mut config.game),
            ("gaze", &mut config.gaze),
            ("publish", &mut config.publish),
            ("control", &mut config.control),
        ];
        for (socket, (name, endpoint)) in sockets.iter().zip(endpoints) {
            // Gaze has an I/O thread to itself, so that no amount of it holds up a frame.
            socket.set_affinity(if name == "gaze" { 2 } else { 1 })?;
            configure(socket)?;
            attach(socket, endpoint, !config.allow.is_empty())
                .with_context(|| format!("cannot open the {name} socket at {endpoint}"))?;
        }
        let [game, gaze, mut publish, control] = sockets;
        refuse_when_full(&mut publish, true);
        Ok(Self { game, gaze, publish: publish.into(), overflows: Cell::new(0), control, peers })
    }

    /// Waits for a frame, a command or, if `for_gaze`, gaze. It may return early.
    pub fn wait(&self, patience: Duration, for_gaze: bool) -> Result<Ready> {
        let whole_ms = patience.as_millis() as i64;
        let ready = self.poll(whole_ms, for_gaze)?;
        if whole_ms > 0 || patience.is_zero() || ready != Ready::default() {
            return Ok(ready);
        }
        // ZeroMQ waits only for whole milliseconds. Once a socket has been found empty, its descriptor tells of news.
        let mut descriptors = Vec::new();
        for socket in &[&self.control, &self.game, &self.gaze][..2 + usize::from(for_gaze)] {
            // SAFETY: the descriptor is open for as long as its socket is, which outlives this call.
            let descriptor = unsafe { BorrowedFd::borrow_raw(socket.get_fd()?) };
            descriptors.push(PollFd::from_borrowed_fd(descriptor, PollFlags::IN));
        }
        match rustix::event::poll(&mut descriptors, Some(&patience.try_into()?)) {
            Ok(_) | Err(Errno::INTR) => self.poll(0, for_gaze),
            Err(error) => Err(error.into()),
        }
    }

    fn poll(&self, patience_ms: i64, for_gaze: bool) -> Result<Ready> {
        let mut items = [&self.control, &self.game, &self.gaze].map(|socket| socket.as_poll_item(zmq::POLLIN));
        match zmq::poll(&mut items[..2 + usize::from(for_gaze)], patience_ms) {
            Ok(_) => {
                let [command, frame, gaze] = items.map(|item| item.is_readable());
                Ok(Ready { command, frame, gaze })
            }
            Err(zmq::Error::EINTR) => Ok(Ready::default()),
            Err(error) => Err(error.into()),
        }
    }

    /// Whether a message of the game's is waiting or, if `for_gaze`, one of gaze.
    pub fn has_input(&self, for_gaze: bool) -> bool {
        let is_readable = |socket: &zmq::Socket| socket.get_events().is_ok_and(|events| events.contains(zmq::POLLIN));
        is_readable(&self.game) || for_gaze && is_readable(&self.gaze)
    }

    /// The next thing that subscribers have sent, if one is waiting.
    pub fn subscription_notice(&self) -> Result<Option<zmq::Message>> {
        receive(&self.publish.borrow())
    }

    /// Publishes a message, and returns its body.
    ///
    /// It never blocks: a subscriber whose queue is full misses the message, and sees a gap in `seq`.
    pub fn publish(&self, topic: &str, message: &impl serde::Serialize) -> Vec<u8> {
        let bytes = wire::encode(topic, message);
        let socket = &mut *self.publish.borrow_mut();
        // Only a refusal shows that a queue is full. Sent again, the message reaches everyone else,
        // and ZeroMQ passes that subscriber over until it has read some of its queue.
        if send_now(socket, &bytes) == Err(zmq::Error::EAGAIN) {
            self.overflows.update(|count| count + 1);
            refuse_when_full(socket, false);
            send_now(socket, &bytes).ok();
            refuse_when_full(socket, true);
        }
        bytes[topic.len() + 1..].to_vec()
    }

    /// Connects again where ZeroMQ has given up, as it does after a peer breaks its protocol.
    pub fn revive(&self, config: &Sockets) -> Result<()> {
        let sockets = [
            (&self.game, &config.game),
            (&self.gaze, &config.gaze),
            (&*self.publish.borrow(), &config.publish),
            (&self.control, &config.control),
        ];
        for (index, (socket, endpoint)) in sockets.into_iter().enumerate() {
            if let Some(address) = endpoint.strip_prefix('>')
                && self.peers.take_abandoned(index)
            {
                socket.disconnect(address).ok();
                socket.connect(address)?;
            }
        }
        Ok(())
    }
}

fn send_now(socket: &zmq::Socket, bytes: &[u8]) -> zmq::Result<()> {
    loop {
        match socket.send(bytes, zmq::DONTWAIT) {
            Err(zmq::Error::EINTR) => {}
            sent => return sent,
        }
    }
}

fn refuse_when_full(publisher: &mut zmq::Socket, refuse: bool) {
    let option = zmq_sys::ZMQ_XPUB_NODROP as c_int;
    let value = c_int::from(refuse);
    // SAFETY: the socket is open, and this option, which the `zmq` crate lacks, reads one int.
    unsafe { zmq_sys::zmq_setsockopt(publisher.as_mut_ptr(), option, (&raw const value).cast(), size_of_val(&value)) };
}

/// One ZeroMQ frame, if one is waiting.
pub fn receive(socket: &zmq::Socket) -> Result<Option<zmq::Message>> {
    match socket.recv_msg(zmq::DONTWAIT) {
        Ok(frame) => Ok(Some(frame)),
        Err(zmq::Error::EAGAIN | zmq::Error::EINTR) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn configure(socket: &zmq::Socket) -> zmq::Result<()> {
    socket.set_maxmsgsize(TRANSPORT_BYTES as i64)?;
    socket.set_rcvhwm(QUEUE)?;
    socket.set_sndhwm(QUEUE)?;
    socket.set_linger(LINGER_MS)?;
    // Keep-alives find a machine that has vanished. ZeroMQ's own heartbeats would drop some clients.
    socket.set_tcp_keepalive(1)?;
    socket.set_tcp_keepalive_idle(5)?;
    socket.set_tcp_keepalive_intvl(1)?;
    if socket.get_socket_type()? == zmq::SUB {
        // Every topic is let in, so that a wrong one can be named.
        socket.set_subscribe(b"")?;
    }
    Ok(())
}
