//! After a take-over, the new process has the web port, and the old one still has rooms.
//!
//! A TLS session cannot move between processes. So the new one keeps the socket, and copies its plain bytes to and from
//! the old one, over an abstract Unix socket with a name that nobody can guess. Each checks that the other is the same user.
//!
//! The new process first sends a `u16` length, little-endian, and that much JSON: an [`Introduction`].

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tungstenite::protocol::Role;

use super::codec::Codec;
use super::socket::Socket;
use super::visit::{self, Reception, Stream};

#[derive(Serialize, Deserialize)]
struct Introduction {
    from: SocketAddr,
    /// Since it became a WebSocket, by which the old process tells a client's sockets apart.
    age: Duration,
    /// The Hello or the Resume, which the new process has read.
    packet: Vec<u8>,
}

pub struct Passage(std::os::unix::net::UnixListener);

impl Passage {
    pub fn open(name: &str) -> io::Result<Self> {
        use std::os::linux::net::SocketAddrExt;
        use std::os::unix::net::{SocketAddr, UnixListener};
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?)?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    pub fn serve(self, reception: Arc<Reception>) -> io::Result<impl Future<Output = ()>> {
        let listener = UnixListener::from_std(self.0)?;
        Ok(async move {
            loop {
                match listener.accept().await.and_then(|(stream, _)| of_same_user(stream)) {
                    Ok(stream) => drop(tokio::spawn(take_over_socket(reception.clone(), stream))),
                    // With no file to spare, the listener stays ready.
                    Err(_) => tokio::time::sleep(Duration::from_millis(1)).await,
                }
            }
        })
    }
}

async fn take_over_socket(reception: Arc<Reception>, mut stream: UnixStream) -> io::Result<()> {
    let mut json = vec![0; stream.read_u16_le().await?.into()];
    stream.read_exact(&mut json).await?;
    let Introduction { from, age, packet } = serde_json::from_slice(&json)?;
    // The new process has read that packet, and found no fault with it.
    let _ = visit::send_to_shard(
        &reception,
        stream,
        Codec::new(Role::Server),
        (from, &packet),
        Instant::now() - age,
    )
    .await;
    Ok(())
}

/// Introduces a client to the old process. What follows is the client's WebSocket frames.
pub async fn call(
    name: &str,
    (from, accepted_at): (SocketAddr, Instant),
    packet: &[u8],
) -> io::Result<UnixStream> {
    let mut stream = of_same_user(UnixStream::connect(format!("\0{name}")).await?)?;
    let json = serde_json::to_vec(&Introduction { from, age: accepted_at.elapsed(), packet: packet.into() })?;
    stream.write_all(&[&(json.len() as u16).to_le_bytes()[..], &json].concat()).await?;
    Ok(stream)
}

fn of_same_user(stream: UnixStream) -> io::Result<UnixStream> {
    match stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() {
        true => Ok(stream),
        false => Err(io::ErrorKind::PermissionDenied.into()),
    }
}

impl Stream for UnixStream {
    /// A pump only reads, writes and shuts down, which is the same for every stream socket.
    fn into_socket(self, codec: Codec) -> io::Result<Socket> {
        Ok(Socket::new(std::os::fd::OwnedFd::from(self.into_std()?).into(), codec))
    }
}
