//! Held seats: what a server pays for players who are all away at once, and whether they all come back.

use std::cell::Cell;
use std::net::{IpAddr, Ipv4Addr};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use nodestrike::games::relay::{self, Options};
use nodestrike::link::{Join, Reason};

use crate::lab::clients::{Client, Clients, Listener, Player};
use crate::lab::{Internet, Metrics, PATIENCE, PORT, Program, Server, Size, cores};
use crate::verdict::Verdict;

const MOST_BYTES_A_SEAT: f64 = 8192.0;
const MOST_OF_A_CORE: f64 = 0.02;

/// The longest that a server allows by default.
const HOLD: Duration = Duration::from_secs(120);

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const CLIENTS_A_SOCKET: usize = 50;

/// Who goes away.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Absent {
    /// The guests of rooms of 101, whose hosts stay, so that nothing is queued
    Guests,
    /// Everyone in rooms of four, so that each seat has the news of the others queued
    Rooms,
}

/// A player whose datagrams are lost both ways for as long as a flag is set.
struct FlakyPlayer {
    player: Player<Listener>,
    is_cut_off: Rc<Cell<bool>>,
}

impl Client for FlakyPlayer {
    fn handle(&mut self, now: Instant, datagram: &[u8]) {
        if !self.is_cut_off.get() {
            self.player.handle(now, datagram);
        }
    }

    fn act(&mut self, now: Instant, send: &mut dyn FnMut(&[u8])) -> Option<Instant> {
        if self.is_cut_off.get() { self.player.act(now, &mut |_| {}) } else { self.player.act(now, send) }
    }

    fn has_joined(&self) -> bool {
        self.player.has_joined()
    }

    fn ending(&self) -> Option<&Reason> {
        self.player.ending()
    }

    fn hang_up(&mut self) {
        self.player.hang_up();
    }
}

pub fn run(program: &Program, absent: Absent, size: Size, verdict: &mut Verdict) -> Result<()> {
    let _internet = Internet::enter()?;
    let seats: u32 = size.pick(10_000, 200);
    let (pinning, cores) = cores::server_pinning(size)?;
    // Shorter than the absence, so that only the hold can have kept the seats.
    let timeout = size.pick("10s", "5s");
    let mut server = Server::start_under(
        &pinning,
        program,
        &format!("--listen={PORT} --shards=1 --cores={cores} --link-timeout={timeout}"),
    )?;
    let empty = server.metrics()?;

    let is_cut_off = Rc::new(Cell::new(false));
    let mut clients = fill_rooms(absent, seats, &is_cut_off)?;
    let players = clients.seated() as f64;
    // What is on its way when they fall silent would stay queued.
    run_for(&mut clients, Duration::from_secs(1))?;
    is_cut_off.set(true);
    await_away(&mut server, &mut clients, seats)?;

    // The server gives freed memory back once a second.
    run_for(&mut clients, Duration::from_secs(2))?;
    let before = server.metrics()?;
    let started = Instant::now();
    run_for(&mut clients, Duration::from_secs(size.pick(30, 3)))?;
    let after = server.metrics()?;
    let seconds = started.elapsed().as_secs_f64();
    verdict.equal("seats held = players who fell silent", after.get("link_away_clients")?, seats.into());
    judge_cost([&empty, &before, &after], seats.into(), seconds, size, verdict)?;

    is_cut_off.set(false);
    let started = Instant::now();
    await_away(&mut server, &mut clients, 0)?;
    verdict.note("all were back after", format!("{:.1} s", started.elapsed().as_secs_f64()));
    let end = server.metrics()?;
    let unbroken = |page: &Metrics| page.labelled("link_returns_total", "stream=\"unbroken\"");
    // On a busy machine, others may be away for a moment too.
    let returns = unbroken(&end)? - unbroken(&after)?;
    verdict.check("each returns with its stream unbroken", returns >= seats.into(), returns);
    verdict.equal("handshakes = players", end.get("link_handshakes_total")?, players);
    verdict.equal("players still seated = players", end.get("link_clients")?, players);
    verdict.check("no client has given up", clients.seated() as f64 == players, clients.endings());

    drop(clients);
    server.judge_shutdown(verdict)
}

fn fill_rooms(absent: Absent, seats: u32, is_cut_off: &Rc<Cell<bool>>) -> Result<Clients<FlakyPlayer>> {
    let (rooms, guests, options, is_host_cut_off) = match absent {
        Absent::Guests => (seats / 100, 100, Options::new().host_only().size(101), Rc::default()),
        Absent::Rooms => (seats / 4, 3, Options::new(), is_cut_off.clone()),
    };
    let mut clients = Clients::new()?;
    let mut added = 0;
    let mut socket = 0;
    let mut add = |clients: &mut Clients<FlakyPlayer>, join, is_cut_off: &Rc<Cell<bool>>| {
        if added % CLIENTS_A_SOCKET == 0 {
            socket = clients.open_socket(LOOPBACK)?;
        }
        added += 1;
        clients
            .add_on(socket, FlakyPlayer { player: Player::listening(join)?, is_cut_off: is_cut_off.clone() })
    };
    for room in 0..rooms {
        let join = Join::create(relay::NAME, "seats", &room.to_string()).payload(options.clone().hold(HOLD));
        add(&mut clients, join, &is_host_cut_off)?;
    }
    clients.settle()?;
    for guest in 0..rooms * guests {
        add(&mut clients, Join::existing(relay::NAME, "seats", &(guest % rooms).to_string()), is_cut_off)?;
    }
    clients.settle()?;
    ensure!(clients.seated() as u32 == rooms * (1 + guests), "some did not get in: {}", clients.endings());
    Ok(clients)
}

fn judge_cost(
    [empty, before, after]: [&Metrics; 3],
    seats: f64,
    seconds: f64,
    size: Size,
    verdict: &mut Verdict,
) -> Result<()> {
    let rise = |name, from: &Metrics| Ok::<_, anyhow::Error>(after.get(name)? - from.get(name)?);
    let bytes = rise("process_resident_memory_bytes", empty)? / seats;
    let share = rise("process_cpu_seconds_total", before)? / seconds;
    let memory = format!("{:.2} KiB", bytes / 1024.0);
    let cpu = format!("{:.2}%", 100.0 * share);
    verdict.check_if_full(size, "a seat takes at most 8 KiB", bytes <= MOST_BYTES_A_SEAT, memory);
    verdict.check_if_full(size, "all of them take under 2% of a core", share < MOST_OF_A_CORE, cpu);
    verdict.note("datagrams sent a second", format!("{:.0}", rise("packets_sent_total", before)? / seconds));
    Ok(())
}

fn run_for(clients: &mut Clients<FlakyPlayer>, time: Duration) -> Result<()> {
    let end = Instant::now() + time;
    while Instant::now() < end {
        clients.pass()?;
    }
    Ok(())
}

fn await_away(server: &mut Server, clients: &mut Clients<FlakyPlayer>, count: u32) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let away = server.metrics()?.get("link_away_clients")?;
        if away == f64::from(count) {
            return Ok(());
        }
        ensure!(Instant::now() < deadline, "{away} are away, and not {count}; ended: {}", clients.endings());
        run_for(clients, Duration::from_millis(100))?;
    }
}
