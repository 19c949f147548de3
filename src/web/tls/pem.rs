//! PEM files as people save them. Each error completes the sentence "cannot use FILE: ...".

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use rustls::pki_types::pem::{Error, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::parse;

/// A bundle of every public authority is a quarter of this, and `/dev/zero` is endless.
const LONGEST: u64 = 1 << 20;

const BEGIN: &str = "-----BEGIN ";

pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(LONGEST + 1).read_to_end(&mut bytes)) {
        Ok(len) if len as u64 > LONGEST => Err("it is too long to be a certificate or a key".into()),
        Ok(_) => Ok(bytes),
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
            Err(format!("{cause}; let the server's user read it, and enter each folder on the way to it"))
        }
        Err(cause) => Err(cause.to_string()),
    }
}

/// Gives at least one.
pub fn certificates(bytes: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    let text = text(bytes, "openssl x509 -inform DER -in FILE")?;
    let chain: Vec<_> =
        CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(explain)?;
    match chain.is_empty() {
        false => Ok(chain),
        true if text.contains("PRIVATE KEY-----") => {
            Err("it holds a private key and no certificate; are the files swapped?".into())
        }
        true if text.contains("CERTIFICATE REQUEST-----") => {
            Err("it holds the request for a certificate; name the file that the authority sent back".into())
        }
        true if text.contains("PKCS7-----") => {
            Err("it is PKCS#7; convert it with `openssl pkcs7 -print_certs -in FILE`".into())
        }
        true => Err("it has no line -----BEGIN CERTIFICATE-----".into()),
    }
}

pub fn private_key(bytes: &[u8]) -> Result<PrivateKeyDer<'static>, String> {
    let text = text(bytes, "openssl pkey -inform DER -in FILE")?;
    if text.contains("BEGIN ENCRYPTED PRIVATE KEY") || text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err("the key is encrypted; remove its passphrase with `openssl pkey -in FILE`".into());
    }
    PrivateKeyDer::from_pem_slice(text.as_bytes()).map_err(|error| match error {
        Error::NoItemsFound if text.contains("BEGIN CERTIFICATE") => {
            "it holds a certificate and no private key; name the key's file".into()
        }
        Error::NoItemsFound => "it has no line -----BEGIN PRIVATE KEY-----".into(),
        error => explain(error),
    })
}

fn text(bytes: &[u8], command_for_der: &str) -> Result<String, String> {
    // What stands between the sections, such as the names that OpenSSL prints there, may be in any encoding.
    let text = parse::decode_text(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into());
    if text.contains(BEGIN) {
        // The parser would pass over a section that follows a byte-order mark, or a file with no last newline.
        let text = parse::visible(&text).replace(BEGIN, &format!("\n{BEGIN}"));
        return Ok(text.split(['\r', '\n']).flat_map(|line| [line.trim(), "\n"]).collect());
    }
    // Both binary forms are an ASN.1 sequence. That of PKCS#12 opens with its version, 3.
    match bytes {
        [0x30, 0x82, _, _, 2, 1, 3, ..] | [0x30, 0x80, 2, 1, 3, ..] => {
            Err("it is PKCS#12, not PEM; convert it with `openssl pkcs12 -nodes -in FILE`".into())
        }
        [0x30, _, 2, 1, ..] | [0x30, 0x81 | 0x82, ..] => {
            Err(format!("it is DER, not PEM; convert it with `{command_for_der}`"))
        }
        _ if text.trim().is_empty() => Err("it is empty".into()),
        _ => Err("it is not PEM, since no line starts with -----BEGIN".into()),
    }
}

/// The parser's own messages can quote a line, which may be part of a key.
fn explain(error: Error) -> String {
    match error {
        Error::MissingSectionEnd { .. } => "it is cut short, or has lost its line breaks".into(),
        _ => "its PEM is damaged; copy it again".into(),
    }
}
