//! Follows a running daemon.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use files::config::Sockets;
use serde_json::{Value, json};
use units::Label;
use wire::Command;

use super::view::{Stage, View};
use crate::daemon::client::Control;
use crate::subscriber::{SubscribeError, Subscriber};

/// The least time between attempts to connect, and between questions to the daemon.
const PAUSE: Duration = Duration::from_millis(500);
/// No message says that a maze was replaced under its old name, so one that is on show is asked for this often.
const MAZE_LIFE: Duration = Duration::from_secs(2);

pub struct Live {
    endpoints: Sockets,
    is_simulated: bool,
    /// The view's clock counts from here.
    start: Instant,
    state: Mutex<State>,
}

struct State {
    view: View,
    stage: Stage,
    is_connected: bool,
    /// What last went wrong with each socket.
    subscription_problem: Option<String>,
    control_problem: Option<String>,
}

/// The stage is asked for at once when one of these changes.
#[derive(PartialEq)]
struct StageKey {
    run: String,
    maze: Option<String>,
    trial: Option<Label>,
}

impl State {
    /// `None` while there is no daemon to ask.
    fn stage_key(&self) -> Option<StageKey> {
        if !self.is_connected {
            return None;
        }
        let trial = self.view.frame.as_ref().map(|frame| frame.trial.clone());
        Some(StageKey { run: self.view.run.clone(), maze: self.view.maze.clone(), trial })
    }

    fn take(&mut self, topic: &str, body: &[u8], now_s: f64) {
        if !self.is_connected {
            self.is_connected = true;
            self.subscription_problem = None;
        }
        if let Err(error) = self.view.take(topic, body, now_s) {
            self.subscription_problem = Some(format!("{error:#}"));
        }
    }

    fn disconnect(&mut self, error: &SubscribeError) {
        self.is_connected = false;
        self.subscription_problem = Some(error.to_string());
    }
}

impl Live {
    pub fn new(endpoints: Sockets, is_simulated: bool) -> Result<Self> {
        for (name, endpoint) in [("publish", &endpoints.publish), ("control", &endpoints.control)] {
            ensure!(
                !endpoint.starts_with('>'),
                "the daemon does not listen at {endpoint}; give --{name} an address that is bound"
            );
            // A malformed endpoint is refused now, before the page is served.
            Subscriber::new(endpoint, &[])?;
        }
        let state = State {
            view: View::default(),
            stage: files::config::default_settings().into(),
            is_connected: false,
            subscription_problem: None,
            control_problem: None,
        };
        Ok(Self { endpoints, is_simulated, start: Instant::now(), state: Mutex::new(state) })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("a panic ends the process")
    }

    fn now_s(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    /// Keeps the view and its stage up to date, for ever.
    pub async fn follow(self: Arc<Self>) -> Result<()> {
        tokio::try_join!(self.follow_messages(), self.follow_stage())?;
        Ok(())
    }

    async fn follow_messages(&self) -> Result<()> {
        let mut subscriber = Subscriber::new(&self.endpoints.publish, &["scene", "outlook", "saccade"])?;
        loop {
            match subscriber.recv_any().await {
                Ok((topic, body)) => self.state().take(&topic, &body, self.now_s()),
                Err(error @ SubscribeError::Malformed(_)) => {
                    self.state().subscription_problem = Some(error.to_string())
                }
                Err(error) => {
                    self.state().disconnect(&error);
                    tokio::time::sleep(PAUSE).await;
                }
            }
            // A daemon that publishes without a break must not starve the page.
            tokio::task::yield_now().await;
        }
    }

    async fn follow_stage(&self) -> Result<()> {
        let mut described = None;
        let mut asked = Instant::now();
        loop {
            let present = self.state().stage_key();
            let is_maze_old = self.state().view.frame.is_some() && asked.elapsed() >= MAZE_LIFE;
            if (present != described || is_maze_old)
                && let Some(key) = present
            {
                asked = Instant::now();
                let endpoint = self.endpoints.control.clone();
                let run = key.run.clone();
                let answer = tokio::task::spawn_blocking(move || ask_stage(&endpoint, &run)).await?;
                let mut state = self.state();
                match answer {
                    Ok(stage) => {
                        state.stage = stage;
                        state.control_problem = None;
                        described = Some(key);
                    }
                    Err(error) => {
                        state.control_problem = Some(format!("the maze and the screen may be drawn wrong: {error:#}"));
                    }
                }
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// What the page shows now. `held` names the prediction that it has already.
    pub fn describe(&self, held: Option<&str>) -> Value {
        let state = self.state();
        let mut page = state.view.describe(&state.stage, held, self.now_s());
        if self.is_simulated {
            page["simulated"] = true.into();
        }
        page["source"] = json!({ "name": self.endpoints.publish, "connected": state.is_connected });
        let problems = [&state.subscription_problem, &state.control_problem];
        page["problems"] = problems.into_iter().flatten().cloned().collect();
        page
    }
}

fn ask_stage(endpoint: &str, run: &str) -> Result<Stage> {
    let mut reply = Control::connect(&zmq::Context::new(), endpoint)?.ask(&Command::Describe)?;
    ensure!(reply["run"] == run, "--control {endpoint} belongs to another daemon than --publish");
    let mazes = serde_json::from_value(reply["mazes"].take())?;
    let screen = serde_json::from_value(reply["config"]["screen"].take())?;
    let horizons_s: Option<_> = serde_json::from_value(reply["outlook"]["horizons"].take())?;
    Ok(Stage { mazes, screen, horizons_s: horizons_s.unwrap_or_default() })
}
