//! A forecast against the gaze that followed it: its information gain, and whether its regions hold what they should.
//!
//! The screen is cut into cells of 1° × 1°, from its top left. Those at the right and the bottom may be smaller.
//!
//! ```text
//! P(cell) = anywhere · U(cell) + Σⱼ weightⱼ · Xⱼ(cell) · Yⱼ(cell)       U(cell) = its area / the screen's area
//! Xⱼ      = Φ((right − xⱼ) / σⱼ) − Φ((left − xⱼ) / σⱼ)                  and Yⱼ likewise
//! bits    = log₂ (P / U), for the cell that gaze was in
//! ```
//!
//! What a forecast puts beyond the screen is lost to it.
//!
//! # Regions
//!
//! The 80% region is the smallest part of the screen that holds 80% of the forecast's chance there. If the forecast is
//! right, gaze is just one more draw from it, and so its density is equally likely to take any rank among those of
//! [`DRAWS`] others. Gaze is in the region if it is among the densest 80% of them all.
//!
//! A region of whole cells holds more than it must, and a sharp forecast then seems too cautious. So that is kept apart.

use std::f32::consts::TAU;
use std::f64::consts::SQRT_2;
use std::ops::Range;

use rand::RngExt;
use rand_pcg::Pcg64;
use units::Pixel;

use crate::degrees::Degrees;
use crate::{Ahead, Display, Gaussian};

/// With gaze itself there are 40, of which 50%, 80% and 95% are whole numbers.
pub const DRAWS: u8 = 39;
/// A forecast that has missed the screen this often has nothing on it but its uniform part.
const MOST_MISSES: usize = 2000;
/// Beyond this many standard deviations a Gaussian adds nothing to any forecast's uniform part.
const REACH_SDS: f32 = 7.0;
/// No screen has more cells than this: it would be over 220° each way.
const MOST_CELLS: usize = 50_000;

/// Where gaze was.
#[derive(Clone, Copy, Debug)]
pub struct TrueGaze {
    pub(super) at: Degrees,
    /// Its column and its row.
    cell: [u32; 2],
}

impl TrueGaze {
    /// `None` if it is off the screen.
    pub fn new(at: Pixel, display: &Display) -> Option<Self> {
        let column = at.0 / display.px_per_deg[0];
        let row = at.1 / display.px_per_deg[1];
        display.contains(at).then(|| Self { at: display.degrees(at), cell: [column as u32, row as u32] })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Normal {
    pub weight: f32,
    pub mean: Degrees,
    pub sd: Degrees,
}

impl Normal {
    /// Times its weight.
    pub fn density(&self, at: Degrees) -> f32 {
        let offset = at - self.mean;
        let z_squared = Degrees::new(offset.x / self.sd.x, offset.y / self.sd.y).length_squared();
        if z_squared > REACH_SDS * REACH_SDS {
            return 0.0;
        }
        self.weight * (-0.5 * z_squared).exp() / (TAU * self.sd.x * self.sd.y)
    }
}

/// A distribution of gaze: Gaussians, and a uniform part.
pub struct Spread {
    pub(super) normals: Vec<Normal>,
    pub(super) anywhere: f32,
    /// The screen's.
    pub(super) size: Degrees,
}

impl Spread {
    /// The forecast just as it was published.
    pub fn of(ahead: &Ahead, display: &Display) -> Self {
        Self { anywhere: ahead.anywhere as f32, ..Self::of_gaussians(&ahead.mixture, display) }
    }

    /// What their weights leave of 1 is the uniform part.
    pub fn of_gaussians(gaussians: &[Gaussian], display: &Display) -> Self {
        let [per_x, per_y] = display.px_per_deg;
        let in_degrees = |&Gaussian { weight, x, y, sd_x, sd_y }: &Gaussian| Normal {
            weight,
            mean: display.degrees(Pixel(x.into(), y.into())),
            sd: Degrees::new(sd_x / per_x as f32, sd_y / per_y as f32),
        };
        let normals = gaussians.iter().map(in_degrees).collect();
        let anywhere = 1.0 - gaussians.iter().map(|gaussian| f64::from(gaussian.weight)).sum::<f64>();
        Self { normals, anywhere: anywhere as f32, size: display.size() }
    }

    pub fn bits(&self, gaze: TrueGaze) -> f32 {
        let [across, down] = self.axes();
        let [column, row] = gaze.cell.map(|index| index as usize);
        let uniform = across.share(column) * down.share(row);
        let mut chance = f64::from(self.anywhere) * uniform;
        for Normal { weight, mean, sd } in &self.normals {
            chance += f64::from(*weight) * across.chance(column, mean.x, sd.x) * down.chance(row, mean.y, sd.y);
        }
        libm::log2(chance / uniform) as f32
    }

    /// How many of [`DRAWS`] draws on the screen are denser than gaze.
    pub fn denser_draws(&self, gaze: TrueGaze, rng: &mut Pcg64) -> u8 {
        let at_gaze = self.density(gaze.at);
        let mut denser = 0;
        let mut tied = 0;
        for _ in 0..DRAWS {
            let at_draw = self.density(self.draw_on_screen(rng));
            denser += u8::from(at_draw > at_gaze);
            tied += u8::from(at_draw == at_gaze);
        }
        // Where only the uniform part is left, gaze has any place among its equals.
        denser + rng.random_range(0..=tied)
    }

    /// The share of the forecast's chance on the screen that is in cells likelier than gaze's.
    pub fn share_in_likelier_cells(&self, gaze: TrueGaze) -> f32 {
        let [across, down] = self.axes();
        let columns = across.cells();
        if columns.saturating_mul(down.cells()) > MOST_CELLS {
            return f32::NAN;
        }
        let mut grid = Vec::with_capacity(columns * down.cells());
        let widths: Vec<f32> = (0..columns).map(|column| across.share(column) as f32).collect();
        for row in 0..down.cells() {
            let in_row = self.anywhere * down.share(row) as f32;
            grid.extend(widths.iter().map(|width| in_row * width));
        }
        for Normal { weight, mean, sd } in &self.normals {
            let (near_columns, by_column) = across.chances_near(mean.x, sd.x);
            let (near_rows, by_row) = down.chances_near(mean.y, sd.y);
            for (row, in_row) in near_rows.zip(by_row) {
                let cells = &mut grid[row * columns..][near_columns.clone()];
                for (cell, in_column) in cells.iter_mut().zip(&by_column) {
                    *cell += weight * in_row * in_column;
                }
            }
        }
        let [column, row] = gaze.cell.map(|index| index as usize);
        let at_gaze = grid[row.min(down.cells() - 1) * columns + column.min(columns - 1)];
        let likelier: f32 = grid.iter().filter(|&&cell| cell > at_gaze).sum();
        likelier / grid.iter().sum::<f32>()
    }

    fn axes(&self) -> [Axis; 2] {
        [Axis { length_deg: self.size.x.into() }, Axis { length_deg: self.size.y.into() }]
    }

    fn density(&self, at: Degrees) -> f32 {
        let uniform = self.anywhere / (self.size.x * self.size.y);
        uniform + self.normals.iter().map(|normal| normal.density(at)).sum::<f32>()
    }

    fn draw_on_screen(&self, rng: &mut Pcg64) -> Degrees {
        for _ in 0..MOST_MISSES {
            let Some(normal) = self.draw_normal(rng) else { break };
            // Box and Muller's method.
            let radius = (-2.0 * (1.0 - rng.random::<f32>()).ln()).sqrt();
            let (sine, cosine) = (TAU * rng.random::<f32>()).sin_cos();
            let at = normal.mean + Degrees::new(normal.sd.x * cosine, normal.sd.y * sine) * radius;
            if at.x.abs() < self.size.x / 2.0 && at.y.abs() < self.size.y / 2.0 {
                return at;
            }
        }
        let x = self.size.x * (rng.random::<f32>() - 0.5);
        let y = self.size.y * (rng.random::<f32>() - 0.5);
        Degrees::new(x, y)
    }

    /// `None` stands for the uniform part.
    fn draw_normal(&self, rng: &mut Pcg64) -> Option<&Normal> {
        let mut left: f32 = rng.random();
        self.normals.iter().find(|normal| {
            left -= normal.weight;
            left < 0.0
        })
    }
}

/// The screen's cells along x or along y.
#[derive(Clone, Copy)]
struct Axis {
    length_deg: f64,
}

impl Axis {
    /// A Gaussian has under a ten-thousandth of its weight beyond this many standard deviations.
    const NEAR_SDS: f64 = 4.0;
    /// Rounding can leave the last cell with no width.
    const LEAST_WIDTH_DEG: f64 = 1e-6;

    fn cells(self) -> usize {
        self.length_deg.ceil() as usize
    }

    /// Where a cell starts and ends, from the screen's centre.
    fn edges(self, cell: usize) -> [f64; 2] {
        let width = (self.length_deg - cell as f64).clamp(Self::LEAST_WIDTH_DEG, 1.0);
        let start = cell as f64 - self.length_deg / 2.0;
        [start, start + width]
    }

    /// A cell's share of the screen's length.
    fn share(self, cell: usize) -> f64 {
        let [start, end] = self.edges(cell);
        (end - start) / self.length_deg
    }

    /// The chance that a Gaussian gives a cell.
    fn chance(self, cell: usize, mean: f32, sd: f32) -> f64 {
        let [start_z, end_z] = self.edges(cell).map(|edge| (edge - f64::from(mean)) / f64::from(sd));
        let is_out_of_reach = start_z > REACH_SDS.into() || -end_z > REACH_SDS.into();
        // Φ(z) = ½ + ½ · erf(z / √2)
        if is_out_of_reach { 0.0 } else { 0.5 * (libm::erf(end_z / SQRT_2) - libm::erf(start_z / SQRT_2)) }
    }

    /// The same for all the cells that are near its mean.
    fn chances_near(self, mean: f32, sd: f32) -> (Range<usize>, Vec<f32>) {
        let from_start_deg = f64::from(mean) + self.length_deg / 2.0;
        let reach_deg = Self::NEAR_SDS * f64::from(sd);
        let cell_at = |deg: f64| (deg.max(0.0) as usize).min(self.cells());
        let near = cell_at(from_start_deg - reach_deg)..cell_at(from_start_deg + reach_deg + 1.0);

        // Single precision is quicker, and is enough to put cells in order.
        let below = |edge: f64| 0.5 * (1.0 + libm::erff((edge as f32 - mean) / (sd * SQRT_2 as f32)));
        let mut chances = Vec::with_capacity(near.len());
        let mut below_start = below(self.edges(near.start)[0]);
        for cell in near.clone() {
            let below_end = below(self.edges(cell)[1]);
            chances.push(below_end - below_start);
            below_start = below_end;
        }
        (near, chances)
    }
}
