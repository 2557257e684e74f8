//! The fits to the feature-learning task, as a table, a summary and a page of plots.
//!
//! The filter's *lead* over another model is its log-likelihood less that model's, for one subject, in nats.

use analysis::median;
use analysis::report::{Chart, Page, Style, Table};
use filter::agent;

use super::task::SubjectFits;

/// The memory plot runs to this `n` at least, which is the end of the paper's grid.
const GRID_LONGEST_MEMORY: usize = 6;
const CURVE_LONGEST_MEMORY: usize = 5;
/// How many simulated games each learning curve is the mean of.
const CURVE_GAMES: usize = 5000;

pub fn table(fits: &[SubjectFits]) -> Table {
    let mut table = Table::new(["subject", "filter", "h", "p_r", "n", "frl", "eta", "d", "beta", "control"]);
    for SubjectFits { subject, filter, frl, control } in fits {
        table.row([
            subject.to_string(),
            format!("{:.2}", filter.loglik),
            filter.parameters.h.to_string(),
            filter.parameters.p_r.to_string(),
            filter.parameters.n.to_string(),
            format!("{:.2}", frl.loglik),
            frl.eta.to_string(),
            frl.d.to_string(),
            frl.beta.to_string(),
            format!("{:.2}", control.loglik),
        ]);
    }
    table
}

pub fn lead_over_frl(fit: &SubjectFits) -> f64 {
    fit.filter.loglik - fit.frl.loglik
}

pub fn lead_over_control(fit: &SubjectFits) -> f64 {
    fit.filter.loglik - fit.control.loglik
}

pub fn summary(fits: &[SubjectFits]) -> String {
    let subjects = fits.len();
    let wins = fits.iter().filter(|fit| fit.filter.loglik > fit.frl.loglik).count();
    let mean_over_frl = fits.iter().map(lead_over_frl).sum::<f64>() / subjects as f64;
    let mean_over_control = fits.iter().map(lead_over_control).sum::<f64>() / subjects as f64;
    let with_memory = fits.iter().filter(|fit| fit.filter.parameters.n > 0).count();
    let h = median(fits.iter().map(|fit| fit.filter.parameters.h));
    let p_r = median(fits.iter().map(|fit| fit.filter.parameters.p_r));
    let n = median(fits.iter().map(|fit| fit.filter.parameters.n as f64));
    format!(
        "Log-likelihoods are in nats. The filter beats feature reinforcement learning (frl) \
         for {wins} of {subjects} subjects,\n\
         by {mean_over_frl:.0} nats on average, and the control that learns nothing by {mean_over_control:.0}. \
         It has n > 0 for {with_memory} subjects.\n\
         Medians: h {h}, p_r {p_r}, n {n}."
    )
}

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
    Chart::new("Fitted parameters", "h", "p_r").series("", Style::Dots, points)
}

fn learning_chart() -> Chart {
    let mut chart = Chart::new("Simulated learning", "trial of the game", "share of choices right");
    for n in 0..=CURVE_LONGEST_MEMORY {
        let curve = agent::learning_curve(n, CURVE_GAMES);
        chart = chart.series(&format!("n = {n}"), Style::Line, numbered(curve));
    }
    chart
}

pub fn add_lead_charts(page: &mut Page, fits: &[SubjectFits]) {
    page.figure(&lead_chart("Against feature reinforcement learning", fits, lead_over_frl).svg())
        .figure(&lead_chart("Against the control that learns nothing", fits, lead_over_control).svg());
}

pub fn page(fits: &[SubjectFits]) -> Page {
    let mut page = Page::new("gazecast: fits to the feature-learning task");
    page.text(&summary(fits));
    add_lead_charts(&mut page, fits);
    page.figure(&memory_chart(fits).svg())
        .figure(&parameters_chart(fits).svg())
        .heading("Learning curves by memory size")
        .text("A simulated greedy agent with one particle (h = 0.001, p_r = 0.99). The target pays 75%, others 25%.")
        .figure(&learning_chart().svg())
        .heading("Subjects")
        .table(&table(fits));
    page
}
