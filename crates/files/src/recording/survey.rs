//! A first pass over a recording. Other tools may put any part of it last, and damage can be anywhere.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use mcap::records::{MessageHeader, Metadata, Record};
use sha2::{Digest, Sha256};

use super::scan::{Found, Scan, Span, checksum};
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
    /// The attachments that may be the model, with their names.
    models: Vec<(String, Vec<u8>)>,
    /// By channel, how many messages there are and the highest sequence number.
    counts: HashMap<u16, (u64, u64)>,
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
            let was_cut_first = has_magic && survey.is_cut && survey.counts.is_empty();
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
                self.models.push((header.name, data.into_owned()));
            }
            // A topic in another encoding was added by another tool, whatever its name.
            Ok(Record::Channel(channel)) if channel.message_encoding != ENCODING => {
                self.topics.insert(channel.id, format!("{} ({})", channel.topic, channel.message_encoding));
            }
            Ok(Record::Channel(channel)) => drop(self.topics.insert(channel.id, channel.topic)),
            Ok(Record::Message { header, .. }) => self.take_message(header),
            Ok(Record::DataEnd(end)) if end.data_section_crc != 0 => {
                let data = Span { file: Arc::clone(file), start: 0, end: found.offset.unwrap_or(0) };
                self.damage.has_wrong_checksum |= checksum(data)?.0 != end.data_section_crc;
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
        let (count, highest) = self.counts.entry(header.channel_id).or_default();
        *count += 1;
        *highest = u64::from(header.sequence).max(*highest);
    }

    /// The daemon numbers each topic's records from 1.
    fn count_missing(&mut self) {
        let total: u64 = self.counts.values().map(|&(count, _)| count).sum();
        let highest_of_all = self.counts.values().map(|&(_, highest)| highest).max().unwrap_or(0);
        let is_renumbered_as_one = !self.is_by_gazecast && highest_of_all.abs_diff(total) <= 1;
        for (channel, &(count, highest)) in &self.counts {
            match self.topics.get(channel) {
                None => self.damage.nameless += count,
                Some(topic) if highest > count && !is_renumbered_as_one => {
                    self.damage.missing.insert(topic.clone(), highest - count);
                }
                Some(_) => {}
            }
        }
    }

    /// People may have attached other models, even under the same name.
    fn choose_model(&mut self) {
        let sha256 = |bytes| Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let by_hash = self.models.iter().position(|(_, bytes)| self.facts.get("model_sha256") == Some(&sha256(bytes)));
        let by_name = self.models.iter().position(|(name, _)| self.facts.get("model").is_none_or(|own| own == name));
        let mut models = std::mem::take(&mut self.models);
        self.model = by_hash.or(by_name).map(|index| models.swap_remove(index).1);
    }
}
