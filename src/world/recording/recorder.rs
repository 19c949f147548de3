//! The end of a recording that runs with the room. It packs each final step's inputs, and queues a block a second.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::sync::{Arc, Mutex};

use tracing::error;

use super::file::{self, FileWriter};
use super::format::{Block, Header, LARGEST_FILE, read_first_world, write_first_world};
use super::steps::StepCodec;
use crate::link::{Context, Task};
use crate::world::input::Input;
use crate::world::wire::bits::Writer;
use crate::world::wire::encode;
use crate::world::{Game, World};

/// So many blocks may wait for the disk, which is about a minute's. Then the recording stops, and the match goes on.
const MOST_QUEUED: usize = 64;

pub struct Recorder<G: Game> {
    path: PathBuf,
    /// `None` once the recording has stopped.
    queue: Option<SyncSender<Arc<[u8]>>>,
    /// Only tasks lock it.
    file_writer: Arc<Mutex<FileWriter>>,
    /// It answers whether the write succeeded. The lock is never taken, and only keeps a `Simulation` `Sync`.
    writing: Mutex<Option<Task<bool>>>,
    has_unwritten: bool,
    /// Set when the recording stops early, until that has been counted.
    has_failed: bool,
    bytes: usize,
    /// The block that is being filled.
    steps: u16,
    bits: Writer,
    codec: StepCodec<G::Action>,
}

impl<G: Game> Recorder<G> {
    /// `world` is as `Game::start` left it. That depends on the server's own state, so the seed alone would not do.
    pub fn new(folder: &Path, room: &str, seed: u64, world: &World<G>) -> Self {
        let path = folder.join(file::name(G::NAME, room));
        let (queue, blocks) = mpsc::sync_channel(MOST_QUEUED);
        let mut recorder = Self {
            file_writer: Arc::new(Mutex::new(FileWriter::new(path.clone(), blocks))),
            path,
            queue: Some(queue),
            writing: Mutex::default(),
            has_unwritten: false,
            has_failed: false,
            bytes: 0,
            steps: 0,
            bits: Writer::default(),
            codec: StepCodec::new(),
        };
        let level = world.settings().level.as_ref();
        let header = Header {
            game: G::NAME.into(),
            version: G::VERSION.into(),
            seed,
            settings: world.settings().clone(),
            has_level: level.is_some(),
        };
        recorder.enqueue(encode(&header).into());
        if let Some(level) = level {
            recorder.enqueue(level.bytes().clone());
        }
        let first = write_first_world(world);
        let read_back = read_first_world::<G>(&first, world.settings().clone());
        if read_back.is_none_or(|(copy, _)| copy.checksum() != world.checksum()) {
            recorder.stop("its first world does not read back the same, so it could not be played");
        }
        recorder.enqueue(first.into());
        recorder
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds a step that has become final, and the inputs that led to it.
    pub fn record(&mut self, inputs: &[Input<G>], world: &World<G>) {
        if self.queue.is_none() {
            return;
        }
        if self.codec.write(&mut self.bits, inputs).is_none() {
            return self.stop("it has over a million inputs in a second");
        }
        self.steps += 1;
        if u32::from(self.steps) == world.settings().step_hz {
            self.end_block(world);
        }
    }

    /// Starts a task to write what is queued, unless one is still at it.
    pub fn write(&mut self, mut room: Option<&mut Context>) {
        if let Some(has_written) = self.writing().as_mut().and_then(Task::take) {
            *self.writing() = None;
            if !has_written {
                self.has_failed |= self.queue.take().is_some();
            }
        }
        if self.has_unwritten && self.writing().is_none() {
            *self.writing() = self.spawn_writer(room.as_deref_mut(), false);
            self.has_unwritten = self.writing().is_none();
        }
        self.count_failure(room);
    }

    /// Ends the file at `world`, the last that was recorded.
    pub fn finish(&mut self, mut room: Option<&mut Context>, world: &World<G>) {
        if self.steps > 0 {
            self.end_block(world);
        }
        self.enqueue(encode(&Block::End).into());
        if self.spawn_writer(room.as_deref_mut(), true).is_none() {
            self.stop("the shard has too many tasks to write its last second");
        }
        self.count_failure(room);
    }

    fn writing(&mut self) -> &mut Option<Task<bool>> {
        self.writing.get_mut().expect("it is never locked")
    }

    fn end_block(&mut self, world: &World<G>) {
        let count = std::mem::take(&mut self.steps);
        let mut block = encode(&Block::Steps { count, checksum: world.checksum() });
        self.bits.finish(&mut block);
        self.codec = StepCodec::new();
        self.enqueue(block.into());
    }

    fn enqueue(&mut self, block: Arc<[u8]>) {
        let Some(queue) = &self.queue else { return };
        self.bytes += block.len();
        if self.bytes > LARGEST_FILE {
            return self.stop("it has reached 256 MiB");
        }
        match queue.try_send(block) {
            Ok(()) => self.has_unwritten = true,
            Err(TrySendError::Full(_)) => self.stop("the disk is a minute behind"),
            Err(TrySendError::Disconnected(_)) => self.stop("a write has failed"),
        }
    }

    fn stop(&mut self, cause: &str) {
        if self.queue.take().is_some() {
            self.has_failed = true;
            error!(game = G::NAME, path = ?self.path, cause, "a recording stops here, and its match goes on");
        }
    }

    fn count_failure(&mut self, room: Option<&mut Context>) {
        if let Some(room) = room.filter(|_| std::mem::take(&mut self.has_failed)) {
            room.tally().shard.world.recordings_failed.add(1);
        }
    }

    /// Without a room, as in a `Simulation`, it writes at once.
    fn spawn_writer(&self, room: Option<&mut Context>, is_last: bool) -> Option<Task<bool>> {
        let file_writer = self.file_writer.clone();
        let write = move || {
            let mut file_writer = file_writer.lock().expect("nothing panics with this lock");
            let outcome = file_writer.drain(is_last);
            if let Err(error) = &outcome {
                error!(game = G::NAME, path = ?file_writer.path(), %error, "cannot write a recording; check its folder");
            }
            outcome.is_ok()
        };
        match room {
            Some(room) => room.spawn(write).ok(),
            None => Some(Task::finished(write())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::nodes::Nodes;
    use crate::world::{Playback, Settings};

    #[test]
    fn a_disk_that_stalls_stops_the_recording_and_what_had_queued_still_plays() {
        let folder = tempfile::tempdir().unwrap();
        let mut world = World::<Nodes>::new(Arc::new(Settings::default()), 1);
        let mut recorder = Recorder::new(folder.path(), "room", 1, &world);
        for _ in 0..100 * 50 {
            world.advance(&[], std::iter::empty());
            recorder.record(&[], &world);
        }
        assert!(recorder.has_failed);
        recorder.finish(None, &world);
        let playback = Playback::<Nodes>::open(recorder.path()).unwrap();
        assert_eq!((playback.duration().as_secs(), playback.is_complete()), (62, false));
    }
}
