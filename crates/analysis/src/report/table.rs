//! A table, for a terminal or a page.

use std::fmt;

use super::escape;

/// The first column is set to the left, and the others to the right.
#[derive(Clone)]
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut table = Self { rows: Vec::new() };
        table.row(header);
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>) {
        let printable = cells.into_iter().map(|cell| cell.to_string().replace(char::is_control, " "));
        self.rows.push(printable.collect());
    }

    pub(super) fn html(&self) -> String {
        let mut html = String::from("<table>\n");
        for (index, cells) in self.rows.iter().enumerate() {
            let tag = if index == 0 { "th" } else { "td" };
            html += "<tr>";
            for cell in cells {
                html += &format!("<{tag}>{}</{tag}>", cell_html(cell));
            }
            html += "</tr>\n";
        }
        html + "</table>"
    }

    /// In characters. `None` past the last column.
    fn width(&self, column: usize) -> Option<usize> {
        let cells = self.rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: Vec<usize> = (0..).map_while(|column| self.width(column)).collect();
        let lines: Vec<String> = self.rows.iter().map(|row| line(row, &widths)).collect();
        f.write_str(&lines.join("\n"))
    }
}

/// Where a cell must wrap, what is in brackets moves to the next line whole.
fn cell_html(cell: &str) -> String {
    match cell.split_once(" (") {
        Some((value, rest)) => format!("{} <span>({}</span>", escape(value), escape(rest)),
        None => escape(cell),
    }
}

fn line(cells: &[String], widths: &[usize]) -> String {
    let mut line = String::new();
    for (column, (cell, &width)) in cells.iter().zip(widths).enumerate() {
        if column == 0 {
            line += &format!("{cell:<width$}");
        } else {
            line += &format!("  {cell:>width$}");
        }
    }
    line.trim_end().to_owned()
}
