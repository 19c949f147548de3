//! What every row needs: a certificate, servers that have it, and ways to reach them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use nodestrike::client::WebAddress;
use nodestrike::internal::raise_open_file_limit;
use nodestrike::internal::web::{Trust, WebTarget};

use rustls::{ClientConnection, StreamOwned};
use tempfile::TempDir;

use crate::plan::Backend;
use crate::testbed::{Server, Testbed};

/// For anything that must happen.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A TLS connection that blocks.
pub type TlsStream = BufReader<StreamOwned<ClientConnection, TcpStream>>;

pub struct Rig {
    pub testbed: Testbed,
    trust: Trust,
    certificate_file: String,
    key_file: String,
    _folder: TempDir,
}

/// A server's port for WebSocket under TLS.
#[derive(Clone)]
pub struct Port {
    pub address: SocketAddr,
    pub trust: Trust,
}

impl Rig {
    pub fn new(duration: Duration) -> Result<Self> {
        // The usual soft limit is 1,024 files.
        raise_open_file_limit();

        let made = rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST.to_string()])?;
        let folder = tempfile::tempdir()?;
        let [certificate_file, key_file] =
            ["cert.pem", "key.pem"].map(|name| folder.path().join(name).display().to_string());
        fs::write(&certificate_file, made.cert.pem())?;
        fs::write(&key_file, made.signing_key.serialize_pem())?;
        let trust = Trust::new([made.cert.der().clone()]);
        Ok(Self { testbed: Testbed::new(duration)?, trust, certificate_file, key_file, _folder: folder })
    }

    fn free_port(&self) -> Result<Port> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        Ok(Port { address, trust: self.trust.clone() })
    }

    pub fn serve(&self, max_clients: u32, flags: &str) -> Result<(Server, Port)> {
        let port = self.free_port()?;
        let mut arguments = vec![
            format!("--web-listen={}", port.address),
            format!("--tls-cert={}", self.certificate_file),
            format!("--tls-key={}", self.key_file),
        ];
        arguments.extend(flags.split_whitespace().map(String::from));
        let mut server = self.testbed.serve_with_arguments(Backend::LINK, max_clients, arguments)?;
        server.await_tcp(port.address)?;
        Ok((server, port))
    }

    pub fn serve_colyseus(&self, program: &Path) -> Result<(Server, Port)> {
        let port = self.free_port()?;
        let command = [
            program.display().to_string(),
            port.address.port().to_string(),
            self.certificate_file.clone(),
            self.key_file.clone(),
        ];
        Ok((self.testbed.serve_on_tcp(&command, port.address)?, port))
    }
}

impl Port {
    pub fn url(&self, path: &str) -> WebAddress {
        WebAddress {
            is_secure: true,
            host: self.address.ip().to_string(),
            port: self.address.port(),
            path: path.into(),
        }
    }

    pub fn target(&self) -> WebTarget {
        WebTarget { address: self.url("/"), trust: self.trust.clone() }
    }

    pub fn start_tls(&self) -> Result<ClientConnection> {
        Ok(self.trust.start_tls(&self.address.ip().to_string())?)
    }

    pub fn connect(&self) -> Result<TlsStream> {
        let stream = TcpStream::connect(self.address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(BufReader::new(StreamOwned::new(self.start_tls()?, stream)))
    }
}

/// Reads an HTTP response up to its body, and gives its lines in lower case. It must have this status.
pub fn read_head(stream: &mut TlsStream, status: &str) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for line in stream.lines() {
        match line?.to_lowercase() {
            end if end.is_empty() => break,
            line => lines.push(line),
        }
    }
    let first = lines.first().map_or("nothing", String::as_str);
    ensure!(first.split(' ').nth(1) == Some(status), "the server answered {first}");
    Ok(lines)
}
