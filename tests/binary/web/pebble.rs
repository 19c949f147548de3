//! Pebble, an ACME authority for tests, and an HTTPS client that trusts one root.
//!
//! Each runs in a network namespace that has only loopback. So it can validate on the real port 443, and no mistake
//! in a test can reach a real authority.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;

use nix::sched::{CloneFlags, unshare};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::support::{Folder, PATIENCE, wait_until};

pub const DOMAIN: &str = "game.test";
pub const HTTPS: SocketAddr = on_loopback(443);

const ACME: SocketAddr = on_loopback(14000);
const MANAGEMENT: SocketAddr = on_loopback(15000);
const DNS: SocketAddr = on_loopback(8053);

const fn on_loopback(port: u16) -> SocketAddr {
    SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port)
}

pub struct Pebble {
    /// The authority, and the name server that gives it 127.0.0.1 for every name.
    programs: RefCell<Vec<Child>>,
    flags: [String; 4],
    folder: Folder,
}

impl Pebble {
    /// Runs `test` on a thread that is in the namespace, as are the servers that it starts.
    pub fn run(lifetime_seconds: u64, test: impl FnOnce(&Self) + Send) {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                unshare(CloneFlags::CLONE_NEWNET).expect("this needs root");
                assert!(Command::new("ip").args(["link", "set", "lo", "up"]).status().unwrap().success());
                let pebble = Self::configure(lifetime_seconds);
                pebble.restart();
                test(&pebble);
            });
        });
    }

    fn configure(lifetime_seconds: u64) -> Self {
        let folder = Folder::new(&format!("pebble {:?}", std::thread::current().id()));
        let own = rcgen::generate_simple_self_signed([DOMAIN, "127.0.0.1"].map(String::from)).unwrap();
        let config = serde_json::json!({ "pebble": {
            "listenAddress": ACME,
            "managementListenAddress": MANAGEMENT,
            "certificate": "own.pem",
            "privateKey": "own.key",
            "tlsPort": HTTPS.port(),
            "certificateValidityPeriod": lifetime_seconds,
        }});
        fs::write(folder.0.join("own.pem"), own.cert.pem()).unwrap();
        fs::write(folder.0.join("own.key"), own.signing_key.serialize_pem()).unwrap();
        fs::write(folder.0.join("pebble.json"), config.to_string()).unwrap();
        let flags = [
            format!("--web-domain={DOMAIN}"),
            format!("--acme-directory=https://{ACME}/dir"),
            folder.flag("--acme-ca-file", "own.pem"),
            folder.flag("--state-dir", "state"),
        ];
        Self { programs: RefCell::default(), flags, folder }
    }

    /// It forgets its accounts, and has a new root.
    pub fn restart(&self) {
        self.stop();
        let log = File::create(self.folder.0.join("log")).unwrap();
        for line in [
            format!("pebble-challtestsrv -dns01={DNS} -defaultIPv6= -http01= -https01= -tlsalpn01="),
            format!("pebble -config=pebble.json -dnsserver={DNS}"),
        ] {
            let mut words = line.split(' ');
            let mut command = Command::new(words.next().unwrap());
            command.args(words).current_dir(&self.folder.0);
            // By default it sleeps, rejects nonces and skips validations, all at random.
            command.envs([
                ("PEBBLE_VA_NOSLEEP", "1"),
                ("PEBBLE_WFE_NONCEREJECT", "0"),
                ("PEBBLE_AUTHZREUSE", "0"),
            ]);
            command.stdout(log.try_clone().unwrap()).stderr(log.try_clone().unwrap());
            self.programs.borrow_mut().push(command.spawn().expect("install Debian's pebble"));
        }
        wait_until("Pebble listens", || {
            [DNS, ACME, MANAGEMENT].iter().all(|it| TcpStream::connect(it).is_ok())
        });
    }

    fn stop(&self) {
        for mut program in self.programs.take() {
            let _ = program.kill();
            let _ = program.wait();
        }
    }

    /// What has a server get its certificate here, and then `more`.
    pub fn flags<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        self.flags.iter().map(String::as_str).chain(more.iter().copied()).collect()
    }

    /// The root of the certificates that it issues, as PEM.
    pub fn root(&self) -> String {
        let own = fs::read_to_string(self.folder.0.join("own.pem")).unwrap();
        get(MANAGEMENT, &own, "/roots/0").unwrap().body
    }

    /// The folder in which servers keep what they got here.
    pub fn store(&self) -> PathBuf {
        fs::read_dir(self.folder.0.join("state/acme/v1")).unwrap().next().unwrap().unwrap().path()
    }

    pub fn times_logged(&self, text: &str) -> usize {
        fs::read_to_string(self.folder.0.join("log")).unwrap().matches(text).count()
    }
}

impl Drop for Pebble {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Page {
    pub certificate: Vec<u8>,
    /// What ALPN chose, of the two that a browser offers.
    pub protocol: Option<String>,
    pub body: String,
}

/// Fails unless the server's certificate is for [`DOMAIN`], and leads to `root`.
pub fn get(address: SocketAddr, root: &str, path: &str) -> io::Result<Page> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(root.as_bytes()).unwrap()).unwrap();
    #[allow(deprecated, reason = "the server has this provider too")]
    let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap();
    let mut config = config.with_root_certificates(roots).with_no_client_auth();
    // Pebble would choose HTTP/2.
    if address != MANAGEMENT {
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    }
    let connection = ClientConnection::new(Arc::new(config), DOMAIN.try_into().unwrap()).unwrap();
    let mut stream = StreamOwned::new(connection, TcpStream::connect(address)?);
    stream.sock.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {DOMAIN}\r\n\r\n").as_bytes())?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    Ok(Page {
        certificate: stream.conn.peer_certificates().unwrap()[0].to_vec(),
        protocol: stream.conn.alpn_protocol().map(|name| String::from_utf8_lossy(name).into()),
        body: response.split_once("\r\n\r\n").unwrap().1.into(),
    })
}
