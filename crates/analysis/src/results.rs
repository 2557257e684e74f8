//! What an analysis found, in a form that becomes a table, JSON or part of a page.

use serde_json::{Map, Value, json};

use crate::intervals::Estimate;
use crate::report::{Chart, Page, Table};

struct Measure {
    /// Its name in JSON.
    key: String,
    /// Its name for people.
    label: String,
    estimate: Estimate,
}

pub struct Section {
    /// Its name in JSON.
    pub key: &'static str,
    pub title: &'static str,
    about: &'static str,
    measures: Vec<Measure>,
    /// For results that are more than one column of measures.
    tables: Vec<Table>,
    /// Counts and curves, for JSON alone.
    details: Map<String, Value>,
    figures: Vec<String>,
}

impl Section {
    pub(crate) fn new(key: &'static str, title: &'static str, about: &'static str) -> Self {
        Self { key, title, about, measures: Vec::new(), tables: Vec::new(), details: Map::new(), figures: Vec::new() }
    }

    pub(crate) fn measure(&mut self, key: impl Into<String>, label: impl Into<String>, estimate: Estimate) {
        self.measures.push(Measure { key: key.into(), label: label.into(), estimate });
    }

    pub(crate) fn detail(&mut self, key: &str, value: impl Into<Value>) {
        self.details.insert(key.into(), value.into());
    }

    /// Adds each of an object's keys.
    pub(crate) fn details(&mut self, object: Value) {
        if let Value::Object(keys) = object {
            self.details.extend(keys);
        }
    }

    pub(crate) fn add_table(&mut self, table: Table) {
        self.tables.push(table);
    }

    pub(crate) fn chart(&mut self, chart: &Chart) {
        self.figures.push(chart.svg());
    }

    /// Whether there was anything to measure. Play without gaze leaves most sections empty.
    pub fn has_results(&self) -> bool {
        self.has_measures() || !self.tables.is_empty()
    }

    fn has_measures(&self) -> bool {
        self.measures.iter().any(|measure| measure.estimate.value.is_finite())
    }

    /// That of its measures, if it has any, and then the others.
    pub fn tables(&self) -> Vec<Table> {
        self.has_measures().then(|| self.table()).into_iter().chain(self.tables.iter().cloned()).collect()
    }

    pub fn table(&self) -> Table {
        let mut table = Table::new([self.title, "value", "95% interval"]);
        for Measure { label, estimate, .. } in &self.measures {
            if !estimate.value.is_finite() {
                continue;
            }
            let value = format!("{:.3}", estimate.value);
            let interval = match estimate.interval {
                Some([low, high]) => format!("{low:.3} to {high:.3}"),
                None => String::new(),
            };
            table.row([label, &value, &interval]);
        }
        table
    }

    pub fn json(&self) -> Value {
        let mut object = Map::new();
        for measure in &self.measures {
            object.insert(measure.key.clone(), json!(measure.estimate));
        }
        object.extend(self.details.clone());
        Value::Object(object)
    }

    pub fn add_to(&self, page: &mut Page) {
        page.heading(self.title).text(self.about);
        for table in self.tables() {
            page.table(&table);
        }
        for figure in &self.figures {
            page.figure(figure);
        }
    }
}
