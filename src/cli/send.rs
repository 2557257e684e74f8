//! `gazecast send`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use files::asc;
use files::config::{Config, choose_maze};
use files::diagnose::FileDiagnosis;
use files::session::{self, Recorded, Step, Steps};
use gaze::Clocks;
use predictor::{Input, Settings};
use serde_json::Value;
use units::{Arrival, TrackerTime};
use wire::{Command, Message, Socket};

use super::options::Endpoints;
use super::{positive, say};
use crate::daemon::check_far_end;
use crate::daemon::client::{Link, PATIENCE_MS};

/// How many messages may be on their way at once.
const IN_FLIGHT: u64 = 200;

#[derive(clap::Args)]
pub struct Args {
    /// A recording (.mcap), a lab log (.csv, .csv.gz), or an EyeLink file (.asc, .asc.gz) for gaze alone
    file: PathBuf,
    /// How many times faster than real time
    #[arg(long, default_value_t = 1.0, value_parser = positive)]
    speed: f64,
    /// The log's maze: a file, or a name that the daemon knows [default: the daemon's]
    #[arg(long)]
    maze: Option<String>,
    /// The daemon's config, for its endpoints
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    endpoints: Endpoints,
    #[command(flatten)]
    asc: asc::Settings,
}

/// Sends messages so that the daemon takes them in the file's order, and loses none.
struct Sender {
    link: Link,
    run: Value,
    /// By socket, how many messages the daemon will have taken once it has all of ours.
    expected: [u64; 2],
    in_flight: u64,
    last: Option<Socket>,
}

impl Sender {
    fn new(link: Link) -> Result<Self> {
        let reply = link.control.ask(&Command::Ping)?;
        Ok(Self { expected: Self::taken(&reply), run: reply["run"].clone(), link, in_flight: 0, last: None })
    }

    fn taken(reply: &Value) -> [u64; 2] {
        ["game", "gaze"].map(|socket| reply["taken"][socket].as_u64().unwrap_or(0))
    }

    fn catch_up(&mut self) -> Result<()> {
        let since = Instant::now();
        while self.in_flight > 0 {
            let reply = self.link.control.ask(&Command::Ping)?;
            ensure!(reply["run"] == self.run, "the daemon restarted part of the way through");
            ensure!(
                since.elapsed().as_millis() < PATIENCE_MS as u128,
                "the daemon is not receiving; do --game, --gaze and --control all belong to it?"
            );
            let taken = Self::taken(&reply);
            if taken[0] >= self.expected[0] && taken[1] >= self.expected[1] {
                (self.expected, self.in_flight) = (taken, 0);
            }
        }
        Ok(())
    }

    /// Only gaze is sent without waiting, so no frame meets a backlog.
    fn send(&mut self, message: &Message) -> Result<()> {
        let socket = message.socket();
        if self.last.replace(socket) != Some(Socket::Gaze) || socket == Socket::Game || self.in_flight >= IN_FLIGHT {
            self.catch_up()?;
        }
        self.expected[socket as usize] += 1;
        self.in_flight += 1;
        self.link.send(message)
    }

    fn command(&mut self, command: &Command) -> Result<()> {
        self.catch_up()?;
        self.link.control.ask(command).map(drop)
    }
}

/// The daemon's mazes and screen.
fn described(link: &Link) -> Result<Settings> {
    let reply = link.control.ask(&Command::Describe)?;
    let (mazes, screen) =
        (serde_json::from_value(reply["mazes"].clone())?, serde_json::from_value(reply["config"]["screen"].clone())?);
    Ok(Settings {
        maze: serde_json::from_value(reply["maze"].clone())?,
        mazes,
        screen,
        ..files::config::default_settings()
    })
}

/// Keeps the recorded clocks, so that gaze goes out in game time and speed changes no window.
fn in_game_time(mut input: Input, arrival: Arrival, clocks: &mut Clocks) -> Option<Input> {
    input.set_clocks(clocks, arrival);
    if let Input::Gaze(gaze) = &mut input
        && !std::mem::replace(&mut gaze.in_game_time, true)
    {
        for sample in &mut gaze.samples {
            sample.t = clocks.to_game(TrackerTime(sample.t))?.0;
        }
    }
    Some(input)
}

pub fn run(args: Args) -> Result<()> {
    let config = args.config.as_deref().map_or_else(|| Ok(Config::default()), Config::load)?;
    let tracker = args.asc.over(config.asc);
    let gaze = match asc::is_asc(&args.file)? {
        true => Some(asc::gaze_steps(&args.file, &tracker)?),
        false => asc::check_pair(&args.file, &tracker).map(|()| None)?,
    };
    let is_gaze_alone = gaze.is_some();
    let recorded = session::is_recording(&args.file)?.then(|| Recorded::open(&args.file)).transpose()?;
    let sockets = args.endpoints.over(config.sockets);
    [&sockets.game, &sockets.gaze, &sockets.control].into_iter().try_for_each(|endpoint| check_far_end(endpoint))?;
    let link = Link::connect(&zmq::Context::new(), &sockets)?;
    let daemon = described(&link)?;
    let mut settings = recorded.as_ref().map_or_else(|| daemon.clone(), Recorded::settings);
    if let Some(maze) = &args.maze {
        settings.maze = choose_maze(&mut settings, maze, "".as_ref())?;
    }
    let steps: Steps = match (recorded, gaze) {
        (Some(recorded), _) => Box::new(recorded),
        (_, Some(gaze)) => gaze,
        _ => {
            session::check_log(&args.file, &settings)?;
            asc::log_steps(&args.file, daemon.screen, &tracker)?
        }
    };

    let mut sender = Sender::new(link)?;
    // The daemon's own mazes stay as they are: one of ours that differs goes under another name.
    let mut names = BTreeMap::new();
    for (name, maze) in settings.mazes.iter().filter(|(name, maze)| daemon.mazes.get(*name) != Some(maze)) {
        let sent = if daemon.mazes.contains_key(name) { format!("{name} (sent)") } else { name.clone() };
        sender.command(&Command::Maze { name: sent.clone(), rows: (**maze).clone() })?;
        names.insert(name.clone(), sent);
    }
    let (start, mut first, mut clocks, mut sent) = (Instant::now(), None, Clocks::default(), 0);
    let mut diagnosis = FileDiagnosis::new(settings.clone())?;
    for step in steps {
        let step = step?;
        // Gaze alone is for a game that runs elsewhere, so only the daemon can judge it.
        if !is_gaze_alone {
            diagnosis.observe(&step);
        }
        match step {
            Step::Input(_, Input::Maze { name, maze }) => {
                names.remove(&name);
                sender.command(&Command::Maze { name, rows: maze })?;
            }
            Step::Input(_, Input::Drift(change)) => sender.command(&Command::Drift(change))?,
            Step::Input(_, Input::Reset) => sender.command(&Command::Reset)?,
            Step::Input(_, Input::Finish) => sender.command(&Command::Finish)?,
            Step::Input(arrival, input) => {
                // With no game of ours to place it by, gaze keeps the tracker's clock.
                let input = if is_gaze_alone { Some(input) } else { in_game_time(input, arrival, &mut clocks) };
                // A tick is no message: the daemon makes its own.
                let Some(Ok(mut message)) = input.map(Message::try_from) else { continue };
                if let Message::Frame(frame) = &mut message {
                    let name = frame.maze.as_ref().unwrap_or(&settings.maze);
                    frame.maze = Some(names.get(name).unwrap_or(name).clone()).filter(|name| *name != daemon.maze);
                }
                let due = Duration::from_secs_f64(arrival.since(*first.get_or_insert(arrival)) / args.speed);
                std::thread::sleep(due.saturating_sub(start.elapsed()));
                sender.send(&message)?;
                sent += 1;
            }
            Step::Restore(snapshot) => {
                clocks = snapshot.clocks().clone();
                for (name, maze) in snapshot.commanded_mazes() {
                    sender.command(&Command::Maze { name: name.clone(), rows: (**maze).clone() })?;
                }
            }
            _ => {}
        }
    }
    sender.command(&Command::Finish)?;
    diagnosis.report(&args.file);
    say(format_args!("sent {sent} messages in {:.1} s", start.elapsed().as_secs_f64()))
}
