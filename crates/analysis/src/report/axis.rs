//! A chart's axis: its scale, and round ticks that span the data.

/// The step between ticks is the least round number that cuts the data into no more parts than this.
const MOST_STEPS: f64 = 6.0;
/// Places this close count as one.
const ROUNDING_ERROR: f64 = 1e-9;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    Log,
}

impl Scale {
    /// Where a value lies on the axis. Places are evenly spaced on the page.
    pub(super) fn place(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log => value.log10(),
        }
    }

    /// The least round step that is no shorter than `rough`.
    fn round_step(self, rough: f64) -> f64 {
        if self == Self::Log {
            return rough.ceil();
        }
        let decade = 10_f64.powf(rough.log10().floor());
        let factor = [1.0, 2.0, 5.0].into_iter().find(|&factor| decade * factor >= rough);
        decade * factor.unwrap_or(10.0)
    }

    /// Has just enough decimals to tell ticks apart.
    fn label(self, place: f64, step: f64) -> String {
        let (value, last_digit_power) = match self {
            Self::Linear => (place, step.log10()),
            Self::Log => (10_f64.powf(place), place),
        };
        let decimals = (-last_digit_power).ceil().max(0.0) as usize;
        format!("{value:.decimals$}")
    }
}

pub(super) struct Tick {
    pub place: f64,
    pub label: String,
}

pub(super) struct Axis {
    pub ticks: Vec<Tick>,
}

impl Axis {
    pub fn spanning(places: impl Iterator<Item = f64>, scale: Scale) -> Self {
        let [low, high] = span(places);
        let step = scale.round_step((high - low) / MOST_STEPS);
        let first = (low / step + ROUNDING_ERROR).floor() as i64;
        let last = (high / step - ROUNDING_ERROR).ceil() as i64;
        let mut ticks = Vec::new();
        for index in first..=last {
            let place = index as f64 * step;
            ticks.push(Tick { place, label: scale.label(place, step) });
        }
        Self { ticks }
    }

    /// From 0 at the first tick to 1 at the last.
    pub fn share(&self, place: f64) -> f64 {
        let first = self.ticks[0].place;
        let last = self.ticks[self.ticks.len() - 1].place;
        (place - first) / (last - first)
    }
}

/// The least and the greatest of `places`, which are moved apart if they are one.
fn span(mut places: impl Iterator<Item = f64>) -> [f64; 2] {
    let Some(first) = places.next() else { return [0.0, 1.0] };
    let mut low = first;
    let mut high = first;
    for place in places {
        low = low.min(place);
        high = high.max(place);
    }
    if high - low < ROUNDING_ERROR { [low - 0.5, high + 0.5] } else { [low, high] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_span_the_data() {
        let labels = |scale: Scale, values: &[f64]| {
            let axis = Axis::spanning(values.iter().map(|&value| scale.place(value)), scale);
            let labels: Vec<String> = axis.ticks.into_iter().map(|tick| tick.label).collect();
            labels.join(" ")
        };
        assert_eq!(labels(Scale::Linear, &[0.03, 0.97]), "0.0 0.2 0.4 0.6 0.8 1.0");
        assert_eq!(labels(Scale::Linear, &[-120.0, 130.0]), "-150 -100 -50 0 50 100 150");
        assert_eq!(labels(Scale::Log, &[0.5, 900.0]), "0.1 1 10 100 1000");
        assert_eq!(labels(Scale::Linear, &[]), labels(Scale::Linear, &[0.5]));
    }
}
