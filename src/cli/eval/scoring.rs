//! Scores any selection of the junctions that were played.

use analysis::{Intervals, Rivals, Section};
use anyhow::Result;
use files::marks::Marks;
use predictor::Case;
use predictor::attention::{Condensed, Map, Parameters, Shares};
use rayon::prelude::*;

/// Every list has an entry for each junction.
pub struct Play<'a> {
    pub cases: Vec<Case>,
    /// The same with no warp in the drift, which only the rivals need. Empty without them.
    pub flat_cases: Vec<Case>,
    pub games: Vec<usize>,
    pub condensed: Vec<Option<&'a Condensed>>,
    pub parameters: Parameters,
    pub rivals: Option<Rivals>,
    pub marks: Option<Marks>,
    /// How many top tiles to take where there are no marks.
    pub top: usize,
}

pub struct Scores {
    pub junctions: usize,
    pub games: usize,
    /// Those with something to measure.
    pub sections: Vec<Section>,
}

fn pick<T: Clone>(all: &[T], places: &[usize]) -> Vec<T> {
    places.iter().map(|&place| all[place].clone()).collect()
}

impl Play<'_> {
    /// The places of the cases that meet a condition.
    pub fn places(&self, is_wanted: impl Fn(&Case) -> bool) -> Vec<usize> {
        (0..self.cases.len()).filter(|&place| is_wanted(&self.cases[place])).collect()
    }

    /// The case's `forecast_tracker` and `targets`.
    pub fn predict(&self, case: &Case) -> (Map, Shares) {
        let forecaster = analysis::forecaster(case, &case.situation, &self.parameters);
        let targets = case.situation.targets(case.maze.routes(case.situation.junction), self.parameters.targets);
        (forecaster.on_tracker(), targets.shares(forecaster.on_display().iter().copied().map(f64::from).enumerate()))
    }

    pub fn score(&self, places: &[usize]) -> Result<Scores> {
        let cases = pick(&self.cases, places);
        let intervals = Intervals::new(pick(&self.games, places));
        let (maps, targets): (Vec<Map>, Vec<Shares>) = cases.par_iter().map(|case| self.predict(case)).unzip();
        let mut sections = vec![analysis::turns(&cases, &intervals), analysis::scores(&cases, &maps, &intervals)];
        if let Some(rivals) = &self.rivals {
            let flat_cases = pick(&self.flat_cases, places);
            sections.extend(rivals.compare([&cases, &flat_cases], &self.parameters, &maps, &intervals)?);
        }
        drop(maps);
        sections.extend([
            analysis::calibration(&cases, &targets, &intervals),
            analysis::rank_curve(&cases, &intervals),
            analysis::cross_correlation(&cases, &intervals),
            analysis::top_tiles(&cases, self.marks.as_ref(), self.top, &intervals),
            analysis::condensed(&cases, &pick(&self.condensed, places), &intervals),
        ]);
        sections.retain(Section::has_results);
        Ok(Scores { junctions: cases.len(), games: intervals.games(), sections })
    }
}
