//! A client's WebSocket, for the bots and the tests. A game brings its engine's.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;

use mio::event::Event;
use mio::net::TcpStream;
use mio::{Interest, Registry, Token};
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use tungstenite::handshake::client::ClientHandshake;
use tungstenite::handshake::{HandshakeError, MidHandshake};
use tungstenite::protocol::{Role, WebSocketConfig};

use super::codec::{Codec, Incoming};
use super::tls::pem;
use crate::client::{SocketState, WebAddress, WebRoute, WebSocket};

/// The certificate authorities that a client believes.
#[derive(Clone, Debug)]
pub struct Trust(Arc<ClientConfig>);

impl Trust {
    /// Any that cannot be read is left out.
    pub fn new(authorities: impl IntoIterator<Item = CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities);
        let builder = ClientConfig::builder_with_provider(super::tls::provider());
        let builder = builder.with_safe_default_protocol_versions().expect("`ring` has them");
        Self(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
    }

    /// The authorities in a PEM file.
    pub fn from_file(path: &Path) -> Result<Self, String> {
        pem::certificates(&pem::read(path)?).map(Self::new)
    }

    /// The authorities that the operating system believes.
    pub fn of_system() -> Self {
        Self::new(rustls_native_certs::load_native_certs().certs)
    }

    /// A TLS connection to a server of that name or address, before its handshake.
    pub fn start_tls(&self, host: &str) -> io::Result<ClientConnection> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        ClientConnection::new(self.0.clone(), name).map_err(io::Error::other)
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
        let tls = address.is_secure.then(|| trust.start_tls(&address.host)).transpose()?;
        let wire = Wire { tls, stream: TcpStream::connect(server)?, received: Vec::new() };
        Ok(Self(Stage::Connecting(Box::new(wire), address.to_string())))
    }

    /// Has a poller watch it. Call this before anything else, and then [`on_event`](Self::on_event).
    pub fn register(&mut self, registry: &Registry, token: Token) -> io::Result<()> {
        let Stage::Connecting(wire, _) = &mut self.0 else { return Err(ErrorKind::InvalidInput.into()) };
        registry.register(&mut wire.stream, token, Interest::READABLE | Interest::WRITABLE)
    }

    /// As `poll` and then `flush`, with one system call fewer.
    pub fn on_event(&mut self, event: &Event, take: &mut dyn FnMut(&[u8])) -> SocketState {
        // On Linux a short read has emptied the socket, and whatever comes later brings another event.
        let trusts_short_read = cfg!(target_os = "linux") && !event.is_read_closed() && !event.is_error();
        self.read(trusts_short_read, take);
        self.flush();
        self.state()
    }

    /// Tells the server that nothing more will come, so that it closes the socket once it has read the rest.
    pub fn stop_sending(&mut self) {
        match &self.0 {
            Stage::Open(stream, _) if stream.shutdown(Shutdown::Write).is_ok() => {}
            _ => self.0 = Stage::Closed("it was closed at this end".into()),
        }
    }

    /// Why it has closed.
    pub fn failure(&self) -> Option<&str> {
        if let Stage::Closed(cause) = &self.0 { Some(cause) } else { None }
    }

    fn go_on_opening(stage: Stage, take: &mut dyn FnMut(&[u8])) -> Stage {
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
            Ok((socket, _)) => socket.into_inner().start_frames(take),
            Err(HandshakeError::Interrupted(handshake)) => Stage::Shaking(Box::new(handshake)),
            Err(HandshakeError::Failure(tungstenite::Error::Io(cause))) => Stage::Closed(cause.to_string()),
            Err(HandshakeError::Failure(cause)) => Stage::Closed(cause.to_string()),
        }
    }

    fn read(&mut self, trusts_short_read: bool, take: &mut dyn FnMut(&[u8])) {
        if self.state() == SocketState::Opening {
            self.0 = Self::go_on_opening(std::mem::replace(&mut self.0, Stage::Closed(String::new())), take);
        }
        let mut buffer = [0; 4096];
        while let Stage::Open(stream, codec) = &mut self.0 {
            let len = match stream.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                outcome => outcome.unwrap_or(0),
            };
            if len == 0 || codec.receive(&buffer[..len], packets_to(take)).is_err() {
                self.0 = Stage::Closed("the socket has closed".into());
            } else if trusts_short_read && len < buffer.len() {
                break;
            }
        }
    }

    fn state(&self) -> SocketState {
        match self.0 {
            Stage::Connecting(..) | Stage::Shaking(_) => SocketState::Opening,
            Stage::Open(..) => SocketState::Open,
            Stage::Closed(_) => SocketState::Closed,
        }
    }
}

impl WebSocket for ClientSocket {
    fn poll(&mut self, take: &mut dyn FnMut(&[u8])) -> SocketState {
        self.read(false, take);
        self.state()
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

fn packets_to(take: &mut dyn FnMut(&[u8])) -> impl FnMut(Incoming) {
    move |incoming| {
        if let Incoming::Packet(packet) = incoming {
            take(packet);
        }
    }
}

/// A socket during its handshakes.
struct Wire {
    stream: TcpStream,
    tls: Option<ClientConnection>,
    /// The answer to the upgrade, and whatever came with it.
    received: Vec<u8>,
}

impl Wire {
    /// Our server waits to be greeted, but another kind's first frames may have come together with its answer.
    fn start_frames(self, take: &mut dyn FnMut(&[u8])) -> Stage {
        const END_OF_HEAD: &[u8] = b"\r\n\r\n";
        let end = self.received.windows(END_OF_HEAD.len()).position(|bytes| bytes == END_OF_HEAD);
        let early_frames = end.map_or(&[][..], |end| &self.received[end + END_OF_HEAD.len()..]);
        let mut codec = Codec::new(Role::Client);
        let mut outcome = codec.receive(early_frames, packets_to(take));
        if let Some(tls) = self.tls {
            codec.add_tls(tls.into());
            // TLS may hold more that it has already read from the socket.
            outcome = outcome.and_then(|()| codec.receive(&[], packets_to(take)));
        }
        match outcome {
            Ok(()) => Stage::Open(self.stream, Box::new(codec)),
            Err(_) => Stage::Closed("the socket has closed".into()),
        }
    }
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = match &mut self.tls {
            Some(tls) => rustls::Stream::new(tls, &mut self.stream).read(buffer)?,
            None => self.stream.read(buffer)?,
        };
        self.received.extend_from_slice(&buffer[..len]);
        Ok(len)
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

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;
    use std::time::{Duration, Instant};

    use super::*;

    #[test]
    fn a_frame_that_comes_together_with_the_upgrades_answer_is_delivered() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let place = listener.local_addr().unwrap();
        let _server = std::thread::spawn(move || {
            let mut stream = listener.accept().unwrap().0;
            let request =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let key =
                request.filter_map(|line| Some(line.strip_prefix("Sec-WebSocket-Key: ")?.to_owned())).last();
            let accept = tungstenite::handshake::derive_accept_key(key.unwrap().as_bytes());
            let head = format!(
                "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: {accept}\r\n\r\n"
            );
            stream.write_all(&[head.as_bytes(), b"\x82\x02hi"].concat()).unwrap();
        });
        let address = format!("ws://{place}").parse().unwrap();
        let mut socket = ClientSocket::connect(place, &address, &Trust::new([])).unwrap();
        let (mut packets, deadline) = (Vec::new(), Instant::now() + Duration::from_secs(30));
        while socket.poll(&mut |packet| packets.push(packet.to_vec())) != SocketState::Closed {
            assert!(Instant::now() < deadline, "the socket never closed");
            std::thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(packets, [b"hi"]);
    }
}
