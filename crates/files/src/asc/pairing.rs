//! Works out which of an ASC file's trials is which of a log's.
//!
//! Names settle it where the messages have them. Otherwise order does, and lengths check it: the
//! lab's logs are sorted as text, so their order is not that of play, and they may leave trials out.

use anyhow::{Result, bail, ensure};

use super::trials::Trial;

/// A log keeps one frame in 25, so its trial may end this many frames from the tracker's.
const SLACK: i64 = 50;

pub struct LogTrial {
    pub name: String,
    pub first_frame: i64,
    pub last_frame: i64,
}

impl LogTrial {
    /// `10-2` names `10-2-Omega-05-Sep-2019-1.csv`.
    fn is_named(&self, name: &str) -> bool {
        self.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.']))
    }

    fn misfit(&self, trial: &Trial) -> i64 {
        (self.last_frame - trial.last_frame).abs()
    }

    /// Whether the tracker's trial was over too soon to be this one.
    fn outlasts(&self, trial: &Trial) -> bool {
        let frames = self.last_frame - self.first_frame - SLACK;
        self.last_frame > trial.last_frame + SLACK && trial.seconds.is_some_and(|s| s / trial.frame_s < frames as f64)
    }
}

/// For each of the log's trials, its place among the tracker's.
pub fn pair(log: &[LogTrial], tracker: &[Trial]) -> Result<Vec<Option<usize>>> {
    let places = match tracker.iter().any(|trial| trial.name.is_some()) {
        true => by_name(log, tracker)?,
        false => by_order(log, tracker)?.into_iter().map(Some).collect(),
    };
    let pairs = || log.iter().zip(&places).filter_map(|(ours, &place)| Some((ours, &tracker[place?])));
    let describe = |(ours, theirs): (&LogTrial, &Trial)| {
        format!(
            "the log's trial {:?} ends at frame {}, and the tracker's (line {}) at frame {}",
            ours.name, ours.last_frame, theirs.line, theirs.last_frame
        )
    };
    if let Some(pair) = pairs().find(|(ours, theirs)| ours.outlasts(theirs)) {
        bail!("{}; are the files from one session?", describe(pair));
    }
    if let Some(pair) = pairs().find(|(ours, theirs)| ours.misfit(theirs) > SLACK) {
        tracing::warn!("{}; check that the files are from one session", describe(pair));
    }
    Ok(places)
}

fn by_name(log: &[LogTrial], tracker: &[Trial]) -> Result<Vec<Option<usize>>> {
    let mut places = vec![None; log.len()];
    for (place, Trial { name, line, .. }) in tracker.iter().enumerate() {
        let Some(name) = name else { continue };
        let mut named = (0..log.len()).filter(|&index| log[index].is_named(name));
        let Some(index) = named.next() else { continue };
        ensure!(named.next().is_none(), "line {line}: {name:?} names several of the log's trials");
        ensure!(places[index].replace(place).is_none(), "line {line}: a second trial is named {name:?}");
    }
    let unmatched: Vec<_> = log.iter().zip(&places).filter(|(_, place)| place.is_none()).collect();
    if let Some((first, _)) = unmatched.first() {
        let example = tracker.iter().find_map(|trial| trial.name.as_deref()).unwrap_or_default();
        ensure!(unmatched.len() < log.len(), "no trial names agree: one has {example:?}, the log {:?}", first.name);
        tracing::warn!("{} of the log's trials get no gaze, the first being {:?}", unmatched.len(), first.name);
    }
    Ok(places)
}

fn by_order(log: &[LogTrial], tracker: &[Trial]) -> Result<Vec<usize>> {
    let listed: Vec<usize> = (0..log.len()).collect();
    let mut played = listed.clone();
    played.sort_by_cached_key(|&index| {
        log[index].name.split('-').take(2).map_while(|number| number.parse().ok()).collect::<Vec<u64>>()
    });
    let arrange = |order: Vec<usize>| {
        let trials: Vec<_> = order.iter().map(|&index| &log[index]).collect();
        let found = if log.len() == tracker.len() { (0..log.len()).collect() } else { by_length(&trials, tracker)? };
        let mut places = vec![0; log.len()];
        order.into_iter().zip(found).for_each(|(index, place)| places[index] = place);
        Some(places)
    };
    let misfit = |places: &Vec<usize>| log.iter().zip(places).map(|(ours, &at)| ours.misfit(&tracker[at])).sum::<i64>();
    let Some(places) = [played, listed].into_iter().filter_map(arrange).min_by_key(misfit) else {
        bail!(
            "the log has {} trials and the tracker {}, and their lengths do not tell which is which; cut both to the \
            same trials, or have the task name each trial in its message and capture that with --asc-trial",
            log.len(),
            tracker.len()
        );
    };
    Ok(places)
}

/// The log's trials among more of the tracker's, if only one choice fits: the earliest is also the latest.
fn by_length(log: &[&LogTrial], tracker: &[Trial]) -> Option<Vec<usize>> {
    let (mut forward, mut backward) = (0..tracker.len(), 0..tracker.len());
    let fits = |ours: &LogTrial, place: usize| ours.misfit(&tracker[place]) <= SLACK;
    let earliest: Vec<_> = log.iter().map(|ours| forward.find(|&place| fits(ours, place))).collect::<Option<_>>()?;
    let latest = log.iter().rev().map(|ours| backward.rfind(|&place| fits(ours, place)));
    latest.eq(earliest.iter().rev().copied().map(Some)).then_some(earliest)
}
