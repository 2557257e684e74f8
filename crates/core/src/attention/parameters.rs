//! What `gazecast fit` learns about a player: the parameters file.

mod hashes;

use anyhow::{Result, ensure};
use gaze::DriftParameters;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

pub use self::hashes::ModelHashError;
use self::hashes::ModelHashes;
use super::{ForecastParameters, TargetRules};

/// A warning names a model by this many digits of its hash.
const SHOWN_DIGITS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    pub format: u32,
    /// The forecast weighs the network's outputs, so it suits only these models. Older files name none.
    #[serde(default, skip_serializing_if = "ModelHashes::is_unknown")]
    model_sha256: ModelHashes,
    pub filter: filter::Parameters,
    /// How the filter's attention shows in looking times.
    pub looking: filter::Link,
    pub targets: TargetRules,
    pub drift: DriftParameters,
    pub forecast: ForecastParameters,
    /// The simpler forecasts that `eval` compares with. Only it reads them.
    #[serde(default, skip_serializing)]
    rivals: IgnoredAny,
}

impl Parameters {
    pub const FORMAT: u32 = 1;

    /// Where every fit starts, whatever was shipped.
    pub const START: Self = Self {
        format: Self::FORMAT,
        model_sha256: ModelHashes::UNKNOWN,
        filter: filter::Parameters::CONTROL,
        looking: filter::Link::PAPER,
        targets: TargetRules { near_steps: 5, pacman_chosen: true },
        drift: DriftParameters { lead: 0.8, memory_s: 20.0, warp: 0.3 },
        forecast: ForecastParameters::START,
        rivals: IgnoredAny,
    };

    pub fn with_forecast(&self, forecast: ForecastParameters) -> Self {
        Self { forecast, ..*self }
    }

    pub fn without_warp(&self) -> Self {
        Self { drift: DriftParameters { warp: 0.0, ..self.drift }, ..*self }
    }

    /// These parameters, marked as suiting the models with these SHA-256 hashes.
    pub fn fitted_with<'a>(&self, model_hashes: impl IntoIterator<Item = &'a str>) -> Result<Self, ModelHashError> {
        let model_sha256 = ModelHashes::new(model_hashes)?;
        Ok(Self { model_sha256, ..*self })
    }

    /// A warning, if these parameters are known to have been fitted for another model.
    pub fn model_warning(&self, model_name: &str, model_sha256: &str) -> Option<String> {
        let fitted = self.model_sha256.texts();
        if fitted.is_empty() || fitted.iter().any(|hash| hash == model_sha256) {
            return None;
        }
        let shortened: Vec<&str> = fitted.iter().map(|hash| &hash[..SHOWN_DIGITS]).collect();
        let fitted_for = shortened.join(", ");
        Some(format!(
            "the parameters were fitted for another model (SHA-256 {fitted_for}) than {model_name} \
             ({model_sha256:.SHOWN_DIGITS$}), so the forecast may be miscalibrated; \
             run `gazecast fit` with this model, and give its file with --parameters"
        ))
    }

    pub fn check(&self) -> Result<()> {
        self.filter.check()?;
        let filter::Link { mu, epsilon } = self.looking;
        ensure!(
            (0.0..=20.0).contains(&mu) && (0.01..=20.0).contains(&epsilon),
            "looking.mu and looking.epsilon must be positive and at most 20"
        );
        ensure!(
            self.drift.lead.abs() <= 10.0 && self.drift.memory_s >= 1.0,
            "drift.lead must be within 10 tiles, and drift.memory_s at least 1"
        );
        ensure!((0.0..=5.0).contains(&self.drift.warp), "drift.warp must be from 0 to 5");
        ensure!(
            self.forecast.to_vec().iter().all(|value| value.abs() <= 20.0),
            "every forecast parameter must be from -20 to 20"
        );
        Ok(())
    }
}
