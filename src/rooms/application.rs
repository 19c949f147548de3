//! A request to join, and how far it has come. It may have to wait, and is then tried again from the start.

use std::sync::Arc;
use std::time::Instant;

use super::directory::{self, Answer, NameClaim};
use super::lobby::{self, Page};
use super::token::Grant;
use crate::transport::Reason;
use crate::transport::server::{NameHold, Promise};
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

pub struct Application {
    pub enter: Enter,
    pub identity: Option<Identity>,
    pub promise: Promise,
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
    /// For quick play, leave to open a room.
    pub turn: Option<Turn>,
    /// In a fleet, the name that it has been granted.
    pub claim: Option<NameClaim>,
    inquiry: Inquiry,
}

/// Each ends as it is dropped.
pub enum Turn {
    OnThisServer { _turn: lobby::Turn },
    InTheFleet { _turn: directory::Turn },
}

/// A question to a fleet's directory.
enum Inquiry {
    None,
    Asked { give_up: Instant },
    Answered(Answer),
}

impl Application {
    pub fn new(enter: Enter, promise: Promise) -> Self {
        Self {
            enter,
            identity: None,
            promise,
            retry_time: None,
            has_passed_limit: false,
            has_been_put_off: false,
            is_replacement: false,
            claiming_since: None,
            awaiting_claim_since: None,
            code: None,
            page: None,
            seeking_since: None,
            turn: None,
            claim: None,
            inquiry: Inquiry::None,
        }
    }

    pub fn wait_until(&mut self, time: Instant) -> Progress {
        self.retry_time = Some(time);
        Progress::Waiting
    }

    /// Whether a question to the directory is under way, or its answer has yet to be taken.
    pub fn has_asked(&self) -> bool {
        !matches!(self.inquiry, Inquiry::None)
    }

    /// Gives the directory's answer if that has come. Otherwise it calls `ask` unless it has already, and must wait.
    pub fn consult(
        &mut self,
        now: Instant,
        ask: impl FnOnce(&Enter) -> Result<(), Reason>,
    ) -> Result<Option<Answer>, Reason> {
        let give_up = match std::mem::replace(&mut self.inquiry, Inquiry::None) {
            Inquiry::Answered(Answer::Unavailable(cause)) => return Err(Reason::Unavailable(cause.into())),
            Inquiry::Answered(answer) => return Ok(Some(answer)),
            Inquiry::Asked { give_up } if give_up <= now => {
                return Err(Reason::Unavailable(
                    "the fleet's directory is busy, or has just started; try again".into(),
                ));
            }
            Inquiry::Asked { give_up } => give_up,
            Inquiry::None => ask(&self.enter).map(|()| now + directory::PATIENCE)?,
        };
        (self.inquiry, self.retry_time) = (Inquiry::Asked { give_up }, Some(give_up));
        Ok(None)
    }

    pub fn give_answer(&mut self, answer: Answer) {
        (self.inquiry, self.retry_time) = (Inquiry::Answered(answer), None);
    }
}
