//! A request to join, and how far it has come. It may have to wait, and is then tried again from the start.

use std::sync::Arc;
use std::time::Instant;

use super::directory::{self, Answer, NameClaim};
use super::lobby::{self, Page};
use super::token::Grant;
use crate::transport::Reason;
use crate::transport::server::{NameHold, RequestedRoom};
use crate::transport::wire::enter::Enter;

/// Whether a request that was not refused has had its answer.
#[derive(PartialEq)]
pub enum Progress {
    Answered,
    /// It is made again when its wait is over.
    Waiting,
}

/// What a client's token allows, on a server that asks for one, or why it allows nothing.
pub type Identity = Result<Option<Arc<Grant>>, Reason>;

pub struct JoinRequest {
    pub enter: Enter,
    pub identity: Option<Identity>,
    pub requested_room: RequestedRoom,
    /// When to try again, if it waits for a time.
    pub retry_time: Option<Instant>,
    /// It has been given a time at which to open a room, and has waited for that.
    pub has_passed_limit: bool,
    /// It has been kept waiting once, since its address has guessed too often.
    pub has_been_put_off: bool,
    /// The same player's earlier seat in the room has been emptied for it.
    pub is_replacement: bool,
    /// When it first asked for the name of a room that it had opened before.
    pub claiming_since: Option<Instant>,
    /// When it first waited for someone else's claim to the room's name.
    pub awaiting_claim_since: Option<Instant>,
    /// The join code that has been drawn for its room.
    pub code: Option<(String, NameHold)>,
    pub page: Option<Page>,
    /// When quick play first looked for a room for it.
    pub seeking_since: Option<Instant>,
    /// For quick play, the right to open a room.
    pub opening_permit: Option<OpeningPermit>,
    /// In a fleet, the name that it has been granted.
    pub claim: Option<NameClaim>,
    query: DirectoryQuery,
}

/// Each ends as it is dropped.
pub enum OpeningPermit {
    OnThisServer { _permit: lobby::OpeningPermit },
    InTheFleet { _permit: directory::OpeningPermit },
}

/// A question to a fleet's directory.
enum DirectoryQuery {
    None,
    Asked { give_up: Instant },
    Answered(Answer),
}

impl JoinRequest {
    pub fn new(enter: Enter, requested_room: RequestedRoom) -> Self {
        Self {
            enter,
            identity: None,
            requested_room,
            retry_time: None,
            has_passed_limit: false,
            has_been_put_off: false,
            is_replacement: false,
            claiming_since: None,
            awaiting_claim_since: None,
            code: None,
            page: None,
            seeking_since: None,
            opening_permit: None,
            claim: None,
            query: DirectoryQuery::None,
        }
    }

    pub fn wait_until(&mut self, time: Instant) -> Progress {
        self.retry_time = Some(time);
        Progress::Waiting
    }

    /// Whether a question to the directory is under way, or its answer has yet to be taken.
    pub fn has_asked(&self) -> bool {
        !matches!(self.query, DirectoryQuery::None)
    }

    /// Gives the directory's answer if that has come. Otherwise it calls `ask` unless it has already, and must wait.
    pub fn consult(
        &mut self,
        now: Instant,
        ask: impl FnOnce(&Enter) -> Result<(), Reason>,
    ) -> Result<Option<Answer>, Reason> {
        let give_up = match std::mem::replace(&mut self.query, DirectoryQuery::None) {
            DirectoryQuery::Answered(Answer::Unavailable(cause)) => {
                return Err(Reason::Unavailable(cause.into()));
            }
            DirectoryQuery::Answered(answer) => return Ok(Some(answer)),
            DirectoryQuery::Asked { give_up } if give_up <= now => {
                return Err(Reason::Unavailable(
                    "the fleet's directory is busy, or has just started; try again".into(),
                ));
            }
            DirectoryQuery::Asked { give_up } => give_up,
            DirectoryQuery::None => ask(&self.enter).map(|()| now + directory::PATIENCE)?,
        };
        (self.query, self.retry_time) = (DirectoryQuery::Asked { give_up }, Some(give_up));
        Ok(None)
    }

    pub fn give_answer(&mut self, answer: Answer) {
        (self.query, self.retry_time) = (DirectoryQuery::Answered(answer), None);
    }
}
