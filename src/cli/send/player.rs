//! Turns a file's steps back into the messages and commands of a rig, each at its time.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use files::session::Step;
use gaze::{Batch, Clocks};
use pacman::{Frame, Maze};
use predictor::{Input, Settings};
use units::{Arrival, TrackerTime};
use wire::{Command, Message};

use super::sender::Sender;
use crate::cli::sleep_until;

/// How often gaze is sent, in real time, so that a saccade is told of while it is in flight.
const GAZE_INTERVAL_S: f64 = 0.002;
/// A daemon holds only so many mazes, and a day of the lab's may have a new one in every game. Those beyond this many
/// are sent when they are played, each under one name.
const MOST_MAZES_AT_ONCE: usize = 32;
const SHARED_NAME: &str = "(sent)";

/// The file's mazes, as the daemon knows them.
pub struct MazeNames {
    /// The maze of the file's frames that name none.
    file_default: String,
    daemon_default: String,
    /// For each maze that was sent, the daemon's name by the file's.
    sent_as: BTreeMap<String, String>,
    /// Those that take turns under `SHARED_NAME`, and the one that has it now.
    waiting: BTreeMap<String, Maze>,
    shared: Option<String>,
}

impl MazeNames {
    /// Sends the mazes that the daemon lacks. Its own stay as they are: one of ours that differs goes under another
    /// name.
    pub fn send_missing(sender: &mut Sender, file: &Settings, daemon: &Settings) -> Result<Self> {
        let mut sent_as = BTreeMap::new();
        let mut waiting = BTreeMap::new();
        for (name, maze) in &file.mazes {
            let new_name = match daemon.mazes.get(name) {
                Some(known) if known == maze => continue,
                Some(_) => format!("{name} (sent)"),
                None => name.clone(),
            };
            if sent_as.len() >= MOST_MAZES_AT_ONCE {
                waiting.insert(name.clone(), Maze::clone(maze));
                sent_as.insert(name.clone(), SHARED_NAME.into());
                continue;
            }
            sender.command(&Command::Maze { name: new_name.clone(), rows: Maze::clone(maze) })?;
            sent_as.insert(name.clone(), new_name);
        }
        Ok(Self {
            file_default: file.maze.clone(),
            daemon_default: daemon.maze.clone(),
            sent_as,
            waiting,
            shared: None,
        })
    }

    fn send_if_waiting(&mut self, sender: &mut Sender, frame: &Frame) -> Result<()> {
        let in_file = frame.maze.as_ref().unwrap_or(&self.file_default);
        if let Some(maze) = self.waiting.get(in_file)
            && self.shared.as_ref() != Some(in_file)
        {
            sender.command(&Command::Maze { name: SHARED_NAME.into(), rows: maze.clone() })?;
            self.shared = Some(in_file.clone());
        }
        Ok(())
    }

    fn rename(&self, frame: &mut Frame) {
        let in_file = frame.maze.as_ref().unwrap_or(&self.file_default);
        let in_daemon = self.sent_as.get(in_file).unwrap_or(in_file);
        frame.maze = if *in_daemon == self.daemon_default { None } else { Some(in_daemon.clone()) };
    }
}

pub struct Player {
    sender: Sender,
    mazes: MazeNames,
    /// How many times faster than real time.
    speed: f64,
    is_gaze_alone: bool,
    /// The file's clocks, as of the latest step.
    clocks: Clocks,
    start: Instant,
    first_arrival: Option<Arrival>,
    messages_sent: u64,
}

impl Player {
    /// The first message is due at once.
    pub fn new(sender: Sender, mazes: MazeNames, speed: f64, is_gaze_alone: bool) -> Self {
        Self {
            sender,
            mazes,
            speed,
            is_gaze_alone,
            clocks: Clocks::default(),
            start: Instant::now(),
            first_arrival: None,
            messages_sent: 0,
        }
    }

    pub fn play(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Input(_, Input::Maze { name, maze }) => {
                self.mazes.sent_as.remove(&name);
                self.sender.command(&Command::Maze { name, rows: maze })
            }
            Step::Input(_, Input::Drift(change)) => self.sender.command(&Command::Drift(change)),
            Step::Input(_, Input::Reset) => self.sender.command(&Command::Reset),
            Step::Input(_, Input::Finish) => self.finish(),
            Step::Input(arrival, input) => self.send_when_due(arrival, input),
            Step::Restore(snapshot) => {
                self.clocks = snapshot.clocks().clone();
                for (name, maze) in snapshot.commanded_mazes() {
                    self.sender.command(&Command::Maze { name: name.clone(), rows: Maze::clone(maze) })?;
                }
                Ok(())
            }
            Step::Engine(_) | Step::Published(_) => Ok(()),
        }
    }

    /// The same, but sends a batch of gaze in pieces, each when its last sample is due.
    pub fn play_as_tracker(&mut self, step: Step) -> Result<()> {
        let Step::Input(arrival, Input::Gaze(batch)) = &step else { return self.play(step) };
        let Some(last) = batch.samples.last() else { return self.play(step) };
        let interval_s = GAZE_INTERVAL_S * self.speed;
        let mut rest = batch.samples.as_slice();
        while let Some((first, later)) = rest.split_first() {
            let more = later.iter().take_while(|sample| sample.t - first.t < interval_s).count();
            let early = Arrival::from_seconds(last.t - rest[more].t);
            let piece = Batch { samples: rest[..=more].to_vec(), seq: None, in_game_time: batch.in_game_time };
            self.send_when_due(Arrival(arrival.0.saturating_sub(early.0)), Input::Gaze(piece))?;
            rest = &later[more..];
        }
        Ok(())
    }

    fn send_when_due(&mut self, arrival: Arrival, input: Input) -> Result<()> {
        // With no game of ours to place it by, gaze keeps the tracker's clock.
        let input = if self.is_gaze_alone { Some(input) } else { in_game_time(input, arrival, &mut self.clocks) };
        let Some(input) = input else { return Ok(()) };
        // A tick is no message: the daemon makes its own.
        let Ok(mut message) = Message::try_from(input) else { return Ok(()) };
        if let Message::Frame(frame) = &mut message {
            self.mazes.send_if_waiting(&mut self.sender, frame)?;
            self.mazes.rename(frame);
        }
        let first_arrival = *self.first_arrival.get_or_insert(arrival);
        sleep_until(self.start, arrival.since(first_arrival) / self.speed);
        self.sender.send(&message)?;
        self.messages_sent += 1;
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.sender.command(&Command::Finish)
    }

    pub fn summary(&self) -> String {
        format!("sent {} messages in {:.1} s", self.messages_sent, self.start.elapsed().as_secs_f64())
    }
}

/// Keeps the recorded clocks, so that gaze goes out in game time and speed changes no window.
/// `None` for gaze that the clocks cannot place yet.
fn in_game_time(mut input: Input, arrival: Arrival, clocks: &mut Clocks) -> Option<Input> {
    input.set_clocks(clocks, arrival);
    if let Input::Gaze(batch) = &mut input
        && !batch.in_game_time
    {
        for sample in &mut batch.samples {
            sample.t = clocks.to_game(TrackerTime(sample.t))?.0;
        }
        batch.in_game_time = true;
    }
    Some(input)
}
