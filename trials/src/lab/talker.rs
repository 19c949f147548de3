//! A relay player's part in a match: it numbers its reliable messages, and checks everyone else's.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nodestrike::games::relay::{Event, HOST, Session, To};
use nodestrike::link::{ClientEnd, Continuity, Delivery, MemberId};

const SEND_INTERVAL: Duration = Duration::from_millis(50);

/// Every so many messages, one takes several datagrams.
const LONG_ONE_IN: u32 = 10;
const LONG_LEN: usize = 3000;

/// What a message says: which process sent it, and how many that one had sent before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub process: u32,
    pub number: u32,
}

/// Another member, since this player was last introduced to it.
#[derive(Default)]
pub struct OtherMember {
    pub last: Option<Stamp>,
    pub is_away: bool,
    last_heard: Option<Instant>,
}

impl OtherMember {
    /// The first message may have any number, since the sender may have been here first.
    fn hear(&mut self, stamp: Stamp) -> Result<()> {
        let due = self.last.replace(stamp).map_or(stamp, |last| Stamp { number: last.number + 1, ..last });
        ensure!(stamp == due, "an unbroken stream brought {stamp:?}, and not {due:?}");
        Ok(())
    }
}

pub struct Talker {
    pub session: Session,
    pub has_returned: bool,
    pub others: BTreeMap<MemberId, OtherMember>,
    /// That of its next message.
    pub next: Stamp,
    pub heard: u64,
    /// Between two messages of one sender.
    pub longest_silence: Duration,
    /// The state that it was given on becoming the host.
    pub inherited: Option<Vec<u8>>,
    next_send: Instant,
}

impl Talker {
    pub fn new(process: u32) -> Self {
        Self {
            session: Session::new(),
            has_returned: false,
            others: BTreeMap::new(),
            next: Stamp { process, number: 0 },
            heard: 0,
            longest_silence: Duration::ZERO,
            inherited: None,
            next_send: Instant::now(),
        }
    }

    /// Fails if a message is lost, doubled or out of order, or if the stream is lost. The caller judges a close.
    pub fn listen(&mut self, now: Instant, client: &mut ClientEnd) -> Result<()> {
        while let Some(event) = self.session.next_event(client) {
            self.take(now, event)?;
        }
        Ok(())
    }

    /// Sends its next message, if that is due.
    pub fn speak(&mut self, now: Instant, client: &mut ClientEnd) -> Result<()> {
        let is_playing = self.session.member().is_some() && client.close_reason().is_none();
        if is_playing && now >= self.next_send {
            self.send_next(client)?;
            self.next_send = now + SEND_INTERVAL;
        }
        Ok(())
    }

    /// Whether it has each of these messages but its own. Streams are in order, so none before them is missing.
    pub fn has_heard_all(&self, stamps: impl IntoIterator<Item = Stamp>) -> bool {
        stamps.into_iter().all(|stamp| stamp.process == self.next.process || self.has_heard(stamp))
    }

    /// Whether it has that message or a later one, from a member who is not away.
    fn has_heard(&self, stamp: Stamp) -> bool {
        let mut heard = self.others.values().filter(|other| !other.is_away).filter_map(|other| other.last);
        heard.any(|last| last.process == stamp.process && last.number >= stamp.number)
    }

    fn send_next(&mut self, client: &mut ClientEnd) -> Result<()> {
        let mut bytes = [self.next.process, self.next.number].map(u32::to_le_bytes).concat();
        if self.next.number.is_multiple_of(LONG_ONE_IN) {
            bytes.resize(LONG_LEN, 0);
        }
        self.next.number += 1;
        Ok(self.session.send(client, To::All, 0, Delivery::ReliableOrdered, &bytes)?)
    }

    fn take(&mut self, now: Instant, event: Event) -> Result<()> {
        match event {
            Event::Joined { is_return, .. } => self.has_returned = is_return,
            Event::MemberJoined { member, .. } => {
                let known = self.others.insert(member, OtherMember::default());
                ensure!(known.is_none(), "member {member} was introduced twice");
            }
            Event::MemberLeft { member, .. } => _ = self.others.remove(&member),
            Event::MemberAway { member, .. } => self.other(member)?.is_away = true,
            Event::MemberBack { member, .. } => self.other(member)?.is_away = false,
            Event::HostChanged { successor, member, state, .. } => {
                let is_host = member == HOST;
                self.others.retain(|&other, _| !is_host && other != HOST && other != successor);
                self.inherited = is_host.then_some(state);
            }
            Event::Message(message) => {
                let [process, number, ..] = message.bytes().as_chunks().0 else {
                    bail!("a message is short")
                };
                let stamp =
                    Stamp { process: u32::from_le_bytes(*process), number: u32::from_le_bytes(*number) };
                let sender = self.other(message.sender())?;
                sender.hear(stamp)?;
                let silence = now - sender.last_heard.replace(now).unwrap_or(now);
                self.longest_silence = self.longest_silence.max(silence);
                self.heard += 1;
            }
            Event::Back(Continuity::FreshStart) => bail!("a player whose process lived lost its stream"),
            _ => {}
        }
        Ok(())
    }

    fn other(&mut self, member: MemberId) -> Result<&mut OtherMember> {
        self.others
            .get_mut(&member)
            .with_context(|| format!("news came of member {member}, who is not known"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_is_lost_doubled_or_from_another_process_is_noticed() {
        let is_sound = |stamps: &[(u32, u32)]| {
            let mut other = OtherMember::default();
            stamps.iter().all(|&(process, number)| other.hear(Stamp { process, number }).is_ok())
        };
        assert!(is_sound(&[(1, 7), (1, 8), (1, 9)]));
        assert_eq!([(1, 9), (1, 7), (2, 8)].map(|second| is_sound(&[(1, 7), second])), [false; 3]);
    }
}
