//! Reads client programs' files while they play, for `/metrics`. The round's figures never come from here.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::load::Sample;

use super::messages::Reply;
use super::{Window, reply};
use crate::client_csv::{self, FLUSH_WAIT, Row, Tail};

const LOWEST_PRIORITY: i32 = 19;

struct Follower<'a> {
    path: &'a Path,
    file: Option<File>,
    tail: Tail,
    /// Read, but of a second that is still to come.
    rows: Vec<Row>,
}

/// Replies with each second once the clients must have flushed it, until `until` is disconnected.
pub fn follow(files: Vec<&Path>, window: Window, start_unix_ms: f64, until: Receiver<()>) -> Result<()> {
    // On Linux this lowers only the calling thread, which then gives way to every client.
    rustix::process::nice(LOWEST_PRIORITY)?;
    let follower = |path| Follower { path, file: None, tail: Tail::new(), rows: Vec::new() };
    let mut followers: Vec<_> = files.into_iter().map(follower).collect();
    for second in 0..window.seconds {
        let flushed = window.start + Duration::from_secs((second + 1).into()) + FLUSH_WAIT;
        if until.recv_timeout(flushed - Instant::now()) != Err(RecvTimeoutError::Timeout) {
            break;
        }
        let mut sample = [Sample::default()];
        let from_unix_ms = start_unix_ms + 1000.0 * f64::from(second);
        for follower in &mut followers {
            follower.read()?;
            client_csv::add_client(&follower.rows, from_unix_ms, &mut sample);
            follower.rows.retain(|row| row.unix_ms >= from_unix_ms + 1000.0);
        }
        let [sample] = sample;
        reply(Reply::Preview(sample.into()))?;
    }
    Ok(())
}

impl Follower<'_> {
    fn read(&mut self) -> Result<()> {
        // A client that is slow to start has no file yet.
        self.file = self.file.take().or_else(|| File::open(self.path).ok());
        let mut bytes = Vec::new();
        if let Some(file) = &mut self.file {
            file.read_to_end(&mut bytes)?;
        }
        self.rows.extend(self.tail.rows(&bytes));
        Ok(())
    }
}
