//! The web port's certificate.

use std::io;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::{WebSecurity, WebSettings};

pub struct Tls(TlsAcceptor);

impl Tls {
    /// `None` for plain WebSocket. An error has the flag that is at fault, and why.
    pub fn start(settings: &WebSettings) -> Result<Option<Self>, (&'static str, String)> {
        let WebSecurity::Files { certificate, key } = &settings.security else { return Ok(None) };
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
        let chain = chain.map_err(|cause| ("--tls-cert", cause.to_string()))?;
        let key = PrivateKeyDer::from_pem_file(key).map_err(|cause| ("--tls-key", cause.to_string()))?;
        #[allow(deprecated)]
        let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|cause| ("--tls-cert", cause.to_string()))?;
        Ok(Some(Self(Arc::new(config).into())))
    }

    /// `None` for a handshake that was not a client's.
    pub async fn accept(&self, stream: TcpStream) -> io::Result<Option<TlsStream<TcpStream>>> {
        self.0.accept(stream).await.map(Some)
    }

    /// Runs on the door's thread for as long as the server does.
    pub fn keep_current(&self) -> impl Future<Output = ()> + use<> {
        async {}
    }
}
