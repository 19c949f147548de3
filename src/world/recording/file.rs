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

pub struct FileWriter {
    path: PathBuf,
    file: Option<File>,
    /// It is dropped when a write fails, which tells the recorder.
    blocks: Option<Receiver<Arc<[u8]>>>,
}

impl FileWriter {
    pub fn new(path: PathBuf, blocks: Receiver<Arc<[u8]>>) -> Self {
        Self { path, file: None, blocks: Some(blocks) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes the blocks that are waiting. After the last, it waits for them to reach the disk.
    pub fn drain(&mut self, is_last: bool) -> io::Result<()> {
        let Some(blocks) = self.blocks.take() else { return Ok(()) };
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(create(&self.path)?),
        };
        #[cfg(unix)]
        check_space(rustix::fs::fstatvfs(&*file)?)?;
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
    // The dot stands for the folder of a path that names none.
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    fs::create_dir_all(&folder)?;
    // Even an empty file takes an inode, so none is made on a full disk.
    #[cfg(unix)]
    check_space(rustix::fs::statvfs(&folder)?)?;
    let mut file = File::create_new(path)?;
    file.write_all(&[&MAGIC[..], &[VERSION]].concat())?;
    Ok(file)
}

/// Any client can open a room, so recordings must leave some of the disk to everything else. Short matches use up its
/// inodes before its bytes.
#[cfg(unix)]
fn check_space(disk: rustix::fs::StatVfs) -> io::Result<()> {
    if is_nearly_full(disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize, BYTES_LEFT_FREE)
        || is_nearly_full(disk.f_favail, disk.f_files, INODES_LEFT_FREE)
    {
        return Err(io::Error::new(
            io::ErrorKind::StorageFull,
            "the disk is nearly full; delete old recordings",
        ));
    }
    Ok(())
}

#[cfg(unix)]
const BYTES_LEFT_FREE: u64 = 1 << 30;
#[cfg(unix)]
const INODES_LEFT_FREE: u64 = 100_000;

/// On a small disk, a twentieth is enough. One that does not count its inodes says that it has none in all.
#[cfg(unix)]
fn is_nearly_full(free: u64, all: u64, enough: u64) -> bool {
    free < enough.min(all / 20)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn recordings_leave_a_gibibyte_and_100_000_inodes_or_a_twentieth_of_a_small_disk() {
        let has_space = |[free_mib, all_mib]: [u64; 2], [f_favail, f_files]: [u64; 2]| {
            let mut disk = rustix::fs::statvfs(".").unwrap();
            (disk.f_frsize, disk.f_bavail, disk.f_blocks) = (1 << 20, free_mib, all_mib);
            (disk.f_favail, disk.f_files) = (f_favail, f_files);
            check_space(disk).is_ok()
        };
        let bytes = [[1023, 1 << 20], [1024, 1 << 20], [4, 100], [5, 100]];
        assert_eq!(bytes.map(|it| has_space(it, [0, 0])), [false, true, false, true]);
        let inodes = [[99_999, 1 << 30], [100_000, 1 << 30], [4, 100], [5, 100]];
        assert_eq!(inodes.map(|it| has_space([100, 100], it)), [false, true, false, true]);
    }
}
