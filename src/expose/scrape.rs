//! Reads a `/metrics` page back, for the tests, trials and benchmarks.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use super::http::client;

/// Far longer than a page takes, even from a server that is overloaded.
const PATIENCE: Duration = Duration::from_secs(30);

/// One reading of a page of Prometheus text.
#[derive(Debug)]
pub struct Scrape(String);

/// One line of a page.
pub struct Series<'a> {
    pub name: &'a str,
    /// As the page has them, such as `shard="0",reason="replayed"`.
    pub labels: &'a str,
    pub value: f64,
}

impl Scrape {
    /// Reads that address's `/metrics`.
    pub fn fetch(server: SocketAddr) -> io::Result<Self> {
        match client::get(server, "/metrics", PATIENCE)? {
            (200, text) => Self::parse(text),
            (status, _) => Err(io::Error::other(format!("/metrics has status {status}"))),
        }
    }

    /// Fails on a line that is neither a comment nor a series.
    pub fn parse(text: String) -> io::Result<Self> {
        let bad_line = lines_of_series(&text).find(|line| Series::parse(line).is_none());
        match bad_line {
            Some(line) => Err(io::Error::other(format!("{line:?} is not a metric"))),
            None => Ok(Self(text)),
        }
    }

    /// The whole page.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// Every series, in the page's order.
    pub fn all(&self) -> impl Iterator<Item = Series<'_>> {
        lines_of_series(&self.0).filter_map(Series::parse)
    }

    /// The values of the series called `name` whose labels contain the text `label`.
    ///
    /// It is an error if there are none, or renaming a metric would let a check pass on zeros.
    pub fn values(&self, name: &str, label: &str) -> io::Result<Vec<f64>> {
        let series = self.all().filter(|series| series.name == name && series.labels.contains(label));
        match Vec::from_iter(series.map(|series| series.value)) {
            values if values.is_empty() => {
                Err(io::Error::other(format!("there is no metric {name} {label}")))
            }
            values => Ok(values),
        }
    }

    /// The sum of those [values](Self::values).
    pub fn sum(&self, name: &str, label: &str) -> io::Result<f64> {
        Ok(self.values(name, label)?.iter().sum())
    }
}

fn lines_of_series(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

impl<'a> Series<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (series, value) = line.rsplit_once(' ')?;
        let (name, labels) = match series.split_once('{') {
            Some((name, rest)) => (name, rest.strip_suffix('}')?),
            None => (series, ""),
        };
        Some(Self { name, labels, value: value.parse().ok()? })
    }

    /// Each label's name and value. The server's own values have no comma or quote, and this takes none.
    pub fn label_pairs(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let pairs = self.labels.split(',').filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, value)| (name, value.trim_matches('"')))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_add_up_and_a_missing_or_broken_one_is_an_error() {
        let text = "# HELP clients 9\nclients{shard=\"0\"} 2\nclients{shard=\"1\",by=\"a b\"} 3\n\nclients_total 7\n";
        let page = Scrape::parse(text.into()).unwrap();
        assert_eq!([page.sum("clients", "").unwrap(), page.sum("clients", "\"1\"").unwrap()], [5.0, 3.0]);
        assert_eq!(Vec::from_iter(page.all().nth(1).unwrap().label_pairs()), [("shard", "1"), ("by", "a b")]);
        assert!(page.sum("rooms", "").is_err() && page.sum("clients", "7").is_err());
        assert!(Scrape::parse("clients{shard=\"0\"} many".into()).is_err());
    }
}
