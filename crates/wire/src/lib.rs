//! The messages of `proto/README.md`, and their framing.

mod fields;
mod input;
pub mod output;
mod published;
mod sent;
mod tag;
#[cfg(test)]
mod tests;
mod tokens;

pub use input::{Command, Message, RecordAction, Socket};
pub use sent::FrameBody;
use serde::Serialize;
pub use tag::Tag;

pub const VERSION: u32 = 1;
/// The largest message that is taken.
pub const MOST_BYTES: usize = 1 << 20;
/// A topic is found within this many bytes.
const LONGEST_TOPIC: usize = 32;

/// A message as one ZeroMQ frame: the topic, a space, then a MessagePack map.
pub fn encode(topic: &str, body: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1 << 14);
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
pub fn split<'a>(first: &'a [u8], second: Option<&'a [u8]>) -> Result<(&'a str, &'a [u8]), String> {
    let size = first.len() + second.map_or(0, <[u8]>::len);
    if size > MOST_BYTES {
        return Err(format!("the message has {size} bytes, over the limit of 1 MiB"));
    }
    let parts = match second {
        Some(body) => Some((first.trim_ascii_end(), body)),
        None => first
            .iter()
            .take(LONGEST_TOPIC)
            .position(|&byte| byte == b' ')
            .map(|space| (&first[..space], &first[space + 1..])),
    };
    (parts.and_then(|(topic, body)| Some((str::from_utf8(topic).ok()?, body))))
        .filter(|(topic, _)| topic.len() < LONGEST_TOPIC)
        .ok_or_else(|| "the message does not start with a topic and a space".into())
}
