//! A server dies, is cut off or is upgraded, or the directory loses everything.

use nodestrike::client::Client;

use super::*;

#[test]
#[ignore = "needs Valkey"]
fn a_dead_server_s_names_come_free_for_a_client_that_was_sent_to_it() {
    let fleet = Fleet::new("death");
    let [doomed, survivor] = [(); 2].map(|()| fleet.start(&[]));
    let _host = fleet.attempt(&doomed, hosting("attic")).unwrap();
    wait_until("it is listed", || fleet.names(&survivor) == ["attic"]);
    drop(doomed);
    let _heir = fleet.attempt(&survivor, Player::room("attic")).unwrap();
    assert_eq!((members(&survivor), fleet.names(&survivor)), (1.0, vec![]));
    wait_until("nothing of it is left", || fleet.valkey(&["hlen", "nodestrike:1:servers"]) == "1");
    assert_eq!(fleet.valkey(&["hlen", "nodestrike:1:names"]), "1");
}

#[test]
#[ignore = "needs Valkey"]
fn a_server_that_advertises_a_dead_address_is_named_to_the_player_and_the_operator() {
    let fleet = Fleet::new("wrong address");
    let nobody = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = nobody.local_addr().unwrap().to_string();
    let mut door = fleet.start(&[]);
    let hidden = fleet.start(&[&format!("--advertise={address}")]);
    let _host = fleet.attempt(&hidden, hosting("attic")).unwrap();
    wait_until("it is listed", || fleet.names(&door) == ["attic"]);
    let hasty =
        Client::connect(&door.address.to_string(), joining("attic").connect_timeout(Duration::from_secs(8)));
    let mut clients = [hasty.unwrap(), connect(&door, Join::quick_play(relay::NAME, GAME))];
    let [guest, quick_player] = &first_events(&mut clients)[..] else { unreachable!() };
    assert!(
        matches!(guest, link::Event::Closed(Reason::Unavailable(text)) if text.contains(&address)),
        "{guest:?}"
    );
    assert!(matches!(quick_player, link::Event::Joined { .. }), "{quick_player:?}");
    assert!(door.process.read_until("did not answer").last().unwrap().contains(&address));
}

#[test]
#[ignore = "needs Valkey"]
fn a_server_that_is_cut_off_plays_on_and_yields_a_name_that_was_claimed_meanwhile() {
    let fleet = Fleet::new("cut off");
    let island = fleet.start_as("island", &[]);
    let mainland = fleet.start(&[]);
    let [mut host, _other_host] =
        ["attic", "cellar"].map(|room| fleet.attempt(&island, hosting(room)).unwrap());
    fleet.cut_off("island", &island);

    let mut guest = fleet.attempt(&island, joining("attic")).unwrap();
    guest.tell(&mut host, b"still here");
    assert_eq!(fleet.names(&island), ["attic", "cellar"]);
    for join in [hosting("new"), hosting(""), fours(), joining("elsewhere")] {
        assert!(matches!(fleet.attempt(&island, join), Err(Reason::Unavailable(_))));
    }

    let guess = |number: usize| {
        let code = [number % 14, number / 14].map(|digit| &"CDEFHJKMNPRTWX"[digit..][..1]).concat();
        connect(&island, joining(&format!("AAAA{code}")))
    };
    let answers = first_events(&mut (0..14 * 14).map(guess).collect::<Vec<_>>());
    assert!(answers.iter().any(|answer| matches!(answer, link::Event::Closed(Reason::RateLimited))));

    wait_until("its lease runs out", || fleet.names(&mainland).is_empty());
    let mut rival = fleet.attempt(&mainland, hosting("attic")).unwrap();
    fleet.let_in("island");
    wait_until("it is back", || fleet.names(&mainland) == ["attic", "cellar"]);
    wait_until("it knows", || island.metric("nodestrike_directory_names_lost_total") == 1.0);

    fleet.attempt(&island, joining("attic")).unwrap().tell(&mut rival, b"the name is yours");
    let mut returned =
        fleet.attempt(&island, Join::returning(guest.client.ticket().unwrap().clone())).unwrap();
    returned.tell(&mut host, b"and the match is ours");
    drop((host, guest, returned));
    wait_until("the old room closes", || island.metric("nodestrike_link_rooms") == 1.0);
    fleet.attempt(&island, joining("attic")).unwrap().tell(&mut rival, b"and still is");
}

#[test]
#[ignore = "needs Valkey"]
fn a_directory_that_restarts_empty_fills_again_before_it_grants_a_name() {
    let mut fleet = Fleet::new("restart");
    let slow = fleet.start_as("slow", &[]);
    let quick = fleet.start(&[]);
    let mut host = fleet.attempt(&slow, hosting("attic")).unwrap();
    let failures = quick.metric("nodestrike_directory_failures_total");
    fleet.kill_valkey();
    fleet.start_valkey();
    wait_until("one is back", || {
        quick.metric("nodestrike_directory_failures_total") > failures
            && quick.metric("nodestrike_directory_up") == 1.0
    });
    // However long this takes on a busy machine, the directory is still in its first lease.
    let filling_until = fleet.valkey(&["hget", "nodestrike:fleet", "filling_until"]).parse::<u64>().unwrap();
    fleet.valkey(&["hincrby", "nodestrike:fleet", "filling_until", "60000"]);

    let mut guest = [connect(&quick, Player::room("attic"))];
    wait_until("it has asked", || {
        guest[0].poll();
        guest[0].server_key().is_some()
    });
    fleet.let_in("slow");
    assert!(matches!(first_events(&mut guest)[0], link::Event::Joined { member: link::MemberId(2), .. }));
    host.post(b"undisturbed");

    fleet.valkey(&["hset", "nodestrike:fleet", "filling_until", &filling_until.to_string()]);
    fleet.attempt(&quick, hosting("cellar")).unwrap();
    assert!(SystemTime::now() >= SystemTime::UNIX_EPOCH + Duration::from_millis(filling_until));
}

#[test]
#[ignore = "needs Valkey"]
fn both_processes_of_an_upgrade_are_one_server_to_the_fleet() {
    let fleet = Fleet::new("upgrade");
    let [mut old, other] = [(); 2].map(|()| fleet.start(&[]));
    let mut host = fleet.attempt(&old, hosting("attic")).unwrap();
    let listen = format!("--listen={}", old.address);
    let other_database = format!("--directory=127.0.0.1:{}/1", fleet.port);
    for (change, flag) in [("--advertise=192.0.2.1", "--advertise"), (&other_database, "--directory")] {
        let moved = fleet.command(&["--take-over", &listen, change]).output().unwrap();
        assert!(crate::support::stderr(&moved).contains(&format!("{flag} cannot change")));
    }

    let new = fleet.start(&["--take-over", &listen]);
    wait_for(&mut host, |event| if let Event::Retiring(left) = event { left } else { None });
    let mut guest = fleet.attempt(&other, joining("attic")).unwrap();
    guest.tell(&mut host, b"old room");
    let _new_host = fleet.attempt(&new, hosting("cellar")).unwrap();
    wait_until("both are listed", || fleet.names(&other) == ["attic", "cellar"]);
    drop((host, guest));
    assert_eq!(old.process.wait().code(), Some(0));
    wait_until("one is", || fleet.names(&other) == ["cellar"]);
    fleet.attempt(&other, joining("cellar")).unwrap();
}
