//! Picks the one outlook that a view shows: that of its frame, for as long as that is fresh.
//!
//! There is an outlook for every frame, and a `scene` for only some. Each outlook is published before the scene that
//! shows its frame, so the newest is held unread until a scene comes.

use units::{GameTime, Label, Pixel};
use wire::output::Outlook;

/// An outlook is not shown for longer than this after it came, as when the rig has stopped sending frames.
const FRESH_S: f64 = 0.5;

#[derive(Default)]
pub struct Outlooks {
    /// Each with the time at which it came.
    held: Option<(Vec<u8>, f64)>,
    shown: Option<(Outlook, f64)>,
}

impl Outlooks {
    pub fn hold(&mut self, body: &[u8], now_s: f64) {
        self.held = Some((body.into(), now_s));
    }

    pub fn show_held(&mut self) -> Result<(), rmp_serde::decode::Error> {
        let Some((body, came_s)) = self.held.take() else { return Ok(()) };
        let mut outlook: Outlook = rmp_serde::from_slice(&body)?;
        outlook.tag = None;
        if let Some(id) = &mut outlook.now.object {
            as_text(id);
        }
        self.shown = Some((outlook, came_s));
        Ok(())
    }

    pub fn current(&self, run: &str, frame_seq: u64, frame_t: GameTime, now_s: f64) -> Option<&Outlook> {
        let (outlook, came_s) = self.shown.as_ref()?;
        let is_of_frame = outlook.run == run && outlook.frame_seq == frame_seq && outlook.frame_t == frame_t;
        (is_of_frame && now_s - came_s <= FRESH_S).then_some(outlook)
    }

    /// This outlasts its outlook, so that the gaze trail does not jump when frames pause.
    pub fn drift_px(&self, run: &str) -> Pixel {
        match &self.shown {
            Some((outlook, _)) if outlook.run == run => outlook.drift_px,
            _ => Pixel(0.0, 0.0),
        }
    }
}

/// An outlook's chances are listed by ids as text, and JavaScript would round a large number.
pub fn as_text(id: &mut Label) {
    if let Label::Number(number) = id {
        *id = Label::Text(number.to_string());
    }
}
