//! The scores of saccades as tables and a chart.

use super::scores::{DetectorScores, Scores, StageScores};
use crate::intervals::Estimate;
use crate::report::{Chart, Style, Table, with_interval};

fn percent(share: Estimate) -> String {
    with_interval(share, |share| format!("{:.1}", 100.0 * share))
}

fn milliseconds(seconds: Estimate) -> String {
    with_interval(seconds, |seconds| format!("{:.1}", 1000.0 * seconds))
}

fn hundredths(value: Estimate) -> String {
    with_interval(value, |value| format!("{value:.2}"))
}

/// Those that have something to show.
pub fn scores(scores: &Scores) -> Vec<Table> {
    let mut tables = Vec::new();
    if scores.minutes > 0.0 || scores.scored > 0 {
        tables.push(detection(scores));
    }
    if scores.landings > 0 {
        tables.extend([errors(&scores.stages), ratios(&scores.stages), predictions(&scores.stages)]);
        tables.extend(objects(&scores.stages));
    }
    tables
}

fn detection(scores: &Scores) -> Table {
    let mut table = Table::new(["Detection"].into_iter().chain(scores.detection.iter().map(|one| one.name)));
    let mut row = |label: &str, cell: fn(&DetectorScores) -> String| {
        table.row([label.to_owned()].into_iter().chain(scores.detection.iter().map(|one| cell(&one.scores))));
    };
    row("percent found", |one| percent(one.found));
    row("median delay, ms", |one| milliseconds(one.median_delay_s));
    row("false alarms a minute", |one| with_interval(one.false_per_minute, |rate| format!("{rate:.1}")));
    row("false alarms", |one| one.false_alarms.to_string());
    row("of those, later called lost", |one| one.false_called_lost.to_string());
    table
}

/// A table with a column for each stage.
struct ByStage<'a> {
    table: Table,
    stages: &'a [StageScores],
}

impl<'a> ByStage<'a> {
    fn new(title: &str, stages: &'a [StageScores]) -> Self {
        let columns = stages.iter().map(|stage| format!("{}% through", 100.0 * stage.share_of_duration));
        Self { table: Table::new([title.to_owned()].into_iter().chain(columns)), stages }
    }

    fn row(&mut self, label: &str, cell: impl Fn(&StageScores) -> String) {
        self.table.row([label.to_owned()].into_iter().chain(self.stages.iter().map(cell)));
    }
}

fn errors(stages: &[StageScores]) -> Table {
    let mut errors = ByStage::new("Median landing error, degrees", stages);
    errors.row("the prediction", |stage| hundredths(stage.median_error_deg));
    for (place, other) in stages[0].others().enumerate() {
        errors.row(other.name, |stage| hundredths(stage.other(place).median_error_deg));
    }
    errors.table
}

fn ratios(stages: &[StageScores]) -> Table {
    let mut ratios = ByStage::new("The prediction's error over that of", stages);
    for (place, other) in stages[0].others().enumerate() {
        ratios.row(other.name, |stage| hundredths(stage.other(place).ratio));
    }
    ratios.table
}

fn predictions(stages: &[StageScores]) -> Table {
    let mut table = ByStage::new("Predictions", stages);
    table.row("percent of saccades with one", |stage| percent(stage.predicted));
    table.row("percent in its 80% region", |stage| percent(stage.coverage));
    table.row("median error of end_t, ms", |stage| milliseconds(stage.median_end_error_s));
    table.row("median lateness of end_t, ms", |stage| milliseconds(stage.median_end_bias_s));
    table.table
}

fn objects(stages: &[StageScores]) -> Option<Table> {
    stages.iter().find(|stage| stage.objects.landed_on + stage.objects.named > 0)?;
    let mut table = ByStage::new("Objects", stages);
    table.row("landings on one", |stage| stage.objects.landed_on.to_string());
    table.row("percent of those that named it", |stage| percent(stage.objects.found));
    table.row("predictions that named one", |stage| stage.objects.named.to_string());
    table.row("percent of those that were correct", |stage| percent(stage.objects.right));
    Some(table.table)
}

pub fn errors_chart(stages: &[StageScores]) -> Chart {
    let mut chart = Chart::new("Landing error", "share of the saccade's duration", "median error (degrees)");
    let own = stages.iter().map(|stage| (stage.share_of_duration, stage.median_error_deg.value));
    chart = chart.series("the prediction", Style::LineAndDots, own);
    for (place, rival) in stages[0].rivals.iter().enumerate() {
        let points = stages.iter().map(|stage| (stage.share_of_duration, stage.other(place).median_error_deg.value));
        chart = chart.series(rival.name, Style::LineAndDots, points);
    }
    chart
}
