//! The tickets of the seats that this process has lately lost or given up, which it shows unasked.
//!
//! A room outlasts its creator's `close` for as long as messages are unsent, and its hanging up if that word is lost.
//! With the ticket, the process can create a room of the same name meanwhile, and the game need know nothing of it.
//!
//! A room never bans a local address, so there a ticket is all that it knows a banned player by, short of a token.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::link::{ClientEnd, Join, MemberId, Reason, Ticket};

const MOST_REMEMBERED: usize = 64;

#[derive(PartialEq)]
struct LeftRoom {
    ticket: Ticket,
    was_banned: bool,
    /// The address that was dialled.
    server: String,
}

static ROOMS: Mutex<VecDeque<LeftRoom>> = Mutex::new(VecDeque::new());

/// For a client that is leaving, or has left.
pub fn remember(client: &ClientEnd, server: &str) {
    let was_banned = matches!(client.close_reason(), Some(Reason::Banned(_)));
    let Some(ticket) = client.ticket().filter(|it| was_banned || it.member() == MemberId::FIRST) else {
        return;
    };
    let (mut rooms, room) = (rooms(), LeftRoom { ticket: ticket.clone(), was_banned, server: server.into() });
    if !rooms.contains(&room) {
        rooms.truncate(MOST_REMEMBERED - 1);
        rooms.push_front(room);
    }
}

/// Adds the latest ticket that bears on a join, if that brings none.
pub fn add_ticket(join: Join) -> Join {
    add_latest(join, |_| true)
}

/// On WebSocket a ticket goes out before the server has shown its key, so only to the address that it came from.
pub fn add_ticket_from(server: &str, join: Join) -> Join {
    add_latest(join, |room| room.server == server)
}

fn add_latest(join: Join, may_show: impl Fn(&LeftRoom) -> bool) -> Join {
    let bears_on_it = |room: &&LeftRoom| {
        (room.was_banned || join.creates_room()) && join.could_show(&room.ticket) && may_show(room)
    };
    let ticket = rooms().iter().find(bears_on_it).map(|room| room.ticket.clone());
    ticket.into_iter().fold(join, Join::ticket)
}

fn rooms() -> MutexGuard<'static, VecDeque<LeftRoom>> {
    ROOMS.lock().unwrap_or_else(PoisonError::into_inner)
}
