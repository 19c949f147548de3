//! The end of a recording that touches the disk. It runs in a room's tasks, and never on a shard's thread.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::SystemTime;

use super::format::{EXTENSION, MAGIC, VERSION, prefix};

/// A new file's name. Players choose a room's, so only its letters and digits get into the path.
pub fn name(game: &str, room: &str) -> String {
    let plain = |text: &str| {
        String::from_iter(text.chars().take(24).map(|it| if it.is_alphanumeric() { it } else { '_' }))
    };
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let unique = getrandom::u32().unwrap_or_default();
    format!("{}-{}-{seconds}-{unique:08x}.{EXTENSION}", plain(game), plain(room))
}

pub struct Sink {
    path: PathBuf,
    file: Option<File>,
    /// It is dropped when a write fails, which tells the recorder.
    blocks: Option<Receiver<Arc<[u8]>>>,
}

impl Sink {
    pub fn new(path: PathBuf, blocks: Receiver<Arc<[u8]>>) -> Self {
        Self { path, file: None, blocks: Some(blocks) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes the blocks that are waiting. After the last, it waits for them to reach the disk.
    pub fn drain(&mut self, is_last: bool) -> io::Result<()> {
        let Some(blocks) = self.blocks.take() else { return Ok(()) };
        let folder = self.path.parent().unwrap_or(Path::new(""));
        if self.file.is_none() {
            fs::create_dir_all(folder)?;
        }
        #[cfg(unix)]
        check_space(&Path::new(".").join(folder))?;
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(create(&self.path)?),
        };
        for block in blocks.try_iter() {
            file.write_all(&[&prefix(&block), &*block].concat())?;
        }
        if is_last {
            file.sync_all()?;
        }
        self.blocks = Some(blocks);
        Ok(())
    }
}

fn create(path: &Path) -> io::Result<File> {
    let mut file = File::create_new(path)?;
    file.write_all(&[&MAGIC[..], &[VERSION]].concat())?;
    Ok(file)
}

/// Any client can open a room, so recordings must leave some of the disk to everything else.
#[cfg(unix)]
fn check_space(folder: &Path) -> io::Result<()> {
    let disk = rustix::fs::statvfs(folder)?;
    if is_nearly_full(disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize) {
        return Err(io::Error::new(
            io::ErrorKind::StorageFull,
            "the disk is nearly full; delete old recordings",
        ));
    }
    Ok(())
}

#[cfg(unix)]
fn is_nearly_full(free_bytes: u64, all_bytes: u64) -> bool {
    free_bytes < (all_bytes / 20).min(1 << 30)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn recordings_leave_a_gibibyte_or_a_twentieth_of_a_small_disk() {
        assert!(is_nearly_full(1000 << 20, 1 << 40) && !is_nearly_full(1 << 30, 1 << 40));
        assert!(is_nearly_full(4 << 20, 100 << 20) && !is_nearly_full(5 << 20, 100 << 20));
    }
}
