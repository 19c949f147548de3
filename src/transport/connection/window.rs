//! The receiver's grant: how much in reliable messages the sender may start.
//!
//! A message is paid for in full as it starts, so unfinished messages can never block each other.

use super::Violation;

/// What is granted beyond what the application has taken.
pub const WINDOW: u64 = 2 << 20;

/// What a message costs beyond its length, so that empty ones are bounded too. Half comes back when
/// the application takes it, and half once no earlier message on its channel is missing.
const OVERHEAD: u64 = 64;

/// The grant is announced in steps of this much.
const STEP: u64 = 64 << 10;

pub fn cost(message_len: usize) -> u64 {
    message_len as u64 + OVERHEAD
}

#[derive(Default)]
pub struct ReceiveWindow {
    started: u64,
    returned: u64,
    announced: u64,
    /// Messages that have started, and are still remembered by their channel.
    remembered: usize,
    was_lost: bool,
}

impl ReceiveWindow {
    pub fn start(&mut self, message_len: usize) -> Result<(), Violation> {
        self.started += cost(message_len);
        self.remembered += 1;
        if self.outstanding() <= WINDOW { Ok(()) } else { Err(Violation::WindowOverrun) }
    }

    pub fn taken(&mut self, message_len: usize) {
        self.returned += cost(message_len) - OVERHEAD / 2;
    }

    pub fn forgotten(&mut self) {
        self.returned += OVERHEAD / 2;
        self.remembered -= 1;
    }

    pub fn remembered(&self) -> usize {
        self.remembered
    }

    /// Writes off all but messages of these lengths, which have yet to be taken.
    pub fn keep_only(&mut self, lengths: impl Iterator<Item = usize>) {
        self.started = self.returned + lengths.map(|len| cost(len) - OVERHEAD / 2).sum::<u64>();
        self.remembered = 0;
    }

    pub fn outstanding(&self) -> u64 {
        self.started - self.returned
    }

    pub fn is_due(&self) -> bool {
        self.was_lost || self.returned - self.announced >= STEP
    }

    pub fn announce(&mut self) -> u64 {
        (self.announced, self.was_lost) = (self.returned, false);
        self.returned + WINDOW
    }

    pub fn lost(&mut self) {
        self.was_lost = true;
    }
}
