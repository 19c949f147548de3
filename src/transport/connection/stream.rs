//! A connection on a WebSocket.
//!
//! TCP resends what is lost, so here a packet is lost only with its socket. But TCP would also let seconds of data pile
//! up in buffers, where nothing can overtake it or drop it as stale. So packets are still acknowledged, and the same
//! congestion control keeps the rest in the connection's own queues.

use std::time::Duration;

use super::receive::{Authentic, Heard};
use super::{Carrier, Connection, DATAGRAM_RATE, Role, Violation};
use crate::primitives::time::{Moment, Span};
use crate::transport::message::CONTROL_CHANNEL;
use crate::transport::payload::{Payload, Pool};
use crate::transport::wire::packet::{ConnectionId, Datagram, HandshakeTerms, Header};
use crate::transport::wire::web::WebHeader;
use crate::transport::wire::{Cursor, widen};
use crate::transport::{Delivery, Message, Reason};

/// A client can size its buffers by this, and a socket that is not read holds no more.
const MOST_IN_FLIGHT: usize = 240_000;

/// No handshake has timed the path.
const FIRST_ROUND_TRIP: Span = Span::from_millis(50);

pub struct WebCarrier {
    has_socket: bool,
    /// An acknowledgement covers all earlier packets, so after one that must not have it, none does.
    has_stopped_acknowledging: bool,
}

impl Connection {
    /// It has a socket to begin with. `remote` is the other end's id.
    pub fn on_stream(now: Moment, role: Role, remote: ConnectionId, timeout: Duration) -> Self {
        let terms = HandshakeTerms {
            features: HandshakeTerms::RECONNECT | HandshakeTerms::LOBBIES,
            timeout,
            datagram_rate: DATAGRAM_RATE,
        };
        let stream = WebCarrier { has_socket: true, has_stopped_acknowledging: false };
        let mut connection = Self::with_carrier(now, role, Carrier::WebCarrier(stream), remote, terms);
        connection.history.congestion.limit_window(MOST_IN_FLIGHT);
        connection.meet_path(now, FIRST_ROUND_TRIP);
        connection
    }

    pub fn is_on_web(&self) -> bool {
        matches!(self.carrier, Carrier::WebCarrier(_))
    }

    pub(super) fn lacks_socket(&self) -> bool {
        matches!(self.carrier, Carrier::WebCarrier(WebCarrier { has_socket: false, .. }))
    }

    /// For the Enter that came in a Hello.
    pub fn receive_enter(&mut self, payload: Payload) {
        self.inbox.grant.start(payload.len()).expect("the window is empty");
        self.inbox.grant.forgotten();
        let delivery = Delivery::ReliableOrdered;
        self.inbox.deliver(Message { channel: CONTROL_CHANNEL, delivery, has_receipt: false, payload });
    }

    /// Takes a Data packet. If it breaks the rules, the connection closes.
    pub fn receive_from_stream(
        &mut self,
        now: Moment,
        header: WebHeader,
        frames: &[u8],
        pool: &mut Pool,
    ) -> Heard {
        let number = widen(header.number, u32::BITS, self.acks.newest_seen());
        match self.number_sent(header.newest) {
            Some(newest) if number > self.acks.newest_seen() => {
                self.receive(now, &Authentic::from_stream(number, newest, header.delay, frames), pool)
            }
            _ => {
                self.accuse(now, Violation::BadNumber);
                Heard::default()
            }
        }
    }

    /// The packet that has these low bits, unless this end has yet to send it.
    fn number_sent(&self, low_bits: u32) -> Option<u64> {
        let next = self.history.next_number();
        Some(widen(low_bits, u32::BITS, next)).filter(|&number| number < next)
    }

    /// Whether a packet is acknowledged, given whether its own messages allow that.
    pub(super) fn may_acknowledge(&mut self, now: Moment, has_kept_messages: bool) -> bool {
        let Carrier::WebCarrier(stream) = &mut self.carrier else { return has_kept_messages };
        stream.has_stopped_acknowledging |= !has_kept_messages;
        let may = !stream.has_stopped_acknowledging;
        // An open connection refuses a message only when the application has left a megabyte untaken.
        if !may && self.is_open() {
            self.abort(now, Reason::TooSlow);
        }
        may
    }

    /// Puts the header before frames that were written where a datagram has them. Returns the packet's length.
    pub(super) fn finish_stream_packet(
        &self,
        now: Moment,
        frames_len: usize,
        packet: &mut Datagram,
    ) -> usize {
        let (number, delay) = (self.history.next_number() as u32, Some(self.acks.delay(now)));
        WebHeader { number, newest: self.newest_received(), delay }.write(&mut Cursor::new(packet));
        packet.copy_within(Header::LEN..Header::LEN + frames_len, WebHeader::LEN);
        WebHeader::LEN + frames_len
    }

    /// What to tell the other end, so that it sends the rest again.
    pub fn newest_received(&self) -> u32 {
        self.acks.newest_acknowledged() as u32
    }

    /// It sends nothing until it is resumed, and times out as after any silence.
    pub fn lose_socket(&mut self) {
        if let Carrier::WebCarrier(stream) = &mut self.carrier {
            stream.has_socket = false;
            self.acks.sent();
        }
    }

    /// Goes on with a new socket. The other end has had the packets up to `newest`, and the rest are lost.
    pub fn resume(&mut self, now: Moment, newest: u32) {
        let Carrier::WebCarrier(stream) = &mut self.carrier else { return };
        stream.has_socket = true;
        let Some(newest) = self.number_sent(newest) else { return self.accuse(now, Violation::BadNumber) };
        self.take_stream_acknowledgement(now, newest);
        self.lose_all_in_flight();
        self.reliable_out.put_resends_in_order();
        self.meet_path(now, self.round_trip());
        self.ping(now);
    }
}
