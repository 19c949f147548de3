//! The one HTTP request that a socket makes: for WebSocket, or for the demo's page.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use hyper::body::Bytes;
use hyper::header::{self, HeaderMap};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use ipnet::IpNet;
use tokio::io::AsyncWriteExt;
use tracing::warn;
use tungstenite::handshake::server::create_response_with_body;

use super::tally::Dismissal;
use super::visit::Stream;
use super::{WebSettings, origin};
use crate::primitives::rate_limit::SharedTokenBucket;

/// A browser sends its cookies for the whole domain too.
const LONGEST_REQUEST: usize = 32 << 10;

/// So that nobody can fill the log.
const WARNING_INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_QUOTED_ORIGIN: usize = 200;

const TEXT: &str = "text/plain; charset=utf-8";

/// What the demo's page asks to join.
pub const DEMO_GAME: &str = "positions";

const DEMO: [(&str, &str, &str); 3] = [
    ("/", "text/html; charset=utf-8", include_str!("../../web/page/index.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("../../web/page/style.css")),
    ("/game.js", "text/javascript; charset=utf-8", include_str!("../../web/page/game.js")),
];

/// Who is let in, and whose word is taken for their address.
pub struct Policy {
    proxies: Vec<IpNet>,
    origins: Vec<String>,
    has_demo: bool,
    warnings: SharedTokenBucket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    /// With the client's address.
    Upgraded(SocketAddr),
    Answered,
    Refused(Dismissal),
}

/// Gives the stream, what has been read of its frames, and the client's address. `None` if it asked for something else.
pub async fn upgrade<S: Stream>(
    policy: &Policy,
    stream: S,
    peer: SocketAddr,
) -> Result<Option<(S, Bytes, SocketAddr)>, Dismissal> {
    let outcome = OnceLock::new();
    let service = service_fn(|request| {
        let (response, its_outcome) = policy.answer(&request, peer);
        outcome.get_or_init(|| its_outcome);
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let connection =
        http1::Builder::new().max_buf_size(LONGEST_REQUEST).serve_connection(TokioIo::new(stream), service);
    let parts = connection.without_shutdown().await.map_err(|_| Dismissal::Http)?;
    let mut stream = parts.io.into_inner();
    if let Some(&Outcome::Upgraded(from)) = outcome.get() {
        return Ok(Some((stream, parts.read_buf, from)));
    }
    let _ = stream.shutdown().await;
    if let Some(&Outcome::Refused(reason)) = outcome.get() { Err(reason) } else { Ok(None) }
}

impl Policy {
    pub fn new(settings: &WebSettings) -> Self {
        let origins = settings.origins.iter().map(|it| origin(it).expect("the settings were checked"));
        Self {
            proxies: settings.proxies.clone(),
            origins: origins.collect(),
            has_demo: settings.demo,
            warnings: SharedTokenBucket::new(Instant::now()),
        }
    }

    pub fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.iter().any(|network| network.contains(&address))
    }

    fn answer<B>(&self, request: &Request<B>, peer: SocketAddr) -> (Response<String>, Outcome) {
        let refuse = |status, text: &str, reason| (page(status, TEXT, text), Outcome::Refused(reason));
        let headers = request.headers();
        if !headers.get(header::UPGRADE).is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"websocket")) {
            return (self.serve_page(request), Outcome::Answered);
        }
        // Only a browser says where its page is from, and only a browser's word on that means anything.
        let is_allowed = |page: &header::HeaderValue| self.origins.iter().any(|allowed| page == allowed);
        if !self.origins.is_empty()
            && let Some(page) = headers.get_all(header::ORIGIN).iter().find(|page| !is_allowed(page))
        {
            if self.may_warn() {
                let origin =
                    String::from_utf8_lossy(&page.as_bytes()[..page.len().min(LONGEST_QUOTED_ORIGIN)]);
                warn!(?origin, allowed = ?self.origins, "refused a page; if it is yours, add it to --web-origin");
            }
            let text = "This page is not among the server's --web-origin.\n";
            return refuse(StatusCode::FORBIDDEN, text, Dismissal::Origin);
        }
        let Some(client) = self.client_address(headers, peer.ip()) else {
            if self.may_warn() {
                warn!(proxy = %peer.ip(), "refused a player, since the proxy's X-Forwarded-For has no IP address for it");
            }
            return refuse(StatusCode::BAD_REQUEST, "X-Forwarded-For is ill-formed.\n", Dismissal::Http);
        };
        match create_response_with_body(request, String::new) {
            Ok(response) => (response, Outcome::Upgraded((client, peer.port()).into())),
            Err(problem) => refuse(StatusCode::BAD_REQUEST, &format!("{problem}\n"), Dismissal::Http),
        }
    }

    /// A browser tells its page nothing of why a socket was refused, so only the log can.
    fn may_warn(&self) -> bool {
        self.warnings.take_if_rested(Instant::now(), WARNING_INTERVAL)
    }

    /// Each proxy adds the address that it heard from. So the last that is no proxy's is the client's, and anything
    /// before it is only the client's word.
    fn client_address(&self, headers: &HeaderMap, peer: IpAddr) -> Option<IpAddr> {
        let lines = headers.get_all("x-forwarded-for").iter();
        let mut hops = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b',')).rev();
        let mut address = peer;
        while self.is_proxy(address)
            && let Some(hop) = hops.next()
        {
            let hop = str::from_utf8(hop).ok()?.trim();
            let with_port = || hop.parse::<SocketAddr>().ok().map(|it| it.ip());
            address = hop.parse().ok().or_else(with_port)?.to_canonical();
        }
        Some(address)
    }

    fn serve_page<B>(&self, request: &Request<B>) -> Response<String> {
        let path = request.uri().path();
        match DEMO.iter().find(|(its_path, ..)| self.has_demo && *its_path == path) {
            _ if ![Method::GET, Method::HEAD].contains(request.method()) => {
                page(StatusCode::NOT_IMPLEMENTED, TEXT, "Only GET is served.\n")
            }
            Some((_, kind, file)) => page(StatusCode::OK, kind, file),
            // A load balancer's health check wants a 200.
            None if path == "/" => {
                page(StatusCode::OK, TEXT, "This is a NodeStrike server. Games connect to it by WebSocket.\n")
            }
            None => page(StatusCode::NOT_FOUND, TEXT, "There is no such page.\n"),
        }
    }
}

fn page(status: StatusCode, kind: &str, body: &str) -> Response<String> {
    Response::builder()
        .status(status)
        .header(header::CONNECTION, "close")
        .header(header::CONTENT_TYPE, kind)
        .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(header::CONTENT_SECURITY_POLICY, "default-src 'self'; img-src 'self' data:")
        .body(body.into())
        .expect("those headers are well-formed")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(peer: &str, headers: &[(&str, &str)]) -> Outcome {
        let mut settings = WebSettings::new("127.0.0.1:0".parse().unwrap());
        settings.proxies = vec!["10.0.0.0/8".parse().unwrap()];
        settings.origins = vec!["Game.example/play".into()];
        let usual = [
            ("connection", "keep-alive, Upgrade"),
            ("upgrade", "WebSocket"),
            ("sec-websocket-version", "13"),
            ("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA=="),
        ];
        let request =
            usual.iter().chain(headers).fold(Request::builder(), |it, &(name, value)| it.header(name, value));
        let peer = SocketAddr::new(peer.parse().unwrap(), 5);
        Policy::new(&settings).answer(&request.body(()).unwrap(), peer).1
    }

    fn upgraded(address: &str) -> Outcome {
        Outcome::Upgraded(SocketAddr::new(address.parse().unwrap(), 5))
    }

    #[test]
    fn only_a_named_proxy_is_believed_and_only_in_what_it_added() {
        let forwarded = |peer, lines: &[&str]| {
            outcome(peer, &lines.iter().map(|&line| ("x-forwarded-for", line)).collect::<Vec<_>>())
        };
        assert_eq!(forwarded("192.0.2.1", &["198.51.100.1"]), upgraded("192.0.2.1"));
        assert_eq!(forwarded("127.0.0.1", &["nonsense"]), upgraded("127.0.0.1"));
        assert_eq!(forwarded("10.0.0.1", &[]), upgraded("10.0.0.1"));
        assert_eq!(forwarded("10.0.0.1", &["junk, 127.0.0.1, 192.0.2.7 , 10.0.0.2"]), upgraded("192.0.2.7"));
        assert_eq!(forwarded("10.0.0.1", &["127.0.0.1", "[2001:db8::1]:9"]), upgraded("2001:db8::1"));
        assert_eq!(forwarded("10.0.0.1", &["::ffff:192.0.2.7"]), upgraded("192.0.2.7"));
        assert_eq!(forwarded("10.0.0.1", &["unknown"]), Outcome::Refused(Dismissal::Http));
    }

    #[test]
    fn only_the_named_pages_may_connect_and_any_client_that_is_no_page() {
        assert_eq!(outcome("::1", &[]), upgraded("::1"));
        assert_eq!(outcome("::1", &[("origin", "https://game.example")]), upgraded("::1"));
        for page in
            ["null", "http://game.example", "https://game.example.evil.example", "https://game.example:1"]
        {
            assert_eq!(outcome("::1", &[("origin", page)]), Outcome::Refused(Dismissal::Origin), "{page}");
        }
    }
}
