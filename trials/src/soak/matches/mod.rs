//! Relay matches that must survive: players go away and come back, restart with their tickets, and hosts die.

mod player;

use std::ops::Add;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nodestrike::games::relay::{self, HOST, Options};
use nodestrike::link::{Join, Ticket};

use self::player::Player;
use crate::lab::PATIENCE;

const PLAYERS: usize = 4;
const HOLD: Duration = Duration::from_secs(15);

/// With the 2 s that it takes to be away, a host is succeeded after 4 s of silence.
const GRACE: Duration = Duration::from_secs(2);

/// Longer than the soak's `--link-timeout`, so that only the hold keeps the seat.
const GAP: Duration = Duration::from_secs(5);

const NAP: Duration = Duration::from_millis(5);

/// What happened in some matches, by their players' count.
#[derive(Clone, Copy, Default)]
pub struct MatchCounts {
    pub matches: u32,
    /// Seats whose players left of their own accord.
    pub left: u32,
    /// Seats whose players died and never came back.
    pub abandoned: u32,
    pub gaps: u32,
    /// Those of the gaps in which a WebSocket was broken.
    pub web_gaps: u32,
    pub restarts: u32,
    pub migrations: u32,
    /// Reliable messages that arrived, each in its place.
    pub messages: u64,
}

impl Add for MatchCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            matches: self.matches + other.matches,
            left: self.left + other.left,
            abandoned: self.abandoned + other.abandoned,
            gaps: self.gaps + other.gaps,
            web_gaps: self.web_gaps + other.web_gaps,
            restarts: self.restarts + other.restarts,
            migrations: self.migrations + other.migrations,
            messages: self.messages + other.messages,
        }
    }
}

/// Plays one match after another from this thread's namespace, for as long as `goes_on`. Each lane has rooms of its own.
pub fn play(lane: u32, goes_on: impl Fn() -> bool) -> Result<MatchCounts> {
    let mut random = fastrand::Rng::with_seed(lane.into());
    let mut counts = MatchCounts::default();
    while goes_on() {
        let room = format!("match-{lane}-{}", counts.matches);
        counts = counts
            + Match::play(&room, lane + counts.matches, &mut random).with_context(|| format!("in {room}"))?;
    }
    Ok(counts)
}

enum Mishap {
    GuestIsCutOff,
    GuestRestarts,
    HostDies,
}

struct Match<'a> {
    room: &'a str,
    players: Vec<Player>,
    /// It differs by one from that of the match before, and of the one in the next lane.
    number: u32,
    processes: u32,
    counts: MatchCounts,
}

impl<'a> Match<'a> {
    fn play(room: &'a str, number: u32, random: &mut fastrand::Rng) -> Result<MatchCounts> {
        // Every other dead host stays dead, and its seat and then its room must go by themselves.
        let does_host_return = number.is_multiple_of(2);
        let mut game =
            Self { room, number, players: Vec::new(), processes: 0, counts: MatchCounts::default() };
        let options = Options::new().hold(HOLD).migrate_host(GRACE);
        game.enter(Join::create(relay::NAME, "soak", room).payload(options))?;
        (1..PLAYERS).try_for_each(|_| game.enter(game.as_guest()).map(drop))?;
        game.hear_everyone()?;

        let mut mishaps = [Mishap::GuestIsCutOff, Mishap::GuestRestarts, Mishap::HostDies];
        random.shuffle(&mut mishaps);
        for mishap in mishaps {
            let guests =
                (0..game.players.len()).filter(|&it| game.players[it].talker.session.member() != Some(HOST));
            let mut guests: Vec<_> = guests.collect();
            random.shuffle(&mut guests);
            // Matches alternate between the transports, so that even a short soak has mishaps on both.
            let is_on_wrong_transport =
                |&guest: &usize| game.players[guest].is_on_web() != number.is_multiple_of(2);
            let guest = guests.into_iter().min_by_key(is_on_wrong_transport).context("there is no guest")?;
            match mishap {
                Mishap::GuestIsCutOff => game.cut_off(guest)?,
                Mishap::GuestRestarts => game.restart(guest)?,
                Mishap::HostDies => game.kill_host(does_host_return)?,
            }
            game.hear_everyone()?;
        }
        game.end()
    }

    fn as_guest(&self) -> Join {
        Join::existing(relay::NAME, "soak", self.room)
    }

    fn enter(&mut self, join: Join) -> Result<&Player> {
        self.processes += 1;
        // Players alternate, so a ticket from one transport may be used on the other. Over four matches, a host on
        // each transport both returns and stays dead.
        let is_on_web = (self.processes + self.number + self.number / 2).is_multiple_of(2);
        self.players.push(Player::start(self.processes, join, is_on_web)?);
        let newest = self.players.len() - 1;
        self.run_until("a player has joined", |players| players[newest].talker.session.member().is_some())?;
        Ok(&self.players[newest])
    }

    fn cut_off(&mut self, guest: usize) -> Result<()> {
        let id = self.players[guest].id()?;
        let end = Instant::now() + GAP;
        self.players[guest].cut_off()?;
        self.run_until("the others know that a guest is away", |players| {
            let knows = |player: &Player| player.talker.others.get(&id).is_some_and(|other| other.is_away);
            Instant::now() >= end && players.iter().all(|player| player.is_cut_off || knows(player))
        })?;
        self.players[guest].is_cut_off = false;
        self.counts.gaps += 1;
        self.counts.web_gaps += u32::from(self.players[guest].is_on_web());
        Ok(())
    }

    fn restart(&mut self, guest: usize) -> Result<()> {
        let id = self.players[guest].id()?;
        let ticket = self.kill(guest)?;
        let returned = self.return_with(&ticket)?.id()?;
        ensure!(returned == id, "member {id} came back as {returned}");
        Ok(())
    }

    fn kill_host(&mut self, does_return: bool) -> Result<()> {
        let host = self.players.iter().position(|player| player.talker.session.member() == Some(HOST));
        let host = host.context("there is no host")?;
        let state = self.room.repeat(1000).into_bytes();
        let Player { client, talker, .. } = &mut self.players[host];
        talker.session.set_state(client, &state)?;
        let mark = client.mark();
        self.run_until("the server has the state", |players| players[host].client.has_reached(mark))?;

        let ticket = self.kill(host)?;
        self.run_until("a successor has the state", |players| {
            players.iter().any(|player| player.talker.inherited.as_ref() == Some(&state))
        })?;
        self.counts.migrations += 1;
        if does_return {
            ensure!(self.return_with(&ticket)?.id()? != HOST, "the old host came back as the host");
        } else {
            self.counts.abandoned += 1;
        }
        Ok(())
    }

    /// Gives its ticket, as a game would have stored it.
    fn kill(&mut self, player: usize) -> Result<String> {
        let dead = self.players.swap_remove(player);
        self.counts.messages += dead.talker.heard;
        Ok(dead.client.ticket().context("a player has no ticket")?.to_string())
    }

    fn return_with(&mut self, ticket: &str) -> Result<&Player> {
        self.counts.restarts += 1;
        let player = self.enter(Join::returning(ticket.parse::<Ticket>()?))?;
        ensure!(player.talker.has_returned, "a player with a ticket was taken for a newcomer");
        Ok(player)
    }

    /// Waits until each player has the next message of each of the others.
    fn hear_everyone(&mut self) -> Result<()> {
        let awaited: Vec<_> = self.players.iter().map(|player| player.talker.next).collect();
        self.run_until("everyone hears everyone", |players| {
            players.iter().all(|player| player.talker.has_heard_all(awaited.iter().copied()))
        })?;
        let hosts = self.players.iter().filter(|player| player.talker.session.member() == Some(HOST)).count();
        ensure!(hosts == 1, "there are {hosts} hosts");
        Ok(())
    }

    /// The host goes last, so that there is no further migration.
    fn end(mut self) -> Result<MatchCounts> {
        self.players.sort_by_key(|player| player.talker.session.member() == Some(HOST));
        for leaver in 0..self.players.len() {
            let id = self.players[leaver].id()?;
            self.players[leaver].leave();
            self.run_until("a player has left", |players| {
                players[leaver].client.close_reason().is_some()
                    && players[leaver + 1..].iter().all(|player| !player.talker.others.contains_key(&id))
            })?;
        }
        let heard: u64 = self.players.iter().map(|player| player.talker.heard).sum();
        Ok(MatchCounts {
            matches: 1,
            left: self.players.len() as u32,
            messages: self.counts.messages + heard,
            ..self.counts
        })
    }

    fn run_until(&mut self, what: &str, is_done: impl Fn(&[Player]) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(&self.players) {
            ensure!(Instant::now() < deadline, "waited {PATIENCE:?} until {what}");
            thread::sleep(NAP);
            self.players.iter_mut().try_for_each(Player::run).with_context(|| format!("before {what}"))?;
        }
        Ok(())
    }
}
