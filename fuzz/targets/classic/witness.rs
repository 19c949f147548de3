//! Watches the wire, and holds the server to `docs/classic-protocol.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Instant;

use nodestrike::fuzzing::{Config, DropReason};
use nodestrike::internal::classic::{Downstream, Player, PlayerId, Upstream};

const RATION_BYTES_PER_SECOND: f64 = 64_000.0;

pub struct Witness {
    pub is_shutting_down: bool,
    config: Config,
    start: Instant,
    seats: BTreeMap<SocketAddr, Seat>,
    /// Seats that the answer to a JOIN showed to be gone. Their EVICTs may still be waiting for the outbox.
    outrun: BTreeSet<(SocketAddr, u8)>,
    rationed_bytes: usize,
}

struct Seat {
    id: PlayerId,
    is_confirmed: bool,
    last_heard: Instant,
    /// Each entry that a TICK may show for it.
    states: Vec<[u8; Player::LEN]>,
}

impl Witness {
    pub fn new(start: Instant, config: Config) -> Self {
        Self {
            is_shutting_down: false,
            config,
            start,
            seats: BTreeMap::new(),
            outrun: BTreeSet::new(),
            rationed_bytes: 0,
        }
    }

    pub fn id_of(&self, address: SocketAddr) -> PlayerId {
        self.seats.get(&address).map_or(PlayerId::NONE, |seat| seat.id)
    }

    pub fn exchanged(
        &mut self,
        now: Instant,
        from: SocketAddr,
        request: &[u8],
        outcome: Result<(), DropReason>,
        reply: Option<&[u8]>,
    ) {
        let allow = &self.config.allow;
        let is_allowed = allow.is_empty() || allow.iter().any(|network| network.contains(&from.ip()));
        let Some(request) = Upstream::decode(request).ok().filter(|_| is_allowed) else {
            return assert!(outcome.is_err() && reply.is_none(), "junk got {outcome:?} and {reply:?}");
        };
        match (request, reply.map(|reply| Downstream::decode(reply).unwrap())) {
            (Upstream::Join, Some(Downstream::Ack(id))) if id != PlayerId::NONE => self.seat(now, from, id),
            (Upstream::Join, Some(Downstream::Evict(PlayerId::NONE))) => self.unseat(now, from),
            (Upstream::State { player: Player { id, .. }, .. } | Upstream::Heartbeat(id), Some(answer)) => {
                assert_eq!((answer, outcome), (Downstream::Evict(id), Err(DropReason::UnknownSender)));
            }
            (_, None)
                if request != Upstream::Join && matches!(outcome, Ok(()) | Err(DropReason::Reordered)) =>
            {
                self.apply(now, from, request, outcome.is_ok());
            }
            (_, None) if request != Upstream::Join => {}
            (_, reply) => panic!("{request:?} got {reply:?}"),
        }
    }

    fn seat(&mut self, now: Instant, address: SocketAddr, id: PlayerId) {
        let states = vec![Player { id, ..Player::default() }.encode()];
        let new = Seat { id, is_confirmed: false, last_heard: now, states };
        match self.seats.get_mut(&address) {
            Some(seat) if seat.id == id => {
                seat.last_heard = now;
                seat.states.extend(new.states);
            }
            _ => {
                self.unseat(now, address);
                self.seats.insert(address, new);
            }
        }
    }

    fn unseat(&mut self, now: Instant, address: SocketAddr) {
        if let Some(seat) = self.seats.remove(&address) {
            assert!(self.may_lose(now, &seat), "a member was refused, or its id changed");
            self.outrun.insert((address, seat.id.0));
        }
    }

    fn may_lose(&self, now: Instant, seat: &Seat) -> bool {
        !seat.is_confirmed || now - seat.last_heard >= self.config.timeout
    }

    fn apply(&mut self, now: Instant, from: SocketAddr, message: Upstream, is_fresh: bool) {
        let seat = self.seats.get_mut(&from).expect("a stranger was obeyed");
        (seat.is_confirmed, seat.last_heard) = (true, now);
        match message {
            Upstream::State { player, .. } if player.id == seat.id => {
                seat.states.extend(is_fresh.then(|| player.encode()));
            }
            Upstream::Heartbeat(id) if id == seat.id => {}
            Upstream::Disconnect(id) if id == seat.id => _ = self.seats.remove(&from),
            _ => panic!("{message:?} was taken from player {}", seat.id),
        }
    }

    /// A datagram that is no reply.
    pub fn sent(&mut self, now: Instant, to: SocketAddr, bytes: &[u8]) {
        match (Downstream::decode(bytes).unwrap(), self.seats.get(&to)) {
            (Downstream::Tick(entries), Some(seat)) => {
                self.check_tick(seat, entries);
                self.rationed_bytes += if seat.is_confirmed { 0 } else { bytes.len() };
                let seconds = (now - self.start).as_secs_f64() + 2.0 / f64::from(self.config.tick_hz);
                assert!(self.rationed_bytes as f64 <= RATION_BYTES_PER_SECOND * seconds, "over the ration");
            }
            (Downstream::Evict(id), Some(seat)) => {
                assert!(self.may_lose(now, seat) || self.is_shutting_down, "evicted too soon");
                assert_eq!(id, seat.id);
                self.seats.remove(&to);
            }
            (Downstream::Evict(id), None) if self.outrun.remove(&(to, id.0)) => {}
            (message, _) => panic!("{message:?} went unasked to {to}"),
        }
    }

    fn check_tick(&self, receiver: &Seat, entries: &[[u8; Player::LEN]]) {
        assert!(entries.len() <= self.config.room_size.into());
        let own = entries.iter().find(|[id, ..]| *id == receiver.id.0).expect("a TICK shows its receiver");
        assert!(receiver.states.contains(own), "it never sent {own:?}");
        // Looking at each of a crowd's copies would take most of the run.
        if entries.first() == Some(own) {
            let mut is_shown = [false; 256];
            let is_new =
                |&[id, ..]: &[u8; Player::LEN]| !std::mem::replace(&mut is_shown[usize::from(id)], true);
            assert!(entries.iter().all(is_new), "an id is shown twice");
        }
    }

    pub fn check_all_were_told(&self) {
        assert_eq!(self.seats.keys().next(), None, "it was never sent EVICT");
    }
}
