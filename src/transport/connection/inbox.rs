//! What has arrived, until the application takes it.

use std::collections::VecDeque;

use super::window::{ReceiveWindow, cost};
use crate::primitives::cache::prefetch_front;
use crate::transport::message::CONTROL_CHANNEL;
use crate::transport::{Fate, Message, Receipt};

/// Unreliable messages beyond this are dropped. The grant bounds the reliable ones.
const MOST_UNRELIABLE: u64 = 1 << 20;

pub enum Arrival {
    Message(Message),
    Fate(Receipt, Fate),
}

#[derive(Default)]
pub struct Arrivals {
    arrivals: VecDeque<Arrival>,
    /// Reliable messages that were passed over while the application had paused them.
    deferred: VecDeque<Message>,
    control: VecDeque<Message>,
    unreliable: u64,
    pub grant: ReceiveWindow,
}

impl Arrivals {
    /// Returns whether it was kept, as a reliable one always is.
    pub fn deliver(&mut self, message: Message) -> bool {
        if !message.delivery.is_reliable() {
            let total = self.unreliable + cost(message.payload.len());
            if total > MOST_UNRELIABLE {
                return false;
            }
            self.unreliable = total;
        }
        match message.channel {
            CONTROL_CHANNEL => self.control.push_back(message),
            _ => self.arrivals.push_back(Arrival::Message(message)),
        }
        true
    }

    pub fn report(&mut self, receipt: Receipt, fate: Fate) {
        self.arrivals.push_back(Arrival::Fate(receipt, fate));
    }

    pub fn take_control(&mut self) -> Option<Message> {
        self.control.pop_front().inspect(|message| self.grant.taken(message.payload.len()))
    }

    pub fn take(&mut self, is_paused: bool) -> Option<Arrival> {
        loop {
            let deferred = self.deferred.pop_front_if(|_| !is_paused).map(Arrival::Message);
            let message = match deferred.or_else(|| self.arrivals.pop_front())? {
                Arrival::Message(message) => message,
                fate @ Arrival::Fate(..) => return Some(fate),
            };
            match message.delivery.is_reliable() {
                true if is_paused => {
                    self.deferred.push_back(message);
                    continue;
                }
                true => self.grant.taken(message.payload.len()),
                false => self.unreliable -= cost(message.payload.len()),
            }
            return Some(Arrival::Message(message));
        }
    }

    /// Drops the unreliable messages but the newest, and but those whose sender has had a receipt. Returns how many.
    pub fn shed_unreliable(&mut self) -> usize {
        let (before, newest) = (self.arrivals.len(), self.arrivals.pop_back());
        self.arrivals.retain(|arrival| match arrival {
            Arrival::Message(message) if !message.delivery.is_reliable() && !message.has_receipt => {
                self.unreliable -= cost(message.payload.len());
                false
            }
            _ => true,
        });
        self.arrivals.extend(newest);
        before - self.arrivals.len()
    }

    /// Whether `take` has anything to give, or to pass over.
    pub fn has_arrivals(&self, is_paused: bool) -> bool {
        !self.arrivals.is_empty() || (!is_paused && self.has_deferred())
    }

    pub fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    pub fn prefetch(&self) {
        prefetch_front(self.arrivals.as_slices().0);
    }

    pub fn len(&self) -> usize {
        self.arrivals.len() + self.deferred.len()
    }

    /// What is here, or has been promised.
    pub fn bytes(&self) -> usize {
        (self.grant.outstanding() + self.unreliable) as usize
    }

    /// Drops everything that has not come whole and in turn.
    pub fn abandon_unfinished(&mut self) {
        let arrived = self.arrivals.iter().filter_map(|arrival| match arrival {
            Arrival::Message(message) => Some(message).filter(|message| message.delivery.is_reliable()),
            Arrival::Fate(..) => None,
        });
        self.grant.keep_only(
            arrived.chain(&self.deferred).chain(&self.control).map(|message| message.payload.len()),
        );
    }

    pub fn trim(&mut self) {
        super::trim(&mut self.arrivals);
        super::trim(&mut self.deferred);
        super::trim(&mut self.control);
    }
}
