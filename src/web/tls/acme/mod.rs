//! Gets a certificate by ACME (RFC 8555), stores it, and renews it.
//!
//! An authority limits how often one name may ask: Let's Encrypt allows five certificates a week, and five failed
//! validations an hour. So a stored certificate is always preferred to a new one, and failures back off.
//!
//! | File | Job |
//! | --- | --- |
//! | `settings` | The name and the authority |
//! | `schedule` | When to ask |
//! | `order` | One request for a certificate, with its challenge |
//! | `https` | The connection to the authority |
//! | `store` | The account and the certificate, in the state folder |

mod https;
mod order;
mod schedule;
mod settings;
mod store;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use humantime::format_duration;
use tracing::{info, warn};

use self::https::Https;
use self::order::Authority;
use self::schedule::Schedule;
pub use self::settings::{AcmeSettings, domain};
use self::store::Store;
use super::certificate::Certificate;
use super::resolver::Resolver;
use super::{Fault, off_thread};

/// One long sleep would miss a take-over, a suspended machine and a clock that was set.
const REVIEW_INTERVAL: Duration = Duration::from_millis(500);

const SAVE_RETRY_INTERVAL: Duration = Duration::from_secs(60);

pub struct Renewer {
    domain: String,
    authority: Authority,
    store: Store,
    resolver: Arc<Resolver>,
}

impl Renewer {
    /// Serves the stored certificate, if there is one. It does not reach the authority yet.
    pub fn start(
        settings: &AcmeSettings,
        port: u16,
        state_dir: Option<&Path>,
        resolver: Arc<Resolver>,
    ) -> Result<Self, Fault> {
        let Some(state_dir) = state_dir else {
            let problem = "its certificate needs a folder to be kept in, since asking for a new one at each start \
                           would soon reach the authority's limits; add --state-dir FOLDER";
            return Err(("--web-domain", problem.into()));
        };
        let https = Https::new(settings.ca_file.as_deref()).map_err(|problem| ("--acme-ca-file", problem))?;
        let store = Store::open(state_dir, settings).map_err(|problem| ("--state-dir", problem))?;
        let stored = store.certificate().map_err(|problem| ("--state-dir", problem))?;
        let authority = Authority {
            settings: settings.clone(),
            port,
            https,
            store: store.clone(),
            resolver: resolver.clone(),
        };
        let renewer = Self { domain: settings.domain.clone(), authority, store, resolver };
        renewer.serve_if_newer(stored);
        Ok(renewer)
    }

    /// Only the live process asks, since the authority's validation reaches no other.
    pub async fn run(&self, is_live: impl Fn() -> bool + Sync) {
        let mut schedule = Schedule::new(Instant::now());
        loop {
            wait_until(|| is_live() && schedule.allows(Instant::now()) && self.is_due()).await;
            // The process that this one took over may have renewed it at the last moment.
            let store = self.store.clone();
            self.serve_if_newer(off_thread(move || store.certificate()).await.unwrap_or(None));
            if !self.is_due() {
                continue;
            }
            info!(
                domain = self.domain,
                directory = self.authority.settings.directory,
                "asking for a certificate"
            );
            let outcome = tokio::select! {
                outcome = self.authority.order() => outcome,
                () = wait_until(|| !is_live()) => Err("another process has taken over".into()),
            };
            self.resolver.set_challenge_answer(None);
            match outcome {
                Ok((certificate, pem)) => {
                    schedule.succeeded(Instant::now(), certificate.lifetime());
                    let expires = certificate.expires();
                    self.resolver.set_certificate(certificate);
                    self.save(pem).await;
                    info!(domain = self.domain, %expires, "got a certificate");
                }
                Err(_) if !is_live() => {}
                Err(problem) => {
                    let wait = format_duration(schedule.failed(Instant::now()));
                    warn!(
                        "cannot get a certificate for {}: {problem}. The next try is in {wait}",
                        self.domain
                    );
                }
            }
        }
    }

    fn is_due(&self) -> bool {
        self.resolver
            .certificate()
            .is_none_or(|it| schedule::renewal_time(it.valid_from, it.lifetime()) <= SystemTime::now())
    }

    fn serve_if_newer(&self, stored: Option<Certificate>) {
        if let Some(stored) = stored
            && self.resolver.certificate().is_none_or(|served| served.expiry < stored.expiry)
        {
            info!(domain = self.domain, expires = %stored.expires(), "using the stored certificate");
            self.resolver.set_certificate(stored);
        }
    }

    /// A certificate that cannot be saved is served all the same, and is saved as soon as the disk allows.
    async fn save(&self, pem: String) {
        let store = self.store.clone();
        let save = move || store.save_certificate(&pem);
        let Err(problem) = off_thread(save.clone()).await else { return };
        warn!("{problem}; until that is mended, a restart will ask for another certificate");
        let resolver = self.resolver.clone();
        let expiry = move || resolver.certificate().map(|it| it.expiry);
        let unsaved = expiry();
        tokio::spawn(async move {
            while expiry() == unsaved && off_thread(save.clone()).await.is_err() {
                tokio::time::sleep(SAVE_RETRY_INTERVAL).await;
            }
        });
    }
}

async fn wait_until(is_so: impl Fn() -> bool) {
    while !is_so() {
        tokio::time::sleep(REVIEW_INTERVAL).await;
    }
}
