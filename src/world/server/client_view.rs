//! What one client in state mode has been sent, and what it should be sent next.

use std::collections::VecDeque;
use std::num::NonZeroU64;

use super::metric::Metric;
use super::revision_store::RevisionStore;
use super::track::{HeldRevision, Repeat, Track};
use crate::link::{Context, Delivery, Fate, Receipt};
use crate::world::wire::bits::Writer;
use crate::world::wire::update::{self, Header};
use crate::world::wire::{MOST_HELD, STREAM};
use crate::world::{Game, MemberId};

/// The entries that fit a datagram, with their header and an acknowledgement.
const DATAGRAM_BITS: usize = 8 * 1136;

/// What IPv4, UDP, Link and an update's header add to a datagram's entries.
const OVERHEAD_BITS: usize = 8 * (28 + 32 + 16);

/// An object leaves a view this much further out than it enters, so that one at the edge does not flicker.
const HYSTERESIS: f64 = 1.1;

/// Priority gained in a tick. Another's object gains its importance, scaled by its distance.
const OWN: f32 = 10_000.0;
const REMOVAL: f32 = 4.0;
const FARTHEST: f32 = 0.01;

/// The share of the view distance at which an object gains half as much.
const NEAR: f64 = 1.0 / 16.0;

/// On a path that loses more than this share, news goes twice.
const LOSSY: f32 = 0.03;

/// News that has waited this long has first call on half of the budget, oldest first, so nothing starves.
const PATIENCE_SECONDS: u32 = 2;

struct InFlight {
    receipt: Receipt,
    number: NonZeroU64,
    entries: Vec<(u32, HeldRevision)>,
}

/// A track's position in a queue, as one number that sorts quickly: the most pressing is the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank(u64);

impl Rank {
    fn new(urgency: u32, index: usize) -> Self {
        Self(u64::from(!urgency) << 32 | index as u64)
    }

    fn index(self) -> usize {
        self.0 as u32 as usize
    }
}

/// Memory that all of a room's client views use in turn.
#[derive(Default)]
pub struct Scratch {
    tracks: Vec<Track>,
    /// Tracks by their priority, and by how long they have waited.
    news: Vec<Rank>,
    overdue: Vec<Rank>,
    chosen: Vec<usize>,
    marks: Vec<u64>,
    entries: Writer,
    header: Writer,
    message: Vec<u8>,
}

#[derive(Default)]
pub struct ClientView {
    pub event_messages: u64,
    /// In slot order.
    tracks: Vec<Track>,
    in_flight: VecDeque<InFlight>,
    datagrams: u64,
    /// What it has had beyond its budget, which it pays back.
    debt_bits: usize,
}

impl ClientView {
    pub fn update<G: Game>(
        &mut self,
        room: &mut Context,
        member: MemberId,
        header: Header,
        store: &mut RevisionStore<G>,
        scratch: &mut Scratch,
    ) {
        let Some(path_bits) = room.member(member).map(|member| 8 * member.send_budget()) else { return };
        let tick_hz = store.settings.tick_hz as usize;
        let budget = store.settings.budget.map_or(usize::MAX, |bytes| 8 * bytes as usize / tick_hz);
        let allowed = budget.saturating_sub(self.debt_bits);
        self.debt_bits = self.debt_bits.saturating_sub(budget);
        if allowed > 0 {
            self.survey(member, store, scratch);
            // A little more than the path is known to carry, since Link learns of more capacity only by using it.
            let carried = allowed.min(2 * path_bits + 4 * DATAGRAM_BITS);
            let Scratch { news, overdue, chosen, .. } = scratch;
            chosen.clear();
            let bits = self.choose(overdue, 0, carried / 2, store, chosen);
            self.choose(news, bits, carried, store, chosen);
            chosen.sort_unstable();
            self.debt_bits = self.send(room, member, header, store, scratch).saturating_sub(allowed);
        }
    }

    /// Brings the tracks up to date with the view, and lists those that have news.
    fn survey<G: Game>(&mut self, member: MemberId, store: &RevisionStore<G>, scratch: &mut Scratch) {
        let (viewpoint, reach) = (store.viewpoint(member), store.settings.view_distance);
        let near = reach.min(store.settings.bounds) * NEAR;
        let Scratch { tracks, news, overdue, marks, .. } = scratch;
        tracks.clear();
        news.clear();
        overdue.clear();
        let patience = PATIENCE_SECONDS * store.settings.tick_hz;
        let mut keep = |mut track: Track, wanted, gain: f32| {
            track.wanted = wanted;
            if track.has_news() {
                // A repeat that is only a precaution goes behind what is new.
                let is_spare = track.repeat == Repeat::Once && track.sent == wanted;
                track.priority += if is_spare { gain * FARTHEST } else { gain };
                track.waited += u32::from(!is_spare);
                // Positive floats sort as their bits do.
                news.push(Rank::new(track.priority.to_bits(), tracks.len()));
                overdue.extend((track.waited > patience).then(|| Rank::new(track.waited, tracks.len())));
            } else {
                (track.priority, track.waited) = (0.0, 0);
            }
            if !track.is_finished() {
                tracks.push(track);
            }
        };
        let mut vacancies = MOST_HELD - self.tracks.len();
        let mut old = self.tracks.iter().copied().peekable();
        for candidate in store.around(member, reach * HYSTERESIS, marks) {
            let is_own = candidate.owner == Some(member);
            let square =
                candidate.position.filter(|_| !is_own).map_or(0.0, |at| at.distance_squared(viewpoint));
            if store.is_hidden(candidate, member) {
                continue;
            }
            while let Some(passed) = old.next_if(|track| track.slot < candidate.slot) {
                keep(passed, HeldRevision::NOTHING, REMOVAL);
            }
            let new = || {
                vacancies = vacancies.checked_sub(1).filter(|_| square <= reach * reach)?;
                Some(Track::new(candidate.slot, self.datagrams + 1))
            };
            if let Some(mut track) = old.next_if(|track| track.slot == candidate.slot).or_else(new) {
                let wanted = HeldRevision(candidate.revision);
                if is_own && candidate.is_steered && track.sent != wanted {
                    track.repeat = Repeat::UntilAcknowledged;
                }
                let nearness = FARTHEST.max((near * near / (near * near + square)) as f32);
                let gain = if is_own { OWN } else { candidate.importance * nearness };
                keep(track, wanted, gain);
            }
        }
        old.for_each(|passed| keep(passed, HeldRevision::NOTHING, REMOVAL));
        std::mem::swap(&mut self.tracks, tracks);
    }

    /// Adds the most pressing of a queue to `chosen`, which takes `bits` so far, and gives what it then takes.
    /// The first of all always goes, however large.
    fn choose<G: Game>(
        &mut self,
        queue: &mut [Rank],
        mut bits: usize,
        allowed: usize,
        store: &mut RevisionStore<G>,
        chosen: &mut Vec<usize>,
    ) -> usize {
        const GAP_BITS: usize = 7;
        let mut sorted = 0;
        for position in 0..queue.len() {
            // A short budget reaches few of them, so they are sorted only as they are needed.
            if position == sorted {
                let rest = &mut queue[sorted..];
                let more = rest.len().min(64.max(sorted));
                rest.select_nth_unstable(more - 1);
                rest[..more].sort_unstable();
                sorted += more;
            }
            let track = &mut self.tracks[queue[position].index()];
            if track.is_chosen {
                continue;
            }
            let entry = if track.is_removal() { 2 } else { store.entry(track.slot, track.baseline()).len() };
            let total = bits + GAP_BITS + entry;
            if !chosen.is_empty() && total + total.div_ceil(DATAGRAM_BITS) * OVERHEAD_BITS > allowed {
                break;
            }
            (bits, track.is_chosen) = (total, true);
            chosen.push(queue[position].index());
        }
        bits
    }

    /// Sends at least one datagram, since the client needs the header. Gives the bits that it took.
    fn send<G: Game>(
        &mut self,
        room: &mut Context,
        member: MemberId,
        header: Header,
        store: &mut RevisionStore<G>,
        scratch: &mut Scratch,
    ) -> usize {
        let is_lossy = room.member(member).is_some_and(|member| member.stats().loss > LOSSY);
        let Scratch { chosen, entries: bits, header: head, message, .. } = scratch;
        let (mut news, gone, mut spent) = (chosen.iter().peekable(), update::gone(), 0);
        loop {
            let (number, mut entries, mut next_slot) =
                (NonZeroU64::MIN.saturating_add(self.datagrams), Vec::with_capacity(news.len()), 0);
            while let Some(&&index) = news.peek() {
                let track = &mut self.tracks[index];
                let entry =
                    if track.is_removal() { &gone } else { store.entry(track.slot, track.baseline()) };
                if !entries.is_empty() && bits.len() + entry.len() > DATAGRAM_BITS {
                    break;
                }
                bits.small((track.slot - std::mem::replace(&mut next_slot, track.slot + 1)).into(), 0);
                bits.append(entry);
                track.note_sent(number, is_lossy);
                entries.push((track.slot, track.sent));
                news.next();
            }
            header.write(entries.len(), head);
            head.append(bits);
            spent += bits.len() + OVERHEAD_BITS;
            bits.clear();
            message.clear();
            head.finish(message);
            self.datagrams += 1;
            Metric::Sent { bytes: message.len() }.record(room);
            match room.send_with_receipt(member, STREAM, Delivery::NewestOnly, message) {
                Ok(receipt) => self.in_flight.push_back(InFlight { receipt, number, entries }),
                Err(_) => self.learn(number, &entries, Fate::Lost),
            }
            if news.peek().is_none() {
                return spent;
            }
        }
    }

    pub fn settle(&mut self, receipt: Receipt, fate: Fate) {
        let position = self.in_flight.binary_search_by_key(&receipt, |datagram| datagram.receipt);
        if let Some(datagram) = position.ok().and_then(|position| self.in_flight.remove(position)) {
            self.learn(datagram.number, &datagram.entries, fate);
        }
    }

    fn learn(&mut self, number: NonZeroU64, entries: &[(u32, HeldRevision)], fate: Fate) {
        for &(slot, holding) in entries {
            if let Ok(position) = self.tracks.binary_search_by_key(&slot, |track| track.slot) {
                self.tracks[position].learn(number, holding, fate);
            }
        }
    }
}
