//! The scores of outlooks as tables and charts, with a column or a line for each horizon.

use super::scores::Comparison;
use super::{Bin, HorizonScores, KindTriggers};
use crate::intervals::Estimate;
use crate::report::{Chart, NOTHING, Style, Table, with_interval};

/// A bin with fewer chances than this is too noisy to show.
const LEAST_IN_BIN: usize = 30;

fn bits(estimate: Estimate) -> String {
    with_interval(estimate, |bits| format!("{bits:.2}"))
}

/// `12 of 48, 25%`
fn part(count: usize, of: usize) -> String {
    if of == 0 { NOTHING.into() } else { format!("{count} of {of}, {:3.0}%", 100.0 * count as f64 / of as f64) }
}

/// A table with a column for each horizon.
struct ByHorizon<'a> {
    table: Table,
    horizons: &'a [HorizonScores],
}

impl<'a> ByHorizon<'a> {
    fn new(title: &str, horizons: &'a [HorizonScores]) -> Self {
        let columns = horizons.iter().map(|horizon| format!("{} s", horizon.s));
        Self { table: Table::new([title.to_owned()].into_iter().chain(columns)), horizons }
    }

    fn row(&mut self, label: &str, cell: &dyn Fn(&HorizonScores) -> String) {
        self.table.row([label.to_owned()].into_iter().chain(self.horizons.iter().map(cell)));
    }
}

/// Bits, leads, ablations, coverage and counts.
pub fn scores(horizons: &[HorizonScores]) -> Vec<Table> {
    let mut gains = ByHorizon::new("Bits over a uniform guess", horizons);
    let mut leads = ByHorizon::new("The outlook's lead, in bits, over", horizons);
    gains.row("the outlook", &|horizon| bits(horizon.bits));
    for (place, rival) in horizons[0].rivals.iter().enumerate() {
        gains.row(rival.name, &|horizon| bits(horizon.rivals[place].bits));
        leads.row(rival.name, &|horizon| bits(horizon.rivals[place].lead));
    }
    let mut tables = vec![gains.table, leads.table];
    tables.extend(losses(horizons));

    let mut coverage = ByHorizon::new("Percent of gaze in the", horizons);
    for (place, (level, _)) in horizons[0].coverage.iter().enumerate() {
        let percent = |share: f64| format!("{:.1}", 100.0 * share);
        coverage.row(&format!("{level}% region"), &|horizon| with_interval(horizon.coverage[place].1, percent));
    }
    tables.extend([coverage.table, counts(horizons)]);
    tables
}

/// `None` if the ablations were skipped.
fn losses(horizons: &[HorizonScores]) -> Option<Table> {
    let ablations = horizons.iter().map(|horizon| &horizon.ablations).find(|ablations| !ablations.is_empty())?;
    let loss = |ablation: &Comparison| with_interval(ablation.lead, |bits| format!("{bits:.3}"));
    let mut losses = ByHorizon::new("Bits lost without", horizons);
    for (place, ablation) in ablations.iter().enumerate() {
        losses.row(ablation.name, &|horizon| horizon.ablations.get(place).map_or(NOTHING.into(), loss));
    }
    Some(losses.table)
}

pub fn counts(horizons: &[HorizonScores]) -> Table {
    let mut counts = ByHorizon::new("Forecasts", horizons);
    counts.row("scored", &|horizon| horizon.counts.scored.to_string());
    counts.row("with no gaze on the screen at the horizon", &|horizon| horizon.counts.no_gaze.to_string());
    if horizons.iter().any(|horizon| horizon.counts.stale > 0) {
        counts.row("stale", &|horizon| horizon.counts.stale.to_string());
    }
    if horizons.iter().any(|horizon| horizon.counts.excluded > 0) {
        counts.row("in excluded spans", &|horizon| horizon.counts.excluded.to_string());
    }
    counts.table
}

pub fn bits_chart(horizons: &[HorizonScores]) -> Chart {
    let mut in_order = Vec::from_iter(horizons);
    in_order.sort_by(|a, b| a.s.total_cmp(&b.s));
    let mut chart = Chart::new("Information gain", "horizon (s)", "bits over a uniform guess");
    chart = chart.series("the outlook", Style::LineAndDots, in_order.iter().map(|one| (one.s, one.bits.value)));
    for (place, rival) in horizons[0].rivals.iter().enumerate() {
        let points = in_order.iter().map(|one| (one.s, one.rivals[place].bits.value));
        chart = chart.series(rival.name, Style::LineAndDots, points);
    }
    chart
}

/// `curves` has each horizon with its curve. `None` if no bin has enough in it.
pub fn reliability(curves: &[(f64, &[Bin])]) -> Option<(Table, Chart)> {
    let is_shown = |bin: &Bin| bin.count >= LEAST_IN_BIN;
    curves.iter().flat_map(|&(_, curve)| curve).find(|bin| is_shown(bin))?;

    let columns = curves.iter().map(|(s, _)| format!("{s} s"));
    let mut table = Table::new(["An object's chance: given, came true".to_owned()].into_iter().chain(columns));
    let cell =
        |bin: &Bin| if is_shown(bin) { format!("{:.2}, {:.2}", bin.predicted, bin.measured) } else { NOTHING.into() };
    for (place, Bin { from, to, .. }) in curves[0].1.iter().enumerate() {
        let cells = curves.iter().map(|(_, curve)| cell(&curve[place]));
        table.row([format!("{from} to {to}")].into_iter().chain(cells));
    }

    let mut chart = Chart::new("Reliability of each object's chance", "chance given", "share that came true");
    chart = chart.series("calibrated", Style::Guide, [(0.0, 0.0), (1.0, 1.0)]);
    for (s, curve) in curves {
        let points = curve.iter().filter(|bin| is_shown(bin)).map(|bin| (bin.predicted, bin.measured));
        chart = chart.series(&format!("{s} s"), Style::LineAndDots, points);
    }
    Some((table, chart))
}

/// One kind's triggers at each horizon, for the thresholds that `is_shown` picks and that ever fired.
pub fn triggers(kind: &str, by_horizon: &[(f64, &KindTriggers)], is_shown: fn(f64) -> bool) -> Table {
    let title = format!("Triggers on {kind}");
    let mut table = Table::new([&title, "threshold", "looks caught", "false triggers", "false a minute", "warning"]);
    for (s, KindTriggers { looks, thresholds, .. }) in by_horizon {
        let mut label = format!("{s} s ahead");
        for row in thresholds.iter().filter(|row| is_shown(row.threshold)) {
            // A horizon always gets its first row, which has the count of looks.
            if row.triggers == 0 && label.is_empty() {
                continue;
            }
            let warning =
                if row.caught > 0 { format!("{:.0} ms", 1000.0 * row.median_warning_s) } else { NOTHING.into() };
            table.row([
                std::mem::take(&mut label),
                row.threshold.to_string(),
                part(row.caught, *looks),
                part(row.false_triggers, row.triggers),
                format!("{:.1}", row.false_per_minute),
                warning,
            ]);
        }
    }
    table
}

pub fn triggers_chart(kind: &str, by_horizon: &[(f64, &KindTriggers)]) -> Chart {
    let mut chart = Chart::new(&format!("Triggers on {kind}"), "false triggers a minute", "share of looks caught");
    for (s, KindTriggers { looks, thresholds, .. }) in by_horizon {
        let points = thresholds.iter().map(|row| (row.false_per_minute, row.caught as f64 / *looks as f64));
        chart = chart.series(&format!("{s} s ahead"), Style::LineAndDots, points);
    }
    chart
}
