//! Starting the web threads, and joining them to the shards.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Instant, UNIX_EPOCH};

use metrics::Label;
use tracing::{info, warn};

use super::bind::Ports;
use super::threads::Threads;
use super::vitals::{Role, Vitals};
use super::{Error, Settings};
use crate::expose::page::{Labels, Page};
use crate::link::endpoint::{Endpoint, Shared};
use crate::net::Waker;
use crate::tally::Count;
use crate::transport::server::SharedTransport;
use crate::transport::tally::LinkTally;
use crate::web::{DEMO_GAME, Dismissal, Door, Pump, ServerState, ShardEnd, Tls, WebTally};

/// What the rest of the server knows of its web port.
#[derive(Clone, Default)]
pub struct Web(Option<Arc<Running>>);

struct Running {
    url: String,
    tls: Option<Tls>,
    door: Arc<WebTally>,
    pumps: Vec<Arc<WebTally>>,
}

/// One shard's end of the web port, if there is one.
pub struct WebEnd(Option<ShardEnd>);

struct ThisServer {
    link: Arc<Shared>,
    vitals: Arc<Vitals>,
}

impl ServerState for ThisServer {
    fn transport(&self) -> &SharedTransport {
        self.link.transport()
    }

    fn is_live(&self) -> bool {
        self.vitals.role() == Role::Live
    }

    fn has_stopped(&self) -> bool {
        self.vitals.has_stopped()
    }
}

impl Web {
    pub fn listen_address(settings: &Settings) -> Option<SocketAddr> {
        settings.web.as_ref().map(|web| web.listen)
    }

    #[cfg(feature = "fleet")]
    pub fn public_url(settings: &Settings) -> Option<String> {
        settings.web.as_ref()?.public_url()
    }

    /// Gives an end for each shard.
    pub fn start(
        settings: &Settings,
        ports: &Ports,
        (link, vitals): (&Arc<Shared>, &Arc<Vitals>),
        wakers: &[Arc<Waker>],
        threads: &mut Threads,
    ) -> Result<(Self, Vec<WebEnd>), Error> {
        let Some((web, port)) = settings.web.as_ref().zip(ports.web.as_ref()) else {
            return Ok((Self(None), wakers.iter().map(|_| WebEnd(None)).collect()));
        };
        let failed = |cause: io::Error| Error::Thread { name: "web".into(), cause };
        let tls = Tls::start(web, settings.state_dir.as_deref());
        let tls = tls.map_err(|(flag, problem)| Error::Setting { flag, problem })?;
        crate::os::raise_open_file_limit();
        let pumps = wakers.iter().cloned().map(|waker| Pump::new(move || waker.wake()));
        let (pumps, ends): (Vec<_>, Vec<_>) = pumps.collect::<io::Result<_>>().map_err(failed)?;
        let server = Box::new(ThisServer { link: link.clone(), vitals: vitals.clone() });
        let listener = port.listener.try_clone().map_err(failed)?;
        let door = Door::new(
            web,
            (listener, tls.clone()),
            (&port.passage, port.old_passage.clone()),
            &pumps,
            server,
        );
        let door = door.map_err(failed)?;
        let running = Running {
            url: format!("{}://{}", if web.has_tls() { "wss" } else { "ws" }, port.address),
            tls,
            door: door.tally(),
            pumps: pumps.iter().map(Pump::tally).collect(),
        };
        if web.demo {
            announce_demo(settings, running.url.replacen("ws", "http", 1));
        }
        threads.spawn("web-door", move || door.run())?;
        for (shard, pump) in pumps.into_iter().enumerate() {
            threads.spawn(&format!("web-{shard}"), move || pump.run())?;
        }
        Ok((Self(Some(Arc::new(running))), ends.into_iter().map(|end| WebEnd(Some(end))).collect()))
    }

    /// For the log.
    pub fn url(&self) -> &str {
        self.0.as_ref().map_or("off", |web| &web.url)
    }

    pub fn write_metrics(&self, page: &mut Page, shards: &[Arc<LinkTally>]) {
        let Some(Running { tls, door, pumps, .. }) = self.0.as_deref() else { return };
        let label = |name, value| vec![Label::new(name, value)];
        let of_pumps =
            |field: fn(&WebTally) -> &Count| pumps.iter().map(|pump| field(pump).get()).sum::<u64>();
        let of_shards =
            |field: fn(&LinkTally) -> &Count| shards.iter().map(|shard| field(shard).get()).sum::<u64>();
        let members = of_shards(|shard| &shard.web_members);
        page.gauge(
            "nodestrike_web_clients",
            "Link clients that are on WebSocket.",
            [(Labels::new(), members as f64)],
        );
        if let Some(tls) = tls {
            let expiry = tls.expiry().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            page.gauge(
                "nodestrike_web_certificate_expiry_timestamp_seconds",
                "When the web port's certificate expires, as a Unix time. It is 0 until there is one.",
                [(Labels::new(), expiry.unwrap_or_default().as_secs_f64())],
            );
        }
        let sockets = [("waiting", door.sockets.get()), ("open", of_pumps(|pump| &pump.sockets))];
        let sockets = sockets.map(|(stage, count)| (label("stage", stage), count as f64));
        page.gauge("nodestrike_web_sockets", "TCP sockets on the web port.", sockets);
        for (name, help, count) in [
            (
                "nodestrike_web_resumes_total",
                "Connections that went on with a new socket.",
                of_shards(|it| &it.web_resumes),
            ),
            (
                "nodestrike_web_bytes_received_total",
                "Bytes read from open sockets.",
                of_pumps(|it| &it.bytes_received),
            ),
            (
                "nodestrike_web_bytes_sent_total",
                "Bytes written to open sockets.",
                of_pumps(|it| &it.bytes_sent),
            ),
        ] {
            page.counter(name, help, [(Labels::new(), count)]);
        }
        let dismissals = Dismissal::ALL.map(|reason| {
            let count = pumps.iter().chain([door]).map(|tally| tally.dismissed(reason).get()).sum();
            (label("reason", reason.label()), count)
        });
        page.counter(
            "nodestrike_web_sockets_dropped_total",
            "Sockets that were closed for a fault.",
            dismissals,
        );
    }
}

fn announce_demo(settings: &Settings, page: String) {
    if !settings.link.games.names().contains(&DEMO_GAME) {
        warn!(%page, "the demo's page will be refused; add `{DEMO_GAME}` to --games");
    } else if settings.link.token_key.is_some() {
        warn!(%page, "the demo's page will be refused, since it has no token");
    } else {
        info!(%page, "serving the demo");
    }
}

impl WebEnd {
    pub fn deliver_to(&mut self, now: Instant, link: &mut Endpoint) {
        if let Some(events) = self.0.as_mut().and_then(ShardEnd::take_events) {
            link.handle_sockets(now, events);
        }
    }

    pub fn collect_from(&self, link: &mut Endpoint) {
        if let Some(end) = &self.0 {
            end.give_orders(link.socket_orders());
        }
    }
}
