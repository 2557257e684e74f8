//! A normal distribution in the plane, whose axes may be oblique.

use std::f64::consts::TAU;

use units::Point;

/// A density is taken to be 0 where ln of it has fallen by this much.
const FARTHEST_NATS: f64 = 30.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Gaussian {
    pub mean: Point,
    /// Σ.
    pub xx: f64,
    pub xy: f64,
    pub yy: f64,
}

impl Gaussian {
    pub fn upright(mean: Point, sd: Point) -> Self {
        Self { mean, xx: sd.x * sd.x, xy: 0.0, yy: sd.y * sd.y }
    }

    /// With one standard deviation along `heading`, and another across it.
    pub fn turned(mean: Point, heading: Point, along: f64, across: f64) -> Self {
        let Point { x, y } = heading;
        let a = along * along;
        let b = across * across;
        Self { mean, xx: a * x * x + b * y * y, xy: (a - b) * x * y, yy: a * y * y + b * x * x }
    }

    /// With every standard deviation multiplied by `factor`.
    pub fn widened(self, factor: f64) -> Self {
        let square = factor * factor;
        Self { mean: self.mean, xx: self.xx * square, xy: self.xy * square, yy: self.yy * square }
    }

    /// The standard deviations along x and y.
    pub fn sd(&self) -> Point {
        Point::new(self.xx.sqrt(), self.yy.sqrt())
    }

    fn determinant(&self) -> f64 {
        self.xx * self.yy - self.xy * self.xy
    }

    /// Σ · v
    fn times(&self, v: Point) -> Point {
        Point::new(self.xx * v.x + self.xy * v.y, self.xy * v.x + self.yy * v.y)
    }

    /// Σ⁻¹ · v
    fn solve(&self, v: Point) -> Point {
        Point::new(self.yy * v.x - self.xy * v.y, self.xx * v.y - self.xy * v.x) * (1.0 / self.determinant())
    }

    pub fn density(&self, at: Point) -> f64 {
        let offset = at - self.mean;
        let nats = offset.dot(self.solve(offset)) / 2.0;
        if nats < FARTHEST_NATS { (-nats).exp() / (TAU * self.determinant().sqrt()) } else { 0.0 }
    }

    /// The product of two densities, as its integral and the Gaussian that it then is. With S = Σ₁ + Σ₂:
    ///
    /// ```text
    /// integral = Normal(μ₂; μ₁, S)        μ = μ₁ + Σ₁ S⁻¹ (μ₂ − μ₁)        Σ = Σ₁ S⁻¹ Σ₂
    /// ```
    ///
    /// `None` where they do not overlap.
    pub fn product(&self, other: &Self) -> Option<(f64, Self)> {
        let s = Self { mean: self.mean, xx: self.xx + other.xx, xy: self.xy + other.xy, yy: self.yy + other.yy };
        let integral = Some(s.density(other.mean)).filter(|&integral| integral > 0.0)?;
        let mean = self.mean + self.times(s.solve(other.mean - self.mean));
        let first_column = self.times(s.solve(Point::new(other.xx, other.xy)));
        let second_column = self.times(s.solve(Point::new(other.xy, other.yy)));
        Some((integral, Self { mean, xx: first_column.x, xy: first_column.y, yy: second_column.y }))
    }

    /// The one Gaussian that has the mean and the covariance of a mixture. The weights need not sum to 1.
    pub fn of_mixture(parts: &[(f64, Self)]) -> Self {
        let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
        let mut whole = Self::default();
        for (weight, part) in parts {
            whole.mean = whole.mean + part.mean * (weight / total);
        }
        for (weight, part) in parts {
            let Point { x, y } = part.mean - whole.mean;
            whole.xx += (part.xx + x * x) * weight / total;
            whole.xy += (part.xy + x * y) * weight / total;
            whole.yy += (part.yy + y * y) * weight / total;
        }
        whole
    }

    /// The place to which it takes `z`, a draw from a standard normal distribution.
    pub fn place(&self, z: Point) -> Point {
        let slope = self.xy / self.xx;
        let x = self.xx.sqrt() * z.x;
        let y = slope * x + (self.yy - slope * self.xy).max(0.0).sqrt() * z.y;
        self.mean + Point::new(x, y)
    }
}
