//! A fully connected layer, forwards and backwards.
//!
//! ```text
//! forwards    y       = b + Σᵢ xᵢ · Wᵢ              Wᵢ: the row of weights from input i
//! backwards   ∂L/∂Wᵢ += xᵢ · ∂L/∂y          ∂L/∂b += ∂L/∂y          ∂L/∂xᵢ += Wᵢ · ∂L/∂y
//! ```
//!
//! An input of 0 is skipped. About half are, after a rectifier, and their ∂L/∂xᵢ is not wanted either, since no
//! gradient passes a rectifier that is shut.
//!
//! Sums are taken in one fixed order, with no fused multiply-add, so the width of the processor's vectors
//! changes no bit of the result.

/// The most inputs that a layer has.
const MOST_INPUTS: usize = 256;
/// A dot product is summed in this many independent parts. Every layer's width is a multiple of it.
const LANES: usize = 16;

/// Aligned so that no vector load straddles two cache lines.
#[derive(Clone, Debug, PartialEq)]
#[repr(align(64))]
pub struct Row<const WIDTH: usize>(pub [f32; WIDTH]);

#[derive(Clone, Debug, PartialEq)]
pub struct Dense<const WIDTH: usize> {
    /// One for each input, and then the bias.
    pub rows: Vec<Row<WIDTH>>,
}

impl<const WIDTH: usize> Dense<WIDTH> {
    pub fn zeros(inputs: usize) -> Self {
        assert!(inputs <= MOST_INPUTS && WIDTH.is_multiple_of(LANES));
        Self { rows: vec![Row([0.0; WIDTH]); inputs + 1] }
    }

    pub fn rows_mut(&mut self) -> Vec<&mut [f32]> {
        self.rows.iter_mut().map(|row| &mut row.0[..]).collect()
    }

    pub fn forward(&self, x: &[f32]) -> [f32; WIDTH] {
        let active = Active::among(x);
        // This runs the closure with the widest vector instructions that the processor has.
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                let mut y = self.rows[x.len()].0;
                for i in active.indices() {
                    add_scaled(&mut y, x[i], &self.rows[i].0);
                }
                y
            },
        )
    }

    /// Adds to `gradient`, and to `dx` unless that is empty. `dx` and `dy` are ∂L/∂x and ∂L/∂y.
    pub fn backward(&self, gradient: &mut Self, x: &[f32], dy: &[f32; WIDTH], dx: &mut [f32]) {
        let active = Active::among(x);
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                let dy = *dy;
                add_scaled(&mut gradient.rows[x.len()].0, 1.0, &dy);
                for i in active.indices() {
                    add_scaled(&mut gradient.rows[i].0, x[i], &dy);
                }
                if !dx.is_empty() {
                    for i in active.indices() {
                        dx[i] += dot(&self.rows[i].0, &dy);
                    }
                }
            },
        );
    }
}

/// The inputs that are not 0. Listing them first spares the processor a branch that it could not predict.
struct Active {
    indices: [u8; MOST_INPUTS],
    count: usize,
}

impl Active {
    #[inline(always)]
    fn among(x: &[f32]) -> Self {
        let mut active = Self { indices: [0; MOST_INPUTS], count: 0 };
        for (index, &value) in x.iter().enumerate() {
            active.indices[active.count % MOST_INPUTS] = index as u8;
            active.count += usize::from(value != 0.0);
        }
        active
    }

    #[inline(always)]
    fn indices(&self) -> impl Iterator<Item = usize> {
        self.indices[..self.count].iter().map(|&index| usize::from(index))
    }
}

#[inline(always)]
pub fn add_scaled<const WIDTH: usize>(sum: &mut [f32; WIDTH], factor: f32, row: &[f32; WIDTH]) {
    for (sum, value) in sum.iter_mut().zip(row) {
        *sum += factor * value;
    }
}

#[inline(always)]
fn dot<const WIDTH: usize>(a: &[f32; WIDTH], b: &[f32; WIDTH]) -> f32 {
    let mut parts = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        parts = std::array::from_fn(|lane| parts[lane] + a[lane] * b[lane]);
    }
    let halves: [f32; 8] = std::array::from_fn(|lane| parts[lane] + parts[lane + 8]);
    let quarters: [f32; 4] = std::array::from_fn(|lane| halves[lane] + halves[lane + 4]);
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
}

/// max(0, a + b)
#[inline(always)]
pub fn rectified_sum<const WIDTH: usize>(a: [f32; WIDTH], b: &[f32; WIDTH]) -> [f32; WIDTH] {
    rectified(std::array::from_fn(|index| a[index] + b[index]))
}

/// max(0, a)
#[inline(always)]
pub fn rectified<const WIDTH: usize>(a: [f32; WIDTH]) -> [f32; WIDTH] {
    a.map(|value| if value > 0.0 { value } else { 0.0 })
}
