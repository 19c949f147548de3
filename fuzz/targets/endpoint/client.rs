//! One of the scene's clients, and what its application can do.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Instant;

use nodestrike::games::relay::To;
use nodestrike::link::{Delivery, Fate, MemberId, Reason, Receipt};
use nodestrike_fuzz::pick;
use nodestrike_fuzz::player::{GameClient, News, Player};
use serde::{Deserialize, Serialize};

use crate::ledger::{Entry, Ledger};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Behaviour {
    Send(Post),
    /// So many of them.
    Burst(u8, Post),
    Act {
        control: u8,
        value: i8,
    },
    Move {
        address: u8,
    },
    /// Stops or starts taking events.
    Doze,
    Close,
    HangUp,
    Kick {
        member: u8,
    },
    Lock(bool),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Post {
    pub channel: u8,
    pub delivery: u8,
    pub len: u32,
    /// In the relay: all, one, or if negative all but one.
    pub to: i8,
}

pub struct Client {
    pub index: usize,
    pub player: Player,
    pub address: SocketAddr,
    pub is_dozing: bool,
    pub has_hung_up: bool,
    /// The first bytes of each message that has a receipt, and its fate.
    receipts: BTreeMap<Receipt, ([u8; 4], Option<Fate>)>,
}

impl Client {
    pub fn new(index: usize, player: Player, address: SocketAddr) -> Self {
        Self { index, player, address, is_dozing: false, has_hung_up: false, receipts: BTreeMap::new() }
    }

    pub fn is_open(&self) -> bool {
        self.player.link.close_reason().is_none()
    }

    /// Whether it closed, and was told that all its reliable messages had arrived.
    pub fn has_left_in_good_order(&self) -> bool {
        self.player.link.close_reason() == Some(&Reason::Left) && !self.has_hung_up
    }

    /// `neighbours` has the index and the id of each client in a room of the same name.
    pub fn send(&mut self, post: Post, neighbours: &[(usize, MemberId)], ledger: &mut Ledger) {
        let channel = post.channel;
        let delivery = pick(&Delivery::ALL, post.delivery);
        let bytes = ledger.next_message(post.len as usize);
        let link = &mut self.player.link;
        let (outcome, owed_to) = match &mut self.player.game_client {
            GameClient::Relay(session) => {
                let named = MemberId(post.to.unsigned_abs().into());
                let to = pick(&[To::AllExcept(named), To::All, To::One(named)], (post.to.signum() + 1) as u8);
                let is_meant = |id| post.to == 0 || (id == named) == (post.to > 0);
                let known =
                    neighbours.iter().filter(|&&(_, id)| is_meant(id) && session.others().any(|it| it == id));
                let owed_to = known.map(|&(index, _)| index).collect();
                (session.send(link, to, channel, delivery, &bytes), owed_to)
            }
            _ if delivery.is_reliable() => (link.send(channel, delivery, &bytes), vec![self.index]),
            _ => {
                let receipt = link.send_with_receipt(channel, delivery, &bytes);
                self.receipts.extend(receipt.map(|receipt| (receipt, (*bytes.first_chunk().unwrap(), None))));
                (receipt.map(drop), vec![self.index])
            }
        };
        if outcome.is_ok() {
            ledger.add(Entry { sender: self.index, channel, delivery, len: bytes.len(), owed_to });
        }
    }

    /// Gives the client that sent each relayed message, and the id that it was stamped with.
    pub fn read(&mut self, now: Instant, mut ledger: Option<&mut Ledger>) -> Vec<(usize, MemberId)> {
        let mut stamps = Vec::new();
        for news in self.player.read(now) {
            match (news, &mut ledger) {
                (News::Message { sender, channel, delivery, bytes }, Some(ledger)) => {
                    let author = ledger.deliver(self.index, channel, delivery, &bytes);
                    assert_eq!(author == self.index, sender.is_none(), "it went to the wrong client");
                    stamps.extend(sender.map(|id| (author, id)));
                }
                // The ledger's promises end with the stream. What follows is for the target `seats`.
                (News::FreshStart, _) => {
                    self.player.link.hang_up();
                    self.has_hung_up = true;
                    break;
                }
                (News::Receipt(receipt, fate), _) => {
                    let (_, known) = self.receipts.get_mut(&receipt).expect("it was issued");
                    assert_eq!(known.replace(fate), None, "a receipt has one fate");
                }
                _ => {}
            }
        }
        stamps
    }

    pub fn acknowledged(&self) -> impl Iterator<Item = &[u8; 4]> {
        self.receipts.values().filter(|(_, fate)| *fate == Some(Fate::Acknowledged)).map(|(start, _)| start)
    }
}
