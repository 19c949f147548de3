//! Datagrams on their way, and what befalls them.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::{MS, address};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Fault {
    Drop,
    Repeat {
        after_ms: u16,
    },
    Delay {
        ms: u16,
    },
    Corrupt {
        byte: u8,
        bits: u8,
    },
    Cut {
        len: u8,
    },
    /// A copy with another address gets there first.
    Divert {
        address: u8,
        keeps_original: bool,
    },
}

#[derive(Clone)]
pub struct Datagram {
    /// The end that is not the server.
    pub address: SocketAddr,
    pub is_downward: bool,
    pub bytes: Vec<u8>,
}

pub struct Network {
    delay: Duration,
    in_transit: BTreeMap<(Instant, usize), Datagram>,
    launched: usize,
    history: Vec<Datagram>,
    /// By client and direction.
    faults: BTreeMap<(usize, bool), (u16, Fault)>,
}

impl Network {
    pub fn new(delay: Duration) -> Self {
        Self { delay, in_transit: BTreeMap::new(), launched: 0, history: Vec::new(), faults: BTreeMap::new() }
    }

    pub fn set_fault(&mut self, client: usize, is_downward: bool, turns: u16, fault: Fault) {
        self.faults.insert((client, is_downward), (turns, fault));
    }

    pub fn heal(&mut self) {
        self.faults.clear();
    }

    pub fn replay(&mut self, now: Instant, age: usize, from: Option<SocketAddr>) {
        if let Some(old) = self.history.iter().nth_back(age).cloned() {
            self.launch(now, Datagram { address: from.unwrap_or(old.address), ..old });
        }
    }

    pub fn send(&mut self, now: Instant, client: usize, mut datagram: Datagram) {
        self.history.push(datagram.clone());
        let mut arrival = now + self.delay;
        let fault = self.faults.get_mut(&(client, datagram.is_downward)).and_then(|(turns, fault)| {
            *turns = turns.rotate_left(1);
            (*turns & 1 == 1).then_some(*fault)
        });
        match fault {
            None => {}
            Some(Fault::Drop) => return,
            Some(Fault::Repeat { after_ms }) => self.launch(arrival + MS * after_ms.into(), datagram.clone()),
            Some(Fault::Delay { ms }) => arrival += MS * ms.into(),
            Some(Fault::Corrupt { byte, bits }) => {
                let place = usize::from(byte) % datagram.bytes.len();
                datagram.bytes[place] ^= bits;
            }
            Some(Fault::Cut { len }) => datagram.bytes.truncate(len.into()),
            Some(Fault::Divert { address: other, keeps_original }) => {
                self.launch(arrival, Datagram { address: address(other.into()), ..datagram.clone() });
                if !keeps_original {
                    return;
                }
            }
        }
        self.launch(arrival, datagram);
    }

    pub fn next_arrival(&self) -> Option<Instant> {
        self.in_transit.first_key_value().map(|(&(arrival, _), _)| arrival)
    }

    pub fn receive(&mut self, now: Instant) -> Option<Datagram> {
        self.in_transit.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }

    pub fn traffic(&self) -> usize {
        self.history.len()
    }

    fn launch(&mut self, arrival: Instant, datagram: Datagram) {
        self.launched += 1;
        self.in_transit.insert((arrival, self.launched), datagram);
    }
}
