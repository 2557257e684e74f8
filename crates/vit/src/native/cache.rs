//! Bringing memory into the processor's caches.

use std::hint::black_box;

use pulp::Simd;

use super::lanes::Row;

/// The floats in a cache line of 64 bytes.
const LINE: usize = 16;

/// Asks for rows to be brought into the second-level cache, and goes on without waiting for them.
#[inline(always)]
pub fn prefetch<S: Simd>(rows: &[Row<S>]) {
    for row in rows {
        for line in row.lanes().chunks(LINE) {
            prefetch_line(line);
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch_line(line: &[f32]) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch is only a hint.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: &[f32]) {}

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
