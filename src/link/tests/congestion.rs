//! How fast Link sends. Simulated time is exact, so these are not at the mercy of the machine.

use super::*;

const MIB: usize = 1 << 20;

/// Keeps the client's queue full for `time`. Gives the bytes a second that arrived, and the share that was lost.
fn saturate(rig: &mut Rig, client: ClientId, time: Duration) -> (f64, f64) {
    let (end, before) = (rig.sim.now() + time, rig.sim.client(client).stats());
    let mut arrived = 0;
    while rig.sim.now() < end {
        while rig.sim.client(client).send(0, Delivery::ReliableUnordered, &[0; 1150]).is_ok() {}
        rig.sim.advance(50 * MS);
        arrived += rig.log().messages.drain(..).map(|message| message.bytes().len()).sum::<usize>();
    }
    let after = rig.sim.client(client).stats();
    let lost = (after.datagrams_lost - before.datagrams_lost) as f64
        / (after.datagrams_sent - before.datagrams_sent) as f64;
    (arrived as f64 / time.as_secs_f64(), lost)
}

#[test]
fn random_loss_does_not_slow_a_long_message() {
    for seed in 0..10 {
        let mut rig = Rig::new(seed);
        let client = rig.join(Conditions::round_trip(100 * MS).loss(0.02));
        let start = rig.sim.now();
        rig.sim.client(client).send(0, Delivery::ReliableOrdered, &vec![0; MIB]).unwrap();
        rig.await_messages(1, 60 * SECOND);
        assert!(rig.sim.now() - start < 1700 * MS);
    }
}

#[test]
fn a_game_sends_110_kib_a_second_through_a_tenth_of_loss() {
    let arrived = |seed| {
        let mut rig = Rig::new(seed);
        let client = rig.join(Conditions::round_trip(150 * MS).jitter(seed as u32 % 2 * 10 * MS).loss(0.1));
        let mut play = |ticks| {
            for _ in 0..ticks {
                (0..12)
                    .for_each(|_| rig.sim.client(client).send(0, Delivery::Unreliable, &[0; 1100]).unwrap());
                rig.sim.advance(100 * MS);
            }
            rig.log().messages.drain(..).count() * 1100 / 1024
        };
        play(20);
        play(100) / 10
    };
    let rates: Vec<_> = (0..40).map(arrived).collect();
    assert!(rates.iter().all(|&rate| rate >= 110), "{rates:?}");
}

#[test]
fn a_bulk_message_behind_a_throttle_fills_it_and_barely_delays_another_channel() {
    for round_trip in [4, 20, 50, 100, 200].map(|ms| ms * MS) {
        let mut rig = Rig::new(1);
        let client = rig.join(Conditions::round_trip(round_trip).throttle(1_000_000, 2 * SECOND));
        let start = rig.sim.now();
        rig.sim.client(client).send(0, Delivery::ReliableOrdered, &vec![0; MIB]).unwrap();
        let (mut sent, mut worst) = (Vec::new(), Duration::ZERO);
        'transfer: for millisecond in 0.. {
            if millisecond % 20 == 0 {
                rig.sim
                    .client(client)
                    .send(1, Delivery::ReliableOrdered, &numbered(sent.len() as u32, 20))
                    .unwrap();
                sent.push(rig.sim.now());
            }
            rig.sim.advance(MS);
            for message in rig.log().messages.drain(..) {
                if message.channel() == 0 {
                    break 'transfer;
                }
                worst = worst.max(rig.sim.now() - sent[number_of(message.bytes()) as usize] - round_trip / 2);
            }
        }
        assert!(worst < 100 * MS, "{worst:?} at {round_trip:?}");
        assert!(rig.sim.now() - start < 11 * SECOND, "the throttle alone takes 9 s");
    }
}

#[test]
fn a_bottleneck_with_no_queue_is_filled_and_not_flooded() {
    for (round_trip, loss) in [(20, 0.0), (100, 0.0), (100, 0.05)] {
        let mut rig = Rig::new(1);
        let client =
            rig.join(Conditions::round_trip(round_trip * MS).loss(loss).throttle(4_000_000, 10 * MS));
        let (rate, lost) = saturate(&mut rig, client, 20 * SECOND);
        assert!(rate > 0.6 * 470_000.0 * (1.0 - loss) && lost < 0.12 + loss, "{rate} B/s, with {lost} lost");
    }
}

#[test]
fn it_follows_a_path_that_narrows_and_widens_and_its_queue_does_not_creep() {
    let mut rig = Rig::new(1);
    let path = |bits| Conditions::round_trip(60 * MS).throttle(bits, 3 * SECOND);
    let client = rig.join(path(8_000_000));
    for (bits, seconds) in [(8_000_000, 3), (1_000_000, 150), (8_000_000, 3)] {
        rig.sim.set_conditions(client, path(bits), path(bits));
        saturate(&mut rig, client, 3 * SECOND);
        let ((rate, _), stats) =
            (saturate(&mut rig, client, seconds * SECOND), rig.sim.client(client).stats());
        assert!(rate > 0.85 * f64::from(bits / 8) && stats.round_trip < 130 * MS, "{rate} B/s, {stats:?}");
    }
}

#[test]
fn heavy_loss_and_jitter_are_not_mistaken_for_congestion() {
    for conditions in
        [Conditions::round_trip(100 * MS).loss(0.3), Conditions::round_trip(100 * MS).jitter(40 * MS)]
    {
        let mut rig = Rig::new(1);
        let client = rig.join(conditions);
        saturate(&mut rig, client, 5 * SECOND);
        let (rate, _) = saturate(&mut rig, client, 3 * SECOND);
        assert!(rate > 300_000.0, "{rate} B/s under {conditions:?}");
    }
}

#[test]
fn unreliable_messages_that_the_path_cannot_take_are_dropped_and_not_queued() {
    let mut rig = Rig::new(1);
    let client = rig.join(Conditions::round_trip(40 * MS).throttle(1_000_000, 5 * SECOND));
    for tick in 0..500 {
        (0..4).for_each(|_| {
            rig.sim.client(client).send(0, Delivery::Unreliable, &numbered(tick, 1000)).unwrap()
        });
        rig.sim.advance(10 * MS);
    }
    let newest = number_of(rig.log().messages.last().unwrap().bytes());
    assert!(
        newest > 470 && rig.sim.client(client).stats().stale > 1000,
        "tick {newest} is the newest to arrive"
    );
}

#[test]
fn a_path_that_becomes_longer_is_not_taken_for_a_queue() {
    for longer in [45, 50, 55, 60, 80, 150].map(|ms| Conditions::round_trip(ms * MS)) {
        let mut rig = Rig::new(1);
        let client = rig.join(Conditions::round_trip(20 * MS));
        let play = |rig: &mut Rig| {
            for _ in 0..250 {
                (0..2)
                    .for_each(|_| rig.sim.client(client).send(0, Delivery::Unreliable, &[0; 1100]).unwrap());
                rig.sim.advance(20 * MS);
            }
            rig.log().messages.drain(..).count()
        };
        play(&mut rig);
        rig.sim.set_conditions(client, longer, longer);
        let arrived = [play(&mut rig), play(&mut rig)];
        assert!(arrived[0] > 375 && arrived[1] > 495, "{arrived:?} of 500");
    }
}

#[test]
fn a_split_message_gets_its_share_of_a_path_that_unreliable_ones_would_fill() {
    let mut rig = Rig::new(1);
    let client = rig.join(Conditions::round_trip(50 * MS).throttle(256_000, 200 * MS));
    for frame in 0..480 {
        rig.sim.client(client).send(0, Delivery::Unreliable, &[0; 600]).unwrap();
        if frame == 300 {
            rig.sim.client(client).send(1, Delivery::ReliableOrdered, &[0; 20_000]).unwrap();
        }
        rig.sim.advance(SECOND / 60);
    }
    assert!(rig.log().messages.iter().any(|message| message.channel() == 1));
}

#[test]
fn reordering_is_soon_told_from_loss() {
    let mut rig = Rig::new(1);
    let client = rig.join(Conditions::round_trip(40 * MS).reordering(0.3).throttle(8_000_000, SECOND));
    saturate(&mut rig, client, SECOND);
    let (_, lost) = saturate(&mut rig, client, 3 * SECOND);
    assert!(lost < 0.02, "{lost}");
}

#[test]
fn heavy_loss_leaves_a_bottleneck_nearly_full_whatever_the_luck() {
    for seed in 0..8 {
        let mut rig = Rig::new(seed);
        let client = rig.join(Conditions::round_trip(100 * MS).loss(0.3).throttle(2_000_000, SECOND));
        saturate(&mut rig, client, 5 * SECOND);
        let (rate, _) = saturate(&mut rig, client, 10 * SECOND);
        assert!(rate > 0.7 * 235_000.0 * 0.7, "{rate} B/s");
    }
}
