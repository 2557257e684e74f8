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
    let file = path.display();
    if path.metadata().is_ok_and(|about| about.len() == 0) {
        warn_once(format!("{file} is empty: nothing was recorded in it, or its copying was cut short"));
    } else if reader.is_cut {
        warn_once(format!("{file} is cut short, or is still being written; it was read as far as it goes"));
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
