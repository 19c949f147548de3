//! Holds the manual to its word: its links lead somewhere, and its commands work.

#[cfg(all(target_os = "linux", feature = "web", feature = "fleet"))]
mod commands;
mod links;
#[cfg(all(target_os = "linux", feature = "web", feature = "fleet"))]
mod script;

use std::path::Path;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(page: &Path) -> String {
    std::fs::read_to_string(page).unwrap_or_else(|error| panic!("cannot read {}: {error}", page.display()))
}
