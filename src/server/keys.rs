//! Replacing a running server's keys.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use super::Error;
use super::vitals::Vitals;
use crate::link::endpoint::Shared;
use crate::link::{PublicKey, SecretKey, TokenKey};

/// Replaces the keys of a [`Server`](super::Server), from any thread. No connection ends, and no shard waits.
///
/// A server that has been taken over refuses, since it follows the keys of the one that replaced it.
#[derive(Clone)]
pub struct Keys {
    link: Arc<Shared>,
    vitals: Arc<Vitals>,
    current: Arc<Mutex<Current>>,
}

struct Current {
    public_key: PublicKey,
    /// The public key before this one. Clients still have it, so it cannot serve as a token key either.
    former_public_key: PublicKey,
    token_key: Option<TokenKey>,
}

impl Keys {
    pub(super) fn new(link: Arc<Shared>, vitals: Arc<Vitals>, token_key: Option<TokenKey>) -> Self {
        let public_key = link.transport().key().public();
        let current = Current { public_key, former_public_key: public_key, token_key };
        Self { link, vitals, current: Arc::new(Mutex::new(current)) }
    }

    /// The key for Link clients to pin.
    pub fn public_key(&self) -> PublicKey {
        self.lock().public_key
    }

    /// New connections use this key from now on. It fails, and changes nothing, if its public half is a token key.
    pub fn set_key(&self, key: SecretKey) -> Result<(), Error> {
        self.check_is_not_retired("--key-file")?;
        self.replace_key(key)
    }

    pub(super) fn replace_key(&self, key: SecretKey) -> Result<(), Error> {
        let (mut current, public_key) = (self.lock(), key.public());
        if let Some(token_key) = &current.token_key {
            check_is_secret(token_key, public_key)?;
        }
        if public_key != current.public_key {
            (current.former_public_key, current.public_key) = (current.public_key, public_key);
            self.link.transport().set_key(key);
        }
        Ok(())
    }

    /// Link's newcomers need a token that this key accepts from now on, even if they needed none before. It
    /// fails, and changes nothing, if the key is the server's public one.
    pub fn set_token_key(&self, token_key: TokenKey) -> Result<(), Error> {
        self.check_is_not_retired("--token-key-file")?;
        self.replace_token_key(token_key)
    }

    pub(crate) fn is_retired(&self) -> bool {
        self.vitals.linger_end().is_some()
    }

    /// Its own files may hold a key that the new build has dropped.
    fn check_is_not_retired(&self, flag: &'static str) -> Result<(), Error> {
        let problem = "this server has been taken over, and gets its keys from the new one".into();
        if self.is_retired() { Err(Error::Setting { flag, problem }) } else { Ok(()) }
    }

    pub(super) fn replace_token_key(&self, token_key: TokenKey) -> Result<(), Error> {
        let mut current = self.lock();
        check_is_secret(&token_key, current.public_key)?;
        check_is_secret(&token_key, current.former_public_key)?;
        current.token_key = Some(token_key.clone());
        self.link.rooms().set_token_key(token_key);
        Ok(())
    }

    #[cfg(target_os = "linux")]
    pub(super) fn token_key(&self) -> Option<TokenKey> {
        self.lock().token_key.clone()
    }

    fn lock(&self) -> MutexGuard<'_, Current> {
        self.current.lock().expect("nothing panics with this lock")
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Keys").field("public_key", &self.public_key()).finish_non_exhaustive()
    }
}

pub fn check_is_secret(token_key: &TokenKey, public_key: PublicKey) -> Result<(), Error> {
    if token_key.is(public_key) {
        let problem =
            "that is the server's public key, which every client has; make one with `keygen --token-key`";
        return Err(Error::Setting { flag: "--token-key-file", problem: problem.into() });
    }
    Ok(())
}
