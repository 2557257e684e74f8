//! The one way in which commands write files: never over data, and never by halves.
//!
//! A command lists its inputs in [`Outputs::new`] and claims each output before it starts work. What it gets is written
//! beside its place and then moved there, so a failure leaves an earlier file as it was.

mod existing;

use std::fs::{self, File, Metadata, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use self::existing::{data_in, start_of};
use crate::sitting::{Sitting, is_sitting};

/// As in Linux.
const MOST_LINKS: usize = 40;

/// The files of one command.
pub struct Outputs {
    inputs: Vec<PathBuf>,
    claimed: Vec<Output>,
}

/// A place that may be written to.
#[derive(Clone)]
pub struct Output {
    /// As the user gave it.
    path: PathBuf,
    /// Where the file goes once links are followed. `None` for a pipe or a device, which is written directly.
    place: Option<PathBuf>,
    may_replace: bool,
}

impl Outputs {
    /// `inputs` are all the files and sittings that the command reads. Those that do not exist are ignored.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut inputs: Vec<PathBuf> = inputs.into_iter().map(|path| path.as_ref().to_owned()).collect();
        let sittings = inputs.iter().filter(|path| is_sitting(path)).flat_map(|path| Sitting::find(path));
        let tables: Vec<PathBuf> = sittings.flat_map(Sitting::into_tables).collect();
        inputs.extend(tables);
        Self { inputs, claimed: Vec::new() }
    }

    /// Claims a file that may replace an earlier output. `ending` is the usual one of what is written, such as `html`.
    pub fn claim(&mut self, path: &Path, ending: &str) -> Result<Output> {
        self.check_not_input(path)?;
        if path.is_file()
            && let Some(kind) = data_in(path, ending)?
        {
            bail!("{} is {kind}, and is left as it is; give the output another name", path.display());
        }
        self.add(path, true)
    }

    /// Claims a file that must not exist yet.
    pub fn claim_new(&mut self, path: &Path) -> Result<Output> {
        self.check_not_input(path)?;
        let output = self.add(path, false)?;
        let is_empty_stream = output.place.is_none() && fs::metadata(path)?.len() == 0;
        ensure!(
            is_empty_stream || !path.exists(),
            "{} exists already; remove it or choose another name",
            path.display()
        );
        Ok(output)
    }

    fn check_not_input(&self, path: &Path) -> Result<()> {
        let Some(input) = self.inputs.iter().find(|input| is_same_file(input, path)) else { return Ok(()) };
        if input == path {
            bail!("{} is an input, and is left as it is; give the output another name", path.display());
        }
        bail!("{} is the same file as the input {}, and is left as it is", path.display(), input.display())
    }

    fn add(&mut self, path: &Path, may_replace: bool) -> Result<Output> {
        let unwritable = || format!("cannot write {}", path.display());
        let place = place_of(path).with_context(unwritable)?;
        let output = Output { path: path.into(), place, may_replace };
        for other in &self.claimed {
            let is_same_place = output.place.is_some() && output.place == other.place;
            ensure!(
                !is_same_place && !is_same_file(&other.path, path),
                "{} and {} are the same file; give each output its own",
                other.path.display(),
                path.display()
            );
        }
        output.check_writable().with_context(unwritable)?;
        self.claimed.push(output.clone());
        Ok(output)
    }
}

impl Output {
    /// For a file that its writer has read, and knows to be its own.
    pub(crate) fn replacing(path: &Path) -> Result<Self> {
        Outputs { inputs: Vec::new(), claimed: Vec::new() }.add(path, true)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(|mut file| Ok(file.write_all(bytes.as_ref())?))
    }

    /// `fill` gets an empty file, and must flush any buffer that it puts in front of it.
    pub fn write_with(&self, fill: impl FnOnce(File) -> Result<()>) -> Result<()> {
        let written = match &self.place {
            Some(place) => self.write_beside(place, fill),
            None => self.write_directly(fill),
        };
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn write_directly(&self, fill: impl FnOnce(File) -> Result<()>) -> Result<()> {
        fill(File::create(&self.path)?)
    }

    fn write_beside(&self, place: &Path, fill: impl FnOnce(File) -> Result<()>) -> Result<()> {
        // A file's size limit must end in an error, and not in a signal that leaves the draft behind.
        static CATCH_LIMIT: Once = Once::new();
        CATCH_LIMIT.call_once(|| drop(signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())));
        let draft = draft_beside(place)?;
        fill(draft.as_file().try_clone()?)?;
        draft.as_file().sync_all()?;
        if !self.may_replace {
            draft.persist_noclobber(place).map_err(|failure| failure.error)?;
            return Ok(());
        }
        if let Ok(earlier) = fs::metadata(place) {
            // The work can take minutes, in which a daemon may have begun to record here.
            ensure!(!start_of(place)?.starts_with(mcap::MAGIC), "it has become a recording, and is left as it is");
            // Some file systems, such as a memory stick's, have no permissions to set.
            draft.as_file().set_permissions(earlier.permissions()).ok();
        }
        draft.persist(place).map_err(|failure| failure.error)?;
        Ok(())
    }

    fn check_writable(&self) -> Result<()> {
        let Some(place) = &self.place else { return Ok(()) };
        if self.may_replace && place.exists() {
            // Moving a file into place would get round its write protection.
            File::options().write(true).open(place)?;
        }
        draft_beside(place)?;
        Ok(())
    }
}

/// A hidden file that is deleted unless it is moved into place.
fn draft_beside(place: &Path) -> Result<NamedTempFile> {
    let folder = place.parent().context("it has no folder")?;
    let as_the_umask_allows = Permissions::from_mode(0o666);
    let draft = tempfile::Builder::new().prefix(".gazecast-").permissions(as_the_umask_allows).tempfile_in(folder);
    draft.map_err(|error| anyhow::anyhow!("its folder takes no new file: {}", error.kind()))
}

/// Follows links, even to a file that does not exist yet. `None` if the path is a pipe, a device or an open descriptor.
pub(crate) fn place_of(path: &Path) -> Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => bail!("it is a folder"),
        Ok(found) if !found.is_file() => return Ok(None),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
        _ => ensure!(!path.as_os_str().as_encoded_bytes().ends_with(b"/"), "it names a folder"),
    }
    let mut place = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let name = place.file_name().context("it names a folder")?;
        let folder = place.parent().context("it has no folder")?.canonicalize()?;
        // `/dev/stdout` leads here, also when the shell has pointed it at a file.
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return Ok(None);
        }
        place = folder.join(name);
        match fs::read_link(&place) {
            Ok(target) => place = folder.join(target),
            Err(_) => return Ok(Some(place)),
        }
    }
    bail!("it goes through too many links")
}

/// Whether both paths lead to one ordinary file, through any symbolic or hard links.
fn is_same_file(first: &Path, second: &Path) -> bool {
    let identity = file_identity(first);
    identity.is_some() && identity == file_identity(second)
}

/// An ordinary file's device and inode.
fn file_identity(path: &Path) -> Option<(u64, u64)> {
    let file = fs::metadata(path).ok().filter(Metadata::is_file)?;
    Some((file.dev(), file.ino()))
}
