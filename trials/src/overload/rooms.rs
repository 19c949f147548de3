//! An overload of rooms' own work, which no full outbox interrupts: worlds with one player each.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::bots::ROOM_SIZE;
use super::search::is_served_in;
use super::{LEAST_DELIVERED, OVERLOAD_SECONDS, missed_ticks};
use crate::lab::{BotGroup, Game, HonestBots, Namespace, Period, Server, ServiceLevel};
use crate::verdict::Verdict;

/// The search for capacity adds so many at a time.
const BATCH: u32 = 4;

const LONGEST_JOIN: Duration = Duration::from_secs(3);

const BYSTANDERS: [Game; 2] = [Game::Classic, Game::Positions];

pub fn run(server: &mut Server, namespace: &Namespace, verdict: &mut Verdict) -> Result<()> {
    let group = |game, clients, rooms| BotGroup { game, clients, rooms, room_size: ROOM_SIZE };
    let mut honest_bots =
        HonestBots::gather(namespace, &BYSTANDERS.map(|game| group(game, ROOM_SIZE, "bystanders")))?;
    let mut capacity = 0;
    loop {
        open_worlds(&mut honest_bots, namespace, capacity, BATCH)?;
        if !is_served_in(3, 6, || honest_bots.next_second())? {
            break;
        }
        capacity += BATCH;
    }
    ensure!(
        capacity > BATCH,
        "it cannot serve {} worlds; use a release build, and a quiet machine",
        2 * BATCH
    );
    verdict.note("capacity", format!("{capacity} worlds"));
    open_worlds(&mut honest_bots, namespace, capacity + BATCH, capacity - BATCH)?;

    let before = server.metrics()?;
    let mut period = Period::default();
    let mut is_healthy = true;
    for _ in 0..OVERLOAD_SECONDS {
        period.append(&honest_bots.next_second()?);
        is_healthy &= server.is_healthy()?;
    }
    let after = server.metrics()?;
    let missed = missed_ticks(&after)? - missed_ticks(&before)?;
    verdict.check("it happened, and it says so: ticks are counted as missed", missed > 0.0, missed);
    let condition = format!("it keeps ticking: {:.0}% of each game's updates", 100.0 * LEAST_DELIVERED);
    verdict.check(condition, period.least_delivered() >= LEAST_DELIVERED, period.describe());
    let bystanders = period.of(|game| !game.is_world());
    let condition = format!("bystanders get {:.0}% of theirs", 100.0 * ServiceLevel::PROMPT.delivered);
    let share = bystanders.delivered();
    verdict.check(condition, share >= ServiceLevel::PROMPT.delivered, format!("{:.0}%", 100.0 * share));
    verdict.check("/healthz never fails", is_healthy, "");
    verdict.equal("seats lost = 0", period.total().evictions as f64, 0.0);
    let unread = after.dropped("receive_buffer_full")? - before.dropped("receive_buffer_full")?;
    verdict.equal("it keeps reading: drops as receive_buffer_full = 0", unread, 0.0);
    let age = bystanders.state_age.percentiles().map_or(f64::NAN, |age| age.p50);
    verdict.note("bystanders' median state age", format!("{age:.0} ms"));

    let start = Instant::now();
    let newcomers = HonestBots::gather(namespace, &BYSTANDERS.map(|game| group(game, 1, "late")));
    let (took, error) = (start.elapsed(), newcomers.err());
    let seen = error.as_ref().map_or(format!("{took:.1?}"), ToString::to_string);
    let condition = format!("a newcomer of each protocol gets in within {LONGEST_JOIN:?}");
    verdict.check(condition, error.is_none() && took < LONGEST_JOIN, seen);

    honest_bots.skip_to_now()?;
    honest_bots.keep_first(BYSTANDERS.len() + (capacity / 2 / BATCH) as usize);
    let (unwell, well) = honest_bots.await_wellness(ServiceLevel::PROMPT)?;
    let condition = format!("at half its capacity, all are well within {:?}", ServiceLevel::PROMPT.patience);
    verdict.check(condition, well.is_some(), format!("after {} s", unwell.seconds()));
    Ok(())
}

fn open_worlds(honest_bots: &mut HonestBots, namespace: &Namespace, first: u32, clients: u32) -> Result<()> {
    let group = BotGroup { game: Game::Nodes, clients, rooms: &format!("from-{first}-"), room_size: 1 };
    let swarm = group.start(namespace)?;
    group.await_joins(&swarm)?;
    honest_bots.admit(vec![(Game::Nodes, swarm)])
}
