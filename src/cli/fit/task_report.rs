//! The fits to the feature-learning task, as text and as a page. There is at least one subject.
//!
//! A model's *lead* over another is its log-likelihood less the other's, for one subject, in nats.

use analysis::midpoint_median;
use analysis::report::{Page, Table, explained, terms};

use super::task::SubjectFits;
use super::{task_charts, words};
use crate::cli::provenance::Provenance;

pub const MODELS: &str = "the particle filter, feature reinforcement learning (frl), and a control that learns nothing";
/// A median of values on the grid has no more than this many parts to the unit. Further digits are rounding error.
const MEDIAN_SCALE: f64 = 1e6;

pub fn loglik_table(fits: &[SubjectFits]) -> Table {
    let mut table = Table::new(["Log-likelihood, nats", "filter", "frl", "control", "winner", "its lead"]);
    for SubjectFits { subject, filter, frl, control, winner, lead_nats, .. } in fits {
        let [filter, frl, control, lead] =
            [filter.loglik, frl.loglik, control.loglik, *lead_nats].map(|nats| format!("{nats:.2}"));
        table.row([subject.to_string(), filter, frl, control, (*winner).into(), lead]);
    }
    table
}

pub fn parameter_table(fits: &[SubjectFits]) -> Table {
    let names = fits[0].parameters().map(|(name, _)| words::value(name, fits[0].holds(name)));
    let mut table = Table::new(["Parameters".to_owned()].into_iter().chain(names));
    for fit in fits {
        let values = fit.parameters().map(|(_, value)| value.to_string());
        table.row([fit.subject.to_string()].into_iter().chain(values));
    }
    table
}

/// Which were held. That is the same for every subject.
pub fn about_parameters(fit: &SubjectFits) -> String {
    let (held, fitted): (Vec<_>, Vec<_>) = fit.parameters().into_iter().partition(|(name, _)| fit.holds(name));
    let mut clauses: Vec<String> = held.iter().map(|(name, value)| format!("{name} held at {value}")).collect();
    if !fitted.is_empty() {
        let names: Vec<&str> = fitted.iter().map(|&(name, _)| name).collect();
        clauses.push(format!("{} fitted to each subject", names.join(", ")));
    }
    clauses.join("; ")
}

fn finding(fits: &[SubjectFits]) -> String {
    let wins = |model| fits.iter().filter(|fit| fit.winner == model).count();
    let ties = if wins("tie") > 0 { format!(", with {} tied", wins("tie")) } else { String::new() };
    format!(
        "The filter predicts looking best for {} of {} subjects, frl for {} and the control for {}{ties}.",
        wins("filter"),
        fits.len(),
        wins("frl"),
        wins("control"),
    )
}

fn summary(fits: &[SubjectFits]) -> String {
    let mean = |lead: fn(&SubjectFits) -> f64| fits.iter().map(lead).sum::<f64>() / fits.len() as f64;
    let over_frl = words::leads("frl", mean(SubjectFits::lead_over_frl));
    let over_control = words::leads("the control", mean(SubjectFits::lead_over_control));
    let ahead_of_frl = fits.iter().filter(|fit| fit.lead_over_frl() > 0.0).count();
    let mut lines = vec![format!(
        "On average the filter {over_frl}, and {over_control}. It is ahead of frl for {ahead_of_frl} of {}.",
        fits.len()
    )];
    if !fits[0].holds("n") {
        let with_memory = fits.iter().filter(|fit| fit.filter.parameters.n > 0).count();
        lines.push(format!("It has n > 0 for {with_memory} of {}.", fits.len()));
    }

    let mut medians = Vec::new();
    for (place, (name, _)) in fits[0].parameters().into_iter().enumerate() {
        if !fits[0].holds(name) {
            let median = midpoint_median(fits.iter().map(|fit| fit.parameters()[place].1));
            medians.push(format!("{name} {}", (median * MEDIAN_SCALE).round() / MEDIAN_SCALE));
        }
    }
    if !medians.is_empty() {
        lines.push(format!("Medians: {}.", medians.join(", ")));
    }
    lines.join("\n")
}

pub fn text(fits: &[SubjectFits], provenance: &Provenance) -> String {
    let [logliks, parameters] = [loglik_table(fits), parameter_table(fits)];
    let text = format!("{}\n{}\n\n{provenance}\n\n{logliks}\n\n{parameters}", finding(fits), summary(fits));
    explained(&text, &[terms::TASK])
}

pub fn page(fits: &[SubjectFits], provenance: &Provenance) -> Page {
    let mut page = Page::new("gazecast: fits to the feature-learning task").explaining(&[terms::TASK]);
    page.finding(&finding(fits)).text(&summary(fits));
    provenance.add_to(&mut page);
    page.heading("Each subject's winner").table(&loglik_table(fits));
    task_charts::add_lead_charts(&mut page, fits);
    page.heading("Each subject's parameters").table(&parameter_table(fits));
    task_charts::add_parameter_charts(&mut page, fits);
    task_charts::add_learning_curves(&mut page);
    page
}
