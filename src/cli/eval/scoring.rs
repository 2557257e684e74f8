//! Scores any selection of the junctions that were played.

use analysis::intents::{self, Turn, Turns};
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
    pub unwarped_cases: Vec<Case>,
    /// The intent at each, and at the crossings that are no case.
    pub turns: Turns,
    /// Each junction's game, counted from 0 through all the files.
    pub games: Vec<usize>,
    pub condensed: Vec<Option<&'a Condensed>>,
    pub parameters: Vec<&'a Parameters>,
    pub rivals: Option<Rivals>,
    pub marks: Option<Marks>,
    /// How many top tiles to take where there are no marks.
    pub top_tiles: usize,
}

pub struct Scores {
    pub junctions: usize,
    pub games: usize,
    /// Those with something to measure.
    pub sections: Vec<Section>,
}

fn select<T: Clone>(all: &[T], indices: &[usize]) -> Vec<T> {
    indices.iter().map(|&index| all[index].clone()).collect()
}

impl Play<'_> {
    pub fn indices_where(&self, is_wanted: impl Fn(&Case) -> bool) -> Vec<usize> {
        (0..self.cases.len()).filter(|&index| is_wanted(&self.cases[index])).collect()
    }

    /// The `forecast_tracker` and `targets` of the case at `index`.
    pub fn predict(&self, index: usize) -> (Map, Shares) {
        let case = &self.cases[index];
        let parameters = self.parameters[index];
        let situation = &case.situation;
        let forecaster = analysis::forecaster(case, situation, parameters);
        let routes = case.maze.routes(situation.junction);
        let targets = situation.targets(routes, parameters.targets);
        let on_tracker = forecaster.on_tracker();
        let on_display = forecaster.on_display();
        let probability_by_tile = on_display.iter().copied().map(f64::from).enumerate();
        (on_tracker, targets.shares(probability_by_tile))
    }

    /// Scores the cases at these indices. `unannounced` is of the other crossings that belong with them.
    pub fn score(&self, indices: &[usize], unannounced: Section) -> Result<Scores> {
        let cases = select(&self.cases, indices);
        let intervals = Intervals::new(select(&self.games, indices));
        let (maps, targets): (Vec<Map>, Vec<Shares>) = indices.par_iter().map(|&index| self.predict(index)).unzip();
        let mut sections = vec![analysis::turns(&cases, &intervals)];
        sections.extend(self.score_intent(indices));
        sections.extend([unannounced, analysis::scores(&cases, &maps, &intervals)]);
        if let (Some(rivals), Some(parameters)) = (&self.rivals, self.parameters.first()) {
            let unwarped_cases = select(&self.unwarped_cases, indices);
            sections.extend(rivals.compare([&cases, &unwarped_cases], parameters, &maps, &intervals)?);
        }
        // The maps are large, and nothing below needs them.
        drop(maps);
        sections.extend([
            analysis::calibration(&cases, &targets, &intervals),
            analysis::rank_curve(&cases, &intervals),
            analysis::cross_correlation(&cases, &intervals),
            analysis::top_tiles(&cases, self.marks.as_ref(), self.top_tiles, &intervals),
            analysis::condensed(&cases, &select(&self.condensed, indices), &intervals),
        ]);
        sections.retain(Section::has_results);
        Ok(Scores { junctions: cases.len(), games: intervals.games(), sections })
    }

    fn score_intent(&self, indices: &[usize]) -> [Section; 2] {
        let with_game = |&index: &usize| Some((self.turns.by_case[index].as_ref()?, self.games[index]));
        let (turns, games): (Vec<&Turn>, Vec<usize>) = indices.iter().filter_map(with_game).unzip();
        let intervals = Intervals::new(games);
        [intents::scores(&turns, &intervals), intents::time_left(&turns, &intervals)]
    }
}
