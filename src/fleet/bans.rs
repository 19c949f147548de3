//! Keeping a server's bans and the directory's the same. Each server has them all, so a directory that loses them gets them back.

use std::collections::HashMap;
use std::sync::Arc;

use redis::RedisResult;

use super::Fleet;
use super::connection::Connection;
use super::operations::Operation;
use crate::rooms::oversight::bans::{Ban, Bans, Target};

/// The most that one operation writes, or reads.
const AT_ONCE: usize = 500;

/// What this server knows of the directory's bans.
#[derive(Default)]
pub struct SharedBans {
    /// The id under which it has learnt this. A new one may mean a directory that has started again.
    id: Arc<String>,
    records: HashMap<Target, Ban>,
    last_number_seen: u64,
    /// The server's count of changes, when the directory was last known to have them all.
    changes_sent: Option<u64>,
}

impl SharedBans {
    /// Writes what the directory lacks, and gives its news to `merge`.
    pub fn exchange(
        &mut self,
        fleet: &Fleet,
        connection: &mut Connection,
        (own, now_ms): (&Bans, u64),
        merge: impl Fn(Vec<Ban>),
    ) -> RedisResult<()> {
        if **fleet.id.load() != *self.id {
            *self = Self { id: fleet.id.load_full(), ..Self::default() };
        }
        while self.operation(connection, Vec::new(), Vec::new(), &merge)? == AT_ONCE {}
        let changes = own.changes();
        if self.changes_sent == Some(changes) {
            return Ok(());
        }
        let is_spent =
            |target: &Target, ban: &mut Ban| !ban.is_in_force(now_ms) && own.record_of(target).is_none();
        let spent: Vec<_> = self.records.extract_if(is_spent).map(|(target, _)| target.to_string()).collect();
        for some in spent.chunks(AT_ONCE) {
            self.operation(connection, Vec::new(), some.to_vec(), &merge)?;
        }
        let mut unsent = own.records();
        unsent.retain(|ban| self.records.get(&ban.target).is_none_or(|theirs| ban.is_later_than(theirs)));
        self.changes_sent = Some(changes);
        for some in unsent.chunks(AT_ONCE) {
            let write =
                |ban: &Ban| (ban.target.to_string(), serde_json::to_string(ban).expect("a ban is JSON"));
            let outcome = self.operation(connection, some.iter().map(write).collect(), Vec::new(), &merge);
            outcome.inspect_err(|_| self.changes_sent = None)?;
        }
        Ok(())
    }

    /// Returns how many records it has read.
    fn operation(
        &mut self,
        connection: &mut Connection,
        writes: Vec<(String, String)>,
        forget: Vec<String>,
        merge: &impl Fn(Vec<Ban>),
    ) -> RedisResult<usize> {
        let operation = Operation::Bans { writes, forget, seen: self.last_number_seen, most: AT_ONCE };
        let answer = connection.run_one(&self.id, operation)?;
        let [_, last_number, records @ ..] = &answer[..] else { return Ok(0) };
        self.last_number_seen = last_number.parse().unwrap_or(self.last_number_seen);
        let news: Vec<Ban> = records.iter().filter_map(|record| serde_json::from_str(record).ok()).collect();
        if !news.is_empty() {
            self.records.extend(news.iter().map(|ban| (ban.target.clone(), ban.clone())));
            // One of them may be older than ours.
            self.changes_sent = None;
            merge(news);
        }
        Ok(records.len())
    }
}
