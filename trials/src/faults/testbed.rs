//! The course of every fault's trial: before, during, after, and the end.

use std::thread;

use anyhow::{Context, Result};

use super::{Fault, Unseats};
use crate::lab::{
    self, BotGroup, Game, HonestBots, Metrics, Network, PATIENCE, Period, Program, Server, ServiceLevel,
    Size, web, xdp,
};
use crate::verdict::Verdict;

/// The honest clients' Link rooms are this and a number.
pub const ROOMS: &str = "honest";

impl Size {
    /// Those on UDP.
    pub fn clients(self) -> u32 {
        self.groups().iter().map(|group| group.clients).sum()
    }

    pub fn web_group(self) -> BotGroup<'static> {
        BotGroup { game: Game::Web, clients: self.pick(100, 2), rooms: "web", room_size: 25 }
    }

    /// Half of them are classic. The small size has no worlds, which are dear in a debug build.
    fn groups(self) -> Vec<BotGroup<'static>> {
        use Game::{Classic, Nodes, Positions, Relay, Ships};
        let group = |(game, clients, room_size)| BotGroup { game, clients, rooms: ROOMS, room_size };
        match self {
            Self::Full => [
                (Classic, 500, 128),
                (Positions, 125, 125),
                (Relay, 125, 5),
                (Nodes, 125, 25),
                (Ships, 125, 25),
            ]
            .map(group)
            .into(),
            Self::Small => [(Classic, 6, 128), (Positions, 3, 3), (Relay, 3, 3)].map(group).into(),
        }
    }
}

/// What a fault acts on.
pub struct Testbed<'a> {
    pub network: &'a Network,
    pub server: Server,
    pub size: Size,
    pub verdict: &'a mut Verdict,
    /// Read just before the fault.
    before: Metrics,
    honest_bots: HonestBots,
    during: Period,
    /// Those in which no update arrived.
    silent_seconds: u32,
    /// Each answer from `/healthz`.
    health: Vec<bool>,
}

impl Testbed<'_> {
    /// Lets the fault go on for so many seconds.
    pub fn watch(&mut self, seconds: u32) -> Result<()> {
        for _ in 0..seconds {
            self.take_second()?;
            self.health.push(self.server.is_healthy()?);
        }
        Ok(())
    }

    /// Watches while `work` runs in the strangers' namespace.
    pub fn watch_strangers<T: Send>(&mut self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let namespace = &self.network.strangers;
        thread::scope(|scope| {
            let strangers = scope.spawn(|| namespace.enter().and_then(|()| work()));
            while !strangers.is_finished() {
                self.watch(1)?;
            }
            lab::join(strangers)
        })
    }

    /// Counts the seconds that have gone by unwatched as the fault's.
    pub fn catch_up(&mut self) -> Result<()> {
        while self.honest_bots.is_behind() {
            self.take_second()?;
        }
        Ok(())
    }

    fn take_second(&mut self) -> Result<()> {
        let second = self.honest_bots.next_second()?;
        self.silent_seconds += u32::from(second.total().ticks == 0);
        self.during.append(&second);
        Ok(())
    }

    pub fn check_silence(&mut self) -> Result<()> {
        self.catch_up()?;
        let seconds = self.silent_seconds;
        self.verdict.check("it happened: whole seconds without an update", seconds > 0, seconds);
        Ok(())
    }

    /// How far a reading has risen since just before the fault.
    pub fn rise(&mut self, read: impl Fn(&Metrics) -> Result<f64>) -> Result<f64> {
        Ok(read(&self.server.metrics()?)? - read(&self.before)?)
    }

    /// Checks that the fault moved a counter by at least so much, allowing for what is still in a queue.
    pub fn check_rise(
        &mut self,
        what: &str,
        least: u32,
        read: impl Fn(&Metrics) -> Result<f64>,
    ) -> Result<()> {
        let has_risen = lab::eventually(|| Ok(self.rise(&read)? >= least.into()))?;
        let rise = self.rise(&read)?;
        self.verdict.check(format!("it happened: {what} ≥ {least}"), has_risen, rise);
        Ok(())
    }

    /// The same for a counter that honest clients move too, by what `honest` makes of their seconds.
    pub fn check_strangers_rise(
        &mut self,
        what: &str,
        least: u32,
        read: impl Fn(&Metrics) -> Result<f64>,
        honest: impl Fn(&Period) -> u64,
    ) -> Result<()> {
        let mut rise = 0.0;
        let has_risen = lab::eventually(|| {
            let total = self.rise(&read)?;
            self.catch_up()?;
            rise = total - honest(&self.during) as f64;
            Ok(rise >= least.into())
        })?;
        self.verdict.check(format!("it happened: {what} ≥ {least}"), has_risen, rise);
        Ok(())
    }
}

impl Fault {
    pub fn run(&self, program: &Program, size: Size, verdict: &mut Verdict) -> Result<()> {
        let network = &Network::enter()?;
        // The default of 50,000 seats, in proportion.
        let mut server = Server::start(
            program,
            &format!("--shards=2 --max-clients={} {}", 50 * size.clients(), web::flags()?),
        )?;
        (self.prepare)(network, &mut server)?;
        let mut groups = size.groups();
        groups.push(size.web_group());
        let mut honest_bots = HonestBots::gather(&network.clients, &groups)?;
        xdp::check_in_use(&mut server, "before it", PATIENCE, verdict)?;
        honest_bots.skip_to_now()?;
        let (unwell, well) =
            honest_bots.await_wellness(ServiceLevel { patience: PATIENCE, ..size.service_level() })?;
        let well = well.with_context(|| format!("clients fare badly without it: {}", unwell.describe()))?;
        verdict.note("before", well.describe());

        let before = server.metrics()?;
        let during = Period::default();
        let mut testbed = Testbed {
            network,
            server,
            size,
            verdict,
            before,
            honest_bots,
            during,
            silent_seconds: 0,
            health: Vec::new(),
        };
        (self.strike)(&mut testbed)?;
        testbed.catch_up()?;
        self.judge_during(&mut testbed);
        // The clients' seconds are kept meanwhile, so this adds nothing to the time that they take to recover.
        xdp::check_in_use(&mut testbed.server, "after it", size.service_level().patience, testbed.verdict)?;
        self.judge_recovery(&mut testbed)?;
        judge_health(&mut testbed)?;
        judge_admission(&mut testbed)?;
        drop(testbed.honest_bots);
        testbed.server.judge_shutdown(testbed.verdict)
    }

    fn judge_during(&self, Testbed { size, verdict, during, .. }: &mut Testbed) {
        let what = format!("during its {} s", during.seconds());
        let seen = during.describe();
        match self.floor.filter(|_| *size == Size::Full) {
            Some(floor) => {
                let (who, judged) = match self.stalls_tcp {
                    true => ("each game on UDP", during.without(Game::Web)),
                    false => ("each game", during.clone()),
                };
                let condition = format!("{what}, {who} gets {:.0}% of its updates", 100.0 * floor);
                verdict.check(condition, judged.least_delivered() >= floor, seen);
                verdict.check("none is invalid", during.total().invalid == 0, "");
            }
            None => verdict.note(what, seen),
        }
    }

    fn judge_recovery(&self, Testbed { size, verdict, honest_bots, during, .. }: &mut Testbed) -> Result<()> {
        let patience = size.service_level().patience;
        let (unwell, well) = honest_bots.await_wellness(size.service_level())?;
        let seen = format!("after {} s: {}", unwell.seconds(), well.as_ref().unwrap_or(&unwell).describe());
        verdict.check(format!("every client is well within {patience:?}"), well.is_some(), seen);

        during.append(&unwell);
        during.append(&well.unwrap_or_default());
        let unseated = |is_classic| during.of(|game| (game == Game::Classic) == is_classic).evictions;
        let (classic, link) = (unseated(true), unseated(false));
        let seen = format!("classic {classic}, Link {link} {}", honest_bots.closes().join(", "));
        match self.unseats {
            Unseats::Nobody => verdict.check("nobody loses a seat", classic + link == 0, seen),
            Unseats::Classic => verdict.check("no Link client loses its seat", link == 0, seen),
            Unseats::Everyone => verdict.note("seats lost", seen),
        }
        Ok(())
    }
}

/// It is asked once more, since a stopped server could not be asked at the time.
fn judge_health(Testbed { size, verdict, server, health, .. }: &mut Testbed) -> Result<()> {
    if *size == Size::Full {
        health.push(server.is_healthy()?);
        verdict.always("/healthz never fails", health);
    }
    Ok(())
}

fn judge_admission(testbed: &mut Testbed) -> Result<()> {
    let newcomer = |game| BotGroup { game, clients: 1, rooms: "late", room_size: 1 };
    let outcome = HonestBots::gather(
        &testbed.network.clients,
        &[Game::Classic, Game::Positions, Game::Web].map(newcomer),
    );
    let error = outcome.err().map(|error| error.to_string());
    testbed.verdict.check("a newcomer of each protocol gets in", error.is_none(), error.unwrap_or_default());
    Ok(())
}
