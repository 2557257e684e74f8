//! A first pass over a recording. Other tools may put any part of it last, and damage can be anywhere.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use mcap::records::{MessageHeader, Metadata, Record};
use sha2::{Digest, Sha256};

use super::scan::{Found, Scan};
use super::span::{Span, checksum};
use super::{ENCODING, FORMAT, LIBRARY, METADATA, MODEL_TYPE, topic};

/// What is wrong with a recording, apart from an early end.
#[derive(Default)]
pub struct Damage {
    /// How many places could not be read, and the first one's byte.
    skips: u64,
    first_skip: Option<u64>,
    has_wrong_checksum: bool,
    /// By topic, how many records the sequence numbers show to be missing.
    missing: BTreeMap<String, u64>,
    /// Records whose topic is not known, since its channel was lost.
    nameless: u64,
}

impl Damage {
    /// In words, or `None` if there is none.
    pub fn describe(&self) -> Option<String> {
        let mut faults = Vec::new();
        if let Some(byte) = self.first_skip {
            faults.push(format!("{} unreadable part(s) were skipped, the first at byte {byte}", self.skips));
        }
        if !self.missing.is_empty() {
            let counts: Vec<_> =
                self.missing.iter().map(|(topic, count)| format!("{count} {}", topic.escape_debug())).collect();
            faults.push(format!("records are missing ({})", counts.join(", ")));
        }
        if self.nameless > 0 {
            faults.push(format!("{} records have lost their topic", self.nameless));
        }
        if self.has_wrong_checksum {
            faults.push("a checksum fails, so a value that can still be read may be wrong".into());
        }
        (!faults.is_empty()).then(|| faults.join("; "))
    }
}

/// What one channel has held.
#[derive(Default)]
struct Tally {
    messages: u64,
    highest_sequence: u64,
}

/// An attachment that may be the model.
struct AttachedModel {
    name: String,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Survey {
    pub facts: BTreeMap<String, String>,
    pub model: Option<Vec<u8>>,
    pub topics: HashMap<u16, String>,
    pub is_cut: bool,
    pub damage: Damage,
    /// Whether another tool has put some message before an earlier one.
    pub needs_sorting: bool,
    is_by_gazecast: bool,
    models: Vec<AttachedModel>,
    /// By channel.
    tallies: HashMap<u16, Tally>,
    last_log_time: u64,
}

impl Survey {
    pub fn of(file: &Arc<File>, size: u64) -> Result<Self> {
        let mut survey = Self::default();
        let mut scan = Scan::new(Arc::clone(file), size);
        let has_magic = scan.has_magic()?;
        while let Some(found) = scan.next_record()? {
            survey.take(&found, file)?;
        }
        survey.is_cut = !scan.has_footer;
        survey.damage.skips += scan.skips;
        survey.damage.first_skip = scan.first_skip.or(survey.damage.first_skip);
        survey.damage.has_wrong_checksum |= scan.has_wrong_checksum || !has_magic;
        survey.count_missing();
        survey.choose_model();

        let is_damaged = survey.damage.skips > 0 || survey.damage.has_wrong_checksum;
        if survey.facts.is_empty() {
            let has_lost_facts = is_damaged && survey.topics.values().any(|name| name == topic::STATE);
            let was_cut_first = has_magic && survey.is_cut && survey.tallies.is_empty();
            ensure!(has_magic || has_lost_facts, "it is not an MCAP file");
            ensure!(
                has_lost_facts || was_cut_first,
                "it is an MCAP file, but not one that gazecast recorded, or a tool has dropped its metadata"
            );
        }
        // In a file as the daemon wrote it, a time that is out of order is itself damage.
        if survey.is_by_gazecast && !scan.has_chunks && is_damaged {
            survey.needs_sorting = false;
        }
        Ok(survey)
    }

    fn take(&mut self, found: &Found, file: &Arc<File>) -> Result<()> {
        match mcap::parse_record(found.opcode, &found.body) {
            Ok(Record::Header(header)) => self.is_by_gazecast = header.library == LIBRARY,
            Ok(Record::Metadata(Metadata { name, metadata })) if name == METADATA => self.take_facts(metadata)?,
            Ok(Record::Attachment { header, data, .. }) if header.media_type == MODEL_TYPE => {
                self.models.push(AttachedModel { name: header.name, bytes: data.into_owned() });
            }
            // A topic in another encoding was added by another tool, whatever its name.
            Ok(Record::Channel(channel)) if channel.message_encoding != ENCODING => {
                self.topics.insert(channel.id, format!("{} ({})", channel.topic, channel.message_encoding));
            }
            Ok(Record::Channel(channel)) => {
                self.topics.insert(channel.id, channel.topic);
            }
            Ok(Record::Message { header, .. }) => self.take_message(header),
            Ok(Record::DataEnd(end)) if end.data_section_crc != 0 => {
                let data = Span { file: Arc::clone(file), start: 0, end: found.offset.unwrap_or(0) };
                let (crc, _) = checksum(data)?;
                self.damage.has_wrong_checksum |= crc != end.data_section_crc;
            }
            Ok(_) => {}
            Err(_) => {
                self.damage.skips += 1;
                self.damage.first_skip.get_or_insert(found.offset.unwrap_or(0));
            }
        }
        Ok(())
    }

    fn take_facts(&mut self, facts: BTreeMap<String, String>) -> Result<()> {
        let format = facts.get("format").map_or("unknown", String::as_str);
        ensure!(format == FORMAT, "the recording has format {format}, and this release reads format {FORMAT}");
        if !self.facts.is_empty() && self.facts != facts {
            bail!("it holds several recordings merged into one, which cannot be told apart; give them one by one");
        }
        self.facts = facts;
        Ok(())
    }

    fn take_message(&mut self, header: MessageHeader) {
        self.needs_sorting |= header.log_time < self.last_log_time;
        self.last_log_time = header.log_time;
        let tally = self.tallies.entry(header.channel_id).or_default();
        tally.messages += 1;
        tally.highest_sequence = tally.highest_sequence.max(header.sequence.into());
    }

    /// The daemon numbers each topic's records from 1. Another tool may number all of them in one series.
    fn count_missing(&mut self) {
        let total: u64 = self.tallies.values().map(|tally| tally.messages).sum();
        let highest_of_all = self.tallies.values().map(|tally| tally.highest_sequence).max().unwrap_or(0);
        let is_renumbered_as_one = !self.is_by_gazecast && highest_of_all.abs_diff(total) <= 1;
        for (channel, tally) in &self.tallies {
            let Some(topic) = self.topics.get(channel) else {
                self.damage.nameless += tally.messages;
                continue;
            };
            let missing = tally.highest_sequence.saturating_sub(tally.messages);
            if missing > 0 && !is_renumbered_as_one {
                self.damage.missing.insert(topic.clone(), missing);
            }
        }
    }

    /// People may have attached other models, even under the same name.
    fn choose_model(&mut self) {
        let mut models = std::mem::take(&mut self.models);
        let own_hash = self.facts.get("model_sha256");
        let own_name = self.facts.get("model");
        let by_hash = models.iter().position(|model| own_hash == Some(&sha256_hex(&model.bytes)));
        let by_name = models.iter().position(|model| own_name.is_none() || own_name == Some(&model.name));
        if let Some(index) = by_hash.or(by_name) {
            self.model = Some(models.swap_remove(index).bytes);
        }
    }
}

fn sha256_hex(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
