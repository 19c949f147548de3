//! Finding out whether datagrams that bypass the kernel's stack reach a client.
//!
//! They miss the host's NAT, so behind DNAT they would come from the wrong address, and be ignored. A client must not
//! notice, so its datagrams take the socket until it has acknowledged a ping that did not. They return to the socket
//! whenever it stops answering.

use crate::datagram::Egress;
use crate::primitives::time::{Moment, Span};

const TRIAL_INTERVAL: Span = Span::from_secs(1);

#[derive(Clone, Copy)]
pub enum Bypass {
    /// The server has only its socket, so every way is the same.
    Absent,
    Unproven {
        next_trial: Moment,
    },
    Proven,
}

impl Bypass {
    pub fn egress(self) -> Egress {
        if matches!(self, Self::Unproven { .. }) { Egress::Socket } else { Egress::Fastest }
    }

    pub fn doubt(&mut self, now: Moment) {
        if matches!(self, Self::Proven) {
            *self = Self::Unproven { next_trial: now };
        }
    }

    /// Whether a ping is to go by the bypass now.
    pub fn take_trial(&mut self, now: Moment) -> bool {
        let is_due = matches!(*self, Self::Unproven { next_trial } if next_trial <= now);
        if is_due {
            *self = Self::Unproven { next_trial: now + TRIAL_INTERVAL };
        }
        is_due
    }
}
