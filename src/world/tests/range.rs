//! A shooting range: how other players are drawn, and whether what is aimed at is hit.

use super::proof::seeds;
use super::*;

const FRAME: Duration = Duration::from_micros(16_667);
const SPEED: f64 = 7.0;
const RADIUS: f64 = 0.4;
const PICKUP: ObjectId = ObjectId::numbered(0);

components! {
    pub struct Stand {
        integrable { place: Vector }
        shared { fired: u32 }
    }
}

actions! {
    pub enum Hand {
        digital { Left, Right, Fire, Grab }
        analog(bits = 16) { Aim }
    }
}

/// Players strafe along x. Ada's shot hits Bob if it is aimed at his x, in hundreds of metres.
pub struct Range(pub Settings, pub History<Self>);

impl Game for Range {
    type Components = Stand;
    type Action = Hand;
    /// The number of a shot that has hit.
    type Event = u32;
    type Message = ();
    type Command = ();

    const NAME: &str = "range";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        self.0.clone()
    }

    fn start(&mut self, world: &mut World<Self>) {
        world.spawn(PICKUP, None, Stand { place: Some(Vector::default()), fired: None });
    }

    fn join(world: &mut World<Self>, player: MemberId) {
        world.spawn(
            ObjectId::of(player),
            Some(player),
            Stand { place: Some(Vector::default()), fired: Some(0) },
        );
    }

    fn step(world: &mut World<Self>) {
        for (id, hand) in Vec::from_iter(world.objects().filter_map(|it| Some((it.id(), it.actions()?)))) {
            let target = world.seen_by(id, BOB);
            let player = world.get_mut(id).unwrap();
            player.place.as_mut().unwrap().rate.x = SPEED * hand.axis(Hand::Left, Hand::Right);
            if hand.was_pressed(Hand::Fire) {
                let shot = player.fired.unwrap();
                player.fired = Some(shot + 1);
                if target.is_some_and(|at| (at.x - 100.0 * hand.value(Hand::Aim)).abs() <= RADIUS) {
                    world.emit(shot);
                }
            }
            match (hand.was_pressed(Hand::Grab), world.get(PICKUP)) {
                (true, Some(_)) => _ = world.remove(PICKUP),
                (true, None) => {
                    world.spawn(PICKUP, None, Stand { place: Some(Vector::default()), fired: None })
                }
                (false, _) => {}
            }
        }
    }

    fn after_step(&mut self, host: &mut Host<Self>) {
        self.1.lock().unwrap().push((host.world().clone(), host.final_world().clone()));
    }
}

pub fn range(seed: u64, settings: Settings, conditions: Conditions) -> Table<Range> {
    let mut table = Table::new(seed, move |history| Range(settings.clone(), history));
    for (player, id) in [ADA, BOB].into_iter().enumerate() {
        table.join(conditions);
        while table.drawn(player, id).and(table.drawn(0, id)).is_none() {
            assert!(table.sim.server_time().as_secs() < 20, "it has not joined");
            table.run(100);
        }
    }
    table.run(1000);
    table
}

impl Table<Range> {
    fn drawn(&self, player: usize, object: ObjectId) -> Option<f64> {
        let Player { id, replica, .. } = &self.players[player];
        Some(replica.sample(self.sim.client_now(*id)).iter().find(|it| it.id() == object)?.position()?.x)
    }

    /// Bob turns back at random, about twice a second, and whenever he is 2.5 m out. Ada is told where she sees him.
    fn strafe(&mut self, frames: u32, mut ada: impl FnMut(&mut Self, u32, f64)) {
        let (mut random, mut goes_right) = (Random::new(3), true);
        for frame in 0..frames {
            self.frame(FRAME);
            let x = self.drawn(1, BOB).unwrap();
            goes_right = if x.abs() > 2.5 { x < 0.0 } else { goes_right ^ (random.below(30) == 0) };
            self.set(1, Hand::Right, goes_right);
            self.set(1, Hand::Left, !goes_right);
            ada(self, frame, self.drawn(0, BOB).unwrap());
        }
    }

    /// Ada aims exactly at what she sees. Gives her shots, her hits, and how many of those she predicted.
    pub fn shoot(&mut self, frames: u32) -> [usize; 3] {
        self.strafe(frames, |table, frame, x| {
            table.set(0, Hand::Aim, x / 100.0);
            table.set(0, Hand::Fire, frame % 7 == 0);
        });
        self.run(2000);
        let count =
            |wanted: fn(&&Notice<Range>) -> bool| self.players[0].notices.iter().filter(wanted).count();
        let predicted = count(|it| matches!(it, Notice::Confirmed(_)));
        let shots = self.truth().get(ADA).unwrap().fired.unwrap() as usize;
        [shots, predicted + count(|it| matches!(it, Notice::Event(_))), predicted]
    }

    fn bobs_furthest(&self) -> f64 {
        let history = self.history.lock().unwrap();
        history.iter().filter_map(|(world, _)| Some(world.get(BOB)?.position()?.x.abs())).fold(0.0, f64::max)
    }
}

#[test]
fn at_10_and_25_ticks_from_20_to_200_ms_with_5_percent_lost_95_percent_hit_and_95_percent_of_those_are_predicted()
 {
    for (seed, mode) in seeds(1).flat_map(|seed| BOTH.map(|mode| (seed, mode))) {
        for (tick_hz, millis) in [10, 25].into_iter().flat_map(|it| [(it, 20), (it, 120), (it, 200)]) {
            let settings = settings(mode, |it| (it.tick_hz, it.lag_compensation) = (tick_hz, true));
            let line = Conditions::round_trip(millis * MS).jitter(millis * MS / 20).loss(0.05);
            let [shots, hits, predicted] = range(seed, settings, line).shoot(150 * 7);
            let case = format!("{seed} {mode:?}, {tick_hz} ticks, {millis} ms: {shots} {hits} {predicted}");
            println!("{case}");
            assert!(shots == 150 && hits * 100 >= shots * 95 && predicted * 100 >= hits * 95, "{case}");
        }
    }
}

#[test]
fn the_same_shots_miss_without_lag_compensation() {
    let [shots, hits, _] = range(0, Settings::default(), Conditions::round_trip(120 * MS)).shoot(350);
    assert!(hits * 2 < shots, "{hits} of {shots}");
}

#[test]
fn a_chosen_view_delay_hits_and_predicts_too_and_one_that_is_too_long_is_reported_and_shortened() {
    for (millis, limits) in [(150, vec![]), (2000, vec![560 * MS])] {
        let settings = settings(Mode::State, |it| (it.tick_hz, it.lag_compensation) = (25, true));
        let mut table = range(0, settings, Conditions::round_trip(20 * MS));
        table.players[0].replica.set_view_delay(millis * MS);
        assert_eq!(table.shoot(350), [50; 3]);
        let told = table.players[0].notices.iter().filter_map(|notice| match notice {
            Notice::ViewDelayTooLong { limit } => Some(*limit),
            _ => None,
        });
        assert_eq!(Vec::from_iter(told), limits);
    }
}

#[test]
fn lag_compensation_lengthens_only_the_default_window_and_one_that_is_too_short_is_an_error() {
    let window = |lag_compensation, tick_hz, window| {
        let settings = Settings { lag_compensation, tick_hz, window: window * MS, ..Settings::default() };
        Simulation::new(Range(settings, History::default()), 1)
            .map(|it| it.world().settings().window.as_millis())
    };
    let windows =
        [window(false, 10, 300), window(true, 10, 300), window(true, 4, 300), window(true, 25, 140)];
    assert_eq!(windows, [300, 600, 900, 140].map(Ok));
    for error in [window(true, 10, 200), window(true, 25, 100), window(true, 1, 300)] {
        assert!(error.unwrap_err().to_string().contains("raise window or tick_hz"));
    }
}

#[test]
fn a_player_is_drawn_only_where_it_has_been_and_never_faster_than_it_moves() {
    for (mode, delay) in BOTH.into_iter().flat_map(|mode| [(mode, None), (mode, Some(2000 * MS))]) {
        let mut table = range(0, settings(mode, |_| {}), Conditions::round_trip(100 * MS).jitter(10 * MS));
        if let Some(delay) = delay {
            table.players[0].replica.set_view_delay(delay);
        }
        let mut path = Vec::new();
        table.strafe(600, |_, _, x| path.push(x));
        let furthest = path.iter().fold(0.0, |most, x| x.abs().max(most));
        assert!(furthest > 2.5 && furthest < table.bobs_furthest() + 0.05, "{mode:?} {delay:?} {furthest}");
        let longest_move = path.windows(2).map(|x| (x[1] - x[0]).abs()).fold(0.0, f64::max);
        assert!(longest_move < 1.25 * SPEED * FRAME.as_secs_f64(), "{mode:?} {delay:?} {longest_move}");
    }
}

#[test]
fn the_view_delay_follows_the_tick_the_round_trip_and_the_jitter() {
    let delay = |tick_hz, round_trip, jitter| {
        let line = Conditions::round_trip(round_trip * MS).jitter(jitter * MS);
        let mut table = range(0, settings(Mode::State, |it| it.tick_hz = tick_hz), line);
        table.run(3000);
        table.players[0].replica.view_delay().as_millis()
    };
    let (quick, slow_ticks, far, jittery) =
        (delay(25, 100, 0), delay(10, 100, 0), delay(25, 200, 0), delay(25, 100, 40));
    // The round trip, the margin and two ticks, and up to a step and a frame.
    assert!((200..=230).contains(&quick) && (320..=350).contains(&slow_ticks), "{quick} {slow_ticks}");
    assert!((300..=330).contains(&far) && jittery > quick + 30, "{far} {jittery}");
}

#[test]
fn others_are_extrapolated_when_the_states_run_out_or_when_asked() {
    for mode in BOTH {
        let mut table = range(0, settings(mode, |_| {}), Conditions::round_trip(100 * MS));
        table.set(1, Hand::Right, true);
        table.run(1000);
        let behind = |table: &Table<Range>| table.drawn(1, BOB).unwrap() - table.drawn(0, BOB).unwrap();
        let interpolated = behind(&table);
        assert!((interpolated - SPEED * table.players[0].replica.view_delay().as_secs_f64()).abs() < 0.1);

        table.players[0].replica.set_view_delay(Duration::ZERO);
        assert!(behind(&table).abs() < 0.1 && interpolated > 2.0);

        table.players[0].replica.set_automatic_view_delay();
        table.sim.set_conditions(table.players[0].id, Conditions::partition(), Conditions::partition());
        table.run(1000);
        assert!((behind(&table) - interpolated).abs() < 0.1);
    }
}

#[test]
fn a_pickup_goes_as_it_is_taken_and_comes_as_it_is_put_back() {
    for mode in BOTH {
        let mut table = range(0, settings(mode, |_| {}), Conditions::round_trip(100 * MS));
        assert!(table.drawn(0, PICKUP).is_some());
        table.tap(0, Hand::Grab);
        for _ in 0..100 {
            assert_eq!(table.drawn(0, PICKUP), None);
            table.run(10);
        }
        table.tap(0, Hand::Grab);
        for _ in 0..100 {
            assert!(table.drawn(0, PICKUP).is_some());
            table.run(10);
        }
    }
}

#[test]
fn a_shooter_sees_its_own_objects_where_they_are_and_others_where_they_were() {
    let settings = settings(Mode::State, |it| it.lag_compensation = true);
    let mut table = range(0, settings, Conditions::round_trip(100 * MS));
    (0..2).for_each(|player| table.set(player, Hand::Right, true));
    table.run(2000);
    let truth = table.truth();
    let behind = |id| truth.get(id).unwrap().position().unwrap().x - truth.seen_by(ADA, id).unwrap().x;
    assert!(behind(ADA) == 0.0 && behind(BOB) > 2.0, "{} {}", behind(ADA), behind(BOB));
}
