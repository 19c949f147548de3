//! The web port's TLS, with a certificate that can be replaced while the server runs.
//!
//! Only a handshake needs the certificate, so replacing it drops no socket.
//!
//! | File | Job |
//! | --- | --- |
//! | `certificate`, `pem` | Reading a certificate and its key, and saying what is wrong with them |
//! | `resolver` | Choosing the certificate for a handshake |
//! | `files` | `--tls-cert` and `--tls-key`, read again when they change |
//! | `acme` | `--web-domain`: getting, storing and renewing a certificate |

mod acme;
mod certificate;
mod files;
pub(super) mod pem;
mod resolver;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use self::acme::Renewer;
pub use self::acme::{AcmeSettings, domain};
use self::files::Watcher;
use self::resolver::{ACME_PROTOCOL, Resolver};
use super::{WebSecurity, WebSettings};

/// The flag that is at fault, and why.
type Fault = (&'static str, String);

#[derive(Clone)]
pub struct Tls {
    acceptor: TlsAcceptor,
    resolver: Arc<Resolver>,
    source: Arc<Source>,
}

enum Source {
    Files(Watcher),
    Acme(Box<Renewer>),
}

impl Tls {
    /// `None` for plain WebSocket. An error has the flag that is at fault, and why.
    pub fn start(settings: &WebSettings, state_dir: Option<&Path>) -> Result<Option<Self>, Fault> {
        let resolver = Arc::new(Resolver::default());
        let mut protocols = vec![b"http/1.1".to_vec()];
        let source = match &settings.security {
            WebSecurity::Loopback | WebSecurity::Plain => return Ok(None),
            WebSecurity::Files { certificate, key } => {
                Source::Files(Watcher::start(certificate, key, resolver.clone())?)
            }
            WebSecurity::Acme(acme) => {
                protocols.push(ACME_PROTOCOL.to_vec());
                Source::Acme(Box::new(Renewer::start(
                    acme,
                    settings.listen.port(),
                    state_dir,
                    resolver.clone(),
                )?))
            }
        };
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect("ring has the default versions")
            .with_no_client_auth()
            .with_cert_resolver(resolver.clone());
        config.alpn_protocols = protocols;
        Ok(Some(Self { acceptor: Arc::new(config).into(), resolver, source: Arc::new(source) }))
    }

    /// `None` for a certificate authority's validation, which ends with the handshake.
    pub async fn accept(&self, stream: TcpStream) -> io::Result<Option<TlsStream<TcpStream>>> {
        let mut stream = self.acceptor.accept(stream).await?;
        if stream.get_ref().1.alpn_protocol() == Some(ACME_PROTOCOL) {
            let _may_have_left = stream.shutdown().await;
            return Ok(None);
        }
        Ok(Some(stream))
    }

    /// `None` until there is a certificate.
    pub fn expiry(&self) -> Option<SystemTime> {
        self.resolver.certificate().map(|certificate| certificate.expiry)
    }

    /// Runs on the door's thread for as long as the server does. `is_live` says whether this process accepts sockets.
    pub async fn keep_current(self, is_live: impl Fn() -> bool + Sync) {
        match &*self.source {
            Source::Files(watcher) => watcher.run().await,
            Source::Acme(renewer) => renewer.run(is_live).await,
        }
    }
}

pub(super) fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "the other provider is a long build in C, and Link has `ring` already")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Keeps a slow disk from holding up the door's handshakes.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|failure| failure.try_into_panic()) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_server_is_stopping)) => std::future::pending().await,
    }
}
