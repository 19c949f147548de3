//! Requests for the public rooms. Nothing polls an object that is in no room, so they follow the tree's frames.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use godot::obj::{Bounds, bounds};
use godot::prelude::*;
use nodestrike::games::relay;
use nodestrike::link::{Join, Listing, Reason};

use super::frame_hook::FrameHook;
use super::properties::to_dictionary;
use super::{failure_arguments, print_if_unheard, text};
use crate::connection::{Connection, Destination, Dialect, Event};
use crate::dialer::{Access, Dialer};
use crate::failure::{BadCall, Failure};
use crate::lan_search::LanSearch;

/// Each has a thread and a socket.
const MOST_REQUESTS: usize = 32;

/// Past this many, the oldest is forgotten, and its page is found by counting.
const MOST_BOOKMARKS: usize = 256;

/// A class with the signals `rooms_listed` and `listing_failed`.
pub trait Lister: GodotClass + Bounds<Declarer = bounds::DeclUser> + Inherits<Object> {
    fn list_requests(&mut self) -> &mut ListRequests;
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

enum Request {
    Server { name: String, page: Option<Page>, connection: Connection },
    Lan(Box<LanSearch>),
}

enum Answer {
    Rooms(Array<VarDictionary>),
    Failed { server: String, failure: Failure },
}

#[derive(Default)]
pub struct ListRequests {
    /// They are answered in this order, which is how a script tells the answers apart.
    requests: VecDeque<Request>,
    /// Pages that follow one that was answered, each with the name of the room before it. A script asks by count,
    /// but a count skips rooms when earlier ones close, so the server is given the name too.
    bookmarks: VecDeque<(Page, String)>,
    /// It is there while any request is.
    hook: Option<FrameHook>,
}

impl ListRequests {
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
        access: &Access,
        join: Join,
        page: Option<Page>,
    ) -> Result<(), BadCall> {
        self.check_space()?;
        let connection = dialer.open(Destination {
            access,
            room: "",
            join,
            dialect: Dialect::Plain,
            host_ticket: None,
            is_creator: false,
            host_wait: Duration::ZERO,
        })?;
        if let Some(page) = &page {
            // This page may now end elsewhere, so the pages after it no longer start where they did.
            self.bookmarks.retain(|(marked, _)| !marked.comes_after(page));
        }
        self.push(lister, Request::Server { name: access.server_name().into(), page, connection })
    }

    pub fn start_on_lan<T: Lister>(&mut self, lister: &Gd<T>, search: LanSearch) -> Result<(), BadCall> {
        self.check_space()?;
        self.push(lister, Request::Lan(Box::new(search)))
    }

    fn check_space(&self) -> Result<(), BadCall> {
        if self.requests.len() < MOST_REQUESTS { Ok(()) } else { Err(BadCall::TooManyListings) }
    }

    fn push<T: Lister>(&mut self, lister: &Gd<T>, request: Request) -> Result<(), BadCall> {
        if self.hook.is_none() {
            self.hook = Some(FrameHook::new(lister, poll::<T>)?);
        }
        self.requests.push_back(request);
        Ok(())
    }

    /// The answer to the oldest request.
    fn next_answer(&mut self) -> Option<Answer> {
        let answer = match self.requests.front_mut()? {
            Request::Lan(search) => {
                let rooms = search.poll(Instant::now())?;
                Answer::Rooms(rooms.iter().map(|(address, room)| lan_dictionary(room, address)).collect())
            }
            Request::Server { name, page, connection } => match connection.next_event()? {
                Event::Rooms(rooms) => {
                    if let Some(page) = page.take() {
                        self.mark_end_of(page, &rooms);
                    }
                    Answer::Rooms(rooms.iter().map(dictionary).collect())
                }
                Event::Closed(reason) => Answer::Failed { server: name.clone(), failure: (&reason).into() },
                _ => Answer::Failed { server: name.clone(), failure: (&Reason::ProtocolViolation).into() },
            },
        };
        self.requests.pop_front();
        if self.requests.is_empty() {
            self.hook = None;
        }
        Some(answer)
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

fn lan_dictionary(room: &Listing, address: &SocketAddr) -> VarDictionary {
    let mut room = dictionary(room);
    room.set("address", address.to_string());
    room
}

/// One answer a frame, so that a script which awaits each in turn misses none.
fn poll<T: Lister>(mut lister: Gd<T>) {
    let Some(answer) = lister.bind_mut().list_requests().next_answer() else { return };
    let lister = &mut lister.upcast::<Object>();
    match answer {
        Answer::Rooms(rooms) => _ = lister.emit_signal("rooms_listed", &[rooms.to_variant()]),
        Answer::Failed { server, failure } => {
            print_if_unheard(lister, "listing_failed", &server, &failure);
            lister.emit_signal("listing_failed", &failure_arguments(&failure));
        }
    }
}
