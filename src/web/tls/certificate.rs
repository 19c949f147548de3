//! A certificate with its chain and its key, checked to belong together.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustls::sign::CertifiedKey;
use x509_parser::time::ASN1Time;

use super::{pem, provider};

#[derive(Debug)]
pub struct Certificate {
    pub chain_and_key: Arc<CertifiedKey>,
    pub valid_from: SystemTime,
    pub expiry: SystemTime,
}

/// Why a pair cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("{0}")]
    InChain(String),
    #[error("{0}")]
    InKey(String),
    #[error("the key is not that of the certificate")]
    Mismatch,
}

impl Certificate {
    /// The two may be one text that holds both.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, Flaw> {
        let chain = pem::certificates(chain).map_err(Flaw::InChain)?;
        let key = pem::private_key(key).map_err(Flaw::InKey)?;
        let validity = match x509_parser::parse_x509_certificate(&chain[0]) {
            Ok((_, parsed)) => parsed.validity().clone(),
            Err(cause) => return Err(Flaw::InChain(format!("the certificate is damaged ({cause})"))),
        };
        let key = provider().key_provider.load_private_key(key).map_err(|_| {
            let kinds = "RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519";
            Flaw::InKey(format!("the key is damaged, or is not {kinds}"))
        })?;
        let chain_and_key = CertifiedKey::new(chain, key);
        chain_and_key.keys_match().map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => Flaw::Mismatch,
            _ => Flaw::InChain(
                "it is not well-formed X.509 of version 3; make it with a subjectAltName".into(),
            ),
        })?;
        Ok(Self {
            chain_and_key: Arc::new(chain_and_key),
            valid_from: system_time(validity.not_before),
            expiry: system_time(validity.not_after),
        })
    }

    pub fn lifetime(&self) -> Duration {
        self.expiry.duration_since(self.valid_from).unwrap_or_default()
    }

    /// For the log.
    pub fn expires(&self) -> String {
        humantime::format_rfc3339_seconds(self.expiry).to_string()
    }
}

fn system_time(time: ASN1Time) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(time.timestamp().try_into().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair() -> (String, String) {
        let made = rcgen::generate_simple_self_signed(["game.example".into()]).unwrap();
        (made.cert.pem(), made.signing_key.serialize_pem())
    }

    #[test]
    fn files_are_read_as_people_save_them() {
        let ((own, key), (issuer, _)) = (pair(), pair());
        let all = format!("{own}{issuer}{key}");
        let mut files = [
            all.clone(),
            format!("{key}{own}{issuer}"),
            format!("\u{feff}{own}\u{feff}{issuer}\u{feff}{key}"),
            [own.trim(), issuer.trim(), key.trim()].concat(),
            all.replace('\n', "\r\n"),
            all.replace('\n', "\r"),
            all.replace('\n', " \n\n\t"),
        ]
        .map(String::into_bytes)
        .to_vec();
        files.push(format!("\u{feff}{all}").encode_utf16().flat_map(u16::to_le_bytes).collect());
        files.push([b"Bag Attributes\n  friendlyName: caf\xe9\n", all.as_bytes()].concat());
        for (index, file) in files.iter().enumerate() {
            let certificate =
                Certificate::from_pem(file, file).unwrap_or_else(|flaw| panic!("{index}: {flaw}"));
            assert_eq!(certificate.chain_and_key.cert.len(), 2, "{index}");
        }
    }

    #[test]
    fn a_flaw_is_named_and_laid_to_the_right_file() {
        let ((chain, key), (_, other_key)) = (pair(), pair());
        let chain_der = pem::certificates(chain.as_bytes()).unwrap().remove(0);
        let key_der = pem::private_key(key.as_bytes()).unwrap();
        let encrypted = key.replace("PRIVATE", "ENCRYPTED PRIVATE");
        let old_encrypted = key.replacen("-\n", "-\nProc-Type: 4,ENCRYPTED\n\n", 1).replace("PRI", "EC PRI");
        let request = chain.replace("CERTIFICATE", "CERTIFICATE REQUEST");
        let damaged = key.replacen("-\n", "-\n?", 1);
        let (chain, key) = (chain.as_bytes(), key.as_bytes());
        let cases: [(&[u8], &[u8], &str); 12] = [
            (key, chain, "InChain(\"it holds a private key"),
            (chain, chain, "InKey(\"it holds a certificate"),
            (&chain_der, key, "InChain(\"it is DER"),
            (chain, key_der.secret_der(), "InKey(\"it is DER"),
            (&[0x30, 0x82, 9, 9, 2, 1, 3, 0x30], key, "InChain(\"it is PKCS#12"),
            (chain, encrypted.as_bytes(), "InKey(\"the key is encrypted"),
            (chain, old_encrypted.as_bytes(), "InKey(\"the key is encrypted"),
            (request.as_bytes(), key, "InChain(\"it holds the request"),
            (&chain[..200], key, "InChain(\"it is cut short"),
            (chain, damaged.as_bytes(), "InKey(\"its PEM is damaged"),
            (chain, b"\n", "InKey(\"it is empty"),
            (chain, other_key.as_bytes(), "Mismatch"),
        ];
        for (chain, key, expected) in cases {
            let flaw = format!("{:?}", Certificate::from_pem(chain, key).unwrap_err());
            assert!(flaw.starts_with(expected), "{flaw} is not {expected}");
        }
    }
}
