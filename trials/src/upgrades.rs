//! One take-over after another, while matches begin and end.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use nodestrike::link::Reason;
use nodestrike::load::Sample;

use crate::lab::clients::Endings;
use crate::lab::{
    self, BotGroup, Game, HonestBots, Namespace, Network, PATIENCE, PORT, Period, Program, Server, Size, xdp,
};
use crate::verdict::Verdict;

const SHARDS: usize = 2;

/// Each wave of Link bots has a thread, and two cores can carry only a few of those beside the server and the router.
const WAVES_AT_ONCE: u32 = 5;
const ROOM_SIZE: u32 = 8;

/// A wave's handshakes fill two cores. Real players take none of the server's time, so the bots give way to it.
const BOTS_NICENESS: i32 = 10;

/// What one wave of bots met, or several.
#[derive(Default)]
struct WaveResult {
    came: u32,
    joined: u32,
    refusals: Vec<(Reason, u64)>,
    closes: Vec<(Reason, u64)>,
    seen: Sample,
}

/// What was seen of the server, across all its processes.
#[derive(Default)]
struct ServerReadings {
    /// For each upgrade, the rooms that the old process had to finish with.
    lingering: Vec<f64>,
    open_files: Vec<usize>,
    health: Vec<bool>,
    joins: Vec<f64>,
}

pub fn run(program: &Program, size: Size, verdict: &mut Verdict) -> Result<()> {
    let (upgrades, bots, classic_bots) = size.pick((10, 2000, 100), (2, 80, 4));
    let stay = Duration::from_secs(size.pick(10, 4));
    let network = &Network::enter()?;
    let mut server = Server::start(program, &format!("--shards={SHARDS} --take-over"))?;
    let classic = BotGroup { game: Game::Classic, clients: classic_bots, rooms: "", room_size: 128 };
    let mut honest_bots = HonestBots::gather(&network.clients, &[classic])?;
    // The router takes half a core, so Link's bots cross it only where loopback would not do.
    let bots_namespace = if server.metrics()?.is_on_xdp() { &network.clients } else { &network.server };
    let is_over = AtomicBool::new(false);
    let mut readings = ServerReadings::default();
    let link = thread::scope(|scope| {
        let arrivals = scope.spawn(|| {
            if size == Size::Full {
                // On Linux this holds for one thread, and those that it starts.
                rustix::process::nice(BOTS_NICENESS)?;
            }
            send_waves(bots_namespace, bots / WAVES_AT_ONCE, stay, &is_over)
        });
        thread::sleep(stay);
        let outcome = (0..upgrades).try_for_each(|_| upgrade(&mut server, &mut readings));
        is_over.store(true, Relaxed);
        outcome.and(lab::join(arrivals))
    })?;

    // Only now, since handshakes take the socket.
    xdp::check_in_use(&mut server, "after them", size.service_level().patience, verdict)?;
    judge_link(&link, size, verdict);
    judge_classic(&mut honest_bots, upgrades, size, verdict)?;
    judge_server(&readings, size, verdict)?;
    drop(honest_bots);
    server.judge_shutdown(verdict)
}

/// Two waves running share their rooms, so that half of all arrivals are for a match that is under way.
fn send_waves(
    namespace: &Namespace,
    clients: u32,
    stay: Duration,
    is_over: &AtomicBool,
) -> Result<WaveResult> {
    thread::scope(|scope| {
        let (start, mut waves) = (Instant::now(), Vec::new());
        while !is_over.load(Relaxed) {
            let number = waves.len() as u32;
            waves.push(scope.spawn(move || play(namespace, clients, stay, &format!("wave{}", number / 2))));
            thread::sleep(start + stay / WAVES_AT_ONCE * (number + 1) - Instant::now());
        }
        waves.into_iter().map(lab::join).try_fold(WaveResult::default(), |mut all, wave| {
            let wave = wave?;
            (all.came, all.joined) = (all.came + wave.came, all.joined + wave.joined);
            all.refusals.extend(wave.refusals);
            all.closes.extend(wave.closes);
            all.seen.merge(&wave.seen);
            Ok(all)
        })
    })
}

fn play(namespace: &Namespace, clients: u32, stay: Duration, rooms: &str) -> Result<WaveResult> {
    let swarm = BotGroup { game: Game::Positions, clients, rooms, room_size: ROOM_SIZE }.start(namespace)?;
    let joined = swarm.wait_for_joins(PATIENCE)?;
    // A wave's arrival delays ticks, and one that is late at the end would count as lost. So the measuring begins and
    // ends halfway between two arrivals.
    swarm.measure(Instant::now() + stay / WAVES_AT_ONCE / 2, stay);
    let seen = swarm.total();
    let refusals = swarm.refusals();
    let closes = swarm.closes();
    swarm.finish()?;
    Ok(WaveResult { came: clients, joined, refusals, closes, seen })
}

fn upgrade(server: &mut Server, readings: &mut ServerReadings) -> Result<()> {
    let mut old = server.take_over()?;
    readings.lingering.push(old.rooms_at_retirement()?);
    let has_ended = lab::eventually(|| {
        readings.health.push(server.is_healthy()?);
        readings.joins.push(server.metrics()?.get("joins_total")?);
        old.has_ended_well()
    })?;
    ensure!(has_ended, "an old process was still there after {PATIENCE:?}");
    thread::sleep(Duration::from_secs(1));
    readings.open_files.push(fs::read_dir(format!("/proc/{}/fd", server.pid()))?.count());
    Ok(())
}

fn judge_link(link: &WaveResult, size: Size, verdict: &mut Verdict) {
    let [refusals, closes] = [&link.refusals, &link.closes].map(|it| Endings::from_iter(it.clone()));
    let joins = format!("{} of {}; refused: {refusals}", link.joined, link.came);
    verdict.check("no join fails", link.joined == link.came && refusals.is_empty(), joins);
    verdict.check("no Link player is dropped", closes.is_empty(), &closes);
    verdict.check("no tick is invalid", link.seen.invalid == 0, link.seen.invalid);
    let delivered = format!("{:.2}%", 100.0 * link.seen.delivered());
    verdict.check_if_full(size, "99.9% of ticks arrive", link.seen.delivered() >= 0.999, delivered);
}

fn judge_classic(
    honest_bots: &mut HonestBots,
    upgrades: u32,
    size: Size,
    verdict: &mut Verdict,
) -> Result<()> {
    let (mut all, mut silent_seconds) = (Period::default(), 0);
    while honest_bots.is_behind() {
        let second = honest_bots.next_second()?;
        silent_seconds += second.total().clients - second.total().responding;
        all.append(&second);
    }
    let all = all.total();
    let moves = all.clients * u64::from(upgrades);
    // One whose ping reaches the new process before its EVICT comes is seated there without noticing.
    verdict.check(
        "it happened: classic clients are evicted each time",
        2 * all.evictions > moves,
        all.evictions,
    );
    let gap = (all.ticks_due - all.ticks as f64).max(0.0) / moves as f64 / 20.0;
    let seen = format!("a mean gap of {:.0} ms; {silent_seconds} seconds without a TICK", 1000.0 * gap);
    verdict.check_if_full(size, "they rejoin within a second", gap < 1.0 && silent_seconds == 0, seen);
    Ok(())
}

fn judge_server(readings: &ServerReadings, size: Size, verdict: &mut Verdict) -> Result<()> {
    let ServerReadings { lingering, open_files, health, joins } = readings;
    let had_matches = lingering.iter().all(|&rooms| rooms > 1.0);
    verdict.check("it happened: each old process had rooms to finish", had_matches, format!("{lingering:?}"));
    verdict.check(
        "no file leaks",
        open_files.iter().all(|&it| it == open_files[0]),
        format!("{open_files:?}"),
    );
    let port = format!(":{PORT:04X} ");
    let sockets = fs::read_to_string("/proc/thread-self/net/udp")?.matches(&port).count();
    verdict.check("the port has two sockets for each shard", sockets == 2 * SHARDS, sockets);
    verdict.check("the count of joins never falls", joins.is_sorted(), joins.last().unwrap_or(&0.0));
    if size == Size::Full {
        verdict.always("/healthz never fails", health);
    }
    Ok(())
}
