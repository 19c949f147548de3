//! For the benchmarks and tests: a lobby, and a fleet's servers, with no shards or clients.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::time::{Instant, SystemTime};

use super::{Fleet, LocalServer, Location, ServerStatus};
use crate::rooms::directory::{Answer, Asker, NameClaim, OwnRoom, Question, WhereToOpen};
use crate::rooms::lobby::{Choice, Lobby, PublicRoom};
use crate::rooms::{Claims, Grant, Holder, Notice, RoomId, TokenKey};
use crate::transport::name::RoomKey;
use crate::transport::shares::Owner;
use crate::transport::wire::enter::{Enter, Intent};
use crate::transport::wire::packet::ConnectionId;
use crate::transport::{Filter, Listing, MemberId, Properties, SecretKey};

const GAME: &str = "relay";
/// The version of the relay that its rooms have.
pub const VERSION: &str = "gd1 space chess 1.0";
const NO_ROOM: RoomId = RoomId { slot: 0, serial: 0 };

/// How full a room is.
#[derive(Clone, Copy)]
pub struct Occupancy {
    /// Its members.
    pub players: u32,
    /// How many quick players have ever come to it.
    pub quick_arrivals: u32,
}

fn public_room(
    name: &str,
    Occupancy { players, quick_arrivals }: Occupancy,
    properties: &Properties,
) -> Arc<PublicRoom> {
    let (name, label, properties) = (name.into(), "Beginners welcome".into(), properties.clone());
    let listing = Listing { name, players, label, size: Some(4), properties, ..Listing::default() };
    Arc::new(PublicRoom {
        key: RoomKey::new(GAME, VERSION, &listing.name),
        listing,
        opened_for: None,
        is_unattended: false,
        quick_arrivals,
    })
}

fn request(intent: Intent, filter: &Filter) -> Enter {
    let mut request = Enter::new(intent, GAME, VERSION, "");
    request.search.filter = filter.clone();
    request
}

/// One server's public rooms, each for four players.
#[derive(Default)]
pub struct LobbyRig(Arc<Lobby>);

impl LobbyRig {
    /// Opens a room, or changes it.
    pub fn set_room(&self, name: &str, occupancy: Occupancy, properties: &Properties) {
        let room = public_room(name, occupancy, properties);
        self.0.set(&room.key.clone(), Some(room));
    }

    /// The room in which a seat has been kept.
    pub fn quick_play(&self, now: Instant, filter: &Filter) -> Option<Arc<str>> {
        match self.0.choose(now, &request(Intent::QuickPlay, filter), true) {
            Choice::Room(name) => Some(name),
            Choice::Open(_) | Choice::Wait => None,
        }
    }
}

/// The directory's answer to a [`SimulatedServer`].
pub struct Answered {
    /// The number that the question was given.
    pub question: u32,
    /// When it came.
    pub time: Instant,
    /// How many rooms it gave or found, or `None` if the directory was unavailable.
    pub rooms: Option<usize>,
    /// The room that quick play chose.
    pub chosen: Option<String>,
    /// The address of the other server that the client is sent on to.
    pub sent_to: Option<String>,
}

struct FakeServer {
    key: Arc<SecretKey>,
    answers: Sender<Answered>,
    has_stopped: Arc<AtomicBool>,
}

impl LocalServer for FakeServer {
    fn status(&self) -> ServerStatus {
        ServerStatus {
            key: self.key.clone(),
            token_key: None,
            load: 0.5,
            offers: vec![GAME.into()],
            web_address: None,
            is_draining: false,
            is_full: false,
        }
    }

    fn has_stopped(&self) -> bool {
        self.has_stopped.load(Relaxed)
    }

    fn post(&self, _: u8, notice: Notice) {
        let Notice::Answer(ConnectionId([_, question @ ..]), answer) = notice else { return };
        let (rooms, chosen, sent_to) = match answer {
            Answer::Unavailable(_) => (None, None, None),
            Answer::Page(rooms) => (Some(rooms.len()), None, None),
            Answer::Seat { room, server } => (Some(1), Some(room), Some(server).filter(|it| !it.is_empty())),
            Answer::Owner(server) => (Some(1), None, server),
            Answer::Claimed(_) => (Some(1), None, None),
            Answer::OpenAt(server) => (Some(0), None, Some(server)),
            Answer::Nowhere | Answer::OpeningPermit(_) => (Some(0), None, None),
        };
        let question = u32::from_le_bytes(question);
        let _ = self.answers.send(Answered { question, time: Instant::now(), rooms, chosen, sent_to });
    }
}

/// A server's real threads for its fleet. It leaves the fleet as it is dropped.
pub struct SimulatedServer {
    fleet: Arc<Fleet>,
    rooms: Vec<NameClaim>,
    token_key: TokenKey,
    /// Whether its questions are for web clients. It has no web address itself.
    pub is_asking_for_web: bool,
    has_stopped: Arc<AtomicBool>,
}

/// A token's seat.
pub struct TokenSeat(Arc<Grant>);

impl SimulatedServer {
    /// Panics if it cannot.
    pub fn join(directory: &str, address: &str, key: &SecretKey, answers: Sender<Answered>) -> Self {
        let has_stopped = Arc::<AtomicBool>::default();
        let stand =
            Box::new(FakeServer { key: Arc::new(key.clone()), answers, has_stopped: has_stopped.clone() });
        let location = Location::new(directory, None).expect("the directory's address");
        let (fleet, threads) =
            Fleet::join(location, address.into(), stand, false).expect("joining the fleet");
        threads.into_iter().for_each(|(_, work)| _ = std::thread::spawn(work));
        Self {
            fleet,
            rooms: Vec::new(),
            token_key: TokenKey::generate(),
            is_asking_for_web: false,
            has_stopped,
        }
    }

    /// Changes its room with this index, or opens the next. Each is for four players.
    pub fn set_room(&mut self, index: usize, name: &str, occupancy: Occupancy, properties: &Properties) {
        let public = public_room(name, occupancy, properties);
        if index == self.rooms.len() {
            self.rooms.push(self.fleet.directory.hold_name(public.key.clone()));
        }
        self.rooms[index].publish(OwnRoom { shard: 0, id: NO_ROOM, public: Some(public) });
    }

    /// As a member with a token does.
    pub fn take_seat(&self, player: &str) -> TokenSeat {
        let claims = Claims::without_room(player, SystemTime::now()).quick_play();
        let token = self.token_key.sign(&claims).expect("the claims are valid");
        let grant =
            Arc::new(Grant::verify(&self.token_key, &token, SystemTime::UNIX_EPOCH).expect("it is ours"));
        let holder = Holder { shard: 0, room: NO_ROOM, member: MemberId::FIRST, grant: grant.clone() };
        self.fleet.directory.take_seat(Instant::now(), holder);
        TokenSeat(grant)
    }

    /// As that member does when it leaves.
    pub fn free_seat(&self, seat: TokenSeat) {
        self.fleet.directory.free_seat(&seat.0);
    }

    /// Asks where a room is.
    pub fn locate(&self, question: u32, name: &str) {
        let claim = self.fleet.directory.hold_name(RoomKey::new(GAME, VERSION, name));
        let (where_to_open, is_web) = (WhereToOpen { here: true, elsewhere: false }, self.is_asking_for_web);
        self.fleet.directory.ask(asker(question), Question::Locate { claim, where_to_open, is_web });
    }

    /// Asks for a seat.
    pub fn quick_play(&self, question: u32, filter: &Filter) {
        let mut request = Box::new(request(Intent::QuickPlay, filter));
        request.search.is_web = self.is_asking_for_web;
        let where_to_open = WhereToOpen { here: true, elsewhere: true };
        self.fleet.directory.ask(asker(question), Question::QuickPlay(request, where_to_open));
    }

    /// Asks for a page. Returns whether there was room for the question.
    pub fn list(&self, question: u32, filter: &Filter, after: &str) -> bool {
        let request = Enter { after: after.into(), ..request(Intent::List, filter) };
        self.fleet.directory.ask_for_list(asker(question), &request)
    }

    /// How often it has lost touch with the directory.
    pub fn failures(&self) -> u64 {
        self.fleet.tally.failures.get()
    }
}

impl Drop for SimulatedServer {
    fn drop(&mut self) {
        self.has_stopped.store(true, Relaxed);
    }
}

fn asker(question: u32) -> Asker {
    let [a, b, c, d] = question.to_le_bytes();
    Asker {
        shard: 0,
        connection: ConnectionId([0, a, b, c, d]),
        owner: Owner::Local(([10, b, c, d], a.into()).into()),
        asked_at: Instant::now(),
    }
}
