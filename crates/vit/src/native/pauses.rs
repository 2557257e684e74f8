//! When a pass asks whether to give up.

/// About 10 µs of work with AVX-512, and 15 µs with AVX2.
const MULTIPLY_ADDS_BETWEEN: usize = 600_000;

/// Counts a pass's work, so that it asks about as often whatever the state and the model's size.
pub struct Pauses<'a> {
    is_wanted_elsewhere: &'a mut dyn FnMut() -> bool,
    multiply_adds: usize,
}

impl<'a> Pauses<'a> {
    pub fn new(is_wanted_elsewhere: &'a mut dyn FnMut() -> bool) -> Self {
        Self { is_wanted_elsewhere, multiply_adds: 0 }
    }

    /// Follows a step of this much work. `None` means that the pass is to be given up.
    #[inline(always)]
    pub fn after(&mut self, multiply_adds: usize) -> Option<()> {
        self.multiply_adds += multiply_adds;
        if self.multiply_adds < MULTIPLY_ADDS_BETWEEN {
            return Some(());
        }
        self.multiply_adds %= MULTIPLY_ADDS_BETWEEN;
        if (self.is_wanted_elsewhere)() { None } else { Some(()) }
    }
}
