//! Results for people: tables for a terminal, and self-contained HTML pages with SVG charts.

mod chart;
mod junction;
mod page;
mod table;

pub use chart::{Chart, Scale, Style};
pub use junction::junction;
pub use page::Page;
pub use table::Table;

/// Text that HTML and SVG show as it is.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
