//! One plain HTTP exchange, bounded in time and size whatever the server does.
//!
//! It is written here because a stop must be able to cancel it at any moment, which no blocking library allows.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

/// The longest that one read blocks, and so that a cancellation waits.
const LONGEST_READ: Duration = Duration::from_millis(100);

/// Kubernetes allows an Agones GameServer 256 KiB of annotations, which JSON's escapes can swell.
const MAX_REPLY: usize = 2 << 20;

/// How a read ends when nothing has come yet. Windows calls it a time-out.
const PAUSES: [ErrorKind; 3] = [ErrorKind::WouldBlock, ErrorKind::TimedOut, ErrorKind::Interrupted];

/// Gives the status and the body.
pub fn get(server: SocketAddr, path: &str, patience: Duration) -> io::Result<(u16, String)> {
    send(server, format!("GET {path} HTTP/1.0\r\nHost: {server}\r\n\r\n").as_bytes(), patience)
}

/// Sends any bytes as a request, and gives the status and the body.
pub fn send(server: SocketAddr, request: &[u8], patience: Duration) -> io::Result<(u16, String)> {
    let deadline = Instant::now() + patience;
    exchange(server, request, patience, || Instant::now() >= deadline)
}

/// The reply must end with the connection, and not be chunked, as any to HTTP/1.0 does. Connecting and writing may each
/// take `longest_block`.
pub fn exchange(
    server: SocketAddr,
    request: &[u8],
    longest_block: Duration,
    is_too_late: impl Fn() -> bool,
) -> io::Result<(u16, String)> {
    if is_too_late() {
        return Err(ErrorKind::TimedOut.into());
    }
    let mut stream = TcpStream::connect_timeout(&server, longest_block)?;
    stream.set_write_timeout(Some(longest_block))?;
    stream.set_read_timeout(Some(LONGEST_READ))?;
    stream.write_all(request)?;
    let (mut reply, mut buffer) = (Vec::new(), [0; 8192]);
    while !is_too_late() {
        match stream.read(&mut buffer) {
            Ok(0) => return status_and_body(&reply),
            Ok(len) if reply.len() + len > MAX_REPLY => {
                return Err(io::Error::other("its answer is too long"));
            }
            Ok(len) => reply.extend_from_slice(&buffer[..len]),
            Err(error) if PAUSES.contains(&error.kind()) => {}
            Err(error) => return Err(error),
        }
    }
    Err(ErrorKind::TimedOut.into())
}

fn status_and_body(reply: &[u8]) -> io::Result<(u16, String)> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut head = httparse::Response::new(&mut headers);
    match (head.parse(reply), head.code) {
        (Ok(httparse::Status::Complete(start)), Some(status)) => {
            Ok((status, String::from_utf8_lossy(&reply[start..]).into()))
        }
        _ => Err(io::Error::other("its answer is not HTTP")),
    }
}
