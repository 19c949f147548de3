//! Events as lines of the log, at a rate that no sender can raise.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use tracing::info;

use super::journal::{Sender, Topic};
use super::protocol::{Event, Kind};
use crate::primitives::rate_limit::{Rate, TokenBucket};
use crate::transport::shares::Owner;

/// Each of these is for one topic. A local address gets more, since it may be a proxy for everyone.
const ONE_SENDER: Rate = Rate { gap: Duration::from_secs(6), burst: 20 };
const LOCAL_SENDER: Rate = Rate::per_second(1, 50);
const ALL_SENDERS: Rate = Rate::per_second(50, 200);

/// Between two lines that say how many were left out.
const SUMMARY_INTERVAL: Duration = Duration::from_secs(10);

pub struct EventLog {
    /// Only a line that is written adds an entry, so the rate of all senders is its cap.
    senders: BTreeMap<(Topic, Sender), TokenBucket>,
    topics: [TokenBucket; Topic::COUNT],
    omitted: u64,
    next_summary: Instant,
}

impl EventLog {
    pub fn new(now: Instant) -> Self {
        let next_summary = now + SUMMARY_INTERVAL;
        Self {
            senders: BTreeMap::new(),
            topics: [TokenBucket::new(now); Topic::COUNT],
            omitted: 0,
            next_summary,
        }
    }

    pub fn write(&mut self, now: Instant, event: &Event) {
        if !self.allows(now, event) {
            self.omitted += 1;
            return;
        }
        let message = match event.kind {
            Kind::RoomOpened => "a room has opened",
            Kind::RoomClosed => "a room has closed",
            Kind::Refused => "a client was refused",
            Kind::Dropped | Kind::Other => "a member was dropped",
        };
        let address = event.address.map(|address| match event.port {
            Some(port) => SocketAddr::new(address, port).to_string(),
            None => address.to_string(),
        });
        info!(
            event = event.kind.label(),
            game = event.game,
            room = event.room,
            member = event.member,
            player = event.player,
            address = address.map(tracing::field::display),
            reason = event.reason,
            detail = event.detail,
            round_trip_ms = event.round_trip_ms,
            loss = event.loss,
            "{message}"
        );
    }

    fn allows(&mut self, now: Instant, event: &Event) -> bool {
        let key = (Topic::of(event), Sender::of(event));
        let rate =
            if matches!(key.1, Sender::Address(Some(Owner::Local(_)))) { LOCAL_SENDER } else { ONE_SENDER };
        let mut own = self.senders.get(&key).copied().unwrap_or(TokenBucket::new(now));
        let is_allowed = own.take(now, rate) && self.topics[key.0 as usize].take(now, ALL_SENDERS);
        if is_allowed {
            self.senders.insert(key, own);
        }
        is_allowed
    }

    pub fn report_omissions_if_due(&mut self, now: Instant) {
        if self.next_summary <= now {
            self.next_summary = now + SUMMARY_INTERVAL;
            self.senders.retain(|_, bucket| !bucket.allows(now, Duration::ZERO));
            self.report_omissions();
        }
    }

    pub fn report_omissions(&mut self) {
        let events = std::mem::take(&mut self.omitted);
        if events > 0 {
            info!(events, "events came too fast to log; the `events` command has the latest");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(kind: Kind, address: u32) -> Event {
        Event {
            kind,
            address: Some(std::net::Ipv4Addr::from_bits(0xc612_0000 + address).into()),
            ..Event::default()
        }
    }

    #[test]
    fn one_sender_gets_ten_lines_a_minute_and_takes_none_from_others() {
        let start = Instant::now();
        let (mut log, mut lines) = (EventLog::new(start), 0);
        for now in (0..=60_000).map(|ms| start + Duration::from_millis(ms)) {
            lines += u32::from(log.allows(now, &event(Kind::Refused, 0)));
            log.report_omissions_if_due(now);
        }
        assert_eq!(lines, 30);
        assert!(log.allows(start + Duration::from_secs(60), &event(Kind::Refused, 1)));
    }

    #[test]
    fn many_senders_share_one_limit_and_silence_no_other_topic() {
        let (now, mut log) = (Instant::now(), EventLog::new(Instant::now() - Duration::from_millis(1)));
        assert_eq!((0..10_000).filter(|&sender| log.allows(now, &event(Kind::Refused, sender))).count(), 200);
        assert!(log.allows(now, &event(Kind::Dropped, 0)));
        assert_eq!(log.senders.len(), 201);
        log.report_omissions_if_due(now + Duration::from_secs(60));
        assert!(log.senders.is_empty());
    }
}
