//! Binds one `world::Game` to Godot. To bind your own, copy this package, and change what `client` steers
//! and what `object` shows.

mod client;
mod object;

// Godot loads a library only through an `unsafe impl`, which its macro repeats.
#[allow(unsafe_code)]
mod entry {
    use godot::prelude::*;

    struct ShipsDemo;

    // SAFETY: the library calls Godot only through the `godot` crate, on the thread that called it.
    #[gdextension]
    unsafe impl ExtensionLibrary for ShipsDemo {}
}
