//! The other process of this server, during a take-over. Either may be asked, and answers for both.
//!
//! The hand-over's thread carries the letters, and must never wait. Each is JSON of its own, inside the hand-over's
//! message, so that one which a build cannot read does not end the hand-over.

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tracing::warn;

use super::protocol::{Ban, Event, Reply, Request};
use super::{Operator, now_ms};
use crate::os;

/// Longer than it waits for a shard of its own.
const PATIENCE: Duration = Duration::from_secs(8);

/// In each direction. More get an error.
const MOST_QUESTIONS: usize = 16;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Letter {
    Question {
        id: u64,
        request: Value,
    },
    Answer {
        id: u64,
        reply: Reply,
    },
    /// All its records: first of all, and again whenever they have changed.
    Bans(Vec<Ban>),
    /// As it ends.
    Events(Vec<Event>),
}

impl Letter {
    fn to_text(&self) -> String {
        serde_json::to_string(self).expect("every letter is JSON")
    }
}

#[derive(Default)]
pub struct Sibling {
    /// `None` while there is no other process.
    mail: Mutex<Option<Mail>>,
    /// Each holds a clone: a change of the bans that is about to be passed on, and a question being answered.
    pauses: Arc<()>,
    answering: Arc<()>,
}

#[derive(Default)]
struct Mail {
    /// Each question that is not answered in time takes its letter back, so the caps on questions cap these.
    unsent_questions: Vec<(u64, String)>,
    /// Shared with the threads that answer, whose letters must not reach a later process.
    unsent_answers: Arc<Mutex<Vec<String>>>,
    waiting: HashMap<u64, SyncSender<Reply>>,
    next_id: u64,
    /// The table's count of changes when it was last sent.
    bans_sent: Option<u64>,
}

impl Sibling {
    fn mail(&self) -> MutexGuard<'_, Option<Mail>> {
        self.mail.lock().expect("nothing panics with this lock")
    }

    /// While this is held, a change of the bans is not sent by itself, so the other's reply can say whom it removed.
    pub fn pause_syncing(&self) -> Arc<()> {
        self.pauses.clone()
    }

    /// `None` if there is no other process, or it ends first. It blocks.
    pub fn ask(&self, request: &Request) -> Option<Reply> {
        let (sender, answer) = mpsc::sync_channel(1);
        let id = {
            let mut guard = self.mail();
            let mail = guard.as_mut()?;
            if mail.waiting.len() >= MOST_QUESTIONS {
                return Some(too_busy());
            }
            mail.next_id += 1;
            let (id, request) = (mail.next_id, serde_json::to_value(request).expect("every request is JSON"));
            mail.unsent_questions.push((id, Letter::Question { id, request }.to_text()));
            mail.waiting.insert(id, sender);
            id
        };
        match answer.recv_timeout(PATIENCE) {
            Ok(reply) => Some(reply),
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => {
                if let Some(mail) = &mut *self.mail() {
                    mail.waiting.remove(&id);
                    mail.unsent_questions.retain(|(its, _)| *its != id);
                }
                Some(Reply::error("the take-over's other process does not answer, so its rooms are left out"))
            }
        }
    }
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
impl Operator {
    /// What to send to the other process now. From the first call, there is taken to be one.
    pub fn letters_for_sibling(&self) -> Vec<String> {
        let mut guard = self.sibling.mail();
        let (mail, changes) = (guard.get_or_insert_default(), self.bans().changes());
        let mut letters =
            std::mem::take(&mut *mail.unsent_answers.lock().expect("nothing panics with this lock"));
        letters.extend(mail.unsent_questions.drain(..).map(|(_, letter)| letter));
        let is_paused = Arc::strong_count(&self.sibling.pauses) > 1;
        if mail.bans_sent.is_none_or(|sent| sent != changes && !is_paused) {
            mail.bans_sent = Some(changes);
            letters.push(Letter::Bans(self.bans().records()).to_text());
        }
        letters
    }

    /// For a process that is about to end.
    pub fn last_letters_for_sibling(&self) -> Vec<String> {
        let events = Letter::Events(self.journal().latest(Instant::now())).to_text();
        self.letters_for_sibling().into_iter().chain([events]).collect()
    }

    pub fn read_letter_from_sibling(self: &Arc<Self>, letter: &str) {
        match serde_json::from_str(letter) {
            Ok(Letter::Question { id, request }) => self.answer_sibling(id, request),
            Ok(Letter::Answer { id, reply }) => {
                if let Some(asker) = self.sibling.mail().as_mut().and_then(|mail| mail.waiting.remove(&id)) {
                    let _ = asker.try_send(reply);
                }
            }
            // A new process has these before it is sent any client.
            Ok(Letter::Bans(records)) => {
                if self.bans().merge(now_ms(), records).taken > 0 {
                    self.remove_banned_soon();
                }
            }
            Ok(Letter::Events(events)) => {
                let mut journal = self.journal();
                events.into_iter().for_each(|event| journal.keep(event));
            }
            Err(cause) => {
                warn!(%cause, "the other process has sent bans, events or a reply that this build cannot read")
            }
        }
    }

    fn answer_sibling(self: &Arc<Self>, id: u64, request: Value) {
        let answers = self.sibling.mail().get_or_insert_default().unsent_answers.clone();
        let post = move |reply| {
            let letter = Letter::Answer { id, reply }.to_text();
            answers.lock().expect("nothing panics with this lock").push(letter);
        };
        let Ok(request) = serde_json::from_value(request) else {
            return post(Reply::error("the take-over's other process is of a build that lacks this command"));
        };
        let (operator, permit, post_later) = (self.clone(), self.sibling.answering.clone(), post.clone());
        let is_free = Arc::strong_count(&permit) <= MOST_QUESTIONS;
        let work = move || {
            os::lower_thread_priority();
            post_later(operator.answer(&request));
            drop(permit);
        };
        if !is_free || std::thread::Builder::new().name("command".into()).spawn(work).is_err() {
            post(too_busy());
        }
    }

    pub fn forget_sibling(&self) {
        *self.sibling.mail() = None;
    }
}

fn too_busy() -> Reply {
    Reply::error("the take-over's other process is busy with other commands; try again")
}
