//! The thread that accepts sockets, and sees each to its shard.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::http::Policy;
use super::passage::Passage;
use super::tally::{Dismissal, WebTally};
use super::visit::{self, Reception};
use super::waiting::Waiting;
use super::{Pump, Tls, WebSettings};
use crate::transport::server::SharedTransport;
use crate::transport::shares::Owner;

/// How often it looks whether to accept, or to stop.
const REVIEW_INTERVAL: Duration = Duration::from_millis(50);

/// What the door asks of its server.
pub trait ServerState: Send + Sync {
    fn transport(&self) -> &SharedTransport;

    /// Of two processes that have the listener, only the live one accepts.
    fn is_live(&self) -> bool;

    fn has_stopped(&self) -> bool;
}

pub struct Door {
    listener: std::net::TcpListener,
    passage: Passage,
    reception: Arc<Reception>,
}

impl Door {
    /// The passages are this process's own, and that of the one which it has taken over.
    pub fn new(
        settings: &WebSettings,
        (listener, tls): (std::net::TcpListener, Option<Tls>),
        (own_passage, old_passage): (&str, Option<String>),
        pumps: &[Pump],
        server: Box<dyn ServerState>,
    ) -> io::Result<Self> {
        let reception = Reception {
            tls,
            policy: Policy::new(settings),
            old_passage,
            pumps: pumps.iter().map(Pump::exchange).collect(),
            server,
            tally: Arc::default(),
        };
        Ok(Self { listener, passage: Passage::open(own_passage)?, reception: Arc::new(reception) })
    }

    pub fn tally(&self) -> Arc<WebTally> {
        self.reception.tally.clone()
    }

    /// It keeps the usual priority, since a member whose socket has broken must get back in before its timeout.
    pub fn run(self) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(async {
            tokio::spawn(self.passage.serve(self.reception.clone())?);
            if let Some(tls) = self.reception.tls.clone() {
                let reception = self.reception.clone();
                tokio::spawn(tls.keep_current(move || reception.server.is_live()));
            }
            Accepter { reception: self.reception, waiting: Waiting::default(), visits: JoinSet::new() }
                .run(TcpListener::from_std(self.listener)?)
                .await;
            Ok(())
        });
        // A name lookup that hangs must not hold up the stop.
        runtime.shutdown_background();
        outcome
    }
}

struct Accepter {
    reception: Arc<Reception>,
    waiting: Waiting,
    visits: JoinSet<u64>,
}

impl Accepter {
    async fn run(mut self, listener: TcpListener) {
        let (mut review, mut is_out_of_files) = (tokio::time::interval(REVIEW_INTERVAL), false);
        loop {
            self.reception.tally.sockets.set(self.waiting.len() as u64);
            let has_room = !self.waiting.is_full() || self.waiting.has_overstayer(Instant::now());
            let is_accepting = has_room && !is_out_of_files && self.reception.server.is_live();
            tokio::select! {
                biased;
                _ = review.tick() => match self.reception.server.has_stopped() {
                    true => return,
                    false => is_out_of_files = false,
                },
                Some(ended) = self.visits.join_next() => match ended {
                    Ok(number) => self.waiting.remove(number),
                    Err(failure) if failure.is_panic() => std::panic::resume_unwind(failure.into_panic()),
                    Err(_displaced) => {}
                },
                accepted = listener.accept(), if is_accepting => match accepted {
                    Ok((stream, peer)) => self.take_in(stream, peer),
                    Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                    Err(_) if self.waiting.has_overstayer(Instant::now()) => {
                        self.displace_oldest();
                        tokio::task::yield_now().await;
                    }
                    Err(_) => is_out_of_files = true,
                },
            }
        }
    }

    fn take_in(&mut self, stream: TcpStream, mut peer: SocketAddr) {
        peer.set_ip(peer.ip().to_canonical());
        if self.waiting.is_full() {
            self.displace_oldest();
        }
        // A proxy speaks for everyone, and has yet to say for whom.
        let is_proxy = self.reception.policy.is_proxy(peer.ip());
        let owner = if is_proxy { Owner::Local(peer) } else { self.reception.server.transport().owner(peer) };
        if !self.waiting.is_within_share(owner) {
            return self.reception.tally.dismissed(Dismissal::Crowded).add(1);
        }
        let reception = self.reception.clone();
        self.waiting.add(Instant::now(), owner, |number| {
            self.visits.spawn(async move {
                visit::receive(&reception, stream, peer).await;
                number
            })
        });
    }

    fn displace_oldest(&mut self) {
        self.waiting.make_room();
        self.reception.tally.dismissed(Dismissal::Crowded).add(1);
    }
}
