//! Which process a room is in, while an old build and a new one share the port.
//!
//! A client learns its shard before it has keys, when it has shown only the hash of its room's name. So each shard
//! keeps a table of the hashes that it *holds*: those of its rooms, and those that connections have come for and not
//! yet been answered about. A process that has been taken over keeps the hashes that it holds, and gets no others. Its
//! successor has all the rest, and hears of each one that is let go. So a name never has a room in both.
//!
//! A connection that names no room may yet be given a join code, whose hash nobody knows beforehand. While an old
//! shard holds [`RoomHash::ANYWHERE`] for one, it therefore keeps the *spare* hashes too, and draws codes among those.
//!
//! Each table has a lock, which is held for one look-up as a client arrives, or a room opens or closes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::code_guesses::{CodeGuesses, GuessKey};
use crate::transport::name::RoomHash;
use crate::transport::shares::Owner;

/// Whether anyone may learn that a hash is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Secrecy {
    /// It is a plain name's, which anyone may try as often as they like.
    Open,
    /// It is a join code's, or may be.
    Guarded,
}

/// A hash that an old shard holds, or with `None`, has let go.
pub type NameChange = (RoomHash, Option<Secrecy>);

#[derive(Default)]
struct Holders {
    all: u32,
    rooms: u32,
    /// Those rooms whose names are no secret.
    open: u32,
}

#[derive(Default)]
enum Stage {
    #[default]
    Alone,
    /// This process is taking over, and has yet to hear what the old one holds.
    Starting,
    Successor {
        old: BTreeMap<RoomHash, Secrecy>,
    },
    Retired {
        unreported: BTreeSet<RoomHash>,
    },
}

#[derive(Default)]
struct Table {
    held: BTreeMap<RoomHash, Holders>,
    stage: Stage,
}

impl Table {
    /// `None` if the hash is this process's to hold.
    fn secrecy_elsewhere(&self, hash: RoomHash) -> Option<Secrecy> {
        let is_named = hash != RoomHash::ANYWHERE;
        match &self.stage {
            _ if is_named && self.held.contains_key(&hash) => None,
            Stage::Alone => None,
            Stage::Starting => Some(Secrecy::Open),
            Stage::Successor { old } if is_named => {
                let is_kept_spare = is_spare(hash) && old.contains_key(&RoomHash::ANYWHERE);
                old.get(&hash).copied().or(is_kept_spare.then_some(Secrecy::Guarded))
            }
            Stage::Successor { .. } => None,
            Stage::Retired { .. } if is_spare(hash) && self.held.contains_key(&RoomHash::ANYWHERE) => None,
            Stage::Retired { .. } => Some(Secrecy::Open),
        }
    }

    /// A name whose room has closed takes no more connections, or a busy one would be opened here again and again.
    fn is_letting_go(&self, hash: RoomHash) -> bool {
        matches!(self.stage, Stage::Retired { .. })
            && self.held.get(&hash).is_some_and(|holders| holders.rooms == 0)
    }

    fn note_change(&mut self, hash: RoomHash) {
        if let Stage::Retired { unreported } = &mut self.stage {
            unreported.insert(hash);
        }
    }
}

/// One hash in 256.
fn is_spare(hash: RoomHash) -> bool {
    hash.0[7] == u8::MAX
}

/// What becomes of a Hello.
pub enum HelloRoute {
    Here(RequestedRoom),
    /// The other process has the room, on the shard with this number.
    Elsewhere(u8),
}

pub struct RoomNames {
    tables: Vec<Mutex<Table>>,
    /// What this process's first shard is called on the wire: 0, or the number of shards.
    first_shard: AtomicU8,
    /// Whether there is another process. Without one, a Request takes no lock.
    is_port_shared: AtomicBool,
    code_guesses: CodeGuesses,
}

impl RoomNames {
    pub fn new(shards: usize) -> Arc<Self> {
        Arc::new(Self {
            tables: (0..shards).map(|_| Mutex::default()).collect(),
            first_shard: AtomicU8::new(0),
            is_port_shared: AtomicBool::new(false),
            code_guesses: CodeGuesses::new(),
        })
    }

    /// What one of this process's shards is called on the wire.
    pub fn own_number(&self, shard: u8) -> u8 {
        self.first_shard.load(Relaxed) + shard
    }

    /// The same for the other process's.
    fn other_number(&self, shard: u8) -> u8 {
        self.tables.len() as u8 - self.first_shard.load(Relaxed) + shard
    }

    /// Where a Request is told to go. Requests are free, so the answer gives no guarded hash away.
    pub fn number_for_request(&self, shard: u8, hash: RoomHash) -> u8 {
        if !self.is_port_shared.load(Relaxed) {
            return self.own_number(shard);
        }
        let table = self.table(shard);
        let is_retired = matches!(table.stage, Stage::Retired { .. });
        match is_retired || table.secrecy_elsewhere(hash) == Some(Secrecy::Open) {
            true => self.other_number(shard),
            false => self.own_number(shard),
        }
    }

    pub fn receive(self: &Arc<Self>, now: Instant, shard: u8, client: Owner, hash: RoomHash) -> HelloRoute {
        let mut table = self.table(shard);
        let elsewhere = table.secrecy_elsewhere(hash).or(table.is_letting_go(hash).then_some(Secrecy::Open));
        let could_be_a_guess = matches!(table.stage, Stage::Successor { .. }) && hash != RoomHash::ANYWHERE;
        let hold = elsewhere.is_none().then(|| self.add_holder(&mut table, shard, hash, None));
        drop(table);
        match elsewhere {
            None => {
                let counted_guess =
                    could_be_a_guess.then(|| self.code_guesses.count(now, client, hash)).flatten();
                let is_past_limit = could_be_a_guess && counted_guess.is_none();
                HelloRoute::Here(RequestedRoom { room: hash, hold, counted_guess, is_past_limit })
            }
            Some(Secrecy::Guarded) if !self.code_guesses.allows(now, client, hash) => {
                HelloRoute::Here(RequestedRoom {
                    room: hash,
                    hold: None,
                    counted_guess: None,
                    is_past_limit: true,
                })
            }
            Some(_) => HelloRoute::Elsewhere(self.other_number(shard)),
        }
    }

    fn add_holder(
        self: &Arc<Self>,
        table: &mut Table,
        shard: u8,
        hash: RoomHash,
        room: Option<Secrecy>,
    ) -> NameHold {
        let holders = table.held.entry(hash).or_default();
        holders.all += 1;
        holders.rooms += u32::from(room.is_some());
        holders.open += u32::from(room == Some(Secrecy::Open));
        table.note_change(hash);
        NameHold { names: self.clone(), shard, hash, room }
    }

    /// Whether this process has been taken over, or is about to be.
    #[cfg(feature = "web")]
    pub fn is_retired(&self) -> bool {
        matches!(self.table(0).stage, Stage::Retired { .. })
    }

    pub fn holds_none(&self) -> bool {
        self.all_tables().all(|table| table.held.is_empty())
    }

    /// For a process that is about to take over, before it has any client.
    pub fn prepare_to_succeed(&self, first_shard: u8) {
        self.first_shard.store(first_shard, Relaxed);
        self.set_stage(|_| Stage::Starting);
    }

    /// From now on it holds only what it holds already, all of which is among its first changes.
    pub fn retire(&self) {
        self.set_stage(|table| Stage::Retired { unreported: table.held.keys().copied().collect() });
    }

    /// For when the other process is gone.
    pub fn stand_alone(&self) {
        self.set_stage(|_| Stage::Alone);
        self.is_port_shared.store(false, Relaxed);
    }

    fn set_stage(&self, stage: impl Fn(&Table) -> Stage) {
        self.is_port_shared.store(true, Relaxed);
        self.all_tables().for_each(|mut table| table.stage = stage(&table));
    }

    /// For each shard of a retired process, what has changed since this was last asked.
    pub fn take_changes(&self) -> Vec<Vec<NameChange>> {
        let secrecy = |holders: &Holders| if holders.open > 0 { Secrecy::Open } else { Secrecy::Guarded };
        let changes = self.all_tables().map(|mut table| {
            let Stage::Retired { unreported } = &mut table.stage else { return Vec::new() };
            let hashes = std::mem::take(unreported);
            hashes.into_iter().map(|hash| (hash, table.held.get(&hash).map(secrecy))).collect()
        });
        changes.collect()
    }

    /// Takes what the old process's [`take_changes`](Self::take_changes) gave.
    pub fn apply_changes(&self, changes: Vec<Vec<NameChange>>) {
        for (mut table, changes) in self.all_tables().zip(changes) {
            if matches!(table.stage, Stage::Starting) {
                table.stage = Stage::Successor { old: BTreeMap::new() };
            }
            let Stage::Successor { old } = &mut table.stage else { return };
            for (hash, secrecy) in changes {
                match secrecy {
                    Some(secrecy) => old.insert(hash, secrecy),
                    None => old.remove(&hash),
                };
            }
        }
    }

    fn all_tables(&self) -> impl Iterator<Item = MutexGuard<'_, Table>> {
        (0..self.tables.len()).map(|shard| self.table(shard as u8))
    }

    fn table(&self, shard: u8) -> MutexGuard<'_, Table> {
        self.tables[usize::from(shard)].lock().expect("nothing panics with this lock")
    }
}

/// Keeps a hash in this process, until it is dropped.
pub struct NameHold {
    names: Arc<RoomNames>,
    shard: u8,
    hash: RoomHash,
    /// `None` if it is a connection's.
    room: Option<Secrecy>,
}

impl Drop for NameHold {
    fn drop(&mut self) {
        let mut table = self.names.table(self.shard);
        let holders = table.held.get_mut(&self.hash).expect("it is held");
        holders.all -= 1;
        holders.rooms -= u32::from(self.room.is_some());
        holders.open -= u32::from(self.room == Some(Secrecy::Open));
        if holders.all == 0 {
            table.held.remove(&self.hash);
        }
        table.note_change(self.hash);
    }
}

/// The room that a connection has come for, until it is answered.
pub struct RequestedRoom {
    room: RoomHash,
    hold: Option<NameHold>,
    counted_guess: Option<GuessKey>,
    is_past_limit: bool,
}

impl RequestedRoom {
    /// The hash by which it was steered to this shard.
    pub fn room(&self) -> RoomHash {
        self.room
    }

    /// Whether the room is the old process's, which the client is not told since it has guessed too often.
    pub fn is_withheld(&self) -> bool {
        self.hold.is_none()
    }

    /// Whether it would be withheld if the old process had it. Unlike that, this gives nothing away.
    pub fn may_be_withheld(&self) -> bool {
        self.is_past_limit
    }

    /// For when its request shows that it was no wrong guess at a join code.
    pub fn clear_of_guessing(&mut self) {
        if let Some((hold, counted_guess)) = self.hold.as_ref().zip(self.counted_guess.take()) {
            hold.names.code_guesses.refund(counted_guess);
        }
    }

    /// For the room that the connection opens. It fails only for a join code that the other process could have.
    pub fn hold_for_room(&self, hash: RoomHash, secrecy: Secrecy) -> Option<NameHold> {
        let NameHold { names, shard, .. } = self.hold.as_ref()?;
        let mut table = names.table(*shard);
        table
            .secrecy_elsewhere(hash)
            .is_none()
            .then(|| names.add_holder(&mut table, *shard, hash, Some(secrecy)))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::primitives::random::Random;

    fn remote(number: u8) -> Owner {
        Owner::of(([192, 0, 2, number], 1).into(), &[])
    }

    fn hash(number: u16, is_spare: bool) -> RoomHash {
        let [low, high] = number.to_le_bytes();
        RoomHash([1, low, high, 0, 0, 0, low, if is_spare { u8::MAX } else { 0 }])
    }

    fn requested_room(
        names: &Arc<RoomNames>,
        now: Instant,
        client: Owner,
        hash: RoomHash,
    ) -> Option<RequestedRoom> {
        match names.receive(now, 0, client, hash) {
            HelloRoute::Here(requested_room) => Some(requested_room),
            HelloRoute::Elsewhere(_) => None,
        }
    }

    /// Gives the old process and the new, when the old has a room with this hash.
    fn taken_over(hash: RoomHash, secrecy: Secrecy) -> ([Arc<RoomNames>; 2], NameHold) {
        let [old, new] = [(); 2].map(|()| RoomNames::new(1));
        let room = requested_room(&old, Instant::now(), remote(1), hash)
            .unwrap()
            .hold_for_room(hash, secrecy)
            .unwrap();
        new.prepare_to_succeed(1);
        old.retire();
        new.apply_changes(old.take_changes());
        ([old, new], room)
    }

    #[test]
    fn no_hash_is_ever_held_by_both_however_late_the_reports_come() {
        for seed in 0..200 {
            let (mut random, now) = (Random::seeded(seed), Instant::now());
            let processes = [(); 2].map(|()| RoomNames::new(1));
            let (mut promises, mut rooms, mut reports) =
                (Vec::new(), Vec::new(), std::collections::VecDeque::new());
            processes[1].prepare_to_succeed(1);
            for step in 0..300 {
                let any = hash(random.below(4) as u16, random.below(2) == 0);
                match random.below(8) {
                    _ if step == 40 => processes[0].retire(),
                    0 | 1 => {
                        let wanted = if random.below(4) == 0 { RoomHash::ANYWHERE } else { any };
                        promises.extend(requested_room(&processes[random.below(2)], now, remote(1), wanted));
                    }
                    2 | 3 if !promises.is_empty() => {
                        let requested_room: RequestedRoom =
                            promises.swap_remove(random.below(promises.len()));
                        let name = if requested_room.room() == RoomHash::ANYWHERE {
                            any
                        } else {
                            requested_room.room()
                        };
                        rooms.extend(requested_room.hold_for_room(name, Secrecy::Open));
                    }
                    4 | 5 if !rooms.is_empty() => drop(rooms.swap_remove(random.below(rooms.len()))),
                    6 if step > 40 => reports.push_back(processes[0].take_changes()),
                    7 => {
                        reports.pop_front().into_iter().for_each(|report| processes[1].apply_changes(report))
                    }
                    _ => {}
                }
                let [old, new] = processes.each_ref().map(|names| names.table(0));
                let is_in_both =
                    |hash: &&RoomHash| **hash != RoomHash::ANYWHERE && new.held.contains_key(hash);
                assert_eq!(old.held.keys().find(is_in_both), None, "seed {seed}, step {step}");
            }
            drop((promises, rooms));
            reports
                .into_iter()
                .chain([processes[0].take_changes()])
                .for_each(|it| processes[1].apply_changes(it));
            assert!(processes[0].holds_none());
            assert!(
                (0..4).all(|it| requested_room(&processes[1], now, remote(2), hash(it, true)).is_some()),
                "seed {seed}"
            );
        }
    }

    #[test]
    fn a_request_is_sent_straight_to_an_old_room_only_if_its_name_is_no_secret() {
        for (secrecy, number) in [(Secrecy::Open, 0), (Secrecy::Guarded, 1)] {
            let ([old, new], _room) = taken_over(hash(0, false), secrecy);
            assert_eq!(new.number_for_request(0, hash(0, false)), number);
            assert_eq!([&old, &new].map(|names| names.number_for_request(0, hash(1, false))), [1, 1]);
            assert!(matches!(
                new.receive(Instant::now(), 0, remote(1), hash(0, false)),
                HelloRoute::Elsewhere(0)
            ));
        }
    }

    #[test]
    fn a_name_whose_old_room_has_closed_moves_on_however_many_keep_coming() {
        let (name, now) = (hash(0, false), Instant::now());
        let ([old, new], room) = taken_over(name, Secrecy::Open);
        let on_its_way = requested_room(&old, now, remote(1), name).unwrap();
        drop(room);
        assert!(requested_room(&old, now, remote(2), name).is_none());
        drop(on_its_way);
        new.apply_changes(old.take_changes());
        assert!(requested_room(&new, now, remote(2), name).is_some());
    }

    #[test]
    fn an_address_that_keeps_guessing_learns_nothing_and_one_that_opens_many_rooms_is_sent_on() {
        let (([_, new], _room), now) = (taken_over(hash(0, false), Secrecy::Guarded), Instant::now());
        for number in 1..1000 {
            requested_room(&new, now, remote(1), hash(number, false)).unwrap();
            requested_room(&new, now, remote(2), hash(number, false)).unwrap().clear_of_guessing();
        }
        assert!(requested_room(&new, now, remote(1), hash(0, false)).unwrap().is_withheld());
        assert!(requested_room(&new, now, remote(2), hash(0, false)).is_none());
        assert!(requested_room(&new, now + Duration::from_secs(1), remote(1), hash(0, false)).is_none());
    }
}
