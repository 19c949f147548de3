//! Where the directory sends web clients. A simulated server asks for them.

use std::sync::mpsc::Receiver;

use nodestrike::internal::fleet::{Answered, SimulatedServer, VERSION};

use super::*;
use crate::support::PATIENCE;

const URL: &str = "wss://eu1.example.com/play";

struct Door {
    server: SimulatedServer,
    answers: Receiver<Answered>,
}

impl Door {
    fn for_web_clients(fleet: &Fleet) -> Self {
        let (mut server, answers) = fleet.simulate();
        server.is_asking_for_web = true;
        Self { server, answers }
    }

    fn locate(&self, room: &str) -> Option<String> {
        self.server.locate(0, room);
        self.answers.recv_timeout(PATIENCE).unwrap().sent_to
    }

    /// The room that was chosen, and where the client is sent.
    fn quick_play(&self, filter: Filter) -> (Option<String>, Option<String>) {
        self.server.quick_play(0, &filter);
        let answer = self.answers.recv_timeout(PATIENCE).unwrap();
        (answer.chosen, answer.sent_to)
    }
}

#[test]
#[ignore = "needs Valkey"]
fn a_web_client_is_sent_only_to_servers_with_a_web_address_and_gets_that_address() {
    let fleet = Fleet::new("web");
    let plain = fleet.start(&[]);
    let mut door = Door::for_web_clients(&fleet);
    let open = |room| Join::or_create(relay::NAME, VERSION, room).payload(Options::new().public(""));
    let _fuller = [(); 2].map(|()| fleet.attempt(&plain, open("CELLAR")).unwrap());
    wait_until("it is listed", || fleet.valkey(&["hlen", "nodestrike:1:public"]) == "1");
    assert_eq!(door.locate("CELLAR"), None);
    assert_eq!(door.quick_play(Filter::new()), (None, None), "it stays on the server that it has reached");

    // By its load alone, this one would be given no room.
    let web = fleet.start(&[&format!("--advertise-web={URL}"), "--max-clients=3"]);
    let _hosts = [(); 2].map(|()| fleet.attempt(&web, open("ATTIC")).unwrap());
    let load = || fleet.valkey(&["zrange", "nodestrike:1:web_loads:relay", "0", "0", "withscores"]);
    wait_until("it reports its load", || load().contains("\n0.6"));
    let _fullest = fleet.attempt(&plain, open("CELLAR")).unwrap();
    wait_until("both are listed", || fleet.valkey(&["hlen", "nodestrike:1:public"]) == "2");
    assert_eq!(door.locate("ATTIC").as_deref(), Some(URL));
    assert_eq!(door.quick_play(Filter::new()), (Some("ATTIC".into()), Some(URL.into())));
    assert_eq!(door.quick_play(Filter::new().equal("mode", "new")), (None, Some(URL.into())));

    door.server.is_asking_for_web = false;
    assert_eq!(door.locate("ATTIC"), Some(web.address.to_string()));
    assert_eq!(door.locate("CELLAR"), Some(plain.address.to_string()));

    drop(web);
    wait_until("it is cleared away", || fleet.valkey(&["keys", "*web*"]).is_empty());
}

#[cfg(feature = "web")]
#[test]
#[ignore = "needs Valkey"]
fn loads_bots_on_websocket_follow_the_fleet_to_their_rooms_server() {
    use crate::support::{Process, nodestrike};

    let fleet = Fleet::new("web bots");
    let [first, second] = [(); 2].map(|()| {
        let port = super::rig::free_port();
        let url = format!("ws://localhost:{port}");
        (fleet.start(&[&format!("--web-listen={port}"), &format!("--advertise-web={url}")]), url)
    });
    let load = |url| Process::spawn(&mut nodestrike(&["load", url, "--room=attic", "-c2", "-d10m"]));
    let members = || [&first, &second].map(|(server, _)| server.metric("nodestrike_web_clients"));
    let _early = load(&first.1);
    wait_until("two bots share a room", || members().contains(&2.0));
    let other = if members()[0] == 2.0 { &second } else { &first };
    let _late = load(&other.1);
    wait_until("the other server has sent two more there", || members().contains(&4.0));
}
