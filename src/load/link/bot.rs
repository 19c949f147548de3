//! What a developer writes to load-test a game.

use std::time::{Duration, Instant};

use crate::link::{ClientEnd, Delivery, Join, SendError};
use crate::load::Sample;

/// One player of a Link game, for one connection. After a refusal or a close, a new bot takes its place.
///
/// The swarm connects it, adds the pin and the token, and sends whatever it has queued after each call. Give it to
/// [`Program::bots`](crate::cli::Program::bots) for your server's `load` command, or run it yourself:
///
/// ```no_run
/// use std::time::{Duration, Instant};
/// use nodestrike::link::{Delivery, Event, Join};
/// use nodestrike::load::{Bot, Context, LinkSettings, Settings, Swarm};
///
/// /// Plays a game whose rooms answer each "jump" with "jumped".
/// #[derive(Default)]
/// struct Jumper {
///     last_jump: Option<Instant>,
/// }
///
/// impl Bot for Jumper {
///     fn join(&self, room: &str) -> Join {
///         Join::or_create("hurdles", "1", room)
///     }
///
///     fn turn(&mut self, context: &mut Context) {
///         if context.send(0, Delivery::Unreliable, b"jump").is_ok() {
///             self.last_jump = Some(context.now());
///         }
///     }
///
///     fn receive(&mut self, context: &mut Context) {
///         while let Some(event) = context.client().next_event() {
///             match (event, self.last_jump) {
///                 (Event::Message(message), Some(sent)) if message.bytes() == b"jumped" => {
///                     context.count_update(1);
///                     context.record_state_age(context.now() - sent);
///                 }
///                 (Event::Message(_), _) => context.count_invalid(),
///                 _ => {}
///             }
///         }
///     }
/// }
///
/// let settings = Settings::new("127.0.0.1:7777".parse()?, 1000);
/// let swarm = Swarm::start_link(settings, LinkSettings::new(16), |_player| Jumper::default())?;
/// swarm.wait_for_joins(Duration::from_secs(3))?;
/// swarm.measure(Instant::now() + Duration::from_secs(1), Duration::from_secs(10));
/// let total = swarm.total();
/// println!("{:.1}% answered, after {:?}", 100.0 * total.delivered(), total.state_age.percentiles());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Bot {
    /// How to get into the room that the swarm has chosen for it.
    fn join(&self, room: &str) -> Join;

    /// Plays, once it has joined. A turn is timed so that what it sends arrives just before the room's tick.
    /// In a room that never ticks, turns come at [`tick_hz`](crate::load::Settings::tick_hz).
    fn turn(&mut self, context: &mut Context);

    /// Takes the client's events, after each datagram. Those that it leaves are dropped.
    fn receive(&mut self, context: &mut Context);

    /// Times a round trip, every [`ping_interval`](crate::load::Settings::ping_interval). By default it
    /// records Link's own smoothed figure, which costs no datagram.
    fn ping(&mut self, context: &mut Context) {
        let round_trip = context.client().stats().round_trip;
        context.record_round_trip(round_trip);
    }

    /// How many updates it should get in each tick. The most that it has ever said counts. With 0, as in a
    /// turn-based game, [`Sample::delivered`] is 0 too, so judge by the delays that it records.
    fn updates_due(&self) -> u32 {
        1
    }

    /// How many such ticks there are in a second, for a bot that learns it from its room. Until it does, that
    /// is [`Settings::tick_hz`](crate::load::Settings::tick_hz).
    fn tick_hz(&self) -> Option<u32> {
        None
    }

    /// Prefetches the memory that the bot points to, shortly before a turn or a datagram.
    #[doc(hidden)]
    fn prefetch(&self) {}
}

/// A bot's connection, and its part of the report.
pub struct Context<'a> {
    pub(super) now: Instant,
    pub(super) client: &'a mut ClientEnd,
    pub(super) sample: &'a mut Sample,
    pub(super) next_turn: &'a mut Option<Instant>,
}

impl Context<'_> {
    /// When this call began.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// The connection.
    pub fn client(&mut self) -> &mut ClientEnd {
        self.client
    }

    /// Queues a message for the room, and counts it in [`Sample::messages_sent`].
    pub fn send(&mut self, channel: u8, delivery: Delivery, bytes: &[u8]) -> Result<(), SendError> {
        self.client.send(channel, delivery, bytes).inspect(|()| self.sample.messages_sent += 1)
    }

    /// Moves its next turn, for a bot that keeps its own time.
    pub fn next_turn_at(&mut self, time: Instant) {
        *self.next_turn = Some(time);
    }

    /// Counts a valid update that shows so many players or objects, as a TICK is counted.
    pub fn count_update(&mut self, players: usize) {
        self.sample.ticks += 1;
        self.sample.players_shown += players as u64;
    }

    /// Counts a message that was malformed, or wrong.
    pub fn count_invalid(&mut self) {
        self.sample.invalid += 1;
    }

    /// Records the time from something being sent to the first update that shows it.
    pub fn record_state_age(&mut self, age: Duration) {
        self.sample.state_age.record(age);
    }

    /// Records a round trip.
    pub fn record_round_trip(&mut self, round_trip: Duration) {
        self.sample.round_trip.record(round_trip);
    }
}
