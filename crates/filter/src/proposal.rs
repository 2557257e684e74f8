//! The two steps of the forward algorithm, on `N` beliefs at once so that a grid search vectorises.

use std::array::from_fn;

use super::Choice;

/// Multiplies by the looking's densities and normalises. Returns the normalisers.
#[inline(always)]
pub fn observe<const N: usize>(belief: &mut [[f64; N]], densities: &[f64]) -> [f64; N] {
    for (belief, density) in belief.iter_mut().zip(densities) {
        *belief = from_fn(|lane| (belief[lane] * density).max(f64::MIN_POSITIVE));
    }
    let total = sum(belief);
    let scale = total.map(f64::recip);
    belief.iter_mut().for_each(|belief| *belief = from_fn(|lane| belief[lane] * scale[lane]));
    total
}

/// Multiplies by the proposal over `memory`, which is oldest first. `totals` is working space.
///
/// The proposal is never formed. Its row sums come from one pass backwards, and the belief divided
/// by them then goes forwards, so a trial costs features × memory.
#[inline(always)]
pub fn propose<const N: usize>(
    belief: &mut [[f64; N]],
    totals: &mut [[f64; N]],
    memory: &[Option<Choice>],
    h: f64,
    p_r: [f64; N],
) {
    let evidence = [p_r.map(|p_r| 1.0 - p_r), p_r];
    totals.fill([1.0; N]);
    for &choice in memory.iter().rev() {
        weigh(totals, choice, &evidence);
        switch(totals, h);
    }
    for (belief, total) in belief.iter_mut().zip(&*totals) {
        *belief = from_fn(|lane| belief[lane] / total[lane]);
    }
    for &choice in memory {
        switch(belief, h);
        weigh(belief, choice, &evidence);
    }
}

#[inline(always)]
fn sum<const N: usize>(rows: &[[f64; N]]) -> [f64; N] {
    rows.iter().fold([0.0; N], |total, row| from_fn(|lane| total[lane] + row[lane]))
}

#[inline(always)]
fn switch<const N: usize>(rows: &mut [[f64; N]], h: f64) {
    let share = h / rows.len() as f64;
    let redrawn = sum(rows).map(|total| total * share);
    rows.iter_mut().for_each(|row| *row = from_fn(|lane| (1.0 - h) * row[lane] + redrawn[lane]));
}

#[inline(always)]
fn weigh<const N: usize>(rows: &mut [[f64; N]], choice: Option<Choice>, evidence: &[[f64; N]; 2]) {
    let Some(Choice { chosen, rewarded }) = choice else { return };
    for (feature, row) in rows.iter_mut().enumerate() {
        let evidence = &evidence[usize::from(chosen.contains(feature) == rewarded)];
        *row = from_fn(|lane| row[lane] * evidence[lane]);
    }
}
