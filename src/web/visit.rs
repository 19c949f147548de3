//! One socket's way in: TLS, HTTP, its first packet, and then its shard.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::server::TlsStream;
use tungstenite::protocol::Role;

use super::codec::{Codec, End, Incoming};
use super::exchange::Exchange;
use super::http::{self, Policy};
use super::socket::{CLOSE_PATIENCE, Socket};
use super::tally::{Dismissal, WebTally};
use super::{ServerState, Tls, passage};
use crate::transport::server::routing::{Destination, route_socket};
use crate::transport::wire::web::{MAX_WEB_PACKET, WebPacket};

const PATIENCE: Duration = Duration::from_secs(10);

/// Left to itself, the kernel would let a socket that is never read hold megabytes.
const KERNEL_SEND_BUFFER: usize = 192 << 10;

/// For this process to hear that the old one has ended, and that all names are now its own.
const OLD_PROCESS_NEWS: Duration = Duration::from_millis(100);

/// What every visit needs.
pub struct Reception {
    pub tls: Option<Tls>,
    pub policy: Policy,
    pub old_passage: Option<String>,
    pub pumps: Vec<Arc<Exchange>>,
    pub server: Box<dyn ServerState>,
    pub tally: Arc<WebTally>,
}

/// A stream that a pump can go on with.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {
    fn into_socket(self, codec: Codec) -> io::Result<Socket>;
}

impl Stream for TcpStream {
    fn into_socket(self, codec: Codec) -> io::Result<Socket> {
        Ok(Socket::new(self.into_std()?, codec))
    }
}

impl Stream for Box<TlsStream<TcpStream>> {
    fn into_socket(self, mut codec: Codec) -> io::Result<Socket> {
        let (stream, tls) = self.into_inner();
        codec.add_tls(tls.into());
        stream.into_socket(codec)
    }
}

pub async fn receive(reception: &Reception, stream: TcpStream, peer: SocketAddr) {
    let steps = async {
        // A socket that has said nothing costs no more than this.
        if stream.peek(&mut [0]).await.unwrap_or(0) == 0 {
            return Ok(());
        }
        // Both fail only for a socket that has broken, as reading will find.
        let _ = stream.set_nodelay(true);
        let _ = socket2::SockRef::from(&stream).set_send_buffer_size(KERNEL_SEND_BUFFER);
        match &reception.tls {
            None => Box::pin(greet(reception, stream, peer)).await,
            Some(tls) => match Box::pin(tls.accept(stream)).await.map_err(|_| Dismissal::Tls)? {
                Some(stream) => Box::pin(greet(reception, Box::new(stream), peer)).await,
                None => Ok(()),
            },
        }
    };
    if let Err(reason) = tokio::time::timeout(PATIENCE, steps).await.unwrap_or(Err(Dismissal::TimedOut)) {
        reception.tally.dismissed(reason).add(1);
    }
}

async fn greet(reception: &Reception, stream: impl Stream, peer: SocketAddr) -> Result<(), Dismissal> {
    let Some((mut stream, early_bytes, from)) = http::upgrade(&reception.policy, stream, peer).await? else {
        return Ok(());
    };
    let (mut codec, accepted_at) = (Codec::new(Role::Server), Instant::now());
    match first_packet(&mut stream, &mut codec, &early_bytes).await? {
        Some(packet) => send_to_shard(reception, stream, codec, (from, &packet), accepted_at).await,
        None => Ok(()),
    }
}

/// `None` if the client closes first.
async fn first_packet(
    stream: &mut impl Stream,
    codec: &mut Codec,
    early_bytes: &[u8],
) -> Result<Option<Vec<u8>>, Dismissal> {
    let (mut packets, mut buffer, mut total) = (Vec::new(), [0; 1024], 0);
    let mut bytes = early_bytes;
    loop {
        let outcome = codec.receive(bytes, |incoming| {
            if let Incoming::Packet(packet) = incoming {
                packets.push(packet.to_vec());
            }
        });
        total += bytes.len();
        match outcome {
            Err(End::Closed) => return Ok(None),
            Ok(()) if packets.len() == 1 => return Ok(packets.pop()),
            Ok(()) if packets.is_empty() && total <= 2 * MAX_WEB_PACKET => {}
            _ => return Err(Dismissal::BadFrame),
        }
        let Ok(len @ 1..) = stream.read(&mut buffer).await else { return Ok(None) };
        bytes = &buffer[..len];
    }
}

/// A socket that is closed with no answer is opened again, and then reaches the live process.
pub async fn send_to_shard(
    reception: &Reception,
    stream: impl Stream,
    codec: Codec,
    (from, packet): (SocketAddr, &[u8]),
    accepted_at: Instant,
) -> Result<(), Dismissal> {
    let mut old_passage = reception.old_passage.as_deref();
    let last_word = loop {
        let destination =
            route_socket(reception.server.transport(), Instant::now(), (from, accepted_at), packet);
        match destination.ok_or(Dismissal::BadFrame)? {
            Destination::Shard(shard, greeting) => {
                if let Ok(socket) = stream.into_socket(codec) {
                    reception.pumps[usize::from(shard)].add_newcomer(socket, greeting);
                }
                return Ok(());
            }
            Destination::Refused(reason) => break WebPacket::refusal(&reason),
            Destination::OtherProcess(_) if reception.server.transport().names().is_retired() => {
                return Ok(());
            }
            Destination::OtherProcess(last_word) => {
                let Some(name) = old_passage.take() else { break last_word };
                match passage::call(name, (from, accepted_at), packet).await {
                    Ok(old_process) => {
                        tokio::spawn(copy_until_either_ends(stream, old_process));
                        return Ok(());
                    }
                    Err(_) => tokio::time::sleep(OLD_PROCESS_NEWS).await,
                }
            }
        }
    };
    reception.tally.dismissed(Dismissal::Refused).add(1);
    // It makes no difference here whether the client stays to hear it.
    let _ = say_last_word(stream, codec, last_word).await;
    Ok(())
}

/// The old process's end is the socket's, whatever the client does, so that its caps hold here too.
async fn copy_until_either_ends(client: impl Stream, old_process: impl Stream) -> io::Result<()> {
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let (mut from_old, mut to_old) = tokio::io::split(old_process);
    let downwards = async {
        let mut buffer = [0; 4096];
        while let len @ 1.. = from_old.read(&mut buffer).await? {
            let write = async { to_client.write_all(&buffer[..len]).await.and(to_client.flush().await) };
            tokio::time::timeout(PATIENCE, write).await??;
        }
        Ok(())
    };
    tokio::select! {
        outcome = downwards => outcome,
        outcome = tokio::io::copy(&mut from_client, &mut to_old) => outcome.map(drop),
    }
}

async fn say_last_word(mut stream: impl Stream, mut codec: Codec, packet: WebPacket<'_>) -> io::Result<()> {
    codec.send(&packet.encode());
    write_unsent(&mut stream, &mut codec).await?;
    let _ = tokio::time::timeout(CLOSE_PATIENCE, stream.read(&mut [0; 256])).await;
    codec.close();
    write_unsent(&mut stream, &mut codec).await?;
    stream.shutdown().await
}

async fn write_unsent(stream: &mut impl Stream, codec: &mut Codec) -> io::Result<()> {
    let mut frames = Vec::new();
    codec.flush(&mut frames).expect("a vector takes anything");
    stream.write_all(&frames).await?;
    stream.flush().await
}
