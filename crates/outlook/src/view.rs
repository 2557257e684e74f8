//! Another way in which a training example might have been seen. With few clips and levels to learn from, it keeps
//! the network from knowing them by heart.

use rand::RngExt;
use rand_pcg::Pcg64;

use crate::degrees::Degrees;

#[derive(Clone, Copy)]
pub struct View {
    pub zoom: f32,
    /// 1, or −1 to mirror that axis.
    signs: Degrees,
    swaps_axes: bool,
    shift: Degrees,
    /// Multiplies the ages of the trial and of its objects.
    pub ageing: f32,
}

impl View {
    /// Still plainly the same task.
    pub fn nudged(rng: &mut Pcg64) -> Self {
        Self::within(rng, 0.08, 1.0, 0.15)
    }

    /// Mirrored, turned and scaled, as if it were another task.
    pub fn disguised(rng: &mut Pcg64) -> Self {
        let mut sign = || if rng.random() { 1.0 } else { -1.0 };
        let signs = Degrees::new(sign(), sign());
        // Eyes move across more than up and down, so most views keep the axes.
        let swaps_axes = rng.random_bool(0.3);
        Self { signs, swaps_axes, ..Self::within(rng, 0.25, 2.0, 0.4) }
    }

    fn within(rng: &mut Pcg64, most_log_zoom: f32, most_shift_deg: f32, most_log_ageing: f32) -> Self {
        let mut up_to = |most: f32| rng.random_range(-most..most);
        Self {
            zoom: up_to(most_log_zoom).exp(),
            signs: Degrees::new(1.0, 1.0),
            swaps_axes: false,
            shift: Degrees::new(up_to(most_shift_deg), up_to(most_shift_deg)),
            ageing: up_to(most_log_ageing).exp(),
        }
    }

    /// An offset or a velocity, in this view.
    pub fn offset(self, offset: Degrees) -> Degrees {
        let x = offset.x * self.signs.x * self.zoom;
        let y = offset.y * self.signs.y * self.zoom;
        if self.swaps_axes { Degrees::new(y, x) } else { Degrees::new(x, y) }
    }

    pub fn place(self, place: Degrees) -> Degrees {
        self.offset(place) + self.shift
    }
}
