//! One bot's connection, from its first request to its close.

use std::time::{Duration, Instant};

use super::{Bot, Context};
use crate::client::WebAddress;
use crate::impairment::{Conditions, Impairment};
use crate::link::{ClientEnd, MAX_DATAGRAM, NextServer, Reason};
use crate::load::web::{SocketNews, SocketOrder};
use crate::load::{Sample, Wire};

pub struct Connection<B> {
    pub bot: B,
    pub client: ClientEnd,
    /// Set once it has joined.
    pub next_turn: Option<Instant>,
    impairment: Impairment,
    /// On WebSocket, the server that it was sent on to.
    sent_on_to: Option<Box<WebAddress>>,
}

impl<B: Bot> Connection<B> {
    pub fn new(bot: B, client: ClientEnd, conditions: Conditions, seed: u64) -> Self {
        let mut impairment = Impairment::default();
        if conditions != Conditions::default() {
            impairment.set(seed, conditions);
        }
        Self { bot, client, next_turn: None, impairment, sent_on_to: None }
    }

    pub fn deadline(&self) -> Option<Instant> {
        [self.next_turn, self.client.deadline(), self.impairment.next_arrival()].into_iter().flatten().min()
    }

    pub fn receive(&mut self, now: Instant, datagram: &[u8], sample: &mut Sample) {
        if let Some(datagram) = self.impairment.receive(now, datagram) {
            self.handle(now, datagram, sample);
        }
    }

    pub fn receive_delayed(&mut self, now: Instant, sample: &mut Sample) {
        while let Some(datagram) = self.impairment.receive_delayed(now) {
            self.handle(now, &datagram, sample);
        }
    }

    fn handle(&mut self, now: Instant, datagram: &[u8], sample: &mut Sample) {
        self.client.handle(now, datagram);
        self.call(now, sample, B::receive);
        while self.client.next_event().is_some() {}
    }

    pub fn ping(&mut self, now: Instant, sample: &mut Sample) {
        if self.client.member().is_some() {
            self.call(now, sample, B::ping);
        }
    }

    pub fn play_if_due(&mut self, now: Instant, tick: Duration, sample: &mut Sample) {
        let Some(due) = self.next_turn.filter(|&due| due <= now) else { return };
        let skipped = (now - due).div_duration_f64(tick) as u32;
        let due = due + tick * skipped;
        sample.count_skipped_turns(skipped.into());
        sample.count_turn(now - due, tick);
        // The estimate of the tick moves a little, and must not give this tick a second turn.
        self.next_turn = self.client.next_send_time(now.max(due + tick / 2)).or(Some(due + tick));
        self.call(now, sample, B::turn);
    }

    fn call(&mut self, now: Instant, sample: &mut Sample, hook: fn(&mut B, &mut Context)) {
        let client = &mut self.client;
        let next_turn = &mut self.next_turn;
        hook(&mut self.bot, &mut Context { now, client, sample, next_turn });
    }

    pub fn transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM], wire: &mut Wire) {
        self.impairment.transmit(now, &mut self.client, buffer, |datagram| wire.send(datagram));
    }

    /// On WebSocket, after `transmit`: asks for a socket when it begins, is sent on, or has lost one.
    pub fn ask_for_socket(&mut self, now: Instant, first: &WebAddress, wire: &mut Wire) {
        match self.client.take_next_server() {
            None => {}
            Some(NextServer::First) => self.sent_on_to = None,
            Some(NextServer::At(address)) => match address.parse() {
                Ok(next) if first.may_lead_to(&next) => self.sent_on_to = Some(Box::new(next)),
                _ => self.client.give_up(Reason::Unavailable(format!(
                    "the room's server, {address}, has no web address that is as safe as the first"
                ))),
            },
        }
        if self.client.take_socket_request(now) {
            wire.order(SocketOrder::Open(self.sent_on_to.clone()));
        }
    }

    pub fn handle_socket_news(&mut self, now: Instant, news: &SocketNews, wire: &mut Wire) {
        match news {
            SocketNews::Opened => {
                self.client.socket_opened(now).iter().for_each(|greeting| wire.send(greeting))
            }
            SocketNews::Failed(_) => self.client.socket_closed(now),
        }
    }

    /// Sends what is still being delayed, such as the answer to a close.
    pub fn release_delayed(&mut self, wire: &mut Wire) {
        self.impairment.release(|datagram| wire.send(datagram));
    }

    pub fn hang_up(mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM], wire: &mut Wire) {
        self.release_delayed(wire);
        self.client.hang_up();
        self.transmit(now, buffer, wire);
    }
}
