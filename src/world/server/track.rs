//! What the server knows of one client's copy of one object, which has a *slot* on the wire.
//! A large room has a million of these, so they are small.

use std::num::NonZeroU64;

use crate::link::Fate;
use crate::world::Step;

/// A revision's step, or one of the two below.
#[derive(Clone, Copy, PartialEq)]
pub struct HeldRevision(pub Step);

impl HeldRevision {
    /// Nothing is published at step 0.
    pub const NOTHING: Self = Self(0);
    /// The last word on it was lost, or may have been.
    const UNKNOWN: Self = Self(Step::MAX);
}

/// When news goes again, though it has not changed and is not known to be lost.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Never,
    /// In the next tick, if there is room. That is for a lossy path.
    Once,
    /// In every tick, so that a loss costs no round trip. That is for news that was lost once already, and for
    /// what the player steers, since prediction starts from it.
    UntilAcknowledged,
}

/// A slot that is in the client's view, or that it may still hold.
#[derive(Clone, Copy)]
pub struct Track {
    pub slot: u32,
    /// It grows for as long as there is news.
    pub priority: f32,
    /// The ticks for which there has been.
    pub waited: u32,
    pub repeat: Repeat,
    pub is_chosen: bool,
    /// What it will hold if all that is under way arrives, and what it should.
    pub sent: HeldRevision,
    pub wanted: HeldRevision,
    acknowledged: HeldRevision,
    /// The number of the last datagram that spoke of it, while that has no fate.
    awaited: Option<NonZeroU64>,
    /// An earlier datagram's revision is no baseline, since a removal came after it.
    valid_from: u64,
}

impl Track {
    pub fn new(slot: u32, valid_from: u64) -> Self {
        Self {
            slot,
            priority: 0.0,
            waited: 0,
            repeat: Repeat::Never,
            is_chosen: false,
            sent: HeldRevision::NOTHING,
            wanted: HeldRevision::NOTHING,
            acknowledged: HeldRevision::NOTHING,
            awaited: None,
            valid_from,
        }
    }

    pub fn baseline(&self) -> Option<Step> {
        (self.acknowledged != HeldRevision::NOTHING).then_some(self.acknowledged.0)
    }

    pub fn is_removal(&self) -> bool {
        self.wanted == HeldRevision::NOTHING
    }

    pub fn has_news(&self) -> bool {
        self.sent != self.wanted || self.repeat != Repeat::Never
    }

    /// Whether the client is known to hold nothing, as it should.
    pub fn is_finished(&self) -> bool {
        self.is_removal() && !self.has_news() && self.awaited.is_none()
    }

    pub fn note_sent(&mut self, datagram: NonZeroU64, is_lossy: bool) {
        if self.repeat != Repeat::UntilAcknowledged {
            self.repeat = if is_lossy && self.sent != self.wanted { Repeat::Once } else { Repeat::Never };
        }
        if self.is_removal() && self.sent != self.wanted {
            (self.acknowledged, self.valid_from) = (HeldRevision::NOTHING, datagram.get());
        }
        (self.sent, self.awaited) = (self.wanted, Some(datagram));
        (self.priority, self.waited, self.is_chosen) = (0.0, 0, false);
    }

    /// Takes the fate of a datagram that would have left the client with `holding`.
    pub fn learn(&mut self, datagram: NonZeroU64, holding: HeldRevision, fate: Fate) {
        let was_last_word = self.awaited.take_if(|awaited| *awaited == datagram).is_some();
        match fate {
            Fate::Lost if was_last_word => {
                (self.sent, self.repeat) = (HeldRevision::UNKNOWN, Repeat::UntilAcknowledged)
            }
            Fate::Acknowledged if datagram.get() >= self.valid_from => {
                self.acknowledged = HeldRevision(self.acknowledged.0.max(holding.0));
                // What becomes of any repeats no longer matters.
                if holding == self.sent {
                    (self.repeat, self.awaited) = (Repeat::Never, None);
                }
            }
            _ => {}
        }
    }
}
