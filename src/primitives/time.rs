//! Times as whole nanoseconds, for the code that runs for every datagram.
//!
//! An `Instant` or a `Duration` takes 16 bytes, and adding to an `Instant` is a call. A connection holds some fifty
//! of them, and works out a dozen deadlines for each datagram. These take 8 bytes, and one instruction.
//!
//! They convert to and from the standard types exactly, within a century. All their arithmetic saturates.

use std::num::NonZero;
use std::ops::{Add, AddAssign, Div, Mul, Sub, SubAssign};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Any instant would do, since only differences are ever used.
static REFERENCE: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Leaves over a century for instants before the reference.
const AT_REFERENCE: Moment = Moment(NonZero::new(1 << 62).unwrap());

/// An [`Instant`]. It is never zero, so that an `Option` of it is no larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(NonZero<u64>);

/// A [`Duration`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(u64);

impl Span {
    pub const ZERO: Self = Self(0);

    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    pub const fn from_micros(micros: u64) -> Self {
        Self(micros.saturating_mul(1000))
    }

    pub const fn from_millis(millis: u64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    pub const fn from_secs(seconds: u64) -> Self {
        Self(seconds.saturating_mul(1_000_000_000))
    }

    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub fn mul_f64(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as u64)
    }

    pub fn is_zero(self) -> bool {
        self.0 == 0
    }

    pub fn abs_diff(self, other: Self) -> Self {
        Self(self.0.abs_diff(other.0))
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self::from_secs(duration.as_secs()) + Self(duration.subsec_nanos().into())
    }
}

impl From<Span> for Duration {
    fn from(span: Span) -> Self {
        Self::from_nanos(span.0)
    }
}

impl From<Instant> for Moment {
    fn from(instant: Instant) -> Self {
        match instant.checked_duration_since(*REFERENCE) {
            Some(after) => AT_REFERENCE + after.into(),
            None => AT_REFERENCE - Span::from(*REFERENCE - instant),
        }
    }
}

impl From<Moment> for Instant {
    fn from(moment: Moment) -> Self {
        if moment >= AT_REFERENCE {
            *REFERENCE + Duration::from(moment - AT_REFERENCE)
        } else {
            *REFERENCE - Duration::from(AT_REFERENCE - moment)
        }
    }
}

impl Add<Span> for Moment {
    type Output = Self;

    fn add(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl AddAssign<Span> for Moment {
    fn add_assign(&mut self, span: Span) {
        *self = *self + span;
    }
}

impl Sub<Span> for Moment {
    type Output = Self;

    fn sub(self, span: Span) -> Self {
        Self(NonZero::new(self.0.get().saturating_sub(span.0)).unwrap_or(NonZero::<u64>::MIN))
    }
}

impl Sub for Moment {
    type Output = Span;

    fn sub(self, earlier: Self) -> Span {
        Span(self.0.get().saturating_sub(earlier.0.get()))
    }
}

impl Add for Span {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Span {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl SubAssign for Span {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Mul<u32> for Span {
    type Output = Self;

    fn mul(self, factor: u32) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }
}

impl Mul<Span> for u32 {
    type Output = Span;

    fn mul(self, span: Span) -> Span {
        span * self
    }
}

impl Div<u32> for Span {
    type Output = Self;

    fn div(self, divisor: u32) -> Self {
        Self(self.0 / u64::from(divisor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instants_on_either_side_of_the_reference_keep_their_order_and_come_back_exactly() {
        let (odd, year) = (Duration::new(1, 999_999_999), Duration::from_secs(365 * 86_400));
        let instants = [*REFERENCE - odd, *REFERENCE, *REFERENCE + odd, *REFERENCE + 90 * year + odd];
        for earlier in instants {
            assert_eq!(Instant::from(Moment::from(earlier)), earlier);
            for later in instants {
                assert_eq!(Duration::from(Moment::from(later) - Moment::from(earlier)), later - earlier);
            }
        }
    }

    #[test]
    fn extremes_saturate() {
        let longest = Span::from(Duration::MAX);
        assert_eq!([longest + longest, longest * 2, Span::ZERO - longest], [longest, longest, Span::ZERO]);
        assert!(AT_REFERENCE - longest < AT_REFERENCE && AT_REFERENCE < AT_REFERENCE + longest);
    }
}
