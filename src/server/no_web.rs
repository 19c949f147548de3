//! In place of `web`, in a build without that feature.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use super::bind::Ports;
use super::threads::Threads;
use super::vitals::Vitals;
use super::{Error, Settings};
use crate::expose::page::Page;
use crate::link::endpoint::{Endpoint, Shared};
use crate::net::Waker;
use crate::transport::tally::LinkTally;

#[derive(Clone, Default)]
pub struct Web;

pub struct WebEnd;

impl Web {
    pub fn listen_address(_: &Settings) -> Option<SocketAddr> {
        None
    }

    #[cfg(feature = "fleet")]
    pub fn public_url(_: &Settings) -> Option<String> {
        None
    }

    pub fn start(
        _: &Settings,
        _: &Ports,
        _: (&Arc<Shared>, &Arc<Vitals>),
        wakers: &[Arc<Waker>],
        _: &mut Threads,
    ) -> Result<(Self, Vec<WebEnd>), Error> {
        Ok((Self, wakers.iter().map(|_| WebEnd).collect()))
    }

    pub fn url(&self) -> &str {
        "off"
    }

    pub fn write_metrics(&self, _: &mut Page, _: &[Arc<LinkTally>]) {}
}

impl WebEnd {
    pub fn deliver_to(&mut self, _: Instant, _: &mut Endpoint) {}

    pub fn collect_from(&self, _: &mut Endpoint) {}
}
