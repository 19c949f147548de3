//! How late rooms' ticks are while the operator's commands run: `cargo bench --bench operator [-- ROOMS]`.
//!
//! One shard has 20,000 rooms that tick once a second. Spells with no command take turns with spells of commands
//! that follow each other with no pause. Every tick's lateness is read from the server's own metrics.

#[cfg(unix)]
fn main() {
    unix::main();
}

#[cfg(not(unix))]
fn main() {
    eprintln!("the operator's commands need a Unix socket");
}

#[cfg(unix)]
mod unix {
    use std::path::Path;
    use std::process::{Command, Stdio};
    use std::time::{Duration, Instant};

    use nodestrike::client::Client;
    use nodestrike::internal::Scrape;
    use nodestrike::link::{Context, Games, Join, MemberId, Message, Room};
    use nodestrike::server::{AdminSocket, Server, Settings};

    const SPELL: Duration = Duration::from_secs(3);
    const ROUNDS: usize = 4;

    /// Each of these walks over every room.
    const COMMANDS: [&str; 5] =
        ["status", "rooms --sort cost", "room 7", "ban 203.0.113.9", "unban 203.0.113.9"];

    struct Idle;

    impl Room for Idle {
        fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}
    }

    /// Each bucket's upper bound in seconds, and how many ticks were at most that late.
    type Buckets = Vec<(f64, f64)>;

    pub fn main() {
        let rooms = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(20_000);
        let folder = tempfile::tempdir().unwrap();
        let server = start(folder.path());
        open_rooms(&server, rooms);
        let mut sums = [Buckets::new(), Buckets::new()];
        let mut times = COMMANDS.map(|_| Vec::new());
        for is_busy in [false, true].repeat(ROUNDS) {
            let before = lateness(&server);
            let end = Instant::now() + SPELL;
            while is_busy && Instant::now() < end {
                for (command, times) in COMMANDS.iter().zip(&mut times) {
                    times.push(run(command, folder.path()));
                }
            }
            std::thread::sleep(end - Instant::now());
            let sum = &mut sums[usize::from(is_busy)];
            sum.resize(before.len(), (0.0, 0.0));
            for ((sum, before), after) in sum.iter_mut().zip(before).zip(lateness(&server)) {
                *sum = (after.0, sum.1 + after.1 - before.1);
            }
        }
        println!("{rooms} rooms. Ticks were at most this late, in ms, as the metric's buckets have it");
        println!("              ticks      p50      p99    p99.9  over 5 ms");
        for (name, buckets) in ["no command", "commands"].iter().zip(&sums) {
            let ticks = buckets.last().unwrap().1;
            let [p50, p99, p999] = [0.5, 0.99, 0.999]
                .map(|part| 1000.0 * buckets.iter().find(|bucket| bucket.1 >= part * ticks).unwrap().0);
            let over_5_ms = 1.0 - buckets.iter().find(|bucket| bucket.0 >= 0.005).unwrap().1 / ticks;
            println!("{name:<10} {ticks:>8} {p50:>8.2} {p99:>8.2} {p999:>8.2} {:>9.2}%", 100.0 * over_5_ms);
        }
        for (command, times) in COMMANDS.iter().zip(&mut times) {
            times.sort();
            println!("{command:<18} took {:.0?}, the median of {}", times[times.len() / 2], times.len());
        }
    }

    fn start(folder: &Path) -> Server {
        let mut settings = Settings::default();
        settings.listen = "127.0.0.1:0".parse().unwrap();
        settings.metrics_listen = Some(settings.listen);
        (settings.shards, settings.classic) = (Some(1), false);
        settings.admin_socket = AdminSocket::At(folder.into());
        settings.state_dir = Some(folder.into());
        settings.link.games = Games::new().with("idle", "1", |room| {
            room.set_tick_rate(1);
            room.set_empty_timeout(Duration::from_secs(3600));
            Idle
        });
        Server::start(settings).unwrap()
    }

    /// Each outlives its creator, so that no client takes the time that is being measured.
    fn open_rooms(server: &Server, rooms: usize) {
        let address = server.address().to_string();
        for names in (0..rooms).collect::<Vec<_>>().chunks(100) {
            let connect = |name: &usize| {
                Client::connect(&address, Join::create("idle", "1", &name.to_string())).unwrap()
            };
            let mut clients: Vec<Client> = names.iter().map(connect).collect();
            while !clients.is_empty() {
                clients.retain_mut(|client| {
                    client.poll();
                    assert_eq!(client.close_reason(), None);
                    let has_joined = client.member().is_some();
                    if has_joined {
                        client.hang_up();
                        client.poll();
                    }
                    !has_joined
                });
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }

    fn run(command: &str, folder: &Path) -> Duration {
        let mut program = Command::new(env!("CARGO_BIN_EXE_nodestrike-bench"));
        let started = Instant::now();
        program
            .arg("nodestrike")
            .args(command.split(' '))
            .arg("--admin-socket")
            .arg(folder)
            .stdout(Stdio::null());
        assert!(program.status().unwrap().success(), "{command}");
        started.elapsed()
    }

    fn lateness(server: &Server) -> Buckets {
        let page = Scrape::fetch(server.metrics_address().unwrap()).unwrap();
        let buckets = page.all().filter(|series| series.name == "nodestrike_tick_lateness_seconds_bucket");
        buckets
            .filter_map(|series| {
                Some((series.label_pairs().find(|it| it.0 == "le")?.1.parse().ok()?, series.value))
            })
            .collect()
    }
}
