//! Results for people: tables for a terminal, and self-contained HTML pages with SVG charts.

mod axis;
mod chart;
mod junction;
mod page;
mod table;

pub use axis::Scale;
pub use chart::{Chart, Style};
pub use junction::junction;
pub use page::Page;
pub use table::Table;

/// Text that HTML and SVG show as it is.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
