//! A server with a web port, a certificate for it, and its players.

use std::net::SocketAddr;
use std::path::PathBuf;

use nodestrike::client::{Client, WebAddress, WebRoute};
use nodestrike::internal::web::Trust;
use nodestrike::link::{Join, Reason};

use crate::support::{Folder, PATIENCE, Player, Server, Setup};

pub const SETUP: Setup = Setup { io: "mmsg", shards: 2 };

/// A self-signed certificate for loopback, in files.
pub struct Certificate {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub trust: Trust,
    _folder: Folder,
}

impl Certificate {
    pub fn new() -> Self {
        let made = rcgen::generate_simple_self_signed(["localhost", "127.0.0.1"].map(String::from)).unwrap();
        let folder = Folder::new(&format!("certificate {:?}", std::thread::current().id()));
        let certificate = folder.0.join("cert.pem");
        let key = folder.0.join("key.pem");
        std::fs::write(&certificate, made.cert.pem()).unwrap();
        std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
        Self { certificate, key, trust: Trust::new([made.cert.der().clone()]), _folder: folder }
    }

    pub fn flags(&self) -> [&str; 6] {
        let [certificate, key] = [&self.certificate, &self.key].map(|file| file.to_str().unwrap());
        ["--web-listen", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", key]
    }
}

/// How to reach a server's web port.
#[derive(Clone)]
pub struct Web {
    pub address: WebAddress,
    pub trust: Trust,
}

impl Web {
    pub fn of(server: &Server, trust: &Trust) -> Self {
        Self { address: server.field("web").as_str().unwrap().parse().unwrap(), trust: trust.clone() }
    }

    pub fn plain(server: &Server) -> Self {
        Self::of(server, &Trust::new([]))
    }

    pub fn socket_address(&self) -> SocketAddr {
        SocketAddr::new(self.address.host.parse().unwrap(), self.address.port)
    }

    pub fn route(&self) -> WebRoute {
        self.trust.clone().route(self.address.clone())
    }

    pub fn attempt(&self, join: Join) -> Result<Player, Reason> {
        Player::once_answered(Client::connect_on_web(self.route(), join.connect_timeout(PATIENCE)).unwrap())
    }

    #[track_caller]
    pub fn enter(&self, room: &str) -> Player {
        self.attempt(Player::room(room)).unwrap()
    }
}

pub fn start_with_tls(setup: Setup, flags: &[&str]) -> (Server, Web, Certificate) {
    let certificate = Certificate::new();
    let server = setup.start(&[&certificate.flags(), flags].concat());
    let web = Web::of(&server, &certificate.trust);
    (server, web, certificate)
}

pub fn start_plain(flags: &[&str]) -> (Server, Web) {
    let server = SETUP.start(&[&["--web-listen", "0"], flags].concat());
    let web = Web::plain(&server);
    (server, web)
}
