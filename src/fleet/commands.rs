//! Carrying an operator's command to the fleet's other servers, and their replies back. Both are text to it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use redis::{Commands, RedisResult};

use super::Fleet;
use super::connection::{Connection, key};
use crate::primitives::random::Random;

/// How long a command waits for the slowest server. One that finds it later than this does not carry it out.
const PATIENCE: Duration = Duration::from_secs(3);

/// One wait for a letter, in seconds.
const WAIT: f64 = 0.25;

/// What one server's process has said, or `None` if it has not in time.
pub struct Response {
    pub server: String,
    pub reply: Option<String>,
}

impl Fleet {
    /// It blocks. The other process of this server's own upgrade is not asked.
    pub fn ask_others(&self, command: &str) -> RedisResult<Vec<Response>> {
        let (mut connection, deadline) = (self.location.connect()?, Instant::now() + PATIENCE);
        let mut silent: BTreeSet<_> = connection.live_servers()?.into_iter().collect();
        silent.retain(|id| address_of(id) != self.address);
        let replies = key(&format!("replies:{:016x}", Random::from_system().number()));
        connection.redis().pset_ex::<_, _, ()>(awaited(&replies), 1, PATIENCE.as_millis() as u64)?;
        for id in &silent {
            post(&mut connection, &key(&format!("commands:{id}")), &replies, command)?;
        }
        let mut responses = Vec::new();
        while !silent.is_empty() && Instant::now() < deadline {
            if let Some((id, reply)) = receive(&mut connection, &replies)? {
                silent.remove(&id);
                responses.push(Response { server: address_of(&id).into(), reply: Some(reply) });
            }
        }
        responses.extend(silent.iter().map(|id| Response { server: address_of(id).into(), reply: None }));
        Ok(responses)
    }

    /// Waits a moment for another server's command, and answers it.
    pub fn answer_next(
        &self,
        connection: &mut Connection,
        answer: impl Fn(&str) -> String,
    ) -> RedisResult<()> {
        let id = self.id.load_full();
        match receive(connection, &key(&format!("commands:{id}")))? {
            Some((replies, command)) if connection.redis().exists(awaited(&replies))? => {
                post(connection, &replies, &id, &answer(&command))
            }
            _ => Ok(()),
        }
    }
}

/// A key that lasts for as long as someone waits for these replies.
fn awaited(replies: &str) -> String {
    format!("{replies}:awaited")
}

fn post(connection: &mut Connection, list: &str, heading: &str, text: &str) -> RedisResult<()> {
    let mut both = redis::pipe();
    both.atomic().rpush(list, format!("{heading}\n{text}")).pexpire(list, PATIENCE.as_millis() as i64);
    both.exec(connection.redis())
}

fn receive(connection: &mut Connection, list: &str) -> RedisResult<Option<(String, String)>> {
    let letter: Option<[String; 2]> = connection.redis().blpop(list, WAIT)?;
    Ok(letter
        .and_then(|[_, letter]| letter.split_once('\n').map(|(heading, text)| (heading.into(), text.into()))))
}

fn address_of(id: &str) -> &str {
    id.split_once(' ').map_or(id, |(address, _)| address)
}
