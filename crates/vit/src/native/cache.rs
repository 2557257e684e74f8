//! Reading memory only to bring it into the processor's caches.

use std::hint::black_box;

use pulp::Simd;

use super::lanes::Row;

/// The floats in a cache line of 64 bytes.
const LINE: usize = 16;

/// Reads every value, in a way that the compiler cannot leave out.
pub fn read(values: impl Iterator<Item = f32>) {
    black_box(values.fold(0, |bits, value| bits | value.to_bits()));
}

pub fn warm(values: &[f32]) {
    read(values.iter().copied().step_by(LINE));
}

pub fn warm_rows<S: Simd, const N: usize>(rows: &[Row<S, N>]) {
    read(rows.iter().flat_map(|row| row.lanes().iter().copied().step_by(LINE)));
}
