//! What is observed on one trial: the subject's choice, its reward, and their looking.

/// The most features that a [`Features`] set holds.
pub const MOST_FEATURES: usize = u64::BITS as usize;

/// A set of features, numbered from 0, with one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(pub(crate) u64);

impl Features {
    pub fn contains(self, feature: usize) -> bool {
        (self.0 >> feature) & 1 == 1
    }
}

impl FromIterator<usize> for Features {
    fn from_iter<I: IntoIterator<Item = usize>>(features: I) -> Self {
        let mut bits = 0;
        for feature in features {
            bits |= 1 << feature;
        }
        Self(bits)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    /// The features of the stimulus that the subject picked.
    pub chosen: Features,
    pub rewarded: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trial {
    /// `None` for a missed trial.
    pub choice: Option<Choice>,
    /// The time spent on each feature, in any unit. Empty or all zero when there was no looking.
    pub looking: Vec<f64>,
}
