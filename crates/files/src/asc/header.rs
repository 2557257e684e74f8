//! The lines that open a block of samples: `START`, `PRESCALER`, `SAMPLES` and `EVENTS`.

use units::Pixel;

use super::axes::Axes;
use super::item::Eye;
use super::words::{has_word, number};

/// What the file has said of the samples to come.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub blocks: u64,
    pub eyes: &'static [Eye],
    pub rate_hz: Option<f64>,
    /// `GAZE` for pixels, `HREF` for angles, or `PUPIL` for the camera's own units.
    pub units: Option<&'static str>,
    /// What the written positions have been multiplied by.
    prescaler: Option<f64>,
    /// They are stated before a block starts, and hold until they are stated again.
    pub(super) axes: Option<Axes>,
}

impl Header {
    /// Takes in what one line says.
    pub(super) fn update(&mut self, keyword: &str, rest: &str) {
        match keyword {
            "START" => *self = Self { blocks: self.blocks + 1, axes: self.axes, ..Self::default() },
            "PRESCALER" => {
                let factor = rest.split_whitespace().next().and_then(number);
                self.prescaler = factor.filter(|&factor| factor >= 1.0);
            }
            "SAMPLES" => self.units = ["GAZE", "HREF", "PUPIL"].into_iter().find(|units| has_word(rest, units)),
            // Events may be of other eyes than the samples.
            _ if self.units.is_some() => return,
            _ => {}
        }
        self.rate_hz = stated_rate_hz(rest).or(self.rate_hz);
        self.eyes = stated_eyes(rest).unwrap_or(self.eyes);
    }

    /// The position that a sample's written x and y stand for.
    pub(super) fn position(&self, x: f64, y: f64) -> Pixel {
        let prescaler = self.prescaler.unwrap_or(1.0);
        let at = Pixel(x / prescaler, y / prescaler);
        let is_in_pixels = self.units.is_none_or(|units| units == "GAZE");
        match self.axes {
            Some(axes) if is_in_pixels => axes.upright(at),
            _ => at,
        }
    }
}

fn stated_rate_hz(line: &str) -> Option<f64> {
    let after_keyword = line.split_whitespace().skip_while(|&word| word != "RATE").nth(1)?;
    number(after_keyword).filter(|&rate_hz| rate_hz > 0.0)
}

fn stated_eyes(line: &str) -> Option<&'static [Eye]> {
    match (has_word(line, "LEFT"), has_word(line, "RIGHT")) {
        (true, true) => Some(&[Eye::Left, Eye::Right]),
        (true, false) => Some(&[Eye::Left]),
        (false, true) => Some(&[Eye::Right]),
        (false, false) => None,
    }
}
