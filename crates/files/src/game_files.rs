//! The `.mat` files that the Yang lab's task writes, as the rows of a lab log. See `docs/lab-files.md`.
//!
//! A file holds one life, in `data`, or a day's, in `allGamesData.game_<round>_<life>`. One life is read at a time.

mod fields;
mod life;
mod order;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use units::{GameTime, Label};

use self::life::Life;
pub use self::order::{days, is_game_files};
use crate::lablog::{BETWEEN_TRIALS_S, Row, game_of};
use crate::mat_reader::MatFile;
use crate::session::warn_once;
use crate::text;

const LIFE_VARIABLE: &str = "data";
const DAY_VARIABLE: &str = "allGamesData";

/// Where a life is in its file, and what it is called.
struct Entry {
    place: String,
    trial: String,
    game: Label,
}

/// The file that is being read.
struct OpenFile {
    path: PathBuf,
    mat: MatFile,
    lives: std::vec::IntoIter<Entry>,
}

pub struct GameFiles {
    paths: std::vec::IntoIter<PathBuf>,
    /// Whether a file with no game in it may be passed over.
    has_several_files: bool,
    file: Option<OpenFile>,
    life: Option<Life>,
    trials: HashSet<String>,
    seq: u64,
    last_t: Option<GameTime>,
    /// What is added to the flip times. It is 0 until the rig's clock starts again.
    shift_s: f64,
}

impl GameFiles {
    /// `paths` are in the order of play.
    pub fn open(paths: Vec<PathBuf>) -> Result<Self> {
        let mut files = Self {
            has_several_files: paths.len() > 1,
            paths: paths.into_iter(),
            file: None,
            life: None,
            trials: HashSet::new(),
            seq: 0,
            last_t: None,
            shift_s: 0.0,
        };
        let first = files.paths.as_slice().first().cloned().unwrap_or_default();
        ensure!(files.next_life()?, "found no frame of play in {} or any file given with it", first.display());
        Ok(files)
    }

    fn next_file(&mut self) -> Result<bool> {
        self.file = None;
        for path in self.paths.by_ref() {
            let unreadable = || text::cannot_read(&path);
            let mat = MatFile::open(&path).with_context(unreadable)?;
            let lives = lives_in(&mat, &path).with_context(unreadable)?;
            if !lives.is_empty() {
                self.file = Some(OpenFile { path, mat, lives: lives.into_iter() });
                return Ok(true);
            }
            let problem = no_game_in(&mat, &path)?;
            ensure!(self.has_several_files, problem);
            warn_once(format!("{problem}; it is left out"));
        }
        Ok(false)
    }

    /// Moves on to the next life that has frames, and says whether there is one.
    fn next_life(&mut self) -> Result<bool> {
        self.life = None;
        loop {
            let next = self.file.as_mut().and_then(|file| Some((file.lives.next()?, &*file)));
            let Some((entry, OpenFile { path, mat, .. })) = next else {
                if self.next_file()? {
                    continue;
                }
                return Ok(false);
            };
            if !self.trials.insert(entry.trial.clone()) {
                bail!("{} holds the life {:?}, and so does an earlier file", path.display(), entry.trial);
            }
            let Some(life) = Life::read(mat, entry, path).with_context(|| text::cannot_read(path))? else { continue };
            if let Some(last_t) = self.last_t
                && life.start() + self.shift_s <= last_t
            {
                self.shift_s = last_t + BETWEEN_TRIALS_S - life.start();
                warn_once(format!(
                    "{}: a life starts before the one before it ended, so its flip times and later ones are moved on",
                    path.display()
                ));
            }
            self.life = Some(life);
            return Ok(true);
        }
    }

    fn next_row(&mut self) -> Result<Option<Row>> {
        while let Some(life) = &mut self.life {
            if let Some(mut row) = life.next_row(self.seq)? {
                row.frame.t = row.frame.t + self.shift_s;
                self.last_t = Some(row.frame.t);
                self.seq += 1;
                return Ok(Some(row));
            }
            self.next_life()?;
        }
        Ok(None)
    }
}

impl Iterator for GameFiles {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        self.next_row().inspect_err(|_| self.life = None).transpose()
    }
}

fn no_game_in(mat: &MatFile, path: &Path) -> Result<String> {
    Ok(format!(
        "{} is not a file of the lab's task: it has neither {LIFE_VARIABLE}.pacMan nor a game in {DAY_VARIABLE}, and \
         its variables are {:?}",
        path.display(),
        mat.names("")?
    ))
}

/// Why a file is foreign, if it is. One that is named as a life, or cannot be read, is judged when it is played.
pub fn why_foreign(path: &Path) -> Option<String> {
    if order::is_numbered(path) {
        return None;
    }
    let mat = MatFile::open(path).ok()?;
    if lives_in(&mat, path).ok()?.is_empty() { no_game_in(&mat, path).ok() } else { None }
}

/// A file's lives, in the order of play. Each is named as in the lab's tables: `round-life-…`.
fn lives_in(mat: &MatFile, path: &Path) -> Result<Vec<Entry>> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut numbered = Vec::new();
    for field in mat.names(DAY_VARIABLE)? {
        if let Some(numbers) = round_and_life(&field) {
            numbered.push((numbers, field));
        }
    }
    numbered.sort();

    let mut lives = Vec::new();
    for ((round, life), field) in numbered {
        let trial = format!("{round}-{life}-{stem}");
        lives.push(Entry { place: format!("{DAY_VARIABLE}.{field}"), game: game_of(&trial), trial });
    }
    if lives.is_empty() && mat.names(LIFE_VARIABLE)?.iter().any(|field| field == "pacMan") {
        let game = if order::is_numbered(path) { game_of(&stem) } else { Label::Text(stem.clone()) };
        lives.push(Entry { place: LIFE_VARIABLE.into(), game, trial: stem });
    }
    Ok(lives)
}

/// The numbers in `game_10_2`.
fn round_and_life(field: &str) -> Option<(u64, u64)> {
    let (round, life) = field.strip_prefix("game_")?.split_once('_')?;
    Some((round.parse().ok()?, life.parse().ok()?))
}
