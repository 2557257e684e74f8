//! Keeps the warnings that a command logs, so that its report can repeat them, whichever reader gave them.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

/// `None` until a command asks, since a daemon's would grow without end. Files are read in parallel, so only sorting
/// gives the same report each time.
static KEPT: Mutex<Option<BTreeSet<String>>> = Mutex::new(None);

fn kept() -> MutexGuard<'static, Option<BTreeSet<String>>> {
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn start_keeping() {
    *kept() = Some(BTreeSet::new());
}

pub fn so_far() -> Vec<String> {
    kept().iter().flatten().cloned().collect()
}

pub struct Keeper;

impl<S: Subscriber> Layer<S> for Keeper {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if *event.metadata().level() == Level::WARN
            && let Some(warnings) = kept().as_mut()
        {
            event.record(&mut |field: &Field, text: &dyn Debug| {
                if field.name() == "message" {
                    warnings.insert(format!("{text:?}"));
                }
            });
        }
    }
}
