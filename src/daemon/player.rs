//! Keeps the player's file up to date, from a thread of its own, and says how the player stands.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use files::player_file::PlayerFile;
use intent::Player;
use predictor::diagnosis::{Fault, Warning};
use serde_json::json;
use wire::output::PlayerStatus;

use super::control::{Envelope, with_result};
use super::{Daemon, realtime};

/// The least time between two saves that nobody asked for, and so about the most play that a crash can cost.
const SAVE_INTERVAL: Duration = Duration::from_secs(20);
/// How often a player that has nothing to save is compared with the file's.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// How many `save` commands may wait for a disk that has stalled.
const MOST_WAITING: usize = 64;

/// The daemon's end of the thread that saves. One save is under way at a time.
pub struct Keeper {
    path: String,
    jobs: mpsc::Sender<Arc<Player>>,
    results: mpsc::Receiver<Result<()>>,
    /// What the file holds.
    saved: Arc<Player>,
    under_way: Option<Save>,
    /// Who has asked for a save that has not begun.
    waiting: Vec<Envelope>,
    next_look: Instant,
    /// Why the last save failed, if it did.
    error: Option<String>,
}

struct Save {
    player: Arc<Player>,
    askers: Vec<Envelope>,
}

impl Keeper {
    fn start(mut file: PlayerFile) -> Result<Self> {
        let path = file.path().display().to_string();
        let saved = file.player();
        let (jobs, players) = mpsc::channel();
        let (done, results) = mpsc::channel();
        thread::Builder::new().name("player".into()).spawn(move || {
            realtime::release();
            for player in players {
                done.send(file.save(player)).ok();
            }
        })?;
        let next_look = Instant::now();
        Ok(Self { path, jobs, results, saved, under_way: None, waiting: Vec::new(), next_look, error: None })
    }

    fn has_to_save(&self, player: &Player) -> bool {
        !self.waiting.is_empty() || self.error.is_some() || *player != *self.saved
    }

    fn begin(&mut self, player: &Player) {
        let player = Arc::new(player.clone());
        self.jobs.send(Arc::clone(&player)).expect("a panic ends the process");
        self.under_way = Some(Save { player, askers: std::mem::take(&mut self.waiting) });
    }

    fn begin_if_due(&mut self, player: &Player, now: Instant) {
        let is_due = now >= self.next_look || !self.waiting.is_empty();
        if !is_due || self.under_way.is_some() {
            return;
        }
        if self.has_to_save(player) {
            self.begin(player);
            self.next_look = now + SAVE_INTERVAL;
        } else {
            self.next_look = now + LOOK_INTERVAL;
        }
    }

    /// If the save that was under way has ended, gives those who asked for it. With `wait`, it has.
    fn collect(&mut self, wait: bool) -> Option<Vec<Envelope>> {
        self.under_way.as_ref()?;
        let result = if wait { self.results.recv().ok() } else { self.results.try_recv().ok() }?;
        let Save { player, askers } = self.under_way.take()?;
        self.error = result.err().map(|error| format!("{error:#}"));
        if self.error.is_none() {
            self.saved = player;
        }
        Some(askers)
    }
}

impl Daemon {
    /// From now on the player is saved to `file`. No other daemon, such as the demo's, writes one.
    pub fn keep_player_in(&mut self, file: PlayerFile) -> Result<()> {
        self.keeper = Some(Keeper::start(file)?);
        Ok(())
    }

    /// Answers `player save` once the player, as it is now or later, is on the disk.
    pub(super) fn save_player_for(&mut self, asker: Envelope) {
        let no_file = "there is no file to save the player in; start `gazecast serve` with --player FILE";
        let keeper = self.keeper.as_mut().context(no_file).and_then(|keeper| {
            ensure!(keeper.waiting.len() < MOST_WAITING, "{MOST_WAITING} saves are waiting for the disk already");
            Ok(keeper)
        });
        match keeper {
            Ok(keeper) => keeper.waiting.push(asker),
            Err(error) => self.reply_with_player(asker, &Err(error)),
        }
        self.tend_player(Instant::now());
    }

    pub(super) fn tend_player(&mut self, now: Instant) {
        self.collect_save(false);
        if let (Some(keeper), Some(player)) = (&mut self.keeper, self.predictor.player()) {
            keeper.begin_if_due(player, now);
        }
    }

    /// The last save, which waits for the disk.
    pub(super) fn close_player(&mut self) -> Result<()> {
        self.collect_save(true);
        if let (Some(keeper), Some(player)) = (&mut self.keeper, self.predictor.player())
            && (keeper.has_to_save(player) || !std::path::Path::new(&keeper.path).exists())
        {
            keeper.begin(player);
        }
        self.collect_save(true);
        self.check_saved()
    }

    fn collect_save(&mut self, wait: bool) {
        let Some(askers) = self.keeper.as_mut().and_then(|keeper| keeper.collect(wait)) else { return };
        for asker in askers {
            self.reply_with_player(asker, &self.check_saved());
        }
    }

    fn reply_with_player(&self, asker: Envelope, result: &Result<()>) {
        self.reply(asker, &with_result(json!({ "player": self.player_status() }), result));
    }

    /// An error if the last save failed.
    fn check_saved(&self) -> Result<()> {
        let error = self.keeper.as_ref().and_then(|keeper| keeper.error.as_ref());
        error.map_or(Ok(()), |error| Err(anyhow!("the player is not saved: {error}")))
    }

    pub(super) fn player_warning(&self) -> Option<Warning> {
        let error = self.check_saved().err()?;
        let text = format!("{error}. It is tried again every {} s", SAVE_INTERVAL.as_secs());
        Some(Warning { fault: Fault::PlayerFile, text })
    }

    pub(super) fn player_status(&self) -> Option<PlayerStatus<'_>> {
        let player = self.predictor.player()?;
        let keeper = self.keeper.as_ref();
        let kept = keeper.map(|keeper| &keeper.saved).or(self.predictor.settings().player.as_ref())?;
        Some(PlayerStatus {
            name: &player.name,
            turns: player.turns,
            learning: self.predictor.is_learning_player(),
            file: keeper.map(|keeper| keeper.path.as_str()),
            unsaved_turns: player.turns.abs_diff(kept.turns),
            error: keeper.and_then(|keeper| keeper.error.as_deref()),
        })
    }
}
