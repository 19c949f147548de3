//! Integrables as replication sees them: quantised, compared and nudged, whatever component holds them.

use glam::{DQuat, DVec3};

use super::{Body, Data, Frame, Orientation, Precision, Scalar, Settings, Vector};

/// Three quantised numbers of like size.
pub type Triple = [i64; 3];

/// Rounding three numbers to this share of the error allowed moves a point by at most 0.78 of that error.
const QUANTUM: f64 = 0.9;

/// A change in a Rodrigues parameter turns a rotation by at most this many times as much.
const RODRIGUES_GAIN: f64 = 4.0;

/// What replication needs of an integrable.
pub trait Replicated: Data {
    /// What does not change as it moves.
    type Shape: Data;
    /// Its limits and its frame.
    fn shape(&self) -> Self::Shape;
    /// At rest at the origin.
    fn from_shape(shape: Self::Shape) -> Self;
    /// Where it is, if it is a point.
    fn position(&self) -> Option<DVec3>;
    /// Whether its value has escaped infinity and NaN.
    fn is_finite(&self) -> bool;
    /// What it is made of.
    fn parts(&self) -> impl Iterator<Item = Part<'_>>;
    /// The same, in the same order.
    fn parts_mut(&mut self) -> impl Iterator<Item = PartMut<'_>>;
}

#[allow(missing_docs)]
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Scalar(&'a Scalar),
    Vector(&'a Vector),
    Orientation(&'a Orientation),
}

#[allow(missing_docs)]
pub enum PartMut<'a> {
    Scalar(&'a mut Scalar),
    Vector(&'a mut Vector),
    Orientation(&'a mut Orientation),
}

impl Part<'_> {
    fn precision(self, settings: &Settings) -> Precision {
        match self {
            Self::Scalar(_) => settings.scalars,
            Self::Vector(_) => settings.vectors,
            Self::Orientation(_) => settings.orientations,
        }
    }

    pub(super) fn rate(self) -> DVec3 {
        match self {
            Self::Scalar(scalar) => DVec3::X * scalar.rate,
            Self::Vector(vector) => vector.rate,
            Self::Orientation(orientation) => orientation.rate,
        }
    }

    /// The rate in the world's axes, which offsets and nudges are in.
    pub(super) fn world_rate(self) -> DVec3 {
        match self {
            Self::Orientation(orientation) => orientation.value * orientation.rate,
            _ => self.rate(),
        }
    }

    pub(super) fn acceleration(self) -> DVec3 {
        match self {
            Self::Scalar(scalar) => DVec3::X * scalar.acceleration,
            Self::Vector(vector) => vector.acceleration,
            Self::Orientation(orientation) => orientation.acceleration,
        }
    }

    /// The value, the rate and the acceleration.
    pub(super) fn quantise(self, settings: &Settings) -> [Triple; 3] {
        let value = match self {
            Self::Scalar(scalar) => DVec3::X * scalar.value,
            Self::Vector(vector) => vector.value,
            Self::Orientation(orientation) => to_rodrigues(orientation.value),
        };
        let Precision { error, rate, acceleration } = self.precision(settings);
        [(value, error * QUANTUM), (self.rate(), rate), (self.acceleration(), acceleration)]
            .map(|(numbers, unit)| (numbers / unit).round().to_array().map(|number| number as i64))
    }

    /// The nudge that would take `other`'s value to this one's.
    pub(super) fn offset_from(self, other: Self) -> DVec3 {
        match (self, other) {
            (Self::Scalar(to), Self::Scalar(from)) => DVec3::X * (to.value - from.value),
            (Self::Vector(to), Self::Vector(from)) => to.value - from.value,
            (Self::Orientation(to), Self::Orientation(from)) => {
                shortest(to.value * from.value.conjugate()).to_scaled_axis()
            }
            _ => DVec3::ZERO,
        }
    }

    /// Whether a client that has `other` needs no news. A new acceleration is news before it has had effect.
    pub(super) fn is_close_to(self, other: Self, settings: &Settings) -> bool {
        let precision = self.precision(settings);
        self.offset_from(other).length() <= precision.error
            && self.acceleration().distance(other.acceleration()) < precision.acceleration
    }
}

impl PartMut<'_> {
    pub(super) fn restore(self, triples: [Triple; 3], settings: &Settings) {
        let [value, rate, acceleration] = triples.map(|triple| DVec3::from(triple.map(|word| word as f64)));
        let scale =
            |by: Precision| (value * (by.error * QUANTUM), rate * by.rate, acceleration * by.acceleration);
        match self {
            Self::Scalar(scalar) => {
                let (value, rate, acceleration) = scale(settings.scalars);
                *scalar = Scalar { value: value.x, rate: rate.x, acceleration: acceleration.x };
            }
            Self::Vector(vector) => {
                (vector.value, vector.rate, vector.acceleration) = scale(settings.vectors)
            }
            Self::Orientation(orientation) => {
                let value;
                (value, orientation.rate, orientation.acceleration) = scale(settings.orientations);
                orientation.value = from_rodrigues(value);
            }
        }
    }

    pub(super) fn set_rate(&mut self, rate: DVec3) {
        match self {
            Self::Scalar(scalar) => scalar.rate = rate.x,
            Self::Vector(vector) => vector.rate = rate,
            Self::Orientation(orientation) => orientation.rate = rate,
        }
    }

    pub(super) fn nudge(self, offset: DVec3) {
        match self {
            Self::Scalar(scalar) => scalar.value += offset.x,
            Self::Vector(vector) => vector.value += offset,
            Self::Orientation(turning) => turning.value = DQuat::from_scaled_axis(offset) * turning.value,
        }
    }
}

fn shortest(rotation: DQuat) -> DQuat {
    if rotation.w < 0.0 { -rotation } else { rotation }
}

/// Modified Rodrigues parameters: three numbers that change smoothly, and need no trigonometry.
fn to_rodrigues(rotation: DQuat) -> DVec3 {
    let rotation = shortest(rotation);
    rotation.xyz() * (RODRIGUES_GAIN / (1.0 + rotation.w))
}

fn from_rodrigues(parameters: DVec3) -> DQuat {
    let parameters = parameters / RODRIGUES_GAIN;
    let square = parameters.length_squared();
    let axis = parameters * (2.0 / (1.0 + square));
    DQuat::from_xyzw(axis.x, axis.y, axis.z, (1.0 - square) / (1.0 + square))
}

/// Implements [`Replicated`] for an integrable that is one part.
macro_rules! single_part {
    ($kind:ident, $shape:ty, |$this:ident| $get:expr, |$from:pat_param| $make:expr, $position:expr) => {
        impl Replicated for $kind {
            type Shape = $shape;
            fn shape(&self) -> $shape {
                let $this = self;
                $get
            }
            fn from_shape($from: $shape) -> Self {
                $make
            }
            fn position(&self) -> Option<DVec3> {
                let $this = self;
                $position
            }
            fn is_finite(&self) -> bool {
                self.value.is_finite()
            }
            fn parts(&self) -> impl Iterator<Item = Part<'_>> {
                std::iter::once(Part::$kind(self))
            }
            fn parts_mut(&mut self) -> impl Iterator<Item = PartMut<'_>> {
                std::iter::once(PartMut::$kind(self))
            }
        }
    };
}

single_part!(Scalar, (), |_it| (), |()| Self::default(), None);
single_part!(
    Vector,
    Option<f64>,
    |it| it.max_rate,
    |max_rate| Self { max_rate, ..Self::default() },
    Some(it.value)
);
single_part!(
    Orientation,
    Option<f64>,
    |_it| _it.max_rate,
    |max_rate| Self { max_rate, ..Self::default() },
    None
);

impl Replicated for Body {
    type Shape = (Option<f64>, Option<f64>, Frame);

    fn shape(&self) -> Self::Shape {
        (self.position.shape(), self.orientation.shape(), self.frame)
    }

    fn from_shape((speed, spin, frame): Self::Shape) -> Self {
        Self { position: Vector::from_shape(speed), orientation: Orientation::from_shape(spin), frame }
    }

    fn position(&self) -> Option<DVec3> {
        Some(self.position.value)
    }

    fn is_finite(&self) -> bool {
        self.position.is_finite() && self.orientation.is_finite()
    }

    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.position.parts().chain(self.orientation.parts())
    }

    fn parts_mut(&mut self) -> impl Iterator<Item = PartMut<'_>> {
        self.position.parts_mut().chain(self.orientation.parts_mut())
    }
}
