//! The lobby's answers, against a plain search of the same rooms.

use std::time::Duration;

use super::game_rooms::{MOST_EXAMINED, RESERVATION};
use super::*;
use crate::primitives::random::Random;
use crate::transport::wire::enter::Intent;
use crate::transport::{Filter, Properties};

fn room(name: &str, players: u32, properties: Properties) -> PublicRoom {
    let listing = Listing { name: name.into(), players, size: Some(4), properties, ..Listing::default() };
    PublicRoom {
        key: RoomKey::new("game", "1", name),
        listing,
        opened_for: None,
        quick_arrivals: 0,
        is_unattended: false,
    }
}

fn lobby_of(rooms: &[PublicRoom]) -> Arc<Lobby> {
    let lobby = Arc::<Lobby>::default();
    rooms.iter().for_each(|room| lobby.set(&room.key, Some(Arc::new(room.clone()))));
    lobby
}

fn request(filter: &Filter) -> Enter {
    let mut request = Enter::new(Intent::List, "game", "1", "");
    request.search.filter = filter.clone();
    request
}

fn page(lobby: &Lobby, request: &Enter) -> Vec<Listing> {
    let mut page = Page::first_of(request);
    while !lobby.read_on(request, &mut page) {}
    page.rooms
}

fn chosen(lobby: &Arc<Lobby>, now: Instant, filter: &Filter) -> Option<String> {
    match lobby.choose(now, &request(filter), true) {
        Choice::Room(name) => Some(name.to_string()),
        Choice::Open(_) | Choice::Wait => None,
    }
}

fn random_rooms(random: &mut Random, count: usize) -> Vec<PublicRoom> {
    let mut random_room = |number| {
        let properties = Properties::new()
            .with("mode", ["ctf", "ctf 2", "duel"][random.below(3)])
            .with("rank", random.below(40) as i32 - 20);
        let mut room = room(&format!("{number:04}"), random.below(5) as u32, properties);
        (room.listing.is_locked, room.listing.has_password) = (random.below(8) == 0, random.below(8) == 0);
        room
    };
    (0..count).map(&mut random_room).collect()
}

fn filters() -> [Filter; 7] {
    [
        Filter::new(),
        Filter::new().joinable(),
        Filter::new().equal("mode", "ctf").size(4),
        Filter::new().range("rank", -3..=2),
        Filter::new().equal("mode", "duel").range("rank", 15..).joinable(),
        Filter::new().equal("rank", -7),
        Filter::new().size(5),
    ]
}

#[test]
fn pages_by_cursor_or_by_count_hold_just_the_rooms_that_pass_in_order() {
    let rooms = random_rooms(&mut Random::seeded(1), 3 * SLICE);
    let lobby = lobby_of(&rooms);
    for filter in filters() {
        let mut seen: Vec<Listing> = Vec::new();
        loop {
            let after = seen.last().map(|room| room.name.clone()).unwrap_or_default();
            let next = page(&lobby, &Enter { after, number: seen.len() as u32, ..request(&filter) });
            assert_eq!(next, page(&lobby, &Enter { number: seen.len() as u32, ..request(&filter) }));
            seen.extend_from_slice(&next);
            if next.len() < Listing::PAGE {
                break;
            }
        }
        assert!(seen.iter().eq(rooms.iter().map(|room| &room.listing).filter(|it| filter.matches(it))));
    }
}

#[test]
fn quick_play_hands_out_each_free_seat_once_and_the_fullest_room_first() {
    let now = Instant::now();
    for (seed, filter) in (0..).zip(filters()) {
        let mut rooms = random_rooms(&mut Random::seeded(seed), 60);
        let lobby = lobby_of(&rooms);
        let suits = |room: &PublicRoom| room.is_open_to_quick_play() && filter.matches(&room.listing);
        while let Some(name) = chosen(&lobby, now, &filter) {
            let fullest = rooms.iter().filter(|room| suits(room)).map(|room| room.listing.players).max();
            let room = &mut rooms[name.parse::<usize>().unwrap()];
            assert!(suits(room) && Some(room.listing.players) == fullest, "{filter:?}");
            room.listing.players += 1;
        }
        assert!(!rooms.iter().any(suits), "{filter:?}");
    }
}

#[test]
fn a_seat_is_kept_until_its_player_comes_or_for_a_while() {
    let (now, any) = (Instant::now(), Filter::new());
    let lobby = lobby_of(&[room("a", 2, Properties::new())]);
    let seats = |now| std::iter::from_fn(|| chosen(&lobby, now, &any)).count();
    assert_eq!(seats(now), 2);
    let fuller = PublicRoom { quick_arrivals: 1, ..room("a", 3, Properties::new()) };
    lobby.set(&fuller.key.clone(), Some(Arc::new(fuller)));
    assert_eq!(seats(now + RESERVATION - Duration::from_millis(1)), 0);
    assert_eq!(seats(now + RESERVATION), 1);
}

#[test]
fn a_room_opened_for_a_filter_is_found_behind_any_number_that_nearly_pass() {
    let with = |map, mode| Properties::new().with("map", map).with("mode", mode);
    let near = |number: usize| {
        room(&number.to_string(), 3, [with("ice", "duel"), with("dust", "ctf")][number % 2].clone())
    };
    let filter = Filter::new().equal("map", "ice").equal("mode", "ctf");
    let mut rooms: Vec<_> = (0..3 * MOST_EXAMINED).map(near).collect();
    rooms.push(PublicRoom {
        opened_for: Some(terms::opened_for(&filter)),
        ..room("ours", 1, with("ice", "ctf"))
    });
    assert_eq!(chosen(&lobby_of(&rooms), Instant::now(), &filter).as_deref(), Some("OURS"));
}

#[test]
fn an_old_process_s_rooms_are_listed_but_never_hide_one_of_ours() {
    let [ours, stale, theirs] =
        [("a", 1), ("a", 2), ("b", 3)].map(|(name, players)| room(name, players, Properties::new()));
    let lobby = lobby_of(std::slice::from_ref(&ours));
    let players = || Vec::from_iter(page(&lobby, &request(&Filter::new())).iter().map(|room| room.players));
    lobby.set_old_rooms(vec![stale, theirs]);
    assert_eq!(players(), [1, 3]);
    let mut seen = 0;
    assert!(
        lobby.rooms_if_changed(&mut seen) == Some(vec![ours]) && lobby.rooms_if_changed(&mut seen).is_none()
    );
    lobby.set_old_rooms(Vec::new());
    assert_eq!(players(), [1]);
}
