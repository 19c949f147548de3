//! A path that drops large datagrams is named within seconds, and no other path is ever taken for one.

use super::*;
use crate::primitives::random::Random;
use crate::transport::connection::CLIENTS_NEVER_PROBE;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Up,
    Down,
    Both,
}

impl Way {
    fn is_up(self) -> bool {
        self != Self::Down
    }

    fn is_down(self) -> bool {
        self != Self::Up
    }
}

/// A message that goes again and again.
#[derive(Clone, Copy, Debug)]
struct Stream {
    way: Way,
    delivery: Delivery,
    len: usize,
    /// In the room's ticks, of which there are 20 a second.
    period: u32,
}

const ONCE: u32 = u32::MAX;

fn stream(way: Way, delivery: Delivery, len: usize, period: u32) -> Stream {
    Stream { way, delivery, len, period }
}

fn rpc(way: Way) -> Stream {
    stream(way, Delivery::ReliableOrdered, 3000, ONCE)
}

fn chatter() -> Stream {
    stream(Way::Both, Delivery::Unreliable, 40, 1)
}

struct Match {
    rig: Rig,
    client: ClientId,
    ticks: u32,
    takes_events: bool,
}

impl Match {
    fn start(seed: u64, client_probes: bool, conditions: Conditions) -> Self {
        CLIENTS_NEVER_PROBE.set(!client_probes);
        let mut rig = Rig::new(seed);
        let client = rig.join(conditions);
        Self { rig, client, ticks: 0, takes_events: true }
    }

    fn set(&mut self, way: Way, changed: Conditions, other: Conditions) {
        let pick = |is_changed| if is_changed { changed } else { other };
        self.rig.sim.set_conditions(self.client, pick(way.is_up()), pick(way.is_down()));
    }

    /// Plays for this long, or until the client is closed. A full queue skips a message.
    fn play(&mut self, streams: &[Stream], time: Duration) -> Option<Reason> {
        for _ in 0..time.as_millis() / 50 {
            for (channel, &Stream { way, delivery, len, period }) in (0..).zip(streams) {
                if !self.ticks.is_multiple_of(period) {
                    continue;
                }
                if way.is_up() {
                    _ = self.rig.sim.client(self.client).send(channel, delivery, &vec![0; len]);
                }
                if way.is_down() {
                    let send = move |room: &mut Context| {
                        _ = room.send(MemberId::FIRST, channel, delivery, &vec![0; len])
                    };
                    self.rig.log().orders.push(Box::new(send));
                }
            }
            self.ticks += 1;
            self.rig.sim.advance(50 * MS);
            self.rig.log().messages.clear();
            if self.takes_events {
                self.rig.events(self.client);
            }
            if let Some(reason) = self.rig.sim.client(self.client).close_reason() {
                return Some(reason.clone());
            }
        }
        None
    }

    /// Gives the text, which the room is told too.
    fn expect_path_mtu(
        &mut self,
        streams: &[Stream],
        patience: Duration,
        case: impl std::fmt::Debug,
    ) -> String {
        self.ticks = 0;
        let reason = self.play(streams, patience);
        let Some(Reason::PathMtu(text)) = reason.clone() else {
            panic!("{reason:?} for {case:?} {streams:?}")
        };
        self.rig.sim.advance(3 * SECOND);
        assert!(matches!(self.rig.log().leaves[..], [(_, Reason::PathMtu(_))]), "{case:?} {streams:?}");
        text
    }
}

fn numbers_in(text: &str) -> Vec<usize> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|word| word.parse().ok()).collect()
}

/// What a game may send that does not fit: an RPC, a level, one message that is not split, and state.
fn large_traffic(way: Way) -> [Stream; 5] {
    [
        rpc(way),
        stream(way, Delivery::ReliableUnordered, 500_000, ONCE),
        stream(way, Delivery::ReliableOrdered, 1120, ONCE),
        stream(way, Delivery::NewestOnly, 1130, 1),
        stream(way, Delivery::Unreliable, 2000, 20),
    ]
}

#[test]
fn a_narrow_path_is_named_within_five_seconds_whichever_way_and_whatever_the_traffic() {
    let wide = Conditions::round_trip(80 * MS);
    for way in [Way::Up, Way::Down, Way::Both] {
        for large in large_traffic(way) {
            for streams in [&[large][..], &[large, chatter()]] {
                let mut game = Match::start(1, true, wide);
                game.set(way, wide.mtu(1100), wide);
                let text = game.expect_path_mtu(streams, 5 * SECOND, way);
                let [carried, dropped, 1200] = numbers_in(&text)[..] else { panic!("{text}") };
                assert!((1080..=1100).contains(&carried) && (1101..=1200).contains(&dropped), "{text}");
                assert!(way == Way::Both || text.contains("to the server") == way.is_up(), "{text}");
            }
        }
    }
}

#[test]
fn the_reason_gives_the_sizes_and_stands_alone() {
    let mut game = Match::start(1, true, lan().mtu(1100));
    assert_eq!(
        game.expect_path_mtu(&[rpc(Way::Up)], 5 * SECOND, ()),
        "the path to the server carries UDP datagrams of 1100 bytes but drops those of 1194, and its MTU must fit \
         1200; try another network, or turn off any VPN or tunnel"
    );
}

#[test]
fn a_path_that_narrows_mid_match_is_named_within_five_seconds_even_if_it_is_long_and_lossy() {
    for seed in 0..24 {
        let way = [Way::Up, Way::Down, Way::Both][seed as usize % 3];
        let (round_trip, loss) = [(20, 0.1), (150, 0.05), (300, 0.0), (60, 0.02)][seed as usize % 4];
        let wide = Conditions::round_trip(round_trip * MS).jitter(10 * MS).loss(loss);
        let streams = [stream(way, Delivery::ReliableOrdered, 3000, 10), chatter()];
        let mut game = Match::start(seed, true, wide);
        assert_eq!(game.play(&streams, 3 * SECOND), None);
        game.set(way, wide.mtu([548, 1100, 1190][seed as usize / 8]), wide);
        game.expect_path_mtu(&streams, 5 * SECOND, seed);
    }
}

#[test]
fn a_narrow_path_that_is_also_very_lossy_or_slow_is_named_in_the_end() {
    for (seed, bad) in (0..).zip([lan().loss(0.3), lan().loss(0.45), lan().throttle(256_000, 200 * MS)]) {
        let mut game = Match::start(seed, true, lan());
        game.set(Way::Both, bad.mtu(1100), lan());
        game.expect_path_mtu(&[rpc(Way::Down), chatter()], 30 * SECOND, bad);
    }
}

#[test]
fn a_short_timeout_does_not_hide_a_narrow_path() {
    let mut rig = Rig::with(1, |settings| settings.timeout = 2 * SECOND);
    let client = rig.join(lan().mtu(1100));
    let mut game = Match { rig, client, ticks: 0, takes_events: true };
    game.expect_path_mtu(&[stream(Way::Down, Delivery::NewestOnly, 1130, 1)], 5 * SECOND, ());
}

#[test]
fn a_first_message_that_does_not_fit_is_named_too() {
    let mut rig = Rig::new(1);
    let started = rig.sim.now();
    let (_, event) = rig.attempt(lobby().payload(vec![0; 1024]), lan().mtu(1000));
    assert!(matches!(event, Event::Closed(Reason::PathMtu(_))), "{event:?}");
    assert!(rig.sim.now() - started < 5 * SECOND);
}

#[test]
fn the_server_alone_names_a_narrow_path_to_a_client_that_never_probes() {
    let wide = Conditions::round_trip(40 * MS);
    let mut cases = Vec::from_iter(large_traffic(Way::Down).map(|large| (Way::Down, vec![large], 5)));
    cases.extend(large_traffic(Way::Both).map(|large| (Way::Both, vec![large], 5)));
    cases.extend([
        (Way::Both, vec![rpc(Way::Up)], 5),
        (Way::Both, vec![rpc(Way::Up), chatter()], 5),
        (Way::Both, vec![stream(Way::Up, Delivery::NewestOnly, 1130, 1)], 6),
        (Way::Up, vec![rpc(Way::Up)], 8),
        (Way::Up, vec![rpc(Way::Up), chatter()], 8),
    ]);
    for (way, streams, seconds) in cases {
        let mut game = Match::start(1, false, wide);
        game.set(way, wide.mtu(1100), wide);
        game.expect_path_mtu(&streams, seconds * SECOND, way);
    }
}

#[test]
fn a_game_whose_datagrams_all_fit_plays_on_over_a_narrow_and_lossy_path() {
    let streams = [
        stream(Way::Both, Delivery::ReliableOrdered, 20, 4),
        stream(Way::Both, Delivery::Unreliable, 800, 2),
    ];
    for seed in 0..4 {
        let mut game = Match::start(seed, seed % 2 == 0, Conditions::round_trip(60 * MS).mtu(1100).loss(0.1));
        assert_eq!(game.play(&streams, 60 * SECOND), None);
    }
}

/// Traffic of any kind, with something large in it.
fn any_traffic(random: &mut Random) -> Vec<Stream> {
    let count = 1 + random.below(4);
    let mut draw = |lengths: &[usize]| Stream {
        way: [Way::Up, Way::Down, Way::Both][random.below(3)],
        delivery: Delivery::ALL[random.below(4)],
        len: lengths[random.below(lengths.len())],
        period: [1, 3, 20, 70][random.below(4)],
    };
    let mut streams = Vec::from_iter((1..count).map(|_| draw(&[10, 100, 300, 600])));
    streams.push(draw(&[700, 1150, 1500, 3000]));
    streams
}

/// Plays 20 s for each seed, with the conditions that `next` draws for each span of time. Every other client
/// never probes. Such a path may end a connection, but not as too narrow.
fn is_never_named(seeds: u64, next: impl Fn(&mut Random, Conditions) -> (Conditions, Duration)) {
    let seeds = std::env::var("SEEDS").map_or(seeds, |count| count.parse().unwrap());
    let mut survivors = 0;
    for seed in 0..seeds {
        let random = &mut Random::seeded(seed);
        let path = Conditions::round_trip(MS * [4, 40, 150, 600, 1500][random.below(5)]);
        let (mut game, streams) = (Match::start(seed, seed % 2 == 0, path), any_traffic(random));
        let (way, end) = ([Way::Up, Way::Down, Way::Both][random.below(3)], game.rig.sim.now() + 20 * SECOND);
        let mut reason = None;
        while reason.is_none() && game.rig.sim.now() < end {
            let (conditions, time) = next(random, path);
            game.set(way, conditions, path);
            reason = game.play(&streams, time);
        }
        let mut reasons = game.rig.log().leaves.clone().into_iter().map(|(_, it)| it).chain(reason.clone());
        assert!(!reasons.any(|it| matches!(it, Reason::PathMtu(_))), "seed {seed}: {reason:?} {streams:?}");
        survivors += u64::from(reason.is_none());
    }
    assert!(survivors >= seeds * 9 / 10, "only {survivors} lasted");
}

#[test]
fn heavy_random_loss_is_never_taken_for_a_narrow_path() {
    is_never_named(40, |random, path| {
        let lossy = path.loss([0.2, 0.33, 0.45][random.below(3)]).jitter(MS * random.below(30) as u32);
        (lossy.reordering(0.2 * random.fraction()), 20 * SECOND)
    });
}

#[test]
fn bursts_of_loss_and_outages_are_never_taken_for_a_narrow_path() {
    is_never_named(40, |random, path| match random.below(12) {
        0 => (Conditions::partition(), 50 * MS * random.below(80) as u32 + 50 * MS),
        1..=5 => (path.loss(0.9), 50 * MS * (1 + random.below(4) as u32)),
        _ => (path.loss(0.05), 50 * MS * (1 + random.below(20) as u32)),
    });
}

#[test]
fn a_bottleneck_whose_small_queue_favours_small_datagrams_is_never_taken_for_a_narrow_path() {
    is_never_named(40, |random, path| {
        let bits_per_second = [64_000, 128_000, 500_000, 4_000_000][random.below(4)];
        (
            path.throttle(bits_per_second, SECOND).queue_bytes([1300, 1600, 3000, 6000][random.below(4)]),
            20 * SECOND,
        )
    });
}

#[test]
fn a_queue_that_small_datagrams_keep_too_full_for_any_large_one_is_not_a_narrow_path() {
    for (way, client_probes) in [(Way::Up, true), (Way::Up, false), (Way::Down, true)] {
        let streams = [rpc(way), stream(way, Delivery::Unreliable, 420, 1)];
        let mut game = Match::start(1, client_probes, lan());
        game.set(way, lan().throttle(64_000, SECOND).queue_bytes(1600), lan());
        game.play(&streams[1..], 3 * SECOND);
        game.ticks = 0;
        assert_eq!(game.play(&streams, 40 * SECOND), None);
    }
}

#[test]
fn a_receiver_that_is_paused_or_whose_window_is_full_is_not_taken_for_a_narrow_path() {
    for client_probes in [true, false] {
        let mut game = Match::start(1, client_probes, Conditions::round_trip(20 * MS).loss(0.1));
        game.takes_events = false;
        game.rig.in_room(|room| room.set_paused(MemberId::FIRST, true));
        let streams = [stream(Way::Both, Delivery::ReliableOrdered, 700_000, 40), chatter()];
        assert_eq!(game.play(&streams, 30 * SECOND), None);
        let backlog = game.rig.in_room(|room| room.member(MemberId::FIRST).unwrap().backlog());
        let client = game.rig.sim.client(game.client);
        assert!(backlog > 1 << 20 && client.send_budget() == 0, "both windows are full");
    }
}

#[test]
fn a_healthy_path_is_sent_no_probes_and_a_lossy_one_fewer_than_it_loses() {
    for (loss, most_extra) in [(0.0, 0), (0.1, 60)] {
        let mut game = Match::start(1, true, Conditions::round_trip(60 * MS).loss(loss));
        game.rig.sim.tap();
        game.play(&[stream(Way::Down, Delivery::Unreliable, 1000, 1)], 30 * SECOND);
        game.rig.sim.advance(100 * MS);
        let large = game.rig.sim.tap().iter().filter(|datagram| datagram.bytes.len() > 300).count();
        assert!((600..=600 + most_extra).contains(&large), "{large} at {loss}");
    }
}
