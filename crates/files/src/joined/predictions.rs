//! Finds the prediction that an outcome or an event belongs to.
//!
//! Each names its prediction by `attention_seq`, which rises through a run of the daemon. Windows overlap, so other
//! predictions may come between one and its outcome. Either may be missing, at the ends of a recording or in a gap.

use std::collections::BTreeMap;

use wire::output::Attention;

/// Whatever its owner keeps of each prediction of one run. By default none is forgotten.
pub struct Predictions<T> {
    by_seq: BTreeMap<u64, T>,
    most_kept: usize,
}

impl<T> Default for Predictions<T> {
    fn default() -> Self {
        Self::at_most(usize::MAX)
    }
}

impl<T> Predictions<T> {
    /// For a stream with no end. The oldest is forgotten to make room.
    pub fn at_most(most_kept: usize) -> Self {
        Self { by_seq: BTreeMap::new(), most_kept }
    }

    pub fn add(&mut self, attention: &Attention, kept: T) {
        if self.by_seq.len() >= self.most_kept {
            self.by_seq.pop_first();
        }
        self.by_seq.insert(attention.seq, kept);
    }

    pub fn get(&self, attention_seq: u64) -> Option<&T> {
        self.by_seq.get(&attention_seq)
    }

    /// The same, for an owner that is then done with the prediction.
    pub fn take(&mut self, attention_seq: u64) -> Option<T> {
        self.by_seq.remove(&attention_seq)
    }
}
