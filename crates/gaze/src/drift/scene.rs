//! What there was to look at. Each experiment describes its display to the drift model in these terms.

use units::Point;

/// Something that gaze may be on.
#[derive(Clone, Copy, Debug)]
pub struct Object {
    /// `x_k`: where gaze on it would be, with no drift.
    pub at: Point,
    /// The logarithm of its prior weight `a_k`: 0 for whatever a player may follow for long, and less for the rest.
    pub log_weight: f64,
}

/// What was on the display during a glimpse.
#[derive(Clone, Debug)]
pub struct Scene {
    /// The first is the leader: the one that the player steers, and mostly watches.
    pub(crate) objects: Vec<Object>,
    /// The leader's last step, or zero.
    pub heading: Point,
}

impl Scene {
    pub fn new(leader: Point, heading: Point, others: impl IntoIterator<Item = Object>) -> Self {
        let mut objects = vec![Object { at: leader, log_weight: 0.0 }];
        objects.extend(others);
        Self { objects, heading }
    }

    pub fn leader(&self) -> Point {
        self.objects.first().map(|leader| leader.at).unwrap_or_default()
    }

    /// The places of whatever a player may follow for long, the leader first.
    pub fn followed(&self) -> impl Iterator<Item = Point> {
        self.objects.iter().filter(|object| object.log_weight == 0.0).map(|object| object.at)
    }
}
