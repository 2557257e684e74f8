//! The requests that come in on the control socket.

use gaze::{DriftChange, Fixation};
use pacman::{Maze, TILES};
use serde::{Deserialize, Serialize};
use units::Pixel;

use crate::fields::{self, Field};
use crate::{MOST_BYTES, Result};

/// A control request. `proto/README.md` says what each one does.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "cmd", rename_all = "lowercase")]
pub enum Command {
    Ping,
    Status,
    Describe,
    Maze { name: String, rows: Maze },
    Drift(DriftChange),
    Player { action: PlayerAction },
    Reset,
    Finish,
    Record { action: RecordAction, name: Option<String> },
    Shutdown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordAction {
    Start,
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PlayerAction {
    Freeze,
    Learn,
    Reset,
    Save,
}

impl Command {
    pub fn decode(body: &[u8]) -> Result<Self> {
        if body.len() > MOST_BYTES {
            return Err("the request is over the limit of 1 MiB".into());
        }
        fields::parse(body, Self::read)
    }

    fn read(map: Field) -> Result<Self> {
        let name = map.required("cmd", Field::text)?;
        Ok(match name.as_str() {
            "ping" => Self::Ping,
            "status" => Self::Status,
            "describe" => Self::Describe,
            "maze" => {
                Self::Maze { name: map.required("name", Field::label)?.to_string(), rows: map.required("rows", maze)? }
            }
            "drift" => Self::Drift(drift_change(map)?),
            "player" => Self::Player { action: map.required("action", Field::variant)? },
            "reset" => Self::Reset,
            "finish" => Self::Finish,
            "record" => Self::Record {
                action: map.required("action", Field::variant)?,
                name: map.optional("name", Field::text)?,
            },
            "shutdown" => Self::Shutdown,
            other => {
                return Err(format!(
                    "unknown command {other:?}; the commands are ping, status, describe, maze, drift, player, reset, finish, record and shutdown"
                ));
            }
        })
    }
}

fn maze(rows: Field) -> Result<Maze> {
    let rows = rows.list(TILES, Field::text)?;
    Maze::try_from(rows).map_err(|error| error.to_string())
}

fn fixation(map: Field) -> Result<Fixation> {
    let [x, y] = map.required("at_px", |pixel| pixel.numbers("[x, y]"))?;
    let start = map.required("start", Field::game_time)?;
    let end = map.required("end", Field::game_time)?;
    if end <= start {
        return Err("end must be after start".into());
    }
    Ok(Fixation { at_px: Pixel(x, y), start, end })
}

fn drift_change(map: Field) -> Result<DriftChange> {
    let change = DriftChange {
        mode: map.optional("mode", Field::variant)?,
        limit_tiles: map.optional("limit_tiles", Field::number)?,
        offset_tiles: map.optional("offset_tiles", |offset| offset.numbers("[x, y]"))?,
        anchor: map.optional("anchor", fixation)?,
    };
    if change.offset_tiles.is_some() && change.anchor.is_some() {
        return Err("give offset_tiles or anchor, not both".into());
    }
    Ok(change)
}
