//! A real client, whose server is a forger.

use std::time::{Duration, Instant};

use nodestrike::link::{Delivery, Join, Receipt};
use nodestrike_fuzz::forgery::Say;
use nodestrike_fuzz::games::{Game, VERSION};
use nodestrike_fuzz::peer::{CONTROL_CHANNEL, Peer, terms};
use nodestrike_fuzz::player::{News, Player};
use nodestrike_fuzz::{pick, wire};

use crate::{Reader, Setup};

pub struct AtClient {
    now: Instant,
    player: Player,
    forger: Peer,
    is_reading: bool,
    reliable_taken: usize,
    awaited: Vec<Receipt>,
}

impl AtClient {
    pub fn new(setup: &Setup) -> Self {
        // A world's messages have a target of their own.
        let now = Instant::now();
        let game = if setup.game.is_world() { Game::Echo } else { setup.game };
        let mut player = Player::new(now, game, Join::or_create(game.name(), VERSION, "r"), 1);
        player.trusts_server = false;
        let forger = Peer::serve(now, &mut player, terms(setup.can_reconnect, setup.rate));
        Self { now, player, forger, is_reading: true, reliable_taken: 0, awaited: Vec::new() }
    }

    fn frame(&mut self) {
        self.player.transmit(self.now).iter().for_each(|datagram| self.forger.hear(datagram));
        let link = &self.player.link;
        assert!(link.next_send_time(self.now).is_none_or(|time| time > self.now));
        assert!((0.0..=1.0).contains(&link.stats().loss) && link.stats().bandwidth.is_finite());
        if !self.is_reading {
            return;
        }
        for news in self.player.read(self.now) {
            match news {
                News::Message { channel, delivery, bytes, .. } => {
                    assert!(channel != CONTROL_CHANNEL && bytes.len() <= delivery.max_len());
                    self.reliable_taken += usize::from(delivery.is_reliable());
                    assert!(self.reliable_taken <= self.forger.started.len(), "a message came twice");
                }
                News::Receipt(receipt, _) => {
                    let place = self.awaited.binary_search(&receipt).expect("a receipt has one fate");
                    self.awaited.remove(place);
                }
                _ => {}
            }
        }
    }
}

impl Reader for AtClient {
    fn hear(&mut self, say: Say, bytes: &[u8]) -> usize {
        if matches!(say, Say::Message { channel: CONTROL_CHANNEL, .. }) {
            wire::check_control(bytes);
        }
        let datagrams = say.datagrams(&mut self.forger, bytes);
        datagrams.iter().for_each(|datagram| self.player.link.handle(self.now, datagram));
        self.frame();
        datagrams.len()
    }

    fn pass(&mut self, time: Duration, is_stopped: bool) {
        let end = self.now + time;
        while let Some(due) = self.player.link.deadline().filter(|&due| due < end && !is_stopped) {
            self.now = self.now.max(due);
            self.frame();
        }
        self.now = end;
        self.frame();
    }

    fn switch(&mut self) {
        self.is_reading = !self.is_reading;
    }

    fn shift(&mut self) {
        self.player.link.close();
    }

    fn send(&mut self, channel: u8, delivery: u8, len: u16) {
        let delivery = pick(&Delivery::ALL, delivery);
        let bytes = vec![0; len.into()];
        let link = &mut self.player.link;
        match delivery.is_reliable() {
            true => _ = link.send(channel, delivery, &bytes),
            false => self.awaited.extend(link.send_with_receipt(channel, delivery, &bytes)),
        }
    }

    /// Twice the four caps on a connection's queues, since buffers come in sizes.
    fn allowance(&self) -> usize {
        2 * ((4 << 20) + (256 << 10) + (2 << 20) + (1 << 20))
    }

    fn finish(self) {
        self.player.outlast(self.now);
    }
}
