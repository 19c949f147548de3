//! The six kinds of honest client. They are `nodestrike load`'s own bots.

use std::fmt;

use anyhow::{Result, ensure};
use nodestrike::games::nodes::Nodes;
use nodestrike::games::ships::{Control, Ships};
use nodestrike::internal::{PositionsBot, RelayBot};
use nodestrike::load::{LinkSettings, Settings, Swarm, WorldBot};
use nodestrike::world;

use super::{Namespace, PATIENCE, web};

/// Leaves room for visitors, since a relay room's size is fixed by its first member.
const RELAY_SEATS: u16 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Game {
    Classic,
    Positions,
    Relay,
    Nodes,
    Ships,
    /// `positions`, over WebSocket.
    Web,
}

impl Game {
    pub const ALL: [Self; 6] =
        [Self::Classic, Self::Positions, Self::Relay, Self::Nodes, Self::Ships, Self::Web];

    pub fn is_world(self) -> bool {
        matches!(self, Self::Nodes | Self::Ships)
    }
}

impl fmt::Display for Game {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Some bots that play one game, on one thread.
pub struct BotGroup<'a> {
    pub game: Game,
    pub clients: u32,
    /// Link's rooms are this and a number, from 0. The server chooses classic ones.
    pub rooms: &'a str,
    pub room_size: u32,
}

impl BotGroup<'_> {
    pub fn settings(&self, namespace: &Namespace) -> (Settings, LinkSettings) {
        let mut settings = Settings::new(namespace.server, self.clients);
        let mut link = LinkSettings::new(self.room_size);
        settings.threads = Some(1);
        if self.game.is_world() {
            settings.tick_hz = world::Settings::default().tick_hz;
        }
        link.room_prefix = self.rooms.into();
        (settings, link)
    }

    /// Waits for the swarm that was started from this, and fails unless all of it gets in.
    pub fn await_joins(&self, swarm: &Swarm) -> Result<()> {
        let joined = swarm.wait_for_joins(PATIENCE)?;
        ensure!(joined == self.clients, "only {joined} of {} {} clients got in", self.clients, self.game);
        Ok(())
    }

    pub fn start(&self, namespace: &Namespace) -> Result<Swarm> {
        let (mut settings, link) = self.settings(namespace);
        if self.game == Game::Web {
            (settings.server, settings.web) = (web::ADDRESS, Some(web::target()?));
        }
        let seed = settings.seed;
        namespace.within(|| {
            Ok(match self.game {
                Game::Classic => Swarm::start_classic(settings),
                Game::Positions | Game::Web => {
                    Swarm::start_link(settings, link, move |bot| PositionsBot::new(seed, bot))
                }
                Game::Relay => Swarm::start_link(settings, link, |_| RelayBot::new(RELAY_SEATS)),
                Game::Nodes => {
                    Swarm::start_link(settings, link, move |bot| WorldBot::<Nodes>::new(seed, bot, None))
                }
                Game::Ships => Swarm::start_link(settings, link, move |bot| {
                    WorldBot::<Ships>::new(seed, bot, Some(Control::Fire))
                }),
            }?)
        })
    }
}
