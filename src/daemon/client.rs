//! The rig's side of the sockets, for the commands that drive a daemon.

use anyhow::{Context, Result, bail};
use files::config::Sockets;
use predictor::Input;
use serde_json::Value;
use wire::{Command, Message};

/// How long a daemon is given to answer.
pub const PATIENCE_MS: i32 = 10_000;

/// Opens the far end of one of the daemon's endpoints.
pub fn meet(context: &zmq::Context, kind: zmq::SocketType, endpoint: &str) -> Result<zmq::Socket> {
    let socket = context.socket(kind)?;
    socket.set_linger(0)?;
    socket.set_rcvtimeo(PATIENCE_MS)?;
    socket.set_ipv6(endpoint.contains('['))?;
    if kind == zmq::XPUB {
        socket.set_sndhwm(0)?;
    }
    match endpoint.strip_prefix('>') {
        Some(address) => socket.bind(address),
        None => socket.connect(endpoint),
    }
    .with_context(|| format!("cannot open {endpoint}"))?;
    Ok(socket)
}

/// A publisher whose subscriber is known to be listening, so that nothing sent is lost.
pub fn publisher(context: &zmq::Context, endpoint: &str) -> Result<zmq::Socket> {
    let socket = meet(context, zmq::XPUB, endpoint)?;
    socket.recv_msg(0).ok().with_context(|| format!("nothing subscribes at {endpoint}"))?;
    Ok(socket)
}

pub struct Control {
    pub socket: zmq::Socket,
    pub endpoint: String,
}

impl Control {
    pub fn connect(context: &zmq::Context, endpoint: &str) -> Result<Self> {
        Ok(Self { socket: meet(context, zmq::REQ, endpoint)?, endpoint: endpoint.into() })
    }

    pub fn ask(&self, command: &Command) -> Result<Value> {
        self.socket.set_sndtimeo(PATIENCE_MS)?;
        let reply = self.socket.send(wire::encode_body(command), 0).and_then(|()| self.socket.recv_bytes(0));
        let reply = reply
            .ok()
            .with_context(|| format!("no daemon answers at {}; is `gazecast serve` running?", self.endpoint))?;
        let reply: Value = rmp_serde::from_slice(&reply)?;
        if reply["ok"] != true {
            bail!("the daemon refused: {}", reply["error"].as_str().unwrap_or_default());
        }
        Ok(reply)
    }
}

/// Both inputs and the control socket of a daemon that is ready.
pub struct Link {
    pub control: Control,
    inputs: [zmq::Socket; 2],
}

impl Link {
    pub fn connect(context: &zmq::Context, endpoints: &Sockets) -> Result<Self> {
        let control = Control::connect(context, &endpoints.control)?;
        control.ask(&Command::Ping)?;
        Ok(Self { control, inputs: [publisher(context, &endpoints.game)?, publisher(context, &endpoints.gaze)?] })
    }

    /// Sends what a simulated rig gives, which is never a command.
    pub fn send_input(&self, input: Input) -> Result<()> {
        self.send(&Message::try_from(input).expect("a rig gives only messages"))
    }

    pub fn send(&self, message: &Message) -> Result<()> {
        Ok(self.inputs[message.socket() as usize].send(message.encode(), 0)?)
    }
}
