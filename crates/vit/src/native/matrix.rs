//! The matrix products, where most of the kernel's time goes.
//!
//! ```text
//! apply       output[o] = bias[o] + Σᵢ input[i] · M[i, o]
//! sum_rows    output[o] = Σₙ weight[n] · M[rows[n], o]
//! dot_rows    output[n] = Σ_f input[f] · M[rows[n], f]
//! ```
//!
//! Each input and output is a [`Row`], so one product maps a whole block of tokens. The last two take a list of the
//! matrix's rows, so that keys and values are read where they lie.
//!
//! The outputs are worked out in groups, whose sums stay in registers while the inputs go by. So that a group's
//! weights lie close together, the matrix is stored in panels of 24 columns:
//!
//! ```text
//! columns 0 to 23:     row 0, row 1, …
//! columns 24 to 47:    row 0, row 1, …
//! ```

use pulp::Simd;

use super::cache;
use super::lanes::{Row, VECTORS, compiled};

/// A multiple of every size of group.
const PANEL: usize = 24;
/// The inputs that go by between two prefetches.
const STRETCH: usize = 16;

/// One row's part of a panel.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Strip([f32; PANEL]);

pub struct Matrix {
    rows: usize,
    /// By panel, then row.
    strips: Vec<Strip>,
}

/// The size of group for `vectors` vectors of tokens.
///
/// Twelve vectors of sums keep both multipliers busy and leave AVX2 a spare register. With none to spare the compiler
/// spills a sum, and the product takes twice as long. AVX-512 has twice the registers.
const fn group_size<S: Simd>(vectors: usize) -> usize {
    if vectors == 1 || S::F32_LANES == 16 { 12 } else { 6 }
}

/// Runs a product with its size of group as a constant.
///
/// Each product is compiled apart from its callers, so that their variables take none of its registers.
macro_rules! in_groups {
    ($simd:ident, $size:expr, |$group:ident| $product:expr) => {
        compiled(
            $simd,
            #[inline(always)]
            || {
                if const { 12 == $size } {
                    const $group: usize = 12;
                    $product
                } else if const { 8 == $size } {
                    const $group: usize = 8;
                    $product
                } else {
                    const $group: usize = 6;
                    $product
                }
            },
        )
    };
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, strips: vec![Strip([0.0; PANEL]); rows * columns.div_ceil(PANEL)] }
    }

    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f32) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for row in 0..rows {
            let values: Vec<f32> = (0..columns).map(|column| entry(row, column)).collect();
            matrix.set_row(row, &values);
        }
        matrix
    }

    #[inline(always)]
    pub fn set_row(&mut self, row: usize, values: &[f32]) {
        let (whole, rest) = values.as_chunks::<PANEL>();
        for (panel, values) in whole.iter().enumerate() {
            self.strips[panel * self.rows + row].0 = *values;
        }
        if !rest.is_empty() {
            self.strips[whole.len() * self.rows + row].0[..rest.len()].copy_from_slice(rest);
        }
    }

    #[inline(always)]
    fn panel(&self, panel: usize) -> &[Strip] {
        &self.strips[panel * self.rows..][..self.rows]
    }

    pub fn warm(&self) {
        self.warm_rows(self.rows);
    }

    /// Reads the first `rows` rows into cache.
    pub fn warm_rows(&self, rows: usize) {
        for panel in self.strips.chunks(self.rows) {
            // A strip is a line and a half long.
            cache::read(panel[..rows].iter().flat_map(|strip| [strip.0[0], strip.0[PANEL - 1]]));
        }
    }

    /// Maps one token, adding to `outputs`.
    #[inline(never)]
    pub fn add_for_token<S: Simd>(&self, simd: S, inputs: &[f32], outputs: &mut [f32]) {
        compiled(
            simd,
            #[inline(always)]
            || {
                for (panel, outputs) in outputs.chunks_mut(PANEL).enumerate() {
                    // Two chains of sums, so that neither waits for the other.
                    let mut sums = [[simd.splat_f32s(0.0); PANEL]; 2];
                    let (input_pairs, odd_input) = inputs.as_chunks::<2>();
                    let (strip_pairs, odd_strip) = self.panel(panel).as_chunks::<2>();
                    for (inputs, strips) in input_pairs.iter().zip(strip_pairs) {
                        strips[0].add_to(simd, &mut sums[0], inputs[0]);
                        strips[1].add_to(simd, &mut sums[1], inputs[1]);
                    }
                    for (&input, strip) in odd_input.iter().zip(odd_strip) {
                        strip.add_to(simd, &mut sums[0], input);
                    }
                    for (index, outputs) in (0..PANEL.div_ceil(S::F32_LANES)).zip(outputs.chunks_mut(S::F32_LANES)) {
                        let sum = simd.add_f32s(sums[0][index], sums[1][index]);
                        simd.partial_store_f32s(outputs, simd.add_f32s(sum, simd.partial_load_f32s(outputs)));
                    }
                }
            },
        );
    }

    /// Maps a block of tokens, and adds to `outputs` if `ADD`, or else writes over them.
    ///
    /// The product leaves the path to memory idle, so `wanted_later` is fetched meanwhile, a little at a time.
    #[inline(never)]
    pub fn apply<S: Simd, const ADD: bool>(
        &self,
        simd: S,
        inputs: &[Row<S>],
        bias: &Self,
        outputs: &mut [Row<S>],
        wanted_later: &[Row<S>],
    ) {
        in_groups!(simd, group_size::<S>(VECTORS), |GROUP| {
            let stretches = outputs.len().div_ceil(GROUP) * inputs.len().div_ceil(STRETCH);
            let mut wanted_later = wanted_later.chunks(wanted_later.len().div_ceil(stretches).max(1));
            for (number, outputs) in outputs.chunks_mut(GROUP).enumerate() {
                let (panel, part) = (number / (PANEL / GROUP), number % (PANEL / GROUP));
                let mut sums = [Row::<S>::zero(); GROUP];
                for (sum, &bias) in sums.iter_mut().zip(bias.strips[panel].part::<GROUP>(part)) {
                    *sum = Row::splat(simd, bias);
                }
                for (inputs, strips) in inputs.chunks(STRETCH).zip(self.panel(panel).chunks(STRETCH)) {
                    cache::prefetch(wanted_later.next().unwrap_or_default());
                    for (input, strip) in inputs.iter().zip(strips) {
                        accumulate(simd, &mut sums, *input, strip.part(part));
                    }
                }
                store::<S, VECTORS, GROUP, ADD>(simd, sums, outputs);
            }
        });
    }

    /// A weighted sum of some rows, for the tokens in the first `N` vectors of a block.
    #[inline(never)]
    pub fn sum_rows<S: Simd, const N: usize>(&self, simd: S, weights: &[Row<S>], rows: &[usize], sums: &mut [Row<S>]) {
        if sums.len() <= 6 {
            in_groups!(simd, 6, |GROUP| self.sum_rows_by::<S, N, GROUP>(simd, weights, rows, sums));
        } else {
            in_groups!(simd, group_size::<S>(N), |GROUP| self.sum_rows_by::<S, N, GROUP>(simd, weights, rows, sums));
        }
    }

    #[inline(always)]
    fn sum_rows_by<S: Simd, const N: usize, const GROUP: usize>(
        &self,
        simd: S,
        weights: &[Row<S>],
        rows: &[usize],
        sums: &mut [Row<S>],
    ) {
        for (number, outputs) in sums.chunks_mut(GROUP).enumerate() {
            let (panel, part) = (self.panel(number / (PANEL / GROUP)), number % (PANEL / GROUP));
            let mut sums = [Row::<S, N>::zero(); GROUP];
            for (weight, &row) in weights.iter().zip(rows) {
                accumulate(simd, &mut sums, weight.first(), panel[row].part(part));
            }
            store::<S, N, GROUP, false>(simd, sums, outputs);
        }
    }

    /// The dot product with each of some rows, for the tokens in the first `N` vectors of a block.
    #[inline(never)]
    pub fn dot_rows<S: Simd, const N: usize>(&self, simd: S, inputs: &[Row<S>], rows: &[usize], dots: &mut [Row<S>]) {
        // Each row of a group takes a register for its address, and there are too few for twelve.
        in_groups!(simd, if group_size::<S>(N) == 12 { 8 } else { 6 }, |GROUP| {
            for (rows, outputs) in rows.chunks(GROUP).zip(dots.chunks_mut(GROUP)) {
                let mut sums = [Row::<S, N>::zero(); GROUP];
                for (panel, inputs) in inputs.chunks(PANEL).enumerate() {
                    let panel = self.panel(panel);
                    // A short last group is filled up with row 0, whose results are not kept.
                    let mut strips = [&panel[0]; GROUP];
                    for (index, strip) in strips.iter_mut().enumerate() {
                        *strip = &panel[rows.get(index).copied().unwrap_or(0)];
                    }
                    for (column, input) in (0..PANEL).zip(inputs) {
                        for (sum, strip) in sums.iter_mut().zip(strips) {
                            *sum = input.first().mul_add(simd, Row::splat(simd, strip.0[column]), *sum);
                        }
                    }
                }
                store::<S, N, GROUP, false>(simd, sums, outputs);
            }
        });
    }
}

impl Strip {
    /// sum[o] += input · weight[o], with the columns in lanes. It uses as many vectors as the strip fills.
    #[inline(always)]
    fn add_to<S: Simd>(&self, simd: S, sums: &mut [S::f32s; PANEL], input: f32) {
        let input = simd.splat_f32s(input);
        let (vectors, rest) = S::as_simd_f32s(&self.0);
        for (sum, &weights) in sums.iter_mut().zip(vectors) {
            *sum = simd.mul_add_e_f32s(input, weights, *sum);
        }
        if !rest.is_empty() {
            sums[vectors.len()] = simd.mul_add_e_f32s(input, simd.partial_load_f32s(rest), sums[vectors.len()]);
        }
    }

    /// The columns of one group.
    #[inline(always)]
    fn part<const GROUP: usize>(&self, part: usize) -> &[f32; GROUP] {
        &self.0.as_chunks().0[part]
    }
}

/// sum[o] += input · weight[o]
#[inline(always)]
fn accumulate<S: Simd, const N: usize, const GROUP: usize>(
    simd: S,
    sums: &mut [Row<S, N>; GROUP],
    input: Row<S, N>,
    weights: &[f32; GROUP],
) {
    for (sum, &weight) in sums.iter_mut().zip(weights) {
        *sum = input.mul_add(simd, Row::splat(simd, weight), *sum);
    }
}

#[inline(always)]
fn store<S: Simd, const N: usize, const GROUP: usize, const ADD: bool>(
    simd: S,
    sums: [Row<S, N>; GROUP],
    outputs: &mut [Row<S>],
) {
    // A loop of fixed length keeps the sums in registers.
    for (index, &sum) in sums.iter().enumerate() {
        if let Some(output) = outputs.get_mut(index) {
            output.set_first(if ADD { sum.add(simd, output.first()) } else { sum });
        }
    }
}

#[inline(always)]
pub fn add_scaled(sums: &mut [f32], terms: &[f32], scale: f32) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += scale * term;
    }
}

#[inline(always)]
pub fn dot(first: &[f32], second: &[f32]) -> f32 {
    // Eight sums side by side make one vector.
    let mut sums = [0.0; 8];
    let (first, first_rest) = first.as_chunks::<8>();
    let (second, second_rest) = second.as_chunks::<8>();
    for (first, second) in first.iter().zip(second) {
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum += first[lane] * second[lane];
        }
    }
    let rest: f32 = first_rest.iter().zip(second_rest).map(|(first, second)| first * second).sum();
    rest + sums.iter().sum::<f32>()
}
