//! What the operator learns of clients that did not get in.

use std::sync::Arc;

use tracing::warn;

use super::events;
use crate::rooms::join_request::JoinRequest;
use crate::rooms::open_rooms::OpenRooms;
use crate::rooms::token::Grant;
use crate::rooms::visitor::Connections;
use crate::rooms::warnings::Warning;
use crate::transport::Reason;
use crate::transport::server::Slot;
use crate::transport::wire::enter::Enter;

/// For the log, and the operator's events.
pub fn note_refusal(
    rooms: &mut OpenRooms,
    connections: &mut Connections,
    slot: Slot,
    request: JoinRequest,
    reason: &Reason,
) {
    let (enter, address) = (&request.enter, connections.peer(slot).origin());
    if matches!(reason, Reason::OverShare(_)) && rooms.services_mut().is_warning_due(Warning::RefusedForShare)
    {
        warn!(%address, cause = reason.text(), "a client would take more than its share, so it is refused");
    }
    if *reason == Reason::NoSuchRoom && enter.search.will_ask_again {
        connections.attachment_mut(slot).is_refusal_routine = true;
        return;
    }
    let grant = match request.identity {
        Some(Ok(grant)) => grant,
        _ => rooms
            .services()
            .shared()
            .token_key()
            .and_then(|key| Grant::as_signed(&key, &enter.token))
            .map(Arc::new),
    };
    connections.attachment_mut(slot).refused_request = Some(events::of_request(enter, grant.as_deref()));
}

/// A wrong `--advertise` or a closed firewall would otherwise leave no trace on any server.
pub fn note_silent_server(rooms: &mut OpenRooms, enter: &Enter) {
    let server = &enter.search.silent_server;
    if !server.is_empty()
        && rooms.services().shared().directory().is_some()
        && rooms.services_mut().is_warning_due(Warning::SilentServer)
    {
        let flag = if enter.search.is_web { "--advertise-web" } else { "--advertise" };
        warn!(
            server,
            "a client says that it was sent on to a server that did not answer; check that one's {flag} and firewall"
        );
    }
}
