//! Overload: find what a handicapped server can serve, offer it twice that, and take the excess away again.

mod handicap;
mod load;
mod rooms;
mod tally;

use std::time::Duration;

use anyhow::{Result, bail};

use self::handicap::Handicap;
use self::load::Load;
use crate::lab::{Game, Metrics, Network, Period, Program, Server};
use crate::verdict::Verdict;

/// Capacity is the most clients that get this share of their updates.
const SERVED: f64 = 0.99;

/// The search starts here, and grows by about a quarter at each step.
const FIRST_OFFER: u32 = 256;

const OVERLOAD_SECONDS: u32 = 8;

/// Of the updates due. At twice its capacity, a server that wasted nothing would deliver a half.
const LEAST_DELIVERED: f64 = 0.25;

/// More than this would show that the search for its capacity stopped early.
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
    let mut server = handicap.hold(program)?;
    let load = |games| Load::new(&network.clients, games);
    match mix {
        Mix::Classic => crowd(&mut server, load(&[Game::Classic]), verdict),
        Mix::Link => crowd(&mut server, load(&[Game::Positions]), verdict),
        Mix::Both => crowd(&mut server, load(&[Game::Classic, Game::Positions]), verdict),
        Mix::Rooms => rooms::run(&mut server, &network.clients, verdict),
    }?;
    drop(handicap);
    server.dismiss(verdict)
}

fn crowd(server: &mut Server, mut load: Load, verdict: &mut Verdict) -> Result<()> {
    let capacity = find_capacity(&mut load)?;
    verdict.note(
        format!("capacity, on {:.0}% of a core", 100.0 * handicap::SHARE),
        format!("{capacity} clients"),
    );
    load.grow_to(2 * capacity)?;
    judge_overload(server, &mut load, verdict)?;

    load.shrink_to(capacity / 2);
    judge_recovery(server, &mut load, verdict)
}

fn find_capacity(load: &mut Load) -> Result<u32> {
    let mut capacity = 0;
    loop {
        load.grow_to(FIRST_OFFER.max(capacity + capacity / 4))?;
        if !is_ever_served(|| load.next_second())? {
            break;
        }
        capacity = load.clients();
    }
    if capacity == 0 {
        bail!("it cannot serve even {FIRST_OFFER} clients; use a release build, and a quiet machine");
    }
    Ok(capacity)
}

/// A bad second may be the newcomers' doing, or the machine's.
fn is_ever_served(mut next_second: impl FnMut() -> Result<Period>) -> Result<bool> {
    for _ in 0..4 {
        if is_served(&next_second()?) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_served(period: &Period) -> bool {
    period.total().delivered() >= SERVED
}

fn missed_ticks(page: &Metrics) -> Result<f64> {
    Ok(page.get("ticks_missed_total")? + page.get("link_room_ticks_missed_total")?)
}

fn judge_overload(server: &mut Server, load: &mut Load, verdict: &mut Verdict) -> Result<()> {
    load.next_second()?;
    let (before, counts_before) = (server.metrics()?, load.updates());
    let (mut period, mut least_second, mut is_healthy) = (Period::default(), f64::MAX, true);
    for _ in 0..OVERLOAD_SECONDS {
        let second = load.next_second()?;
        least_second = least_second.min(second.least_delivered());
        period.append(&second);
        is_healthy &= server.is_healthy()?;
    }
    let (counts, after, total) = (load.updates(), server.metrics()?, period.total());

    let offered = total.messages_sent as f64 / total.ticks_due;
    let seen = format!("{} clients sent {:.0}% of their messages", total.clients, 100.0 * offered);
    verdict.check(
        "it happened: twice as many clients play",
        total.joined == total.clients && offered > 0.9,
        seen,
    );
    let condition = format!("it happened: they get under {:.0}% of their updates", 100.0 * MOST_DELIVERED);
    verdict.check(condition, total.delivered() < MOST_DELIVERED, period.describe());
    let condition =
        format!("it keeps ticking: {:.0}% of the updates in every second", 100.0 * LEAST_DELIVERED);
    verdict.check(
        condition,
        least_second >= LEAST_DELIVERED,
        format!("{:.0}% at the least", 100.0 * least_second),
    );
    verdict.check("/healthz never fails", is_healthy, "");
    verdict.equal("seats lost = 0", total.evictions as f64, 0.0);

    let mut got: Vec<u32> = counts.iter().zip(&counts_before).map(|(after, before)| after - before).collect();
    got.sort_unstable();
    let [least, median, most] = [0, got.len() / 2, got.len() - 1].map(|place| got[place]);
    verdict.check(
        format!("evenly: every client gets {:.0}% of the median's updates", 100.0 * LEAST_EVENNESS),
        f64::from(least) >= LEAST_EVENNESS * f64::from(median),
        format!("least {least}, median {median}, most {most}"),
    );

    let rise =
        |read: &dyn Fn(&Metrics) -> Result<f64>| Ok::<_, anyhow::Error>(read(&after)? - read(&before)?);
    let missed = rise(&missed_ticks)?;
    verdict.check("it says so: ticks are counted as missed", missed > 0.0, missed);
    let busy = rise(&|page| page.get("shard_busy_seconds_total"))? / f64::from(OVERLOAD_SECONDS);
    verdict.check("it says so: the shard is over 90% busy", busy > 0.9, format!("{:.0}%", 100.0 * busy));
    verdict.note("drops as receive_buffer_full", rise(&|page| page.dropped("receive_buffer_full"))?);
    let age = total.state_age.percentiles().map_or(f64::NAN, |age| age.p50);
    verdict.note("median state age", format!("{age:.0} ms"));
    Ok(())
}

fn judge_recovery(server: &mut Server, load: &mut Load, verdict: &mut Verdict) -> Result<()> {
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
