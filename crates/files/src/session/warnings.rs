//! Tells the user, once, what is wrong with a recording.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::recording::Reader;

/// Commands such as `fit` read a file many times, and need say only once what is wrong with it.
pub fn warn_once(warning: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let is_new = SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone());
    if is_new {
        tracing::warn!("{warning}");
    }
}

/// Says what is wrong with a recording, if anything is.
pub fn warn_of_faults(path: &Path, reader: &Reader) {
    if reader.is_cut {
        warn_once(format!("{} is cut short; it was read up to the cut", path.display()));
    }
    if let Some(damage) = &reader.damage {
        warn_of_damage(path, damage);
    }
}

pub fn warn_of_damage(path: &Path, damage: &str) {
    warn_once(format!(
        "{} is damaged: {damage}. The rest is read. Where inputs were lost, predictions that are worked out again \
         differ from the live ones from there on, and may be numbered differently",
        path.display()
    ));
}
