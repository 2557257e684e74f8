//! A recording as steps, with the settings, engine and model that made it.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use predictor::{Input, Settings};
use units::{Arrival, Label};
use vit::{EngineKind, Model};
use wire::output::Output;

use super::decode::decode_step;
use super::step::Step;
use super::warnings::{warn_of_damage, warn_of_faults, warn_once};
use crate::parameters::default_settings;
use crate::recording::{Reader, Record, topic};
use crate::text;

const THIS_RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Whether a file is a recording, by its first bytes or by its name.
pub fn is_recording(path: &Path) -> Result<bool> {
    if path.is_dir() {
        return Ok(false);
    }
    let file = text::open_file(path)?;
    let start = text::first_bytes(file, mcap::MAGIC.len() as u64).with_context(|| text::cannot_read(path))?;
    Ok(start == mcap::MAGIC || text::has_extension(path, "mcap"))
}

/// A recording that has been read as far as its first record.
pub struct Recorded {
    path: PathBuf,
    reader: Reader,
    /// Those that it starts with.
    settings: Settings,
    is_empty: bool,
    /// Steps that have been read and not yet given.
    ready: VecDeque<Step>,
    /// When the last input was taken, and the last frame's trial.
    last_input: Option<Arrival>,
    last_trial: Option<Label>,
    /// How many records could not be decoded.
    undecoded: u64,
    skips_refused: bool,
}

impl Recorded {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path, text::open_file(path)?)
    }

    pub fn read(path: &Path, file: File) -> Result<Self> {
        let reader = Reader::new(file).with_context(|| text::cannot_read(path))?;
        warn_of_faults(path, &reader);
        let mut recorded = Self {
            path: path.into(),
            reader,
            settings: default_settings(),
            is_empty: false,
            ready: VecDeque::new(),
            last_input: None,
            last_trial: None,
            undecoded: 0,
            skips_refused: false,
        };
        let Some(first) = recorded.next().transpose()? else {
            recorded.is_empty = true;
            return Ok(recorded);
        };
        recorded.settings = match &first {
            Step::Restore(snapshot) => snapshot.settings.clone(),
            _ => recorded.stand_in_settings(),
        };
        recorded.ready.push_front(first);
        Ok(recorded)
    }

    /// Leaves out the inputs that the live run refused, which are otherwise offered again.
    pub fn without_refused(self) -> Self {
        Self { skips_refused: true, ..self }
    }

    /// One entry of the recording's metadata.
    fn fact(&self, key: &str) -> Option<&str> {
        self.reader.facts.get(key).map(String::as_str)
    }

    /// The metadata repeat the settings, all but the mazes and the small models, which serves if the first state
    /// is lost.
    fn settings_from_facts(&self) -> Option<Settings> {
        let config: serde_json::Value = serde_json::from_str(self.fact("config")?).ok()?;
        let mut defaults = default_settings();
        let built_in_outlook = defaults.outlook_model.take();
        let built_in_landing = defaults.landing_model.take();
        let built_in_player = defaults.player.take();
        let mut settings = serde_json::to_value(defaults).ok()?;
        for (key, value) in settings.as_object_mut()? {
            if let Some(recorded) = config.get(key) {
                *value = recorded.clone();
            }
        }
        // They give a model's name, if the run had one.
        let outlook_model = built_in_outlook.filter(|_| config["outlook_model"].is_string());
        let landing_model = built_in_landing.filter(|_| config["landing_model"].is_string());
        let player = built_in_player.filter(|_| config["player"].is_string());
        Some(Settings { outlook_model, landing_model, player, ..serde_json::from_value(settings).ok()? })
    }

    /// The best settings to be had without the first state, with a warning of which they are.
    fn stand_in_settings(&self) -> Settings {
        let settings = self.settings_from_facts();
        let stand_in = match settings {
            Some(_) => "its recorded settings but only the built-in mazes, outlook model, landing model and player",
            None => "the DEFAULT settings; give the rig's with --config",
        };
        let path = self.path.display();
        warn_once(format!(
            "{path} is damaged: it lacks the predictor's first state. Replay starts afresh, with {stand_in}"
        ));
        settings.unwrap_or_else(default_settings)
    }

    pub fn settings(&self) -> Settings {
        self.settings.clone()
    }

    /// The release that made the recording, if it is not this one.
    pub fn other_release(&self) -> Option<&str> {
        self.fact("version").filter(|&version| version != THIS_RELEASE)
    }

    pub fn engine(&self) -> Option<EngineKind> {
        clap::ValueEnum::from_str(self.fact("engine")?, false).ok()
    }

    /// The name and SHA-256 of the model that made the recording, which need not hold it.
    pub fn model_identity(&self) -> Option<(&str, &str)> {
        self.fact("model").zip(self.fact("model_sha256"))
    }

    /// The model that made the recording.
    pub fn model(&mut self) -> Result<Model> {
        let name = self.fact("model").unwrap_or_default().to_owned();
        let hash = self.fact("model_sha256").unwrap_or_default().to_owned();
        if let Some(bytes) = self.reader.model.take() {
            match Model::parse(name.clone(), bytes.into()) {
                Ok(model) if hash.is_empty() || model.sha256() == hash => return Ok(model),
                Err(error) if self.reader.damage.is_none() => return Err(error),
                // The recording's copy is damaged, but the shipped model may be the same one.
                _ => {}
            }
        }

        let shipped = Model::shipped();
        if self.is_empty || shipped.sha256() == hash {
            return Ok(shipped);
        }
        let path = self.path.display();
        if hash.is_empty() {
            bail!("{path} has lost its model and the model's name; give that with --model");
        }
        bail!("{path} does not hold its model, {name} with SHA-256 {hash}; give that with --model")
    }

    /// Skips a record that cannot be decoded, unless that is because a later release wrote it.
    fn skip(&mut self, Record { topic, .. }: &Record, error: anyhow::Error) -> Result<()> {
        if let Some(version) = self.fact("version")
            && version_numbers(version) > version_numbers(THIS_RELEASE)
        {
            let problem = format!("a {topic} record is damaged, or needs gazecast {version}, which made it");
            return Err(error.context(problem));
        }
        self.undecoded += 1;
        if self.undecoded == 1 {
            warn_of_damage(&self.path, &format!("records that cannot be decoded are skipped, the first a {topic}"));
        }
        Ok(())
    }

    /// Queues a step. An output whose input was lost must not pass for the previous input's.
    fn queue(&mut self, step: Step, taken: Arrival) {
        match &step {
            Step::Input(_, input) => {
                self.last_input = Some(taken);
                if let Input::Frame(frame) = input {
                    self.last_trial = Some(frame.trial.clone());
                }
            }
            Step::Published(output) if self.last_input != Some(taken) => {
                // Only a frame of its trial says which game and maze a prediction belongs to.
                if let Output::Attention(attention) = output
                    && self.last_trial.as_ref() != Some(&attention.trial)
                {
                    warn_of_damage(&self.path, "a prediction is left out, since its trial's frames are lost");
                    return;
                }
                self.queue(Step::Input(taken, Input::Tick), taken);
            }
            _ => {}
        }
        self.ready.push_back(step);
    }

    fn next_step(&mut self) -> Result<Option<Step>> {
        while self.ready.is_empty()
            && let Some(record) = self.reader.next_record()?
        {
            match decode_step(&record) {
                Ok(_) if self.skips_refused && record.topic == topic::REJECTED => {}
                Ok(Some(step)) => self.queue(step, record.taken),
                Ok(None) => {}
                Err(error) => self.skip(&record, error)?,
            }
        }
        Ok(self.ready.pop_front())
    }
}

impl Iterator for Recorded {
    type Item = Result<Step>;

    fn next(&mut self) -> Option<Result<Step>> {
        self.next_step().with_context(|| text::cannot_read(&self.path)).transpose()
    }
}

/// `0.2.1-rc` gives 0, 2 and 1, which compare as releases do.
fn version_numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
}
