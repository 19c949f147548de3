use nodestrike::link::Settings;
use nodestrike::sim::{Conditions, Sim};
use nodestrike::world::{Actions, MemberId, Simulation};

use super::*;
use crate::rules::KILLS_TO_WIN;

fn arena(folder: &tempfile::TempDir) -> Arena {
    Arena::new(Level::new(&Map::from_plan()).unwrap(), folder.path().into())
}

#[test]
fn a_wall_stops_shots_and_players() {
    let folder = tempfile::tempdir().unwrap();
    let mut simulation = Simulation::new(arena(&folder), 1).unwrap().checking_rewinds();
    simulation.join(MemberId(1), b"Ada").unwrap();
    simulation.join(MemberId(2), b"Bob").unwrap();
    assert!(simulation.join(MemberId(3), b" Bob").is_err());

    // She faces Bob, and charges.
    let (ada, mut charge) = (ObjectId::of(MemberId(1)), Actions::default());
    charge.set(Control::Right, true).and(charge.set(Control::Fire, true)).unwrap();
    simulation.act(ada, charge);
    (0..100).for_each(|_| assert_eq!(simulation.step().unwrap(), []));
    let x = simulation.world().get(ada).unwrap().position().unwrap().x;
    assert!(x > 8.9 && x <= 9.1, "{x}");
}

#[test]
fn four_bots_on_a_bad_line_finish_a_match_whose_result_and_replay_agree() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Random::new(1));
    let arena = arena(&folder);
    let mut sim = Sim::new(1, Settings::new(add_game(Games::new(), move || arena.clone()).unwrap()));
    let line = Conditions::round_trip(Duration::from_millis(120)).loss(0.05);
    let mut bots = ["Ada", "Bob", "Cy", "Di"].map(|name| {
        (sim.connect(Replica::<Arena>::join("arena").payload(name), line).unwrap(), Replica::<Arena>::new())
    });
    let mut told = Vec::new();
    while bots.iter().any(|(id, _)| sim.client(*id).close_reason().is_none()) {
        assert!(sim.server_time().as_secs() < 120, "nobody has won");
        sim.advance(FRAME);
        for (id, replica) in &mut bots {
            replica.update(sim.client_now(*id), sim.client(*id));
            if let Some(me) = sim.client(*id).member() {
                bot::steer(replica, ObjectId::of(me), sim.client_now(*id), &mut random).unwrap();
            }
            while let Some(notice) = replica.next_notice() {
                if let Notice::Event(Event::Won(team)) = notice {
                    told.push(team);
                }
            }
        }
    }
    sim.advance(Duration::from_secs(1));

    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let result: serde_json::Value =
        serde_json::from_slice(&std::fs::read(file.with_extension("json")).unwrap()).unwrap();
    let mut playback = Playback::<Arena>::open(file.with_extension("replay")).unwrap();
    let events = playback.seek(playback.duration()).unwrap();
    let winner = rules::winner(playback.world()).unwrap();
    assert_eq!((&told[..], &result["winner"]), (&[winner; 4][..], &serde_json::json!(winner)));

    let kills = result["kills"].as_object().unwrap().values().map(|kills| kills.as_u64().unwrap() as usize);
    assert_eq!(kills.sum::<usize>(), events.iter().filter(|it| matches!(it, Event::Killed { .. })).count());
    let picture = draw(playback.world().level().unwrap(), &playback.sample());
    assert!(picture.contains(&format!("{winner:?} {KILLS_TO_WIN}")), "{picture}");
}
