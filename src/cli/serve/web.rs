//! The flags of `serve` for WebSocket.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PathBufValueParser};

use super::Networks;
use crate::cli::environment::Trimmed;
use crate::parse::{self, ParseError};
use crate::server::{WebSecurity, WebSettings};

const HTTPS_PORT: u16 = 443;

#[derive(clap::Args)]
#[command(next_help_heading = "Browsers")]
pub struct WebArgs {
    /// Serve WebSocket on this TCP address, or `off`. A bare port means every address with TLS or --web-plain, and otherwise loopback
    #[arg(long, env = "NODESTRIKE_WEB_LISTEN", value_name = "ADDRESS", value_parser = listen)]
    web_listen: Option<Listen>,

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
        let listen = match self.web_listen {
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
}
