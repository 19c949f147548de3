//! Both protocols on one shard, told apart by a datagram's first byte.

use std::time::Instant;

use super::classic::Classic;
use super::refusal_log::{self, RefusalLog};
use super::web::WebEnd;
use crate::datagram::{DropReason, Outbox, Path, Protocol};
use crate::link::endpoint::Endpoint;
use crate::transport::wire::packet::REQUEST;

pub struct Protocols {
    classic: Classic,
    refusals: RefusalLog,
    link: Endpoint,
    web: WebEnd,
    is_links_turn: bool,
}

impl Protocols {
    pub fn new(classic: Classic, refusals: RefusalLog, link: Endpoint, web: WebEnd) -> Self {
        Self { classic, refusals, link, web, is_links_turn: false }
    }
}

impl Protocol for Protocols {
    fn handle(&mut self, now: Instant, from: Path, bytes: &[u8], out: &mut Outbox) -> Result<(), DropReason> {
        if let [REQUEST..=u8::MAX, ..] = bytes {
            return self.link.handle(now, from, bytes, out);
        }
        let outcome = self.classic.handle(now, from, bytes, out);
        if outcome == Err(DropReason::NotAllowed) && self.refusals.should_log(now, bytes) {
            refusal_log::log(from.remote.ip(), matches!(self.classic, Classic::On(_)));
        }
        outcome
    }

    fn expect(&mut self, bytes: &[u8]) {
        if let [REQUEST..=u8::MAX, ..] = bytes {
            self.link.expect(bytes);
        }
    }

    fn has_read_everything(&mut self) {
        self.link.has_read_everything();
    }

    /// When the outbox fills the two protocols take turns, so that an overload of one does not silence the other.
    fn poll(&mut self, now: Instant, out: &mut Outbox) {
        self.web.deliver_to(now, &mut self.link);
        if self.is_links_turn {
            self.link.poll(now, out);
            self.classic.poll(now, out);
        } else {
            self.classic.poll(now, out);
            self.link.poll(now, out);
        }
        self.web.collect_from(&mut self.link);
        self.is_links_turn = out.is_full() && !self.is_links_turn;
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.classic.next_deadline().into_iter().chain(self.link.next_deadline()).min()
    }

    fn is_forwarding(&self) -> bool {
        self.link.is_forwarding()
    }

    fn ticked_until(&self, now: Instant) -> Instant {
        self.classic.ticked_until(now).min(self.link.ticked_until(now))
    }

    fn stop_admitting(&mut self) {
        self.classic.stop_admitting();
        self.link.stop_admitting();
    }

    fn set_linger_end(&mut self, now: Instant, end: Option<Instant>) {
        self.classic.set_linger_end(now, end);
        self.link.set_linger_end(now, end);
    }

    fn has_unfinished_work(&self) -> bool {
        self.link.has_unfinished_work()
    }

    fn finish_work(&mut self, now: Instant, deadline: Instant) -> bool {
        self.classic.stop_admitting();
        self.link.finish_work(now, deadline)
    }

    fn close(&mut self, out: &mut Outbox) {
        self.classic.close(out);
        self.link.close(out);
        self.web.collect_from(&mut self.link);
    }
}
