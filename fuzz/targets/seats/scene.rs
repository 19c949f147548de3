//! The server, the processes and their network, on one clock, and what no one process can check.

use std::time::{Duration, Instant, SystemTime};

use nodestrike::fuzzing::{Limits, without_features};
use nodestrike::games::relay::{self, HOST, Options};
use nodestrike::link::{Claims, Games, Join, MemberId, Reason, Settings, Ticket, TokenKey};
use nodestrike::world::{Game as _, Mode, add_game};
use nodestrike_fuzz::games::{Game, VERSION};
use nodestrike_fuzz::hook_order::Watched;
use nodestrike_fuzz::network::{Datagram, Fault, Network};
use nodestrike_fuzz::server::{FIRST_DATE, Server};
use nodestrike_fuzz::{MS, SECOND, SpinWatch, pick};

use crate::hall::Hall;
use crate::process::{Behaviour, Health, Process};
use crate::yard::Yard;
use crate::{Kind, Setup, Start, Token, Way};

/// These bound a run's time.
const MOST_PROCESSES: usize = 8;
const MOST_DATAGRAMS: usize = 5000;
const MOST_BEHAVIOURS: u32 = 100;

const TIMEOUT: Duration = Duration::from_secs(4);
const MAX_HOLD: Duration = Duration::from_secs(12);

/// Far more than a healed network needs for the dead to lose their seats, and for a flood to pass.
const PATIENCE: Duration = Duration::from_secs(170);

/// A world's client is updated at least this often, as it would be in each frame.
const FRAME: Duration = Duration::from_millis(200);

pub struct Scene {
    pub server: Server,
    pub network: Network,
    setup: Setup,
    processes: Vec<Process>,
    /// For each process, the ticket that it was started with, and those that were void by then.
    shown: Vec<(Option<Ticket>, Vec<Ticket>)>,
    behaviours: u32,
    has_flooded: bool,
}

fn token_key() -> TokenKey {
    "k".repeat(32).parse().unwrap()
}

impl Scene {
    pub fn new(setup: Setup) -> Self {
        let games = match setup.kind {
            Kind::Hall => Games::new().with("hall", VERSION, |room| Watched::new(Hall::open(room))),
            Kind::Relay => Game::Relay.offer(<_>::default()),
            Kind::YardByState => add_game(Games::new(), || Yard::new(Mode::State)).unwrap(),
            Kind::YardByActions => add_game(Games::new(), || Yard::new(Mode::Actions)).unwrap(),
        };
        let mut settings = Settings::new(games);
        settings.timeout = TIMEOUT;
        settings.max_hold = MAX_HOLD;
        settings.token_key = setup.needs_tokens.then(token_key);
        let limits = match setup.has_tight_caps {
            true => Limits { shard_memory: 1_000_000, ..Limits::new(3) },
            false => Limits::new(100),
        };
        Self {
            server: Server::new(Instant::now(), 0, settings, limits),
            network: Network::new(MS / 10 + MS * setup.delay_ms.into()),
            setup,
            processes: Vec::new(),
            shown: Vec::new(),
            behaviours: 0,
            has_flooded: false,
        }
    }

    fn index(&self, process: u8) -> Option<usize> {
        usize::from(process).checked_rem(self.processes.len())
    }

    pub fn start(&mut self, start: Start) {
        if self.processes.len() == MOST_PROCESSES {
            return;
        }
        // It passes through its text, as it would through a file.
        let stored = |process| Some(self.processes[self.index(process)?].player.link.ticket()?.to_string());
        let ticket =
            start.ticket.filter(|_| !start.is_released).and_then(stored).map(|text| text.parse().unwrap());
        let is_kicked =
            |process: &&Process| matches!(process.player.link.close_reason(), Some(Reason::Kicked(_)));
        let void = self.processes.iter().filter(is_kicked).filter_map(|it| it.player.link.ticket().cloned());
        self.shown.push((ticket.clone(), void.collect()));
        let index = self.processes.len();
        let join = self.join(start, ticket);
        self.processes.push(Process::new(self.server.now, index, self.setup.kind, start, join));
    }

    fn join(&self, start: Start, ticket: Option<Ticket>) -> Join {
        let room = pick(&["a", "b", "c"], start.room);
        let terms = start.terms;
        let mut options = Options::new().hold(terms.hold()).public("open");
        options = terms.patience().into_iter().fold(options, Options::migrate_host);
        options = if terms.is_host_only { options.host_only() } else { options };
        let (game, payload) = match self.setup.kind {
            Kind::Relay => (relay::NAME, options.into()),
            Kind::Hall => ("hall", postcard::to_allocvec(&terms).unwrap()),
            Kind::YardByState | Kind::YardByActions => (Yard::NAME, postcard::to_allocvec(&terms).unwrap()),
        };
        let join = match (start.way, ticket.clone()) {
            (Way::Return, Some(ticket)) => Join::returning(ticket),
            (Way::JoinOrCreate, _) => Join::or_create(game, VERSION, room),
            (Way::Join | Way::Return, _) => Join::existing(game, VERSION, room),
            (Way::Create, _) => Join::create(game, VERSION, room),
        };
        let expiry = if start.token == Token::Expired { FIRST_DATE / 2 } else { FIRST_DATE * 10 };
        let claims = Claims::new(&start.player.to_string(), room, SystemTime::UNIX_EPOCH + expiry);
        let token =
            token_key().sign(&if start.token == Token::GuestOnly { claims.guest() } else { claims }).unwrap();
        let join = ticket.into_iter().fold(join, Join::ticket).member_id(MemberId(start.id.into()));
        let join = join.payload(payload).token(&token).trust_any_key();
        if start.is_released { without_features(join) } else { join }
    }

    pub fn perform(&mut self, process: u8, behaviour: Behaviour) {
        let is_second_flood =
            matches!(behaviour, Behaviour::Flood { .. }) && std::mem::replace(&mut self.has_flooded, true);
        self.behaviours += 1;
        if let Some(index) =
            self.index(process).filter(|_| self.behaviours <= MOST_BEHAVIOURS && !is_second_flood)
        {
            self.processes[index].perform(self.server.now, behaviour);
        }
    }

    pub fn set_fault(&mut self, process: u8, is_downward: bool, turns: u16, fault: Fault) {
        if let Some(index) = self.index(process) {
            self.processes[index].is_troubled = true;
            self.network.set_fault(index, is_downward, turns, fault);
        }
    }

    pub fn wait(&mut self, time: Duration) {
        self.run_until(time, |scene| scene.network.traffic() > MOST_DATAGRAMS);
    }

    /// On a healed network, those who are left must come to agree. Then they go, and nothing may be left.
    pub fn finish(mut self) {
        self.network.heal();
        self.processes.iter_mut().for_each(|process| process.resume(self.server.now));
        let end = self.server.now + PATIENCE;
        // A line may be lost to a fresh start or a change of host that is still to come, so they keep talking.
        while let Some(cause) = self.disagreement() {
            assert!(self.server.now < end, "{cause}");
            for process in self.processes.iter_mut().filter(|process| process.is_open()) {
                process.perform(self.server.now, Behaviour::Say);
            }
            self.run_until(5 * SECOND, |scene| scene.disagreement().is_none());
        }
        for process in self.processes {
            process.player.outlast(self.server.now);
        }
        self.server.outlast_everyone();
    }

    fn disagreement(&self) -> Option<String> {
        let open = || self.processes.iter().enumerate().filter(|(_, process)| process.is_open());
        let may_share_names = self.server.count(|it| &it.names_reclaimed) > 0;
        open().find_map(|(index, one)| {
            let link = &one.player.link;
            let is_rival = |(_, other): (usize, &Process)| {
                let is_namesake = !may_share_names && other.player.link.room() == link.room();
                (link.ticket().is_some() && other.player.link.ticket() == link.ticket())
                    || (is_namesake && other.id() == one.id())
            };
            if !one.has_heard_all(&self.processes) {
                return Some(format!("process {index} never hears what was last said"));
            }
            let is_contested = open().filter(|&(other, _)| other != index).any(is_rival);
            is_contested.then(|| format!("process {index} shares its seat, or its id {:?}", one.id()))
        })
    }

    fn run_until(&mut self, time: Duration, is_done: impl Fn(&Self) -> bool) {
        let end = self.server.now + time;
        let mut watch = SpinWatch::default();
        let is_world = self.setup.kind.is_world();
        while !is_done(self) {
            watch.turn(self.server.now);
            self.do_what_is_due();
            let running = self.processes.iter().filter(|process| process.health == Health::Running);
            let others = [
                self.server.deadline(),
                self.network.next_arrival(),
                is_world.then(|| self.server.now + FRAME),
            ];
            let next = running.map(|process| process.player.link.deadline()).chain(others).flatten().min();
            self.server.now = next.unwrap_or(end).clamp(self.server.now, end);
            if self.server.now == end {
                return;
            }
        }
    }

    fn do_what_is_due(&mut self) {
        let now = self.server.now;
        self.server.listeners.extend(self.processes.iter().map(|process| process.address));
        while let Some(Datagram { address, is_downward, bytes }) = self.network.receive(now) {
            let here = self.processes.iter_mut().filter(|process| process.address == address);
            match is_downward {
                true => here.for_each(|process| process.receive(now, &bytes)),
                false => self.server.receive(address, &bytes),
            }
        }
        self.server.poll();
        for (address, bytes) in self.server.sent.drain(..) {
            // The last that is there, so that one which has moved in can be reached past another's faults.
            if let Some(index) = self.processes.iter().rposition(|process| process.address == address) {
                self.network.send(now, index, Datagram { address, is_downward: true, bytes });
            }
        }
        for index in 0..self.processes.len() {
            let process = &mut self.processes[index];
            if process.health == Health::Running {
                process.read(now);
                for bytes in process.player.transmit(now) {
                    self.network.send(
                        now,
                        index,
                        Datagram { address: process.address, is_downward: false, bytes },
                    );
                }
                self.check_right_to_seat(index);
                self.check_standing(index);
            }
        }
    }

    /// Only its ticket or its player's token takes a seat, and neither does once it has been kicked.
    fn check_right_to_seat(&mut self, index: usize) {
        let (process, (shown, void)) = (&self.processes[index], &self.shown[index]);
        let Some(ticket) = process.player.link.ticket().filter(|_| process.id().is_some()) else { return };
        assert!(!void.contains(ticket), "a kicked player's seat was taken back");
        let has_token = self.setup.needs_tokens && process.start.token != Token::Expired;
        let is_same_player = |other: &Process| other.start.player == process.start.player;
        let has_played = self.processes.iter().filter(|other| is_same_player(other)).count() > 1;
        let has_right = shown.as_ref() == Some(ticket) || (has_token && has_played);
        assert!(has_right || !process.is_return, "process {index} took a stranger's seat");
        assert!(
            has_token || process.is_return || !self.setup.needs_tokens,
            "an expired token got a new seat"
        );
    }

    fn check_standing(&self, index: usize) {
        let process = &self.processes[index];
        let is_guest_only =
            self.setup.needs_tokens && process.start.token == Token::GuestOnly && !process.is_return;
        let is_host = self.setup.kind == Kind::Relay && process.id() == Some(HOST);
        assert!(!(is_guest_only && is_host), "a guests-only token became the host");

        // A stranger, or a second copy that asks for the name, costs a healthy player nothing.
        let Some(reason) = process.player.link.close_reason().filter(|_| process.id().is_some()) else {
            return;
        };
        let may_take_seat = |(other, rival): (usize, &Process)| {
            let has_ticket =
                self.shown[other].0.is_some() && self.shown[other].0.as_ref() == process.player.link.ticket();
            let has_token =
                self.setup.needs_tokens && (rival.start.player == process.start.player || process.is_return);
            other != index && rival.start.way != Way::Create && (has_ticket || has_token)
        };
        let is_sharing = self.processes.iter().filter(|other| other.address == process.address).count() > 1;
        let is_explained = match reason {
            Reason::Replaced => self.processes.iter().enumerate().any(may_take_seat),
            Reason::TimedOut | Reason::SeatLost => self.has_flooded,
            _ => true,
        };
        assert!(
            is_explained || process.is_troubled || is_sharing,
            "the healthy process {index} ended as {reason:?}"
        );
    }
}
