//! What one file is played with, and where each part came from, in the words of a report.

use std::path::Path;

use anyhow::Result;
use files::config::{Config, Outlooks, default_settings};
use files::session::{Recorded, is_recording};
use files::{models, parameters};
use predictor::Settings;
use vit::Model;

use super::provenance::Fact;

/// A model is named by this many digits of its hash.
const SHOWN_DIGITS: usize = 12;

pub struct Setup<'a> {
    config: &'a Config,
    /// What the config and the flags give, over a recording's own or the built-in ones.
    pub settings: Settings,
    /// What the live run had, if the file is a recording.
    recorded: Option<Settings>,
    recorded_network: Option<String>,
}

impl<'a> Setup<'a> {
    pub fn of(config: &'a Config, path: &Path) -> Result<Self> {
        let recording = is_recording(path)?.then(|| Recorded::open(path)).transpose()?;
        let recorded = recording.as_ref().map(Recorded::settings);
        let recorded_network = recording.as_ref().and_then(Recorded::model_identity).map(network_name);
        let own = recorded.clone().unwrap_or_else(default_settings);
        let settings = config.with_outlooks(Outlooks::Always).apply(own)?;
        Ok(Self { config, settings, recorded, recorded_network })
    }

    /// The network of Pac-Man's junctions. One file may go by two names, so only the hashes are compared.
    pub fn model(&self, model: &Model) -> Fact {
        let hash = format!("{:.SHOWN_DIGITS$}", model.sha256());
        let recorded = self.recorded_network.clone().map(|name| Own { is_used: name.contains(&hash), name });
        let name = network_name((model.name(), model.sha256()));
        ("model", with_origin(&name, self.config.model.as_deref(), recorded))
    }

    pub fn parameters(&self) -> Fact {
        let name = |own| {
            let kind = if own == parameters::shipped() { "the built-in set" } else { "a fitted set" };
            format!("{kind} (fingerprint {})", parameters::fingerprint(&own))
        };
        let used = self.settings.parameters;
        let recorded = self.recorded.as_ref().map(|settings| settings.parameters);
        let recorded = recorded.map(|own| Own { name: name(own), is_used: own == used });
        ("parameters", with_origin(&name(used), self.config.parameters.as_deref(), recorded))
    }

    pub fn player(&self) -> Fact {
        let used = self.settings.player.clone().unwrap_or_else(models::shipped_player);
        let recorded = self.recorded.as_ref().and_then(|settings| settings.player.as_ref());
        let recorded = recorded.map(|own| Own { name: quoted(&own.name), is_used: *own == used });
        ("player", with_origin(&quoted(&used.name), self.config.player.as_deref(), recorded))
    }

    pub fn outlook_model(&self) -> Fact {
        let used = self.settings.outlook_model.clone().unwrap_or_else(models::shipped_outlook);
        let recorded = self.recorded.as_ref().and_then(|settings| settings.outlook_model.as_ref());
        let recorded = recorded.map(|own| Own { name: quoted(&own.name), is_used: *own == used });
        ("outlook_model", with_origin(&quoted(&used.name), self.config.outlook_model.as_deref(), recorded))
    }

    pub fn landing_model(&self) -> Fact {
        let used = self.settings.landing_model.clone().unwrap_or_else(models::shipped_landing);
        let recorded = self.recorded.as_ref().and_then(|settings| settings.landing_model.as_ref());
        let recorded = recorded.map(|own| Own { name: quoted(&own.name), is_used: *own == used });
        ("landing_model", with_origin(&quoted(&used.name), self.config.landing_model.as_deref(), recorded))
    }

    /// Bits and degrees mean nothing without it.
    pub fn screen(&self) -> Fact {
        let display = self.settings.display();
        let [width, height] = display.size_px;
        let [across, down] = display.px_per_deg;
        ("screen", format!("{width}×{height} px, at {across:.1}×{down:.1} px a degree"))
    }
}

/// A part that a recording brought.
struct Own {
    name: String,
    is_used: bool,
}

fn quoted(name: &str) -> String {
    format!("{name:?}")
}

fn network_name((name, sha256): (&str, &str)) -> String {
    format!("{name} (SHA-256 {sha256:.SHOWN_DIGITS$})")
}

/// `given` is the file that a flag or the config names.
fn with_origin(name: &str, given: Option<&Path>, recorded: Option<Own>) -> String {
    let origin = match (given, &recorded) {
        (Some(path), _) => format!("from {}", path.display()),
        (None, Some(_)) => "the recording's own".into(),
        (None, None) => "the default".into(),
    };
    match recorded {
        Some(Own { name: own, is_used: false }) => {
            format!("{name}, {origin}. The recording was made with another: {own}")
        }
        _ => format!("{name}, {origin}"),
    }
}
