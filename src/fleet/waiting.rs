//! Questions that the directory could not answer yet: while it fills, or while a quick player opens the room that others want.
//!
//! Those that wait for the same thing queue here, and only a few at the front are asked again. So a crowd costs the
//! directory no more than a handful.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use crate::rooms::directory::{PATIENCE, Question, Update};
use crate::rooms::lobby;

/// From one queue, and from all.
const AT_ONCE: usize = 16;
const MOST_IN_A_BATCH: usize = 32;

const WAIT_FOR_PERMIT: Duration = Duration::from_millis(3);
const WAIT_FOR_FILLING: Duration = Duration::from_millis(100);

struct Queue {
    questions: VecDeque<Update>,
    next_try: Instant,
    /// How many were asked in the last batch, and have not come back.
    out: usize,
}

/// By quick play's search key, or by `None` for those that wait for the directory to fill.
#[derive(Default)]
pub struct WaitingQuestions(BTreeMap<Option<String>, Queue>);

fn search_key_of(update: &Update) -> Option<String> {
    match update {
        Update::Question(_, Question::QuickPlay(request, _)) => Some(lobby::search_key(request)),
        _ => None,
    }
}

/// Its client has been refused by now, which bounds the queues.
fn is_given_up(now: Instant, question: &Update) -> bool {
    matches!(question, Update::Question(asker, _) if asker.asked_at + PATIENCE <= now)
}

impl WaitingQuestions {
    pub fn next_due(&self) -> Option<Instant> {
        self.0.values().map(|queue| queue.next_try).min()
    }

    pub fn count_like(&self, update: &Update) -> usize {
        self.0.get(&search_key_of(update)).map_or(0, |queue| queue.questions.len() + queue.out)
    }

    /// Gives the next batch. A new quick player queues behind any that are waiting with the same search key.
    pub fn add_those_due(&mut self, now: Instant, news: Vec<Update>) -> Vec<Update> {
        let mut batch = Vec::new();
        for update in news {
            if let Update::EndPermit(search_key) = &update
                && let Some(queue) = self.0.get_mut(&Some(search_key.clone()))
            {
                queue.next_try = now;
            }
            match search_key_of(&update).and_then(|search_key| self.0.get_mut(&Some(search_key))) {
                Some(queue) => queue.questions.push_back(update),
                None => batch.push(update),
            }
        }
        self.0.retain(|_, queue| {
            queue.out = 0;
            while queue.questions.pop_front_if(|question| is_given_up(now, question)).is_some() {}
            !queue.questions.is_empty()
        });
        let mut due: Vec<_> = self.0.values_mut().filter(|queue| queue.next_try <= now).collect();
        due.sort_by_key(|queue| queue.next_try);
        let mut space = MOST_IN_A_BATCH;
        for queue in due {
            queue.out = queue.questions.len().min(AT_ONCE).min(space);
            space -= queue.out;
            batch.extend(queue.questions.drain(..queue.out));
            if queue.out > 0 {
                queue.next_try = now;
            }
        }
        batch
    }

    pub fn wait_for_permit(&mut self, now: Instant, question: Update) {
        self.put_back(search_key_of(&question), now + WAIT_FOR_PERMIT, question);
    }

    pub fn wait_for_filling(&mut self, now: Instant, question: Update) {
        self.put_back(None, now + WAIT_FOR_FILLING, question);
    }

    fn put_back(&mut self, search_key: Option<String>, next_try: Instant, question: Update) {
        let queue = self.0.entry(search_key).or_insert_with(|| Queue {
            questions: VecDeque::new(),
            next_try,
            out: 0,
        });
        queue.next_try = next_try;
        match queue.out.checked_sub(1) {
            Some(still_out) => {
                queue.out = still_out;
                queue.questions.push_front(question);
            }
            None => queue.questions.push_back(question),
        }
    }

    pub fn take_all(&mut self) -> Vec<Update> {
        std::mem::take(&mut self.0).into_values().flat_map(|queue| queue.questions).collect()
    }
}
