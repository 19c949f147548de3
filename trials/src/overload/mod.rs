//! Overload: find what a handicapped server can serve, offer it twice that or more, and take the excess away again.

mod bots;
mod handicap;
mod rooms;
mod search;
mod update_counts;

use std::time::Duration;

use anyhow::Result;

use self::bots::BotLoad;
use self::handicap::Handicap;
use self::search::{Load, is_served};
use crate::lab::{Game, Metrics, Network, Period, Program, Server};
use crate::verdict::Verdict;

const OVERLOAD_SECONDS: u32 = 8;

/// Of the updates due. At twice its capacity, a server that wasted nothing would deliver a half.
const LEAST_DELIVERED: f64 = 0.25;

/// With more than this, the server was not overloaded.
const MOST_DELIVERED: f64 = 0.75;

/// The worst-served client's updates, as a share of the median client's.
const LEAST_EVENNESS: f64 = 0.75;

const RECOVERY: Duration = Duration::from_secs(5);

/// What the server is given too much of.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Mix {
    Classic,
    Link,
    /// Half of each
    Both,
    /// Worlds that simulate much and send little
    Rooms,
}

pub fn run(program: &Program, mix: Mix, verdict: &mut Verdict) -> Result<()> {
    let network = Network::enter()?;
    let handicap = Handicap::start()?;
    let mut server = handicap.start_server(program)?;
    let load = |games| BotLoad::new(&network.clients, games);
    match mix {
        Mix::Classic => overload_with(load(&[Game::Classic]), &mut server, verdict),
        Mix::Link => overload_with(load(&[Game::Positions]), &mut server, verdict),
        Mix::Both => overload_with(load(&[Game::Classic, Game::Positions]), &mut server, verdict),
        Mix::Rooms => rooms::run(&mut server, &network.clients, verdict),
    }?;
    drop(handicap);
    server.judge_shutdown(verdict)
}

fn overload_with(mut load: BotLoad, server: &mut Server, verdict: &mut Verdict) -> Result<()> {
    let capacity = search::find_capacity(&mut load)?;
    verdict.note(
        format!("capacity, on {:.0}% of a core", 100.0 * handicap::SHARE),
        format!("{capacity} clients"),
    );
    let mut readings = Vec::new();
    search::overload(&mut load, capacity, |load| {
        let reading = Reading::take(server, load)?;
        let delivered = reading.period.total().delivered();
        verdict.note(format!("with {} clients", load.clients()), reading.period.describe());
        readings.push(reading);
        Ok(delivered)
    })?;
    judge_survival(&readings, verdict);
    judge_overload(readings.last().expect("the search watches at least one load"), verdict)?;

    // That is half of the capacity, or more if the capacity was found too low.
    load.shrink_to(load.clients() / 4);
    judge_recovery(server, &mut load, verdict)
}

/// What was seen while one number of clients played for [`OVERLOAD_SECONDS`].
struct Reading {
    period: Period,
    /// The least share of its updates that any game got in any second.
    worst_second: f64,
    is_healthy: bool,
    /// How many updates each client got, the fewest first.
    updates: Vec<u32>,
    before: Metrics,
    after: Metrics,
}

impl Reading {
    fn take(server: &mut Server, load: &mut BotLoad) -> Result<Self> {
        load.next_second()?;
        let before = server.metrics()?;
        let updates_before = load.updates();
        let mut period = Period::default();
        let mut worst_second = f64::MAX;
        let mut is_healthy = true;
        for _ in 0..OVERLOAD_SECONDS {
            let second = load.next_second()?;
            worst_second = worst_second.min(second.least_delivered());
            period.append(&second);
            is_healthy &= server.is_healthy()?;
        }
        let mut updates: Vec<u32> =
            load.updates().iter().zip(&updates_before).map(|(after, before)| after - before).collect();
        updates.sort_unstable();
        Ok(Self { period, worst_second, is_healthy, updates, before, after: server.metrics()? })
    }

    fn rise(&self, read: impl Fn(&Metrics) -> Result<f64>) -> Result<f64> {
        Ok(read(&self.after)? - read(&self.before)?)
    }
}

fn missed_ticks(page: &Metrics) -> Result<f64> {
    Ok(page.get("ticks_missed_total")? + page.get("link_room_ticks_missed_total")?)
}

/// These must hold under every load that was tried, and not only the last.
fn judge_survival(readings: &[Reading], verdict: &mut Verdict) {
    let worst_second = readings.iter().map(|reading| reading.worst_second).fold(f64::MAX, f64::min);
    verdict.check(
        format!("it keeps ticking: {:.0}% of the updates in every second", 100.0 * LEAST_DELIVERED),
        worst_second >= LEAST_DELIVERED,
        format!("{:.0}% at the least", 100.0 * worst_second),
    );
    verdict.check("/healthz never fails", readings.iter().all(|reading| reading.is_healthy), "");
    let evictions: u64 = readings.iter().map(|reading| reading.period.total().evictions).sum();
    verdict.equal("seats lost = 0", evictions as f64, 0.0);
}

fn judge_overload(reading: &Reading, verdict: &mut Verdict) -> Result<()> {
    let Reading { period, updates, .. } = reading;
    let total = period.total();
    let offered = total.messages_sent as f64 / total.ticks_due;
    let seen = format!("{} clients sent {:.0}% of their messages", total.clients, 100.0 * offered);
    verdict.check(
        "it happened: at least twice as many clients play",
        total.joined == total.clients && offered > 0.9,
        seen,
    );
    let condition = format!("it happened: they get under {:.0}% of their updates", 100.0 * MOST_DELIVERED);
    verdict.check(condition, total.delivered() < MOST_DELIVERED, period.describe());

    let [least, median, most] = [0, updates.len() / 2, updates.len() - 1].map(|place| updates[place]);
    verdict.check(
        format!("evenly: every client gets {:.0}% of the median's updates", 100.0 * LEAST_EVENNESS),
        f64::from(least) >= LEAST_EVENNESS * f64::from(median),
        format!("least {least}, median {median}, most {most}"),
    );

    let missed = reading.rise(missed_ticks)?;
    verdict.check("it says so: ticks are counted as missed", missed > 0.0, missed);
    let busy = reading.rise(|page| page.get("shard_busy_seconds_total"))? / f64::from(OVERLOAD_SECONDS);
    verdict.check("it says so: the shard is over 90% busy", busy > 0.9, format!("{:.0}%", 100.0 * busy));
    verdict.note("drops as receive_buffer_full", reading.rise(|page| page.dropped("receive_buffer_full"))?);
    let age = total.state_age.percentiles().map_or(f64::NAN, |age| age.p50);
    verdict.note("median state age", format!("{age:.0} ms"));
    Ok(())
}

fn judge_recovery(server: &mut Server, load: &mut BotLoad, verdict: &mut Verdict) -> Result<()> {
    let mut seconds = 0;
    let (has_recovered, second) = loop {
        let before = missed_ticks(&server.metrics()?)?;
        let second = load.next_second()?;
        let total = second.total();
        let is_well = is_served(&second) && total.responding == total.clients && total.invalid == 0;
        let has_recovered = is_well && missed_ticks(&server.metrics()?)? == before;
        if has_recovered || seconds == RECOVERY.as_secs() {
            break (has_recovered, second);
        }
        seconds += 1;
    };
    let condition =
        format!("with {} left, all are served and no tick is missed within {RECOVERY:?}", load.clients());
    verdict.check(condition, has_recovered, format!("after {seconds} s: {}", second.describe()));
    Ok(())
}
