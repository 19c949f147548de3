//! The options that quick play sets on a peer, and gives back when the peer closes.
//!
//! A peer that stayed `public` would open its next private room to every quick player.

use nodestrike::link::Properties;

use super::NodeStrikePeer;
use crate::classes::filter::RoomFilter;
use crate::failure::{BadCall, within};
use crate::room_search::Intent;

pub struct OwnOptions {
    public: bool,
    max_clients: i64,
    properties: Properties,
}

impl NodeStrikePeer {
    pub(super) fn start_quick_play(&mut self, address: String, filter: &RoomFilter) -> Result<(), BadCall> {
        if !self.password.is_empty() {
            return Err(BadCall::Argument("its rooms have no password; clear password first".into()));
        }
        let mut settings = self.room_settings()?;
        settings.label = Some(self.label.to_string());
        settings.properties = filter.properties_for_new_room(&self.properties);
        if let Some(size) = filter.size {
            settings.size = within("the filter's size", size, 2..=1024)? as u16;
        }
        let access = self.with_ticket(self.access(address)?)?;
        self.enter(access, Intent::QuickPlay(filter.to_filter()), "", settings.clone())?;
        let properties = self.properties.clone();
        self.before_quick_play =
            Some(OwnOptions { public: self.public, max_clients: self.max_clients, properties });
        self.adopt(Some(&settings));
        Ok(())
    }

    pub(super) fn end_quick_play(&mut self) {
        if let Some(OwnOptions { public, max_clients, properties }) = self.before_quick_play.take() {
            (self.public, self.max_clients, self.properties) = (public, max_clients, properties);
        }
    }
}
