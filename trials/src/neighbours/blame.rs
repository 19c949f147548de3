//! Whether the server told the one at fault, and its operator.

use anyhow::Result;

use super::{Testbed, witnesses};
use crate::lab::clients::Endings;
use crate::lab::{Server, Size};

pub const FULL: &str = "full";
pub const OVER_SHARE: &str = "over_share";
const ROOM_CLOSED: &str = "room_closed";

/// Every warning of a room or an address that takes too much has these words.
const LOG_WORDS: &str = "its share";

/// What the abusers have been told.
#[derive(Default)]
pub struct Told {
    pub endings: Endings,
    pub of_room_throttle: bool,
    pub of_relay_cap: bool,
}

impl From<Endings> for Told {
    fn from(endings: Endings) -> Self {
        Self { endings, ..Self::default() }
    }
}

impl Told {
    pub fn is_anything(&self) -> bool {
        self.of_room_throttle || self.of_relay_cap || !self.endings.is_empty()
    }

    /// Checks that they were told of a throttle, or given one of the `reasons`, and that nobody got a reason that
    /// hides the cause. Whatever they were told must be counted, and the log must name one of the `culprits`.
    pub fn judge(&self, testbed: &mut Testbed, reasons: &[&str], culprits: &[&str]) -> Result<()> {
        let Self { endings, .. } = self;
        let given: Vec<&str> = reasons.iter().copied().filter(|reason| endings.count(reason) > 0).collect();
        let throttles = [("room_throttles", self.of_room_throttle), ("relay_throttles", self.of_relay_cap)];
        let throttles: Vec<&str> =
            throttles.iter().filter(|(_, is_told)| *is_told).map(|(name, _)| *name).collect();

        let has_text = endings.count(OVER_SHARE) == 0 || !endings.text(OVER_SHARE).is_empty();
        // The guests of a relay's host that is closed get `room_closed`.
        let is_clear = has_text && endings.are_all_among(&[reasons, &[ROOM_CLOSED]].concat());
        let is_told = !given.is_empty() || !throttles.is_empty();
        let seen = format!("of {throttles:?}; refused or closed: {endings}");
        testbed.verdict.check("those at fault are told why", is_told && is_clear, seen);

        let page = testbed.server.metrics()?;
        let ends = given.iter().map(|reason| (reason, page.ended_as(reason)));
        for (what, count) in
            ends.chain(throttles.iter().map(|name| (name, page.get(&format!("link_{name}_total")))))
        {
            let count = count?;
            testbed.verdict.check(format!("it is counted: {what}"), count > 0.0, count);
        }
        // To be full is no fault of a room's.
        if given == [FULL] && throttles.is_empty() { Ok(()) } else { check_logged(testbed, culprits) }
    }
}

fn warnings(server: &mut Server) -> Result<Vec<String>> {
    let is_warning = |line: &&str| line.contains("WARN") && line.contains(LOG_WORDS);
    Ok(server.log.read()?.lines().filter(is_warning).map(Into::into).collect())
}

fn check_logged(testbed: &mut Testbed, culprits: &[&str]) -> Result<()> {
    let warnings = warnings(&mut testbed.server)?;
    let naming = warnings.iter().find(|line| culprits.iter().any(|culprit| line.contains(culprit)));
    let seen = naming.or(warnings.first()).map_or("no warning", String::as_str);
    match testbed.size {
        Size::Full => testbed.verdict.check(
            format!("it is logged, naming {}", culprits.join(" or ")),
            naming.is_some(),
            seen,
        ),
        // Warnings are rationed, and on a busy machine a witness may be slowed first.
        Size::Small => testbed.verdict.check("it is logged", !warnings.is_empty(), seen),
    }
    testbed.verdict.note("such warnings", warnings.len());
    Ok(())
}

pub fn check_witnesses_are_not_blamed(testbed: &mut Testbed) -> Result<()> {
    let naming = warnings(&mut testbed.server)?.into_iter().find(|line| line.contains(witnesses::ROOMS));
    testbed.verdict.check("no warning blames a witness", naming.is_none(), naming.unwrap_or_default());
    Ok(())
}
