//! A developer's own server, with flags, metrics and bots. Each test runs itself again, in a process where it is that program.

use std::io::Write;
use std::process::{Command, ExitCode, Output};

use nodestrike::cli::{self, Program, clap};
use nodestrike::games::nodes::Nodes;
use nodestrike::link::{Context, Delivery, Games, Join, MemberId, Message, Reason, Room};
use nodestrike::load::{self, Bot, WorldBot};
use nodestrike::metrics::{counter, gauge, histogram};
use serde_json::Value;

use crate::support::{Server, stderr, wait_until};

const LOOPBACK: &str = "--listen=127.0.0.1:0 --metrics-listen=0 --log-format=json --shards=1";

#[derive(clap::Args)]
struct Flags {
    #[arg(long, env = "PASS", default_value = "sesame")]
    password: String,
}

struct Vault(String);

impl Room for Vault {
    fn join(&mut self, _: &mut Context, _: MemberId, payload: &[u8]) -> Result<(), Reason> {
        if payload != self.0.as_bytes() {
            return Err(Reason::WrongPassword);
        }
        counter!("vault_joins_total", "password" => self.0.clone()).increment(1);
        gauge!("vault_members").increment(1.0);
        histogram!("vault_payload_bytes").record(payload.len() as f64);
        Ok(())
    }

    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}

    fn tick(&mut self, room: &mut Context) {
        room.broadcast(0, Delivery::Unreliable, b"gold").unwrap();
    }
}

struct Thief;

impl Bot for Thief {
    fn join(&self, room: &str) -> Join {
        Join::or_create("vault", "1", room).payload("sesame")
    }

    fn turn(&mut self, _: &mut load::Context) {}

    fn receive(&mut self, context: &mut load::Context) {
        while let Some(event) = context.client().next_event() {
            if matches!(event, nodestrike::link::Event::Message(_)) {
                context.count_update(1);
            }
        }
    }
}

fn vault(line: &str) -> Command {
    const ARGUMENTS: &str = "OWN_SERVER_ARGUMENTS";
    if let Ok(line) = std::env::var(ARGUMENTS) {
        let program = Program::with_flags(|Flags { password }| match password.len() {
            ..3 => Err("that password is too short".into()),
            _ => Ok(nodestrike::world::add_game(Games::new(), || Nodes)?
                .with("vault", "1", move |_| Vault(password.clone()))),
        })
        .histogram_buckets("vault_payload_bytes", &[8.0, 4.0])
        .bots("thieves", 2, |_| Thief)
        .bots("walkers", 2, |bot| WorldBot::<Nodes>::new(bot.seed, bot.player, None).with_payload([0; 1025]));
        let code = cli::run_with_arguments(program, line.split(' ').map(Into::into).collect());
        std::process::exit((code != ExitCode::SUCCESS).into());
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command.env_clear().env(ARGUMENTS, format!("vault {line}"));
    command
}

fn load(flags: &str) -> Output {
    vault(&format!("load --clients=4 --duration=300ms --json {flags}")).output().unwrap()
}

#[track_caller]
fn assert_bots_played(output: &Output) {
    assert!(output.status.success(), "{}", stderr(output));
    let text = String::from_utf8_lossy(&output.stdout);
    let report: Value = serde_json::from_str(&text[text.find('{').unwrap()..]).unwrap();
    assert_eq!((&report["game"], &report["joined"]), (&"thieves".into(), &4.into()), "{report}");
}

fn enter(server: &Server, password: &str) -> nodestrike::client::Client {
    server.admit(Thief.join("hall").payload(password))
}

#[test]
fn its_flag_reaches_its_rooms_and_its_bots_show_in_its_metrics() {
    let server = Server::start(vault(&format!("{LOOPBACK} --ships-drones=3")).env("PASS", "mellon"));
    assert!(server.warned("--ships-drones is for a built-in game") && !server.warned("classic"));
    assert_bots_played(&load(&format!("{} --join-payload=mellon", server.address)));
    assert_eq!(server.series("vault_joins_total", r#"password="mellon""#), [4.0]);
    assert_eq!(server.metric("vault_members"), 4.0);
    assert_eq!(server.series("vault_payload_bytes_bucket", ""), [0.0, 4.0, 4.0]);
    assert_eq!(server.metric("nodestrike_game_metrics_refused_total"), 0.0);
}

#[test]
fn load_starts_the_programs_own_games_with_their_flags() {
    assert_bots_played(&load("--seed=2"));
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(b"mellon").unwrap();
    let file = file.path().display();
    assert_bots_played(&load(&format!("--join-payload-file={file} -- --password=mellon")));
}

#[test]
fn mistakes_are_named() {
    for (line, cause) in [
        (format!("{LOOPBACK} --password=x"), "that password is too short"),
        ("load -- --pasword=x".into(), "--password"),
        ("load 127.0.0.1:1 -- --password=mellon".into(), "cannot be used with"),
        ("load --protocol=classic".into(), "link, websocket"),
        ("load --game=ships".into(), "thieves, walkers"),
        ("load --game=Walkers".into(), "1,024 bytes"),
        ("load --join-payload-file=/dev/zero".into(), "1,024 bytes"),
    ] {
        let output = vault(&line).output().unwrap();
        assert!(!output.status.success() && stderr(&output).contains(cause), "{line}: {}", stderr(&output));
    }
}

#[test]
fn its_metrics_carry_on_through_a_take_over() {
    let mut old = Server::start(&mut vault(LOOPBACK));
    let mut member = enter(&old, "sesame");
    let new = Server::start(&mut vault(&format!("{LOOPBACK} --take-over --listen={}", old.address)));
    wait_until("the new process shows the old one's", || new.get("/metrics").1.contains("vault_members 1"));
    member.hang_up();
    member.poll();
    old.process.wait();
    let _member = enter(&new, "sesame");
    wait_until("the old one's gauge has gone", || new.metric("vault_members") == 1.0);
    assert_eq!((new.metric("vault_joins_total"), new.metric("vault_payload_bytes_sum")), (2.0, 12.0));
}
