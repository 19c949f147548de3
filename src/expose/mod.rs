//! How any process of ours shows its metrics: HTTP, and Prometheus' text format.

pub(crate) mod game;
pub(crate) mod http;
pub(crate) mod page;
pub(crate) mod process;
pub(crate) mod scrape;
