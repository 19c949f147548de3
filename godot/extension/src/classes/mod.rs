//! The classes that scripts see. Their doc comments are the editor's help.
//!
//! A signal's handler may call anything, so no class is borrowed while it emits. Integers come as `i64`,
//! since a narrower type would panic on a script's mistake.

mod client;
mod common;
mod filter;
mod frame_hook;
mod list_requests;
mod peer;
pub mod project_settings;
mod properties;

use std::path::PathBuf;
use std::time::Duration;

use godot::classes::Os;
use godot::global::Error;
use godot::prelude::*;
use nodestrike::link::Reason;

use crate::dialer::Dialer;
use crate::failure::{BadCall, Failure};

// A script may call from any thread. `godot` then locks the object, but does not check that its state can move.
const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<(Dialer, crate::membership::Membership, peer::TransferSettings)>();
};

/// Gives a call's outcome to the script. A refusal is also printed, and kept for `get_failure_reason`.
fn report(dialer: &mut Dialer, call: &str, outcome: Result<(), BadCall>) -> Error {
    let Err(bad) = outcome else { return Error::OK };
    godot_error!("NodeStrike cannot {call}: {}.", bad.text());
    dialer.failure = (&bad).into();
    match bad {
        BadCall::Argument(_) => Error::ERR_INVALID_PARAMETER,
        BadCall::AlreadyConnected | BadCall::NotHost => Error::ERR_ALREADY_IN_USE,
        BadCall::NotConnected => Error::ERR_UNCONFIGURED,
        BadCall::QueueFull | BadCall::TooManyListings => Error::ERR_BUSY,
        BadCall::System(_) => Error::ERR_CANT_CREATE,
    }
}

/// Prints a failure if nothing is connected to the signal that tells of it, so that none is silent.
fn print_if_unheard(object: &Gd<Object>, signal: &str, server: &str, failure: &Failure) {
    if !is_routine(failure) && object.get_signal_connection_list(signal).is_empty() {
        let hints = [
            (Reason::NoAnswer, " Start a server there, or use host_local, which needs none."),
            (Reason::WrongKey, " Check server_key, or the project setting nodestrike/server/key."),
            (
                Reason::WrongGameVersion,
                " A peer's `game`, by default the project's name, must match the host's.",
            ),
        ];
        let hint =
            hints.iter().find(|(reason, _)| failure.code == i64::from(reason.code())).map_or("", |it| it.1);
        godot_error!(
            "NodeStrike failed at {server}: {}.{hint} Connect the signal `{signal}` to handle this.",
            failure.reason
        );
    }
}

/// Being sent away by the host or the room is a part of playing.
fn is_routine(failure: &Failure) -> bool {
    [Reason::RoomClosed, Reason::Kicked(String::new())].iter().any(|it| failure.code == i64::from(it.code()))
}

fn failure_arguments(failure: &Failure) -> Vec<Variant> {
    vec![failure.code.to_variant(), text(&failure.reason).to_variant()]
}

/// Sets a property that counts only as a connection starts. While there is one, a new value is refused.
fn set_while_closed<T: PartialEq>(dialer: &mut Dialer, name: &str, property: &mut T, value: T) {
    if dialer.connection.is_some() && *property != value {
        report(dialer, &format!("set {name}"), Err(BadCall::AlreadyConnected));
    } else {
        *property = value;
    }
}

/// Where hosts keep their tickets: `user://nodestrike`.
fn ticket_folder() -> PathBuf {
    PathBuf::from(Os::singleton().get_user_data_dir().to_string()).join("nodestrike")
}

fn seconds_left(left: Option<Duration>) -> Variant {
    left.map_or(f64::INFINITY, |left| left.as_secs_f64()).to_variant()
}

/// Godot's strings cannot hold a NUL, which another machine's may.
fn text(foreign: &str) -> GString {
    GString::from(&foreign.replace('\0', "\u{fffd}"))
}
