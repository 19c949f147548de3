//! Limiting guesses at passwords and join codes, across all shards.
//!
//! A limit must refuse right guesses too, or it would stop nobody. So that it locks out as few as it can, a wrong guess
//! that is repeated counts once, and a local address, which may be a proxy for everyone, is limited room by room.
//!
//! The table has a lock, which is held for one look-up as a client arrives.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::primitives::rate_limit::{Rate, TokenBucket};
use crate::transport::name::RoomKey;
use crate::transport::shares::{Owner, subscriber};
use crate::transport::swept::{Record, SweptTable};

const WRONG_PASSWORDS: Rate = Rate { gap: Duration::from_secs(5), burst: 5 };

/// Enough for the typing of a campus, and too few to find a join code by trying.
const UNUSED_CODES: Rate = Rate::per_second(2, 60);

/// Past that rate, a local address's wrong code shuts only the 1 in 400 codes that begin like it, for this long.
const CODES_ALIKE: Rate = Rate { gap: Duration::from_secs(5), burst: 1 };

/// An IPv6 site may guess as much as so many of its subscribers.
const SUBSCRIBERS_A_SITE: u32 = 16;

/// How many wrong guesses are remembered in each record.
const REMEMBERED: usize = 64;

/// A try at one room, by a digest, so that no password is kept.
#[derive(Clone, Copy)]
pub struct Guess {
    room: [u8; 8],
    digest: [u8; 16],
}

impl Guess {
    pub fn new(room: &RoomKey, payload: &[u8]) -> Self {
        let room = room.hash().0;
        let digest = Sha256::new().chain_update(room).chain_update(payload).finalize();
        Self { room, digest: *digest.first_chunk().expect("a digest has 32 bytes") }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Counter {
    Passwords(IpNet),
    PasswordsOfRoom(IpNet, [u8; 8]),
    Codes(IpNet),
    CodesAlike(IpNet, [u8; 2]),
}

struct Misses {
    bucket: TokenBucket,
    recent: VecDeque<[u8; 16]>,
}

impl Record for Misses {
    fn new(now: Instant) -> Self {
        Self { bucket: TokenBucket::new(now), recent: VecDeque::new() }
    }

    fn is_spent(&self, now: Instant) -> bool {
        self.bucket.allows(now, Duration::ZERO)
    }
}

/// One record, as an old process hands it to the one that takes over.
#[derive(Serialize, Deserialize)]
pub struct WrongGuesses {
    counter: Counter,
    /// How long it will take for them all to be forgiven.
    debt: Duration,
    recent: VecDeque<[u8; 16]>,
}

type Limit = (Counter, Rate);

pub struct Guesses(Mutex<SweptTable<Counter, Misses>>);

impl Guesses {
    pub fn new() -> Self {
        Self(Mutex::new(SweptTable::new()))
    }

    pub fn allows_password(&self, now: Instant, owner: Owner, guess: Guess) -> bool {
        self.allows(now, &password_limits(owner, guess), guess)
    }

    pub fn count_wrong_password(&self, now: Instant, owner: Owner, guess: Guess) {
        self.count(now, &password_limits(owner, guess), guess);
    }

    /// Says whether the client may learn if the code is in use, and counts it if it is not.
    pub fn try_code(&self, now: Instant, owner: Owner, code: &str, guess: Guess, is_in_use: bool) -> bool {
        let try_within = |limits: &[Limit]| {
            let is_allowed = self.allows(now, limits, guess);
            if is_allowed && !is_in_use {
                self.count(now, limits, guess);
            }
            is_allowed
        };
        code_limits(owner, code).iter().any(|limits| try_within(limits))
    }

    /// For a code that was counted, and has turned out to be in use on another of the fleet's servers.
    pub fn forgive_code(&self, owner: Owner, code: &str, guess: Guess) {
        let mut table = self.table();
        for (counter, rate) in code_limits(owner, code).concat() {
            if let Some(misses) = table.get_mut(&counter)
                && let Some(index) = misses.recent.iter().position(|digest| *digest == guess.digest)
            {
                misses.recent.remove(index);
                misses.bucket.refund(rate.gap);
            }
        }
    }

    pub fn export(&self, now: Instant) -> Vec<WrongGuesses> {
        let export = |(&counter, misses): (&Counter, &Misses)| {
            let debt = misses.bucket.allows_at(now, Duration::ZERO) - now;
            WrongGuesses { counter, debt, recent: misses.recent.clone() }
        };
        self.table().iter().filter(|(_, misses)| !misses.is_spent(now)).map(export).collect()
    }

    /// Of two records with one counter, the one with the greater debt is kept.
    pub fn import(&self, now: Instant, records: Vec<WrongGuesses>) {
        for WrongGuesses { counter, debt, recent } in records {
            let mut table = self.table();
            let misses = table.entry(now, counter);
            if misses.bucket.allows(now, debt) {
                *misses = Misses { recent, ..Misses::new(now + debt) };
            }
        }
    }

    fn allows(&self, now: Instant, limits: &[Limit], guess: Guess) -> bool {
        let table = self.table();
        limits.iter().all(|(counter, rate)| {
            table.get(counter).is_none_or(|misses| {
                misses.bucket.allows(now, rate.slack()) || misses.recent.contains(&guess.digest)
            })
        })
    }

    fn count(&self, now: Instant, limits: &[Limit], guess: Guess) {
        let mut table = self.table();
        for &(counter, rate) in limits {
            let misses = table.entry(now, counter);
            if !misses.recent.contains(&guess.digest) {
                misses.bucket.spend(now, rate.gap);
                misses.recent.truncate(REMEMBERED - 1);
                misses.recent.push_front(guess.digest);
            }
        }
    }

    fn table(&self) -> MutexGuard<'_, SweptTable<Counter, Misses>> {
        self.0.lock().expect("nothing panics with this lock")
    }
}

/// A guess must be within all the limits of one of these.
fn code_limits(owner: Owner, code: &str) -> Vec<Vec<Limit>> {
    let Owner::Local(client) = owner else { return vec![remote_limits(owner, Counter::Codes, UNUSED_CODES)] };
    let (address, start) =
        (subscriber(client.ip()), [0, 1].map(|index| code.as_bytes()[index].to_ascii_uppercase()));
    vec![
        vec![(Counter::Codes(address), UNUSED_CODES)],
        vec![(Counter::CodesAlike(address, start), CODES_ALIKE)],
    ]
}

fn password_limits(owner: Owner, guess: Guess) -> Vec<Limit> {
    match owner {
        Owner::Local(client) => {
            vec![(Counter::PasswordsOfRoom(subscriber(client.ip()), guess.room), WRONG_PASSWORDS)]
        }
        Owner::Remote(_) => remote_limits(owner, Counter::Passwords, WRONG_PASSWORDS),
    }
}

fn remote_limits(owner: Owner, counter: fn(IpNet) -> Counter, rate: Rate) -> Vec<Limit> {
    let for_site = Rate { gap: rate.gap / SUBSCRIBERS_A_SITE, burst: rate.burst * SUBSCRIBERS_A_SITE };
    let limit = |owner, rate| match owner {
        Some(Owner::Remote(network)) => Some((counter(network), rate)),
        _ => None,
    };
    limit(Some(owner), rate).into_iter().chain(limit(owner.site(), for_site)).collect()
}
