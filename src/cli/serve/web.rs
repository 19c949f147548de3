//! The flags of `serve` for WebSocket.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PathBufValueParser, StringValueParser};

use super::Networks;
use crate::cli::environment::Trimmed;
use crate::parse::{self, ParseError};
use crate::server::{AcmeSettings, WebSecurity, WebSettings};

const HTTPS_PORT: u16 = 443;

#[derive(clap::Args)]
#[command(next_help_heading = "Browsers")]
pub struct WebArgs {
    /// Serve WebSocket on this TCP address, or `off`. A bare port means every address with TLS or --web-plain, and otherwise loopback [default: off, or 443 with --web-domain]
    #[arg(long, env = "NODESTRIKE_WEB_LISTEN", value_name = "ADDRESS", value_parser = listen)]
    web_listen: Option<Listen>,

    /// Get, store and renew a certificate for this name by ACME, which accepts the authority's terms of service. It needs --state-dir, and public TCP port 443
    #[arg(long, env = "NODESTRIKE_WEB_DOMAIN", value_name = "NAME", value_parser = crate::web::domain)]
    web_domain: Option<String>,

    /// The ACME directory of the certificate authority [default: Let's Encrypt's]
    #[arg(long, env = "NODESTRIKE_ACME_DIRECTORY", value_name = "URL", value_parser = Trimmed(StringValueParser::new()))]
    acme_directory: Option<String>,

    /// A PEM file with the root certificate of a private authority, to trust for that directory
    #[arg(long, env = "NODESTRIKE_ACME_CA_FILE", value_name = "FILE", value_parser = Trimmed(PathBufValueParser::new()))]
    acme_ca_file: Option<PathBuf>,

    /// An email address at which the authority can reach you
    #[arg(long, env = "NODESTRIKE_ACME_CONTACT", value_name = "EMAIL", value_parser = Trimmed(StringValueParser::new()))]
    acme_contact: Option<String>,

    /// A PEM file with the web port's certificate and its chain. It is read again when it changes
    #[arg(long, env = "NODESTRIKE_TLS_CERT", value_name = "FILE", value_parser = Trimmed(PathBufValueParser::new()))]
    tls_cert: Option<PathBuf>,

    /// A PEM file with that certificate's private key
    #[arg(long, env = "NODESTRIKE_TLS_KEY", value_name = "FILE", value_parser = Trimmed(PathBufValueParser::new()))]
    tls_key: Option<PathBuf>,

    /// Serve WebSocket with no TLS beyond loopback, as behind a proxy that adds it
    #[arg(long, env = "NODESTRIKE_WEB_PLAIN", value_parser = Trimmed(BoolishValueParser::new()))]
    web_plain: bool,

    /// The proxies whose X-Forwarded-For is believed. Repeat it, or use commas
    #[arg(long, env = "NODESTRIKE_WEB_PROXY", value_name = "CIDR")]
    #[arg(value_parser = |text: &str| parse::networks(text).map(Networks))]
    web_proxy: Vec<Networks>,

    /// The only pages that may connect, such as https://example.com. Repeat it, or use commas [default: any]
    #[arg(long, env = "NODESTRIKE_WEB_ORIGIN", value_name = "URL", value_parser = origins)]
    web_origin: Vec<Origins>,

    /// Serve a page there that plays the game `positions`
    #[arg(long, env = "NODESTRIKE_WEB_DEMO", value_parser = Trimmed(BoolishValueParser::new()))]
    web_demo: bool,
}

#[derive(Clone, Copy)]
enum Listen {
    Off,
    Port(u16),
    At(SocketAddr),
}

fn listen(text: &str) -> Result<Listen, ParseError> {
    let text = parse::plain_address(text).to_lowercase();
    match (text.as_str(), text.parse()) {
        ("off" | "none", _) => Ok(Listen::Off),
        (_, Ok(port)) => Ok(Listen::Port(port)),
        _ => parse::listen_address(&text, HTTPS_PORT).map(Listen::At),
    }
}

#[derive(Clone)]
struct Origins(Vec<String>);

fn origins(text: &str) -> Result<Origins, String> {
    let pages = text.split([',', ' ']).filter(|page| !page.trim().is_empty()).map(crate::web::origin);
    match pages.collect::<Result<Vec<_>, _>>()? {
        pages if pages.is_empty() => Err("it names no page; try https://example.com".into()),
        pages => Ok(Origins(pages)),
    }
}

impl WebArgs {
    pub fn settings(self) -> Result<Option<WebSettings>, String> {
        let security = self.security()?;
        let has_other_flags = security != WebSecurity::Loopback
            || self.web_demo
            || !self.web_proxy.is_empty()
            || !self.web_origin.is_empty();
        let default_listen = self.web_domain.is_some().then_some(Listen::Port(HTTPS_PORT));
        let listen = match self.web_listen.or(default_listen) {
            None if has_other_flags => {
                return Err("the --web and --tls flags need --web-listen, such as --web-listen 8080".into());
            }
            None | Some(Listen::Off) => return Ok(None),
            Some(Listen::At(address)) => address,
            Some(Listen::Port(port)) if security == WebSecurity::Loopback => {
                (Ipv4Addr::LOCALHOST, port).into()
            }
            Some(Listen::Port(port)) => (std::net::Ipv6Addr::UNSPECIFIED, port).into(),
        };
        Ok(Some(WebSettings {
            listen,
            security,
            proxies: self.web_proxy.into_iter().flat_map(|networks| networks.0).collect(),
            origins: self.web_origin.into_iter().flat_map(|origins| origins.0).collect(),
            demo: self.web_demo,
        }))
    }

    fn security(&self) -> Result<WebSecurity, String> {
        if let Some(acme) = self.acme()? {
            if self.tls_cert.is_some() || self.tls_key.is_some() || self.web_plain {
                return Err("--web-domain gets its own certificate; leave it out, or leave out --tls-cert, --tls-key and --web-plain".into());
            }
            return Ok(WebSecurity::Acme(acme));
        }
        match (self.tls_cert.clone(), self.tls_key.clone(), self.web_plain) {
            (None, None, false) => Ok(WebSecurity::Loopback),
            (None, None, true) => Ok(WebSecurity::Plain),
            (Some(certificate), Some(key), false) => Ok(WebSecurity::Files { certificate, key }),
            (_, _, true) => {
                Err("--web-plain means no TLS; leave it out, or leave out the certificate".into())
            }
            _ => Err("--tls-cert and --tls-key go together; if one file holds both, name it twice".into()),
        }
    }

    fn acme(&self) -> Result<Option<AcmeSettings>, String> {
        let Some(domain) = &self.web_domain else {
            if self.acme_directory.is_some() || self.acme_ca_file.is_some() || self.acme_contact.is_some() {
                return Err("the --acme flags need --web-domain, the name to get a certificate for".into());
            }
            return Ok(None);
        };
        Ok(Some(AcmeSettings {
            domain: domain.clone(),
            directory: self.acme_directory.as_deref().unwrap_or(AcmeSettings::LETS_ENCRYPT).into(),
            ca_file: self.acme_ca_file.clone(),
            contact: self.acme_contact.as_ref().map(|it| it.trim_start_matches("mailto:").into()),
        }))
    }
}
