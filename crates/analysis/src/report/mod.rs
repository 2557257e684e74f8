//! Results for people: tables for a terminal, and self-contained HTML pages with SVG charts.

mod axis;
mod chart;
mod glossary;
mod junction;
mod page;
mod table;
pub mod terms;

pub use axis::Scale;
pub use chart::{Chart, Style};
pub use glossary::explained;
pub use junction::junction;
pub use page::Page;
pub use table::Table;

use crate::intervals::Estimate;

/// A table's cell where there is nothing to measure.
pub(crate) const NOTHING: &str = "-";

/// `0.5 (0.4 to 0.6)`, with each number written by `text`.
pub(crate) fn with_interval(estimate: Estimate, text: fn(f64) -> String) -> String {
    match estimate.interval {
        _ if !estimate.value.is_finite() => NOTHING.into(),
        Some([low, high]) => format!("{} ({} to {})", text(estimate.value), text(low), text(high)),
        None => text(estimate.value),
    }
}

/// Text that HTML and SVG show as it is.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
