//! A table, for a terminal or a page.

use std::fmt;

use super::escape;

/// The first column is set to the left, and the others to the right.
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
        self.rows.push(cells.into_iter().map(|cell| cell.to_string().replace(char::is_control, " ")).collect());
    }

    pub(super) fn html(&self) -> String {
        let row = |(index, cells): (usize, &Vec<String>)| {
            let tag = if index == 0 { "th" } else { "td" };
            let cells: String = cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect();
            format!("<tr>{cells}</tr>\n")
        };
        format!("<table>\n{}</table>", self.rows.iter().enumerate().map(row).collect::<String>())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column| self.rows.iter().filter_map(|row| Some(row.get::<usize>(column)?.chars().count())).max();
        let widths: Vec<usize> = (0..).map_while(width).collect();
        let line = |row: &Vec<String>| {
            let cell = |(column, (cell, &width)): (usize, (&String, &usize))| match column {
                0 => format!("{cell:<width$}"),
                _ => format!("  {cell:>width$}"),
            };
            row.iter().zip(&widths).enumerate().map(cell).collect::<String>().trim_end().to_owned()
        };
        f.write_str(&self.rows.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
