//! What a moment needs from all that came before it: the stage, the verdicts, and where the steps lead.

use anyhow::Result;
use files::recording::{Record, state, topic};
use predictor::Settings;
use serde_json::Value;
use wire::Command;
use wire::output::Output;

use crate::watch::view::{RECENT_VERDICTS, Stage};
use crate::watch::{Score, Verdict};

const NS_PER_S: f64 = 1e9;

/// Things with their seconds from the start, in order.
type Timeline<T> = Vec<(f64, T)>;

/// The entries up to and including `time_s`.
fn until<T>(timeline: &Timeline<T>, time_s: f64) -> &[(f64, T)] {
    let count = timeline.partition_point(|&(entry_s, _)| entry_s <= time_s);
    &timeline[..count]
}

/// The moment at which to show what came at `time_s`: the next whole millisecond, or a finer one if `next_s` comes
/// by then. The page can write such a moment in a few digits, and read the same one back.
pub fn stop_s(time_s: f64, next_s: Option<f64>) -> f64 {
    let time_ns = (time_s * NS_PER_S).round() as u64;
    let stops_s = [1_000_000, 100_000, 10_000, 1000].map(|unit_ns| time_ns.next_multiple_of(unit_ns) as f64 / NS_PER_S);
    stops_s.into_iter().find(|&stop_s| next_s.is_none_or(|next_s| stop_s < next_s)).unwrap_or(time_s)
}

/// Where the page's two arrows lead from a moment.
pub struct Steps {
    pub name: &'static str,
    pub previous_s: Option<f64>,
    pub next_s: Option<f64>,
}

#[derive(Clone)]
pub struct Setting {
    pub stage: Stage,
    /// The maze of frames that name none.
    pub maze: String,
}

impl From<Settings> for Setting {
    fn from(settings: Settings) -> Self {
        Self { maze: settings.maze.clone(), stage: settings.into() }
    }
}

pub struct Index {
    /// How far the recording has been taken in.
    pub read_s: f64,
    settings: Timeline<Setting>,
    verdicts: Timeline<Verdict>,
    scenes_s: Vec<f64>,
    predictions_s: Vec<f64>,
    score: Score,
    /// Known from the first `status` on.
    pub began_in_mid_run: Option<bool>,
}

impl Default for Index {
    fn default() -> Self {
        Self {
            read_s: 0.0,
            settings: vec![(0.0, files::config::default_settings().into())],
            verdicts: Vec::new(),
            scenes_s: Vec::new(),
            predictions_s: Vec::new(),
            score: Score::default(),
            began_in_mid_run: None,
        }
    }
}

impl Index {
    /// Takes the next record, and its `output` if it is one.
    pub fn take(&mut self, time_s: f64, record: &Record, output: Option<&Output>) -> Result<()> {
        self.read_s = time_s;
        if let Some(verdict) = output.and_then(|output| self.score.take(output)) {
            self.verdicts.push((time_s, verdict));
        }
        match record.topic.as_ref() {
            "scene" => self.scenes_s.push(time_s),
            "attention" => self.predictions_s.push(time_s),
            "status" if self.began_in_mid_run.is_none() => {
                let status: Value = rmp_serde::from_slice(&record.body)?;
                let published = status["predictions"]["published"].as_u64().unwrap_or(0);
                self.began_in_mid_run = Some(published > self.predictions_s.len() as u64);
            }
            topic::STATE => {
                let snapshot = state::decode(&record.body)?;
                let mut setting = Setting::from(snapshot.settings.clone());
                setting.stage.mazes.extend(snapshot.commanded_mazes().clone());
                self.settings.push((time_s, setting));
            }
            topic::CONTROL => {
                if let Ok(Command::Maze { name, rows }) = Command::decode(&record.body) {
                    let mut setting = self.stage(time_s).clone();
                    setting.stage.mazes.insert(name, rows.into());
                    self.settings.push((time_s, setting));
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn stage(&self, time_s: f64) -> &Setting {
        let (_, setting) = until(&self.settings, time_s).last().unwrap_or(&self.settings[0]);
        setting
    }

    pub fn recent(&self, time_s: f64) -> impl Iterator<Item = Verdict> {
        let verdicts = until(&self.verdicts, time_s);
        verdicts[verdicts.len().saturating_sub(RECENT_VERDICTS)..].iter().map(|&(_, verdict)| verdict)
    }

    /// Whether the scores in `status`, which are of the whole run, may be of play that is not in the recording.
    pub fn may_count_earlier_play(&self) -> bool {
        self.began_in_mid_run != Some(false)
    }

    /// From junction to junction or, in a task that has none, from scene to scene.
    pub fn steps(&self, time_s: f64) -> Steps {
        let (name, times_s) =
            if self.predictions_s.is_empty() { ("Step", &self.scenes_s) } else { ("Junction", &self.predictions_s) };
        let stop = |place: usize| Some(stop_s(*times_s.get(place)?, times_s.get(place + 1).copied()));
        let seen = times_s.partition_point(|&came_s| came_s <= time_s);
        let previous_s = (0..seen).rev().filter_map(stop).find(|&stop_s| stop_s < time_s);
        Steps { name, previous_s, next_s: stop(seen) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_reach_predictions_that_came_within_one_millisecond() {
        let predictions_s = vec![0.0101, 0.010_25, 0.010_250_4, 0.011, 65.000_000_001];
        let index = Index { predictions_s, ..Index::default() };
        let stops_s: Vec<_> = std::iter::successors(index.steps(0.0).next_s, |&s| index.steps(s).next_s).collect();
        assert_eq!(stops_s, [0.0101, 0.010_25, 0.0103, 0.011, 65.001]);
        let back_s = std::iter::successors(index.steps(99.0).previous_s, |&s| index.steps(s).previous_s);
        assert!(back_s.eq(stops_s.into_iter().rev()));
    }
}
