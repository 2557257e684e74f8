//! What an analysis found, in a form that becomes a table, JSON or part of a page.

use serde_json::{Map, Value, json};

use super::intervals::Estimate;
use crate::report::{Chart, Page, Table};

pub struct Section {
    /// Its name in JSON.
    pub key: &'static str,
    pub title: &'static str,
    about: &'static str,
    /// Each measure's name in JSON, then for people.
    measures: Vec<(String, String, Estimate)>,
    /// Counts and curves, for JSON alone.
    details: Map<String, Value>,
    figures: Vec<String>,
}

impl Section {
    pub(super) fn new(key: &'static str, title: &'static str, about: &'static str) -> Self {
        Self { key, title, about, measures: Vec::new(), details: Map::new(), figures: Vec::new() }
    }

    pub(super) fn measure(&mut self, key: impl Into<String>, label: impl Into<String>, estimate: Estimate) {
        self.measures.push((key.into(), label.into(), estimate));
    }

    pub(super) fn detail(&mut self, key: &str, value: impl Into<Value>) {
        self.details.insert(key.into(), value.into());
    }

    pub(super) fn chart(&mut self, chart: &Chart) {
        self.figures.push(chart.svg());
    }

    /// Whether there was anything to measure. Play without gaze leaves most sections empty.
    pub fn has_results(&self) -> bool {
        self.measures.iter().any(|(_, _, estimate)| estimate.value.is_finite())
    }

    pub fn table(&self) -> Table {
        let mut table = Table::new([self.title, "value", "95% interval"]);
        for (_, label, Estimate { value, interval }) in
            self.measures.iter().filter(|(_, _, found)| found.value.is_finite())
        {
            let interval = interval.map_or_else(String::new, |[low, high]| format!("{low:.3} to {high:.3}"));
            table.row([label, &format!("{value:.3}"), &interval]);
        }
        table
    }

    pub fn json(&self) -> Value {
        let measures = self.measures.iter().map(|(key, _, estimate)| (key.clone(), json!(estimate)));
        Value::Object(measures.chain(self.details.clone()).collect())
    }

    pub fn add_to(&self, page: &mut Page) {
        page.heading(self.title).text(self.about).table(&self.table());
        self.figures.iter().fold(page, |page, figure| page.figure(figure));
    }
}
