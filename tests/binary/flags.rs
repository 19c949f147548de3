//! Flags and variables.

use crate::support::{Client, Process, Server, Setup, nodestrike, stderr};

#[test]
fn a_bad_value_names_its_flag_and_shows_a_good_one() {
    for (command, flag, bad, good) in [
        ("serve", "--listen", "localhost:99999", "localhost:7777"),
        ("serve", "--metrics-listen", "1.2.3", "localhost:9777"),
        ("serve", "--timeout", "soon", "5s"),
        ("serve", "--timeout", "-1", "5s"),
        ("serve", "--batch-wait", "2", "4ms"),
        ("serve", "--cores", "3-1", "0-3,6"),
        ("serve", "--shards", "0", "try 4"),
        ("serve", "--room-size", "256", "128"),
        ("serve", "--max-clients", "many", "50000"),
        ("serve", "--tick-hz", "0", "20"),
        ("serve", "--classic-allow", "10.0.0.0/40", "10.0.0.0/8"),
        ("serve", "--io", "epoll", "mmsg"),
        ("serve", "--log-format", "xml", "json"),
        ("load", "--clients", "0", "1000"),
        ("load", "--duration", "0", "10s"),
    ] {
        let output = nodestrike(&[command, flag, bad]).output().unwrap();
        let message = stderr(&output);
        assert!(
            output.status.code() == Some(2) && message.contains(flag) && message.contains(good),
            "{message}"
        );
    }
}

#[test]
fn a_core_or_an_address_that_the_host_lacks_names_its_flag() {
    for (flag, value) in [("--cores", "1023"), ("--listen", "203.0.113.1:0")] {
        let output = Setup::ANY.command(&[flag, value]).output().unwrap();
        assert!(output.status.code() == Some(1) && stderr(&output).contains(flag), "{}", stderr(&output));
    }
}

#[test]
fn variables_set_flags_a_flag_beats_its_variable_and_a_blank_one_is_unset() {
    let server = Server::start(nodestrike(&["serve", "--shards=3"]).envs([
        ("NODESTRIKE_LISTEN", "localhost:0"),
        ("NODESTRIKE_METRICS_LISTEN", "localhost:0"),
        ("NODESTRIKE_LOG_FORMAT", "JSON"),
        ("NODESTRIKE_IO", " mmsg\r"),
        ("NODESTRIKE_SHARDS", "2"),
        ("NODESTRIKE_CORES", "none"),
        ("NODESTRIKE_ROOM_SIZE", "1"),
        ("NODESTRIKE_TICK_HZ", "60Hz"),
        ("NODESTRIKE_MAX_CLIENTS", "2k"),
        ("NODESTRIKE_TIMEOUT", ""),
        ("NODESTRIKE_CLASSIC_ALLOW", "10.0.0.0/8, 127.0.0.1"),
    ]));
    assert_eq!(
        ["io", "shards", "cores"].map(|field| server.field(field).to_string()),
        ["\"mmsg\"", "3", "\"none\""]
    );
    assert_eq!([(); 2].map(|()| Client::join(server.address)).map(|client| client.id), [1, 1]);
    assert_eq!(
        (server.metric("nodestrike_tick_hertz"), server.metric("nodestrike_max_clients")),
        (60.0, 2000.0)
    );
}

#[test]
fn a_bad_variable_is_named() {
    let output = nodestrike(&["serve"]).env("NODESTRIKE_ROOM_SIZE", "300").output().unwrap();
    assert!(stderr(&output).contains("NODESTRIKE_ROOM_SIZE"), "{}", stderr(&output));
}

#[test]
fn by_default_there_is_a_shard_a_core_and_a_text_log_that_warns_of_an_open_port() {
    let log = Process::spawn(&mut nodestrike(&["serve", "--listen=0", "--metrics-listen=off"]))
        .read_until("listening");
    let shards = format!("shards={} ", std::thread::available_parallelism().unwrap());
    assert!(log.last().unwrap().contains(&shards) && log.last().unwrap().contains("metrics=off"), "{log:?}");
    assert!(log.iter().any(|line| line.contains("WARN") && line.contains("--classic-allow")), "{log:?}");
}
