//! The parameters file that `gazecast fit` writes, and the one that is built in.

use std::path::Path;

use anyhow::{Result, ensure};
use predictor::Settings;
use predictor::attention::Parameters;

use crate::{models, text};

pub const SHIPPED: &str = include_str!("../parameters.toml");

/// Whether `path` is the word that stands for the built-in file, with which a recording's own can be replaced.
pub fn names_shipped(path: &Path) -> bool {
    path == Path::new("built-in") && !path.exists()
}

/// The text of a parameters file.
pub fn read(path: &Path) -> Result<String> {
    if names_shipped(path) { Ok(SHIPPED.into()) } else { text::read(path) }
}

/// Tells one set of parameters from another, wherever they came from: the CRC-32 of their MessagePack.
pub fn fingerprint(parameters: &Parameters) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(&wire::encode_body(parameters));
    format!("{:08x}", crc.sum())
}

pub fn shipped() -> Parameters {
    parse(SHIPPED).expect("the shipped parameters are valid")
}

/// The settings of an empty config.
pub fn default_settings() -> Settings {
    Settings {
        outlook_model: Some(models::shipped_outlook()),
        landing_model: Some(models::shipped_landing()),
        player: Some(models::shipped_player()),
        ..Settings::new(shipped())
    }
}

pub fn parse(text: &str) -> Result<Parameters> {
    // The format is checked first, since a later one may have keys that this release would call unknown.
    let table: toml::Table = toml::from_str(text)?;
    let known = i64::from(Parameters::FORMAT);
    if let Some(format) = table.get("format").and_then(toml::Value::as_integer) {
        ensure!(format == known, "it has format {format}, and this release reads format {known}");
    }
    let parameters: Parameters = toml::from_str(text)?;
    parameters.check()?;
    Ok(parameters)
}

#[cfg(test)]
mod tests {
    use vit::Model;

    use super::*;

    fn with_hashes(line: &str) -> Result<Parameters> {
        let own = format!("model_sha256 = \"{}\"", Model::shipped().sha256());
        assert!(SHIPPED.contains(&own), "the shipped parameters name the shipped model");
        parse(&SHIPPED.replace(&own, line))
    }

    #[test]
    fn only_parameters_that_name_other_models_are_warned_of() {
        let model = Model::shipped();
        let other = "0a".repeat(32);
        let both = format!("model_sha256 = [{other:?}, {:?}]", model.sha256().to_uppercase());
        for (line, warns) in [(String::new(), false), (both, false), (format!("model_sha256 = {other:?}"), true)] {
            let parameters = with_hashes(&line).unwrap();
            let warning = parameters.model_warning(model.name(), model.sha256());
            assert_eq!(warning.is_some_and(|text| text.contains("0a0a0a0a0a0a")), warns);
            let recorded = rmp_serde::to_vec_named(&parameters).unwrap();
            assert_eq!(rmp_serde::from_slice::<Parameters>(&recorded).unwrap(), parameters);
        }
        assert!(with_hashes("model_sha256 = \"abc\"").unwrap_err().to_string().contains("64 hexadecimal digits"));
    }
}
