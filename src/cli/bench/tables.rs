//! The benchmarks' figures for people: tables and a plot.

use std::fmt::Write;

use analysis::report::{Chart, Scale, Style, Table};

use super::kernel::{Efficiency, Kernels};
use super::latency::{Case, Figures, GAZE_RATE};
use super::memory::Memory;
use super::stages::Stages;
use super::{Pace, Report, Server};

/// Where the floor's slowest turn took this many times its fastest, or this share of the machine was stolen,
/// a run shows nothing.
const MOST_SWING: f64 = 2.5;
const MOST_STOLEN: f64 = 0.02;

fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = Table::new(head);
    rows.for_each(|row| table.row(row));
    format!("{table}\n")
}

fn figure(value: impl Into<Option<f64>>, digits: usize) -> String {
    value.into().map_or("-".into(), |value| format!("{value:.digits$}"))
}

pub fn heading(report: &Report) -> String {
    let Report { version, processor, cores, model, play, .. } = report;
    let processor = processor.as_deref().unwrap_or(std::env::consts::ARCH);
    let mut text = format!("gazecast {version} on {cores} cores of {processor}. Model: {model}. Play: {play}.\n");
    text.extend(report.skipped.iter().map(|(name, reason)| format!("Skipped {name}: {reason}\n")));
    text
}

pub fn kernels(Kernels { junctions, passes, reference, engines, native }: &Kernels) -> String {
    let rows = engines.iter().map(|timing| {
        let (speed, difference) = (format!("{:.2}×", timing.speed), format!("{:.1e}", timing.largest_difference));
        [timing.engine.to_string(), figure(timing.mean_us, 0), figure(timing.slowest_us, 0), speed, difference]
    });
    let head = ["engine", "mean µs", "slowest µs", &format!("speed against {reference}"), "largest difference"];
    let mut text = format!("The network on one thread, no work ahead: {junctions} junctions, passes: {passes}\n");
    text += &table(head, rows);
    if let Some(Efficiency { vector_bits, peak_gflops, gflops, mflop, dense_mflop }) = native {
        let share = 100.0 * gflops / peak_gflops;
        writeln!(
            text,
            "native does {mflop:.1} of the graph's {dense_mflop:.1} MFLOP at {gflops:.0} GFLOP/s, \
            {share:.0}% of this core's peak of {peak_gflops:.0} with {vector_bits}-bit vectors."
        )
        .ok();
    }
    text
}

pub fn stages(stages: &[Stages]) -> String {
    let rows = stages.iter().map(|&Stages { engine, decode_us, network_us, forecast_us, encode_us, .. }| {
        [engine.to_string(), figure(decode_us, 0), figure(network_us, 0), figure(forecast_us, 0), figure(encode_us, 0)]
    });
    let table = table(["engine", "decode", "network", "forecast", "encode"], rows);
    format!("Stages at 60 Hz with cold caches, median µs\n{table}")
}

pub fn latency(all: &[Figures]) -> String {
    let rows = all.iter().map(|figures| {
        let Figures { case, latency_us: latency, .. } = figures;
        let against = |server| {
            let yardstick = Case { server, gaze_hz: GAZE_RATE, pace: Pace::Fast, ..*case };
            figure(
                all.iter()
                    .find(|other| other.case == yardstick)
                    .and_then(|other| Some(latency.p50? / other.latency_us.p50?)),
                2,
            )
        };
        [
            case.to_string(),
            figures.answers.to_string(),
            figure(latency.p50, 0),
            figure(latency.p99, 0),
            figure(latency.p999, 0),
            figure(latency.max, 0),
            figure(figures.inside_us.p50, 0),
            against(Server::Floor),
            against(Server::Peer),
            figure(figures.cpu.map(|share| 100.0 * share), 1),
            figure(figures.memory_mb, 0),
            figure(figures.ready_s, 2),
            figure(figures.stolen.map(|share| 100.0 * share), 1),
        ]
    });
    let head =
        ["case", "n", "p50", "p99", "p99.9", "max", "inside", "/floor", "/peer", "CPU %", "MB", "ready s", "stolen %"];
    let mut text =
        format!("From frame to attention, µs, with frames at 60 Hz and gaze at 2 kHz\n{}", table(head, rows));
    text += "inside: the server's own share of p50. /floor and /peer: ratios of p50. CPU: of one core.\n\
        Play is cut down to about eight junctions a second, which raises CPU, except at real pace.\n";
    text.extend(all.iter().filter_map(warning).map(|warning| format!("Warning: {warning}\n")));
    text
}

fn warning(Figures { case, unanswered, turn_p50_us: turns, stolen, .. }: &Figures) -> Option<String> {
    let (fastest, slowest) = (turns.iter().copied().reduce(f64::min)?, turns.iter().copied().reduce(f64::max)?);
    let advice = "; repeat the run when the machine is quiet";
    match case.server {
        _ if *unanswered > 0 => Some(format!("{case} left {unanswered} frames unanswered")),
        Server::Floor if slowest > MOST_SWING * fastest => {
            Some(format!("{case} swung from {fastest:.0} to {slowest:.0} µs between turns{advice}"))
        }
        Server::Floor if stolen.is_some_and(|share| share > MOST_STOLEN) => {
            Some(format!("other virtual machines took processor time from {case}{advice}"))
        }
        _ => None,
    }
}

pub fn memory(Memory { play, replay }: &Memory) -> String {
    let readings = play
        .iter()
        .map(|reading| [figure(reading.hours, 2), reading.predictions.to_string(), figure(reading.memory_mb, 1)]);
    let replays = replay.iter().map(|replay| {
        let (minutes, file) = (figure(60.0 * replay.hours, 1), figure(replay.file_mb, 0));
        [minutes, file, replay.messages.to_string(), figure(replay.memory_mb, 1)]
    });
    format!(
        "Simulated play with gaze at 2 kHz, in virtual time\n{}\nReplay of simulated recordings\n{}",
        table(["hours", "predictions", "memory MB"], readings),
        table(["minutes", "file MB", "messages", "peak memory MB"], replays),
    )
}

/// The tail of each case on the first transport, with gaze at its usual rate.
pub fn plot(all: &[Figures]) -> String {
    let is_shown = |Figures { case, .. }: &&Figures| {
        case.transport == all[0].case.transport && case.gaze_hz == GAZE_RATE && case.pace == Pace::Fast
    };
    let chart = Chart::new("From frame to attention", "latency (ms)", "answers that took this long or longer (%)");
    let draw = |chart: Chart, Figures { case, tail, .. }: &Figures| {
        let style = if case.server == Server::Floor { Style::Guide } else { Style::Line };
        chart.series(&case.to_string(), style, tail.iter().map(|&(micros, share)| (micros / 1e3, 100.0 * share)))
    };
    all.iter().filter(is_shown).fold(chart.scales(Scale::Log, Scale::Log), draw).svg()
}
