//! A connection to the Valkey or Redis server that holds the directory.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use redis::io::tcp::TcpSettings;
use redis::{Client, ConnectionAddr, ConnectionInfo, RedisResult, Script};
use serde::Serialize;

use super::operations::Operation;

/// Builds that share a directory must agree on this. A later one may add keys, and fields that have defaults.
pub const SCHEMA: u32 = 1;

/// A server that has not renewed its lease for this long is dead to the others.
pub const LEASE: Duration = Duration::from_secs(5);

/// A directory that takes longer counts as out of reach.
const PATIENCE: Duration = Duration::from_millis(1500);

static SCRIPT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(concat!(
        include_str!("script/state.lua"),
        include_str!("script/listings.lua"),
        include_str!("script/names.lua"),
        include_str!("script/quick_play.lua"),
        include_str!("script/bans.lua"),
        include_str!("script/servers.lua"),
    ))
});

/// One of the directory's keys.
pub fn key(name: &str) -> String {
    format!("nodestrike:{SCHEMA}:{name}")
}

/// Where the directory is. It is shown without its password.
#[derive(Clone)]
pub struct Location(ConnectionInfo);

impl Location {
    /// An error never repeats the text, which may hold a password.
    pub fn new(url: &str, password: Option<&str>) -> Result<Self, String> {
        let url = if url.contains("://") { url.into() } else { format!("redis://{url}") };
        let mut info: ConnectionInfo = url.parse().map_err(|cause| {
            format!(
                "{cause}; try redis://HOST:6379, or rediss:// for TLS. A password in the URL must be \
                 percent-encoded, and --directory-password-file needs no such care"
            )
        })?;
        if let Some(password) = password {
            let settings = info.redis_settings().clone().set_password(password);
            info = info.set_redis_settings(settings);
        }
        if matches!(info.addr(), ConnectionAddr::TcpTls { .. }) {
            // It fails if the program has chosen another, which then serves.
            #[allow(
                deprecated,
                reason = "the other provider is a long build in C, and Link has `ring` already"
            )]
            let _ = rustls::crypto::ring::default_provider().install_default();
        }
        Ok(Self(info.set_tcp_settings(TcpSettings::default().set_nodelay(true))))
    }

    pub fn connect(&self) -> RedisResult<Connection> {
        let connection = Client::open(self.0.clone())?.get_connection_with_timeout(2 * PATIENCE)?;
        connection.set_read_timeout(Some(PATIENCE))?;
        connection.set_write_timeout(Some(PATIENCE))?;
        Ok(Connection(connection))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.redis_settings().db() {
            0 => self.0.addr().fmt(f),
            database => write!(f, "{}/{database}", self.0.addr()),
        }
    }
}

#[derive(Serialize)]
struct Batch<'a> {
    schema: u32,
    lease: u128,
    server: &'a str,
    load: f64,
    operations: &'a [Operation],
}

pub struct Connection(redis::Connection);

impl Connection {
    /// Runs the operations as one, for the server with this id and load. Each gets an answer, whose first word is its kind.
    pub fn run(
        &mut self,
        server: &str,
        load: f64,
        operations: &[Operation],
    ) -> RedisResult<Vec<Vec<String>>> {
        let batch = Batch { schema: SCHEMA, lease: LEASE.as_millis(), server, load, operations };
        SCRIPT.arg(serde_json::to_string(&batch).expect("its keys are text")).invoke(&mut self.0)
    }

    /// For an operation that needs no lease.
    pub fn run_one(&mut self, server: &str, operation: Operation) -> RedisResult<Vec<String>> {
        Ok(self.run(server, 0.0, &[operation])?.pop().unwrap_or_default())
    }

    pub fn live_servers(&mut self) -> RedisResult<Vec<String>> {
        Ok(self.run_one("", Operation::LiveServers)?.into_iter().skip(1).collect())
    }

    /// For plain commands.
    pub fn redis(&mut self) -> &mut redis::Connection {
        &mut self.0
    }
}

/// A connection that is made when it is needed, and made anew after any failure.
pub struct Reconnecting {
    location: Location,
    connection: Option<Connection>,
}

impl Reconnecting {
    pub fn new(location: Location) -> Self {
        Self { location, connection: None }
    }

    /// A connection that has lain idle may have been closed, so `work` gets a second try on a new one.
    pub fn with<T>(&mut self, mut work: impl FnMut(&mut Connection) -> RedisResult<T>) -> RedisResult<T> {
        if let Some(connection) = &mut self.connection {
            match work(connection) {
                Ok(outcome) => return Ok(outcome),
                Err(_) => self.connection = None,
            }
        }
        let mut connection = self.location.connect()?;
        work(&mut connection).inspect(|_| self.connection = Some(connection))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_is_named_in_its_ordinary_spellings_and_never_shown_with_its_password() {
        for url in [
            "redis://db",
            "db",
            "db:6379",
            "valkey://:s3cret@db/0",
            "rediss://user:s3cret@db:6379",
            "REDIS://db",
        ] {
            assert_eq!(Location::new(url, None).unwrap().to_string(), "db:6379", "{url}");
        }
        for url in ["http://:s3cret@db", "redis://:s3cret/@db", "redis://"] {
            let error = Location::new(url, None).err().unwrap();
            assert!(error.contains("try redis://") && !error.contains("s3cret"), "{error}");
        }
    }
}
