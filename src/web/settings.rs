//! Where WebSocket is served, and to whom.

use std::net::SocketAddr;
use std::path::PathBuf;

use hyper::Uri;
use ipnet::IpNet;

use super::AcmeSettings;
use crate::client::WebAddress;

/// The settings of a server's WebSocket port. `docs/settings.md` describes them as flags.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WebSettings {
    /// The TCP address.
    pub listen: SocketAddr,
    /// Whether it has TLS, and with which certificate.
    pub security: WebSecurity,
    /// The proxies whose `X-Forwarded-For` is believed.
    pub proxies: Vec<IpNet>,
    /// The pages that may connect, such as `https://example.com`. Empty means all.
    pub origins: Vec<String>,
    /// Whether the demo's page is served too.
    pub demo: bool,
}

/// What guards a server's WebSockets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WebSecurity {
    /// No TLS, so the address must be on loopback.
    #[default]
    Loopback,
    /// No TLS, on any address, as behind a proxy that adds it.
    Plain,
    /// TLS from PEM files, which are read again when they change.
    Files {
        /// The certificate, and then the rest of its chain.
        certificate: PathBuf,
        /// Its private key.
        key: PathBuf,
    },
    /// TLS with a certificate that the server gets, stores and renews by itself.
    Acme(AcmeSettings),
}

impl WebSettings {
    /// With no TLS, which only an address on loopback may have.
    pub fn new(listen: SocketAddr) -> Self {
        Self {
            listen,
            security: WebSecurity::Loopback,
            proxies: Vec::new(),
            origins: Vec::new(),
            demo: false,
        }
    }

    /// Gives the flag that is at fault, and why.
    pub(crate) fn check(&self) -> Result<(), (&'static str, String)> {
        if self.security == WebSecurity::Loopback && !self.listen.ip().is_loopback() {
            let problem = "without TLS, anyone on the path could read tokens and messages; add --web-domain, or \
                           --tls-cert and --tls-key, or behind a proxy that has TLS, --web-plain";
            return Err(("--web-listen", problem.into()));
        }
        if let WebSecurity::Acme(acme) = &self.security {
            acme.check()?;
        }
        if self.proxies.iter().any(|network| network.prefix_len() == 0) {
            let problem = "any player could then claim any address; name the proxy's own";
            return Err(("--web-proxy", problem.into()));
        }
        self.origins
            .iter()
            .try_for_each(|it| origin(it).map(drop))
            .map_err(|problem| ("--web-origin", problem))
    }

    /// Where players reach it, if the settings tell.
    #[cfg(feature = "fleet")]
    pub(crate) fn public_url(&self) -> Option<String> {
        let WebSecurity::Acme(AcmeSettings { domain, .. }) = &self.security else { return None };
        match self.listen.port() {
            0 => None,
            443 => Some(format!("wss://{domain}")),
            port => Some(format!("wss://{domain}:{port}")),
        }
    }

    pub(crate) fn has_tls(&self) -> bool {
        !matches!(self.security, WebSecurity::Loopback | WebSecurity::Plain)
    }
}

/// A page's address as people paste it, in the form that a browser sends. With no scheme it is https, or on loopback, http.
pub fn origin(typed: &str) -> Result<String, String> {
    let text = typed.trim().to_lowercase();
    let is_local = format!("ws://{text}").parse::<WebAddress>().is_ok_and(|address| address.is_loopback());
    let text = match text.contains("://") {
        true => text,
        false if is_local => format!("http://{text}"),
        false => format!("https://{text}"),
    };
    let uri = text.parse::<Uri>().ok().filter(|_| text.is_ascii() && !text.contains(['*', '@']));
    let Some((scheme, host)) = uri.as_ref().and_then(|uri| uri.scheme_str().zip(uri.host())) else {
        return Err(format!(
            "{typed:?} is not a page's address; try https://example.com or http://localhost:8000, with no \
             wildcard, and in its xn-- form if it has accents"
        ));
    };
    match (scheme, uri.as_ref().and_then(Uri::port_u16)) {
        ("ws" | "wss", _) => Err(format!("{typed:?} is a socket's address; give the page's, with https://")),
        (_, None) | ("https", Some(443)) | ("http", Some(80)) => Ok(format!("{scheme}://{host}")),
        (_, Some(port)) => Ok(format!("{scheme}://{host}:{port}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_read_as_people_paste_it() {
        for typed in ["example.com", " HTTPS://Example.com/ ", "https://example.com:443/game/index.html?a=b"]
        {
            assert_eq!(origin(typed).unwrap(), "https://example.com");
        }
        assert_eq!(origin("localhost:5173").unwrap(), "http://localhost:5173");
        assert_eq!(origin("https://localhost").unwrap(), "https://localhost");
        assert_eq!(origin("http://[::1]:8000/").unwrap(), "http://[::1]:8000");
        for typed in
            ["", "*", "*.example.com", "wss://example.com", "https://é.example", "a b", "https://a@b"]
        {
            assert!(origin(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn plain_websocket_leaves_loopback_only_when_asked_by_name() {
        let public = WebSettings::new("0.0.0.0:80".parse().unwrap());
        assert_eq!(public.check().unwrap_err().0, "--web-listen");
        assert_eq!(WebSettings { security: WebSecurity::Plain, ..public }.check(), Ok(()));
        assert_eq!(WebSettings::new("[::1]:80".parse().unwrap()).check(), Ok(()));
    }
}
