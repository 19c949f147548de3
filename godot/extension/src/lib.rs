//! The Godot addon's classes, around NodeStrike's Rust client.
//!
//! Only `classes`, `web_socket` and the entry point know of the engine.
//!
//! | Module | Job |
//! | --- | --- |
//! | `classes` | What scripts see |
//! | `dialer`, `project_server` | Check a script's options, and complete them from the project's settings |
//! | `connection` | Runs a client on a thread |
//! | `peer_state` | Makes a relay room behave as Godot's ENet peer does |
//! | `membership` | Feeds a peer's state from its connection, and replaces a connection that has ended |
//! | `room_search`, `outage` | Decide when to connect again: before a host has taken the peer, and after a server's restart |
//! | `host_ticket` | Gives a host that crashed its room's name back |
//! | `local_server`, `lan_search` | Run a relay inside the game, and find one |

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
mod room_search;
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
