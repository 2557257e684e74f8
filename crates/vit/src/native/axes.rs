//! Axes for the tokens in which layer 1's `out` map costs almost nothing. They are found once, as a model loads.
//!
//! A centred token is read only through its length and through linear maps, so its axes may be turned at will. So may
//! those of each head's values. Each head writes to the subspace spanned by its d rows of `out`, and any two subspaces
//! have orthonormal bases that meet only in pairs, at their *principal angles* θᵢ:
//!
//! ```text
//! head 0 writes along    aᵢ
//! head 1 writes along    pᵢ = cos θᵢ aᵢ + sin θᵢ bᵢ        with all the a and b orthonormal
//! ```
//!
//! With the a and then the b as the tokens' first axes, those two heads need no matrix product:
//!
//! ```text
//! x[i]     += m₀[i] + cos θᵢ m₁[i]
//! x[d + i] +=         sin θᵢ m₁[i]
//! ```

/// A matrix, as its rows.
pub type Rows = Vec<Vec<f64>>;

/// A vector shorter than this is below the precision of the weights, and has no direction.
const LEAST_LENGTH: f64 = 1e-7;
/// Jacobi's method converges quadratically, and takes about ten sweeps.
const MOST_SWEEPS: usize = 60;
const ORTHOGONAL_COSINE: f64 = 1e-14;

/// `out`, split as `out = values · writes`, and the tokens' new axes.
pub struct Axes {
    /// Orthonormal: the a, the b, and then any others.
    pub tokens: Rows,
    /// Takes the heads' values to their new axes. It mixes no head with another.
    pub values: Rows,
    /// What each new value adds to a token, in the token's old axes: the a, the p, and the other heads' rows of `out`.
    pub writes: Rows,
}

impl Axes {
    pub fn of(out: &Rows, head_size: usize) -> Self {
        let width = out.len();
        let units = identity(width);
        let mut heads = out.chunks(head_size);
        let first = orthonormal(heads.next().unwrap_or_default(), &units, &mut Vec::new());
        let mut p = orthonormal(heads.next().unwrap_or_default(), &units, &mut Vec::new());
        turn_to_principal(&mut p, &first);

        // aᵢ is the direction of pᵢ's shadow on head 0's subspace, and bᵢ that of the rest of pᵢ.
        let shadows = if p.is_empty() { first.clone() } else { product(&product(&p, &transposed(&first)), &first) };
        let mut tokens = Vec::new();
        let a = orthonormal(&shadows, &first, &mut tokens);
        let b = orthonormal(&p, &units, &mut tokens);
        let others = orthonormal(&vec![vec![0.0; width]; width - tokens.len()], &units, &mut tokens);

        let mut writes = [a.clone(), p].concat();
        let mut values = units;
        for (old, row) in values.iter_mut().enumerate().take(writes.len()) {
            let first_of_head = old / head_size * head_size;
            for (value, direction) in row.iter_mut().zip(&writes).skip(first_of_head).take(head_size) {
                *value = dot(&out[old], direction);
            }
        }
        writes.extend_from_slice(&out[writes.len()..]);
        Self { tokens: [a, b, others].concat(), values, writes }
    }
}

/// Gram–Schmidt: for each of `wanted`, the direction of its part at right angles to all in `taken`, which it joins.
/// One that has no such part gets a direction from `spares`, after the others have theirs.
fn orthonormal(wanted: &[Vec<f64>], spares: &Rows, taken: &mut Rows) -> Rows {
    let mut found = vec![Vec::new(); wanted.len()];
    for (found, vector) in found.iter_mut().zip(wanted) {
        let rest = remainder(vector, taken);
        if length(&rest) > LEAST_LENGTH {
            *found = unit(&rest);
            taken.push(found.clone());
        }
    }
    for found in found.iter_mut().filter(|found| found.is_empty()) {
        let rests = spares.iter().map(|spare| remainder(spare, taken));
        let longest = rests.max_by(|one, other| length(one).total_cmp(&length(other)));
        *found = unit(&longest.unwrap_or_default());
        taken.push(found.clone());
    }
    found
}

/// The part of a vector at right angles to some orthonormal axes. The second round takes away the first's rounding.
fn remainder(vector: &[f64], axes: &Rows) -> Vec<f64> {
    let mut rest = vector.to_vec();
    for axis in axes.iter().chain(axes) {
        let along = dot(&rest, axis);
        for (value, direction) in rest.iter_mut().zip(axis) {
            *value -= along * direction;
        }
    }
    rest
}

/// Jacobi's method: turns pairs of the basis `p` until their shadows on the basis `other` are at right angles.
fn turn_to_principal(p: &mut Rows, other: &Rows) {
    let mut shadows = product(p, &transposed(other));
    for _ in 0..MOST_SWEEPS {
        let mut has_turned = false;
        for j in 0..p.len() {
            for i in 0..j {
                let overlap = dot(&shadows[i], &shadows[j]);
                let (square_i, square_j) = (dot(&shadows[i], &shadows[i]), dot(&shadows[j], &shadows[j]));
                if overlap.abs() > ORTHOGONAL_COSINE * (square_i * square_j).sqrt() {
                    let angle = 0.5 * (2.0 * overlap / (square_i - square_j)).atan();
                    turn(&mut shadows, [i, j], angle);
                    turn(p, [i, j], angle);
                    has_turned = true;
                }
            }
        }
        if !has_turned {
            return;
        }
    }
}

/// Turns rows i and j in their plane, where i < j.
fn turn(rows: &mut Rows, [i, j]: [usize; 2], angle: f64) {
    let (sin, cos) = angle.sin_cos();
    let (before, from_j) = rows.split_at_mut(j);
    for (x, y) in before[i].iter_mut().zip(&mut from_j[0]) {
        (*x, *y) = (cos * *x + sin * *y, cos * *y - sin * *x);
    }
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(x, y)| x * y).sum()
}

fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

fn unit(vector: &[f64]) -> Vec<f64> {
    let length = length(vector);
    vector.iter().map(|value| value / length).collect()
}

fn identity(size: usize) -> Rows {
    (0..size).map(|row| (0..size).map(|column| f64::from(row == column)).collect()).collect()
}

pub fn transposed(rows: &Rows) -> Rows {
    let columns = rows.first().map_or(0, Vec::len);
    (0..columns).map(|column| rows.iter().map(|row| row[column]).collect()).collect()
}

pub fn product(left: &Rows, right: &Rows) -> Rows {
    let columns = transposed(right);
    left.iter().map(|row| columns.iter().map(|column| dot(row, column)).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(found: &Rows, expected: &Rows) {
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.concat().into_iter().zip(expected.concat()) {
            assert!((found - expected).abs() < 2.0 * LEAST_LENGTH, "{found} is not {expected}");
        }
    }

    #[test]
    fn the_first_two_heads_meet_in_pairs_whatever_the_map() {
        const WIDTH: usize = 12;
        let scattered = |row: usize, column: usize| ((1 + row * WIDTH + column).pow(2) as f64).sin();
        let entries: [&dyn Fn(usize, usize) -> f64; 6] = [
            &scattered,
            // All zero, heads at right angles, heads that are the same or nearly so, and heads of low rank.
            &|_, _| 0.0,
            &|row, column| f64::from(row == column),
            &|row, column| scattered(row % 3, column),
            &|row, column| scattered(row % 6, column) + 3e-7 * scattered(row + WIDTH, column),
            &|row, column| scattered(row / 2, column),
        ];
        for entry in entries {
            let out: Rows = (0..WIDTH).map(|row| (0..WIDTH).map(|column| entry(row, column)).collect()).collect();
            for head_size in [3, 4, 6, 12] {
                let Axes { tokens, values, writes } = Axes::of(&out, head_size);
                assert_close(&product(&tokens, &transposed(&tokens)), &identity(WIDTH));
                assert_close(&product(&values, &writes), &out);
                let turned = product(&writes, &transposed(&tokens));
                let mut paired = turned.clone();
                paired[..head_size].clone_from_slice(&identity(WIDTH)[..head_size]);
                for (index, row) in paired.iter_mut().enumerate().skip(head_size).take(head_size) {
                    for (column, value) in row.iter_mut().enumerate() {
                        *value *= f64::from(column == index || column == index - head_size);
                    }
                }
                assert_close(&turned, &paired);
            }
        }
    }
}
