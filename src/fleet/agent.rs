//! The thread that keeps a server in its fleet: its lease, its news and its questions.

use std::sync::Arc;
use std::time::{Duration, Instant};

use redis::RedisResult;
use tracing::{info, warn};

use super::connection::{Connection, SCHEMA};
use super::operations::{Operation, OperationContext};
use super::waiting::WaitingQuestions;
use super::{Fleet, JoinError, KEYS_DIFFER, ServerStatus, keys};
use crate::primitives::random::Random;
use crate::rooms::Notice;
use crate::rooms::directory::{Answer, Asker, CUT_OFF, Question, Update};
use crate::rooms::lobby;

const RENEWAL: Duration = Duration::from_millis(500);

/// Between two tries at a directory that is out of reach.
const RETRY: Duration = Duration::from_millis(250);

/// After a sweep that found something to clear.
const NEXT_SWEEP: Duration = Duration::from_millis(30);

/// The directory does nothing else during a batch, so this keeps one to a few milliseconds.
const BATCH: usize = 32;

/// So that it notices a stop.
const LONGEST_WAIT: Duration = Duration::from_millis(100);

const MOST_EARLIER_IDS: usize = 8;

pub struct Agent {
    fleet: Arc<Fleet>,
    /// `None` while the directory is out of reach.
    connection: Option<Connection>,
    id: String,
    /// Those that may still have names of ours, until everything has been sent again.
    earlier_ids: Vec<String>,
    status: ServerStatus,
    next_renewal: Instant,
    next_sweep: Instant,
    waiting: WaitingQuestions,
    last_failure: String,
    random: Random,
}

impl Agent {
    /// `is_take_over` says that a living process is expected at our address.
    pub fn join(fleet: Arc<Fleet>, is_take_over: bool) -> Result<Self, JoinError> {
        let now = Instant::now();
        let mut agent = Self {
            status: fleet.server.status(),
            fleet,
            connection: None,
            id: String::new(),
            earlier_ids: Vec::new(),
            next_renewal: now,
            next_sweep: now,
            waiting: WaitingQuestions::default(),
            last_failure: String::new(),
            random: Random::from_system(),
        };
        match agent.connect(!is_take_over) {
            // A reload gives the old process its new keys only a moment before this one starts.
            Err(JoinError::OtherKey(..) | JoinError::OtherTokenKey) if is_take_over => {
                std::thread::sleep(3 * RENEWAL);
                agent.connect(false)?
            }
            outcome => outcome?,
        }
        Ok(agent)
    }

    /// Whatever happened while it was away, it joins under a new id, and sends everything again.
    fn connect(&mut self, replaces_twins: bool) -> Result<(), JoinError> {
        let mut connection = self.fleet.location.connect()?;
        let id = format!("{} {:016x}", self.fleet.address, self.random.number());
        if replaces_twins && has_living_twin(&mut connection, &id)? {
            return Err(JoinError::AddressTaken(self.fleet.address.clone()));
        }
        match &connection
            .run_one(&id, Operation::Join { keys: keys::describe(&self.status), replaces_twins })?[..]
        {
            [kind, theirs] if kind == "other_schema" => {
                return Err(JoinError::OtherSchema(SCHEMA, theirs.clone()));
            }
            answer => keys::check(&self.status, answer.get(1..).unwrap_or_default()).inspect_err(|_| {
                // Otherwise the lease runs out.
                let _ = connection.run_one(&id, Operation::Leave);
            })?,
        }
        self.earlier_ids.truncate(MOST_EARLIER_IDS - 1);
        self.earlier_ids.extend(Some(std::mem::replace(&mut self.id, id)).filter(|id| !id.is_empty()));
        self.fleet.id.store(Arc::new(self.id.clone()));
        self.fleet.directory.repeat_everything();
        self.renew(&mut connection)?;
        self.connection = Some(connection);
        self.fleet.directory.set_reachable(true);
        Ok(())
    }

    pub fn run(mut self) {
        while !self.fleet.server.has_stopped() {
            let Some(mut connection) = self.connection.take() else {
                self.try_again();
                continue;
            };
            match self.exchange(&mut connection) {
                Ok(()) => self.connection = Some(connection),
                Err(cause) => self.note_failure(&cause.into()),
            }
        }
        if let Some(connection) = &mut self.connection {
            // Otherwise the lease runs out.
            let _ = connection.run(&self.id, 0.0, &[Operation::Leave]);
        }
    }

    fn try_again(&mut self) {
        let next_try = Instant::now() + RETRY;
        self.status = self.fleet.server.status();
        match self.connect(false) {
            Ok(()) => {
                self.last_failure.clear();
                return info!(directory = %self.fleet.location, "the directory can be reached again");
            }
            Err(cause) => self.note_failure(&cause),
        }
        while let Some(left) = next_try.checked_duration_since(Instant::now()) {
            self.fleet.directory.take_updates(BATCH, left).into_iter().for_each(|it| self.refuse(it));
        }
    }

    fn note_failure(&mut self, cause: &JoinError) {
        self.fleet.directory.set_reachable(false);
        self.fleet.tally.failures.add(1);
        let mut unsent = self.waiting.take_all();
        unsent.extend(self.fleet.directory.take_updates(usize::MAX, Duration::ZERO));
        unsent.into_iter().for_each(|it| self.refuse(it));
        let cause = cause.to_string();
        if cause != self.last_failure {
            let directory = &self.fleet.location;
            warn!(%directory, cause, "the directory is out of reach; matches go on, and no room opens here");
            self.last_failure = cause;
        }
    }

    /// News needs no keeping, since everything is sent again.
    fn refuse(&self, update: Update) {
        if let Update::Question(asker, _) = update {
            self.answer(asker, Answer::Unavailable(CUT_OFF));
        }
    }

    fn answer(&self, asker: Asker, answer: Answer) {
        self.fleet.server.post(asker.shard, Notice::Answer(asker.connection, answer));
    }

    fn renew(&mut self, connection: &mut Connection) -> RedisResult<()> {
        let earlier = std::mem::replace(&mut self.status, self.fleet.server.status());
        if self.status.is_draining != earlier.is_draining {
            self.fleet.directory.repeat_everything();
        }
        self.fleet.directory.set_key(self.status.key.clone());
        let is_refilling = !self.earlier_ids.is_empty() && self.fleet.directory.is_repeating();
        let operation = Operation::Renew {
            keys: keys::describe(&self.status),
            offers: self.status.offers.clone(),
            web_address: self.status.web_address.clone(),
            earlier_ids: self.earlier_ids.clone(),
            is_refilling,
            is_full: self.status.is_full,
        };
        self.next_renewal = Instant::now() + RENEWAL;
        let mut answer = self.call(connection, &[operation])?.into_iter().flatten().skip(1);
        let [servers, sets_of_keys] =
            [(); 2].map(|()| answer.next().and_then(|it| it.parse().ok()).unwrap_or(0));
        if sets_of_keys > self.fleet.tally.sets_of_keys.get().max(1) {
            warn!("{KEYS_DIFFER}");
        }
        self.fleet.tally.servers.set(servers);
        self.fleet.tally.sets_of_keys.set(sets_of_keys);
        answer.for_each(|seat| self.fleet.directory.doubt_seat(seat));
        if !is_refilling {
            self.earlier_ids.clear();
        }
        Ok(())
    }

    fn call(&self, connection: &mut Connection, operations: &[Operation]) -> RedisResult<Vec<Vec<String>>> {
        let started = Instant::now();
        let answers = connection.run(&self.id, self.status.load, operations)?;
        self.fleet.tally.round_trips.record(started.elapsed());
        Ok(answers)
    }

    /// Does what is due, or waits for something to be.
    fn exchange(&mut self, connection: &mut Connection) -> RedisResult<()> {
        let now = Instant::now();
        if self.next_renewal <= now {
            return self.renew(connection);
        }
        if self.next_sweep <= now {
            let has_swept = self.call(connection, &[Operation::Sweep])? == [["swept"]];
            self.next_sweep = Instant::now() + if has_swept { NEXT_SWEEP } else { 2 * RENEWAL };
        }
        let due =
            self.waiting.next_due().into_iter().fold(self.next_renewal.min(self.next_sweep), Instant::min);
        let news = self.fleet.directory.take_updates(BATCH, (due - now).min(LONGEST_WAIT));
        let updates = self.waiting.add_those_due(Instant::now(), news);
        if updates.is_empty() {
            return Ok(());
        }
        let operations: Vec<_> = updates.iter().map(|update| self.operation_for(update)).collect();
        match self.call(connection, &operations) {
            Ok(answers) => {
                updates.into_iter().zip(answers).for_each(|(update, it)| self.take_answer(update, &it))
            }
            Err(cause) => {
                updates.into_iter().for_each(|update| self.refuse(update));
                return Err(cause);
            }
        }
        Ok(())
    }

    fn operation_for(&mut self, update: &Update) -> Operation {
        let (is_draining, waiting) = (self.status.is_draining, self.waiting.count_like(update));
        Operation::of(update, &OperationContext { is_draining, waiting, luck: self.random.number() as u32 })
    }

    fn take_answer(&mut self, update: Update, answer: &[String]) {
        let words: Vec<&str> = answer.iter().map(String::as_str).collect();
        match (&words[..], update) {
            (["lost"], Update::Name(_, Some(room))) => {
                self.fleet.server.post(room.shard, Notice::NameLost(room.id));
            }
            (["lost"], Update::Seat { holder, .. }) => {
                self.fleet.server.post(holder.shard, Notice::Replaced(holder))
            }
            (["wait"], question) => self.waiting.wait_for_permit(Instant::now(), question),
            (["filling"], question) => self.waiting.wait_for_filling(Instant::now(), question),
            (words, Update::Question(asker, question)) => {
                self.answer(asker, self.read_answer(words, question))
            }
            _ => {}
        }
    }

    fn read_answer(&self, words: &[&str], question: Question) -> Answer {
        match (words, question) {
            (["claimed"], Question::Locate { claim, .. }) => Answer::Claimed(claim.granted()),
            (&["owner", server], _) => Answer::Owner(Some(server.into())),
            (["owner"], _) => Answer::Owner(None),
            (&["open_at", server], _) => Answer::OpenAt(server.into()),
            (&["seat", server, room], _) => Answer::Seat { server: server.into(), room: room.into() },
            (["permit"], Question::QuickPlay(request, _)) => {
                Answer::OpeningPermit(self.fleet.directory.grant_permit(lobby::search_key(&request)))
            }
            _ => Answer::Nowhere,
        }
    }
}

/// One that has crashed still has its lease, but no longer renews it.
fn has_living_twin(connection: &mut Connection, id: &str) -> RedisResult<bool> {
    let lease = connection.run_one(id, Operation::Twin)?;
    if lease == ["lease", "0"] {
        return Ok(false);
    }
    std::thread::sleep(3 * RENEWAL);
    let later = connection.run_one(id, Operation::Twin)?;
    Ok(later != lease && later != ["lease", "0"])
}
