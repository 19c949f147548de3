//! What each fault is given: the fleet, its players, and the named rooms that stay open throughout.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nodestrike::link::Join;

use super::crowd::SharedCrowd;
use super::party::Party;
use super::player::{self, Door, Player};
use super::rig::{Rig, SERVERS, address_of};
use crate::lab::{Size, eventually};
use crate::verdict::Verdict;

const NAMES_AT_ONCE: usize = 6;

/// The room that a name should lead to.
#[derive(Clone, Copy)]
pub struct NamedRoom {
    pub server: usize,
    /// Its host's [`Player::id`].
    pub host: u32,
}

pub struct Testbed<'a> {
    pub rig: Rig,
    pub crowd: &'a SharedCrowd,
    pub rooms: BTreeMap<String, NamedRoom>,
    pub size: Size,
    pub verdict: &'a mut Verdict,
}

impl Testbed<'_> {
    /// Opens public rooms on a server, each with a guest who dials each of the others.
    pub fn open_rooms(&mut self, server: usize) -> Result<()> {
        for number in 0..self.size.pick(8, 2) {
            let name = format!("home-{server}-{number}");
            let host = Player::seat(self.rig.key, Door::Server(server), player::create_public(&name))?;
            let others: Vec<_> = (0..SERVERS).filter(|&other| other != server).collect();
            self.settle(host, server, &others)?;
        }
        Ok(())
    }

    /// Keeps a host playing who has just opened a room through `server`, with a guest who dials each of `guests`.
    pub fn settle(&mut self, host: Player, server: usize, guests: &[usize]) -> Result<()> {
        let name = host.client.room().unwrap_or_default().to_owned();
        ensure!(
            eventually(|| self.is_owner(server, &name))?,
            "{name} did not open where its creator dialled"
        );
        self.rooms.insert(name.clone(), NamedRoom { server, host: host.id() });
        // The host joins the crowd first, since a guest is not answered until it has heard from its host.
        let id = host.id();
        self.crowd.lock().parties.push(Party::resident(server, host));
        for &door in guests {
            let guest = Player::seat(self.rig.key, Door::Server(door), player::existing(&name))?;
            ensure!(guest.host() == Some(id), "a guest of {name} was put in another room");
            self.crowd.lock().add_guest(guest)?;
        }
        Ok(())
    }

    pub fn is_owner(&self, server: usize, name: &str) -> Result<bool> {
        Ok(self.rig.directory.owners()?.get(&name.to_lowercase()) == Some(&address_of(server).to_string()))
    }

    pub fn names_on(&self, server: usize) -> Vec<String> {
        self.rooms.iter().filter(|(_, room)| room.server == server).map(|(name, _)| name.clone()).collect()
    }

    pub fn ask(&self, door: Door, join: Join) -> Result<Player> {
        Player::ask(self.rig.key, door, join)
    }

    /// Asks for each name through each door, and says which did not lead to the name's room.
    fn wrong_turns(&self, names: &[String], doors: &[Door]) -> Result<Vec<String>> {
        let mut wrong = Vec::new();
        for names in names.chunks(NAMES_AT_ONCE) {
            let routes: Vec<_> =
                names.iter().flat_map(|name| doors.iter().map(move |&door| (name, door))).collect();
            let dial =
                |&(name, door): &(&String, Door)| Player::dial(self.rig.key, door, player::existing(name));
            let mut guests = routes.iter().map(dial).collect::<Result<Vec<_>>>()?;
            player::await_answers(&mut guests)?;
            for (guest, &(name, _)) in guests.iter().zip(&routes) {
                if guest.host() == Some(self.rooms[name].host) {
                    continue;
                }
                let outcome = if guest.is_closed() { guest.outcome() } else { "another room".into() };
                wrong.push(format!("{name} through {:?}: {outcome}", guest.door));
            }
        }
        Ok(wrong)
    }

    /// Each name must lead to its room through each door. The small form may ask more than once.
    pub fn check_names(&mut self, condition: &str, names: &[String], doors: &[Door]) -> Result<()> {
        let mut wrong = Vec::new();
        eventually(|| {
            wrong = self.wrong_turns(names, doors)?;
            Ok(wrong.is_empty() || self.size == Size::Full)
        })?;
        let joins = names.len() * doors.len();
        let seen =
            wrong.first().map_or(format!("{joins} joins"), |it| format!("{} wrong; {it}", wrong.len()));
        self.verdict.check(condition, joins > 0 && wrong.is_empty(), seen);
        Ok(())
    }

    /// Waits until a server's list has all of `present` and none of `absent`.
    pub fn check_list(
        &mut self,
        condition: &str,
        server: usize,
        present: &[String],
        absent: &[String],
    ) -> Result<()> {
        let mut listed = Vec::new();
        let is_right = eventually(|| {
            let Some(names) = Door::Server(server).list(self.rig.key)? else { return Ok(false) };
            listed = names;
            Ok(present.iter().all(|it| listed.contains(it)) && !absent.iter().any(|it| listed.contains(it)))
        })?;
        self.verdict.check(condition, is_right, format!("{} listed", listed.len()));
        Ok(())
    }

    pub fn check_if_full(&mut self, condition: &str, has_held: bool, seen: impl ToString) {
        self.verdict.check_if_full(self.size, condition, has_held, seen);
    }

    pub fn check_time(&mut self, what: &str, since: Instant, limit: Duration) {
        let time = since.elapsed();
        self.check_if_full(&format!("{what} within {limit:?}"), time <= limit, format!("{time:.2?}"));
    }
}
