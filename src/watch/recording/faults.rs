//! What is wrong with a recording, in the page's words.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

/// A daemon adds a `status` to its recording once a second, so a file that is still for this long has been left.
const LONGEST_STILLNESS: Duration = Duration::from_millis(2500);
const GROWTH_POLL: Duration = Duration::from_millis(20);

pub struct Faults {
    file: Arc<File>,
    opened_bytes: u64,
    pub is_cut: bool,
    pub has_no_play: bool,
    pub damage: Option<String>,
    /// The first record that could not be understood, or why reading stopped.
    pub unread: Option<String>,
}

impl Faults {
    pub fn new(file: Arc<File>) -> Result<Self> {
        let opened_bytes = file.metadata()?.len();
        Ok(Self { file, opened_bytes, is_cut: false, has_no_play: false, damage: None, unread: None })
    }

    fn has_grown(&self) -> bool {
        self.file.metadata().is_ok_and(|now| now.len() > self.opened_bytes)
    }

    /// Only time tells a file that has just been cut from one that is being written.
    pub fn wait_for_growth(&self) {
        let age = self.file.metadata().and_then(|now| now.modified()).ok().and_then(|time| time.elapsed().ok());
        let deadline = Instant::now() + LONGEST_STILLNESS.saturating_sub(age.unwrap_or_default());
        while self.is_cut && !self.has_grown() && Instant::now() < deadline {
            std::thread::sleep(GROWTH_POLL);
        }
    }

    pub fn describe(&self) -> Vec<String> {
        let mut faults = Vec::new();
        if self.is_cut && self.has_grown() {
            faults.push(
                "the recording was still being written when it was opened, and is shown up to then; \
                 run `gazecast watch` again for the rest"
                    .into(),
            );
        } else if self.opened_bytes == 0 {
            return vec!["the file is empty: nothing was recorded in it".into()];
        } else if self.is_cut {
            faults.push("the recording is cut short, and is shown up to the cut".into());
        }
        faults.extend(self.damage.iter().map(|damage| format!("the recording is damaged: {damage}")));
        faults.extend(self.unread.clone());
        if self.has_no_play {
            faults.push("the recording holds no play: it has no frame and no gaze".into());
        }
        faults
    }
}
