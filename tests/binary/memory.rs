//! What the process keeps once its players have gone.

use crate::support::{Setup, nodestrike, stderr, wait_until};

#[test]
fn the_memory_of_closed_rooms_goes_back_to_the_system() {
    let server = Setup::ANY.start(&[]);
    let empty = server.process.kibibytes("VmRSS");

    let crowd = ["--game=nodes", "--clients=40", "--room-size=1", "--duration=1s"];
    let load = nodestrike(&["load", &server.address.to_string()]).args(crowd).output().unwrap();
    assert!(server.metric("nodestrike_joins_total") >= 40.0, "{}", stderr(&load));

    let halfway = empty.midpoint(server.process.kibibytes("VmHWM"));
    wait_until("most of the crowd's memory is released", || server.process.kibibytes("VmRSS") < halfway);
}
