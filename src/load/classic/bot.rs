//! One bot's side of the classic protocol: it joins, plays, and checks what comes back. No I/O.

use std::time::{Duration, Instant};

use crate::classic::{Downstream, Player, PlayerId, Point, Upstream};
use crate::load::swarm_state::{RepeatedJoin, ServerBehaviour};
use crate::load::{Sample, Walker};
use crate::primitives::cache::prefetch;
use crate::primitives::time::Moment;

const JOIN_RETRY: Duration = Duration::from_millis(250);

/// A new ping waits for the last JOIN to be answered, or to be surely lost.
const PING_LOST_AFTER: Duration = Duration::from_secs(2);

/// How many STATEs a TICK may lag and still be recognised: 6 s at 20 Hz.
const REMEMBERED_STATES: usize = 128;

/// A position and a goal. A TICK has no timestamp, so these are all that identify a STATE.
type Pose = (Point, Point);

pub struct Bot {
    walker: Walker,
    started: Instant,
    seat: Option<Seat>,
    has_joined: bool,
    /// It finds out for all bots what a repeated JOIN does on this server.
    is_prober: bool,
    unanswered: Option<Unanswered>,
    last_tick: Option<Instant>,
}

/// JOINs that still await their ACKs. ACKs are not numbered, so only a lone JOIN can be timed.
struct Unanswered {
    count: u32,
    last_sent: Instant,
    is_lone: bool,
}

struct Seat {
    id: PlayerId,
    sent: SentStates,
    /// How many of the newest STATEs no TICK has shown yet.
    unshown: usize,
    shown: Pose,
}

/// The last [`REMEMBERED_STATES`], in a ring.
struct SentStates {
    ring: Box<[Option<(Pose, Moment)>; REMEMBERED_STATES]>,
    count: usize,
}

impl SentStates {
    fn new() -> Self {
        Self { ring: Box::new([None; _]), count: 0 }
    }

    fn add(&mut self, pose: Pose, now: Instant) {
        self.count += 1;
        self.ring[self.count % REMEMBERED_STATES] = Some((pose, now.into()));
    }

    /// How many have been sent since the last with this pose, and when that was sent.
    fn find(&self, pose: Pose) -> Option<(usize, Instant)> {
        (0..self.count.min(REMEMBERED_STATES)).find_map(|newer| {
            let (sent, time) = self.ring[(self.count - newer) % REMEMBERED_STATES]?;
            (sent == pose).then(|| (newer, time.into()))
        })
    }

    fn prefetch_newest_and_next(&self) {
        prefetch(&self.ring[self.count % REMEMBERED_STATES]);
        prefetch(&self.ring[(self.count + 1) % REMEMBERED_STATES]);
    }
}

impl Bot {
    /// It sits out its turns until `started`.
    pub fn new(started: Instant, walker: Walker) -> Self {
        Self {
            walker,
            started,
            seat: None,
            has_joined: false,
            is_prober: false,
            unanswered: None,
            last_tick: None,
        }
    }

    pub fn has_joined(&self) -> bool {
        self.has_joined
    }

    pub fn last_tick(&self) -> Option<Instant> {
        self.last_tick
    }

    /// For a bot whose turn or TICK is about to come.
    pub fn prefetch(&self) {
        if let Some(seat) = &self.seat {
            seat.sent.prefetch_newest_and_next();
        }
    }

    /// Plays one tick, whatever has or has not come back.
    pub fn turn(&mut self, now: Instant) -> Option<Upstream> {
        if now < self.started {
            return None;
        }
        let Some(seat) = &mut self.seat else { return self.join(now, JOIN_RETRY) };
        self.walker.tick();
        let position = self.walker.position();
        let goal = self.walker.goal();
        seat.sent.add((position, goal), now);
        seat.unshown += 1;
        let stamp_ms = (now - self.started).as_millis() as u32;
        Some(Upstream::State { player: Player { id: seat.id, position, goal }, stamp_ms })
    }

    /// Repeats JOIN to time the round trip, if that is harmless on this server.
    pub fn ping(&mut self, now: Instant, server_behaviour: &ServerBehaviour) -> Option<Upstream> {
        self.seat.as_ref()?;
        match server_behaviour.repeated_join() {
            Some(RepeatedJoin::KeepsId) => self.join(now, PING_LOST_AFTER),
            Some(RepeatedJoin::GetsNewId) => None,
            None => {
                self.is_prober = self.is_prober || server_behaviour.claim_probing();
                if self.is_prober { self.join(now, JOIN_RETRY) } else { None }
            }
        }
    }

    fn join(&mut self, now: Instant, patience: Duration) -> Option<Upstream> {
        let earlier = match &self.unanswered {
            Some(joins) if now - joins.last_sent < patience => return None,
            Some(joins) if now - joins.last_sent < PING_LOST_AFTER => joins.count,
            _ => 0,
        };
        self.unanswered = Some(Unanswered { count: earlier + 1, last_sent: now, is_lone: earlier == 0 });
        Some(Upstream::Join)
    }

    pub fn leave(&mut self) -> Option<Upstream> {
        self.seat.take().map(|seat| Upstream::Disconnect(seat.id))
    }

    pub fn handle(
        &mut self,
        now: Instant,
        message: &[u8],
        sample: &mut Sample,
        server_behaviour: &ServerBehaviour,
    ) {
        match (Downstream::decode(message), &mut self.seat) {
            (Ok(Downstream::Ack(id)), _) => self.acknowledged(now, id, sample, server_behaviour),
            (Ok(Downstream::Tick(entries)), Some(seat)) => {
                if own_entry(entries, seat.id).is_some_and(|own| seat.recognise(now, own, sample)) {
                    sample.ticks += 1;
                    sample.players_shown += entries.len() as u64;
                    self.last_tick = Some(now);
                } else {
                    sample.invalid += 1;
                }
            }
            (Ok(Downstream::Evict(id)), Some(seat)) if id == seat.id => {
                sample.evictions += 1;
                self.seat = None;
            }
            (Ok(Downstream::Evict(PlayerId::NONE)), None) => server_behaviour.note_refusal(),
            // These answer a seat that the bot no longer holds, or overtook its ACK.
            (Ok(Downstream::Evict(_) | Downstream::Tick(_)), _) => {}
            (Err(_), _) => sample.invalid += 1,
        }
    }

    fn acknowledged(
        &mut self,
        now: Instant,
        id: PlayerId,
        sample: &mut Sample,
        server_behaviour: &ServerBehaviour,
    ) {
        let join_sent = self.unanswered.as_ref().filter(|joins| joins.is_lone).map(|joins| joins.last_sent);
        self.unanswered.take_if(|joins| {
            joins.count -= 1;
            joins.count == 0
        });
        match &self.seat {
            Some(seat) if seat.id == id => {
                server_behaviour.learn(RepeatedJoin::KeepsId);
                if let Some(sent) = join_sent {
                    sample.round_trip.record(now - sent);
                }
                return;
            }
            Some(_) => server_behaviour.learn(RepeatedJoin::GetsNewId),
            None => {}
        }
        self.has_joined = true;
        let sent = self.seat.take().map_or_else(SentStates::new, |old| old.sent);
        self.seat = Some(Seat { id, sent, unshown: 0, shown: Pose::default() });
    }
}

impl Seat {
    /// Whether the bot really sent this, and lately. Records its age if no TICK has shown it before.
    fn recognise(&mut self, now: Instant, own: Player, sample: &mut Sample) -> bool {
        let pose = (own.position, own.goal);
        if pose == self.shown {
            return self.unshown < REMEMBERED_STATES;
        }
        let Some((newer, sent)) = self.sent.find(pose) else { return false };
        if newer < self.unshown {
            sample.state_age.record(now - sent);
            (self.unshown, self.shown) = (newer, pose);
        }
        true
    }
}

/// The entry with this id, unless the TICK lacks it or lists some id twice.
fn own_entry(entries: &[[u8; Player::LEN]], id: PlayerId) -> Option<Player> {
    // Counting the ids afterwards spares a branch for each entry.
    let mut place_of_id = [0u8; 256];
    for (entry, place) in entries.iter().zip(1..=u8::MAX) {
        place_of_id[usize::from(entry[0])] = place;
    }
    let distinct_ids = place_of_id.iter().map(|&place| u16::from(place > 0)).sum::<u16>();
    let own = usize::from(place_of_id[usize::from(id.0)]).checked_sub(1)?;
    (usize::from(distinct_ids) == entries.len()).then(|| Player::decode(entries[own]))
}

#[cfg(test)]
mod tests;
