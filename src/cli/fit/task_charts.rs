//! The plots of the fits to the feature-learning task.

use analysis::report::{Chart, Page, Style};
use filter::agent;

use super::task::SubjectFits;
use super::words;

/// The memory plot runs to this `n` at least, which is the end of the paper's grid.
const GRID_LONGEST_MEMORY: usize = 6;
const CURVE_LONGEST_MEMORY: usize = 5;
/// How many simulated games each learning curve is the mean of.
const CURVE_GAMES: usize = 5000;

/// Points whose x counts from 1.
fn numbered(values: impl IntoIterator<Item = f64>) -> impl Iterator<Item = (f64, f64)> {
    (1..).map(f64::from).zip(values)
}

fn lead_chart(title: &str, fits: &[SubjectFits], lead: fn(&SubjectFits) -> f64) -> Chart {
    let mut leads: Vec<f64> = fits.iter().map(lead).collect();
    leads.sort_by(f64::total_cmp);
    let zero_line = [(0.0, 0.0), (fits.len() as f64, 0.0)];
    let chart = Chart::new(title, "subject, sorted", "the filter's lead, nats");
    chart.series("", Style::Guide, zero_line).series("", Style::Dots, numbered(leads))
}

fn memory_chart(fits: &[SubjectFits]) -> Chart {
    let longest = fits.iter().map(|fit| fit.filter.parameters.n).fold(GRID_LONGEST_MEMORY, usize::max);
    let mut points = Vec::new();
    for n in 0..=longest {
        let subjects = fits.iter().filter(|fit| fit.filter.parameters.n == n).count();
        points.push((n as f64, subjects as f64));
    }
    Chart::new("Fitted memory", "n", "subjects").series("", Style::LineAndDots, points)
}

fn parameters_chart(fits: &[SubjectFits]) -> Chart {
    let points = fits.iter().map(|fit| (fit.filter.parameters.h, fit.filter.parameters.p_r));
    let [h, p_r] = ["h", "p_r"].map(|name| words::value(name, fits[0].holds(name)));
    Chart::new("The filter's parameters", &h, &p_r).series("", Style::Dots, points)
}

fn learning_chart() -> Chart {
    let mut chart = Chart::new("Simulated learning", "trial of the game", "share of choices correct");
    for n in 0..=CURVE_LONGEST_MEMORY {
        let curve = agent::learning_curve(n, CURVE_GAMES);
        chart = chart.series(&format!("n = {n}"), Style::Line, numbered(curve));
    }
    chart
}

pub fn add_lead_charts(page: &mut Page, fits: &[SubjectFits]) {
    page.figure(&lead_chart("Against feature reinforcement learning", fits, SubjectFits::lead_over_frl).svg())
        .figure(&lead_chart("Against the control that learns nothing", fits, SubjectFits::lead_over_control).svg());
}

/// A plot of held values alone would pass them off as a finding.
pub fn add_parameter_charts(page: &mut Page, fits: &[SubjectFits]) {
    if !fits[0].holds("n") {
        page.figure(&memory_chart(fits).svg());
    }
    if !(fits[0].holds("h") && fits[0].holds("p_r")) {
        page.figure(&parameters_chart(fits).svg());
    }
}

pub fn add_learning_curves(page: &mut Page) {
    page.heading("Learning curves by memory size")
        .text("A simulated greedy agent with one particle (h = 0.001, p_r = 0.99). The target pays 75%, others 25%.")
        .figure(&learning_chart().svg());
}
