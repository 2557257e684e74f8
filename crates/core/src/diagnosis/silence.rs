//! An input that has stopped, or never began.

use super::PAUSE_S;
use super::play::PlayTime;

/// Play goes on for this long with no gaze before that is reported.
const GAZE_SILENCE_S: f64 = 3.0;

/// What only a live run knows: how long it has run, and how long ago each socket had any message.
#[derive(Clone, Copy)]
pub struct Sockets {
    pub uptime_s: f64,
    pub game_silence_s: Option<f64>,
    pub gaze_silence_s: Option<f64>,
}

#[derive(Default)]
pub struct Silence {
    /// The seconds of play so far when gaze last came.
    played_at_gaze_s: Option<f64>,
}

impl Silence {
    pub fn observe_gaze(&mut self, play: &PlayTime) {
        self.played_at_gaze_s = Some(play.played_s);
    }

    pub fn gaze_fault(&self, play: &PlayTime, sockets: Option<Sockets>) -> Option<String> {
        let played_without_s = play.played_s - self.played_at_gaze_s.unwrap_or(0.0);
        let is_missed_in_play = played_without_s > GAZE_SILENCE_S;
        let Some(sockets) = sockets else {
            // A file with no gaze at all is no fault.
            let has_stopped = is_missed_in_play && self.played_at_gaze_s.is_some();
            return has_stopped.then(|| "gaze stops while play goes on".into());
        };
        let silence_s = sockets.gaze_silence_s.unwrap_or(sockets.uptime_s);
        let is_missed = is_missed_in_play && silence_s > GAZE_SILENCE_S;
        if is_missed || is_overdue(silence_s, play) {
            return Some(silent_socket("gaze", sockets.gaze_silence_s));
        }
        None
    }
}

pub fn game_fault(play: &PlayTime, sockets: Option<Sockets>) -> Option<String> {
    let sockets = sockets?;
    let silence_s = sockets.game_silence_s.unwrap_or(sockets.uptime_s);
    is_overdue(silence_s, play).then(|| silent_socket("game", sockets.game_silence_s))
}

fn is_overdue(silence_s: f64, play: &PlayTime) -> bool {
    silence_s > PAUSE_S && !play.is_between_trials()
}

fn silent_socket(socket: &str, silence_s: Option<f64>) -> String {
    match silence_s {
        Some(_) => format!("the {socket} socket has gone silent"),
        None => format!("the {socket} socket has had no message; check its endpoint, and that the rig connects to it"),
    }
}
