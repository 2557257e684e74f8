//! `gazecast bench`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use files::config::Config;
use files::output::Outputs;
use files::playback::{self, LogMaze};
use files::session::Step;
use predictor::Input;
use vit::{EngineKind, Model};

use super::{Launcher, Play, Progress, Report, Server, Transport, kernel, latency, memory, stages, tables};
use crate::cli::{positive, say, stop_signal};

/// An hour at 60 Hz. The rest of a longer file is not read.
const MOST_FRAMES: usize = 216_000;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The engines side by side
    Kernel,
    /// From frame to prediction over real sockets, beside a bare echo and a Python daemon
    Latency,
    /// Memory over a long simulated day, and in replay
    Memory,
}

#[derive(clap::Args)]
pub struct Args {
    /// A lab log or a recording to take junctions from [default: simulated play]
    file: Option<PathBuf>,
    /// What to measure
    #[arg(long, value_name = "PARTS", value_delimiter = ',', default_value = "kernel,latency")]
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
    fn config(&self) -> Result<Config> {
        let mut config = self.config.as_deref().map_or_else(|| Ok(Config::default()), Config::load)?;
        if self.maze.is_some() {
            (config.maze, config.folder) = (self.maze.clone(), PathBuf::new());
        }
        (config.model, config.engine) = (self.model.clone().or(config.model), Some(EngineKind::Auto));
        Ok(config)
    }

    /// Every file that is read, here or by the daemon that is timed.
    fn inputs(&self, config: &Config) -> Vec<PathBuf> {
        let named = [&self.file, &self.config];
        let mut inputs: Vec<PathBuf> = named.into_iter().flatten().cloned().collect();
        inputs.extend(config.input_files());
        for word in &self.serve {
            inputs.push(word.into());
            inputs.extend(word.to_str().and_then(|flag| flag.split_once('=')).map(|(_, value)| value.into()));
        }
        inputs
    }

    fn serve_flags(&self) -> Vec<OsString> {
        let files = [("--config", &self.config), ("--model", &self.model)];
        let files = files.into_iter().filter_map(|(flag, path)| Some([flag.into(), path.clone()?.into()]));
        files.flatten().chain(self.serve.iter().cloned()).collect()
    }

    /// An engine that is asked for by name must load. Others that cannot are noted in the report.
    fn engines(&self, model: &Model, report: &mut Report) -> Result<Vec<EngineKind>> {
        let (all, mut loaded) = ([&EngineKind::CPU[..], &[EngineKind::Cuda]].concat(), Vec::new());
        for kind in if self.engine.is_empty() { &all } else { &self.engine } {
            match kind.load(model) {
                Ok((kind, _)) => loaded.extend((!loaded.contains(&kind)).then_some(kind)),
                Err(error) if self.engine.is_empty() => {
                    drop(report.skipped.insert(kind.to_string(), format!("{error:#}")))
                }
                Err(error) => return Err(error),
            }
        }
        Ok(if loaded.is_empty() { vec![EngineKind::Auto.load(model)?.0] } else { loaded })
    }
}

fn logged_play(config: &Config, path: &Path) -> Result<Play> {
    let playback = playback::playback(config, path, LogMaze::FirstThatFits)?;
    let frames = playback.steps.filter_map(|step| match step {
        Ok(Step::Input(_, Input::Frame(frame))) => Some(Ok(frame)),
        other => other.err().map(Err),
    });
    let frames = frames.take(MOST_FRAMES).collect::<Result<Vec<_>>>()?;
    Play::logged(playback.pipeline.predictor.settings().clone(), &frames)
        .with_context(|| format!("cannot use {}", path.display()))
}

pub fn run(args: Args) -> Result<()> {
    let (progress, mut config) = (Progress::new(stop_signal()?), args.config()?);
    let plot = args.plot.as_deref().map(|path| Outputs::new(args.inputs(&config)).claim(path, "svg")).transpose()?;
    ensure!(
        args.plot.is_none() || args.only.contains(&Part::Latency),
        "--plot draws latencies, which --only leaves out"
    );
    let model = playback::model(&config)?;
    let play = match &args.file {
        Some(path) => logged_play(&config, path)?,
        None => Play::simulated(config.apply(files::config::default_settings())?)?,
    };
    let show = |text: String| if args.json { Ok(()) } else { progress.line.suspend(|| say(text)) };
    let name = args.file.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned());
    let mut report = Report::new(&model, name);

    // Memory goes first, while no other engine has been loaded into this process.
    if args.only.contains(&Part::Memory) {
        config.engine = args.engine.first().copied();
        report.memory = Some(memory::measure(playback::pipeline(&config)?, args.hours, &progress)?);
    }
    let engines = args.engines(&model, &mut report)?;
    show(tables::heading(&report))?;
    report.memory.iter().try_for_each(|memory| show(tables::memory(memory)))?;
    if args.only.contains(&Part::Kernel) {
        let kernels = kernel::compare(&play, &model, &engines, args.seconds, &progress)?;
        show(tables::kernels(report.kernel.insert(kernels)))?;
    }
    if args.only.contains(&Part::Latency) {
        let time = |&engine| stages::time(&play, &model, engine, args.seconds, &progress);
        let stages = report.stages.insert(engines.iter().map(time).collect::<Result<_>>()?);
        show(tables::stages(stages))?;
        let launcher = Launcher::new(&play, &model, args.serve_flags(), stages[0].attention_bytes)?;
        if let Err(error) = launcher.start(Server::Peer, args.transport[0]) {
            let reason = format!("{error:#}; it needs `pip install msgpack numpy onnxruntime pyzmq`");
            show(format!("Skipped the Python peer: {reason}\n"))?;
            report.skipped.insert("peer".into(), reason);
        }
        let cases = latency::cases(&engines, &args.transport, !report.skipped.contains_key("peer"));
        let figures = latency::compare(&play, &launcher, &cases, args.seconds, &progress)?;
        if let Some(plot) = &plot {
            plot.write(tables::plot(&figures))?;
        }
        show(tables::latency(report.latency.insert(figures)))?;
    }
    drop(progress);
    if args.json { say(serde_json::to_string(&report)?) } else { Ok(()) }
}
