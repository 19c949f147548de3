//! What each client is sent.

use super::*;

fn numbered<const HIDES: bool>(table: &Table<Probe<HIDES>>) -> Vec<u32> {
    (0..200).filter(|&number| table.view(0).get(ObjectId::numbered(number)).is_some()).collect()
}

#[test]
fn nothing_is_sent_for_what_a_client_can_extrapolate_and_an_idle_tick_is_only_step_numbers() {
    for mode in BOTH {
        let mut table = probe::<false>(settings(mode, |_| {}), 1);
        (0..50).for_each(|number| table.say((number, Some(1.0))));
        table.run(1000);
        let before = table.count(|it| &it.bytes_sent);
        table.run(1000);
        assert!(table.count(|it| &it.bytes_sent) - before <= 10 * 5);
        assert_eq!(numbered(&table).len(), 50);
    }
}

#[test]
fn a_client_gets_what_is_near_it_and_never_what_is_hidden() {
    let mut table = probe::<true>(settings(Mode::State, |it| it.view_distance = 100.0), 1);
    [90.0, 150.0, -60.0, -40.0].into_iter().zip(0..).for_each(|(x, number)| table.say((number, Some(x))));
    table.run(500);
    assert_eq!(numbered(&table), [0, 3]);
    table.set(0, Key::Push, 1.0);
    table.run(3500);
    assert_eq!(numbered(&table), [0, 1]);
}

#[test]
fn within_a_budget_the_nearest_go_first_and_nothing_starves() {
    let mut table = probe::<false>(settings(Mode::State, |it| it.budget = Some(3000)), 1);
    (0..100).for_each(|number| table.say((number, Some(f64::from(9900 - 100 * number)))));
    table.run(400);
    assert!(numbered(&table).contains(&99) && numbered(&table).iter().all(|&number| number > 50));
    let before = table.count(|it| &it.bytes_sent);
    for round in 0..100 {
        (80..100).for_each(|number| table.say((number, Some(f64::from(round)))));
        table.run(100);
    }
    assert_eq!(numbered(&table).len(), 100);
    assert!(table.count(|it| &it.bytes_sent) - before + 100 * 60 <= 10 * 3000);
}

#[test]
fn spawns_and_removals_survive_loss_and_reordering_and_a_reused_id_is_never_mistaken() {
    let (mut table, mut random) = (probe::<false>(Settings::default(), 1), Random::new(3));
    let awful = Conditions::round_trip(150 * MS).loss(0.3).reordering(0.2).duplication(0.1);
    for _ in 0..5 {
        table.sim.set_conditions(table.players[0].id, Conditions::round_trip(150 * MS).loss(0.1), awful);
        for _ in 0..200 {
            table.say((random.below(20) as u32, (random.below(2) == 0).then(|| random.between(0.0, 99.0))));
            table.run(10);
        }
        table.run(4000);
        let list = |world: &World<Probe>| {
            Vec::from_iter(world.objects().map(|it| (it.id(), it.born(), it.position().unwrap().x)))
        };
        let (seen, truth) = (list(table.view(0)), list(&table.truth()));
        assert_eq!(seen.len(), truth.len());
        assert!(seen.iter().zip(truth).all(|(a, b)| (a.0, a.1) == (b.0, b.1) && (a.2 - b.2).abs() < 0.01));
    }
}

#[test]
fn an_acceleration_that_changes_by_one_unit_is_news_at_once() {
    let settings = settings(Mode::State, |it| it.vectors.acceleration = 20.0);
    let thrusting = Vector { acceleration: DVec3::X * 20.0, ..Vector::default() };
    assert!(!parts::Part::Vector(&thrusting).is_close_to(parts::Part::Vector(&Vector::default()), &settings));
}

#[test]
fn when_the_budget_is_far_too_short_old_news_has_half_of_it_and_removals_are_prompt() {
    let mut table = probe::<false>(settings(Mode::State, |it| it.budget = Some(8000)), 1);
    let (mut oldest, mut most_ghosts) = (0, 0);
    for round in 0..100 {
        // Far objects that keep changing, and a stream of near ones that do not last.
        (0..100).for_each(|number| table.say((number, Some(9000.0))));
        for number in (0..30).map(|it| 1000 + 30 * round + it) {
            table.say((number + 150, Some(1.0)));
            table.say((number, None));
        }
        table.run(100);
        let seen = table.players[0].replica.confirmed().unwrap();
        let (truth, _) = &table.history.lock().unwrap()[seen.step_number() as usize - 1];
        most_ghosts = most_ghosts.max(seen.objects().filter(|it| truth.get(it.id()).is_none()).count());
        for number in (0..100).filter(|_| round > 40) {
            let reported = seen.get(ObjectId::numbered(number)).expect("it has starved").reported_at();
            oldest = oldest.max(seen.step_number() - reported.unwrap());
        }
    }
    assert!(oldest <= 4 * 50 && most_ghosts <= 30, "{oldest} {most_ghosts}");
}

#[test]
fn on_a_lossy_path_news_goes_twice_so_most_losses_cost_one_tick() {
    let mut table = probe::<false>(Settings::default(), 1);
    let (clean, mut late) = (Conditions::round_trip(300 * MS), 0);
    table.sim.set_conditions(table.players[0].id, clean, clean.loss(0.2));
    table.run(5000);
    for number in 0..100 {
        table.say((number, Some(1.0)));
        table.run(540);
        late += u32::from(!numbered(&table).contains(&number));
    }
    assert!(late <= 10, "{late}");
}

#[test]
fn what_is_confirmed_holds_no_act_that_the_server_has_not_had() {
    let mut table = probe::<false>(settings(Mode::State, |_| {}), 1);
    table.set_uplink(0, Conditions::default().loss(1.0));
    table.set(0, Key::Push, 1.0);
    let speed = |world: &World<Probe>| world.get(ADA).unwrap().place.unwrap().rate.x;
    for _ in 0..40 {
        table.run(10);
        assert_eq!(speed(table.players[0].replica.confirmed().unwrap()), 0.0);
    }
    assert!(speed(table.view(0)) > 0.0);
}
