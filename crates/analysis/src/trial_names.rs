//! A choice of trials by their labels, which keeps clips or levels apart in a fit and in a score.

use serde::Deserialize;
use units::Label;

/// Each name is a whole label, or the start of one followed by `*`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct TrialNames(pub Vec<String>);

impl TrialNames {
    pub fn contains(&self, trial: &Label) -> bool {
        let label = trial.to_string();
        self.0.iter().any(|name| match name.strip_suffix('*') {
            Some(start) => label.starts_with(start),
            None => label == *name,
        })
    }
}
