//! How fast a stream's stamps run against real time.
//!
//! A pace is the change in the stamps over the real seconds that it took, so a clock in seconds has a pace of 1.

use units::Arrival;

/// The pace is measured over this long, and believed when two such spans in a row agree.
const SPAN_S: f64 = 0.9;
/// Two paces agree when neither is more than this many times the other.
const AGREEMENT: f64 = 1.4;

/// A unit that stamps may be in by mistake.
struct Unit {
    name: &'static str,
    pace: f64,
    pace_in_words: &'static str,
}

const UNITS: [Unit; 3] = [
    Unit { name: "milliseconds", pace: 1e3, pace_in_words: "a thousand" },
    Unit { name: "microseconds", pace: 1e6, pace_in_words: "a million" },
    Unit { name: "nanoseconds", pace: 1e9, pace_in_words: "a billion" },
];

impl Unit {
    fn at(pace: f64) -> Option<Self> {
        UNITS.into_iter().find(|unit| agree(pace, unit.pace))
    }
}

/// Whether two paces are the same, give or take the jitter of arrivals.
fn agree(one: f64, other: f64) -> bool {
    one <= other * AGREEMENT && other <= one * AGREEMENT
}

/// The name of the unit that a clock is in, if it runs at this pace.
pub fn unit_at(pace: f64) -> Option<&'static str> {
    Unit::at(pace).map(|unit| unit.name)
}

#[derive(Default)]
pub struct Pace {
    /// The first stamp of the present span, and when it came.
    first: Option<(f64, Arrival)>,
    last_stamp: f64,
    last_span_pace: Option<f64>,
    believed: Option<f64>,
}

impl Pace {
    pub fn observe(&mut self, stamp: f64, now: Arrival) {
        if stamp < self.last_stamp {
            self.interrupt();
        }
        self.last_stamp = stamp;
        let (first_stamp, since) = *self.first.get_or_insert((stamp, now));
        let elapsed_s = now.since(since);
        if elapsed_s < SPAN_S {
            return;
        }
        let pace = (stamp - first_stamp) / elapsed_s;
        if self.last_span_pace.is_some_and(|last| agree(last, pace)) {
            self.believed = Some(pace);
        }
        self.last_span_pace = Some(pace);
        self.first = Some((stamp, now));
    }

    /// Drops the present span, as when the clock may rightly have stopped.
    pub fn interrupt(&mut self) {
        self.first = None;
    }

    /// Whether both paces are known, and are the same.
    pub fn keeps_up_with(&self, other: &Self) -> bool {
        match (self.believed, other.believed) {
            (Some(own), Some(other)) => agree(own, other),
            _ => false,
        }
    }

    pub fn is_real_time(&self) -> bool {
        self.believed.is_some_and(|pace| agree(pace, 1.0))
    }

    /// Names the unit that `key` seems to be in, if that is not seconds.
    pub fn wrong_unit(&self, key: &str) -> Option<String> {
        let Unit { name, pace_in_words, .. } = Unit::at(self.believed?)?;
        Some(format!("{key} runs {pace_in_words} times too fast: send seconds, not {name}"))
    }

    /// Says so if `key` runs, but not at real time as the `other` stream does.
    pub fn out_of_step(&self, key: &str, other: &Self) -> Option<String> {
        let pace = self.believed?;
        let is_out_of_step = pace > 0.0 && other.is_real_time() && !self.is_real_time();
        if !is_out_of_step {
            return None;
        }
        let how = if pace > 1.0 {
            format!("{pace:.1} times too fast")
        } else {
            format!("{:.1} times too slowly", 1.0 / pace)
        };
        Some(format!("{key} runs {how}: send a clock's reading in seconds, not a count or another unit"))
    }
}
