//! The HTTPS client that talks to the certificate authority.

use std::path::Path;
use std::pin::Pin;

use hyper::Request;
use hyper::body::Bytes;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use instant_acme::{BodyWrapper, BytesResponse, Error, HttpClient};
use rustls::{ClientConfig, RootCertStore};

use crate::web::tls::{pem, provider};

pub struct Https(ClientConfig);

impl Https {
    /// Trusts the certificates in `ca_file` alone, or with none, the public authorities.
    pub fn new(ca_file: Option<&Path>) -> Result<Self, String> {
        let roots = match ca_file {
            Some(file) => roots_in(file).map_err(|cause| format!("cannot use {file:?}: {cause}"))?,
            None => public_roots(),
        };
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let builder = builder.expect("ring has the default versions");
        Ok(Self(builder.with_root_certificates(roots).with_no_client_auth()))
    }

    /// Its connections close when it is dropped.
    pub fn client(&self) -> Box<dyn HttpClient> {
        let connector = HttpsConnectorBuilder::new().with_tls_config(self.0.clone()).https_only();
        Box::new(Connections(Client::builder(TokioExecutor::new()).build(connector.enable_http1().build())))
    }
}

fn roots_in(file: &Path) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    for certificate in pem::certificates(&pem::read(file)?)? {
        roots.add(certificate).map_err(|cause| cause.to_string())?;
    }
    Ok(roots)
}

/// The system's, or Mozilla's where the system has none, as in a small container.
fn public_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() {
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    }
    roots
}

struct Connections(Client<HttpsConnector<HttpConnector>, BodyWrapper<Bytes>>);

impl HttpClient for Connections {
    fn request(
        &self,
        request: Request<BodyWrapper<Bytes>>,
    ) -> Pin<Box<dyn Future<Output = Result<BytesResponse, Error>> + Send>> {
        let response = self.0.request(request);
        Box::pin(async {
            response.await.map(BytesResponse::from).map_err(|cause| Error::Other(cause.into()))
        })
    }
}
