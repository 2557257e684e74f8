//! Opens the four sockets, with their limits.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::io::ErrorKind;
use std::net::IpAddr;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use files::config::Sockets;
use wire::MOST_BYTES;

use super::door;
use super::peers::Peers;

/// ZeroMQ drops in silence a peer that sends more than this, so it is set above the limit that gets a message.
const TRANSPORT_BYTES: usize = 4 * MOST_BYTES;
/// How many messages wait for each peer, in each direction.
const QUEUE: i32 = 1000;
/// How long a closing socket may take to send what it holds.
const LINGER_MS: i32 = 200;

pub struct Wires {
    pub game: zmq::Socket,
    pub gaze: zmq::Socket,
    publish: RefCell<zmq::Socket>,
    /// How many times a subscriber's queue has filled.
    pub overflows: Cell<u64>,
    pub control: zmq::Socket,
    pub peers: Peers,
}

impl Wires {
    /// Binds or connects each endpoint, and writes back the address that a bound one got.
    pub fn open(config: &mut Sockets) -> Result<Self> {
        check(config)?;
        let context = zmq::Context::new();
        context.set_io_threads(2)?;
        let sockets = [zmq::SUB, zmq::SUB, zmq::PUB, zmq::ROUTER].map(|kind| context.socket(kind));
        let [game, gaze, publish, control] = sockets;
        let sockets = [game?, gaze?, publish?, control?];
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

    /// Waits for a frame, a command or, if `for_gaze`, gaze. Says whether there is a command.
    pub fn wait(&self, patience: Duration, for_gaze: bool) -> Result<bool> {
        let mut items = [&self.control, &self.game, &self.gaze].map(|socket| socket.as_poll_item(zmq::POLLIN));
        match zmq::poll(&mut items[..2 + usize::from(for_gaze)], patience.as_millis() as i64) {
            Ok(_) | Err(zmq::Error::EINTR) => Ok(items[0].is_readable()),
            Err(error) => Err(error.into()),
        }
    }

    /// Never blocks: a subscriber whose queue is full misses the message, and sees a gap in `seq`.
    pub fn publish(&self, bytes: &[u8]) {
        let socket = &mut *self.publish.borrow_mut();
        let is_refused = |socket: &zmq::Socket| loop {
            match socket.send(bytes, zmq::DONTWAIT) {
                Err(zmq::Error::EINTR) => {}
                sent => break sent == Err(zmq::Error::EAGAIN),
            }
        };
        // Only a refusal shows that a queue is full. Sent again, the message reaches everyone else,
        // and ZeroMQ passes that subscriber over until it has read some of its queue.
        if is_refused(socket) {
            self.overflows.update(|count| count + 1);
            refuse_when_full(socket, false);
            is_refused(socket);
            refuse_when_full(socket, true);
        }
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
            if let Some(address) = endpoint.strip_prefix('>').filter(|_| self.peers.take_abandoned(index)) {
                socket.disconnect(address).ok();
                socket.connect(address)?;
            }
        }
        Ok(())
    }
}

fn refuse_when_full(publisher: &mut zmq::Socket, refuse: bool) {
    let (option, value) = (zmq_sys::ZMQ_XPUB_NODROP as c_int, c_int::from(refuse));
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

fn is_loopback(address: &str) -> bool {
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
    ["lo", "lo0", "localhost"].contains(&host) || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Refuses an endpoint that is malformed, that any machine could reach, or whose path holds a file. It opens nothing.
pub fn check(config: &Sockets) -> Result<()> {
    let Sockets { game, gaze, publish, control, allow } = config;
    for (name, endpoint) in [("game", game), ("gaze", gaze), ("publish", publish), ("control", control)] {
        let problem = match endpoint.split_once("://") {
            Some(("tcp" | ">tcp", address)) if !address.contains(':') => "it has no port",
            Some(("tcp", address)) if allow.is_empty() && !is_loopback(address) => {
                "that is beyond loopback, so list the rig's addresses with --allow or sockets.allow"
            }
            Some(("ipc", path)) => {
                has_socket(path).with_context(|| format!("cannot open the {name} socket at {endpoint}"))?;
                continue;
            }
            Some(("tcp" | ">tcp" | ">ipc", _)) => continue,
            _ => "an endpoint looks like tcp://127.0.0.1:5555 or ipc:///run/gazecast/game",
        };
        bail!("cannot open the {name} socket at {endpoint}: {problem}");
    }
    Ok(())
}

/// Whether an ipc path holds a socket. Anything else there is an error, since ZeroMQ deletes what it finds on binding.
fn has_socket(path: &str) -> Result<bool> {
    // For `*`, ZeroMQ makes up a path in a new folder.
    if path.starts_with('*') {
        return Ok(false);
    }
    match std::fs::symlink_metadata(path) {
        Ok(found) if found.file_type().is_socket() => Ok(true),
        Ok(_) => bail!("{path} exists and is not a socket, so it is left as it is; choose another path"),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Refuses an ipc path that holds anything but a socket whose program has ended.
fn check_vacant(path: &str) -> Result<()> {
    if has_socket(path)? {
        let is_dead = UnixStream::connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
        ensure!(is_dead, "the address is already in use");
    }
    Ok(())
}

/// The same for a client, which binds the endpoints to which the daemon connects.
pub fn check_far_end(endpoint: &str) -> Result<()> {
    let checked = endpoint.strip_prefix(">ipc://").map_or(Ok(()), check_vacant);
    checked.with_context(|| format!("cannot open {endpoint}"))
}

fn attach(socket: &zmq::Socket, endpoint: &mut String, has_allow_list: bool) -> Result<()> {
    socket.set_ipv6(endpoint.contains('['))?;
    if let Some(address) = endpoint.strip_prefix('>') {
        return Ok(socket.connect(address)?);
    }
    // ZeroMQ binds to addresses and interfaces, not to host names.
    let wanted = endpoint.replacen("tcp://localhost:", "tcp://127.0.0.1:", 1);
    match wanted.split_once("://") {
        Some(("tcp", _)) if has_allow_list => socket.set_zap_domain("gazecast")?,
        Some(("ipc", path)) => check_vacant(path)?,
        _ => {}
    }
    socket.bind(&wanted).map_err(|error| match error {
        zmq::Error::EADDRINUSE => anyhow!("the address is already in use"),
        error => error.into(),
    })?;
    *endpoint = socket.get_last_endpoint()?.unwrap_or(wanted);
    Ok(())
}
