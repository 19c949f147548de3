//! `NodeStrikePeer`: what the engine asks of every `MultiplayerPeer`.

use std::time::Instant;

use godot::classes::IMultiplayerPeerExtension;
use godot::classes::multiplayer_peer::{ConnectionStatus, TransferMode};
use godot::global::Error;
use godot::prelude::*;
use nodestrike::games::relay::HOST;
use nodestrike::link::{MemberId, Reason};

use super::abandonment::AbandonmentWatch;
use super::{NodeStrikePeer, scene, signals};
use crate::classes::{print_if_unheard, report};
use crate::failure::Failure;
use crate::membership::Membership;
use crate::peer_state::wire::{LONGEST_PACKET, Mode};
use crate::peer_state::{Notice, Packet};

/// What the engine sets on a peer before it sends a packet, and `refuse_new_connections`.
#[derive(Default)]
pub struct TransferSettings {
    target: i32,
    channel: i32,
    mode: Mode,
    pub is_refusing: bool,
}

/// The `godot` crate moves a `gd_self` method out of the trait, which still requires a `poll`. The macro hides this one from it.
macro_rules! placeholder_poll {
    () => {
        fn poll(&mut self) {}
    };
}

#[godot_api]
impl IMultiplayerPeerExtension for NodeStrikePeer {
    placeholder_poll!();

    #[func(gd_self)]
    fn poll(mut this: Gd<Self>) {
        this.bind_mut().start_poll();
        if Self::announce_notices(&mut this) && this.bind().needs_review() {
            Self::review_absences(&mut this);
            Self::announce_notices(&mut this);
        }
    }

    fn close(&mut self) {
        self.dialer.close();
        (self.membership, self.transfer.is_refusing) = (None, false);
        self.end_quick_play();
        self.end_local();
        self.abandonment = None;
    }

    fn disconnect_peer(&mut self, id: i32, is_forced: bool) {
        let id = MemberId(id as u32);
        let outcome = self.with_membership(|it, _| it.peer_state.disconnect(id, is_forced));
        if report(&mut self.dialer, "disconnect a peer", outcome) == Error::OK && is_forced && id == HOST {
            self.close();
        }
    }

    fn put_packet_script(&mut self, bytes: PackedByteArray) -> Error {
        let TransferSettings { target, channel, mode, .. } = self.transfer;
        let outcome =
            self.with_membership(|it, _| it.peer_state.send(target, channel, mode, bytes.as_slice()));
        report(&mut self.dialer, "send a packet", outcome)
    }

    fn get_packet_script(&mut self) -> PackedByteArray {
        let packet = self.membership.as_mut().and_then(|it| it.peer_state.inbox.pop());
        packet.map(|packet| packet.bytes.into()).unwrap_or_default()
    }

    fn get_available_packet_count(&self) -> i32 {
        self.peer_state().map_or(0, |peer_state| peer_state.inbox.len() as i32)
    }

    fn get_packet_peer(&self) -> i32 {
        self.next_packet().map_or(1, |packet| packet.sender.0 as i32)
    }

    fn get_packet_channel(&self) -> i32 {
        self.next_packet().map_or(0, |packet| packet.channel.into())
    }

    fn get_packet_mode(&self) -> TransferMode {
        transfer_mode(self.next_packet().map_or(Mode::Reliable, |packet| packet.mode))
    }

    fn get_max_packet_size(&self) -> i32 {
        LONGEST_PACKET as i32
    }

    fn set_target_peer(&mut self, id: i32) {
        self.transfer.target = id;
    }

    fn set_transfer_channel(&mut self, channel: i32) {
        self.transfer.channel = channel;
    }

    fn get_transfer_channel(&self) -> i32 {
        self.transfer.channel
    }

    fn set_transfer_mode(&mut self, mode: TransferMode) {
        self.transfer.mode = match mode {
            TransferMode::UNRELIABLE => Mode::Unreliable,
            TransferMode::UNRELIABLE_ORDERED => Mode::UnreliableOrdered,
            _ => Mode::Reliable,
        };
    }

    fn get_transfer_mode(&self) -> TransferMode {
        transfer_mode(self.transfer.mode)
    }

    fn set_refuse_new_connections(&mut self, is_refusing: bool) {
        self.transfer.is_refusing = is_refusing;
        if let Some(membership) = &mut self.membership {
            membership.peer_state.set_refusing(is_refusing);
            membership.flush(&mut self.dialer);
        }
    }

    fn is_refusing_new_connections(&self) -> bool {
        self.transfer.is_refusing
    }

    fn is_server(&self) -> bool {
        self.get_unique_id() == 1
    }

    fn is_server_relay_supported(&self) -> bool {
        self.membership.is_some()
    }

    fn get_unique_id(&self) -> i32 {
        self.peer_state().map_or(0, |peer_state| peer_state.id.0 as i32)
    }

    fn get_connection_status(&self) -> ConnectionStatus {
        match self.peer_state() {
            None => ConnectionStatus::DISCONNECTED,
            Some(peer_state) if peer_state.is_connected() => ConnectionStatus::CONNECTED,
            Some(_) => ConnectionStatus::CONNECTING,
        }
    }
}

impl NodeStrikePeer {
    fn start_poll(&mut self) {
        self.approve_successors();
        if let Some(membership) = &mut self.membership {
            let now = Instant::now();
            membership.start_poll(&mut self.dialer, now, self.frames.has_frame_passed(now));
            match &self.abandonment {
                Some(watch) => watch.note_poll(),
                None => self.abandonment = AbandonmentWatch::start(&self.to_gd().upcast()),
            }
        }
    }

    /// The relay cannot see the game's `auth_callback`, and would give the match to a guest that has not passed it.
    pub(super) fn approve_successors(&mut self) {
        if self.membership.as_ref().is_some_and(Membership::may_be_succeeded)
            && let Some(multiplayer) = scene::multiplayer_of(&self.to_gd().upcast())
            && multiplayer.get_auth_callback().is_valid()
            && let Some(membership) = &mut self.membership
        {
            membership.approve_successors(scene::peers(&multiplayer));
        }
    }

    /// Returns whether the poll may go on. After an end it may not, though a handler may have connected again.
    fn announce_notices(this: &mut Gd<Self>) -> bool {
        loop {
            let Some((notice, hosted)) = this.bind_mut().next_notice() else { return true };
            let has_ended = matches!(notice, Notice::Ended(_));
            let peer = &mut this.clone().upcast();
            // A host whose room had opened prints its failure in any case.
            if hosted.is_none() && matches!(&notice, Notice::Ended(reason) if *reason != Reason::Left) {
                let (server, failure) = this.bind().dialer.last_failure();
                print_if_unheard(peer, "failed", &server, &failure);
            }
            signals::announce(peer, notice, hosted);
            if has_ended {
                return false;
            }
        }
    }

    /// Also gives the name of the room that the peer hosts, for a notice that is printed.
    fn next_notice(&mut self) -> Option<(Notice, Option<String>)> {
        let membership = self.membership.as_mut()?;
        let notice = membership.next_notice(&mut self.dialer)?;
        let peer_state = &membership.peer_state;
        let hosted = (peer_state.id == HOST && !peer_state.room.is_empty()).then(|| peer_state.room.clone());
        match &notice {
            Notice::HostChanged(change) => self.adopt(change.settings.as_ref()),
            Notice::Ended(Reason::Left) => self.close(),
            Notice::Ended(reason) => {
                self.close();
                self.dialer.failure = Failure::from(reason);
            }
            _ => {}
        }
        Some((notice, hosted))
    }

    fn needs_review(&self) -> bool {
        self.peer_state().is_some_and(|peer_state| peer_state.absences().needs_review())
    }

    fn review_absences(this: &mut Gd<Self>) {
        let multiplayer = scene::multiplayer_of(&this.clone().upcast());
        let do_guests_meet = multiplayer.as_ref().is_some_and(|it| it.is_server_relay_enabled());
        let peers = multiplayer.as_ref().map(scene::peers);
        _ = this.bind_mut().with_membership(|it, _| {
            it.peer_state
                .review_absences(peers.unwrap_or_else(|| it.peer_state.roster().ids()), do_guests_meet);
            Ok(())
        });
    }

    fn next_packet(&self) -> Option<&Packet> {
        self.peer_state()?.inbox.first()
    }
}

fn transfer_mode(mode: Mode) -> TransferMode {
    match mode {
        Mode::Unreliable => TransferMode::UNRELIABLE,
        Mode::UnreliableOrdered => TransferMode::UNRELIABLE_ORDERED,
        Mode::Reliable => TransferMode::RELIABLE,
    }
}
