//! What the joystick says of each exit.
//!
//! A push to the side says far more than a push along the corridor, which a player may hold for no reason. A push that a
//! corner on the way explains says less again.

use pacman::Direction;

use super::{Bearings, only, product, scaled};
use crate::ahead::Ahead;
use crate::logit::Cue;

pub const COUNT: usize = 8;

/// A joystick at rest is sent as no joystick. After this many steps with no push, the rig is taken to send none.
const ABSENT_AFTER_STEPS: u16 = 120;

#[derive(Clone, Copy, Default)]
pub struct Joystick {
    /// `None` at rest.
    pub now: Option<Direction>,
    /// The last push, and how many steps Pac-Man has taken since it was let go.
    pub last_push: Option<Direction>,
    pub steps_since: u16,
}

impl Joystick {
    pub fn read(&mut self, now: Option<Direction>) {
        self.now = now;
        if now.is_some() {
            self.last_push = now;
            self.steps_since = 0;
        }
    }

    pub fn count_step(&mut self) {
        self.steps_since = self.steps_since.saturating_add(1);
    }

    pub fn is_present(&self) -> bool {
        self.last_push.is_some() && self.steps_since < ABSENT_AFTER_STEPS
    }

    pub fn cues(&self, ahead: &Ahead) -> [Cue; COUNT] {
        let Bearings { straight, back, side } = Bearings::of(ahead);
        let is_for_a_corner =
            |push: &Direction| Some(*push) != ahead.heading && ahead.way.iter().any(|&(step, _)| step == *push);
        let pushed = only(self.now.filter(|push| !is_for_a_corner(push)));
        let pushed_for_a_corner = only(self.now.filter(is_for_a_corner));
        let is_at_rest = self.now.is_none();
        let is_at_a_wall = self.now.is_some_and(|push| !ahead.exits[push as usize]);
        let just_let_go = self.last_push.filter(|push| is_at_rest && self.steps_since <= 1 && !is_for_a_corner(push));
        [
            product(pushed, side),
            product(pushed, straight),
            product(pushed, back),
            pushed_for_a_corner,
            scaled(straight, f32::from(is_at_rest)),
            scaled(straight, f32::from(is_at_a_wall)),
            scaled(back, f32::from(is_at_rest)),
            product(only(just_let_go), side),
        ]
    }
}
