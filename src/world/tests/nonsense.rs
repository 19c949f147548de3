//! A server that says what no real one would costs its client no more than the connection.

use super::*;
use crate::link::{Context, Delivery, Message, Room};
use crate::world::input::Input;
use crate::world::revision::Revision;
use crate::world::wire::bits::Writer;
use crate::world::wire::update::Header;
use crate::world::wire::{CONTROL, Down, FORMAT, MOST_HELD, STREAM, Welcome, encode};

/// Says one message in each tick.
struct Script(std::vec::IntoIter<(u8, Vec<u8>)>);

impl Room for Script {
    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}

    fn tick(&mut self, room: &mut Context) {
        if let Some((channel, bytes)) = self.0.next() {
            room.broadcast(channel, Delivery::ReliableOrdered, &bytes).unwrap();
        }
    }
}

/// Whether a client, of a game whose events take no bytes, hangs up on hearing this.
fn hangs_up(mode: Mode, script: Vec<(u8, Vec<u8>)>) -> bool {
    hangs_up_as::<proof::Flight>(mode, script)
}

pub(super) fn hangs_up_as<G: Game>(mode: Mode, script: Vec<(u8, Vec<u8>)>) -> bool {
    let welcome = Welcome { settings: settings(mode, |_| {}), origin: Duration::ZERO };
    let script = [vec![(CONTROL, encode(&(Down::Welcome { format: FORMAT }, welcome)))], script].concat();
    let games = Games::new().with_any_version(G::NAME, move |_| Script(script.clone().into_iter()));
    let sim = Sim::new(1, link::Settings::new(games));
    let mut table = Table::<G> { sim, players: Vec::new(), history: History::default() };
    table.join(Conditions::round_trip(2 * MS));
    table.run(3000);
    matches!(table.players[0].notices.last(), Some(Notice::Closed(link::Reason::WrongGameVersion)))
}

fn update(step: Step) -> (u8, Vec<u8>) {
    let (mut bits, mut bytes) = (Writer::default(), Vec::new());
    Header { step, ..Header::default() }.write(0, &mut bits);
    bits.finish(&mut bytes);
    (STREAM, bytes)
}

#[test]
fn a_step_that_goes_far_back_is_not_simulated_forward_again() {
    assert!(!hangs_up(Mode::State, vec![update(1 << 40), update(1 << 40), update(1)]));
}

#[test]
fn the_end_of_time_endless_events_and_an_endless_snapshot_are_refused() {
    assert!(hangs_up(Mode::State, vec![update(Step::MAX)]));
    assert!(hangs_up(Mode::State, vec![(CONTROL, encode(&Down::Events { count: 1 << 20 }))]));
    let last_world = encode(&(Down::Snapshot, Step::MAX, [0u8; 3]));
    assert!(hangs_up(Mode::Actions, vec![(CONTROL, last_world)]));
    let piece = [encode(&Down::Piece { is_last: false }), vec![0; 128 << 10]].concat();
    assert!(hangs_up(Mode::Actions, vec![(CONTROL, piece); 33]));
}

#[test]
fn endless_objects_are_refused() {
    let crowd = |count: usize| {
        let (blank, mut description) =
            (Object::<proof::Flight>::new(ADA, 1, None, Default::default()), Vec::new());
        blank.describe(&mut description);
        let revision = Revision::new(1, blank, description, Vec::new(), &Settings::default());
        let (mut bits, mut bytes) = (Writer::default(), Vec::new());
        Header { step: 1, ..Header::default() }.write(count, &mut bits);
        for _ in 0..count {
            bits.small(0, 0);
            bits.append(&wire::update::revised(1, &revision, None, &Settings::default()));
        }
        bits.finish(&mut bytes);
        vec![(STREAM, bytes)]
    };
    assert_eq!([MOST_HELD, MOST_HELD + 1].map(|count| hangs_up(Mode::State, crowd(count))), [false, true]);
}

#[test]
fn a_tick_at_the_end_of_time_and_an_input_of_the_far_future_are_refused() {
    let refuses = |step, joins_at| {
        let (mut snapshot, mut tick) =
            (encode(&Down::Snapshot), encode(&Down::Tick { step, checksum: None }));
        World::<proof::Flight>::new(Arc::default(), 1).save(&mut snapshot);
        let join = Input::<proof::Flight>::Join(MemberId::FIRST, None);
        wire::inputs::write_log(step, [(joins_at, &join)].into_iter(), &mut tick);
        hangs_up(Mode::Actions, vec![(CONTROL, snapshot), (CONTROL, tick)])
    };
    assert_eq!([refuses(5, 6), refuses(5, 600), refuses(Step::MAX, Step::MAX)], [false, true, true]);
}

#[test]
fn a_snapshot_whose_ids_are_out_of_order_or_repeated_is_refused() {
    let refuses = |(ids, trail): ([u32; 2], [u32; 2])| {
        let trail = vec![Vec::from(trail.map(|id| (ObjectId::numbered(id), DVec3::ZERO)))];
        let mut snapshot = encode(&(Down::Snapshot, 0u64, Random::new(1), trail, ids.len()));
        for id in ids.map(ObjectId::numbered) {
            Object::<proof::Flight>::new(id, 0, None, Default::default()).save(&mut snapshot);
        }
        hangs_up(Mode::Actions, vec![(CONTROL, snapshot)])
    };
    let snapshots = [([1, 2], [1, 2]), ([2, 1], [1, 2]), ([1, 1], [1, 2]), ([1, 2], [2, 1])];
    assert_eq!(snapshots.map(refuses), [false, true, true, true]);
}
