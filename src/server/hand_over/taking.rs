//! The hand-over, as the new process sees it. If the old one dies at any step, this one goes on alone.

use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::channel::{self, Channel, Listener};
use super::messages::{Message, Offer, Request, VERSION};
use super::predecessor::{self, Predecessor};
use super::process::Process;
use crate::link::SecretKey;
use crate::net::Socket;
use crate::server::bind::{Ports, WebPort};
use crate::server::fleet::Membership;
use crate::server::vitals::Role;
use crate::server::web::Web;
use crate::server::{Error, Settings, TakeOver, systemd};

/// The old process answers at once, unless it is dealing with another new one.
const PATIENCE: Duration = Duration::from_secs(40);

/// A longer wait is logged.
const QUIET_WAIT: Duration = Duration::from_secs(1);

pub struct Taking {
    channel: Channel,
    door: Listener,
    offer: Offer,
    cookie_epoch: Instant,
    linger: Duration,
}

impl Taking {
    /// `None` if there is nothing to take over. It gives `settings` the old key, unless they have one.
    pub fn begin(settings: &mut Settings, shards: usize) -> Result<Option<(Self, Ports)>, Error> {
        let Some(mut channel) = Channel::call(settings.listen).map_err(failed)? else {
            return match systemd::main_pid_of_reloading_unit() {
                Some(_) => Err(failed(
                    "the unit's server has another --listen, which cannot change this way, or is of a build that \
                     cannot be taken over; restart it",
                )),
                None => Ok(None),
            };
        };
        channel.send(&Message::Version { version: VERSION });
        channel.send(&Message::Request(Request {
            shards,
            metrics_listen: settings.metrics_listen,
            web_listen: Web::listen_address(settings),
            linger: settings.linger,
            requires_tokens: settings.link.token_key.is_some(),
            fleet: Membership::place_for(settings),
            is_forced: settings.take_over == TakeOver::Forced,
            is_under_systemd: systemd::is_listening(),
            unit_main_pid: systemd::main_pid_of_reloading_unit(),
        }));
        let offer = match hear(&mut channel)? {
            Some(Message::Offer(offer)) => offer,
            Some(_) => return Err(failed("the running server spoke out of turn")),
            None => return Ok(None),
        };
        let cookie_epoch = Instant::now() - offer.cookie_age;
        let (door, ports) = inherit_files(&mut channel, settings, &offer, shards)?;
        let old_key: SecretKey = offer.key.parse().map_err(failed)?;
        if *settings.link.key.get_or_insert_with(|| old_key.clone()) != old_key {
            warn!(old_key = %old_key.public(), "the key changes, so clients that pin the old one will be refused");
        }
        Ok(Some((Self { channel, door, offer, cookie_epoch, linger: settings.linger }, ports)))
    }

    pub fn finish(mut self, process: &mut Process) -> Result<(Listener, Option<Predecessor>), Error> {
        let transport = process.link().transport();
        transport.adopt_cookies(self.cookie_epoch, self.offer.cookie_secret);
        transport.names().prepare_to_succeed(self.offer.first_socket as u8);
        process.link().rooms().guesses().import(Instant::now(), self.offer.guesses);
        process.lineage().ended = self.offer.ended;
        if systemd::main_pid_of_reloading_unit().is_some() {
            process.inherit_unit(self.offer.watchdog);
        }
        self.channel.send(&Message::Ready);
        while let Some(message) = hear(&mut self.channel)? {
            match message {
                Message::Closed => self.channel.send(&Message::Prepared),
                Message::Retired => {
                    process.set_role(Role::Live);
                    process.send_letters(&mut self.channel);
                    let (rooms, linger_s) = (process.lineage().old_headcount.rooms, self.linger.as_secs());
                    info!(
                        old_pid = self.channel.pid(),
                        rooms, linger_s, "took over; the old process finishes its rooms"
                    );
                    let predecessor =
                        Predecessor::new(self.channel, process, self.linger, self.offer.stop_timeout);
                    return Ok((self.door, Some(predecessor)));
                }
                report => predecessor::take_report(process, report),
            }
        }
        warn!(old_pid = self.channel.pid(), "the old process ended while it handed over");
        process.serve_alone();
        Ok((self.door, None))
    }
}

fn inherit_files(
    channel: &mut Channel,
    settings: &Settings,
    offer: &Offer,
    shards: usize,
) -> Result<(Listener, Ports), Error> {
    let Offer { pid, first_socket, .. } = *offer;
    let mut files = channel.take_files().into_iter();
    let door = files.next().map(Listener::inherit);
    let http = settings.metrics_listen.and_then(|_| files.next());
    let web = offer.has_web_listener.then(|| files.next()).flatten();
    let group: Vec<Socket> = files.by_ref().take(2 * shards).map(Socket::inherit).collect();
    channel.identify(pid, files.next());
    let Some(door) = door.filter(|_| group.len() == 2 * shards && [0, shards].contains(&first_socket)) else {
        return Err(failed("the running server sent the wrong sockets"));
    };
    let web = WebPort::open(settings, web.map(Into::into), offer.web_passage.clone())?;
    let ports = Ports::new(settings, group, first_socket..first_socket + shards, http.map(Into::into), web);
    Ok((door, ports.map_err(failed)?))
}

/// `None` if the old process has ended.
fn hear(channel: &mut Channel) -> Result<Option<Message>, Error> {
    let (mut deadline, mut is_wait_explained) = (Instant::now() + PATIENCE, false);
    loop {
        match channel.receive(if is_wait_explained { deadline } else { Instant::now() + QUIET_WAIT }) {
            Ok(None) if !std::mem::replace(&mut is_wait_explained, true) => {
                info!(at_most_s = (deadline - Instant::now()).as_secs(), "waiting for the running server");
            }
            Ok(Some(Message::Unknown)) => {}
            Ok(Some(Message::Wait { time, rooms })) => {
                deadline += time;
                if rooms > 0 {
                    warn!(rooms, "ending the matches of the build before the running one");
                }
            }
            Ok(Some(Message::Refused { problem })) => return Err(failed(problem)),
            Ok(Some(message)) => return Ok(Some(message)),
            Ok(None) => return Err(failed("the running server does not answer; restart it")),
            Err(cause) if channel::has_ended(&cause) => return Ok(None),
            Err(cause) => return Err(failed(cause)),
        }
    }
}

fn failed(problem: impl ToString) -> Error {
    Error::TakeOver(problem.to_string())
}
