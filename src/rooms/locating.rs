//! In a fleet, what becomes of a client whose room is not on this server.

use super::directory::{Answer, Asker, CUT_OFF, Question, WhereToOpen};
use super::join_request::JoinRequest;
use super::services::Services;
use crate::transport::Reason;
use crate::transport::name::RoomKey;
use crate::transport::wire::enter::{Enter, Intent};
use crate::transport::wire::redirect::Redirect;

pub enum RoomLocation {
    /// The request waits for the directory.
    Unknown,
    /// There is no such room, and the name is this server's to open.
    Here,
    /// There is no such room, and none is to be opened.
    Nowhere,
    /// The room is on the server at this address, or with `None`, on one that this web client cannot reach.
    Owner(Option<String>),
    /// There is no such room, and the server at this address should open it.
    OpenAt(String),
}

/// Where a room that this client asks for may be opened. One that has been sent here stays, if it can.
pub fn where_to_open(enter: &Enter, can_open_here: bool) -> WhereToOpen {
    let search = &enter.search;
    WhereToOpen {
        here: can_open_here,
        elsewhere: search.can_change_server && (search.hops == 0 || !can_open_here),
    }
}

/// A server that is alone has every name.
pub fn locate(
    services: &Services,
    asker: Asker,
    request: &mut JoinRequest,
    key: &RoomKey,
    where_to_open: WhereToOpen,
) -> Result<RoomLocation, Reason> {
    let directory = services.shared().directory().filter(|_| request.claim.is_none());
    let Some(directory) = directory else {
        return Ok(if where_to_open.here { RoomLocation::Here } else { RoomLocation::Nowhere });
    };
    let answer = request.consult(services.now(), |enter| {
        if !directory.is_reachable() {
            return Err(Reason::Unavailable(CUT_OFF.into()));
        }
        let claim = directory.hold_name(key.clone());
        directory.ask(asker, Question::Locate { claim, where_to_open, is_web: enter.search.is_web });
        Ok(())
    })?;
    Ok(match answer {
        None => RoomLocation::Unknown,
        // It has drawn another code since it asked.
        Some(Answer::Claimed(claim)) if claim.key() != key => {
            return locate(services, asker, request, key, where_to_open);
        }
        Some(Answer::Claimed(claim)) => {
            request.claim = Some(claim);
            if where_to_open.here { RoomLocation::Here } else { RoomLocation::Nowhere }
        }
        Some(Answer::Owner(server)) => RoomLocation::Owner(server),
        Some(Answer::OpenAt(server)) => RoomLocation::OpenAt(server),
        Some(_) => RoomLocation::Nowhere,
    })
}

/// The refusal that takes a client to another server, or tells one that cannot go why it cannot stay.
pub fn send_on(enter: &Enter, server: Option<&str>) -> Reason {
    match server {
        Some(server) if enter.search.can_change_server => Redirect { server, ..Redirect::default() }.into(),
        _ if enter.intent == Intent::Create => Reason::RoomExists,
        Some(server) => Reason::Refused(format!(
            "the room is on another server, {server}; connect there, or update the game"
        )),
        None => Reason::Refused(
            "the room is on another server, which has no web address; its operator can give it --advertise-web".into(),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_web_client_is_told_that_its_room_s_server_has_no_web_address() {
        let mut enter = Enter::new(Intent::JoinOrCreate, "relay", "1", "attic");
        enter.search.can_change_server = true;
        assert_eq!(send_on(&enter, Some("wss://eu1")), Reason::SentOn("wss://eu1\n\n".into()));
        assert!(matches!(send_on(&enter, None), Reason::Refused(text) if text.contains("no web address")));
        enter.intent = Intent::Create;
        assert_eq!(send_on(&enter, None), Reason::RoomExists);
    }
}
