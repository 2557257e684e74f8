//! Works out which of an ASC file's trials is which of a log's.
//!
//! Names settle it where the messages have them. Otherwise order does, and lengths check it: the
//! lab's logs are sorted as text, so their order is not that of play, and they may leave trials out.

use anyhow::{Result, bail, ensure};

use super::trials::Trial;

/// A log keeps one frame in 25, so its trial may end this many frames from the tracker's.
const SLACK_FRAMES: i64 = 50;

pub struct LogTrial {
    pub name: String,
    pub first_frame: i64,
    pub last_frame: i64,
}

impl LogTrial {
    /// `10-2` names `10-2-Omega-05-Sep-2019-1.csv`.
    fn is_named(&self, name: &str) -> bool {
        let Some(rest) = self.name.strip_prefix(name) else { return false };
        rest.is_empty() || rest.starts_with(['-', '.'])
    }

    /// The game's number and the trial's, which lead the name and sort in the order of play.
    fn leading_numbers(&self) -> Vec<u64> {
        self.name.split('-').take(2).map_while(|number| number.parse().ok()).collect()
    }

    /// How far apart the two trials end.
    fn misfit_frames(&self, tracked: &Trial) -> i64 {
        (self.last_frame - tracked.last_frame).abs()
    }

    fn fits(&self, tracked: &Trial) -> bool {
        self.misfit_frames(tracked) <= SLACK_FRAMES
    }

    /// Whether the tracker's trial was over too soon to be this one.
    fn outlasts(&self, tracked: &Trial) -> bool {
        let Some(duration_s) = tracked.duration_s else { return false };
        let ends_later = self.last_frame > tracked.last_frame + SLACK_FRAMES;
        let frames_needed = self.last_frame - self.first_frame - SLACK_FRAMES;
        let frames_possible = duration_s / tracked.frame_s;
        ends_later && frames_possible < frames_needed as f64
    }

    fn describe_misfit(&self, tracked: &Trial) -> String {
        format!(
            "the log's trial {:?} ends at frame {}, and the tracker's (line {}) at frame {}",
            self.name, self.last_frame, tracked.line, tracked.last_frame
        )
    }
}

/// For each of the log's trials, its place among the tracker's.
pub fn pair(log: &[LogTrial], tracker: &[Trial]) -> Result<Vec<Option<usize>>> {
    let has_names = tracker.iter().any(|trial| trial.name.is_some());
    let places =
        if has_names { by_name(log, tracker)? } else { by_order(log, tracker)?.into_iter().map(Some).collect() };

    let mut pairs = Vec::new();
    for (logged, &place) in log.iter().zip(&places) {
        if let Some(place) = place {
            pairs.push((logged, &tracker[place]));
        }
    }
    if let Some((logged, tracked)) = pairs.iter().find(|(logged, tracked)| logged.outlasts(tracked)) {
        bail!("{}; are the files from one session?", logged.describe_misfit(tracked));
    }
    if let Some((logged, tracked)) = pairs.iter().find(|(logged, tracked)| !logged.fits(tracked)) {
        tracing::warn!("{}; check that the files are from one session", logged.describe_misfit(tracked));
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
        ensure!(places[index].is_none(), "line {line}: a second trial is named {name:?}");
        places[index] = Some(place);
    }
    let unmatched: Vec<_> = log.iter().zip(&places).filter(|(_, place)| place.is_none()).collect();
    if let Some((first, _)) = unmatched.first() {
        let example = tracker.iter().find_map(|trial| trial.name.as_deref()).unwrap_or_default();
        ensure!(unmatched.len() < log.len(), "no trial names agree: one has {example:?}, the log {:?}", first.name);
        tracing::warn!("{} of the log's trials get no gaze, the first being {:?}", unmatched.len(), first.name);
    }
    Ok(places)
}

/// Tries the order that the log's names suggest and the order of its rows, and keeps the one whose lengths fit best.
fn by_order(log: &[LogTrial], tracker: &[Trial]) -> Result<Vec<usize>> {
    let as_listed: Vec<usize> = (0..log.len()).collect();
    let mut as_numbered = as_listed.clone();
    as_numbered.sort_by_cached_key(|&index| log[index].leading_numbers());

    let candidates = [as_numbered, as_listed].into_iter().filter_map(|order| places_if_played_in(&order, log, tracker));
    let best = candidates.min_by_key(|places| total_misfit_frames(places, log, tracker));
    let Some(places) = best else {
        bail!(
            "the log has {} trials and the tracker {}, and their lengths do not tell which is which; cut both to the \
            same trials, or have the task name each trial in its message and capture that with --asc-trial",
            log.len(),
            tracker.len()
        );
    };
    Ok(places)
}

/// Each trial's place among the tracker's, supposing that the log's were played in `order`.
fn places_if_played_in(order: &[usize], log: &[LogTrial], tracker: &[Trial]) -> Option<Vec<usize>> {
    let places_as_played = if log.len() == tracker.len() {
        (0..log.len()).collect()
    } else {
        let played: Vec<_> = order.iter().map(|&index| &log[index]).collect();
        by_length(&played, tracker)?
    };
    let mut places = vec![0; log.len()];
    for (&index, place) in order.iter().zip(places_as_played) {
        places[index] = place;
    }
    Some(places)
}

fn total_misfit_frames(places: &[usize], log: &[LogTrial], tracker: &[Trial]) -> i64 {
    log.iter().zip(places).map(|(logged, &place)| logged.misfit_frames(&tracker[place])).sum()
}

/// The log's trials among more of the tracker's, if only one choice fits: the earliest is also the latest.
fn by_length(log: &[&LogTrial], tracker: &[Trial]) -> Option<Vec<usize>> {
    let mut earliest = Vec::new();
    let mut unused = 0..tracker.len();
    for logged in log {
        earliest.push(unused.find(|&place| logged.fits(&tracker[place]))?);
    }

    let mut latest = Vec::new();
    let mut unused = 0..tracker.len();
    for logged in log.iter().rev() {
        latest.push(unused.rfind(|&place| logged.fits(&tracker[place]))?);
    }
    latest.reverse();

    (earliest == latest).then_some(earliest)
}
