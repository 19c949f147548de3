//! What real servers say.

use nodestrike::games::nodes::Nodes;
use nodestrike::games::ships::Ships;
use nodestrike::link::{Event, Games, Settings};
use nodestrike::sim::{Conditions, Sim};
use nodestrike::world::{Game, Mode, Replica, add_game};
use nodestrike_fuzz::MS;
use nodestrike_fuzz::player::act;
use nodestrike_fuzz::script::Script;

use crate::toy::Toy;
use crate::{Op, Rules, Setup};

const FRAME_MS: u16 = 50;

pub fn all() -> Vec<Script> {
    let mut seeds = record(Rules::Nodes, || Nodes, 16);
    for mode in [Mode::State, Mode::Actions] {
        seeds.extend(
            [12, 16, 30].into_iter().flat_map(|frames| record(Rules::Toy, move || Toy(mode), frames)),
        );
        seeds.extend(record(Rules::Ships, move || Ships::new(mode), 24));
        seeds.extend(
            record(Rules::Toy, move || Toy(mode), 12)
                .into_iter()
                .zip(record(Rules::Toy, move || Toy(mode), 14))
                .map(come_back),
        );
    }
    seeds
}

/// The first stream, the news that its controls were released, and then a fresh start with the second stream.
fn come_back((first, second): (Script, Script)) -> Script {
    let released = [7, 2];
    first
        .then(Op::Back { is_fresh_start: false })
        .with(Op::Message { channel: 0 }, &released)
        .then(Op::Frame { ms: FRAME_MS })
        .then(Op::Back { is_fresh_start: true })
        .followed_by(second)
}

/// What each of two players hears, as they work their controls. The second comes late, to a busy world.
fn record<G: Game>(rules: Rules, open: impl Fn() -> G + Send + Sync + 'static, frames: u8) -> Vec<Script> {
    let mut sim = Sim::new(1, Settings::new(add_game(Games::new(), open).unwrap()));
    let setup = |member| Setup {
        rules,
        member,
        wants_early_events: true,
        wants_checksums: frames == 16,
        wants_world: true,
    };
    let (mut scripts, mut players) = (vec![Script::new(setup(1)), Script::new(setup(2))], Vec::new());
    for frame in 0..frames {
        if [0, frames * 2 / 3].contains(&frame) {
            let id = sim.connect(Replica::<G>::join("r"), Conditions::round_trip(4 * MS)).unwrap();
            players.push((id, Replica::<G>::new()));
        }
        sim.advance(MS * FRAME_MS.into());
        let (now, control, value) = (sim.now(), frame + 3, if frame % 5 == 4 { 0 } else { 100 });
        for ((id, replica), script) in players.iter_mut().zip(&mut scripts) {
            let link = sim.client(*id);
            while let Some(event) = link.next_event() {
                if let Event::Message(message) = &event {
                    script.push(Op::Message { channel: message.channel() }, message.bytes());
                }
                replica.handle(link, event);
            }
            link.member().into_iter().for_each(|member| act(replica, member, control, value));
            script.push(Op::Act { control, value }, &[]);
            replica.update(now, link);
        }
        scripts.iter_mut().for_each(|script| script.push(Op::Frame { ms: FRAME_MS }, &[]));
    }
    scripts
}
