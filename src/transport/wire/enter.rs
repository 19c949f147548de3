//! A client's first message, which says where it is going.

use super::{Reader, Writer};
use crate::transport::name::RoomKey;
use crate::transport::{Filter, MemberId, Properties, name};

const CAN_CHANGE_SERVER: u8 = 1;
const WILL_ASK_AGAIN: u8 = 2;

/// After so many rooms have refused a client, quick play opens one for it.
pub const MOST_REFUSALS: usize = 3;

/// The longest Enter, with room for a later release's fields.
pub const MAX_ENTER: usize = 4096;

/// What the longest Enter has room for.
pub const MAX_SILENT_SERVER: usize = 48;

/// The longest token.
pub const MAX_TOKEN: usize = 1000;

/// The longest payload of a join.
pub const MAX_JOIN_PAYLOAD: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Join,
    Create,
    JoinOrCreate,
    List,
    /// The ticket's seat, or nothing.
    Return,
    /// The best public room that passes the filter, or a new one. With a name, the one that the server has chosen.
    QuickPlay,
}

/// The part of a ticket that the server checks.
pub type Secret = [u8; 16];

/// The client's first message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enter {
    pub intent: Intent,
    pub game: String,
    pub version: String,
    pub room: String,
    /// The member id that it would like, or 0. For a list, how many rooms to skip. For a return, see
    /// [`SAME_CLIENT`](Self::SAME_CLIENT).
    pub number: u32,
    pub token: String,
    pub payload: Vec<u8>,
    /// The room's name as the player spelt it, where folding changed more than ASCII case. Otherwise empty.
    pub spelling: String,
    /// For a list, the name of the last room seen, which takes the place of `number`. Otherwise empty.
    pub after: String,
    pub ticket: Option<Secret>,
    pub search: Search,
}

/// How a client finds its room. A client of release 0.1 sends none of this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Search {
    /// Whether it can be sent on to another server.
    pub can_change_server: bool,
    /// Whether it goes on waiting, if there is no such room.
    pub will_ask_again: bool,
    /// How often it has been sent on.
    pub hops: u8,
    /// For a room that it opens.
    pub properties: Properties,
    pub filter: Filter,
    /// The rooms that quick play has chosen in vain.
    pub refused_by: Vec<String>,
    /// The start of the address that it was last sent on to, if that did not answer.
    pub silent_server: String,
    /// Whether it came over WebSocket, and so can be sent only to a web address. The server sets it: it is never on the wire.
    pub is_web: bool,
}

impl Search {
    fn read(from: &mut Reader) -> Option<Self> {
        if from.0.is_empty() {
            return Some(Self::default());
        }
        let flags = from.u8()?;
        Some(Self {
            can_change_server: flags & CAN_CHANGE_SERVER != 0,
            will_ask_again: flags & WILL_ASK_AGAIN != 0,
            hops: from.u8()?,
            properties: Properties::read(from)?,
            filter: Filter::read(from)?,
            refused_by: (0..from.u8()?).map(|_| from.text().map(String::from)).collect::<Option<_>>()?,
            silent_server: later(from, Reader::text).into(),
            is_web: false,
        })
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let out = &mut bytes;
        out.u8(u8::from(self.can_change_server) * CAN_CHANGE_SERVER
            + u8::from(self.will_ask_again) * WILL_ASK_AGAIN)
            .u8(self.hops);
        self.properties.write(out);
        self.filter.write(out);
        out.u8(self.refused_by.len() as u8);
        self.refused_by.iter().for_each(|room| _ = out.text(room));
        if !self.silent_server.is_empty() {
            out.text(&self.silent_server);
        }
        bytes
    }
}

impl Enter {
    /// As a return's number: only if the seat's last connection had this one's client id. A client that reconnects
    /// by itself thus never takes the seat from a later copy of the game.
    pub const SAME_CLIENT: u32 = 1;

    /// With every other field empty.
    pub fn new(intent: Intent, game: &str, version: &str, room: &str) -> Self {
        Self {
            intent,
            game: game.into(),
            version: version.into(),
            room: room.into(),
            number: 0,
            token: String::new(),
            payload: Vec::new(),
            spelling: String::new(),
            after: String::new(),
            ticket: None,
            search: Search::default(),
        }
    }

    /// Turns names as they were typed into names as they go on the wire.
    pub fn fold_names(&mut self) {
        (self.game, self.version) = (name::trim(&self.game).into(), name::trim(&self.version).into());
        // Quick play's room is the server's own word.
        if !self.spelling.is_empty() || self.intent == Intent::QuickPlay {
            return;
        }
        let (typed, folded) = (name::trim(&self.room).to_owned(), name::fold(&self.room));
        // The wire's own rule ignores ASCII case, so most names go as they were typed.
        if folded.eq_ignore_ascii_case(&typed) {
            self.room = typed;
        } else {
            self.room = folded;
            self.spelling = if name::is_valid(&typed) { typed } else { String::new() };
        }
    }

    pub fn key(&self) -> RoomKey {
        RoomKey::new(&self.game, &self.version, &self.room)
    }

    /// What to call a room that this creates. A spelling of any other name is ignored, or a room could be listed
    /// under a name that leads elsewhere.
    pub fn display_name(&self) -> &str {
        let is_same =
            !self.spelling.is_empty() && name::fold(&self.spelling).eq_ignore_ascii_case(&self.room);
        if is_same { &self.spelling } else { &self.room }
    }

    pub fn check(&self) -> Result<(), &'static str> {
        let needs_room = matches!(self.intent, Intent::Join | Intent::JoinOrCreate | Intent::Return);
        let names = [&self.game, &self.version, &self.room, &self.spelling, &self.after];
        Err(match self {
            _ if !self.spelling.is_empty() && self.room.len() > name::MAX_NAME => {
                "a room's name has at most 64 bytes, and this one has more once its case and ligatures are folded"
            }
            _ if !names.iter().all(|text| name::is_valid(text)) => name::RULE,
            _ if self.game.is_empty() => "the game needs a name",
            _ if needs_room && self.room.is_empty() => "joining needs a room's name or its join code",
            _ if self.token.len() > MAX_TOKEN => "a token has at most 1,000 bytes",
            _ if self.payload.len() > MAX_JOIN_PAYLOAD => "a join payload has at most 1,024 bytes",
            _ if self.intent != Intent::List && self.number > MemberId::MAX.0 => "a member id is below 2^31",
            _ => return self.check_search(),
        })
    }

    fn check_search(&self) -> Result<(), &'static str> {
        let Search { properties, filter, refused_by, silent_server, .. } = &self.search;
        if silent_server.len() > MAX_SILENT_SERVER || !name::is_valid(silent_server) {
            return Err("a silent server is named in at most 48 bytes");
        }
        filter.check()?;
        properties.check().map_err(|error| error.0)?;
        if self.intent == Intent::QuickPlay && !self.after.is_empty() {
            return Err("only a list has pages");
        }
        if refused_by.len() > MOST_REFUSALS || !refused_by.iter().all(|room| name::is_valid(room)) {
            return Err("quick play passes over at most 3 rooms");
        }
        match self.intent {
            Intent::QuickPlay => {
                let all = filter.properties_for_new_room(properties);
                all.check().map_err(|_| "a room has at most 8 properties, with those that its filter names")
            }
            Intent::List => Ok(()),
            _ if *filter != Filter::new() => Err("only a list or quick play has a filter"),
            _ => Ok(()),
        }
    }

    /// Whether a server of release 0.1 would get it wrong.
    pub fn needs_lobbies(&self) -> bool {
        let Search { properties, filter, .. } = &self.search;
        self.intent == Intent::QuickPlay || !properties.is_empty() || *filter != Filter::new()
    }

    pub(super) fn read(from: &mut Reader) -> Option<Self> {
        use Intent::*;
        Some(Self {
            intent: *[Join, Create, JoinOrCreate, List, Return, QuickPlay].get(usize::from(from.u8()?))?,
            game: from.text()?.into(),
            version: from.text()?.into(),
            room: from.text()?.into(),
            number: from.u32()?,
            token: from.text()?.into(),
            payload: from.bytes()?.into(),
            spelling: later(from, Reader::text).into(),
            after: later(from, Reader::text).into(),
            ticket: later(from, Reader::bytes).try_into().ok(),
            search: Search::read(&mut Reader(later(from, Reader::bytes)))?,
        })
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.u8(self.intent as u8).text(&self.game).text(&self.version).text(&self.room);
        out.u32(self.number).text(&self.token).bytes(&self.payload);
        let has_search = self.search != Search::default();
        if has_search || self.ticket.is_some() || !self.spelling.is_empty() || !self.after.is_empty() {
            out.text(&self.spelling).text(&self.after);
        }
        if has_search || self.ticket.is_some() {
            out.bytes(self.ticket.as_ref().map_or(&[], |secret| secret));
        }
        if has_search {
            out.bytes(&self.search.encode());
        }
    }
}

/// A field that a client may leave out, along with all that follow it.
fn later<'a, T: Default>(from: &mut Reader<'a>, read: fn(&mut Reader<'a>) -> Option<T>) -> T {
    let field = read(from);
    if field.is_none() {
        from.0 = &[];
    }
    field.unwrap_or_default()
}
