//! A public room, as a lobby or a fleet's directory has it.

use serde::{Deserialize, Serialize};

use super::terms;
use crate::transport::Listing;
use crate::transport::name::RoomKey;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PublicRoom {
    pub key: RoomKey,
    pub listing: Listing,
    /// [The term](terms::opened_for) of the filter that quick play opened it for.
    pub opened_for: Option<String>,
    /// How many quick players have come, whether or not it took them. Each ends a reservation.
    pub quick_arrivals: u32,
    pub is_unattended: bool,
}

impl PublicRoom {
    /// What a list is sorted by. It begins with the name in the listing, which is all that a client has for a cursor.
    pub fn sort_key(&self) -> String {
        let shown = self.listing.name.to_ascii_uppercase();
        if shown == self.key.room() { shown } else { format!("{shown}\t{}", self.key.room()) }
    }

    pub fn is_open_to_quick_play(&self) -> bool {
        self.listing.is_joinable() && !self.listing.has_password && !self.is_unattended
    }

    pub fn terms(&self) -> Vec<String> {
        let mut terms = terms::of_room(&self.listing);
        terms.extend(self.opened_for.clone());
        terms
    }
}

/// Every sort key after this is on the page that follows the room with this name.
pub fn cursor_after(name: &str) -> String {
    format!("{}\n", name.to_ascii_uppercase())
}
