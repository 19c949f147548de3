//! The account and the certificate, in the state folder.
//!
//! ```text
//! acme/v1/HOST-DIGEST/account.json   the account's address and key
//!                     DOMAIN.pem     the private key, and then the chain
//! ```
//!
//! Each directory URL has a folder of its own, so that a staging certificate is never served for a real one. Two
//! processes may share it, as in a take-over, so a key and its chain are one file, which is replaced whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use hyper::Uri;
use instant_acme::AccountCredentials;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tracing::warn;

use crate::os;
use crate::web::AcmeSettings;
use crate::web::tls::certificate::Certificate;

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    account: PathBuf,
    certificate: PathBuf,
}

impl Store {
    /// Makes the folder, and fails if a certificate could not be saved there.
    pub fn open(state_dir: &Path, settings: &AcmeSettings) -> Result<Self, String> {
        let folder = state_dir.join("acme").join("v1").join(folder_name(&settings.directory));
        let probe = os::private_folder().create(&folder).and_then(|()| NamedTempFile::new_in(&folder));
        probe.map_err(|cause| format!("cannot keep a certificate in {folder:?}: {cause}"))?;
        let certificate = folder.join(format!("{}.pem", settings.domain));
        Ok(Self { account: folder.join("account.json"), certificate, folder })
    }

    /// A damaged one counts as none, since a new one mends that.
    pub fn certificate(&self) -> Result<Option<Certificate>, String> {
        let Some(pem) = read(&self.certificate)? else { return Ok(None) };
        let warn = |flaw: &_| warn!("the stored certificate {:?} will be replaced: {flaw}", self.certificate);
        Ok(Certificate::from_pem(&pem, &pem).inspect_err(warn).ok())
    }

    /// Likewise.
    pub fn account(&self) -> Result<Option<AccountCredentials>, String> {
        let Some(json) = read(&self.account)? else { return Ok(None) };
        let warn = |_: &_| warn!("the stored account {:?} is damaged, and will be replaced", self.account);
        Ok(serde_json::from_slice(&json).inspect_err(warn).ok())
    }

    pub fn save_certificate(&self, pem: &str) -> Result<(), String> {
        self.save(&self.certificate, pem.as_bytes())
    }

    pub fn save_account(&self, account: &AccountCredentials) -> Result<(), String> {
        self.save(&self.account, &serde_json::to_vec(account).expect("it holds only strings"))
    }

    fn save(&self, path: &Path, bytes: &[u8]) -> Result<(), String> {
        let write = || -> io::Result<()> {
            os::private_folder().create(&self.folder)?;
            // Only its owner may read a temporary file.
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            if cfg!(unix) {
                File::open(&self.folder)?.sync_all()?;
            }
            Ok(())
        };
        write().map_err(|cause| format!("cannot write {path:?}: {cause}"))
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, String> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(format!("cannot read {path:?}: {cause}")),
    }
}

/// The host is for people to read, and the digest tells two directories of one host apart.
fn folder_name(directory: &str) -> String {
    let uri: Uri = directory.parse().expect("the settings were checked");
    let host =
        uri.host().unwrap_or_default().replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "-");
    let digest: String = Sha256::digest(directory)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{host}-{digest}")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With another name, an upgraded server would not find its certificate.
    #[test]
    fn the_folder_of_lets_encrypt_keeps_its_name() {
        assert_eq!(folder_name(AcmeSettings::LETS_ENCRYPT), "acme-v02.api.letsencrypt.org-5e76d315");
    }
}
