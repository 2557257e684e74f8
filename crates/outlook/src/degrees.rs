//! Degrees of visual angle, in which the whole forecast is worked out, so that it carries over between screens.

use std::ops::{Add, Mul, Sub};

use units::Pixel;

/// No place is taken to be farther than this from the screen's centre, so that single precision is always enough.
const FARTHEST_DEG: f64 = 500.0;
/// The distance at which [`Degrees::closeness`] is a quarter.
const CLOSE_DEG: f32 = 2.0;

/// A place, from the screen's centre, or an offset. As a velocity it is per second. y runs down.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Degrees {
    pub x: f32,
    pub y: f32,
}

impl Degrees {
    pub const ZERO: Self = Self::new(0.0, 0.0);

    pub const fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    pub fn length_squared(self) -> f32 {
        self.x * self.x + self.y * self.y
    }

    pub fn length(self) -> f32 {
        self.length_squared().sqrt()
    }

    pub fn abs(self) -> Self {
        Self::new(self.x.abs(), self.y.abs())
    }

    /// closeness(d) = (1 + |d|² / (2°)²)⁻²
    pub fn closeness(self) -> f32 {
        let base = 1.0 + self.length_squared() / (CLOSE_DEG * CLOSE_DEG);
        1.0 / (base * base)
    }

    /// The place that is `share` of the way to `other`.
    pub fn towards(self, other: Self, share: f32) -> Self {
        self + (other - self) * share
    }
}

impl Add for Degrees {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Degrees {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f32> for Degrees {
    type Output = Self;
    fn mul(self, factor: f32) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }
}

/// The screen's size and scale. A degree is taken to be the same number of pixels all over it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Display {
    /// Width and height.
    pub size_px: [f64; 2],
    /// Along x and along y.
    pub px_per_deg: [f64; 2],
}

impl Display {
    pub fn contains(&self, Pixel(x, y): Pixel) -> bool {
        let [width, height] = self.size_px;
        (0.0..width).contains(&x) && (0.0..height).contains(&y)
    }

    pub(crate) fn size(&self) -> Degrees {
        let [width, height] = self.size_px;
        Degrees::new((width / self.px_per_deg[0]) as f32, (height / self.px_per_deg[1]) as f32)
    }

    pub(crate) fn degrees(&self, Pixel(x, y): Pixel) -> Degrees {
        let along = |axis: usize, px: f64| {
            let from_centre_px = px - self.size_px[axis] / 2.0;
            (from_centre_px / self.px_per_deg[axis]).clamp(-FARTHEST_DEG, FARTHEST_DEG) as f32
        };
        Degrees::new(along(0, x), along(1, y))
    }

    pub(crate) fn pixel(&self, Degrees { x, y }: Degrees) -> Pixel {
        let along = |axis: usize, deg: f32| self.size_px[axis] / 2.0 + f64::from(deg) * self.px_per_deg[axis];
        Pixel(along(0, x), along(1, y))
    }
}
