//! Closing a peer that the game has taken away from `multiplayer` without closing it.
//!
//! Games that were written for ENet leave a match with `multiplayer_peer = null`, and often keep the peer in a variable.
//! ENet's then times out, since nothing polls it. Ours has a thread, and would stay in its room for ever.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use godot::classes::MultiplayerPeer;
use godot::prelude::*;

use super::scene;
use crate::classes::frame_hook::FrameHook;

/// ENet's shortest timeout.
const PATIENCE: Duration = Duration::from_secs(5);

/// A longer frame counts as this, so that a scene load or a breakpoint closes nothing.
const LONGEST_FRAME: Duration = Duration::from_millis(100);

pub struct AbandonmentWatch {
    /// The hook cannot ask the peer, which another thread may be calling.
    was_polled: Arc<AtomicBool>,
    _hook: FrameHook,
}

impl AbandonmentWatch {
    /// `None` without a scene tree.
    pub fn start(peer: &Gd<MultiplayerPeer>) -> Option<Self> {
        let was_polled = Arc::new(AtomicBool::new(true));
        let (flag, mut was_assigned) = (was_polled.clone(), false);
        let (mut last_frame, mut alone_for) = (Instant::now(), Duration::ZERO);
        let hook = FrameHook::new(peer, move |mut peer| {
            let frame = std::mem::replace(&mut last_frame, Instant::now()).elapsed().min(LONGEST_FRAME);
            let is_assigned = || scene::multiplayer_of(&peer.clone().upcast()).is_some();
            was_assigned = was_assigned || is_assigned();
            let is_alone = !flag.swap(false, Relaxed) && was_assigned && !is_assigned();
            alone_for = if is_alone { alone_for + frame } else { Duration::ZERO };
            if alone_for >= PATIENCE {
                peer.close();
            }
        });
        Some(Self { was_polled, _hook: hook.ok()? })
    }

    pub fn note_poll(&self) {
        self.was_polled.store(true, Relaxed);
    }
}
