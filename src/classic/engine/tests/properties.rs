//! Seeded properties of the parser, and of the seating against a plain model.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::classic::{DecodeError, Upstream};

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7777),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Bytes that start like a message often enough to reach every branch.
fn datagrams() -> impl Strategy<Value = Vec<u8>> {
    (0..7u8, 0..3u8, vec(any::<u8>(), 0..22), any::<bool>()).prop_map(
        |(kind, second, mut bytes, shrink_second)| {
            bytes.iter_mut().take(1).for_each(|first| *first = kind);
            bytes.iter_mut().skip(1).take(usize::from(shrink_second)).for_each(|byte| *byte = second);
            bytes
        },
    )
}

#[derive(Clone, Debug)]
enum Action {
    Join(u32),
    Leave(u32),
    Move(u32, u8),
    Wait(u32),
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    let action = prop_oneof![
        4 => (0..40u32).prop_map(Action::Join),
        2 => (0..40u32).prop_map(Action::Leave),
        2 => (0..40u32, any::<u8>()).prop_map(|(n, x)| Action::Move(n, x)),
        1 => (1..40u32).prop_map(Action::Wait),
    ];
    vec(action, 0..300)
}

/// The seating rules, written the slow and obvious way.
#[derive(Default)]
struct Model {
    free_ids: Vec<VecDeque<u8>>,
    /// Each client's room, id and x.
    clients: BTreeMap<u32, (usize, u8, u8)>,
}

impl Model {
    fn join(&mut self, n: u32, room_size: usize, max_clients: usize) -> Vec<u8> {
        if !self.clients.contains_key(&n) {
            if self.clients.len() == max_clients {
                return vec![5, 0];
            }
            self.free_ids.push((1..=255).collect());
            let with = |sizes: std::ops::Range<usize>| {
                (0..self.free_ids.len()).find(|&room| sizes.contains(&self.room(room).len()))
            };
            let room = with(1..room_size).or(with(0..1)).unwrap();
            self.clients.insert(n, (room, self.free_ids[room].pop_front().unwrap(), 0));
        }
        vec![1, self.clients[&n].1]
    }

    fn room(&self, room: usize) -> BTreeSet<(u8, u8)> {
        self.clients.values().filter(|client| client.0 == room).map(|&(_, id, x)| (id, x)).collect()
    }
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn upstream_accepts_exactly_its_four_shapes_and_writes_them_back(bytes in datagrams()) {
        let expected = match (bytes.first(), bytes.len()) {
            (Some(1), 1) | (Some(2), 14) | (Some(3 | 4), 2) => Ok(bytes.clone()),
            (None | Some(1..=4), _) => Err(DecodeError::BadLength),
            _ => Err(DecodeError::UnknownType),
        };
        let rewritten = Upstream::decode(&bytes).map(|message| message.encode(&mut [0xaa; 14]).to_vec());
        prop_assert_eq!(rewritten, expected);
    }

    #[test]
    fn downstream_accepts_exactly_its_three_shapes(bytes in datagrams()) {
        let is_valid = match bytes[..] {
            [1 | 5, _] => true,
            [2, count, ..] => bytes.len() == 2 + 9 * usize::from(count),
            _ => false,
        };
        prop_assert_eq!(Downstream::decode(&bytes).is_ok(), is_valid);
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn seating_and_ticks_follow_the_model(
        actions in actions(),
        shards in 1..6usize,
        room_size in 1..9u8,
        max_clients in 1..40u32,
    ) {
        let mut rig = Rig::configured(shards, |config| {
            (config.room_size, config.max_clients, config.timeout) = (room_size, max_clients, 3600 * SECOND);
        });
        let mut model = Model::default();
        for action in actions {
            match action {
                Action::Join(n) => {
                    let reply = model.join(n, room_size.into(), max_clients as usize);
                    prop_assert_eq!(rig.send(client(n), &[1]), Some(reply.clone()));
                    rig.send(client(n), &[3, reply[1]]);
                }
                Action::Leave(n) => if let Some((room, id, _)) = model.clients.remove(&n) {
                    model.free_ids[room].push_back(id);
                    rig.tell(n, &[4, id]);
                },
                Action::Move(n, x) => if let Some(client) = model.clients.get_mut(&n) {
                    client.2 = x;
                    rig.tell(n, &state(client.1, x, 0));
                },
                Action::Wait(ms) => for (_, n, tick) in rig.watch(ms * MS).0 {
                    let ids: BTreeSet<_> = players(&tick).iter().map(|player| player.id.0).collect();
                    prop_assert!(ids.len() == players(&tick).len() && ids.len() <= room_size.into());
                    prop_assert!(ids.contains(&model.clients[&n].1));
                },
            }
        }
        let traffic = rig.watch(3 * TICK);
        for (&n, &(room, ..)) in &model.clients {
            let seen = traffic.last_players_seen_by(n).iter().map(|player| (player.id.0, player.position.x as u8)).collect();
            prop_assert_eq!(model.room(room), seen);
        }
        let rooms: BTreeSet<_> = model.clients.values().map(|client| client.0).collect();
        prop_assert_eq!(rig.engine.shared.open_rooms() as usize, rooms.len());
        prop_assert_eq!(rig.total(|shard| &shard.clients) as usize, model.clients.len());
    }
}
