//! The course of every fault's trial: before, during, after, and the end.

use std::thread;

use anyhow::{Context, Result};

use super::{Fault, Unseats};
use crate::lab::{
    self, Audience, Game, Metrics, Network, PATIENCE, Party, Period, Program, Server, Size, Standard, web,
    xdp,
};
use crate::verdict::Verdict;

/// The honest clients' Link rooms are this and a number.
pub const ROOMS: &str = "honest";

impl Size {
    /// Those on UDP.
    pub fn clients(self) -> u32 {
        self.parties().iter().map(|party| party.clients).sum()
    }

    pub fn web_party(self) -> Party<'static> {
        Party { game: Game::Web, clients: self.pick(100, 2), rooms: "web", room_size: 25 }
    }

    /// Half of them are classic. The small size has no worlds, which are dear in a debug build.
    fn parties(self) -> Vec<Party<'static>> {
        use Game::{Classic, Nodes, Positions, Relay, Ships};
        let party = |(game, clients, room_size)| Party { game, clients, rooms: ROOMS, room_size };
        match self {
            Self::Full => [
                (Classic, 500, 128),
                (Positions, 125, 125),
                (Relay, 125, 5),
                (Nodes, 125, 25),
                (Ships, 125, 25),
            ]
            .map(party)
            .into(),
            Self::Small => [(Classic, 6, 128), (Positions, 3, 3), (Relay, 3, 3)].map(party).into(),
        }
    }
}

/// What a fault acts on.
pub struct Stage<'a> {
    pub network: &'a Network,
    pub server: Server,
    pub size: Size,
    pub verdict: &'a mut Verdict,
    /// Read just before the fault.
    before: Metrics,
    audience: Audience,
    during: Period,
    /// Those in which no update arrived.
    silent_seconds: u32,
    /// Each answer from `/healthz`.
    health: Vec<bool>,
}

impl Stage<'_> {
    /// Lets the fault go on for so many seconds.
    pub fn watch(&mut self, seconds: u32) -> Result<()> {
        for _ in 0..seconds {
            self.take_second()?;
            self.health.push(self.server.is_healthy()?);
        }
        Ok(())
    }

    /// Watches while `work` runs on the strangers' host.
    pub fn watch_strangers<T: Send>(&mut self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let host = &self.network.strangers;
        thread::scope(|scope| {
            let strangers = scope.spawn(|| host.enter().and_then(|()| work()));
            while !strangers.is_finished() {
                self.watch(1)?;
            }
            lab::join(strangers)
        })
    }

    /// Counts the seconds that have gone by unwatched as the fault's.
    pub fn catch_up(&mut self) -> Result<()> {
        while self.audience.is_behind() {
            self.take_second()?;
        }
        Ok(())
    }

    fn take_second(&mut self) -> Result<()> {
        let second = self.audience.next_second()?;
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
        let mut parties = size.parties();
        parties.push(size.web_party());
        let mut audience = Audience::gather(&network.clients, &parties)?;
        xdp::check_in_use(&mut server, "before it", PATIENCE, verdict)?;
        while audience.is_behind() {
            audience.next_second()?;
        }
        let (unwell, well) = audience.await_wellness(Standard { patience: PATIENCE, ..size.standard() })?;
        let well = well.with_context(|| format!("clients fare badly without it: {}", unwell.describe()))?;
        verdict.note("before", well.describe());

        let (before, during) = (server.metrics()?, Period::default());
        let mut stage = Stage {
            network,
            server,
            size,
            verdict,
            before,
            audience,
            during,
            silent_seconds: 0,
            health: Vec::new(),
        };
        (self.strike)(&mut stage)?;
        stage.catch_up()?;
        self.judge_during(&mut stage);
        // The clients' seconds are kept meanwhile, so this adds nothing to the time that they take to recover.
        xdp::check_in_use(&mut stage.server, "after it", size.standard().patience, stage.verdict)?;
        self.judge_recovery(&mut stage)?;
        judge_health(&mut stage)?;
        judge_admission(&mut stage)?;
        drop(stage.audience);
        stage.server.dismiss(stage.verdict)
    }

    fn judge_during(&self, Stage { size, verdict, during, .. }: &mut Stage) {
        let (what, seen) = (format!("during its {} s", during.seconds()), during.describe());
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

    fn judge_recovery(&self, Stage { size, verdict, audience, during, .. }: &mut Stage) -> Result<()> {
        let patience = size.standard().patience;
        let (unwell, well) = audience.await_wellness(size.standard())?;
        let seen = format!("after {} s: {}", unwell.seconds(), well.as_ref().unwrap_or(&unwell).describe());
        verdict.check(format!("every client is well within {patience:?}"), well.is_some(), seen);

        during.append(&unwell);
        during.append(&well.unwrap_or_default());
        let unseated = |is_classic| during.of(|game| (game == Game::Classic) == is_classic).evictions;
        let (classic, link) = (unseated(true), unseated(false));
        let seen = format!("classic {classic}, Link {link} {}", audience.closes().join(", "));
        match self.unseats {
            Unseats::Nobody => verdict.check("nobody loses a seat", classic + link == 0, seen),
            Unseats::Classic => verdict.check("no Link client loses its seat", link == 0, seen),
            Unseats::Everyone => verdict.note("seats lost", seen),
        }
        Ok(())
    }
}

/// It is asked once more, since a stopped server could not be asked at the time.
fn judge_health(Stage { size, verdict, server, health, .. }: &mut Stage) -> Result<()> {
    if *size == Size::Full {
        health.push(server.is_healthy()?);
        verdict.always("/healthz never fails", health);
    }
    Ok(())
}

fn judge_admission(stage: &mut Stage) -> Result<()> {
    let newcomer = |game| Party { game, clients: 1, rooms: "late", room_size: 1 };
    let outcome =
        Audience::gather(&stage.network.clients, &[Game::Classic, Game::Positions, Game::Web].map(newcomer));
    let error = outcome.err().map(|error| error.to_string());
    stage.verdict.check("a newcomer of each protocol gets in", error.is_none(), error.unwrap_or_default());
    Ok(())
}
