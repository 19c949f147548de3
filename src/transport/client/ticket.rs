//! What a client keeps so that it can take its seat back.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::transport::wire::enter::Secret;
use crate::transport::wire::{Reader, Writer};
use crate::transport::{MemberId, PublicKey, name};

/// A ticket's text starts with this, and then the format's version.
const TAG: &str = "nodestrike-ticket-";

/// Proof that a seat is this client's, good for as long as the seat lasts. Store it as text, and give it to
/// [`Join::ticket`](crate::link::Join::ticket) or [`Join::returning`](crate::link::Join::returning) after a restart.
///
/// Whoever has it can take the seat, so keep it as you would a token. A client shows it only to a server that has
/// the key of the one that issued it. On WebSocket no key is proved, so there a ticket goes only to the host name at which it
/// was issued.
#[derive(Clone, PartialEq, Eq)]
pub struct Ticket {
    secret: Secret,
    issuer: PublicKey,
    member: MemberId,
    /// The game, its version and the room.
    names: [String; 3],
    /// The host that the client dialled, or nothing if that was over UDP.
    web_host: String,
}

/// Why some text is not a [`Ticket`]. It never repeats the text, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TicketError(&'static str);

impl Ticket {
    pub(super) fn new(secret: Secret, issuer: PublicKey, member: MemberId, names: [String; 3]) -> Self {
        Self { secret, issuer, member, names, web_host: String::new() }
    }

    pub(super) fn issued_on_web(self, host: &str) -> Self {
        Self { web_host: host.into(), ..self }
    }

    pub(super) fn web_host(&self) -> &str {
        &self.web_host
    }

    /// The seat's id.
    pub fn member(&self) -> MemberId {
        self.member
    }

    /// The room's name or join code.
    pub fn room(&self) -> &str {
        &self.names[2]
    }

    pub(super) fn names(&self) -> [&str; 3] {
        self.names.each_ref().map(String::as_str)
    }

    pub(super) fn secret(&self) -> Secret {
        self.secret
    }

    pub(super) fn issuer(&self) -> PublicKey {
        self.issuer
    }

    fn decode(text: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(text).ok()?;
        let from = &mut Reader(&bytes);
        let (secret, issuer, member) = (from.array()?, PublicKey(from.array()?), MemberId(from.u32()?));
        let mut name = || from.text().filter(|text| name::is_valid(text)).map(String::from);
        let names = [name()?, name()?, name()?];
        let web_host = if from.0.is_empty() { "" } else { from.text()? }.into();
        from.0.is_empty().then_some(Self { secret, issuer, member, names, web_host })
    }
}

/// One word, which needs no escaping in a file, a URL or a command.
impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = Vec::new();
        bytes.put(&self.secret).put(&self.issuer.0).u32(self.member.0);
        self.names.iter().for_each(|name| _ = bytes.text(name));
        if !self.web_host.is_empty() {
            bytes.text(&self.web_host);
        }
        write!(f, "{TAG}1.{}", URL_SAFE_NO_PAD.encode(bytes))
    }
}

impl FromStr for Ticket {
    type Err = TicketError;

    fn from_str(text: &str) -> Result<Self, TicketError> {
        let text = name::trim(name::trim(text).trim_matches(['"', '\'']));
        Err(TicketError(match text.strip_prefix(TAG).and_then(|rest| rest.split_once('.')) {
            Some(("1", body)) => {
                return Self::decode(body).ok_or(TicketError("the ticket is damaged or cut short"));
            }
            Some(_) => "the ticket is in a later release's format",
            None if text.is_empty() => "the ticket is empty",
            None => "that is not a ticket, which starts with nodestrike-ticket-1.",
        }))
    }
}

/// Leaves out the secret.
impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticket")
            .field("room", &self.room())
            .field("member", &self.member)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = "nodestrike-ticket-1.AQEBAQEBAQEBAQEBAQEBAQICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICBwAAAARjaGF0ATEGw4ljb2xl";

    #[test]
    fn a_version_1_ticket_opens_however_it_was_saved() {
        let names = ["chat", "1", "École"].map(String::from);
        let ticket = Ticket::new([1; 16], PublicKey([2; 32]), MemberId(7), names);
        assert_eq!(ticket.to_string(), VERSION_1);
        for text in [VERSION_1.into(), format!("\u{feff}{VERSION_1}\r\n"), format!(" \"{VERSION_1}\"\n")] {
            assert_eq!(text.parse(), Ok(ticket.clone()));
        }
    }

    #[test]
    fn a_wrong_ticket_is_told_apart() {
        let cause = |text: &str| text.parse::<Ticket>().unwrap_err().to_string();
        assert!(cause(" ").contains("empty") && cause("eyJhbGciOi.x.y").contains("not a ticket"));
        assert!(cause(&VERSION_1.replace("-1.", "-2.")).contains("later release"));
        for len in TAG.len() + 2..VERSION_1.len() {
            assert!(cause(&VERSION_1[..len]).contains("cut short"), "{len}");
        }
    }
}
