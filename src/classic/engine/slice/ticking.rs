//! A slice's timed work: evict the silent, publish a snapshot, and send the merged TICKs.

use std::sync::Arc;
use std::time::Instant;

use super::Slice;
use crate::classic::Downstream;
use crate::classic::engine::merge::{Entry, Ticks};
use crate::classic::engine::roster::SeatStatus;
use crate::classic::engine::schedule::{Phase, Slot};
use crate::datagram::Outbox;

/// A phase that is part sent.
pub struct Sending {
    slot: Slot,
    ticks: Arc<Ticks>,
    /// Clients are walked from the last to the first, so a removal moves none past the cursor.
    remaining: usize,
}

impl Slice {
    /// Does what is due, until it is done or `out` is full.
    pub(super) fn tick(&mut self, now: Instant, out: &mut Outbox) {
        // Other shards' clients depend on our snapshots, so those never queue behind our sends.
        while let Some(slot) = self.agenda.take_publish(now) {
            self.publish(now, slot);
        }
        loop {
            self.send_farewells(out);
            self.send_ticks(out);
            if out.is_full() {
                return;
            }
            let Some(slot) = self.agenda.due_send(now) else { return };
            self.begin_sending(now, slot);
        }
    }

    fn publish(&mut self, now: Instant, slot: Slot) {
        let phase = slot.phase();
        self.remove_lapsed(now, phase);
        let snapshot = self.publisher[phase].input_buffer_mut();
        (snapshot.slot, snapshot.newest_ticket) = (slot, self.newest_ticket);
        snapshot.entries.clear();
        snapshot.entries.extend(self.clients.in_phase(phase).iter().map(|client| Entry {
            serial: client.seat.serial,
            place: client.seat.place,
            player: client.player,
        }));
        self.publisher[phase].publish();
    }

    /// Removes the clients that have fallen silent, and those whose seat was taken over.
    fn remove_lapsed(&mut self, now: Instant, phase: Phase) {
        for index in (0..self.clients.in_phase(phase).len()).rev() {
            let client = &self.clients.in_phase(phase)[index];
            let is_silent = self.clock.elapsed - client.last_heard >= self.shared.config.timeout;
            if is_silent
                || (client.status == SeatStatus::Unconfirmed && !self.shared.roster.is_held(&client.seat))
            {
                let (path, id) = (client.path, client.seat.id);
                self.farewells.insert(path.remote, (path, id));
                let timed_out = self.remove(now, path.remote);
                self.tally.evictions.add(u64::from(timed_out));
            }
        }
    }

    fn begin_sending(&mut self, now: Instant, slot: Slot) {
        if self.inline_merge.is_some() {
            self.publish(now, slot);
        }
        if let Some(merge) = &mut self.inline_merge {
            merge.merge(slot);
        }
        let ticks = self.shared.ticks[slot.phase()].load_full();
        if ticks.slot < Some(slot) {
            return self.agenda.postpone(now, slot);
        }
        self.agenda.note_sent(now, slot);
        self.sending = Some(Sending { slot, ticks, remaining: usize::MAX });
    }

    fn send_ticks(&mut self, out: &mut Outbox) {
        let Some(Sending { slot, ticks, remaining }) = &mut self.sending else { return };
        let clients = self.clients.in_phase(slot.phase());
        for (index, client) in clients.iter_mut().enumerate().take(*remaining).rev() {
            if out.is_full() {
                *remaining = index + 1;
                return;
            }
            let seat = &client.seat;
            let is_owed = client.last_sent != Some(*slot)
                && ticks.include(self.shard, seat.serial)
                && (client.status == SeatStatus::Confirmed
                    || self.shared.roster.is_held(seat) && ticks.are_granted_to(seat.place));
            if is_owed {
                out.push_shared(client.path, ticks, ticks.of_room(seat.room));
                client.last_sent = Some(*slot);
            }
        }
        self.sending = None;
    }

    pub(super) fn send_farewells(&mut self, out: &mut Outbox) {
        while !out.is_full()
            && let Some((_, (path, id))) = self.farewells.pop()
        {
            out.push(path, &Downstream::evict(id));
        }
    }
}
