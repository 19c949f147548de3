//! Flags and variables.

use std::io::BufRead;

use nix::sys::signal::Signal;

use crate::support::{Client, Process, Server, Setup, nodestrike, stderr, wait_until};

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
fn a_core_or_an_address_that_the_machine_lacks_names_its_flag() {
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
fn by_default_there_is_a_shard_a_core_and_a_text_log_that_warns_of_an_open_port_only_if_it_is() {
    let log = Process::spawn(&mut nodestrike(&["serve", "--listen=0", "--metrics-listen=off"]))
        .read_until("listening");
    let shards = format!("shards={} ", std::thread::available_parallelism().unwrap());
    assert!(log.last().unwrap().contains(&shards) && log.last().unwrap().contains("metrics=off"), "{log:?}");
    assert!(!log.iter().any(|line| line.contains("--classic-allow")), "{log:?}");
    assert!(Setup::ANY.start(&["--listen=0", "--classic-allow=all"]).warned("--classic-allow"));
}

type Variables<'a> = &'a [(&'a str, &'a str)];

/// Whether the server starts with the classic protocol on, or else what it says as it refuses to start.
fn attempt(flags: &[&str], variables: Variables) -> Result<bool, String> {
    let mut process = Process::spawn(Setup::ANY.command(flags).envs(variables.iter().copied()));
    let mut log = String::new();
    while process.stderr.read_line(&mut log).unwrap() > 0 {
        if log.contains("\"listening\"") {
            return Ok(log.contains("\"classic\":true"));
        }
    }
    assert!(!process.wait().success(), "{log}");
    Err(log)
}

#[test]
fn the_classic_switches_mean_what_they_say_in_every_combination() {
    let on = Some(true);
    let off = Some(false);
    let refused = None;
    for (classic, no_classic, meant) in [
        (None, None, on),
        (None, Some("false"), on),
        (None, Some("true"), off),
        (Some("true"), None, on),
        (Some("true"), Some("false"), on),
        (Some("true"), Some("true"), refused),
        (Some("false"), None, off),
        (Some("false"), Some("true"), off),
        (Some("false"), Some("false"), refused),
        (Some(""), None, refused),
        (Some(""), Some("true"), off),
    ] {
        let both = [("NODESTRIKE_CLASSIC", classic), ("NODESTRIKE_NO_CLASSIC", no_classic)];
        let variables: Vec<_> = both.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let outcome = attempt(&[], &variables);
        assert_eq!(outcome.clone().ok(), meant, "{variables:?}");
        assert!(outcome.err().is_none_or(|log| log.contains("NODESTRIKE_CLASSIC")), "{variables:?}");
        assert_eq!(attempt(&["--classic"], &variables), Ok(true), "{variables:?}");
        assert_eq!(attempt(&["--no-classic"], &variables), Ok(false), "{variables:?}");
    }
    assert!(attempt(&["--classic", "--no-classic"], &[]).unwrap_err().contains("drop one"));
}

#[test]
fn a_misspelt_variable_or_a_blank_key_file_stops_the_start_and_is_named() {
    for (name, value, said) in [
        ("NODESTRIKE_TOKEN_KEYFILE", "token.key", "did you mean NODESTRIKE_TOKEN_KEY_FILE?"),
        ("NODESTRIKE_TOKEN_KEY_FILE", "", "is blank"),
        ("NODESTRIKE_TOKEN_KEY_FILE", " \r", "is blank"),
        ("NODESTRIKE_KEY_FILE", "", "is blank"),
        ("NODESTRIKE_RELAY_BANDWIDTH", "0,5MB/s", "a fraction takes a point"),
    ] {
        let log = attempt(&[], &[(name, value)]).unwrap_err();
        assert!(log.contains(name) && log.contains(said), "{log}");
    }
}

#[test]
fn the_variables_of_a_kubernetes_service_do_not_stop_the_server() {
    let service = [("NODESTRIKE_PORT", "udp://10.0.0.9:7777"), ("NODESTRIKE_SERVICE_HOST", "10.0.0.9")];
    assert_eq!(attempt(&[], &service), Ok(true));
}

#[test]
fn refused_classic_senders_earn_one_log_line_that_names_the_flag() {
    for (flag, advice) in
        [("--classic-allow=192.0.2.0/24", "add it to --classic-allow"), ("--no-classic", "pass --classic")]
    {
        let mut server = Setup::ANY.start(&[flag]);
        (0..20).for_each(|_| Client::new(server.address).send(&[1]));
        wait_until("the JOINs are dropped", || server.dropped("not_allowed") == 20.0);
        server.process.signal(Signal::SIGTERM);
        let log = server.process.read_until("stopped");
        let lines: Vec<_> = log.iter().filter(|line| line.contains("classic")).collect();
        assert!(lines.len() == 1 && lines[0].contains(advice), "{log:?}");
    }
}
