//! Decoding what a peer sends is bounded in depth and work, and a sender learns when its own value is past that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::*;
use crate::link::{Delivery, Reason, SendError};
use crate::primitives::random::Random;
use crate::world::wire::limits::{ILL_FORMED, TOO_DEEP, TOO_LARGE, TOO_MANY};
use crate::world::wire::{CONTROL, Down, MESSAGES, decode, decode_message, encode, encode_message, take};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Msg {
    Ping,
    Batch(Vec<Msg>),
}

/// So many batches around a ping. Each is two levels, and the ping is one.
fn nested(batches: usize) -> Msg {
    wrap(Msg::Ping, batches)
}

fn nested_bytes(batches: usize) -> Vec<u8> {
    [[1, 1].repeat(batches), vec![0]].concat()
}

/// 2 kB in memory, and a byte on the wire when it is `None`.
type Sparse = Option<[[u64; 32]; 8]>;

components! {
    struct Nest {
        shared { tree: Msg }
    }
}

/// What the game wraps each message in, so many batches deep.
#[derive(Clone, Copy)]
enum Wrap {
    Command(usize),
    Event(usize),
    Component(usize),
}

/// Keeps each message in the world, and tells everyone of it.
struct Nester(Mode, Wrap);

impl Game for Nester {
    type Components = Nest;
    type Action = Key;
    type Event = Msg;
    type Message = Msg;
    /// A value, and how many more batches its event and its component have.
    type Command = (Msg, usize, usize);

    const NAME: &str = "nester";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        settings(self.0, |_| {})
    }

    fn command(world: &mut World<Self>, (value, in_event, in_component): &Self::Command) {
        world.emit(wrap(value.clone(), *in_event));
        world.spawn(ADA, None, Nest { tree: Some(wrap(value.clone(), *in_component)) });
    }

    fn step(_: &mut World<Self>) {}

    fn message(&mut self, host: &mut Host<Self>, from: MemberId, message: Msg) {
        assert_eq!(host.send(from, &nested(64)), Err(SendError::Undecodable(TOO_DEEP)));
        host.command(match self.1 {
            Wrap::Command(batches) => (wrap(message, batches), 0, 0),
            Wrap::Event(batches) => (message, batches, 0),
            Wrap::Component(batches) => (message, 0, batches),
        });
    }
}

fn wrap(value: Msg, batches: usize) -> Msg {
    (0..batches).fold(value, |inner, _| Msg::Batch(vec![inner]))
}

fn nester(mode: Mode, wrap: Wrap) -> Table<Nester> {
    let mut table = Table::new(1, move |_| Nester(mode, wrap));
    table.join(Conditions::round_trip(10 * MS));
    table.run(300);
    table
}

fn closed(table: &mut Table<Nester>, player: usize) -> Option<Reason> {
    table.sim.client(table.players[player].id).close_reason().cloned()
}

/// Runs on the smallest stack that a game is likely to have, which is half of a shard's.
fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

fn cause<T: Data>(value: &T) -> Option<&'static str> {
    match encode_message(value) {
        Ok(bytes) => {
            assert_eq!(decode_message::<T>(&bytes).as_ref(), Some(value));
            None
        }
        Err(SendError::Undecodable(cause)) => {
            assert_eq!(decode_message::<T>(&encode(value)), None);
            Some(cause)
        }
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn two_hundred_kilobytes_of_nesting_from_a_member_is_a_counted_drop() {
    on_a_small_stack(|| {
        let mut table = nester(Mode::State, Wrap::Event(0));
        let client = table.sim.client(table.players[0].id);
        client.send(MESSAGES, Delivery::ReliableOrdered, &nested_bytes(100_000)).unwrap();
        table.run(1000);
        assert_eq!((table.sim.count(|it| &it.messages_refused), closed(&mut table, 0)), (1, None));
    });
}

#[test]
fn deep_nesting_from_a_server_costs_a_client_only_its_connection() {
    use super::nonsense::hangs_up_as;

    let start_of_snapshot = || {
        let mut bytes = encode(&(Down::Snapshot, 0u64, crate::world::Random::new(1), 0u8, 1u8));
        Object::<Nester>::new(ADA, 0, None, Nest { tree: Some(Msg::Ping) }).save(&mut bytes);
        bytes.pop();
        bytes
    };
    for (batches, hangs_up) in [(3, false), (100_000, true)] {
        let value = nested_bytes(batches);
        let event = [encode(&Down::Events { count: 1 }), value.clone()].concat();
        let snapshot = [start_of_snapshot(), value.clone()].concat();

        let (mut log, mut with_command) =
            (wire::bits::Writer::default(), [start_of_snapshot(), vec![0]].concat());
        [1, 1].into_iter().for_each(|count| log.wide(count));
        log.small(wire::bits::zigzag(1), 2);
        log.bits(2, 2);
        log.bytes(&[&value[..], &[0, 0]].concat());
        log.finish(&mut with_command);

        for message in [(MESSAGES, value), (CONTROL, event), (CONTROL, snapshot), (CONTROL, with_command)] {
            assert_eq!(hangs_up_as::<Nester>(Mode::Actions, vec![message]), hangs_up);
        }
    }
}

#[test]
fn the_deepest_message_can_be_wrapped_in_a_command_an_event_and_a_component() {
    for mode in BOTH {
        let mut table = nester(mode, Wrap::Command(20));
        table.say(nested(63));
        table.run(1000);
        table.join(Conditions::round_trip(10 * MS));
        table.run(500);
        assert_eq!(table.view(1).get(ADA).unwrap().tree, Some(nested(83)));
        let is_told =
            |it: &Notice<Nester>| matches!(it, Notice::Event(e) | Notice::Confirmed(e) if *e == nested(83));
        assert!(table.players[0].notices.iter().any(is_told));
    }
}

#[test]
fn a_sender_is_told_at_the_call_even_of_a_message_too_deep_to_encode() {
    on_a_small_stack(|| {
        let mut table = nester(Mode::State, Wrap::Event(0));
        let Player { id, replica, .. } = &mut table.players[0];
        for batches in [64, 100_000] {
            let mut message = nested(batches);
            assert_eq!(replica.send(table.sim.client(*id), &message), Err(SendError::Undecodable(TOO_DEEP)));
            // Dropped whole, it would overflow the stack.
            while let Msg::Batch(mut inner) = message {
                message = inner.remove(0);
            }
        }
    });
}

#[test]
fn a_command_event_or_component_that_clients_could_not_decode_is_the_games_fault() {
    for (mode, wrap) in [(Mode::Actions, Wrap::Command(200)), (Mode::State, Wrap::Event(200))] {
        let mut simulation = Simulation::new(Nester(mode, wrap), 1).unwrap();
        simulation.message(MemberId::FIRST, Msg::Ping);
        let fault = (0..20).find_map(|_| simulation.step().err());
        assert!(matches!(fault, Some(Fault::Undecodable { cause: TOO_DEEP, .. })), "{fault:?}");
    }
    for mode in BOTH {
        let mut table = nester(mode, Wrap::Component(200));
        table.say(Msg::Ping);
        table.run(1000);
        table.join(Conditions::round_trip(10 * MS));
        table.run(500);
        assert_eq!(closed(&mut table, 0), Some(Reason::RoomFailed), "{mode:?}");
    }
}

#[test]
fn every_kind_of_recursion_is_stopped_however_large_the_type() {
    #[derive(Debug, Deserialize)]
    #[serde(transparent)]
    struct Chain(#[allow(dead_code)] Option<Box<Chain>>);

    #[derive(Debug, Deserialize)]
    #[allow(dead_code)]
    enum Tree {
        Leaf,
        Map(BTreeMap<u8, Tree>),
        Pair(u8, Box<Tree>),
        Named { inner: Box<Tree> },
    }

    #[derive(Debug, Deserialize)]
    #[allow(dead_code)]
    struct Heavy(Option<Box<Heavy>>, [Sparse; 4]);

    on_a_small_stack(|| {
        assert!(decode::<Chain>(&[1; 100_000]).is_none());
        assert!([1, 2, 3].into_iter().all(|variant| decode::<Tree>(&[variant; 100_000]).is_none()));
        assert!(decode_message::<Heavy>(&[1; 100_000]).is_none());
        assert!(decode_message::<Heavy>(&[0; 5]).is_some());
    });
}

#[test]
fn a_huge_length_of_elements_that_take_no_bytes_is_refused() {
    let endless = encode(&u64::MAX);
    assert_eq!(decode::<Vec<()>>(&endless), None);
    assert_eq!(decode::<BTreeMap<(), ()>>(&endless), None);
    assert_eq!([200, 300].map(|len| cause(&vec![(); len])), [None, Some(TOO_MANY)]);
    assert_eq!(cause(&vec![vec![(); 100]; 100]), Some(TOO_MANY));
}

#[test]
fn elements_that_are_small_on_the_wire_and_large_in_memory_are_refused() {
    let sparse: Sparse = None;
    assert_eq!([30, 1000].map(|len| cause(&vec![sparse; len])), [None, Some(TOO_LARGE)]);
    assert_eq!(cause(&vec![Box::new(sparse); 1000]), Some(TOO_LARGE));
    assert_eq!(cause(&BTreeMap::from_iter((0..1000u16).map(|key| (key, sparse)))), Some(TOO_LARGE));
    assert_eq!(
        cause(&vec![None::<[u64; 24]>; 200_000]),
        Some(TOO_LARGE),
        "there is a most, however long it is"
    );
}

#[test]
fn a_value_cannot_spend_what_the_bytes_after_it_allow() {
    let bytes = [encode(&vec![(); 5000]), vec![0; 100_000]].concat();
    assert_eq!(take::<Vec<()>>(&mut &bytes[..]), None);
}

#[test]
fn long_ordinary_values_are_within_the_limits() {
    assert_eq!(cause(&vec![7u8; 1 << 20]), None);
    assert_eq!(cause(&Msg::Batch(vec![Msg::Ping; 100_000])), None);
    assert_eq!(cause(&vec![None::<(String, DVec3, DQuat)>; 10_000]), None);
}

#[test]
fn a_type_that_postcard_cannot_read_back_is_an_error_at_the_call() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Number(u8),
    }
    assert_eq!(cause(&Loose::Number(1)), Some(ILL_FORMED));
}

#[test]
fn within_the_limits_it_reads_what_postcard_reads() {
    type Mixed = (Msg, Option<Box<(u16, bool)>>, BTreeMap<u8, Vec<i8>>, Result<ObjectId, ()>);
    let (mut random, mut read) = (Random::seeded(1), 0);
    for _ in 0..20_000 {
        let bytes = Vec::from_iter((0..40).map(|_| [0, 0, 0, 1, 1, 2][random.below(6)]));
        let mut rest = &bytes[..];
        let ours = take::<Mixed>(&mut rest).map(|value| (value, rest));
        assert_eq!(ours, postcard::take_from_bytes(&bytes).ok());
        read += usize::from(ours.is_some());
    }
    assert!(read > 1000, "{read}");
}
