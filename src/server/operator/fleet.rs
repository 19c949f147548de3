//! The operator's commands and bans, across a fleet.

use std::sync::Arc;

use super::protocol::{Reply, Request};
use super::{Operator, now_ms};
use crate::fleet::{Fleet, KEYS_DIFFER, Reconnecting, Response, SharedBans};
use crate::os;
use crate::server::Error;
use crate::server::threads::Threads;

impl Operator {
    /// Adds the other servers' part to this server's reply. A drain is its own.
    pub(super) fn add_fleet(&self, request: &Request, own: Reply) -> Reply {
        let Some(fleet) = self.census.fleet.get() else { return own };
        let passed_on = match request {
            Request::Drain { .. } => return mark(own, &fleet.address),
            Request::Bans | Request::MergeBans { .. } => return own,
            Request::Ban { .. } | Request::Unban { .. } if own.bans.is_empty() => return own,
            Request::Ban { .. } | Request::Unban { .. } => &Request::MergeBans { records: own.bans.clone() },
            _ => request,
        };
        // A ban reaches a silent server later, through the directory.
        let report_gap = |gap: String| match passed_on {
            Request::MergeBans { .. } => {
                Reply { notes: vec![format!("{gap}; the change will follow")], ..Reply::default() }
            }
            _ => Reply::error(format!("{gap}, so this covers only part of the fleet")),
        };
        let read = |Response { server, reply }| match reply.map(|text| serde_json::from_str(&text)) {
            Some(Ok(reply)) => mark(reply, &server),
            Some(Err(_)) => report_gap(format!("the reply of {server} cannot be read")),
            None => report_gap(format!("{server} does not answer")),
        };
        let command = serde_json::to_string(passed_on).expect("every request is JSON");
        let responses = fleet.directory.is_reachable().then(|| fleet.ask_others(&command).ok()).flatten();
        let mut others = match responses {
            Some(responses) => responses.into_iter().map(read).collect(),
            None => vec![report_gap(format!("the fleet's directory at {} is out of reach", fleet.location))],
        };
        if *request == Request::Status && fleet.tally.sets_of_keys.get() > 1 {
            others.push(Reply { notes: vec![KEYS_DIFFER.into()], ..Reply::default() });
        }
        Reply::merge(request, [mark(own, &fleet.address)].into_iter().chain(others))
    }

    pub(super) fn serve_fleet(self: &Arc<Self>, threads: &mut Threads) -> Result<(), Error> {
        let Some(fleet) = self.census.fleet.get().cloned() else { return Ok(()) };
        let operator = self.clone();
        threads.spawn("fleet-operator", move || {
            os::lower_thread_priority();
            operator.follow(&fleet);
            Ok(())
        })
    }

    /// The fleet's own thread reports a directory that is out of reach.
    fn follow(&self, fleet: &Fleet) {
        let (mut connection, mut bans) = (Reconnecting::new(fleet.location.clone()), SharedBans::default());
        let answer = |command: &str| {
            let reply = match serde_json::from_str(command) {
                Ok(request) => self.answer(&request),
                Err(_) => Reply::error(format!("{} is of a build that lacks this command", fleet.address)),
            };
            serde_json::to_string(&reply).expect("every reply is JSON")
        };
        while !self.vitals.has_stopped() {
            let has_talked = fleet.directory.is_reachable()
                && connection
                    .with(|connection| {
                        bans.exchange(fleet, connection, (self.bans(), now_ms()), |news| {
                            _ = self.merge_bans(news)
                        })?;
                        fleet.answer_next(connection, answer)
                    })
                    .is_ok();
            if !has_talked {
                std::thread::sleep(self.vitals.longest_sleep());
            }
        }
    }
}

fn mark(mut reply: Reply, server: &str) -> Reply {
    let processes = reply.processes.iter_mut().map(|row| &mut row.server);
    let rooms = reply.rooms.iter_mut().map(|row| &mut row.server);
    let events = reply.events.iter_mut().map(|row| &mut row.server);
    processes.chain(rooms).chain(events).for_each(|field| *field = Some(server.into()));
    reply
}
