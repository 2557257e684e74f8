//! Follows a running daemon.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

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

pub struct Live {
    endpoints: Sockets,
    is_simulated: bool,
    state: Mutex<State>,
}

struct State {
    view: View,
    stage: Stage,
    is_connected: bool,
    /// What last went wrong with the subscription, and with the control socket.
    problems: [Option<String>; 2],
}

impl State {
    /// The stage can change only with one of these, since a maze that is replaced ends its trial.
    fn occasion(&self) -> (String, Option<String>, Option<Label>) {
        (self.view.run.clone(), self.view.maze.clone(), self.view.frame.as_ref().map(|frame| frame.trial.clone()))
    }
}

impl Live {
    pub fn new(endpoints: Sockets, is_simulated: bool) -> Result<Self> {
        for (name, endpoint) in [("publish", &endpoints.publish), ("control", &endpoints.control)] {
            ensure!(
                !endpoint.starts_with('>'),
                "the daemon does not listen at {endpoint}; give --{name} an address that is bound"
            );
            Subscriber::new(endpoint, &[])?;
        }
        let state = State {
            view: View::default(),
            stage: files::config::default_settings().into(),
            is_connected: false,
            problems: [None, None],
        };
        Ok(Self { endpoints, is_simulated, state: Mutex::new(state) })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("a panic ends the process")
    }

    /// Keeps the view and its stage up to date, for ever.
    pub async fn follow(self: Arc<Self>) -> Result<()> {
        tokio::try_join!(self.follow_messages(), self.follow_stage()).map(drop)
    }

    async fn follow_messages(&self) -> Result<()> {
        let mut subscriber = Subscriber::new(&self.endpoints.publish, &["scene"])?;
        loop {
            match subscriber.recv_any().await {
                Ok((topic, body)) => {
                    let mut state = self.state();
                    if !std::mem::replace(&mut state.is_connected, true) {
                        state.problems[0] = None;
                    }
                    if let Err(error) = state.view.take(&topic, &body) {
                        state.problems[0] = Some(format!("{error:#}"));
                    }
                }
                Err(error @ SubscribeError::Malformed(_)) => self.state().problems[0] = Some(error.to_string()),
                Err(error) => {
                    self.disconnected(&error);
                    tokio::time::sleep(PAUSE).await;
                }
            }
            // A daemon that publishes without a break must not starve the page.
            tokio::task::yield_now().await;
        }
    }

    fn disconnected(&self, error: &SubscribeError) {
        let mut state = self.state();
        (state.is_connected, state.problems[0]) = (false, Some(error.to_string()));
    }

    async fn follow_stage(&self) -> Result<()> {
        let mut described = None;
        loop {
            let occasion = Some(self.state()).filter(|state| state.is_connected).map(|state| state.occasion());
            if let Some(occasion) = occasion.filter(|occasion| described.as_ref() != Some(occasion)) {
                let (endpoint, run) = (self.endpoints.control.clone(), occasion.0.clone());
                let stage = tokio::task::spawn_blocking(move || ask_stage(&endpoint, &run)).await?;
                let mut state = self.state();
                match stage {
                    Ok(stage) => (state.stage, state.problems[1], described) = (stage, None, Some(occasion)),
                    Err(error) => {
                        state.problems[1] = Some(format!("the maze and the screen may be drawn wrong: {error:#}"))
                    }
                }
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    pub fn describe(&self, held: Option<&str>) -> Value {
        let state = self.state();
        let mut page = state.view.describe(&state.stage, held);
        page["simulated"] = (self.is_simulated || page["simulated"] == true).into();
        page["source"] = json!({ "name": self.endpoints.publish, "connected": state.is_connected });
        page["problems"] = state.problems.iter().flatten().cloned().collect();
        page
    }
}

fn ask_stage(endpoint: &str, run: &str) -> Result<Stage> {
    let mut reply = Control::connect(&zmq::Context::new(), endpoint)?.ask(&Command::Describe)?;
    ensure!(reply["run"] == run, "--control {endpoint} belongs to another daemon than --publish");
    let mazes = serde_json::from_value(reply["mazes"].take())?;
    Ok(Stage { mazes, screen: serde_json::from_value(reply["config"]["screen"].take())? })
}
