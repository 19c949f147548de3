//! The built-in games, and one that sends each message back.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use nodestrike::games::nodes::Nodes;
use nodestrike::games::relay::{self, Relay};
use nodestrike::games::ships::Ships;
use nodestrike::internal::positions::{self, Positions};
use nodestrike::link::{Context, Games, MemberId, Message, Room};
use nodestrike::world::{Game as _, Mode, add_game};
use serde::{Deserialize, Serialize};

use crate::SECOND;
use crate::hook_order::Watched;

/// The version of them all.
pub const VERSION: &str = "1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Game {
    Echo,
    Relay,
    CappedRelay,
    Positions,
    Nodes,
    ShipsByState,
    ShipsByActions,
    /// It holds seats, and outlives its members.
    PatientEcho,
}

/// The first bytes of each message that an echo room has been given.
pub type Given = Arc<Mutex<Vec<[u8; 4]>>>;

impl Game {
    pub const ALL: [Self; 8] = {
        use Game::*;
        [Echo, Relay, CappedRelay, Positions, Nodes, ShipsByState, ShipsByActions, PatientEcho]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Echo | Self::PatientEcho => "echo",
            Self::Relay | Self::CappedRelay => relay::NAME,
            Self::Positions => positions::NAME,
            Self::Nodes => Nodes::NAME,
            Self::ShipsByState | Self::ShipsByActions => Ships::NAME,
        }
    }

    pub fn is_world(self) -> bool {
        matches!(self, Self::Nodes | Self::ShipsByState | Self::ShipsByActions)
    }

    pub fn offer(self, given: Given) -> Games {
        let (games, name) = (Games::new(), self.name());
        match self {
            Self::Echo => {
                games.with(name, VERSION, move |room| Watched::new(Echo::open(room, given.clone())))
            }
            Self::PatientEcho => games.with(name, VERSION, move |room| {
                room.set_seat_hold(30 * SECOND);
                room.set_empty_timeout(5 * SECOND);
                Watched::new(Echo::open(room, given.clone()))
            }),
            Self::Relay => games.with_any_version(name, |room| Watched::new(Relay::open(room))),
            Self::CappedRelay => games.with_any_version(name, |room| {
                Watched::new(Relay::open(room).with_bandwidth(NonZeroU32::new(50_000)))
            }),
            Self::Positions => games.with(name, VERSION, |_| Watched::new(Positions::default())),
            Self::Nodes => add_game(games, || Nodes).unwrap(),
            Self::ShipsByState => add_game(games, || Ships::new(Mode::State)).unwrap(),
            Self::ShipsByActions => add_game(games, || Ships::new(Mode::Actions)).unwrap(),
        }
    }
}

struct Echo(Given);

impl Echo {
    fn open(room: &mut Context, given: Given) -> Self {
        room.set_tick_rate(0);
        room.set_public(Some("an echo"));
        Self(given)
    }
}

impl Room for Echo {
    fn message(&mut self, room: &mut Context, from: MemberId, message: &Message) {
        let channel = message.channel();
        let delivery = message.delivery();
        let bytes = message.bytes();
        self.0.lock().unwrap().extend(bytes.first_chunk());
        if delivery.is_reliable() {
            room.multicast([from], channel, delivery, bytes).unwrap();
        } else {
            _ = room.send_with_receipt(from, channel, delivery, bytes);
        }
    }
}
