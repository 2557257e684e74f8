//! Finds where a time on the game's clock lies in a recording. That clock can restart, and need not run at 1×.

use units::GameTime;

struct Tick {
    frame_t: GameTime,
    came_s: f64,
    /// How often the clock had gone back. Game times compare only within one epoch.
    epoch: usize,
}

#[derive(Default)]
pub struct GameClock {
    /// One for each frame.
    ticks: Vec<Tick>,
}

impl GameClock {
    /// Returns whether the clock has gone back.
    pub fn add_frame(&mut self, frame_t: GameTime, came_s: f64) -> bool {
        let last = self.ticks.last();
        let has_restarted = last.is_some_and(|last| frame_t < last.frame_t);
        let epoch = last.map_or(0, |last| last.epoch) + usize::from(has_restarted);
        self.ticks.push(Tick { frame_t, came_s, epoch });
        has_restarted
    }

    /// The epoch of a message that came at `came_s` and was stamped `t`: that of the nearer of the frames around it.
    pub fn epoch(&self, came_s: f64, t: GameTime) -> usize {
        let next = self.ticks.partition_point(|tick| tick.came_s <= came_s);
        let around = self.ticks[next.saturating_sub(1)..].iter().take(2);
        let distance_s = |tick: &Tick| (tick.frame_t - t).abs();
        around.min_by(|one, other| distance_s(one).total_cmp(&distance_s(other))).map_or(0, |tick| tick.epoch)
    }

    fn of_epoch(&self, epoch: usize) -> &[Tick] {
        let start = self.ticks.partition_point(|tick| tick.epoch < epoch);
        let end = self.ticks.partition_point(|tick| tick.epoch <= epoch);
        &self.ticks[start..end]
    }

    /// Between the frames on either side of `t`, or `None` if it is outside the epoch's play.
    pub fn place_s(&self, epoch: usize, t: GameTime) -> Option<f64> {
        let ticks = self.of_epoch(epoch);
        let next = ticks.partition_point(|tick| tick.frame_t <= t);
        let before = ticks[..next].last()?;
        let Some(after) = ticks.get(next) else { return (before.frame_t == t).then_some(before.came_s) };
        let share = (t - before.frame_t) / (after.frame_t - before.frame_t);
        Some(before.came_s + share * (after.came_s - before.came_s))
    }

    /// The same, but at the nearer end of the epoch's play if it is outside. `None` if there were no frames.
    pub fn nearest_s(&self, epoch: usize, t: GameTime) -> Option<f64> {
        let ticks = self.of_epoch(epoch);
        let end = if t < ticks.first()?.frame_t { ticks.first() } else { ticks.last() };
        self.place_s(epoch, t).or(end.map(|tick| tick.came_s))
    }
}
