//! The job of generating load with real client programs, which write their measurements to files.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, thread};

use anyhow::{Context, Result};
use nix::unistd::Pid;
use nodestrike::load::Sample;

use super::machine::pin_to_cores;
use super::messages::{GeneratorJob, Reply};
use super::meter::Meter;
use super::process_group::ProcessGroup;
use super::{Runner, preview, reply};
use crate::client_csv::{self, Event, FLUSH_WAIT, Row};
use crate::command::fill;

/// Programs that start together on few cores all become ready late.
const JOIN_TIME: Duration = Duration::from_secs(15);
const JOIN_TIME_PER_CLIENT: Duration = Duration::from_secs(1);

struct Client {
    name: String,
    measurements: PathBuf,
}

impl Client {
    fn rows(&self) -> Result<Vec<Row>> {
        let rows = match fs::read(&self.measurements) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            bytes => client_csv::parse(&bytes?),
        };
        rows.with_context(|| format!("the measurements of {} cannot be read", self.name))
    }
}

pub fn play(runner: &Runner, job: &GeneratorJob, command: &[String]) -> Result<()> {
    let folder = super::temporary_folder()?;
    let mut group = ProcessGroup::new()?;
    let mut clients = Vec::new();
    for player in job.first_player..job.first_player + job.clients {
        let client = Client {
            name: format!("client {player}"),
            measurements: folder.path().join(format!("{player}.csv")),
        };
        let values = [
            ("transport", job.protocol.transport().into()),
            ("server", job.server.to_string()),
            ("host", job.server.ip().to_string()),
            ("port", job.server.port().to_string()),
            ("seed", job.seed.to_string()),
            ("player", player.to_string()),
            ("measurements", client.measurements.display().to_string()),
        ];
        group.spawn(&client.name, &fill(command, &values))?;
        clients.push(client);
    }

    let mut joining: Vec<&Client> = clients.iter().collect();
    runner.await_joins(job, JOIN_TIME + JOIN_TIME_PER_CLIENT * job.clients, || {
        group.check()?;
        for client in std::mem::take(&mut joining) {
            if !client.rows()?.iter().any(|row| row.event == Event::Joined) {
                joining.push(client);
            }
        }
        Ok(job.clients - joining.len() as u32)
    })?;
    // Starting an engine costs far more than running it, so until now the clients had every core.
    pin_to_cores(&[group.processes(), vec![Pid::this()]].concat(), &job.cores)?;
    reply(Reply::Joined)?;

    let window = runner.await_window(|| group.check())?;
    let start = SystemTime::now() + window.start.saturating_duration_since(Instant::now());
    let start_unix_ms = start.duration_since(SystemTime::UNIX_EPOCH)?.as_secs_f64() * 1000.0;
    thread::scope(|scope| -> Result<()> {
        let (_playing, until_done) = mpsc::channel();
        if job.is_watched {
            let files = clients.iter().map(|client| client.measurements.as_path()).collect();
            // If previews fail, the samples below take their place.
            scope.spawn(move || preview::follow(files, window, start_unix_ms, until_done));
        }
        runner.report_usage(window, Meter::new(group.processes()), || group.check())?;
        runner.pause(FLUSH_WAIT)?;
        drop(group);
        Ok(())
    })?;

    let mut seconds = vec![Sample::default(); window.seconds as usize];
    for client in &clients {
        client_csv::add_client(&client.rows()?, start_unix_ms, &mut seconds);
    }
    seconds.into_iter().try_for_each(|second| reply(Reply::Sample(second.into())))
}
