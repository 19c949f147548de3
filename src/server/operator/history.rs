//! The latest events, kept so that no sender can push out everybody else's.
//!
//! When it is full, the sender that has the most loses its oldest. Once nobody has many, the oldest of all goes.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::journal::Sender;
use super::protocol::Event;

const FEW: usize = 16;

pub struct EventHistory {
    capacity: usize,
    next_number: u64,
    events: BTreeMap<u64, Event>,
    /// Each sender's events, oldest first.
    numbers: HashMap<Sender, VecDeque<u64>>,
    /// Those that have more than a few, by how many.
    noisy: BTreeSet<(usize, Sender)>,
}

impl EventHistory {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            next_number: 0,
            events: BTreeMap::new(),
            numbers: HashMap::new(),
            noisy: BTreeSet::new(),
        }
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.events.values()
    }

    pub fn add(&mut self, event: Event) {
        let number = self.next_number;
        self.next_number += 1;
        self.change(Sender::of(&event), |numbers| numbers.push_back(number));
        self.events.insert(number, event);
        if self.events.len() > self.capacity {
            let loser = match self.noisy.last() {
                Some((_, sender)) => sender.clone(),
                None => Sender::of(self.events().next().expect("it is full")),
            };
            let oldest = self.change(loser, VecDeque::pop_front).expect("it has an event");
            self.events.remove(&oldest);
        }
    }

    fn change<T>(&mut self, sender: Sender, change: impl FnOnce(&mut VecDeque<u64>) -> T) -> T {
        let mut numbers = self.numbers.remove(&sender).unwrap_or_default();
        self.noisy.remove(&(numbers.len(), sender.clone()));
        let outcome = change(&mut numbers);
        numbers.shrink_to(4 * numbers.len());
        if numbers.len() > FEW {
            self.noisy.insert((numbers.len(), sender.clone()));
        }
        if !numbers.is_empty() {
            self.numbers.insert(sender, numbers);
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(address: &str, time_ms: u64) -> Event {
        Event { address: address.parse().ok(), time_ms, ..Event::default() }
    }

    #[test]
    fn a_noisy_site_pushes_out_only_its_own_events() {
        let mut history = EventHistory::new(100);
        history.add(from("192.0.2.1", 0));
        (1..=1000).for_each(|time| history.add(from(&format!("2001:db8:0:{time:x}::1"), time)));
        (1..=50).for_each(|host| history.add(from(&format!("198.51.100.{host}"), 1000 + host)));
        let times: Vec<u64> = history.events().map(|event| event.time_ms).collect();
        assert_eq!(times, [0].into_iter().chain(952..=1050).collect::<Vec<_>>());
    }

    #[test]
    fn among_quiet_senders_the_oldest_goes_and_leaves_nothing_behind() {
        let mut history = EventHistory::new(10);
        (0..200).for_each(|host| history.add(from(&format!("192.0.2.{host}"), host)));
        assert!(history.events().map(|event| event.time_ms).eq(190..200));
        assert_eq!(history.numbers.len(), 10);
    }
}
