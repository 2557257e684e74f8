//! The latencies' tails as a plot: for each latency, the share of answers that took at least that long.

use analysis::report::{Chart, Scale, Style};

use super::Server;
use super::figures::Figures;

/// An SVG of each case on the first transport, under the usual load.
pub fn tails(all: &[Figures]) -> String {
    let mut chart = Chart::new("From frame to attention", "latency (ms)", "answers that took this long or longer (%)")
        .scales(Scale::Log, Scale::Log);
    for Figures { case, tail, .. } in all {
        let is_shown = case.transport == all[0].case.transport && case.is_usual();
        if !is_shown {
            continue;
        }
        let style = if case.server == Server::Floor { Style::Guide } else { Style::Line };
        let points = tail.iter().map(|point| (point.latency_us / 1e3, 100.0 * point.share));
        chart = chart.series(&case.to_string(), style, points);
    }
    chart.svg()
}
