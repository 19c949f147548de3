//! A client's WebSocket, for the bots and the tests. A game brings its engine's.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use mio::net::TcpStream;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use tungstenite::handshake::client::ClientHandshake;
use tungstenite::handshake::{HandshakeError, MidHandshake};
use tungstenite::protocol::{Role, WebSocketConfig};

use super::codec::{Codec, Incoming};
use crate::client::{SocketState, WebAddress, WebRoute, WebSocket};

/// The certificate authorities that a client believes.
#[derive(Clone)]
pub struct Trust(Arc<ClientConfig>);

impl Trust {
    /// Any that cannot be read is left out.
    pub fn new(authorities: impl IntoIterator<Item = CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities);
        #[allow(deprecated, reason = "the other provider is a long build in C, and Link has `ring` already")]
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().expect("`ring` has them");
        Self(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
    }

    /// Each socket blocks to look its host up, and tries the next of its addresses.
    pub fn route(self, address: WebAddress) -> WebRoute {
        let mut turn = 0;
        let open = move |address: &WebAddress| -> Box<dyn WebSocket> {
            let found =
                Vec::from_iter((&*address.host, address.port).to_socket_addrs().into_iter().flatten());
            turn += 1;
            let server = found.get((turn - 1) % found.len().max(1)).ok_or(ErrorKind::NotFound.into());
            let socket = server.and_then(|&server| ClientSocket::connect(server, address, &self));
            Box::new(socket.unwrap_or_else(|cause| ClientSocket(Stage::Closed(cause.to_string()))))
        };
        WebRoute::new(address, Box::new(open))
    }
}

/// It is as fit for edge-triggered readiness as for being polled blindly.
pub struct ClientSocket(Stage);

enum Stage {
    Connecting(Box<Wire>, String),
    Shaking(Box<MidHandshake<ClientHandshake<Wire>>>),
    Open(TcpStream, Box<Codec>),
    /// With the cause.
    Closed(String),
}

impl ClientSocket {
    /// Starts to connect to `server`, which is one of `address`'s.
    pub fn connect(server: SocketAddr, address: &WebAddress, trust: &Trust) -> io::Result<Self> {
        let start_tls = || {
            let name = ServerName::try_from(address.host.clone()).map_err(io::Error::other)?;
            ClientConnection::new(trust.0.clone(), name).map_err(io::Error::other)
        };
        let wire =
            Wire { tls: address.is_secure.then(start_tls).transpose()?, stream: TcpStream::connect(server)? };
        Ok(Self(Stage::Connecting(Box::new(wire), address.to_string())))
    }

    /// For a poller to watch, before the first poll.
    pub fn stream(&mut self) -> Option<&mut TcpStream> {
        if let Stage::Connecting(wire, _) = &mut self.0 { Some(&mut wire.stream) } else { None }
    }

    /// Why it has closed.
    pub fn failure(&self) -> Option<&str> {
        if let Stage::Closed(cause) = &self.0 { Some(cause) } else { None }
    }

    fn go_on_opening(stage: Stage) -> Stage {
        let outcome = match stage {
            Stage::Connecting(wire, url) => match wire.stream.take_error() {
                Ok(Some(cause)) | Err(cause) => return Stage::Closed(cause.to_string()),
                Ok(None) if wire.stream.peer_addr().is_err() => return Stage::Connecting(wire, url),
                Ok(None) => {
                    let _broken_if_it_fails = wire.stream.set_nodelay(true);
                    let config = WebSocketConfig::default().read_buffer_size(0);
                    tungstenite::client::client_with_config(url, *wire, Some(config))
                }
            },
            Stage::Shaking(handshake) => handshake.handshake(),
            done => return done,
        };
        match outcome {
            // The server says nothing until it is greeted, so no frame is left behind.
            Ok((socket, _)) => {
                let (Wire { stream, tls }, mut codec) = (socket.into_inner(), Codec::new(Role::Client));
                tls.into_iter().for_each(|tls| codec.add_tls(tls.into()));
                Stage::Open(stream, Box::new(codec))
            }
            Err(HandshakeError::Interrupted(handshake)) => Stage::Shaking(Box::new(handshake)),
            Err(HandshakeError::Failure(cause)) => Stage::Closed(cause.to_string()),
        }
    }
}

impl WebSocket for ClientSocket {
    fn poll(&mut self, take: &mut dyn FnMut(&[u8])) -> SocketState {
        if matches!(self.0, Stage::Connecting(..) | Stage::Shaking(_)) {
            self.0 = Self::go_on_opening(std::mem::replace(&mut self.0, Stage::Closed(String::new())));
        }
        let mut buffer = [0; 4096];
        while let Stage::Open(stream, codec) = &mut self.0 {
            let len = match stream.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                outcome => outcome.unwrap_or(0),
            };
            let take_packets = |incoming: Incoming| {
                if let Incoming::Packet(packet) = incoming {
                    take(packet);
                }
            };
            if len == 0 || codec.receive(&buffer[..len], take_packets).is_err() {
                self.0 = Stage::Closed("the socket has closed".into());
            }
        }
        match self.0 {
            Stage::Connecting(..) | Stage::Shaking(_) => SocketState::Opening,
            Stage::Open(..) => SocketState::Open,
            Stage::Closed(_) => SocketState::Closed,
        }
    }

    fn send(&mut self, packet: &[u8]) {
        if let Stage::Open(_, codec) = &mut self.0 {
            codec.send(packet);
        }
    }

    fn flush(&mut self) {
        if let Stage::Open(stream, codec) = &mut self.0
            && codec.has_unsent()
            && codec.flush(stream).is_err()
        {
            self.0 = Stage::Closed("the socket has closed".into());
        }
    }
}

/// A socket during its handshakes.
struct Wire {
    stream: TcpStream,
    tls: Option<ClientConnection>,
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(tls) => rustls::Stream::new(tls, &mut self.stream).read(buffer),
            None => self.stream.read(buffer),
        }
    }
}

impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(tls) => rustls::Stream::new(tls, &mut self.stream).write(bytes),
            None => self.stream.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.tls.as_mut().map_or(Ok(()), |tls| rustls::Stream::new(tls, &mut self.stream).flush())
    }
}
