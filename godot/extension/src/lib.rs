//! The Godot addon's classes, around NodeStrike's Rust client.
//!
//! Only `classes`, `web_socket` and the entry point know of the engine. `connection` runs a client on a thread,
//! `peer_state` makes a relay room behave as Godot's ENet peer does, and `dialer` checks what scripts pass.
//! `membership` joins the three for a peer. `search` paces its attempts until a room has taken it, and `outage` those
//! after a server's restart. `host_ticket` brings a room's name back to its host. `local_server` runs a relay inside
//! the game, which `lan_search` finds.

mod address;
mod classes;
mod connection;
mod dialer;
mod failure;
mod host_ticket;
mod lan_search;
mod local_server;
mod membership;
mod outage;
mod peer_state;
mod project_server;
mod search;
mod web_socket;

// Godot loads a library only through an `unsafe impl`, which its macro repeats.
#[allow(unsafe_code)]
mod entry {
    use godot::classes::Os;
    use godot::prelude::*;

    struct NodeStrike;

    // SAFETY: the library calls Godot only through the `godot` crate. Only `web_socket` does so from another thread.
    #[gdextension]
    unsafe impl ExtensionLibrary for NodeStrike {
        fn on_stage_init(stage: InitStage) {
            // The editor and exports share one library, so `godot` would warn players that it holds documentation.
            if stage == InitStage::Core {
                const VARIABLE: &str = "GDRUST_SUPPRESSED_WARNINGS";
                let others = Os::singleton().get_environment(VARIABLE);
                Os::singleton().set_environment(VARIABLE, &format!("RegisterDocsInExport,{others}"));
            }
            if stage == InitStage::Scene {
                crate::classes::project_settings::register();
            }
        }

        fn on_stage_deinit(stage: InitStage) {
            if stage == InitStage::Scene {
                crate::connection::end_all_threads();
                crate::local_server::stop_all();
            }
        }
    }
}
