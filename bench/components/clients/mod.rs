//! Classic clients of a server in memory.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use nodestrike::internal::Rig;
use nodestrike::internal::classic::{Downstream, PlayerId, Upstream};

pub const TICK: Duration = Duration::from_millis(50);

pub fn send(rig: &mut Rig, from: SocketAddr, message: Upstream) -> Option<Vec<u8>> {
    rig.send(from, message.encode(&mut [0; Upstream::MAX_LEN]))
}

pub fn join(rig: &mut Rig, number: u32) -> (SocketAddr, PlayerId) {
    // The port picks the slice, so scatter it as the kernel's hash would.
    let address =
        SocketAddr::from((Ipv4Addr::from_bits(number), (number.wrapping_mul(2_654_435_761) >> 16) as u16));
    let reply = send(rig, address, Upstream::Join).expect("JOIN is answered");
    let Ok(Downstream::Ack(id)) = Downstream::decode(&reply) else { panic!("JOIN was refused") };
    (address, id)
}
