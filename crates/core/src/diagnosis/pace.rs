//! How fast a stream's stamps run against real time.

use units::Arrival;

/// The pace is measured over this long, and believed when two such spans in a row agree.
const SPAN_S: f64 = 0.9;
const AGREEMENT: f64 = 1.4;
/// Stamps in other units than seconds: how many times too fast they run, in figures and in words.
const UNITS: [(f64, &str, &str); 3] =
    [(1e3, "a thousand", "milliseconds"), (1e6, "a million", "microseconds"), (1e9, "a billion", "nanoseconds")];

/// Whether two paces are the same, give or take the jitter of arrivals.
pub fn agree(one: f64, other: f64) -> bool {
    one <= other * AGREEMENT && other <= one * AGREEMENT
}

/// The name of the unit that a clock is in, if it runs at this pace.
pub fn unit_at(pace: f64) -> Option<&'static str> {
    UNITS.into_iter().find(|&(factor, ..)| agree(pace, factor)).map(|(.., unit)| unit)
}

#[derive(Default)]
pub struct Pace {
    /// The first stamp of the present span, and when it came.
    first: Option<(f64, Arrival)>,
    last_stamp: f64,
    last_span: Option<f64>,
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
        if self.last_span.is_some_and(|last| agree(last, pace)) {
            self.believed = Some(pace);
        }
        self.last_span = Some(pace);
        self.first = Some((stamp, now));
    }

    /// Drops the present span, as when the clock may rightly have stopped.
    pub fn interrupt(&mut self) {
        self.first = None;
    }

    /// Seconds of stamp for each real second.
    pub fn get(&self) -> Option<f64> {
        self.believed
    }

    pub fn is_real_time(&self) -> bool {
        self.believed.is_some_and(|pace| agree(pace, 1.0))
    }

    /// Names the unit that `key` seems to be in, if that is not seconds.
    pub fn wrong_unit(&self, key: &str) -> Option<String> {
        let pace = self.believed?;
        let (_, times, unit) = UNITS.into_iter().find(|&(factor, ..)| agree(pace, factor))?;
        Some(format!("{key} runs {times} times too fast: send seconds, not {unit}"))
    }

    /// Says so if `key` runs, but not at real time as the `other` stream does.
    pub fn out_of_step(&self, key: &str, other: &Self) -> Option<String> {
        let pace = self.believed.filter(|&pace| pace > 0.0 && other.is_real_time() && !self.is_real_time())?;
        let how = if pace > 1.0 {
            format!("{pace:.1} times too fast")
        } else {
            format!("{:.1} times too slowly", 1.0 / pace)
        };
        Some(format!("{key} runs {how}: send a clock's reading in seconds, not a count or another unit"))
    }
}
