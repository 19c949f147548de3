//! The operator's own certificate and key, read again when they change.
//!
//! The files are read whole and compared. Unlike a watch on their names or times, that notices every way of
//! replacing them: in place, by a rename, or by a symbolic link anywhere in the path, as certbot and Kubernetes do.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tracing::{info, warn};

use super::certificate::{Certificate, Flaw};
use super::resolver::Resolver;
use super::{Fault, off_thread, pem};

const READ_INTERVAL: Duration = Duration::from_secs(1);

pub struct Watcher {
    paths: Paths,
    at_start: Contents,
    resolver: Arc<Resolver>,
}

#[derive(Clone)]
struct Paths {
    chain: PathBuf,
    key: PathBuf,
}

/// Each file's bytes, or why it could not be read.
#[derive(Clone, PartialEq)]
struct Contents {
    chain: Result<Vec<u8>, String>,
    key: Result<Vec<u8>, String>,
}

impl Watcher {
    pub fn start(chain: &Path, key: &Path, resolver: Arc<Resolver>) -> Result<Self, Fault> {
        let paths = Paths { chain: chain.into(), key: key.into() };
        let watcher = Self { at_start: paths.read(), paths, resolver };
        watcher.serve(&watcher.at_start)?;
        Ok(watcher)
    }

    pub async fn run(&self) {
        let mut changes = Changes::new(self.at_start.clone());
        loop {
            tokio::time::sleep(READ_INTERVAL).await;
            let paths = self.paths.clone();
            let contents = off_thread(move || paths.read()).await;
            if changes.is_settled_change(&contents)
                && let Err((flag, problem)) = self.serve(&contents)
            {
                warn!("keeping the old certificate until {flag} is mended: {problem}");
            }
        }
    }

    fn serve(&self, contents: &Contents) -> Result<(), Fault> {
        let certificate = contents.parse().map_err(|flaw| self.paths.blame(flaw))?;
        let (file, expires) = (self.paths.chain.display(), certificate.expires());
        let has_expired = certificate.expiry < SystemTime::now();
        self.resolver.set_certificate(certificate);
        if has_expired {
            warn!(%file, %expires, "the certificate has expired, so browsers will refuse it; renew it");
        } else {
            info!(%file, %expires, "read the certificate");
        }
        Ok(())
    }
}

impl Paths {
    fn read(&self) -> Contents {
        Contents { chain: pem::read(&self.chain), key: pem::read(&self.key) }
    }

    fn blame(&self, flaw: Flaw) -> Fault {
        let Self { chain, key } = self;
        match flaw {
            Flaw::InChain(cause) => ("--tls-cert", format!("cannot use {chain:?}: {cause}")),
            Flaw::InKey(cause) => ("--tls-key", format!("cannot use {key:?}: {cause}")),
            Flaw::Mismatch => (
                "--tls-key",
                format!(
                    "the key in {key:?} does not match the first certificate in {chain:?}; name the key that it \
                     was issued for, and put it before its issuers' certificates"
                ),
            ),
        }
    }
}

impl Contents {
    fn parse(&self) -> Result<Certificate, Flaw> {
        let chain = self.chain.clone().map_err(Flaw::InChain)?;
        let key = self.key.clone().map_err(Flaw::InKey)?;
        Certificate::from_pem(&chain, &key)
    }
}

/// Two files cannot be replaced at once, so a change counts only when it has been read twice, and then only once.
struct Changes<T> {
    last_read: T,
    last_counted: T,
}

impl<T: Clone + PartialEq> Changes<T> {
    fn new(first: T) -> Self {
        Self { last_read: first.clone(), last_counted: first }
    }

    fn is_settled_change(&mut self, read: &T) -> bool {
        if *read != self.last_read {
            self.last_read = read.clone();
            return false;
        }
        *read != std::mem::replace(&mut self.last_counted, read.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_counts_once_and_a_passing_one_not_at_all() {
        let mut changes = Changes::new('a');
        let counted: String =
            "aabaacddddeeeeaa".chars().filter(|read| changes.is_settled_change(read)).collect();
        assert_eq!(counted, "dea");
    }
}
