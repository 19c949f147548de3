//! Starting one thread of a swarm: its core, its sockets and its bots.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use super::group::BotGroup;
use super::sockets::{PerClient, Sockets};
use super::swarm_state::SwarmState;
use super::worker::Worker;
use super::{Error, Sample, Settings};

/// One thread's share of the swarm, before it starts.
pub struct BotThread {
    pub settings: Settings,
    pub index: usize,
    pub bots: Range<u32>,
    pub swarm_state: Arc<SwarmState>,
    pub opened: Sender<Result<(), Error>>,
    pub samples: Sender<Sample>,
}

impl BotThread {
    pub fn run<C: BotGroup>(self, new_group: &dyn Fn(&Self) -> C) -> io::Result<()> {
        let server = self.settings.server;
        let bots = self.bots.len();
        #[cfg(feature = "web")]
        if let Some(target) = self.settings.web.clone() {
            // Sockets open one by one, so a limit that is too low would otherwise show only as bots that never join.
            let sockets = match crate::os::open_file_limit() {
                Some(limit) if limit <= self.settings.clients.into() => Err(rustix::io::Errno::MFILE.into()),
                _ => super::sockets::WebSockets::new(target, server, bots),
            };
            return self.run_on(sockets, new_group);
        }
        #[cfg(target_os = "linux")]
        if self.settings.shares_sockets() {
            let sockets = super::sockets::Shared::open(server, self.settings.first_source, bots);
            return self.run_on(sockets, new_group);
        }
        self.run_on(PerClient::open(server, bots), new_group)
    }

    fn run_on<C: BotGroup>(
        self,
        sockets: io::Result<impl Sockets>,
        new_group: &dyn Fn(&Self) -> C,
    ) -> io::Result<()> {
        let ready = self.pin().and(sockets.map_err(|cause| Error::opening_sockets(&self.settings, cause)));
        let sockets = match ready {
            Ok(sockets) => sockets,
            Err(error) => return self.opened.send(Err(error)).or(Ok(())),
        };
        let group = new_group(&self);
        drop(self.opened);
        Worker::new(group, sockets, &self.swarm_state, self.settings.tick()).run(&self.samples)
    }

    fn pin(&self) -> Result<(), Error> {
        match self.settings.cores.iter().cycle().nth(self.index) {
            Some(&id) if !core_affinity::set_for_current(core_affinity::CoreId { id }) => Err(Error::Pin(id)),
            _ => Ok(()),
        }
    }
}
