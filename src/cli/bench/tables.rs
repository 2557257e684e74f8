//! The benchmarks' figures as text for people.

use std::fmt::Display;

use analysis::report::Table;

use super::figures::{Figures, ratio};
use super::ghosts::Ghosts;
use super::kernel::{Efficiency, Kernels};
use super::memory::Memory;
use super::outlooks::Row;
use super::stages::Stages;
use super::{Report, Server, saccades};

/// A run shows nothing if the floor's slowest block took this many times as long as its fastest.
const MOST_SWING: f64 = 2.5;
/// Nor does it if this share of the machine was stolen.
const MOST_STOLEN: f64 = 0.02;

/// A number with so many decimals, or a dash if it was not measured.
fn figure(value: impl Into<Option<f64>>, decimals: usize) -> String {
    match value.into() {
        Some(value) => format!("{value:.decimals$}"),
        None => "-".into(),
    }
}

fn percent(share: Option<f64>) -> String {
    figure(share.map(|share| 100.0 * share), 1)
}

pub fn heading(report: &Report) -> String {
    let Report { version, processor, cores, model, play, .. } = report;
    let processor = processor.as_deref().unwrap_or(std::env::consts::ARCH);
    let mut text = format!("gazecast {version} on {cores} cores of {processor}. Model: {model}. Play: {play}.\n");
    for (name, reason) in &report.skipped {
        text += &format!("Skipped {name}: {reason}\n");
    }
    text
}

pub fn kernels(kernels: &Kernels) -> String {
    let Kernels { junctions, passes, reference, engines, native_avx2, native } = kernels;
    let speed_heading = format!("speed against {reference}");
    let mut table = Table::new(["engine", "mean µs", "slowest µs", &speed_heading, "largest difference"]);
    let named = engines.iter().map(|timing| (timing.engine.to_string(), timing));
    for (name, timing) in named.chain(native_avx2.iter().map(|timing| ("native, held to AVX2".into(), timing))) {
        table.row([
            name,
            figure(timing.mean_us, 0),
            figure(timing.slowest_us, 0),
            format!("{:.2}×", timing.speed),
            format!("{:.1e}", timing.largest_difference),
        ]);
    }
    let mut text =
        format!("The network on one thread, no work ahead: {junctions} junctions, passes: {passes}\n{table}\n");
    if let Some(Efficiency { vector_bits, peak_gflops, gflops, mflop, dense_mflop }) = native {
        let percent_of_peak = 100.0 * gflops / peak_gflops;
        text += &format!(
            "native does {mflop:.1} of the graph's {dense_mflop:.1} MFLOP at {gflops:.0} GFLOP/s, \
            {percent_of_peak:.0}% of this core's peak of {peak_gflops:.0} with {vector_bits}-bit vectors.\n"
        );
    }
    text
}

pub fn stages(all: &[Stages]) -> String {
    let mut table = Table::new(["engine", "decode", "network", "forecast", "encode"]);
    for stages in all {
        table.row([
            stages.engine.to_string(),
            figure(stages.decode_us, 0),
            figure(stages.network_us, 0),
            figure(stages.forecast_us, 0),
            figure(stages.encode_us, 0),
        ]);
    }
    format!("Stages at 60 Hz with cold caches, median µs\n{table}\n")
}

/// The columns that every table of latencies starts with.
const LATENCY_HEAD: [&str; 10] =
    ["case", "n", "p50", "p99", "p99.9", "max", "p50/floor", "p99/floor", "own p50", "own p95"];
const LATENCY_LEGEND: &str = "own: the server's own latency_us. CPU: of one core. \
    p95 needs 200 answers, p99 1,000 and p99.9 10,000: see --answers.\n";

fn latency_cells(figures: &Figures<impl Display>) -> [String; 10] {
    [
        figures.case.to_string(),
        figures.answers.to_string(),
        figure(figures.latency_us.p50, 0),
        figure(figures.latency_us.p99(), 0),
        figure(figures.latency_us.p999(), 0),
        figure(figures.latency_us.max, 0),
        figure(figures.ratio_to_floor, 2),
        figure(figures.p99_ratio_to_floor, 2),
        figure(figures.inside_us.p50, 0),
        figure(figures.inside_us.p95(), 0),
    ]
}

pub fn latency(all: &[Figures], ghosts: Ghosts) -> String {
    let head = ["ahead %", "p50/peer", "CPU %", "MB", "ready s", "stolen %"];
    let mut table = Table::new(LATENCY_HEAD.into_iter().chain(head));
    for figures in all {
        let peer = all.iter().find(|other| other.case.is_yardstick(Server::Peer, &figures.case));
        table.row(latency_cells(figures).into_iter().chain([
            percent(figures.ahead),
            figure(ratio(figures.latency_us.p50, peer.and_then(|peer| peer.latency_us.p50)), 2),
            percent(figures.cpu),
            figure(figures.memory_mb, 0),
            figure(figures.ready_s, 2),
            percent(figures.stolen),
        ]));
    }
    let timing = if ghosts == Ghosts::Lab { "at the play's own timing (lab)" } else { "at random" };
    let mut text = format!(
        "From frame to attention, µs, with frames at 60 Hz and gaze at 2 kHz\n{table}\n{LATENCY_LEGEND}\
        ahead: junctions worked out ahead. Ghosts move {timing}, unless a row says otherwise.\n\
        Play is cut down to about eight junctions a second, which raises CPU, except at real pace.\n"
    );
    for warning in all.iter().filter_map(|figures| warning(figures, figures.case.server)) {
        text += &format!("Warning: {warning}\n");
    }
    text
}

pub fn outlooks(rows: &[Row]) -> String {
    let title = "From objects to outlook, µs, with simulated frames at 60 Hz and gaze at 1 kHz";
    beside_floor(rows, |case| case.server, title, "floor: a bare echo of the same objects.")
}

pub fn saccades(rows: &[Row<saccades::Case>]) -> String {
    let title = "From the deciding sample to saccade, µs, with simulated frames at 60 Hz and gaze at 2 kHz";
    let legend = "detection: each saccade's first message. flight: all before it lands.\n\
        floor: a bare echo of the same samples.";
    beside_floor(rows, |case| case.server, title, legend)
}

fn beside_floor<C: Display>(rows: &[Row<C>], server: fn(&C) -> Server, title: &str, legend: &str) -> String {
    let mut table = Table::new(LATENCY_HEAD.into_iter().chain(["reply bytes", "CPU %", "MB", "stolen %"]));
    for Row { figures, reply_bytes } in rows {
        table.row(latency_cells(figures).into_iter().chain([
            reply_bytes.to_string(),
            percent(figures.cpu),
            figure(figures.memory_mb, 0),
            percent(figures.stolen),
        ]));
    }
    let mut text = format!("{title}\n{table}\n{legend}\n{LATENCY_LEGEND}");
    for warning in rows.iter().filter_map(|row| warning(&row.figures, server(&row.figures.case))) {
        text += &format!("Warning: {warning}\n");
    }
    text
}

/// Why a case's figures should not be trusted.
fn warning(figures: &Figures<impl Display>, server: Server) -> Option<String> {
    const ADVICE: &str = "; repeat the run when the machine is quiet";
    let Figures { case, unanswered, block_p50_us, stolen, .. } = figures;
    if *unanswered > 0 {
        return Some(format!("{case} left {unanswered} messages unanswered"));
    }
    // The floor does next to no work, so only its unsteadiness is surely the machine's.
    if server != Server::Floor {
        return None;
    }
    let fastest_us = block_p50_us.iter().copied().reduce(f64::min)?;
    let slowest_us = block_p50_us.iter().copied().reduce(f64::max)?;
    if slowest_us > MOST_SWING * fastest_us {
        return Some(format!("{case} swung from {fastest_us:.0} to {slowest_us:.0} µs between turns{ADVICE}"));
    }
    if stolen.is_some_and(|share| share > MOST_STOLEN) {
        return Some(format!("other virtual machines took processor time from {case}{ADVICE}"));
    }
    None
}

pub fn memory(memory: &Memory) -> String {
    let mut play = Table::new(["hours", "predictions", "memory MB"]);
    for reading in &memory.play {
        play.row([figure(reading.hours, 2), reading.predictions.to_string(), figure(reading.memory_mb, 1)]);
    }
    let mut replay = Table::new(["minutes", "file MB", "messages", "peak memory MB"]);
    for replayed in &memory.replay {
        replay.row([
            figure(60.0 * replayed.hours, 1),
            figure(replayed.file_mb, 0),
            replayed.messages.to_string(),
            figure(replayed.memory_mb, 1),
        ]);
    }
    format!("Simulated play with gaze at 2 kHz, in virtual time\n{play}\n\nReplay of simulated recordings\n{replay}\n")
}
