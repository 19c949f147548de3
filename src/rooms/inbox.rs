//! How another thread tells a shard something.
//!
//! An inbox has a lock, which is held only to add a notice or to take them all. A shard learns without it that there is
//! nothing to take. Each notice stands for one of the shard's own tasks, seats, rooms or newcomers, so their caps are its cap.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};

use super::directory::Answer;
use super::held::HeldSeat;
use super::oversight::scans::RoomScan;
use super::room_id::RoomId;
use super::token_seats::Holder;
use crate::transport::wire::packet::ConnectionId;

pub enum Notice {
    TaskFinished {
        room: RoomId,
        task: usize,
        has_panicked: bool,
    },
    /// A later connection, perhaps on another shard, has taken this member's token seat.
    Replaced(Holder),
    /// A newcomer has been let in on the strength of this seat's being given up.
    Yield(HeldSeat),
    /// From a fleet's directory, for a client that is waiting to join.
    #[cfg_attr(not(feature = "fleet"), allow(dead_code))]
    Answer(ConnectionId, Answer),
    /// Another of the fleet's servers has claimed this room's name.
    #[cfg_attr(not(feature = "fleet"), allow(dead_code))]
    NameLost(RoomId),
    /// The operator's. Its sender caps their number.
    RoomScan(Box<RoomScan>),
}

#[derive(Default)]
pub struct Inbox {
    notices: Mutex<Vec<Notice>>,
    /// Written only under the lock.
    has_notices: AtomicBool,
}

impl Inbox {
    /// Returns whether it was empty, in which case its shard must be woken.
    pub fn post(&self, notice: Notice) -> bool {
        let mut notices = self.notices();
        notices.push(notice);
        !self.has_notices.swap(true, SeqCst)
    }

    pub fn has_notices(&self) -> bool {
        self.has_notices.load(SeqCst)
    }

    pub fn take_all(&self) -> Vec<Notice> {
        if !self.has_notices() {
            return Vec::new();
        }
        let mut notices = self.notices();
        self.has_notices.store(false, SeqCst);
        std::mem::take(&mut notices)
    }

    fn notices(&self) -> MutexGuard<'_, Vec<Notice>> {
        self.notices.lock().expect("nothing panics with this lock")
    }
}
