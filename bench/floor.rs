//! The floor: a bare ZeroMQ echo with the daemon's message sizes. No daemon can answer sooner.
//!
//! It is compiled into `gazecast`, so that it uses the same libzmq and an installed copy has it.

use anyhow::Result;

/// A frame's last key is `tag`, which is nil unless the frame triggers a prediction.
const UNTAGGED: &[u8] = b"tag\xc0";

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    game: String,
    #[arg(long)]
    gaze: String,
    #[arg(long)]
    publish: String,
    #[arg(long)]
    reply_bytes: usize,
}

pub fn run(args: Args) -> Result<()> {
    // Gaze has a context, and so an I/O thread, to itself.
    let (frames, tracker) = (zmq::Context::new(), zmq::Context::new());
    let (publish, game, gaze) = (frames.socket(zmq::PUB)?, frames.socket(zmq::SUB)?, tracker.socket(zmq::SUB)?);
    publish.connect(&args.publish)?;
    for (socket, endpoint) in [(&game, &args.game), (&gaze, &args.gaze)] {
        socket.set_subscribe(b"")?;
        socket.connect(endpoint)?;
    }
    let (mut message, mut reply) = (zmq::Message::new(), b"attention ".to_vec());
    loop {
        game.recv(&mut message, 0)?;
        if message.ends_with(UNTAGGED) {
            while gaze.recv(&mut message, zmq::DONTWAIT).is_ok() {}
        } else {
            reply.truncate("attention ".len());
            reply.extend(message.strip_prefix(b"frame ").unwrap_or_default());
            reply.resize(reply.len().max(args.reply_bytes), 0);
            publish.send(reply.as_slice(), 0)?;
        }
    }
}
