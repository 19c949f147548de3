//! One HTTP exchange on a socket that never blocks: read a request, write the response, close.

use std::io::{self, Read, Write};
use std::net::Shutdown;

use mio::net::TcpStream;

/// Browsers send all of `localhost`'s cookies, so this is generous.
const MAX_REQUEST_BYTES: usize = 16 << 10;
const MAX_HEADERS: usize = 100;

/// Closing with bytes unread resets the connection and can cut the response, so we discard this many.
const MAX_DISCARDED_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    BadRequest,
    NotFound,
    MethodNotAllowed,
    RequestTooLarge,
    Unavailable,
}

pub struct Response {
    pub status: Status,
    pub body: String,
}

impl Response {
    pub fn new(status: Status, body: impl Into<String>) -> Self {
        Self { status, body: body.into() }
    }

    fn encode(&self, with_body: bool) -> Vec<u8> {
        let status = match self.status {
            Status::Ok => "200 OK",
            Status::BadRequest => "400 Bad Request",
            Status::NotFound => "404 Not Found",
            Status::MethodNotAllowed => "405 Method Not Allowed\r\nAllow: GET, HEAD",
            Status::RequestTooLarge => "431 Request Header Fields Too Large",
            Status::Unavailable => "503 Service Unavailable",
        };
        let len = self.body.len();
        let body = if with_body { &self.body[..] } else { "" };
        let headers = "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\nConnection: close";
        format!("HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {len}\r\n\r\n{body}").into_bytes()
    }
}

pub struct Connection {
    stream: TcpStream,
    phase: Phase,
}

enum Phase {
    Reading { request: Vec<u8> },
    Writing { response: Vec<u8>, written: usize },
    Discarding { allowance: u64 },
}

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        Self { stream, phase: Phase::Reading { request: Vec::new() } }
    }

    /// Goes as far as the socket allows. Returns whether the connection is still of use.
    pub fn advance(&mut self, route: &mut impl FnMut(&str) -> Response) -> bool {
        loop {
            match self.advance_once(route) {
                Ok(true) => {}
                Ok(false) => return false,
                Err(error) => return error.kind() == io::ErrorKind::WouldBlock,
            }
        }
    }

    fn advance_once(&mut self, route: &mut impl FnMut(&str) -> Response) -> io::Result<bool> {
        let mut chunk = [0; 4096];
        match &mut self.phase {
            Phase::Reading { request } => {
                let len = self.stream.read(&mut chunk)?;
                request.extend_from_slice(&chunk[..len]);
                if let Some(response) = answer(request, route) {
                    self.phase = Phase::Writing { response, written: 0 };
                }
                Ok(len > 0)
            }
            Phase::Writing { response, written } => {
                *written += self.stream.write(&response[*written..])?;
                if *written == response.len() {
                    self.stream.shutdown(Shutdown::Write)?;
                    self.phase = Phase::Discarding { allowance: MAX_DISCARDED_BYTES };
                }
                Ok(true)
            }
            Phase::Discarding { allowance } => {
                let len = self.stream.read(&mut chunk)?;
                *allowance = allowance.saturating_sub(len as u64);
                Ok(len > 0 && *allowance > 0)
            }
        }
    }
}

/// The response's bytes, or `None` while the request is incomplete.
fn answer(bytes: &[u8], route: &mut impl FnMut(&str) -> Response) -> Option<Vec<u8>> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let response = match request.parse(bytes) {
        Ok(httparse::Status::Partial) if bytes.len() < MAX_REQUEST_BYTES => return None,
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            Response::new(Status::RequestTooLarge, "the request is too large\n")
        }
        Err(_) => Response::new(Status::BadRequest, "this port speaks plain HTTP/1\n"),
        Ok(_) if !matches!(request.method, Some("GET" | "HEAD")) => {
            Response::new(Status::MethodNotAllowed, "use GET\n")
        }
        Ok(_) => route(path_of(request.path?)),
    };
    Some(response.encode(request.method != Some("HEAD")))
}

/// A target's path, without the host that a proxy leaves on, the query, or a final slash.
fn path_of(target: &str) -> &str {
    let target = target.strip_prefix("http://").map_or(target, |rest| rest.trim_start_matches(|c| c != '/'));
    target.split_once('?').map_or(target, |(path, _)| path).trim_end_matches('/')
}
