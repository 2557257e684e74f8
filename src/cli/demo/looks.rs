//! What the demo prints for prey pursuit: a trigger such as an experiment would use, and how each firing turned out.
//!
//! A *look* starts when gaze comes onto another object than the last that it was on. The trigger fires when the
//! outlook gives such an object a high enough chance. It is a hit if that look starts in time, and else a false alarm.

use serde_json::Value;
use units::{GameTime, Label};
use wire::output::{Ahead, Outlook, Output};

use super::{Commentary, figure};

/// The trigger reads the horizon that is nearest to this.
const HORIZON_S: f64 = 0.25;
const THRESHOLD: f32 = 0.3;
/// How long a look is waited for.
const PATIENCE_S: f64 = 0.5;

pub fn introduction() -> String {
    let percent = 100.0 * THRESHOLD;
    format!("A trigger fires when an object that gaze is not on has a {percent:.0}% chance of a look.")
}

struct Firing {
    t: GameTime,
    id: String,
    chance: f32,
    horizon_s: f64,
}

#[derive(Default)]
pub struct Looks {
    trial: Option<Label>,
    /// The last object that gaze was on in this trial.
    looked_at: Option<String>,
    /// The firing whose look is being waited for.
    open: Option<Firing>,
    looks: u32,
    hits: u32,
    false_alarms: u32,
    total_warning_s: f64,
}

impl Looks {
    /// Says whether a look starts at this outlook.
    fn follow_gaze(&mut self, outlook: &Outlook) -> bool {
        let Some(id) = outlook.now.object.as_ref().map(Label::to_string) else { return false };
        let is_new = self.looked_at.as_ref() != Some(&id);
        self.looked_at = Some(id);
        self.looks += u32::from(is_new);
        is_new
    }

    /// A line about the open firing, once it is known how that turned out.
    fn settle(&mut self, now: GameTime, starts_look: bool, starts_trial: bool) -> Option<String> {
        let firing = self.open.as_ref()?;
        let waited_s = now - firing.t;
        let result = if starts_trial || waited_s > PATIENCE_S {
            self.false_alarms += 1;
            "false alarm".into()
        } else if starts_look && self.looked_at.as_ref() == Some(&firing.id) {
            self.hits += 1;
            self.total_warning_s += waited_s;
            format!("hit: gaze got there {:3.0} ms later", 1e3 * waited_s)
        } else {
            return None;
        };
        let Firing { t: GameTime(t_s), id, chance, horizon_s } = self.open.take()?;
        let percent = 100.0 * chance;
        Some(format!("{t_s:6.1} s  {percent:3.0}% chance of gaze on {id:8} in {horizon_s} s  {result}"))
    }

    fn fire(&self, outlook: &Outlook) -> Option<Firing> {
        let distance_s = |ahead: &Ahead| (ahead.s - HORIZON_S).abs();
        let ahead = outlook.ahead.iter().min_by(|a, b| distance_s(a).total_cmp(&distance_s(b)))?;
        let others = ahead.objects.iter().filter(|&(id, _)| self.looked_at.as_ref() != Some(id));
        let (id, &chance) = others.max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        let fires = outlook.gaze_ok && !outlook.stale && chance >= THRESHOLD;
        fires.then(|| Firing { t: outlook.frame_t, id: id.clone(), chance, horizon_s: ahead.s })
    }
}

impl Commentary for Looks {
    fn topics(&self) -> &[&str] {
        &["outlook"]
    }

    fn remark(&mut self, output: &Output) -> Option<String> {
        let Output::Outlook(outlook) = output else { return None };
        let starts_trial = self.trial.as_ref() != Some(&outlook.trial);
        if starts_trial {
            self.trial = Some(outlook.trial.clone());
            self.looked_at = None;
        }
        let starts_look = self.follow_gaze(outlook);
        let line = self.settle(outlook.frame_t, starts_look, starts_trial);
        if self.open.is_none() {
            self.open = self.fire(outlook);
        }
        line
    }

    fn summary(&self, status: &Value) -> String {
        let Self { looks, hits, false_alarms, .. } = self;
        let mean_warning = match hits {
            0 => String::new(),
            _ => format!(", by {:.0} ms on average", 1e3 * self.total_warning_s / f64::from(*hits)),
        };
        format!(
            "On simulated play: {} outlooks, {} µs median latency. The trigger foresaw {hits} of {looks} looks\
             {mean_warning}. False alarms: {false_alarms}.\n\
             A simulated eye says nothing of a real one: `gazecast eval` scores triggers on your own data.",
            status["outlooks"]["published"],
            figure(status["outlooks"]["latency_us"]["p50"].as_f64(), 0),
        )
    }
}
