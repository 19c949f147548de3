//! A fleet's directory, as the shards see it: somewhere to leave news and questions, which never makes them wait.
//!
//! The threads in `fleet` take those to the real directory, and bring the answers to the shards' inboxes. The lock
//! here is held as a client arrives or leaves, and never while they talk to it.

mod ledger;
mod questions;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

pub use self::ledger::{OwnRoom, SeatClaim, Update};
pub use self::questions::{Answer, Asker, Question, WhereToOpen};

use self::ledger::Ledger;
use super::room_id::RoomId;
use super::token::Grant;
use super::token_seats::Holder;
use crate::transport::SecretKey;
use crate::transport::name::RoomKey;
use crate::transport::shares::Holdings;
use crate::transport::wire::enter::{Enter, Secret};

/// Lists that may wait for the directory. One address gets at most half of them.
const MOST_LISTS: usize = 1024;

/// News that no client is waiting for gathers for this long, since each batch costs the directory as much as an operation.
const GATHERING: Duration = Duration::from_millis(100);

/// How long a client waits for an answer, which is longer than a directory that has just started grants no name.
pub const PATIENCE: Duration = Duration::from_secs(8);

/// What a player is told while the directory cannot be reached.
pub const CUT_OFF: &str =
    "this server has lost touch with its fleet, so it can neither find nor open a room; try again";

pub struct Directory {
    ledger: Mutex<Ledger>,
    has_updates: Condvar,
    lists: Mutex<Lists>,
    has_lists: Condvar,
    is_reachable: AtomicBool,
    key: ArcSwap<SecretKey>,
}

#[derive(Default)]
struct Lists {
    queue: VecDeque<(Asker, Enter)>,
    places: Holdings,
}

impl Directory {
    /// `key` is the one that the whole fleet has.
    pub fn new(key: Arc<SecretKey>) -> Arc<Self> {
        Arc::new(Self {
            ledger: Mutex::default(),
            has_updates: Condvar::new(),
            lists: Mutex::default(),
            has_lists: Condvar::new(),
            is_reachable: AtomicBool::new(false),
            key: ArcSwap::new(key),
        })
    }

    pub fn is_reachable(&self) -> bool {
        self.is_reachable.load(Relaxed)
    }

    /// A question about a name has one, so that the name is neither given back while the answer is on its way, nor
    /// kept if nobody is left to hear that.
    pub fn hold_name(self: &Arc<Self>, key: RoomKey) -> NameClaim {
        self.ledger().hold_name(&key);
        NameClaim { directory: self.clone(), key, room: None }
    }

    pub fn ask(&self, asker: Asker, question: Question) {
        self.change(|ledger| ledger.push(Update::Question(asker, question)));
    }

    /// Returns whether there was room for it.
    pub fn ask_for_list(&self, asker: Asker, request: &Enter) -> bool {
        let mut lists = self.lists.lock().expect("nothing panics with this lock");
        let has_room = lists.places.may_take(asker.owner, MOST_LISTS - lists.queue.len());
        if has_room {
            lists.places.take(asker.owner);
            lists.queue.push_back((asker, request.clone()));
            self.has_lists.notify_one();
        }
        has_room
    }

    pub fn take_seat(&self, now: Instant, holder: Holder) {
        self.change(|ledger| ledger.take_seat(now, holder));
    }

    pub fn free_seat(&self, grant: &Arc<Grant>) {
        self.change(|ledger| ledger.free_seat(grant));
    }

    /// Makes half of a ticket's secret a signature. A ticket stands in for a token, and with that any server can tell
    /// that one is real before it says where the room is.
    pub fn sign_ticket(&self, room: &RoomKey, mut secret: Secret) -> Secret {
        let (drawn, signature) = secret.split_at_mut(size_of::<Secret>() / 2);
        let key = self.key.load().to_file_text();
        let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("it takes a key of any length");
        let digest = mac.chain_update(b"ticket").chain_update(room.hash().0).chain_update(drawn).finalize();
        signature.copy_from_slice(&digest.into_bytes()[..signature.len()]);
        secret
    }

    pub fn has_signed(&self, room: &RoomKey, secret: Secret) -> bool {
        subtle::ConstantTimeEq::ct_eq(&self.sign_ticket(room, secret)[..], &secret).into()
    }

    fn change(&self, change: impl FnOnce(&mut Ledger)) {
        change(&mut self.ledger());
        self.has_updates.notify_one();
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("nothing panics with this lock")
    }
}

/// For the threads that talk to the directory.
impl Directory {
    pub fn set_reachable(&self, is_reachable: bool) {
        self.is_reachable.store(is_reachable, Relaxed);
    }

    pub fn set_key(&self, key: Arc<SecretKey>) {
        self.key.store(key);
    }

    /// Waits for up to `patience` if there are none.
    pub fn take_updates(&self, most: usize, patience: Duration) -> Vec<Update> {
        let deadline = Instant::now() + patience;
        let wait_while = |ledger, time, condition: &dyn Fn(&Ledger) -> bool| {
            self.has_updates
                .wait_timeout_while(ledger, time, |it| condition(it))
                .expect("nothing panics with this lock")
                .0
        };
        let ledger = wait_while(self.ledger(), patience, &Ledger::is_all_sent);
        wait_while(ledger, GATHERING.min(deadline - Instant::now()), &|it| !it.is_pressing(most))
            .take_updates(most)
    }

    /// The same for a list.
    pub fn take_list(&self, patience: Duration) -> Option<(Asker, Enter)> {
        let lists = self.lists.lock().expect("nothing panics with this lock");
        let waited = self.has_lists.wait_timeout_while(lists, patience, |it| it.queue.is_empty());
        let mut lists = waited.expect("nothing panics with this lock").0;
        lists.queue.pop_front().inspect(|(asker, ..)| lists.places.give_back(asker.owner))
    }

    pub fn repeat_everything(&self) {
        self.ledger().repeat_everything();
    }

    pub fn is_repeating(&self) -> bool {
        self.ledger().is_repeating()
    }

    pub fn doubt_seat(&self, key: String) {
        self.ledger().queue_seat(key, SeatClaim::Doubted);
    }

    pub fn grant_permit(self: &Arc<Self>, search_key: String) -> OpeningPermit {
        OpeningPermit { directory: self.clone(), search_key }
    }
}

/// Keeps a name this server's, once the directory has granted it, until it is dropped.
pub struct NameClaim {
    directory: Arc<Directory>,
    key: RoomKey,
    room: Option<RoomId>,
}

impl NameClaim {
    pub fn key(&self) -> &RoomKey {
        &self.key
    }

    pub fn granted(self) -> Self {
        self.directory.ledger().note_grant(&self.key);
        self
    }

    pub fn is_published(&self) -> bool {
        self.room.is_some()
    }

    pub fn publish(&mut self, room: OwnRoom) {
        self.room = Some(room.id);
        self.directory.change(|ledger| ledger.set_room(&self.key, room));
    }
}

impl Drop for NameClaim {
    fn drop(&mut self) {
        self.directory.change(|ledger| ledger.let_name_go(&self.key, self.room));
    }
}

/// As [the lobby's](super::lobby::OpeningPermit), for the whole fleet.
pub struct OpeningPermit {
    directory: Arc<Directory>,
    search_key: String,
}

impl Drop for OpeningPermit {
    fn drop(&mut self) {
        self.directory.change(|ledger| ledger.push(Update::EndPermit(std::mem::take(&mut self.search_key))));
    }
}
