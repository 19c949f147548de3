//! Chooses the certificate for each handshake.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::certificate::Certificate;

/// The ALPN name by which a certificate authority asks for the answer to its challenge (RFC 8737).
pub const ACME_PROTOCOL: &[u8] = b"acme-tls/1";

#[derive(Debug, Default)]
pub struct Resolver {
    certificate: ArcSwapOption<Certificate>,
    challenge_answer: ArcSwapOption<CertifiedKey>,
}

impl Resolver {
    pub fn certificate(&self) -> Option<Arc<Certificate>> {
        self.certificate.load_full()
    }

    pub fn set_certificate(&self, certificate: Certificate) {
        self.certificate.store(Some(Arc::new(certificate)));
    }

    pub fn set_challenge_answer(&self, answer: Option<CertifiedKey>) {
        self.challenge_answer.store(answer.map(Arc::new));
    }
}

impl ResolvesServerCert for Resolver {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        if hello.alpn().is_some_and(|protocols| protocols.eq([ACME_PROTOCOL])) {
            return self.challenge_answer.load_full();
        }
        self.certificate().map(|certificate| certificate.chain_and_key.clone())
    }
}
