//! What an object can have.

use std::fmt::Debug;

use glam::DVec3;

use super::parts::{Part, PartMut};

/// A set of optional components. [`components!`](crate::components) implements it, and nothing else may.
pub trait Components: Clone + Debug + Default + PartialEq + Send + 'static {
    /// Whether any is kept from clients.
    #[doc(hidden)]
    const HAS_SERVER_ONLY: bool;

    /// Moves every integrable on.
    fn integrate(&mut self, seconds: f64);

    /// The value of the first vector or body that it has. Bounds and views go by this.
    fn position(&self) -> Option<DVec3>;

    #[doc(hidden)]
    fn is_finite(&self) -> bool;
    #[doc(hidden)]
    fn parts(&self) -> impl Iterator<Item = Part<'_>>;
    #[doc(hidden)]
    fn parts_mut(&mut self) -> impl Iterator<Item = PartMut<'_>>;
    /// Writes everything, exactly.
    #[doc(hidden)]
    fn save(&self, out: &mut Vec<u8>);
    #[doc(hidden)]
    fn load(bytes: &mut &[u8]) -> Option<Self>;
    /// Writes what clients may know, apart from motion.
    #[doc(hidden)]
    fn describe(&self, out: &mut Vec<u8>);
    #[doc(hidden)]
    fn from_description(bytes: &mut &[u8]) -> Option<Self>;
}

/// Declares a game's components, as a struct with a public `Option` for each. Set one to add the component to
/// an object, and clear it to remove it.
///
/// `integrable` ones are [`Integrable`](crate::world::Integrable). The others are any
/// [`Data`](crate::world::Data): `shared` ones reach clients exactly, and `server` ones never do. Any
/// section may be left out.
///
/// ```
/// use nodestrike::world::{Body, Scalar, components};
///
/// components! {
///     pub struct Parts {
///         integrable { body: Body, fuel: Scalar }
///         shared { name: String }
///         server { cargo: u32 }
///     }
/// }
/// let beacon = Parts { body: Some(Body::default()), ..Parts::default() };
/// ```
#[macro_export]
macro_rules! components {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident { $(shared $shared:tt)? $(server $secret:tt)? }) => {
        $crate::components! {
            $(#[$meta])*
            $visibility struct $name { integrable {} $(shared $shared)? $(server $secret)? }
        }
    };
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident {
            integrable { $($(#[$moving_meta:meta])* $moving:ident: $Moving:ty),* $(,)? }
            $(shared { $($(#[$shared_meta:meta])* $shared:ident: $Shared:ty),* $(,)? })?
            $(server { $($(#[$secret_meta:meta])* $secret:ident: $Secret:ty),* $(,)? })?
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        $visibility struct $name {
            $($(#[$moving_meta])* pub $moving: Option<$Moving>,)*
            $($($(#[$shared_meta])* pub $shared: Option<$Shared>,)*)?
            $($($(#[$secret_meta])* pub $secret: Option<$Secret>,)*)?
        }

        #[allow(unused_variables, unused_imports)]
        const _: () = {
            use $crate::world::expansion::{Part, PartMut, Replicated, put, take};

            impl $crate::world::Components for $name {
                const HAS_SERVER_ONLY: bool = !<[&str]>::is_empty(&[$($(stringify!($secret)),*)?]);

                fn integrate(&mut self, seconds: f64) {
                    $(if let Some(it) = &mut self.$moving {
                        $crate::world::Integrable::integrate(it, seconds);
                    })*
                }

                fn position(&self) -> Option<$crate::world::DVec3> {
                    None$(.or(self.$moving.as_ref().and_then(Replicated::position)))*
                }

                fn is_finite(&self) -> bool {
                    true $(&& self.$moving.as_ref().is_none_or(Replicated::is_finite))*
                }

                fn parts(&self) -> impl Iterator<Item = Part<'_>> {
                    ::std::iter::empty()$(.chain(self.$moving.iter().flat_map(Replicated::parts)))*
                }

                fn parts_mut(&mut self) -> impl Iterator<Item = PartMut<'_>> {
                    ::std::iter::empty()$(.chain(self.$moving.iter_mut().flat_map(Replicated::parts_mut)))*
                }

                fn save(&self, out: &mut Vec<u8>) {
                    $(put(out, &self.$moving);)*
                    $($(put(out, &self.$shared);)*)?
                    $($(put(out, &self.$secret);)*)?
                }

                fn load(bytes: &mut &[u8]) -> Option<Self> {
                    Some(Self {
                        $($moving: take(bytes)?,)*
                        $($($shared: take(bytes)?,)*)?
                        $($($secret: take(bytes)?,)*)?
                    })
                }

                fn describe(&self, out: &mut Vec<u8>) {
                    $(put(out, &self.$moving.as_ref().map(Replicated::shape));)*
                    $($(put(out, &self.$shared);)*)?
                }

                fn from_description(bytes: &mut &[u8]) -> Option<Self> {
                    Some(Self {
                        $($moving: take::<Option<_>>(bytes)?.map(<$Moving as Replicated>::from_shape),)*
                        $($($shared: take(bytes)?,)*)?
                        $($($secret: None,)*)?
                    })
                }
            }
        };
    };
}
