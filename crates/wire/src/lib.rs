//! The messages of `proto/README.md`, and their framing.
//!
//! ```text
//! in:   bytes → tokens → fields → received, command → Message, Command
//! out:  the predictor's outputs → published → output → bytes
//! ```
//!
//! `sent` writes inputs as a rig would.

mod command;
mod fields;
mod input;
pub mod output;
mod published;
mod received;
mod sent;
mod tag;
#[cfg(test)]
mod tests;
mod tokens;

pub use command::{Command, PlayerAction, RecordAction};
pub use fields::{LARGEST_NUMBER, MOST_TEXT_BYTES};
pub use input::{Message, Socket};
pub use received::EYELINK_MISSING;
pub use sent::{FrameBody, GhostBody, ObjectBody, ObjectsBody};
use serde::Serialize;
pub use tag::Tag;

/// The protocol's version, which is each output's `v`.
pub const VERSION: u32 = 1;
/// The largest message that is taken.
pub const MOST_BYTES: usize = 1 << 20;
/// A topic is found within this many bytes.
const LONGEST_TOPIC: usize = 32;
/// Room for an ordinary message, so that its buffer need not grow.
const USUAL_BYTES: usize = 1 << 14;

/// An error is one line that tells the rig's author what is wrong with a message.
type Result<T> = std::result::Result<T, String>;

/// A message as one ZeroMQ frame: the topic, a space, then a MessagePack map.
pub fn encode(topic: &str, body: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    bytes.extend(topic.as_bytes());
    bytes.push(b' ');
    rmp_serde::encode::write_named(&mut bytes, body).expect("messages hold only what MessagePack can");
    bytes
}

/// A map with no topic: a control request or reply, or a record in a recording.
pub fn encode_body(body: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(body).expect("messages hold only what MessagePack can")
}

/// The topic and the body of a message of one ZeroMQ frame, or of two.
pub fn split<'a>(first: &'a [u8], second: Option<&'a [u8]>) -> Result<(&'a str, &'a [u8])> {
    let size = first.len() + second.map_or(0, <[u8]>::len);
    if size > MOST_BYTES {
        return Err(format!("the message has {size} bytes, over the limit of 1 MiB"));
    }
    topic_and_body(first, second).ok_or_else(|| "the message does not start with a topic and a space".into())
}

fn topic_and_body<'a>(first: &'a [u8], second: Option<&'a [u8]>) -> Option<(&'a str, &'a [u8])> {
    let (topic, body) = match second {
        Some(body) => (first.trim_ascii_end(), body),
        None => {
            let space = first.iter().take(LONGEST_TOPIC).position(|&byte| byte == b' ')?;
            (&first[..space], &first[space + 1..])
        }
    };
    if topic.len() >= LONGEST_TOPIC {
        return None;
    }
    let topic = str::from_utf8(topic).ok()?;
    Some((topic, body))
}
