//! What `gazecast fit` learns about a player: the parameters file.

use anyhow::{Result, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{ForecastParameters, LinkParameters};
use crate::filter;
use crate::gaze::DriftParameters;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    pub format: u32,
    pub filter: filter::Parameters,
    pub looking: filter::Link,
    pub targets: LinkParameters,
    pub drift: DriftParameters,
    pub forecast: ForecastParameters,
    /// The simpler forecasts that `eval` compares with. Only it reads them.
    #[serde(default, skip_serializing)]
    rivals: IgnoredAny,
}

impl Parameters {
    const FORMAT: u32 = 1;
    pub const SHIPPED: &str = include_str!("../../models/parameters.toml");

    /// Where every fit starts, whatever was shipped.
    pub const START: Self = Self {
        format: Self::FORMAT,
        filter: filter::Parameters::CONTROL,
        looking: filter::Link::PAPER,
        targets: LinkParameters { near_steps: 5, pacman_chosen: true },
        drift: DriftParameters { lead: 0.8, memory_s: 20.0, warp: 0.3 },
        forecast: ForecastParameters::START,
        rivals: IgnoredAny,
    };

    pub fn shipped() -> Self {
        Self::parse(Self::SHIPPED).expect("the shipped parameters are valid")
    }

    pub fn with_forecast(&self, forecast: ForecastParameters) -> Self {
        Self { forecast, ..*self }
    }

    pub fn without_warp(&self) -> Self {
        Self { drift: DriftParameters { warp: 0.0, ..self.drift }, ..*self }
    }

    pub fn parse(text: &str) -> Result<Self> {
        if let Some(format) = toml::from_str::<toml::Table>(text)?.get("format").and_then(toml::Value::as_integer) {
            ensure!(
                format == i64::from(Self::FORMAT),
                "it has format {format}, and this release reads format {}",
                Self::FORMAT
            );
        }
        let parameters: Self = toml::from_str(text)?;
        parameters.check()?;
        Ok(parameters)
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
