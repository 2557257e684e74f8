//! Faults of time: a wrong unit, a stamp that stands still, and gaze that is not on the frames' clock.

use gaze::{Batch, Clocks, MOST_REPEATS};
use units::{Arrival, GameTime, Point, TrackerTime};

use super::PAUSE_S;
use super::pace::{Pace, unit_at};
use super::shown::{Shown, Topic};

/// Frames that step by less than this are in seconds, even when a file is played a thousand times too fast.
const LONGEST_FRAME_STEP_S: f64 = 2.0;
/// `frame.t` stands still when Pac-Man has moved this many times under one stamp.
const MOVES_UNDER_ONE_STAMP: u32 = 3;
/// Objects move on every frame, and a coarse clock may give a few frames of a fast display one stamp.
const OBJECT_MOVES_UNDER_ONE_STAMP: u32 = 8;
/// `gaze.t` stands still when messages have kept coming for this long with one stamp.
const STILL_S: f64 = 1.0;
/// Over that time, no more than this many repeats may be chance.
const CHANCE_REPEATS: u32 = 2;
/// As a frame comes, the newest gaze is normally this near its time: a batch behind, or a late frame ahead.
const USUAL_LEAD_S: std::ops::Range<f64> = -0.5..0.25;
/// An unusual lead is reported once it has lasted for either of these: real seconds, or seconds of play.
const LASTING_S: f64 = 1.5;
const LASTING_PLAY_S: f64 = 10.0;
/// A pair is this far from its stream's newest stamp only if it was read from another clock.
const OTHER_CLOCK_S: f64 = 1.0;
/// A pair no longer holds when the clocks have moved this far apart since.
const MOVED_S: f64 = 0.05;
/// Crystals that differ by 50 parts in a million are 15 ms apart after this long.
const OLD_PAIR_S: f64 = 300.0;

/// A run of frames at which gaze was far from their time.
struct Gap {
    /// The newest gaze's time less the frame's.
    lead_s: f64,
    since: Arrival,
    since_played_s: f64,
    has_lasted: bool,
}

#[derive(Clone, Copy)]
struct LastFrame {
    t: GameTime,
    pose: Point,
    came: Arrival,
}

/// A stream's stamp as it was sent, in whatever unit, and when it first came.
#[derive(Clone, Copy)]
struct Stamp {
    value: f64,
    came: Arrival,
}

impl Stamp {
    /// What its clock read at another moment, if that clock is in seconds.
    fn reading_at(self, moment: Arrival) -> f64 {
        self.value - (self.came.seconds() - moment.seconds())
    }
}

/// The newest `sync` message.
struct LastPair {
    game_t: GameTime,
    tracker_t: TrackerTime,
    arrival: Arrival,
    /// What `Clocks::sync_less_arrival` first gave after it.
    first_difference_s: Option<f64>,
}

#[derive(Default)]
pub struct Stamps {
    topic: Topic,
    frame_pace: Pace,
    last_frame: Option<LastFrame>,
    frame_step_s: f64,
    moves_under_stamp: u32,
    /// Since when play has gone on with no change of stamp.
    still_since: Option<Arrival>,

    gaze_pace: Pace,
    newest_gaze_stamp: Option<Stamp>,
    gaze_repeats: u32,
    gaze_is_still: bool,
    gaze_is_in_game_time: bool,
    first_gaze: Option<Arrival>,
    has_gaze_since_frame: bool,

    pair: Option<LastPair>,
    gap: Option<Gap>,
}

impl Stamps {
    pub fn observe_frame(&mut self, now: Arrival, frame: &Shown, newest_gaze: Option<GameTime>, played_s: f64) {
        let has_new_gaze = std::mem::take(&mut self.has_gaze_since_frame);
        self.topic = frame.topic;
        let this = LastFrame { t: frame.t, pose: frame.pose, came: now };
        let Some(last) = self.last_frame.replace(this) else { return };
        let is_still_in_play = frame.t == last.t && frame.is_playing;
        self.still_since = is_still_in_play.then(|| self.still_since.unwrap_or(now));
        if frame.t == last.t {
            // Objects may be animated through a pause.
            let counts = frame.is_playing || frame.topic == Topic::Frame;
            self.moves_under_stamp += u32::from(counts && frame.pose != last.pose);
        } else {
            self.moves_under_stamp = 0;
            self.frame_step_s = frame.t - last.t;
        }
        // A game may stop its clock while nothing moves.
        if !frame.is_playing || frame.t == last.t {
            self.frame_pace.interrupt();
            return;
        }
        self.frame_pace.observe(frame.t.0, now);
        if has_new_gaze && let Some(newest_gaze) = newest_gaze {
            self.observe_lead(newest_gaze - frame.t, now, played_s);
        }
    }

    fn observe_lead(&mut self, lead_s: f64, now: Arrival, played_s: f64) {
        if USUAL_LEAD_S.contains(&lead_s) {
            self.gap = None;
            return;
        }
        let gap = self.gap.get_or_insert(Gap { lead_s, since: now, since_played_s: played_s, has_lasted: false });
        gap.lead_s = lead_s;
        gap.has_lasted = now.since(gap.since) > LASTING_S || played_s - gap.since_played_s > LASTING_PLAY_S;
    }

    pub fn observe_gaze(&mut self, now: Arrival, gaze: &Batch) {
        self.first_gaze.get_or_insert(now);
        self.has_gaze_since_frame = true;
        self.gaze_is_in_game_time = gaze.in_game_time;
        for sample in &gaze.samples {
            if self.newest_gaze_stamp.is_some_and(|stamp| stamp.value == sample.t) {
                self.gaze_repeats = self.gaze_repeats.saturating_add(1);
            } else {
                self.newest_gaze_stamp = Some(Stamp { value: sample.t, came: now });
                self.gaze_repeats = 0;
            }
        }
        let Some(stamp) = self.newest_gaze_stamp else { return };
        let has_stood_for_long = self.gaze_repeats > CHANCE_REPEATS && now.since(stamp.came) > STILL_S;
        self.gaze_is_still = self.gaze_repeats > MOST_REPEATS || has_stood_for_long;
        self.gaze_pace.observe(stamp.value, now);
    }

    pub fn observe_sync(&mut self, arrival: Arrival, game_t: GameTime, tracker_t: TrackerTime) {
        // The same pair, sent again, is no newer.
        if self.pair.as_ref().is_none_or(|pair| pair.game_t != game_t || pair.tracker_t != tracker_t) {
            self.pair = Some(LastPair { game_t, tracker_t, arrival, first_difference_s: None });
        }
    }

    pub fn frame_fault(&self) -> Option<String> {
        let key = self.topic.stamp_key();
        if let Some(meanwhile) = self.what_outlasts_a_stamp() {
            return Some(format!("{key} stands still while {meanwhile}: read the clock for each frame, as a double"));
        }
        if self.frame_step_s > LONGEST_FRAME_STEP_S
            && let Some(wrong_unit) = self.frame_pace.wrong_unit(key)
        {
            return Some(wrong_unit);
        }
        self.frame_pace.out_of_step(key, &self.gaze_pace)
    }

    fn what_outlasts_a_stamp(&self) -> Option<&'static str> {
        let newest = self.last_frame?;
        // A display of still things shows nothing, unless its clock has never run at all.
        let has_never_run = self.frame_step_s == 0.0;
        let still_s = self.still_since.map_or(0.0, |since| newest.came.since(since));
        match self.topic {
            Topic::Frame if self.moves_under_stamp >= MOVES_UNDER_ONE_STAMP => Some("Pac-Man moves"),
            Topic::Objects if self.moves_under_stamp >= OBJECT_MOVES_UNDER_ONE_STAMP => Some("the objects move"),
            Topic::Objects if has_never_run && still_s > PAUSE_S => Some("play goes on"),
            _ => None,
        }
    }

    pub fn gaze_fault(&self) -> Option<String> {
        if self.gaze_is_still {
            return Some("gaze.t stands still: send each sample's own time, as a double".into());
        }
        // Both streams run fast together when a file is played fast.
        if self.gaze_pace.keeps_up_with(&self.frame_pace) && self.frame_step_s <= LONGEST_FRAME_STEP_S {
            return None;
        }
        self.gaze_pace.wrong_unit("gaze.t").or_else(|| self.gaze_pace.out_of_step("gaze.t", &self.frame_pace))
    }

    /// Whatever keeps gaze from the right place on the game's clock.
    pub fn clock_fault(&mut self, now: Arrival, clocks: &Clocks) -> Option<String> {
        let gaze_stamp = self.newest_gaze_stamp?;
        let uses_pairs = !self.gaze_is_in_game_time && clocks.is_synced();
        if let Some(gap) = &self.gap
            && gap.has_lasted
        {
            let side = if gap.lead_s > 0.0 { "ahead of" } else { "behind" };
            let cause = self.cause_of_gap(uses_pairs);
            return Some(format!("gaze is {:.2} s {side} the frames: {cause}", gap.lead_s.abs()));
        }
        if uses_pairs {
            return self.old_pair(clocks);
        }
        let is_unplaced = !self.gaze_is_in_game_time && clocks.to_game(TrackerTime(gaze_stamp.value)).is_none();
        let has_waited = self.first_gaze.is_some_and(|first| now.since(first) > PAUSE_S);
        if is_unplaced && has_waited {
            return Some("gaze cannot be put in game time until a frame or a sync pair comes".into());
        }
        None
    }

    fn cause_of_gap(&self, uses_pairs: bool) -> String {
        if uses_pairs && let Some(pair) = &self.pair {
            return self.what_is_wrong_with(pair);
        }
        if self.gaze_is_in_game_time {
            return format!(
                "its clock is \"game\", so gaze.t must be read from {}'s clock and both sent at once; \
                 if it is the tracker's, say clock \"tracker\"",
                self.topic.stamp_key()
            );
        }
        "the two arrive too unevenly to be matched: send sync pairs".into()
    }

    /// Compares each side of the pair with what its stream's clock read when the pair came.
    fn what_is_wrong_with(&self, pair: &LastPair) -> String {
        let frame_stamp = self.last_frame.map(|last| Stamp { value: last.t.0, came: last.came });
        let sides = [
            ("sync.game_t", pair.game_t.0, self.topic.stamp_key(), frame_stamp),
            ("sync.tracker_t", pair.tracker_t.0, "gaze.t", self.newest_gaze_stamp),
        ];
        for (pair_key, sent, stream_key, stamp) in sides {
            let Some(stamp) = stamp else { continue };
            let reading = stamp.reading_at(pair.arrival);
            if (sent - reading).abs() > OTHER_CLOCK_S {
                let advice = match unit_at(sent / reading) {
                    Some(unit) => format!("send seconds, not {unit}"),
                    None => "read both from one clock in seconds, and send a new sync pair every second".into(),
                };
                return format!("{pair_key} was {sent:.1} when {stream_key} was {reading:.1}; {advice}");
            }
        }
        "the sync pair is old or wrong; read game_t and tracker_t at one moment, and send them every second".into()
    }

    fn old_pair(&mut self, clocks: &Clocks) -> Option<String> {
        const ADVICE: &str = "send a sync pair every second";
        let frame_t = self.last_frame?.t;
        let pair = self.pair.as_mut()?;
        // Arrivals say how the clocks stand only when both streams come in real time.
        let is_live = self.frame_pace.is_real_time() && self.gaze_pace.is_real_time();
        if is_live && let Some(difference_s) = clocks.sync_less_arrival_s() {
            let first_difference_s = *pair.first_difference_s.get_or_insert(difference_s);
            let moved_s = (difference_s - first_difference_s).abs();
            if moved_s > MOVED_S {
                return Some(format!("the clocks have moved {moved_s:.2} s apart since the last sync pair: {ADVICE}"));
            }
        }
        let age_s = frame_t - pair.game_t;
        if age_s > OLD_PAIR_S {
            return Some(format!("the last sync pair is {age_s:.0} s old, and clocks drift: {ADVICE}"));
        }
        None
    }
}
