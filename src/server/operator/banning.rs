//! Changing the bans: writing the record, removing those whom it names, and saving it.

use std::time::Duration;

use ipnet::IpNet;
use tracing::{error, info};

use super::protocol::{Ban, Reply, RoomFilter, Target};
use super::{Operator, now_ms};
use crate::datagram::LOCAL_NETWORKS;
use crate::rooms::oversight::bans::MOST_BANS;
use crate::rooms::oversight::scans::Action;
use crate::transport::reason::shorten;

/// No token is longer.
const LONGEST_PLAYER: usize = 1000;

/// Anything wider is a slip, such as /2 for /24, that would remove a good part of all players.
const WIDEST_IPV4: u8 = 8;
const WIDEST_IPV6: u8 = 16;

impl Operator {
    /// Takes the records that are news, removes those who are then banned, and saves. It blocks.
    ///
    /// The reply's rooms have the members that were removed.
    pub fn merge_bans(&self, records: Vec<Ban>) -> Reply {
        let merged = self.bans().merge(now_ms(), records);
        let mut errors = Vec::new();
        if merged.left_out_at_cap > 0 {
            errors.push(format!(
                "the server has {MOST_BANS} bans, and takes no more; lift some, or let them expire"
            ));
        }
        if merged.taken == 0 {
            return Reply { errors, ..Reply::default() };
        }
        let mut reply = self.shards.run(RoomFilter::default(), Action::RemoveBanned);
        if let Err(problem) = self.save_bans() {
            errors.push(format!("the change is in force, but a restart would undo it: {problem}"));
        }
        reply.errors.extend(errors);
        reply
    }

    pub(super) fn ban(&self, target: &Target, duration: Option<Duration>, text: &str) -> Reply {
        let fault = match target {
            Target::Network(network) => self.fault_of_network(*network),
            Target::Player(player) if player.is_empty() || player.len() > LONGEST_PLAYER => {
                Some(format!("a player's name has from 1 to {LONGEST_PLAYER} bytes"))
            }
            Target::Player(_) if self.census.link.rooms().token_key().is_none() => Some(
                "this server asks for no tokens, so its players have no names; ban an address, \
                 or start it with --token-key-file"
                    .into(),
            ),
            Target::Player(_) => None,
        };
        if let Some(fault) = fault {
            return Reply::error(fault);
        }
        let milliseconds = |time: Duration| time.as_millis().try_into().unwrap_or(u64::MAX);
        let expires_ms = duration.map(|time| now_ms().saturating_add(milliseconds(time)));
        let mut reply = self.write(Ban {
            target: target.clone(),
            text: shorten(text).into(),
            changed_ms: 0,
            expires_ms,
            lifted: false,
        });
        if !reply.bans.is_empty() {
            let seconds = duration.map(|time| time.as_secs());
            info!(who = target.to_string(), seconds, text, "the operator has added a ban");
            if self.ban_file.is_none() && self.census.link.rooms().directory().is_none() {
                reply.notes.push("the server has no --state-dir, so a restart will end this ban".into());
            }
        }
        reply
    }

    pub(super) fn unban(&self, target: &Target) -> Reply {
        let Some(ban) = self.bans().record_of(target).filter(|ban| ban.is_in_force(now_ms())) else {
            return Reply::error(match self.wider_ban(target) {
                Some(wider) => format!("{target} has no ban of its own, but is part of the banned {wider}"),
                None => format!("{target} is not banned"),
            });
        };
        let mut reply = self.write(Ban { lifted: true, ..Ban::clone(&ban) });
        info!(who = target.to_string(), "the operator has lifted a ban");
        reply
            .notes
            .extend(self.wider_ban(target).map(|wider| format!("it is still part of the banned {wider}")));
        reply
    }

    /// Dates the record after the one that it replaces, whatever the clock says. The reply has it if it was taken.
    fn write(&self, mut ban: Ban) -> Reply {
        let earlier = self.bans().record_of(&ban.target);
        ban.changed_ms = now_ms().max(earlier.map_or(0, |earlier| earlier.changed_ms.saturating_add(1)));
        let reply = self.merge_bans(vec![ban.clone()]);
        Reply { bans: self.bans().record_of(&ban.target).as_deref().cloned().into_iter().collect(), ..reply }
    }

    fn wider_ban(&self, target: &Target) -> Option<Target> {
        let Target::Network(network) = target else { return None };
        let mut wider = std::iter::successors(network.supernet(), IpNet::supernet).map(Target::Network);
        wider.find(|target| self.bans().record_of(target).is_some_and(|ban| ban.is_in_force(now_ms())))
    }

    /// Why a network cannot be banned or kicked.
    pub(super) fn fault_of_network(&self, network: IpNet) -> Option<String> {
        let widest = if network.addr().is_ipv4() { WIDEST_IPV4 } else { WIDEST_IPV6 };
        let is_within = |networks: &[IpNet]| networks.iter().any(|it| it.contains(&network));
        // A bare IPv6 address stands for its /64, which for loopback is wider than what is local.
        let is_loopback = network.prefix_len() >= 64 && network.addr().is_unspecified();
        let kind = match () {
            _ if network.prefix_len() < widest => {
                return Some(format!("{network} is too wide to be meant; the widest is /{widest}"));
            }
            _ if is_loopback || is_within(&LOCAL_NETWORKS) => "local",
            _ if is_within(&self.census.link.rooms().config().uncapped) => "in --uncapped",
            _ => return None,
        };
        Some(format!(
            "{network} is {kind}, so it may be a proxy for everyone, and is never banned or kicked as a whole; \
             name a player, or kick one ADDRESS:PORT"
        ))
    }

    /// For records that have come from the other process, or were in the file.
    pub(super) fn remove_banned_soon(&self) {
        self.shards.start(RoomFilter::default(), Action::RemoveBanned);
    }

    fn save_bans(&self) -> Result<(), String> {
        let Some(file) = &self.ban_file else { return Ok(()) };
        let changes = self.bans().changes();
        let outcome = file.save(self.bans());
        if self.bans().changes() != changes {
            self.remove_banned_soon();
        }
        outcome.inspect_err(|problem| error!(problem, "the bans are in force, but could not be saved"))
    }

    pub(super) fn save_bans_if_changed(&self) {
        if self.ban_file.as_ref().is_some_and(|file| file.is_due(self.bans())) {
            // It has been logged, and is tried again later.
            let _ = self.save_bans();
        }
    }
}
