//! A client's copy of a world.

mod clock;
mod controls;
mod download;
mod easing;
mod event_tracker;
mod interpolation;
mod interpolation_buffer;
mod log_receiver;
mod notice;
mod predictor;
mod sampling;
mod state_receiver;
mod view_delay;

use std::collections::VecDeque;
use std::fmt;
use std::time::{Duration, Instant};

pub use self::notice::{Notice, ReplicaStats};

use self::download::Download;
use self::predictor::Predictor;
use super::wire::{self, CONTROL, Down, FORMAT, LONGEST_DOWN, MESSAGES, MOST_EVENTS, STREAM, Up, Welcome};
use super::{Game, Level, Object, ObjectId, Refusal, Settings, World};
use crate::link::{ClientEnd, Continuity, Delivery, Event, Join, Message, Reason, SendError};

/// A client's side of a [`Game`]. It does no I/O: each frame, lend it the connection, as `examples/nodes.rs` does.
pub struct Replica<G: Game> {
    predictor: Option<Predictor<G>>,
    /// The one before a fresh start. It is shown until the new one has a world, so that the screen is never blank.
    former: Option<Predictor<G>>,
    controls: controls::Controls<G::Action>,
    report: Report<G>,
    /// Those of a long message, so far.
    pieces: Vec<u8>,
    download: Download,
    has_failed: bool,
}

/// What the application has asked for, and what it has yet to be told.
struct Report<G: Game> {
    notices: VecDeque<Notice<G>>,
    stats: ReplicaStats,
    wants_early_events: bool,
    wants_checksums: bool,
    wants_world: bool,
    /// `None` leaves it to the replica.
    view_delay: Option<Duration>,
}

impl<G: Game> Default for Replica<G> {
    fn default() -> Self {
        Self::new()
    }
}

impl<G: Game> Replica<G> {
    /// For one [`ClientEnd`]. It is empty until the server has spoken.
    pub fn new() -> Self {
        let report = Report {
            notices: VecDeque::new(),
            stats: ReplicaStats::default(),
            wants_early_events: false,
            wants_checksums: false,
            wants_world: true,
            view_delay: None,
        };
        Self {
            predictor: None,
            former: None,
            controls: controls::Controls::new(),
            report,
            pieces: Vec::new(),
            download: Download::default(),
            has_failed: false,
        }
    }

    /// Joins a room of this game, and creates it first if there is none. Any other [`Join`] that has the game's
    /// `NAME` and `VERSION` does as well, such as one for a join code.
    pub fn join(room: &str) -> Join {
        Join::or_create(G::NAME, G::VERSION, room)
    }

    /// Also tells of events as soon as they are predicted, as [`Notice::Provisional`].
    pub fn with_early_events(mut self) -> Self {
        self.report.wants_early_events = true;
        self
    }

    /// In action mode, gives a [`Notice::Checksum`] for each final step, to find where a client diverges.
    pub fn with_checksums(mut self) -> Self {
        self.report.wants_checksums = true;
        self
    }

    /// Only sends actions and acknowledges, so that one machine can run thousands for a load test.
    pub fn without_world(mut self) -> Self {
        self.report.wants_world = false;
        self
    }

    /// Has a level at hand, such as one that ships with the game, so that a room with the same one need not send it.
    pub fn with_level(mut self, level: Level) -> Self {
        self.download.known = Some(level);
        self
    }

    /// While the room's level is being sent, the share of it that has come, from 0 to 1.
    pub fn level_progress(&self) -> Option<f64> {
        self.download.progress().filter(|_| self.report.wants_world)
    }

    /// Draws others a fixed time behind this player, of up to 2 s, in place of the delay that the replica picks.
    ///
    /// Zero extrapolates them to the player's own time, which suits vehicles and slow projectiles. A delay that lag
    /// compensation cannot reach gives [`Notice::ViewDelayTooLong`].
    pub fn set_view_delay(&mut self, delay: Duration) {
        self.report.view_delay = Some(delay.min(view_delay::LONGEST));
    }

    /// Goes back to the default: others are interpolated between the server's states, at a delay that follows the
    /// round trip, the tick and its jitter. They are extrapolated only when those states run out.
    pub fn set_automatic_view_delay(&mut self) {
        self.report.view_delay = None;
    }

    /// How far behind this player the others are drawn now.
    pub fn view_delay(&self) -> Duration {
        self.shown().map(|predictor| predictor.view_delay(self.report.view_delay)).unwrap_or_default()
    }

    /// Sets one control of one of this player's objects, from the next step until it is set again. A digital
    /// one that is pressed and released between two steps is held for one.
    ///
    /// An object that is known to be another's is an error. One that has yet to appear gets the value when it does.
    pub fn set(&mut self, object: ObjectId, action: G::Action, value: impl Into<f64>) -> Result<(), Refusal> {
        let is_anothers = self.predictor.as_ref().is_some_and(|predictor| predictor.is_anothers(object));
        let outcome = if is_anothers {
            Err(Refusal::NotOwner)
        } else {
            let view_time = self.predictor.as_ref().map(|it| it.view_time(self.report.view_delay));
            self.controls.set(object, action, value.into(), view_time)
        };
        outcome.inspect_err(|_| self.report.stats.refused += 1)
    }

    /// Sends the server's [`Game::message`] a message, reliably and in order. One that is past the limits on
    /// decoding is [`SendError::Undecodable`].
    pub fn send(&mut self, link: &mut ClientEnd, message: &G::Message) -> Result<(), SendError> {
        link.send(MESSAGES, Delivery::ReliableOrdered, &wire::encode_message(message)?)
    }

    /// Takes all of the connection's events, reconciles, takes the steps that are due, and queues actions.
    pub fn update(&mut self, now: Instant, link: &mut ClientEnd) {
        while let Some(event) = link.next_event() {
            self.handle(link, event);
        }
        if let Some(predictor) = self.predictor.as_mut().filter(|_| !self.has_failed) {
            predictor.advance(now, link, &mut self.controls, &mut self.report);
            if predictor.timeline.is_some() {
                self.former = None;
            }
            if predictor.settings.level.as_ref().is_some_and(Level::is_unreadable) {
                self.fail(link);
            }
        }
    }

    /// Takes one event, for a caller that reads the connection itself. [`update`](Self::update) is still needed.
    pub fn handle(&mut self, link: &mut ClientEnd, event: Event) {
        match event {
            _ if self.has_failed => {}
            Event::Joined { member, room, is_return } => {
                self.report.notices.push_back(Notice::Joined { member, room, is_return });
            }
            Event::Retiring(left) => self.report.notices.push_back(Notice::Retiring(left)),
            Event::Away => self.report.notices.push_back(Notice::Away),
            Event::Back(continuity) => {
                match continuity {
                    Continuity::Unbroken => self.controls.forget_taps(),
                    Continuity::FreshStart => self.start_afresh(),
                }
                self.report.notices.push_back(Notice::Back(continuity));
            }
            Event::Receipt(receipt, fate) => self.controls.settle(receipt, fate),
            Event::Closed(reason) => self.report.notices.push_back(Notice::Closed(reason)),
            Event::Message(message) => {
                let is_understood = self.receive(link, &message).is_some();
                if !is_understood {
                    self.fail(link);
                }
            }
            _ => {}
        }
    }

    /// What cannot be read comes from a server that was built with other types or formats.
    fn fail(&mut self, link: &mut ClientEnd) {
        self.has_failed = true;
        link.hang_up();
        self.report.notices.push_back(Notice::Closed(Reason::WrongGameVersion));
    }

    /// The server will begin again with a welcome.
    fn start_afresh(&mut self) {
        if let Some(mut predictor) = self.predictor.take() {
            predictor.abandon(&mut self.report);
            self.former.get_or_insert(predictor);
        }
        self.pieces = Vec::new();
        self.download.start_afresh();
        self.controls.start_afresh();
    }

    fn shown(&self) -> Option<&Predictor<G>> {
        self.former.as_ref().or(self.predictor.as_ref())
    }

    fn receive(&mut self, link: &mut ClientEnd, message: &Message) -> Option<()> {
        let (mut bytes, report) = (message.bytes(), &mut self.report);
        match (message.channel(), &mut self.predictor) {
            (MESSAGES, _) => report.notices.push_back(Notice::Message(wire::decode_message(bytes)?)),
            (STREAM, Some(predictor)) => predictor.receive_update(bytes, report)?,
            (CONTROL, _) => match wire::take(&mut bytes)? {
                Down::Piece { is_last } => {
                    (self.pieces.len() + bytes.len() <= LONGEST_DOWN).then(|| self.pieces.extend(bytes))?;
                    if is_last {
                        let mut whole = &std::mem::take(&mut self.pieces)[..];
                        self.receive_control(link, wire::take(&mut whole)?, whole)?;
                    }
                }
                message => self.receive_control(link, message, bytes)?,
            },
            _ => {}
        }
        Some(())
    }

    fn receive_control(&mut self, link: &mut ClientEnd, message: Down, rest: &[u8]) -> Option<()> {
        match &mut self.predictor {
            Some(predictor) => predictor.receive(message, rest, &mut self.controls, &mut self.report),
            None => self.receive_first(link, message, rest),
        }
    }

    /// Takes the welcome, or what comes before it.
    fn receive_first(&mut self, link: &mut ClientEnd, message: Down, mut rest: &[u8]) -> Option<()> {
        let wants_world = self.report.wants_world;
        match message {
            Down::Welcome { format: FORMAT } => {
                let mut welcome: Welcome = wire::decode(rest)?;
                welcome.settings.check::<G>().ok()?;
                if self.download.is_offered() && wants_world {
                    welcome.settings.level = Some(self.download.level()?.clone());
                }
                self.predictor = Some(Predictor::new(link.member()?, welcome));
                tell(link, &Up::Ready);
            }
            Down::Level { length, digest } => tell(link, &self.download.begin(length, digest, wants_world)?),
            Down::LevelPiece => tell(link, &self.download.receive(rest)?),
            Down::Events { count } if self.download.is_offered() && count as usize <= MOST_EVENTS => {
                for _ in 0..if wants_world { count } else { 0 } {
                    self.report.notices.push_back(Notice::Event(wire::take(&mut rest)?));
                }
            }
            Down::Clock { .. } => {}
            _ => return None,
        }
        Some(())
    }

    /// The next thing that has happened.
    pub fn next_notice(&mut self) -> Option<Notice<G>> {
        self.report.notices.pop_front()
    }

    /// The objects as they should be drawn at `now`, which may be between steps, in id order. The player's own are
    /// predicted, with corrections eased in, and the others are [`view_delay`](Self::view_delay) behind.
    pub fn sample(&self, now: Instant) -> Vec<Object<G>> {
        self.shown().map(|predictor| predictor.sample(now, self.report.view_delay)).unwrap_or_default()
    }

    /// The predicted world at the latest whole step.
    pub fn world(&self) -> Option<&World<G>> {
        Some(self.shown()?.timeline.as_ref()?.present())
    }

    /// The server's last word: the latest final step in action mode, and the latest tick in state mode.
    pub fn confirmed(&self) -> Option<&World<G>> {
        self.shown()?.confirmed()
    }

    /// The server's settings, once it has sent them.
    pub fn settings(&self) -> Option<&Settings> {
        self.shown().map(|predictor| &*predictor.settings)
    }

    /// Its counts. Bandwidth and round trip are in the connection's [`stats`](ClientEnd::stats).
    pub fn stats(&self) -> ReplicaStats {
        self.report.stats
    }

    #[cfg(test)]
    pub(super) fn corrupt(&mut self, damage: impl Fn(&mut World<G>)) {
        self.predictor
            .as_mut()
            .and_then(|predictor| predictor.timeline.as_mut())
            .expect("a world")
            .corrupt(damage);
    }
}

/// It fails only on a closed connection, which is reported.
fn tell(link: &mut ClientEnd, message: &Up) {
    _ = link.send(CONTROL, Delivery::ReliableOrdered, &wire::encode(message));
}

impl<G: Game> fmt::Debug for Replica<G> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Replica").field("world", &self.world()).finish_non_exhaustive()
    }
}
