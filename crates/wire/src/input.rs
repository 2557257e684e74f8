//! The messages that rigs send on the two input sockets.

use gaze::Batch;
use pacman::Frame;
use predictor::{Event, Input, ObjectsFrame, SyncPair, TaskTrial};
use serde::{Deserialize, Serialize};
use units::GameTime;

use crate::{Result, fields, received};

/// The two input sockets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Socket {
    Game,
    Gaze,
}

impl Socket {
    pub fn name(self) -> &'static str {
        match self {
            Self::Game => "game",
            Self::Gaze => "gaze",
        }
    }
}

/// What a rig sends on the two input sockets.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    Frame(Frame),
    Objects(ObjectsFrame),
    Gaze(Batch),
    Sync(SyncPair),
    Event(Event),
    Trial(TaskTrial),
}

impl Message {
    pub const TOPICS: [&str; 6] = ["frame", "objects", "gaze", "sync", "event", "trial"];

    pub fn decode(topic: &str, body: &[u8]) -> Result<Self> {
        let message = match topic {
            "frame" => fields::parse(body, received::frame).map(Self::Frame),
            "objects" => fields::parse(body, received::objects).map(Self::Objects),
            "gaze" => fields::parse(body, received::gaze).map(Self::Gaze),
            "sync" => fields::parse(body, received::sync).map(Self::Sync),
            "event" => fields::parse(body, received::event).map(Self::Event),
            "trial" => fields::parse(body, received::trial).map(Self::Trial),
            _ => return Err(format!("unknown topic {topic:?}; the topics are {}", Self::TOPICS.join(", "))),
        };
        message.map_err(|error| format!("{topic}: {error}"))
    }

    pub fn topic(&self) -> &'static str {
        match self {
            Self::Frame(_) => "frame",
            Self::Objects(_) => "objects",
            Self::Gaze(_) => "gaze",
            Self::Sync(_) => "sync",
            Self::Event(_) => "event",
            Self::Trial(_) => "trial",
        }
    }

    /// When a frame of either sort reached the screen. `None` for any other message.
    pub fn frame_t(&self) -> Option<GameTime> {
        match self {
            Self::Frame(frame) => Some(frame.t),
            Self::Objects(frame) => Some(frame.t),
            _ => None,
        }
    }

    pub fn socket(&self) -> Socket {
        if matches!(self, Self::Gaze(_)) { Socket::Gaze } else { Socket::Game }
    }

    pub fn encode(&self) -> Vec<u8> {
        crate::encode(self.topic(), self)
    }
}

impl From<Message> for Input {
    fn from(message: Message) -> Self {
        match message {
            Message::Frame(frame) => Self::Frame(frame),
            Message::Objects(frame) => Self::Objects(frame),
            Message::Gaze(batch) => Self::Gaze(batch),
            Message::Sync(pair) => Self::Sync(pair),
            Message::Event(event) => Self::Event(event),
            Message::Trial(trial) => Self::Trial(trial),
        }
    }
}

impl TryFrom<Input> for Message {
    /// An input that is a command or a tick, given back.
    type Error = Input;

    fn try_from(input: Input) -> std::result::Result<Self, Input> {
        match input {
            Input::Frame(frame) => Ok(Self::Frame(frame)),
            Input::Objects(frame) => Ok(Self::Objects(frame)),
            Input::Gaze(batch) => Ok(Self::Gaze(batch)),
            Input::Sync(pair) => Ok(Self::Sync(pair)),
            Input::Event(event) => Ok(Self::Event(event)),
            Input::Trial(trial) => Ok(Self::Trial(trial)),
            other => Err(other),
        }
    }
}
