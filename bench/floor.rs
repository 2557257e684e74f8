//! The floor: a bare ZeroMQ echo with the daemon's message sizes. No daemon can answer sooner.
//!
//! It decodes nothing. A frame with a tag is sent straight back as `attention`, padded to a real one's size, so the
//! client finds its tag in the reply. Gaze is thrown away after the other frames, when no answer waits on it.
//!
//! Every `objects` frame is sent straight back as `outlook`, padded in the same way. A frame that is longer than a real
//! outlook is not cut. Gaze is thrown away once the answer has had time to leave.
//!
//! With `--echo-gaze` it waits for gaze instead. A sample with a pupil size is sent straight back as `saccade`, and
//! frames are thrown away after the other samples.
//!
//! It is compiled into `gazecast`, so that it uses the same libzmq and an installed copy has it.

use std::time::Duration;

use anyhow::Result;

/// A frame's last key is `tag`, which is nil unless the frame triggers a prediction.
const UNTAGGED: &[u8] = b"tag\xc0";
/// How the pupil of a sample that is to be echoed starts: a list of one double. That of any other is nil.
const MARKED: &[u8] = b"pupil\x91\xcb";
/// As long as the daemon rests after an answer.
const REST: Duration = Duration::from_millis(1);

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
    #[arg(long)]
    echo_gaze: bool,
}

pub fn run(args: Args) -> Result<()> {
    // Gaze has a context, and so an I/O thread, to itself.
    let game_context = zmq::Context::new();
    let gaze_context = zmq::Context::new();
    let publish = game_context.socket(zmq::PUB)?;
    let game = game_context.socket(zmq::SUB)?;
    let gaze = gaze_context.socket(zmq::SUB)?;
    publish.connect(&args.publish)?;
    for (socket, endpoint) in [(&game, &args.game), (&gaze, &args.gaze)] {
        socket.set_subscribe(b"")?;
        socket.connect(endpoint)?;
    }

    let mut message = zmq::Message::new();
    let mut reply = Vec::new();
    let mut echo = |topic: &[u8], body: &[u8]| {
        reply.clear();
        reply.extend(topic);
        reply.extend(body);
        reply.resize(reply.len().max(args.reply_bytes), 0);
        publish.send(reply.as_slice(), 0)
    };
    if args.echo_gaze {
        loop {
            gaze.recv(&mut message, 0)?;
            if message.windows(MARKED.len()).any(|bytes| bytes == MARKED) {
                echo(b"saccade ", message.strip_prefix(b"gaze ").unwrap_or_default())?;
            } else {
                while game.recv(&mut message, zmq::DONTWAIT).is_ok() {}
            }
        }
    }
    loop {
        game.recv(&mut message, 0)?;
        if let Some(body) = message.strip_prefix(b"objects ") {
            echo(b"outlook ", body)?;
            std::thread::sleep(REST);
        } else if !message.ends_with(UNTAGGED) {
            echo(b"attention ", message.strip_prefix(b"frame ").unwrap_or_default())?;
            continue;
        }
        while gaze.recv(&mut message, zmq::DONTWAIT).is_ok() {}
    }
}
