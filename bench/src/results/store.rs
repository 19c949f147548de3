//! The result folder on disk. Each round has a file of its own, written whole or not at all, so an
//! interruption or a damaged file costs one round at most.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{RoundId, RoundResult, Run, VERSION};

/// A JSON document that begins with the format's version.
#[derive(Serialize, Deserialize)]
pub struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

impl<T: Serialize> Versioned<T> {
    pub fn write(path: &Path, content: T) -> Result<()> {
        replace_file(path, serde_json::to_string_pretty(&Self { version: VERSION, content })? + "\n")
    }
}

/// The contents of `steps/`.
#[derive(Default)]
pub struct Saved {
    pub rounds: Vec<RoundResult>,
    /// For each file that could not be read, its name and the cause.
    pub damaged: Vec<String>,
}

pub struct Store {
    folder: PathBuf,
    _lock: Option<File>,
}

impl Store {
    /// Opens a folder for reading, which is safe while a run writes to it.
    pub fn open(folder: &Path) -> Self {
        Self { folder: folder.into(), _lock: None }
    }

    /// Makes the folder if need be, and keeps other runs out of it.
    pub fn claim(folder: &Path) -> Result<Self> {
        let shown = folder.display();
        fs::create_dir_all(folder.join("steps"))
            .with_context(|| format!("cannot create {shown}; pass another --out"))?;
        let lock = File::open(folder).with_context(|| format!("cannot open {shown}"))?;
        // Some network file systems have no locks, and a run there should still work.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another run is writing to {shown}; wait for it or pass another --out");
        }
        Ok(Self { folder: folder.into(), _lock: Some(lock) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn read_run(&self) -> Result<Option<Run>> {
        let path = self.folder.join("run.json");
        if !path.exists() {
            return Ok(None);
        }
        let content = read_supported(&path)?.with_context(|| {
            format!(
                "{} is damaged; delete it and repeat the same `run` command, which keeps the finished rounds",
                path.display()
            )
        });
        content.map(Some)
    }

    pub fn write_run(&self, run: &Run) -> Result<()> {
        Versioned::write(&self.folder.join("run.json"), run)
    }

    pub fn read_rounds(&self) -> Result<Saved> {
        let folder = self.folder.join("steps");
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Saved::default()),
            entries => entries.with_context(|| format!("cannot list {}", folder.display()))?,
        };
        let mut saved = Saved::default();
        for entry in entries {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') || !name.ends_with(".json") {
                continue;
            }
            match read_supported::<RoundResult>(&folder.join(&name))? {
                Ok(round) if file_name(round.id) == name => saved.rounds.push(round),
                // A copy would count as one more repetition.
                Ok(round) => saved.damaged.push(format!("steps/{name} holds {}", file_name(round.id))),
                Err(cause) => saved.damaged.push(format!("steps/{name} is damaged ({cause})")),
            }
        }
        saved.rounds.sort_by_key(|round| round.id);
        saved.damaged.sort();
        Ok(saved)
    }

    pub fn write_round(&self, round: &RoundResult) -> Result<()> {
        Versioned::write(&self.folder.join("steps").join(file_name(round.id)), round)
    }
}

fn file_name(id: RoundId) -> String {
    format!("{}_{}_{}.json", id.backend, id.clients, id.repetition)
}

/// The outer error is a file from a later release, which must be left alone; the inner one is damage.
fn read_supported<T: DeserializeOwned>(path: &Path) -> Result<Result<T>> {
    let text = match fs::read_to_string(path) {
        Ok(text) => text,
        Err(error) => return Ok(Err(error.into())),
    };
    let text = text.trim_start_matches('\u{feff}');
    if let Ok(Versioned { version, content: () }) = serde_json::from_str(text)
        && version > VERSION
    {
        bail!(
            "{} has format version {version}, and this program reads up to {VERSION}; \
             use a newer nodestrike-bench",
            path.display()
        );
    }
    Ok(serde_json::from_str(text).map(|file: Versioned<T>| file.content).map_err(Into::into))
}

/// Writes a file so that a reader sees the old contents or the new, even after a power cut.
pub fn replace_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let unfinished = path.with_added_extension("part");
    let write = || {
        let mut file = File::create(&unfinished)?;
        file.write_all(contents.as_ref())?;
        file.sync_data()?;
        fs::rename(&unfinished, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
