//! The soak: residents play every game from start to end, while waves of visitors come and go around them,
//! and relay matches lose players and hosts.

mod footprint;
mod ledger;
mod matches;
mod service;
mod visitors;

use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::footprint::Footprint;
use self::service::{Service, Target};
use self::visitors::{Exit, Visitors};
use crate::lab::{self, BotGroup, Game, HonestBots, Network, Period, Program, Server, ServiceLevel, web};
use crate::verdict::Verdict;

/// The short timeouts make for more evictions in the time. The worlds' own hold would outlast the wait for ghosts.
const FLAGS: &str = "--shards=4 --room-size=32 --timeout=4s --link-timeout=4s --max-hold=15s";

const RESIDENTS_ROOMS: &str = "home";
const ROOM_SIZE: u32 = 4;

/// How large a soak is, and what it must deliver.
pub struct Settings {
    pub duration: Duration,
    /// Of each game.
    pub residents: u32,
    /// The most of each game in a wave.
    pub visitors: u32,
    /// How many are played at once.
    pub matches: u32,
    pub target: Target,
}

impl Settings {
    pub const FULL: Self = Self {
        duration: Duration::from_secs(30 * 60),
        residents: 24,
        visitors: 24,
        matches: 8,
        target: Target { delivered: 0.99, poor_seconds: 2 },
    };

    /// A debug build on a busy machine misses some ticks.
    pub const SMALL: Self = Self {
        duration: Duration::from_secs(20),
        residents: 4,
        visitors: 6,
        matches: 2,
        target: Target { delivered: 0.75, poor_seconds: 8 },
    };
}

pub fn run(program: &Program, settings: &Settings, verdict: &mut Verdict) -> Result<()> {
    let network = Network::enter()?;
    ledger::open(&network)?;
    let mut server = Server::start(program, &format!("{FLAGS} {}", web::flags()?))?;
    let group =
        |game| BotGroup { game, clients: settings.residents, rooms: RESIDENTS_ROOMS, room_size: ROOM_SIZE };
    let mut honest_bots = HonestBots::gather(&network.clients, &Game::ALL.map(group))?;
    let residents = settings.residents * Game::ALL.len() as u32;
    let before =
        honest_bots.await_wellness(ServiceLevel::EVENTUAL)?.1.context("the residents never played well")?;

    let end = Instant::now() + settings.duration;
    let visitors = Visitors::new(settings.visitors, end);
    let (watch, left, vanished, played) = thread::scope(|scope| {
        let left = scope.spawn(|| visitors.come_and_go(&network.clients, Exit::Leave));
        let vanished = scope.spawn(|| visitors.come_and_go(&network.strangers, Exit::Vanish));
        let (visitors, namespace) = (&visitors, &network.clients);
        let play = move |lane| {
            namespace
                .enter()
                .and_then(|()| matches::play(lane, || visitors.are_coming()))
                .inspect_err(|_| visitors.stop())
        };
        let lanes: Vec<_> = (0..settings.matches).map(|lane| scope.spawn(move || play(lane))).collect();
        let watch = watch(&mut server, &mut honest_bots, visitors);
        visitors.stop();
        (
            watch,
            lab::join(left),
            lab::join(vanished),
            lanes.into_iter().map(lab::join).collect::<Result<Vec<_>>>(),
        )
    });
    let ((footprint, mut service), left, vanished) = (watch?, left?, vanished?);
    verdict.note("visitors", format!("{left} left and {vanished} vanished, in {} s", service.seen.seconds()));
    let played = played?.into_iter().fold(matches::MatchCounts::default(), |sum, lane| sum + lane);
    judge_matches(&played, verdict);
    footprint.judge(verdict);
    verdict.note("the server's log", format!("{} lines", server.log.read()?.lines().count()));

    lab::eventually(|| Ok(server.metrics()?.get("clients")? == f64::from(residents)))?;
    verdict.equal(
        "after the visitors, clients = residents",
        server.metrics()?.get("clients")?,
        residents.into(),
    );
    while honest_bots.is_behind() {
        service.add_second(&honest_bots.next_second()?);
    }
    service.add_second(&honest_bots.next_second()?);
    let after = honest_bots
        .await_wellness(ServiceLevel::EVENTUAL)?
        .1
        .context("the residents did not play well at the end")?;
    service.judge(settings.target, verdict);
    judge_residents(&before, &service.seen, &after, &honest_bots.closes(), verdict);

    drop(honest_bots);
    lab::eventually(|| Ok(server.metrics()?.occupancy()?.is_empty()))?;
    let counts = ledger::Counts {
        left: left + residents + played.left,
        vanished: vanished + played.abandoned,
        played,
    };
    ledger::audit(&server.metrics()?, &network, &counts, verdict)?;
    server.judge_shutdown(verdict)
}

fn watch(
    server: &mut Server,
    honest_bots: &mut HonestBots,
    visitors: &Visitors,
) -> Result<(Footprint, Service)> {
    let mut footprint = Footprint::default();
    let mut service = Service::default();
    while visitors.are_coming() {
        service.add_second(&honest_bots.next_second()?);
        let metrics = server.metrics()?;
        footprint.record(&metrics)?;
        let is_healthy = server.is_healthy()?;
        service.add_health_check(is_healthy);
        ensure!(is_healthy || lab::eventually(|| server.is_healthy())?, "the server has stopped ticking");
        let seen = &service.seen;
        if seen.seconds() % 60 == 0 {
            let minute = seen.seconds() / 60;
            let joins = metrics.get("joins_total")?;
            let _ = writeln!(std::io::stderr(), "minute {minute}: {joins} joins, {}", footprint.latest());
        }
    }
    Ok((footprint, service))
}

/// A match that loses a message, a seat or its way has ended the trial already.
fn judge_matches(played: &matches::MatchCounts, verdict: &mut Verdict) {
    let matches::MatchCounts { matches, gaps, web_gaps, restarts, migrations, messages, .. } = *played;
    verdict.note(
        "matches",
        format!("{matches}, with {gaps} gaps ({web_gaps} on WebSocket), {restarts} restarts and {migrations} dead hosts"),
    );
    verdict.check("their reliable messages arrive once and in order", messages > 0, messages);
}

fn judge_residents(
    before: &Period,
    during: &Period,
    after: &Period,
    closes: &[String],
    verdict: &mut Verdict,
) {
    let total = during.total();
    let seen = format!("{} and {} {}", total.evictions, total.invalid, closes.join(", "));
    verdict.check(
        "no resident loses its seat, or gets an invalid update",
        total.evictions + total.invalid == 0,
        seen,
    );
    for game in [Game::Classic, Game::Positions, Game::Web] {
        let [before, after] = [before, after].map(|period| {
            let sample = period.of(|other| other == game);
            sample.players_shown as f64 / sample.ticks as f64
        });
        verdict.equal(&format!("players in a {game} TICK, before = after"), before, after);
    }
}
