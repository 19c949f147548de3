//! Going on after an answer that is not the last: to another room or server, or back for a room that is not open yet.

use std::time::{Duration, Instant};

use super::join::Join;
use crate::transport::Reason;
use crate::transport::wire::enter::{Intent, MAX_SILENT_SERVER, MOST_REFUSALS};
use crate::transport::wire::redirect::Redirect;

/// Enough for three rooms to refuse a quick player, on as many servers.
const MOST_HOPS: u8 = 12;

const ASK_AGAIN_AFTER: Duration = Duration::from_millis(400);

/// A server that has just died is still in its fleet's directory. After so long a silence, the first server is asked again.
const PATIENCE_WITH_NEXT_SERVER: Duration = Duration::from_secs(3);

/// A server that is cut off from its fleet still answers at the fleet's name. So many such are passed over.
const MOST_PASSED_OVER: u8 = 2;

/// The name's other addresses may have no server at all, and then the refusal stands.
const PATIENCE_WITH_OTHER_ADDRESSES: Duration = Duration::from_secs(1);

/// Where a client's datagrams are to go from now on. See [`ClientEnd::take_next_server`](super::ClientEnd::take_next_server).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NextServer {
    /// Another server of the fleet, as `HOST:PORT`.
    At(String),
    /// The address that it first dialled, since the other did not answer.
    First,
}

/// What a client needs in order to ask again. It is dropped once the client has a seat.
pub struct JoinRetry {
    join: Join,
    give_up: Instant,
    stop_waiting: Instant,
    last_asked: Instant,
    /// The address that it has been sent on to, unless it is at the first.
    server: Option<String>,
    next_server: Option<NextServer>,
    /// Whether the name that it dialled has more addresses than the one that answers.
    has_other_addresses: bool,
    passed_over: u8,
    /// While it tries those, what the one that it left said.
    standing_refusal: Option<Reason>,
}

impl JoinRetry {
    pub fn new(now: Instant, join: Join) -> Self {
        let stop_waiting = now + join.wait_for_room;
        let give_up = stop_waiting + join.connect_timeout;
        Self {
            join,
            give_up,
            stop_waiting,
            last_asked: now,
            server: None,
            next_server: None,
            has_other_addresses: false,
            passed_over: 0,
            standing_refusal: None,
        }
    }

    pub fn set_has_other_addresses(&mut self, has_them: bool) {
        self.has_other_addresses = has_them;
    }

    /// Whether [`NextServer::First`] means the other addresses of the first name.
    pub fn is_passing_over(&self) -> bool {
        self.standing_refusal.is_some()
    }

    /// When to ask again after this answer, unless it is final.
    pub fn next_try(&self, answer: &Reason) -> Option<Instant> {
        let search = &self.join.enter.search;
        let may_hop = search.hops < MOST_HOPS;
        match answer {
            Reason::SentOn(_) if may_hop => {
                let redirect = Redirect::read(answer)?;
                (redirect.server.is_empty() || search.can_change_server).then_some(self.last_asked)
            }
            Reason::NoAnswer if may_hop && self.server.is_some() => {
                (self.last_asked + PATIENCE_WITH_NEXT_SERVER < self.give_up).then_some(self.last_asked)
            }
            Reason::Unavailable(_) if self.has_other_addresses && self.server.is_none() => {
                (self.passed_over < MOST_PASSED_OVER).then_some(self.last_asked)
            }
            Reason::NoSuchRoom if self.last_asked < self.stop_waiting => {
                Some((self.last_asked + ASK_AGAIN_AFTER).min(self.stop_waiting))
            }
            _ => None,
        }
    }

    /// What to ask next, for an answer that has a [`next_try`](Self::next_try).
    pub fn follow(&mut self, now: Instant, answer: &Reason) -> Join {
        let (enter, redirect) = (&mut self.join.enter, Redirect::read(answer).unwrap_or_default());
        self.standing_refusal = matches!(answer, Reason::Unavailable(_)).then(|| answer.clone());
        let starts_again = self.standing_refusal.is_some() || *answer == Reason::NoSuchRoom;
        enter.search.hops = if starts_again { 0 } else { enter.search.hops + 1 };
        enter.search.will_ask_again = now < self.stop_waiting;
        let silent_server = self.server.take_if(|_| *answer == Reason::NoAnswer);
        if enter.intent == Intent::QuickPlay {
            let last_room = std::mem::replace(&mut enter.room, redirect.room.into());
            let in_vain = if silent_server.is_some() { last_room } else { redirect.refused_by.into() };
            if !in_vain.is_empty() && enter.search.refused_by.len() < MOST_REFUSALS {
                enter.search.refused_by.push(in_vain);
            }
        }
        if let Some(address) = silent_server {
            enter.search.silent_server = address[..address.floor_char_boundary(MAX_SILENT_SERVER)].into();
            self.next_server = Some(NextServer::First);
        } else if self.is_passing_over() {
            self.passed_over += 1;
            self.next_server = Some(NextServer::First);
        } else if !redirect.server.is_empty() {
            self.server = Some(redirect.server.into());
            self.next_server = Some(NextServer::At(redirect.server.into()));
        }
        self.last_asked = now;
        self.same_request(now)
    }

    /// What it last asked, with the time that is left.
    pub fn same_request(&self, now: Instant) -> Join {
        let mut join = self.join.clone().connect_timeout(self.give_up - now);
        if self.server.is_some() {
            join.first_answer_timeout = PATIENCE_WITH_NEXT_SERVER;
        } else if self.is_passing_over() {
            join.first_answer_timeout = PATIENCE_WITH_OTHER_ADDRESSES;
        }
        join
    }

    /// For a final answer that would send the player looking at the wrong server.
    pub fn better_reason(&mut self, answer: &Reason) -> Option<Reason> {
        if *answer != Reason::NoAnswer {
            return None;
        }
        self.has_other_addresses = false;
        let of_server = |server| Reason::Unavailable(format!("the room's server, {server}, does not answer"));
        self.server.as_ref().map(of_server).or(self.standing_refusal.take())
    }

    /// Whether datagrams must wait until whoever sends them has learnt where they go.
    pub fn is_changing_server(&self) -> bool {
        self.next_server.is_some()
    }

    pub fn take_next_server(&mut self) -> Option<NextServer> {
        self.next_server.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_a_name_with_several_addresses(now: Instant) -> JoinRetry {
        let mut join_retry = JoinRetry::new(now, Join::create("relay", "1", "attic").can_change_server());
        join_retry.set_has_other_addresses(true);
        join_retry
    }

    #[test]
    fn two_servers_that_are_cut_off_are_passed_over_and_no_more() {
        let (now, cut_off) = (Instant::now(), Reason::Unavailable("cut off".into()));
        let mut join_retry = at_a_name_with_several_addresses(now);
        for _ in 0..2 {
            assert_eq!(join_retry.next_try(&cut_off), Some(now));
            assert_eq!(join_retry.follow(now, &cut_off).enter.search.hops, 0);
            assert_eq!(
                (join_retry.take_next_server(), join_retry.is_passing_over()),
                (Some(NextServer::First), true)
            );
        }
        assert_eq!(join_retry.next_try(&cut_off), None);
    }

    #[test]
    fn a_refusal_stands_if_the_other_addresses_are_silent() {
        let (now, cut_off) = (Instant::now(), Reason::Unavailable("cut off".into()));
        let mut join_retry = at_a_name_with_several_addresses(now);
        assert_eq!(join_retry.follow(now, &cut_off).first_answer_timeout, Duration::from_secs(1));
        assert_eq!(join_retry.next_try(&Reason::NoAnswer), None);
        assert_eq!(join_retry.better_reason(&Reason::NoAnswer), Some(cut_off.clone()));
        assert_eq!(join_retry.next_try(&cut_off), None);
    }
}
