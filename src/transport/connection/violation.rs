//! What was wrong, when a connection closes as `protocol_violation`. It goes to the other end as the CLOSE's text.

/// Which end broke the protocol, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    OtherEnd(Violation),
    /// So says the other end.
    ThisEnd(Violation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    BadFrame,
    LeavingNotAgreed,
    MessageBeforeWelcome,
    BadControlPiece,
    WindowOverrun,
    MismatchedPieces,
    BadControl,
    BadEnter,
    WrongRoom,
    BadNumber,
    /// The other end gave no text, or one that this build does not know.
    Unnamed,
}

const TEXTS: [(Violation, &str); 11] = [
    (Violation::BadFrame, "an unknown or ill-formed frame"),
    (Violation::LeavingNotAgreed, "LEAVING, though reconnecting was not agreed"),
    (Violation::MessageBeforeWelcome, "a message before it had been welcomed"),
    (
        Violation::BadControlPiece,
        "a control message that is not reliable and ordered, is too long, or is one too many",
    ),
    (Violation::WindowOverrun, "more in reliable messages than its window allows"),
    (Violation::MismatchedPieces, "pieces of one message that differ in channel, delivery or length"),
    (Violation::BadControl, "a control message that is ill-formed or out of turn"),
    (Violation::BadEnter, "an Enter with a field that is too long, or not valid"),
    (Violation::WrongRoom, "an Enter for another room than its Request named"),
    (Violation::BadNumber, "a packet whose number does not rise, or that acknowledges one not yet sent"),
    (Violation::Unnamed, "something that the protocol forbids"),
];

impl Violation {
    /// What was sent.
    pub fn text(self) -> &'static str {
        TEXTS.iter().find(|(violation, _)| *violation == self).expect("each is in the table").1
    }

    pub(super) fn from_text(text: &str) -> Self {
        TEXTS.iter().find(|(_, its)| *its == text).map_or(Self::Unnamed, |(violation, _)| *violation)
    }
}
