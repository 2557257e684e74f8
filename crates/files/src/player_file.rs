//! A player's file as `serve` keeps it: held against other daemons, and replaced whole or not at all.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use intent::Player;

use crate::models::{read_player, shipped_player};
use crate::output::{Output, place_of};

pub struct PlayerFile {
    /// As the user gave it.
    path: PathBuf,
    /// Where it is once links are followed, so that two names for it share one lock.
    place: PathBuf,
    /// What was last read from it or written to it.
    player: Arc<Player>,
    lock: Option<File>,
}

impl PlayerFile {
    /// Takes the file for one daemon, and creates it if it is not there.
    pub fn open(path: &Path, will_learn: bool) -> Result<Self> {
        let mut file = Self::check(path, will_learn)?;
        if !will_learn && path.exists() && Output::replacing(path).is_err() {
            // It is write-protected. A save takes the lock, should there ever be one.
            return Ok(file);
        }
        file.lock()?;
        if path.exists() {
            // Another daemon may have saved it once more before it let go.
            file.player = Arc::new(read_player(path)?);
        } else {
            file.save(Arc::clone(&file.player))?;
        }
        Ok(file)
    }

    /// Reads the file if it is there, and changes nothing. It may be write-protected only if nothing will be learned.
    pub fn check(path: &Path, will_learn: bool) -> Result<Self> {
        let unusable = || format!("cannot keep the player in {}", path.display());
        let place = place_of(path).with_context(unusable)?.context("it is no ordinary file").with_context(unusable)?;
        let player = if path.exists() { read_player(path)? } else { new_player(path) };
        if will_learn || !path.exists() {
            Output::replacing(path)?;
        }
        Ok(Self { path: path.into(), place, player: Arc::new(player), lock: None })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn player(&self) -> Arc<Player> {
        Arc::clone(&self.player)
    }

    /// Returns once `player` is on the disk. A file that holds it already is not touched.
    pub fn save(&mut self, player: Arc<Player>) -> Result<()> {
        if self.place.exists() {
            ensure!(
                read_player(&self.place).is_ok_and(|found| found == *self.player),
                "something else has changed {}, or made it unreadable, so it is left as it is; move it away",
                self.path.display()
            );
            if player == self.player {
                return Ok(());
            }
        }
        let output = Output::replacing(&self.place)?;
        self.lock()?;
        output.write(wire::encode_body(&*player))?;
        self.player = player;
        // The new name outlasts a power cut only once its folder is on the disk. Not every file system can sync one.
        if let Some(folder) = self.place.parent().and_then(|folder| File::open(folder).ok()) {
            folder.sync_all().ok();
        }
        Ok(())
    }

    /// Each save puts a new file in its place, so the lock is on a hidden one beside it. The system lets go of that
    /// however the daemon ends.
    fn lock(&mut self) -> Result<()> {
        if self.lock.is_some() {
            return Ok(());
        }
        let name = self.place.file_name().unwrap_or_default().to_string_lossy();
        let path = self.place.with_file_name(format!(".{name}.lock"));
        let unlockable = || format!("cannot lock {}", path.display());
        // One that another user left may be open only for reading, which is enough on a local disk.
        let opened = File::options().append(true).create(true).open(&path).or_else(|_| File::open(&path));
        let lock = opened.with_context(unlockable)?;
        match lock.try_lock() {
            Ok(()) => self.lock = Some(lock),
            Err(TryLockError::WouldBlock) => {
                bail!("another daemon keeps {}; stop it, or give this one a file of its own", self.path.display())
            }
            Err(TryLockError::Error(error)) => return Err(error).with_context(unlockable),
        }
        Ok(())
    }
}

/// The built-in start, named after the file.
fn new_player(path: &Path) -> Player {
    let mut player = Arc::unwrap_or_clone(shipped_player());
    player.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    player
}
