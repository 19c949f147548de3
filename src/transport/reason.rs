//! Why a connection was refused, or has ended.

use std::borrow::Cow;

/// The longest text that a [`Reason`] carries to the other end.
pub(super) const MAX_TEXT: usize = 255;

/// A kick or a refusal must not fail for its wording, so a long text is shortened, and ends in `…` to show it.
pub(crate) fn shorten(text: &str) -> Cow<'_, str> {
    if text.len() <= MAX_TEXT {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(MAX_TEXT - '…'.len_utf8())]).into()
}

/// Why a connection was refused, or has ended. Its text comes from the other end, so is shown quoted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum Reason {
    #[error("the client left")]
    Left,
    #[error("the server and the client speak different versions of Link; update the older one")]
    WrongVersion,
    #[error("the server or the room is full")]
    Full,
    #[error("the server needs a valid token for this room: {0:?}")]
    BadToken(String),
    #[error("the server does not serve this game")]
    WrongGame,
    #[error("the server does not serve this version of the game")]
    WrongGameVersion,
    #[error("kicked: {0:?}")]
    Kicked(String),
    #[error("one end was too slow to take or finish its messages")]
    TooSlow,
    #[error("one end sent faster than the other allows")]
    TooFast,
    #[error("the connection timed out")]
    TimedOut,
    #[error("the server is shutting down")]
    ShuttingDown,
    #[error("the server restarted")]
    ServerRestarted,
    #[error("there is no such room")]
    NoSuchRoom,
    #[error("a room of that name exists already")]
    RoomExists,
    #[error("the password is wrong")]
    WrongPassword,
    #[error("the room is locked")]
    Locked,
    #[error("the room refused: {0:?}")]
    Refused(String),
    #[error("the room has closed")]
    RoomClosed,
    #[error("the room's code failed on the server")]
    RoomFailed,
    #[error("the same player has connected again")]
    Replaced,
    #[error("another member has that id")]
    IdTaken,
    #[error("too many connections, new rooms or failed attempts from this address; try again later")]
    RateLimited,
    #[error("one end broke the protocol")]
    ProtocolViolation,
    #[error(
        "the server did not answer; check its address, and that UDP reaches it, or on WebSocket, its certificate"
    )]
    NoAnswer,
    #[error("the server's key is not the pinned one")]
    WrongKey,
    #[error("the server's name could not be looked up; check its spelling")]
    UnknownHost,
    #[error("the network path's MTU is too small: {0:?}")]
    PathMtu(String),
    #[error("the room or the address took more than its share of the server: {0:?}")]
    OverShare(String),
    #[error("the name server did not answer; check the network connection")]
    LookupFailed,
    #[error("the seat is no longer held; join again")]
    SeatLost,
    #[error("banned: {0:?}")]
    Banned(String),
    #[error("the server cannot do that just now: {0:?}")]
    Unavailable(String),
    #[error("the client was sent on to another room or server, and did not get there: {0:?}")]
    SentOn(String),
    /// A reason from a later release, with its number and text.
    #[error("reason {0}: {1:?}")]
    Other(u8, String),
}

type Row = (&'static str, fn(String) -> Reason);

/// Each reason's label, in the order of its number on the wire.
const TABLE: [Row; 33] = [
    ("left", |_| Reason::Left),
    ("wrong_version", |_| Reason::WrongVersion),
    ("full", |_| Reason::Full),
    ("bad_token", Reason::BadToken),
    ("wrong_game", |_| Reason::WrongGame),
    ("wrong_game_version", |_| Reason::WrongGameVersion),
    ("kicked", Reason::Kicked),
    ("too_slow", |_| Reason::TooSlow),
    ("too_fast", |_| Reason::TooFast),
    ("timed_out", |_| Reason::TimedOut),
    ("shutting_down", |_| Reason::ShuttingDown),
    ("server_restarted", |_| Reason::ServerRestarted),
    ("no_such_room", |_| Reason::NoSuchRoom),
    ("room_exists", |_| Reason::RoomExists),
    ("wrong_password", |_| Reason::WrongPassword),
    ("locked", |_| Reason::Locked),
    ("refused", Reason::Refused),
    ("room_closed", |_| Reason::RoomClosed),
    ("room_failed", |_| Reason::RoomFailed),
    ("replaced", |_| Reason::Replaced),
    ("id_taken", |_| Reason::IdTaken),
    ("rate_limited", |_| Reason::RateLimited),
    ("protocol_violation", |_| Reason::ProtocolViolation),
    ("no_answer", |_| Reason::NoAnswer),
    ("wrong_key", |_| Reason::WrongKey),
    ("unknown_host", |_| Reason::UnknownHost),
    ("path_mtu", Reason::PathMtu),
    ("over_share", Reason::OverShare),
    ("lookup_failed", |_| Reason::LookupFailed),
    ("seat_lost", |_| Reason::SeatLost),
    ("banned", Reason::Banned),
    ("unavailable", Reason::Unavailable),
    ("sent_on", Reason::SentOn),
];

impl Reason {
    /// How many labels there are, `other` included.
    pub(crate) const KINDS: usize = TABLE.len() + 1;

    /// The reason with this number on the wire. Those that carry no text ignore `text`.
    pub fn from_code(code: u8, text: &str) -> Self {
        match TABLE.get(usize::from(code)) {
            Some((_, make)) => make(text.into()),
            None => Self::Other(code, text.into()),
        }
    }

    /// Its number on the wire, which never changes.
    pub fn code(&self) -> u8 {
        if let Self::Other(code, _) = self {
            return *code;
        }
        let is_same =
            |(_, make): &Row| std::mem::discriminant(&make(String::new())) == std::mem::discriminant(self);
        TABLE.iter().position(is_same).expect("every reason is in the table") as u8
    }

    /// Its name in metrics and reports, such as `too_slow`.
    pub fn label(&self) -> &'static str {
        TABLE.get(usize::from(self.code())).map_or("other", |(label, _)| label)
    }

    /// The text that it carries, of which the other end gets up to 255 bytes. A longer one arrives ending in `…`.
    pub fn text(&self) -> &str {
        match self {
            Self::BadToken(text)
            | Self::Kicked(text)
            | Self::Refused(text)
            | Self::PathMtu(text)
            | Self::OverShare(text)
            | Self::Banned(text)
            | Self::Unavailable(text)
            | Self::SentOn(text)
            | Self::Other(_, text) => text,
            _ => "",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_reads_back() {
        for code in 0..=255 {
            assert_eq!(Reason::from_code(code, "why").code(), code);
        }
    }

    #[test]
    fn a_long_text_is_visibly_shortened_between_characters_and_shown_on_one_line() {
        assert_eq!(shorten(&"é".repeat(200)), "é".repeat(126) + "…");
        assert_eq!(shorten(&"x".repeat(255)), "x".repeat(255));
        assert_eq!(Reason::Kicked("a\nb".into()).to_string(), r#"kicked: "a\nb""#);
    }
}
