//! Places that are not pixels on the screen, be they of gaze or of objects.
//!
//! Each mistake puts nearly every place in a region of its own, so the check counts the places in each region.

use std::collections::VecDeque;

use outlook::Display;
use units::Pixel;

/// The spot checks that are judged: 20 s, of which a look away or an entrance from off the screen is a small part.
const JUDGED: usize = 100;
const LEAST_JUDGED: usize = 75;
/// Nothing stays in the screen's very corner by chance, so 3 s are enough to show a wrong unit.
const LEAST_JUDGED_FOR_UNITS: usize = 15;
/// Shares of the screen run from 0 or −1 to 1, and a little beyond.
const LARGEST_SHARE: f64 = 1.5;
/// Degrees, from the corner or the centre, are no larger than this, nor than this share of the screen's pixels.
const LARGEST_DEG: f64 = 60.0;
const CORNER_SHARE: f64 = 0.1;
/// Counted from the centre, a place is at most half the screen from 0. This leaves a margin.
const CENTRED_SHARE: f64 = 0.55;
const NEARLY_ALL: f64 = 0.9;
/// Counted from the centre, half of all places are off the screen even if they lie along one axis.
const CENTRED_OFF_SCREEN: f64 = 0.3;
const MOSTLY: f64 = 0.6;

#[derive(Clone, Copy)]
pub enum Misplacement {
    Shares,
    Degrees,
    Centred,
    OffScreen,
}

/// How many of one spot check's places there were, and how many were in each region.
#[derive(Default)]
struct Counts {
    all: f64,
    like_shares: f64,
    like_degrees: f64,
    like_centred: f64,
    off_screen: f64,
}

#[derive(Default)]
pub struct Places {
    /// Newest first. A spot check with no place is left out.
    checks: VecDeque<Counts>,
    /// To show the experimenter.
    last: Option<Pixel>,
    last_off_screen: Option<Pixel>,
}

impl Places {
    pub fn observe(&mut self, places: impl IntoIterator<Item = Pixel>, display: &Display) {
        let [width, height] = display.size_px;
        let mut counts = Counts::default();
        for place @ Pixel(x, y) in places {
            let largest = x.abs().max(y.abs());
            let largest_share = (x / width).abs().max((y / height).abs());
            counts.all += 1.0;
            counts.like_shares += f64::from(largest <= LARGEST_SHARE);
            counts.like_degrees += f64::from(largest <= LARGEST_DEG && largest_share <= CORNER_SHARE);
            counts.like_centred += f64::from(largest_share <= CENTRED_SHARE);
            self.last = Some(place);
            if !display.contains(place) {
                counts.off_screen += 1.0;
                self.last_off_screen = Some(place);
            }
        }
        if counts.all > 0.0 {
            self.checks.truncate(JUDGED - 1);
            self.checks.push_front(counts);
        }
    }

    /// The mistake, with a place that shows it.
    pub fn fault(&self) -> Option<(Misplacement, Pixel)> {
        if self.checks.len() < LEAST_JUDGED_FOR_UNITS {
            return None;
        }
        if self.share(|counts| counts.like_shares) > NEARLY_ALL {
            return Some((Misplacement::Shares, self.last?));
        }
        if self.share(|counts| counts.like_degrees) > NEARLY_ALL {
            return Some((Misplacement::Degrees, self.last?));
        }
        if self.checks.len() < LEAST_JUDGED {
            return None;
        }
        let off_screen = self.share(|counts| counts.off_screen);
        if off_screen > CENTRED_OFF_SCREEN && self.share(|counts| counts.like_centred) > NEARLY_ALL {
            return Some((Misplacement::Centred, self.last_off_screen?));
        }
        if off_screen > MOSTLY {
            return Some((Misplacement::OffScreen, self.last_off_screen?));
        }
        None
    }

    /// The mean, over the spot checks, of the share of places that are in a region.
    fn share(&self, in_region: impl Fn(&Counts) -> f64) -> f64 {
        let sum: f64 = self.checks.iter().map(|counts| in_region(counts) / counts.all).sum();
        sum / self.checks.len() as f64
    }
}
