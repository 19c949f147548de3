//! Requests for the public rooms. Nothing polls an object that is in no room, so they follow the tree's frames.

use std::collections::VecDeque;

use godot::classes::Engine;
use godot::obj::{Bounds, bounds};
use godot::prelude::*;
use nodestrike::games::relay;
use nodestrike::link::{Join, Listing, Reason};

use super::properties::to_dictionary;
use super::text;
use crate::connection::{Connection, Destination, Dialect, Event};
use crate::dialer::{Access, Dialer};
use crate::failure::{BadCall, Failure};

/// Each has a thread and a socket.
const MOST_REQUESTS: usize = 32;

/// Past this many, the oldest is forgotten, and its page is found by counting.
const MOST_BOOKMARKS: usize = 256;

/// A class with the signals `rooms_listed` and `listing_failed`.
pub trait Lister: GodotClass + Bounds<Declarer = bounds::DeclUser> + Inherits<Object> {
    fn listings(&mut self) -> &mut Listings;
}

/// What `list_rooms` asked for.
#[derive(PartialEq, Eq)]
pub struct Page {
    pub address: String,
    pub version: String,
    pub skip: u32,
}

impl Page {
    fn comes_after(&self, other: &Self) -> bool {
        self.address == other.address && self.version == other.version && self.skip > other.skip
    }
}

#[derive(Default)]
pub struct Listings {
    /// They are answered in this order, which is how a script tells the answers apart.
    requests: VecDeque<(Option<Page>, Connection)>,
    /// Pages that follow one that was answered, each with the name of the room before it. A script asks by count,
    /// but a count skips rooms when earlier ones close, so the server is given the name too.
    bookmarks: VecDeque<(Page, String)>,
    /// It is there while any request is.
    hook: Option<FrameHook>,
}

impl Listings {
    pub fn join_for(&self, page: &Page) -> Join {
        let join = Join::list(relay::NAME, &page.version, page.skip);
        match self.bookmarks.iter().find(|(marked, _)| marked == page) {
            Some((_, room)) => join.after(room),
            None => join,
        }
    }

    /// `page` is for a request that counts rooms, where others name the last.
    pub fn start<T: Lister>(
        &mut self,
        lister: &Gd<T>,
        dialer: &Dialer,
        (address, access): (&str, &Access),
        join: Join,
        page: Option<Page>,
    ) -> Result<(), BadCall> {
        if self.requests.len() == MOST_REQUESTS {
            return Err(BadCall::TooManyListings);
        }
        let (room, dialect) = ("", Dialect::Plain);
        let connection = dialer.open(Destination {
            address,
            access,
            room,
            join,
            dialect,
            host_ticket: None,
            is_creator: false,
        })?;
        if self.hook.is_none() {
            self.hook = Some(FrameHook::new(lister)?);
        }
        if let Some(page) = &page {
            // This page may now end elsewhere, so the pages after it no longer start where they did.
            self.bookmarks.retain(|(marked, _)| !marked.comes_after(page));
        }
        self.requests.push_back((page, connection));
        Ok(())
    }

    /// The signal that answers the oldest request, with its arguments.
    fn next_answer(&mut self) -> Option<(&'static str, Vec<Variant>)> {
        let event = self.requests.front()?.1.next_event()?;
        let (page, _) = self.requests.pop_front()?;
        if self.requests.is_empty() {
            self.hook = None;
        }
        let failure = match event {
            Event::Rooms(rooms) => {
                if let Some(page) = page {
                    self.mark_end_of(page, &rooms);
                }
                let rooms: Array<VarDictionary> = rooms.iter().map(dictionary).collect();
                return Some(("rooms_listed", vec![rooms.to_variant()]));
            }
            Event::Closed(reason) => Failure::from(&reason),
            _ => Failure::from(&Reason::ProtocolViolation),
        };
        Some(("listing_failed", vec![failure.code.to_variant(), text(&failure.reason).to_variant()]))
    }

    fn mark_end_of(&mut self, page: Page, rooms: &[Listing]) {
        let Some(last) = rooms.last() else { return };
        let next = Page { skip: page.skip.saturating_add(rooms.len() as u32), ..page };
        self.bookmarks.retain(|(marked, _)| *marked != next);
        if self.bookmarks.len() == MOST_BOOKMARKS {
            self.bookmarks.pop_front();
        }
        self.bookmarks.push_back((next, last.name.clone()));
    }
}

fn dictionary(room: &Listing) -> VarDictionary {
    vdict! {
        "name" => &text(&room.name),
        "label" => &text(&room.label),
        "players" => room.players,
        "size" => room.size.unwrap_or(0),
        "is_full" => room.is_full(),
        "is_locked" => room.is_locked,
        "has_password" => room.has_password,
        "properties" => &to_dictionary(&room.properties),
    }
}

/// Emits a lister's answers once a frame, until it is dropped.
struct FrameHook {
    frame: Signal,
    callable: Callable,
}

impl FrameHook {
    fn new<T: Lister>(lister: &Gd<T>) -> Result<Self, BadCall> {
        let tree = Engine::singleton().get_main_loop().and_then(|main| main.try_cast::<SceneTree>().ok());
        let tree = tree.ok_or_else(|| BadCall::System("there is no scene tree yet".into()))?;
        // A reference would keep a peer for ever.
        let id = lister.instance_id();
        let callable = Callable::from_sync_fn("poll_listings", move |_| {
            Gd::try_from_instance_id(id).map_or((), poll::<T>)
        });
        let frame = Signal::from_object_signal(&tree, "process_frame");
        frame.connect(&callable);
        Ok(Self { frame, callable })
    }
}

impl Drop for FrameHook {
    fn drop(&mut self) {
        if self.frame.object().is_some() {
            self.frame.disconnect(&self.callable);
        }
    }
}

/// One answer a frame, so that a script which awaits each in turn misses none.
fn poll<T: Lister>(mut lister: Gd<T>) {
    let Some((signal, arguments)) = lister.bind_mut().listings().next_answer() else { return };
    lister.upcast::<Object>().emit_signal(signal, &arguments);
}
