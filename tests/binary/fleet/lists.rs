//! Lists of more rooms than one read of an index gives. A simulated server has the rooms.

use nodestrike::internal::fleet::{Occupancy, VERSION};

use super::*;

const ROOMS: usize = 2600;

/// In each round other rooms are full, and some have other properties. `early` misleads the guess at how far to read.
fn room(number: usize, round: usize) -> (Occupancy, Properties) {
    let occupancy = Occupancy { players: 2 + ((number + round) % 3) as u32, quick_arrivals: 0 };
    let properties = Properties::new()
        .with("mode", ["ctf", "duel"][(number + round * (number % 5)) % 2])
        .with("rank", (number * 37 % 1000) as u32)
        .with("early", number < ROOMS / 2);
    (occupancy, properties)
}

#[test]
#[ignore = "needs Valkey"]
fn pages_have_exactly_the_rooms_that_pass_as_rooms_fill_and_change_and_closed_rooms_leave_nothing() {
    let fleet = Fleet::new("long lists");
    let (door, (mut server, _answers)) = (fleet.start(&[]), fleet.simulate());
    let name = |number: usize| format!("r{number:04}");
    let names = |filter: &Filter| -> Vec<_> {
        fleet.list_version(&door, VERSION, filter).into_iter().map(|room| room.name).collect()
    };
    for round in 0..2 {
        let mut rooms = Vec::new();
        for number in 0..ROOMS {
            let (occupancy, properties) = room(number, round);
            server.set_room(number, &name(number), occupancy, &properties);
            let mut listing = link::Listing::default();
            listing.name = name(number);
            listing.players = occupancy.players;
            listing.size = Some(4);
            listing.properties = properties;
            rooms.push(listing);
        }
        let last = &rooms[ROOMS - 1];
        let of_its_rank = Filter::new().equal("rank", last.properties.get("rank").unwrap().clone());
        wait_until("the last is listed", || {
            let listed = fleet.list_version(&door, VERSION, &of_its_rank).pop();
            listed.is_some_and(|room| room.name == last.name && room.players == last.players)
        });
        for filter in [
            Filter::new().equal("mode", "ctf"),
            Filter::new().equal("mode", "duel").equal("early", false).size(4),
            Filter::new().range("rank", 100..130).equal("mode", "ctf"),
            Filter::new().range("rank", 500..).equal("early", false),
            Filter::new().equal("mode", "ctf").size(5),
        ] {
            for filter in [filter.clone(), filter.joinable()] {
                let passing = rooms.iter().filter(|room| filter.matches(room)).map(|room| &room.name);
                assert!(names(&filter).iter().eq(passing), "{filter:?} in round {round}");
            }
        }
    }
    let mut skipping = [connect(&door, Join::list(relay::NAME, VERSION, 2300))];
    let [link::Event::Rooms(page)] = &first_events(&mut skipping)[..] else { panic!("there was no list") };
    assert!(page.iter().map(|room| room.name.clone()).eq((2300..2500).map(name)));

    drop(server);
    wait_until("no index has an entry", || fleet.valkey(&["keys", "*relay\t*"]).is_empty());
}
