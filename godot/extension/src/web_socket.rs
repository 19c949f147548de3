//! The engine's own WebSocket, for when UDP does not get through. So the library needs no TLS of its own.

use godot::classes::web_socket_peer::State;
use godot::classes::{TlsOptions, WebSocketPeer};
use godot::prelude::*;
use nodestrike::client::{SocketState, WebAddress, WebRoute, WebSocket};

/// Twice what either end has in flight, since Godot drops what does not fit.
const BUFFER_BYTES: i32 = 512 << 10;
const MOST_PACKETS: i32 = 32_768;

/// An engine object that a connection's thread may have.
struct Threaded<T: GodotClass>(Gd<T>);

impl Clone for Threaded<TlsOptions> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

#[allow(unsafe_code)]
// SAFETY: the engine counts references atomically. A `TlsOptions` cannot be changed, and a `WebSocketPeer` is known
// only to the one socket that made it, which calls it through `&mut`. Neither is in the scene tree.
unsafe impl<T: GodotClass> Send for Threaded<T> {}

#[allow(unsafe_code)]
// SAFETY: as for `Send`.
unsafe impl<T: GodotClass> Sync for Threaded<T> {}

/// Which certificates a socket accepts. By default, those that the engine does.
#[derive(Clone, Default)]
pub struct Trust(Option<Threaded<TlsOptions>>);

impl Trust {
    pub fn new(options: Option<Gd<TlsOptions>>) -> Self {
        Self(options.map(Threaded))
    }

    pub fn is_for_a_server(&self) -> bool {
        self.0.as_ref().is_some_and(|options| options.0.is_server())
    }
}

pub fn route(address: WebAddress, Trust(options): Trust) -> WebRoute {
    let open = move |address: &WebAddress| -> Box<dyn WebSocket> {
        let mut peer = WebSocketPeer::new_gd();
        peer.set_inbound_buffer_size(BUFFER_BYTES);
        peer.set_outbound_buffer_size(BUFFER_BYTES);
        peer.set_max_queued_packets(MOST_PACKETS);
        // If this fails, the socket is closed, as polling finds.
        let options = options.as_ref().map(|options| &options.0);
        peer.connect_to_url_ex(&address.to_string()).tls_client_options(options).done();
        Box::new(Threaded(peer))
    };
    WebRoute::new(address, Box::new(open))
}

impl WebSocket for Threaded<WebSocketPeer> {
    fn poll(&mut self, take: &mut dyn FnMut(&[u8])) -> SocketState {
        self.0.poll();
        while self.0.get_available_packet_count() > 0 {
            take(self.0.get_packet().as_slice());
        }
        match self.0.get_ready_state() {
            State::CONNECTING => SocketState::Opening,
            State::OPEN => SocketState::Open,
            _ => SocketState::Closed,
        }
    }

    fn send(&mut self, packet: &[u8]) {
        // No packet may go missing from a stream. A new socket has it sent again.
        if self.0.get_ready_state() == State::OPEN
            && self.0.put_packet(&packet.into()) != godot::global::Error::OK
        {
            self.0.close_ex().code(-1).done();
        }
    }

    /// The engine writes as it is given packets, and as it is polled.
    fn flush(&mut self) {}
}
