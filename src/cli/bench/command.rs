//! `gazecast bench`: its flags, and the order in which the benchmarks run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use files::config::Config;
use files::output::{Output, Outputs};
use files::playback::{self, LogMaze};
use files::session::Step;
use pacman::FRAME_RATE_HZ;
use predictor::Input;
use vit::{EngineKind, Model};

use super::quota::Quota;
use super::rows::{Kind, Setup, Wanted};
use super::{Launcher, Play, Progress, Reply, Report, Server, Transport};
use super::{kernel, latency, memory, outlooks, plot, saccades, stages, tables};
use crate::cli::options::{load_config, override_maze};
use crate::cli::{positive, say, stop_signal};

/// An hour at 60 Hz. The rest of a longer file is not read.
const MOST_FRAMES: usize = 216_000;
/// Enough play to learn the size of an `attention` message.
const SIZING_S: f64 = 0.5;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The engines side by side
    Kernel,
    /// From frame to prediction over real sockets, beside a bare echo and a Python daemon
    Latency,
    /// From objects to outlook over real sockets, beside a bare echo
    Outlook,
    /// From the deciding sample to saccade over real sockets, with gaze at 2 kHz, beside a bare echo
    Saccade,
    /// Memory over a long simulated day, and in replay
    Memory,
}

#[derive(clap::Args)]
pub struct Args {
    /// A lab log, the lab's .mat files or a recording to take junctions from [default: simulated play]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What to measure
    #[arg(long, value_name = "PARTS", value_delimiter = ',', default_value = "kernel,latency,outlook,saccade")]
    only: Vec<Part>,
    /// The engines to time [default: every one that loads]
    #[arg(long, value_name = "ENGINES", value_delimiter = ',')]
    engine: Vec<EngineKind>,
    /// The kinds of socket to time
    #[arg(long, value_delimiter = ',', default_value = "tcp,ipc")]
    transport: Vec<Transport>,
    /// How long to measure each row of a table
    #[arg(long, default_value_t = 3.0, value_parser = positive)]
    seconds: f64,
    /// Go on until the floor and the daemon have this many answers for each prediction; p99 needs 1000
    #[arg(long, value_name = "N")]
    answers: Option<usize>,
    /// The rows from frame to attention, each as ROW or ROW=ANSWERS: stages, floor, peer, daemon, flood, no-ahead, real,
    /// and the ghosts' timings lab, random, before and with [default: all]
    #[arg(long, value_delimiter = ',', value_parser = Wanted::parse)]
    rows: Vec<Wanted>,
    /// How many objects the outlook's rows have
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', default_value = "16,200")]
    #[arg(value_parser = clap::value_parser!(u8).range(2..=200))]
    objects: Vec<u8>,
    /// How much play the memory benchmark simulates
    #[arg(long, default_value_t = 8.0, value_parser = positive)]
    hours: f64,
    /// Print one JSON object instead of tables
    #[arg(long)]
    json: bool,
    /// Draw the latencies in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// The daemon's TOML config; its endpoints are not used
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// An ONNX model [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// A maze file, or a built-in maze's name [default: the first that the file fits]
    #[arg(long)]
    maze: Option<String>,
    /// Flags for the daemon that is timed, such as --core 1 or --record FOLDER
    #[arg(last = true, value_name = "SERVE FLAGS")]
    serve: Vec<OsString>,
}

impl Args {
    fn rows(&self) -> Vec<Wanted> {
        if self.rows.is_empty() { Wanted::all() } else { self.rows.clone() }
    }

    fn quota(&self, answers_hz: f64) -> Quota {
        Quota::new(self.seconds, self.answers.unwrap_or(0), answers_hz)
    }

    fn config(&self) -> Result<Config> {
        let mut config = load_config(self.config.as_deref())?;
        override_maze(&mut config, self.maze.as_deref());
        config.model = self.model.clone().or(config.model);
        config.engine = Some(EngineKind::Auto);
        Ok(config)
    }

    /// Every file that is read, here or by the daemon that is timed.
    fn inputs(&self, config: &Config) -> Vec<PathBuf> {
        let mut inputs = Vec::new();
        inputs.extend(self.files.clone());
        inputs.extend(self.config.clone());
        inputs.extend(config.input_files());
        // The daemon's flags are not parsed here, so any word may be a file, as may the value in `--flag=value`.
        for word in &self.serve {
            inputs.push(word.into());
            if let Some((_flag, value)) = word.to_str().and_then(|word| word.split_once('=')) {
                inputs.push(value.into());
            }
        }
        inputs
    }

    fn serve_flags(&self) -> Vec<OsString> {
        let mut flags = Vec::new();
        if let Some(path) = &self.config {
            flags.extend(["--config".into(), path.into()]);
        }
        if let Some(path) = &self.model {
            flags.extend(["--model".into(), path.into()]);
        }
        flags.extend(self.serve.iter().cloned());
        flags
    }

    /// An engine that is asked for by name must load. Others that cannot are noted in the report.
    fn engines(&self, model: &Model, report: &mut Report) -> Result<Vec<EngineKind>> {
        let are_named = !self.engine.is_empty();
        let all = [EngineKind::CPU.as_slice(), &[EngineKind::Cuda]].concat();
        let candidates = if are_named { &self.engine } else { &all };

        let mut loaded = Vec::new();
        for candidate in candidates {
            match candidate.load(model) {
                Ok((kind, _)) if loaded.contains(&kind) => {}
                Ok((kind, _)) => loaded.push(kind),
                Err(error) if are_named => return Err(error),
                Err(error) => {
                    report.skipped.insert(candidate.to_string(), format!("{error:#}"));
                }
            }
        }
        if loaded.is_empty() {
            let (kind, _) = EngineKind::Auto.load(model)?;
            loaded.push(kind);
        }
        Ok(loaded)
    }
}

fn logged_play(config: &Config, path: &Path) -> Result<Play> {
    let playback = playback::playback(config, path, LogMaze::FirstThatFits)?;
    let mut frames = Vec::new();
    for step in playback.steps {
        if let Step::Input(_, Input::Frame(frame)) = step? {
            frames.push(frame);
        }
        if frames.len() == MOST_FRAMES {
            break;
        }
    }
    let settings = playback.pipeline.predictor.settings().clone();
    Play::logged(settings, &frames).with_context(|| format!("cannot use {}", path.display()))
}

/// What the benchmarks of one run share.
struct Bench<'a> {
    args: &'a Args,
    play: Play,
    model: Arc<Model>,
    progress: Progress,
    report: Report,
}

impl Bench<'_> {
    /// Prints results as they come, unless they are to be printed as JSON at the end.
    fn show(&self, text: String) -> Result<()> {
        if self.args.json {
            return Ok(());
        }
        self.progress.line.suspend(|| say(text))
    }

    fn time_kernels(&mut self, engines: &[EngineKind]) -> Result<()> {
        let kernels = kernel::compare(&self.play, &self.model, engines, self.args.seconds, &self.progress)?;
        self.show(tables::kernels(&kernels))?;
        self.report.kernel = Some(kernels);
        Ok(())
    }

    /// Returns the size of an `attention` message in bytes, which the floor's replies must match.
    fn time_stages(&mut self, engines: &[EngineKind]) -> Result<usize> {
        if !self.args.rows().iter().any(|row| row.kind == Kind::Stages) {
            let seconds = self.args.seconds.min(SIZING_S);
            return Ok(stages::time(&self.play, &self.model, engines[0], seconds, &self.progress)?.attention_bytes);
        }
        let mut all = Vec::new();
        for &engine in engines {
            all.push(stages::time(&self.play, &self.model, engine, self.args.seconds, &self.progress)?);
        }
        self.show(tables::stages(&all))?;
        let attention_bytes = all[0].attention_bytes;
        self.report.stages = Some(all);
        Ok(attention_bytes)
    }

    /// Tries the Python peer once, and notes why if it cannot run.
    fn can_start_peer(&mut self, launcher: &Launcher) -> Result<bool> {
        let reply = Reply { topic: "attention", bytes: 0 };
        let Err(error) = launcher.start(Server::Peer, self.args.transport[0], reply) else { return Ok(true) };
        let reason = format!("{error:#}; it needs `pip install msgpack numpy onnxruntime pyzmq`");
        self.show(format!("Skipped the Python peer: {reason}\n"))?;
        self.report.skipped.insert("peer".into(), reason);
        Ok(false)
    }

    fn time_latency(&mut self, engines: &[EngineKind], reply_bytes: usize, plot_file: Option<&Output>) -> Result<()> {
        let launcher = Launcher::new(&self.play, &self.model, self.args.serve_flags())?;
        let mut rows = self.args.rows();
        if rows.iter().any(|row| row.kind == Kind::Peer) && !self.can_start_peer(&launcher)? {
            rows.retain(|row| row.kind != Kind::Peer);
        }
        let headline_answers = self.args.answers.unwrap_or(0);
        let setup = Setup { engines, transports: &self.args.transport, ghosts: self.play.ghosts, headline_answers };
        let cases = setup.cases(&rows);
        if cases.is_empty() {
            ensure!(plot_file.is_none(), "--plot has no row to draw");
            return Ok(());
        }
        let figures = latency::compare(&self.play, &launcher, &cases, reply_bytes, self.args.seconds, &self.progress)?;
        if let Some(plot_file) = plot_file {
            plot_file.write(plot::tails(&figures))?;
        }
        self.show(tables::latency(&figures, self.play.ghosts))?;
        self.report.latency = Some(figures);
        Ok(())
    }

    fn time_outlooks(&mut self, engine: EngineKind) -> Result<()> {
        let Args { transport, objects, .. } = self.args;
        let quota = self.args.quota(FRAME_RATE_HZ);
        let launcher = Launcher::new(&self.play, &self.model, self.args.serve_flags())?;
        let rows =
            outlooks::compare(&self.play.settings, &launcher, engine, transport, objects, quota, &self.progress)?;
        self.show(tables::outlooks(&rows))?;
        self.report.outlook = Some(rows);
        Ok(())
    }

    fn time_saccades(&mut self, engine: EngineKind) -> Result<()> {
        let transport = &self.args.transport;
        let quota = self.args.quota(saccades::FLIGHT_HZ);
        let launcher = Launcher::new(&self.play, &self.model, self.args.serve_flags())?;
        let rows = saccades::compare(&self.play.settings, &launcher, engine, transport, quota, &self.progress)?;
        self.show(tables::saccades(&rows))?;
        self.report.saccade = Some(rows);
        Ok(())
    }
}

pub fn run(args: Args) -> Result<()> {
    let progress = Progress::new(stop_signal()?);
    let mut config = args.config()?;
    let file = if args.files.is_empty() { None } else { Some(config.lab.join_all(&args.files)?) };
    let mut plot_file = None;
    if let Some(path) = &args.plot {
        plot_file = Some(Outputs::new(args.inputs(&config)).claim(path, "svg")?);
        ensure!(args.only.contains(&Part::Latency), "--plot draws latencies, which --only leaves out");
    }
    ensure!(
        args.rows.is_empty() || args.only.contains(&Part::Latency),
        "--rows picks latencies, which --only leaves out"
    );
    let model = playback::model(&config)?;
    let play = match &file {
        Some(path) => logged_play(&config, path)?,
        None => Play::simulated(config.apply(files::config::default_settings())?)?,
    };
    let file_name = file.as_deref().and_then(Path::file_name);
    let mut report = Report::new(&model, file_name.map(|name| name.to_string_lossy().into_owned()));

    // Memory goes first, while no other engine has been loaded into this process.
    if args.only.contains(&Part::Memory) {
        config.engine = args.engine.first().copied();
        let pipeline = playback::pipeline(&config)?;
        report.memory = Some(memory::measure(pipeline, args.hours, &progress)?);
    }
    let engines = args.engines(&model, &mut report)?;

    let mut bench = Bench { args: &args, play, model, progress, report };
    bench.show(tables::heading(&bench.report))?;
    if let Some(memory) = &bench.report.memory {
        bench.show(tables::memory(memory))?;
    }
    if args.only.contains(&Part::Kernel) {
        bench.time_kernels(&engines)?;
    }
    if args.only.contains(&Part::Latency) {
        let attention_bytes = bench.time_stages(&engines)?;
        bench.time_latency(&engines, attention_bytes, plot_file.as_ref())?;
    }
    if args.only.contains(&Part::Outlook) {
        bench.time_outlooks(engines[0])?;
    }
    if args.only.contains(&Part::Saccade) {
        bench.time_saccades(engines[0])?;
    }

    // This clears the progress line.
    drop(bench.progress);
    if args.json {
        say(serde_json::to_string(&bench.report)?)?;
    }
    Ok(())
}
