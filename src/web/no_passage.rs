//! Off Linux, no server can be taken over, so no socket is passed on.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use super::visit::Reception;

pub struct Passage;

impl Passage {
    pub fn open(_: &str) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn serve(self, _: Arc<Reception>) -> io::Result<impl Future<Output = ()>> {
        Ok(async {})
    }
}

pub async fn call(_: &str, _: (SocketAddr, Instant), _: &[u8]) -> io::Result<tokio::net::TcpStream> {
    Err(io::ErrorKind::Unsupported.into())
}
