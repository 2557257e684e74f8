//! What the daemon does between frames so that the next is answered sooner. None of it changes an output.
//!
//! ```text
//! frame │ rest │ work ahead │ ········ sleep ········ │ rehearsal │ vigil │ frame
//! ```
//!
//! - *Work ahead* runs the network on guesses at the next junction's frame.
//! - A *rehearsal* answers a made-up frame just before the real one is due, which brings the code back into the caches.
//! - In the *vigil* the daemon stays awake and takes gaze as it comes, so that the frame finds nothing in its way.

use std::hint::black_box;
use std::time::{Duration, Instant};

use predictor::Input;
use wire::Message;
use wire::output::Output;

use super::Daemon;
use super::inbox::Parts;
use super::rhythm::Rhythm;

/// Guesses after the first start only this soon after a frame, so that a slow engine is idle when the next comes.
const AHEAD_SPAN: Duration = Duration::from_millis(10);
/// A rehearsal starts this long before the frame can come: enough to wake, and to finish.
const REHEARSAL_LEAD: Duration = Duration::from_micros(550);
/// A vigil lasts this long after the frame should have come.
const VIGIL_GRACE: Duration = Duration::from_micros(200);
/// A rehearsal and its vigil take at most one part in this many of the time.
const PERIODS_PER_VIGIL: u32 = 16;

#[derive(Default)]
pub struct Ahead {
    rhythm: Rhythm,
    /// The newest frame as it came, and when.
    last_frame: Option<(Parts, Instant)>,
    /// Whether the runner has been told the guesses that follow from it, and whether it has run any.
    has_guessed: bool,
    has_worked: bool,
    /// When to rehearse, unless that has been done, and when the vigil ends.
    rehearsal: Option<Instant>,
    vigil_end: Option<Instant>,
}

impl Ahead {
    pub fn note_frame(&mut self, parts: Parts, came: Instant, may_rehearse: bool) {
        self.rhythm.note_frame(came);
        self.last_frame = Some((parts, came));
        self.has_guessed = false;
        self.has_worked = false;
        let due = self.rhythm.next_frame().filter(|_| may_rehearse);
        self.rehearsal = due.map(|due| due.earliest - REHEARSAL_LEAD);
        self.vigil_end = due.zip(self.rehearsal).map(|(due, start)| {
            let affordable = start + due.period / PERIODS_PER_VIGIL;
            affordable.min(due.latest + VIGIL_GRACE)
        });
    }

    /// How long the daemon may sleep.
    pub fn patience(&self, now: Instant) -> Duration {
        match self.rehearsal {
            Some(rehearsal) => rehearsal.saturating_duration_since(now),
            None if self.is_keeping_vigil(now) => Duration::ZERO,
            None => Duration::MAX,
        }
    }

    pub fn is_keeping_vigil(&self, now: Instant) -> bool {
        self.rehearsal.is_none() && self.vigil_end.is_some_and(|end| now < end)
    }

    /// Whether a frame may come before a chore would be done.
    pub fn is_frame_near(&self, now: Instant) -> bool {
        self.rehearsal.is_some_and(|rehearsal| now >= rehearsal) || self.is_keeping_vigil(now)
    }
}

impl Daemon {
    /// Runs the network on one more guess, and says whether there may be others. It gives way to any input that is awaited.
    pub(super) fn work_ahead(&mut self) -> bool {
        let Some((_, frame_came)) = self.ahead.last_frame else { return false };
        let is_following_saccade = self.audience.awaits_saccades() && self.tally.is_in_flight;
        let is_too_late = self.ahead.has_worked && frame_came.elapsed() > AHEAD_SPAN;
        if self.config.realtime.no_work_ahead || is_following_saccade || is_too_late {
            return false;
        }
        if !std::mem::replace(&mut self.ahead.has_guessed, true) {
            self.engines.runner.expect(self.predictor.likely_network_inputs());
        }
        self.ahead.has_worked = true;
        let for_gaze = self.audience.awaits_saccades();
        self.engines.runner.work_ahead_unless(&mut || self.sockets.has_input(for_gaze))
    }

    pub(super) fn rehearse_if_due(&mut self, now: Instant) {
        if self.ahead.rehearsal.take_if(|rehearsal| now >= *rehearsal).is_none() {
            return;
        }
        // After a late wake-up it would only be in the frame's way.
        if self.ahead.is_keeping_vigil(now + REHEARSAL_LEAD / 2 + VIGIL_GRACE) {
            self.rehearse();
        }
    }

    fn rehearse(&mut self) {
        let Some((parts, _)) = &self.ahead.last_frame else { return };
        let input = match parts.decode() {
            Ok(Message::Objects(mut frame)) => {
                frame.seq += 1;
                Input::Objects(frame)
            }
            Ok(Message::Frame(mut frame)) => {
                frame.seq += 1;
                if let Some(board) = self.predictor.likely_boards().into_iter().next() {
                    frame.board = board;
                }
                Input::Frame(frame)
            }
            _ => return,
        };
        let now = self.clock.now();
        if let Some(state) = self.predictor.network_input(now, &input) {
            self.engines.runner.warm_unless_known(&state);
        }
        self.predictor.rehearse(now, &input, &mut |said| {
            let output = Output::of(said);
            black_box(wire::encode(output.topic(), &output));
        });
        if self.audience.awaits_saccades() {
            self.predictor.rehearse_saccade();
        }
    }
}
