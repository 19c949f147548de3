//! Loads a fleet's directory as a large game would: `cargo bench --bench directory [-- JOINS_A_SECOND...]`.
//! It starts `valkey-server`.
//!
//! The servers are simulated: each has its real threads for the fleet, and no shards. Half of the joins are by name and
//! half by quick play. Each takes a token's seat and changes its room's listing, and for each, a player leaves.

mod rooms;

use std::collections::VecDeque;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nodestrike::internal::fleet::{Answered, Occupancy, SimulatedServer, TokenSeat};
use nodestrike::link::SecretKey;

const SERVERS: usize = 100;
const ROOMS: usize = 250_000;
const JOINS_A_SECOND: u32 = 2_000;
const JOINS_FOR_EACH_PAGE: usize = 40;
const LOAD_TIME: Duration = Duration::from_secs(20);
const IDLE_TIME: Duration = Duration::from_secs(5);

/// How many more have joined by the time that a player leaves.
const STAY: usize = 1_000;

struct Valkey {
    process: Child,
    address: String,
}

impl Valkey {
    fn start() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a free port");
        let mut command = Command::new("valkey-server");
        command.args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--save", ""]);
        let process = command.stdout(Stdio::null()).spawn().expect("valkey-server should be on PATH");
        sleep(Duration::from_secs(1));
        Self { process, address: format!("redis://{address}") }
    }

    fn ask<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = redis::Client::open(&*self.address).and_then(|it| it.get_connection()).unwrap();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }

    fn figure(&self, name: &str) -> f64 {
        self.ask::<redis::InfoDict>(&["INFO"]).get(name).expect(name)
    }

    /// Gives the share of a core, and the commands a second, that it had meanwhile. A script's own commands count.
    fn load_during(&self, work: impl FnOnce()) -> (f64, f64) {
        let read = || {
            (
                self.figure("used_cpu_user") + self.figure("used_cpu_sys"),
                self.figure("total_commands_processed"),
            )
        };
        let (before, started) = (read(), Instant::now());
        work();
        let after = read();
        let seconds = started.elapsed().as_secs_f64();
        ((after.0 - before.0) / seconds, (after.1 - before.1) / seconds)
    }
}

impl Drop for Valkey {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

struct Game {
    servers: Vec<SimulatedServer>,
    /// For each room. Its server is its number modulo [`SERVERS`].
    rooms: Vec<Occupancy>,
    /// Those who will leave, each with its room.
    staying: VecDeque<(usize, TokenSeat)>,
    answers: (Sender<Answered>, Receiver<Answered>),
    key: SecretKey,
    /// The questions that found nothing, or were refused. There is always something to find.
    in_vain: usize,
}

impl Game {
    fn grow(&mut self, valkey: &Valkey, servers: usize, rooms: usize) {
        for number in self.servers.len()..servers {
            let address = format!("eu{number}.example.com:7777");
            let answers = self.answers.0.clone();
            self.servers.push(SimulatedServer::join(&valkey.address, &address, &self.key, answers));
        }
        for room in self.rooms.len()..rooms {
            let is_full = rooms::draw(room, "full", 4) > 0;
            let players = if is_full { 4 } else { 1 + rooms::draw(room, "players", 3) as u32 };
            self.rooms.push(Occupancy { players, quick_arrivals: 0 });
            self.publish(room);
            while room % 2000 == 1999 && valkey.ask::<usize>(&["HLEN", "nodestrike:1:public"]) <= room {
                sleep(Duration::from_millis(10));
            }
        }
    }

    fn publish(&mut self, room: usize) {
        let name = rooms::name(room);
        let properties = rooms::properties(room);
        self.servers[room % SERVERS].set_room(room / SERVERS, &name, self.rooms[room], &properties);
    }

    fn seat(&mut self, player: usize, room: usize) {
        self.rooms[room].players += 1;
        self.publish(room);
        self.staying.push_back((room, self.servers[room % SERVERS].take_seat(&format!("player {player}"))));
        if self.staying.len() > STAY
            && let Some((room, seat)) = self.staying.pop_front()
        {
            self.rooms[room].players -= 1;
            self.publish(room);
            self.servers[room % SERVERS].free_seat(seat);
        }
    }

    fn room_with_a_seat(&self, player: usize) -> usize {
        (rooms::draw(player, "room", ROOMS)..)
            .map(|it| it % ROOMS)
            .find(|&it| self.rooms[it].players < 4)
            .unwrap()
    }

    /// Each question's time counts from when it was due, so that falling behind shows.
    fn play(&mut self, joins_a_second: u32) -> Vec<(Kind, Duration)> {
        let start = Instant::now();
        let mut asked = Vec::new();
        let mut waits = Vec::new();
        for player in 0..(joins_a_second * LOAD_TIME.as_secs() as u32) as usize {
            let due = start + Duration::from_secs(1) * player as u32 / joins_a_second;
            while let Ok(answer) = self.answers.1.recv_timeout(due - Instant::now()) {
                waits.push(self.take(&asked, answer));
            }
            let server = &self.servers[rooms::draw(player, "door", SERVERS)];
            let kind = rooms::draw(player, "filter", 4);
            let filter = rooms::filter(rooms::FILTERS[kind], player);
            if player % 2 == 0 {
                let room = self.room_with_a_seat(player);
                server.locate(asked.len() as u32, &rooms::name(room));
                asked.push((Kind::Name(room), due));
            } else {
                server.quick_play(asked.len() as u32, &filter);
                asked.push((Kind::QuickPlay, due));
            }
            if player % JOINS_FOR_EACH_PAGE == 0 {
                let after = rooms::name(rooms::draw(player, "page", ROOMS / 2));
                assert!(server.list(asked.len() as u32, &filter.joinable(), &after));
                asked.push((Kind::Page, due));
            }
        }
        while waits.len() < asked.len() {
            let answer = self.answers.1.recv_timeout(LOAD_TIME).expect("every question is answered");
            waits.push(self.take(&asked, answer));
        }
        waits
    }

    fn take(&mut self, asked: &[(Kind, Instant)], answer: Answered) -> (Kind, Duration) {
        let (kind, due) = asked[answer.question as usize];
        self.in_vain += usize::from(answer.rooms.is_none_or(|rooms| rooms == 0));
        match (kind, &answer.chosen) {
            (Kind::Name(room), _) => self.seat(answer.question as usize, room),
            (_, Some(name)) => {
                self.rooms[rooms::number(name)].quick_arrivals += 1;
                self.seat(answer.question as usize, rooms::number(name));
            }
            _ => {}
        }
        (kind, answer.time - due)
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Name(usize),
    QuickPlay,
    Page,
}

impl Kind {
    fn label(self) -> &'static str {
        match self {
            Self::Name(_) => "a join by name",
            Self::QuickPlay => "quick play",
            Self::Page => "a filtered page",
        }
    }
}

fn main() {
    let valkey = Valkey::start();
    let answers = mpsc::channel();
    let key = SecretKey::generate();
    let mut game =
        Game { servers: Vec::new(), rooms: Vec::new(), staying: VecDeque::new(), answers, key, in_vain: 0 };
    println!("Idle\nservers    rooms  of a core  commands/s    MB");
    for (servers, rooms) in [(10, 0), (SERVERS, 0), (SERVERS, ROOMS)] {
        game.grow(&valkey, servers, rooms);
        let (cpu, commands) = valkey.load_during(|| sleep(IDLE_TIME));
        let megabytes = valkey.figure("used_memory") / 1e6;
        println!("{servers:>7}  {rooms:>7}  {:>8.1}%  {commands:>10.0}  {megabytes:>4.0}", 100.0 * cpu);
    }
    let rates: Vec<u32> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    for rate in if rates.is_empty() { vec![JOINS_A_SECOND] } else { rates } {
        report_load(&valkey, &mut game, rate);
    }
}

fn report_load(valkey: &Valkey, game: &mut Game, joins_a_second: u32) {
    let mut waits = Vec::new();
    let (cpu, _) = valkey.load_during(|| waits = game.play(joins_a_second));
    let in_vain = std::mem::take(&mut game.in_vain);
    let failures: u64 = game.servers.iter().map(SimulatedServer::failures).sum();
    println!(
        "\n{joins_a_second} joins a second for {LOAD_TIME:?}: {:.0}% of a core, {failures} failures, {in_vain} questions in vain",
        100.0 * cpu
    );
    println!("                   count  p50 ms  p99 ms");
    for label in [Kind::Name(0), Kind::QuickPlay, Kind::Page].map(Kind::label) {
        let mut times: Vec<_> =
            waits.iter().filter(|(kind, _)| kind.label() == label).map(|(_, it)| *it).collect();
        times.sort();
        let [p50, p99] = [50, 99].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1e3);
        println!("{label:<16}  {:>6}  {p50:>6.1}  {p99:>6.1}", times.len());
    }
}
