//! One request for a certificate.
//!
//! The authority checks that this server has the name by connecting to it on port 443, and asking for a certificate
//! that holds the answer to its challenge (TLS-ALPN-01, RFC 8737). So no other port has to be open.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use instant_acme::{
    Account, AuthorizationStatus, ChallengeType, Error, Identifier, NewAccount, NewOrder, Order, OrderStatus,
    Problem, RetryPolicy,
};
use rcgen::{CertificateParams, CustomExtension, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::CertifiedKey;

use super::https::Https;
use super::store::Store;
use crate::web::AcmeSettings;
use crate::web::tls::certificate::Certificate;
use crate::web::tls::resolver::Resolver;
use crate::web::tls::{off_thread, provider};

const PATIENCE: Duration = Duration::from_secs(5 * 60);
const POLLING: RetryPolicy = RetryPolicy::new().backoff(1.5).timeout(Duration::from_secs(2 * 60));

pub struct Authority {
    pub settings: AcmeSettings,
    /// The one that this server listens on.
    pub port: u16,
    pub https: Https,
    pub store: Store,
    pub resolver: Arc<Resolver>,
}

enum Failure {
    /// The authority did not find the answer to its challenge. It holds the authority's words.
    Validation(String),
    Acme(Error),
    Other(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Acme(error)
    }
}

impl Authority {
    /// Gives the certificate, and its key and chain as PEM. An error says what failed and what to do.
    pub async fn order(&self) -> Result<(Certificate, String), String> {
        let outcome = tokio::time::timeout(PATIENCE, self.try_order()).await;
        let pem = outcome.unwrap_or(Err(Error::Timeout(None).into())).map_err(|it| self.explain(it))?;
        match Certificate::from_pem(pem.as_bytes(), pem.as_bytes()) {
            Ok(certificate) => Ok((certificate, pem)),
            Err(flaw) => Err(format!("what the authority sent cannot be used: {flaw}")),
        }
    }

    async fn try_order(&self) -> Result<String, Failure> {
        let mut order = self.open_order().await?;
        self.validate(&mut order).await?;
        let key = order.finalize().await?;
        Ok(key + &order.poll_certificate(&POLLING).await?)
    }

    async fn open_order(&self) -> Result<Order, Failure> {
        let names = [Identifier::Dns(self.settings.domain.clone())];
        let contact = self.settings.contact.as_ref().map(|address| format!("mailto:{address}"));
        let contact = contact.as_deref();
        let builder = || Account::builder_with_http(self.https.client());

        let store = self.store.clone();
        if let Some(stored) = off_thread(move || store.account()).await.map_err(Failure::Other)? {
            let with_stored_account = async {
                let account = builder().from_credentials(stored).await?;
                if let Some(contact) = contact {
                    account.update_contacts(&[contact]).await?;
                }
                account.new_order(&NewOrder::new(&names)).await
            };
            match with_stored_account.await {
                Err(Error::Api(problem)) if kind(&problem) == "accountDoesNotExist" => {}
                outcome => return Ok(outcome?),
            }
        }

        let wanted = NewAccount {
            contact: contact.as_slice(),
            terms_of_service_agreed: true,
            only_return_existing: false,
        };
        let (account, credentials) = builder().create(&wanted, self.settings.directory.clone(), None).await?;
        let store = self.store.clone();
        off_thread(move || store.save_account(&credentials)).await.map_err(Failure::Other)?;
        Ok(account.new_order(&NewOrder::new(&names)).await?)
    }

    async fn validate(&self, order: &mut Order) -> Result<(), Failure> {
        let mut authorizations = order.authorizations();
        // With one name there is one. The authority may remember it from the last order.
        if let Some(mut authorization) = authorizations.next().await.transpose()?
            && authorization.status == AuthorizationStatus::Pending
        {
            let Some(mut challenge) = authorization.challenge(ChallengeType::TlsAlpn01) else {
                let problem = "the authority does not validate by TLS-ALPN-01; use --tls-cert and --tls-key";
                return Err(Failure::Other(problem.into()));
            };
            let answer = answer(&self.settings.domain, challenge.key_authorization().digest().as_ref());
            self.resolver.set_challenge_answer(Some(answer.map_err(Error::Other)?));
            challenge.set_ready().await?;
        }
        let of_order = match order.poll_ready(&POLLING).await {
            Ok(OrderStatus::Ready) => return Ok(()),
            Ok(_) => None,
            Err(Error::Api(problem)) => Some(problem),
            Err(error) => return Err(error.into()),
        };
        let problem = problem_of_challenge(order).await.or(of_order);
        Err(Failure::Validation(problem.map_or("it gave no reason".into(), |it| words(&it))))
    }

    fn explain(&self, failure: Failure) -> String {
        let AcmeSettings { domain, directory, .. } = &self.settings;
        match failure {
            Failure::Validation(words) => {
                let forward = match self.port {
                    443 => String::new(),
                    port => format!(", and is forwarded to port {port}, where this server listens"),
                };
                format!(
                    "validation failed ({words}). The authority must reach this server on public TCP port 443. \
                     Check that every A and AAAA record of {domain} leads to this machine, and that port 443 is \
                     open to the whole internet, with no proxy that ends TLS{forward}"
                )
            }
            Failure::Acme(Error::Api(problem)) => format!("the authority refused ({})", words(&problem)),
            Failure::Acme(Error::Timeout(_)) => format!("{directory} took too long"),
            Failure::Acme(Error::Json(_)) => {
                format!("{directory} did not answer in ACME; it is down, or --acme-directory is wrong")
            }
            Failure::Acme(error) => {
                let causes = std::iter::successors(error.source(), |&cause| cause.source());
                let cause = causes.last().map_or(error.to_string(), ToString::to_string);
                format!(
                    "cannot talk to {directory} ({cause}); check this machine's way out, and for a private \
                     authority, --acme-directory and --acme-ca-file"
                )
            }
            Failure::Other(problem) => problem,
        }
    }
}

fn answer(domain: &str, digest: &[u8]) -> Result<CertifiedKey, Box<dyn std::error::Error + Send + Sync>> {
    let mut params = CertificateParams::new([domain.into()])?;
    params.custom_extensions.push(CustomExtension::new_acme_identifier(digest));
    let key = KeyPair::generate()?;
    let certificate = params.self_signed(&key)?;
    let key =
        provider().key_provider.load_private_key(PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
    Ok(CertifiedKey::new(vec![certificate.into()], key))
}

/// An order says only that it failed. Its challenge says why.
async fn problem_of_challenge(order: &mut Order) -> Option<Problem> {
    let mut authorizations = order.authorizations();
    let mut authorization = authorizations.next().await?.ok()?;
    authorization.refresh().await.ok()?.challenges.iter().find_map(|challenge| challenge.error.clone())
}

fn kind(problem: &Problem) -> &str {
    problem.r#type.as_deref().unwrap_or("error").trim_start_matches("urn:ietf:params:acme:error:")
}

fn words(problem: &Problem) -> String {
    format!("{}: {}", kind(problem), problem.detail.as_deref().unwrap_or("no detail"))
}
