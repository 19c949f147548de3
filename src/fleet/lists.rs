//! The thread that reads pages of the fleet's public rooms. It has its own connection, so that a long search holds up no join.
//!
//! A page needs nothing to be atomic, so it is read with plain commands, each of which is short.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use redis::{Commands, RedisResult};

use super::Fleet;
use super::connection::{Connection, Reconnecting, key};
use super::sketch::SketchFilter;
use crate::primitives::rate_limit::TokenBucket;
use crate::rooms::Notice;
use crate::rooms::directory::{Answer, CUT_OFF};
use crate::rooms::lobby::Page;
use crate::rooms::lobby::terms::{self, TermRange};
use crate::transport::Listing;
use crate::transport::shares::Owner;
use crate::transport::swept::SweptTable;
use crate::transport::wire::enter::Enter;

/// The entries of an index, and the rooms, that one command reads.
const ENTRIES_AT_ONCE: usize = 2000;
const ROOMS_AT_ONCE: usize = 250;

/// It reads entries for a few more rooms than it needs, which mostly saves a second round trip.
const SPARE_MATCHES: usize = 20;

/// In an entry, between the room's sort key and its sketch. It sorts before all that a sort key has, so it changes no order.
pub const BEFORE_SKETCH: char = '\u{8}';

/// A list that has waited this long is refused, so that a queue of them clears.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// How long it goes by what it knows of which servers are alive.
const LIVE_SERVERS_AGE: Duration = Duration::from_millis(500);

/// A page that takes longer to find is given up.
const LONGEST_SEARCH: Duration = Duration::from_secs(1);

/// One address may have a tenth of this thread's time, and run half a second of that time ahead.
const SHARES: u32 = 10;
const SLACK: Duration = Duration::from_secs(5);

const TOO_BUSY: &str = "too many are listing rooms, or this search is too wide; try again, or narrow it";

pub fn run(fleet: &Fleet) {
    let (mut connection, mut live) = (Reconnecting::new(fleet.location.clone()), LiveServers::default());
    let mut time_taken = SweptTable::<Owner, TokenBucket>::new();
    while !fleet.server.has_stopped() {
        let Some((asker, request)) = fleet.directory.take_list(Duration::from_millis(100)) else { continue };
        let now = Instant::now();
        let pace = time_taken.entry(now, asker.owner.widest());
        let answer = if !fleet.directory.is_reachable() {
            Answer::Unavailable(CUT_OFF)
        } else if now - asker.asked_at > LONGEST_WAIT || !pace.allows(now, SLACK) {
            Answer::Unavailable(TOO_BUSY)
        } else {
            let page = connection.with(|connection| Reader::new(connection, &mut live, &request).read_page());
            pace.spend(now, SHARES * now.elapsed());
            page.unwrap_or(Answer::Unavailable(CUT_OFF))
        };
        fleet.server.post(asker.shard, Notice::Answer(asker.connection, answer));
    }
}

#[derive(Default)]
struct LiveServers {
    ids: HashSet<String>,
    read_at: Option<Instant>,
}

impl LiveServers {
    /// A server that it does not know may have joined since it last looked.
    fn has(&mut self, connection: &mut Connection, server: &str, page_began: Instant) -> RedisResult<bool> {
        let oldest = if self.ids.contains(server) { page_began - LIVE_SERVERS_AGE } else { page_began };
        if self.read_at.is_none_or(|time| time < oldest) {
            (self.ids, self.read_at) =
                (connection.live_servers()?.into_iter().collect(), Some(Instant::now()));
        }
        Ok(self.ids.contains(server))
    }
}

struct Reader<'a> {
    connection: &'a mut Connection,
    live: &'a mut LiveServers,
    request: &'a Enter,
    began: Instant,
    index: String,
    listings: String,
    ranges: Vec<TermRange>,
    sketch_filter: SketchFilter,
    page: Page,
    is_overdue: bool,
}

impl<'a> Reader<'a> {
    fn new(connection: &'a mut Connection, live: &'a mut LiveServers, request: &'a Enter) -> Self {
        let (game, filter) = (request.key().game_and_version(), &request.search.filter);
        let index = if filter.is_joinable_only() { "joinable" } else { "places" };
        let ranges = terms::ranges(filter);
        Self {
            connection,
            live,
            request,
            began: Instant::now(),
            index: key(&format!("{index}:{game}")),
            listings: key(&format!("listings:{game}")),
            sketch_filter: SketchFilter::new(&ranges),
            ranges,
            page: Page::first_of(request),
            is_overdue: false,
        }
    }

    fn read_page(mut self) -> RedisResult<Answer> {
        match self.plan()? {
            Plan::Term { term, entries_per_match } => self.read_term(&term, entries_per_match)?,
            Plan::Range(range) => self.read_range(&range)?,
        }
        Ok(if self.is_overdue { Answer::Unavailable(TOO_BUSY) } else { Answer::Page(self.page.rooms) })
    }

    /// Chooses the range that should take the fewest entries, supposing that the conditions are independent.
    fn plan(&mut self) -> RedisResult<Plan> {
        if let [term] = &self.ranges[..]
            && term.is_one_term()
        {
            return Ok(Plan::Term { term: term.clone(), entries_per_match: 1.0 });
        }
        let ranges: Vec<_> = [TermRange::of(terms::PUBLIC)].into_iter().chain(self.ranges.clone()).collect();
        let mut questions = redis::pipe();
        for range in &ranges {
            questions.zlexcount(&self.index, format!("[{}", range.start()), format!("({}", range.end()));
        }
        let counts: Vec<usize> = questions.query(self.connection.redis())?;
        let shortest = |is_one_term| {
            let of_kind = counts.iter().zip(&ranges).filter(|(_, range)| range.is_one_term() == is_one_term);
            of_kind.min_by_key(|(count, _)| **count).map(|(&count, range)| (count as f64, range.clone()))
        };
        let rooms = counts[0].max(1) as f64;
        let matches = counts.iter().fold(rooms, |matches, &count| matches * count as f64 / rooms);
        let (in_term, term) = shortest(true).expect("the first is one term");
        let entries_per_match = (in_term / matches.max(1.0)).max(1.0);
        let from_term = in_term.min(entries_per_match * Listing::PAGE as f64);
        Ok(match shortest(false) {
            Some((in_range, range)) if in_range < from_term => Plan::Range(range),
            _ => Plan::Term { term, entries_per_match },
        })
    }

    fn needs_more(&mut self) -> bool {
        self.is_overdue = !self.page.is_full() && self.began.elapsed() > LONGEST_SEARCH;
        !self.page.is_full() && !self.is_overdue
    }

    fn read_term(&mut self, term: &TermRange, mut entries_per_match: f64) -> RedisResult<()> {
        let (mut last, mut places) = (term.start() + self.page.cursor(), Vec::new());
        while self.needs_more() {
            let wanted = self.page.rooms_missing().min(ROOMS_AT_ONCE);
            let most = ((wanted - places.len() + SPARE_MATCHES) as f64 * entries_per_match) as usize;
            let is_end = self.read_entries(&mut last, term, most.min(ENTRIES_AT_ONCE), &mut places)?;
            if is_end || places.len() >= wanted {
                self.read_rooms(&std::mem::take(&mut places))?;
            }
            if is_end {
                break;
            }
            // The guess was too low, unless the cap is what cut the read short.
            if most <= ENTRIES_AT_ONCE {
                entries_per_match *= 2.0;
            }
        }
        Ok(())
    }

    fn read_range(&mut self, range: &TermRange) -> RedisResult<()> {
        let (mut last, mut places) = (range.start(), Vec::new());
        while self.needs_more() && !self.read_entries(&mut last, range, ENTRIES_AT_ONCE, &mut places)? {}
        places.retain(|sort_key| sort_key.as_str() > self.page.cursor());
        places.sort_unstable();
        places.dedup();
        self.read_rooms(&places)
    }

    /// Moves `last` on, and adds the sort keys of the rooms that may pass the filter. Returns whether the range has ended.
    fn read_entries(
        &mut self,
        last: &mut String,
        range: &TermRange,
        most: usize,
        places: &mut Vec<String>,
    ) -> RedisResult<bool> {
        let (start, end) = (format!("({last}"), format!("({}", range.end()));
        let entries: Vec<String> =
            self.connection.redis().zrangebylex_limit(&self.index, start, end, 0, most as isize)?;
        let rooms = entries.iter().filter_map(|entry| entry.split_once('\n')?.1.split_once(BEFORE_SKETCH));
        places.extend(
            rooms
                .filter(|(_, sketch)| self.sketch_filter.passes(sketch))
                .map(|(sort_key, _)| sort_key.into()),
        );
        if let Some(entry) = entries.last() {
            last.clone_from(entry);
        }
        Ok(entries.len() < most)
    }

    /// Fetches no more than the page can take.
    fn read_rooms(&mut self, mut places: &[String]) -> RedisResult<()> {
        while !places.is_empty() && self.needs_more() {
            let some;
            (some, places) = places.split_at(places.len().min(self.page.rooms_missing()).min(ROOMS_AT_ONCE));
            let records: Vec<Option<String>> =
                redis::cmd("HMGET").arg(&self.listings).arg(some).query(self.connection.redis())?;
            for (server, json) in records.iter().flatten().filter_map(|record| record.split_once('\n')) {
                if let Ok(room) = serde_json::from_str(json)
                    && self.request.search.filter.matches(&room)
                    && self.live.has(self.connection, server, self.began)?
                {
                    self.page.offer(&room);
                }
            }
        }
        Ok(())
    }
}

enum Plan {
    /// One term's rooms are in the order of their sort keys, so they are read until the page is full.
    Term { term: TermRange, entries_per_match: f64 },
    /// Those of a range of several terms must all be read and sorted, which pays only if they are few.
    Range(TermRange),
}
