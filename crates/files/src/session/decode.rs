//! What each of a recording's records means for the predictor.

use anyhow::{Result, anyhow};
use predictor::{Input, PlayerChange};
use wire::output::Output;
use wire::{Command, Message, PlayerAction};

use super::step::Step;
use crate::recording::{EngineChange, Gap, Record, Rejected, state, topic};

/// The input that a control command is, if it changes the predictor.
pub fn command_input(command: Command) -> Option<Input> {
    match command {
        Command::Maze { name, rows } => Some(Input::Maze { name, maze: rows }),
        Command::Drift(change) => Some(Input::Drift(change)),
        Command::Player { action: PlayerAction::Freeze } => Some(Input::Player(PlayerChange::Freeze)),
        Command::Player { action: PlayerAction::Learn } => Some(Input::Player(PlayerChange::Learn)),
        Command::Player { action: PlayerAction::Reset } => Some(Input::Player(PlayerChange::Reset)),
        Command::Reset => Some(Input::Reset),
        Command::Finish => Some(Input::Finish),
        _ => None,
    }
}

/// `None` for a record that replay has no use for.
pub fn decode_step(Record { topic, taken, body, .. }: &Record) -> Result<Option<Step>> {
    let input_step = |input| Step::Input(*taken, input);
    let step = match &**topic {
        topic::TICK => Some(input_step(Input::Tick)),
        topic::CONTROL => {
            let command = Command::decode(body).ok();
            command.and_then(command_input).map(input_step)
        }
        topic::STATE => Some(Step::Restore(Box::new(state::decode(body)?))),
        topic::ENGINE => {
            let EngineChange { engine } = rmp_serde::from_slice(body)?;
            Some(Step::Engine(engine))
        }
        topic::GAP => {
            let Gap { dropped } = rmp_serde::from_slice(body)?;
            tracing::warn!("the recording lacks {dropped} records here: the disk fell behind");
            None
        }
        topic::REJECTED => {
            let rejected = rmp_serde::from_slice(body)?;
            rejected_input(&rejected).map(input_step)
        }
        topic if Message::TOPICS.contains(&topic) => {
            let message = Message::decode(topic, body).map_err(|error| anyhow!(error))?;
            Some(input_step(Input::from(message)))
        }
        topic => Output::decode(topic, body)?.map(Step::Published),
    };
    Ok(step)
}

/// A message that was well formed is offered again, since another maze or config might take it.
fn rejected_input(rejected: &Rejected) -> Option<Input> {
    if !rejected.well_formed {
        return None;
    }
    let first_frame = rejected.frames.first()?;
    let second_frame = rejected.frames.get(1).map(|frame| &frame[..]);
    let (topic, body) = wire::split(first_frame, second_frame).ok()?;
    let message = Message::decode(topic, body).ok()?;
    Some(Input::from(message))
}
