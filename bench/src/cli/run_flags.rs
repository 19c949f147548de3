//! The flags of `run`, and how they override a plan.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nodestrike::internal::parse::{self, ParseError};
use nodestrike::internal::{CLIENTS, MetricsListen};

use super::godot_flags::GodotFlags;
use crate::command::CommandLine;
use crate::plan::{Backend, ClientKind, Plan, Protocol, Settings, Sockets};
use crate::runner::Placement;

const PROGRAMS: &str = "Your own programs";
const MACHINES: &str = "Machines";

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// An alias, so that clap takes the list as one value.
type Cores = Vec<usize>;

#[derive(clap::Args)]
pub struct RunFlags {
    plan: Plan,
    /// The result folder. If it holds an unfinished run, that run resumes
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Client counts, such as 1,50,1000. `capacity` climbs on from these
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', value_parser = count(CLIENTS, "1,50,1000"))]
    clients: Option<Vec<u32>>,
    /// The measured time of each round, in whole seconds, such as 30s or 8m
    #[arg(long, value_name = "TIME", value_parser = whole_seconds)]
    duration: Option<u32>,
    /// The measured time of the round that confirms a capacity [default: 30s, or --duration if that is longer]
    #[arg(long, value_name = "TIME", value_parser = whole_seconds)]
    confirm: Option<u32>,
    /// The unmeasured time between the last join and the first measured second
    #[arg(long, value_name = "TIME", value_parser = warm_up)]
    warm_up: Option<Duration>,
    /// How often each back end runs at each count. The tests need at least 2
    #[arg(long, value_name = "N", value_parser = count(1..=1000, "3"))]
    repetitions: Option<u32>,
    /// From uring, mmsg, link, floor, select, enet, godot, godot-best, godot-500fps, command-1 and enet-command
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    backends: Option<Vec<Backend>>,
    /// Run uring, mmsg and link with each of these shard counts, such as 1,2,4
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', value_parser = count(1..=1024, "1,2,4"))]
    shards: Option<Vec<u32>>,
    /// The frame rates that godot-best tries beside the default one [default: 60,250,500,1000]
    #[arg(long, value_name = "RATES", value_delimiter = ',', value_parser = count(1..=10_000, "250,500"))]
    frame_rates: Option<Vec<u32>>,
    /// Where `capacity` stops climbing [default: 50000]
    #[arg(long, value_name = "N", value_parser = count(CLIENTS, "50000"))]
    max_clients: Option<u32>,
    /// Who plays [default: godot for `paper`, otherwise bots]
    #[arg(long, value_name = "KIND", conflicts_with = "client_command")]
    client_kind: Option<ClientKind>,
    /// How bots get their addresses [default: shared on IPv4 loopback, otherwise per-client]
    #[arg(long, value_name = "MODE")]
    sockets: Option<Sockets>,
    /// Decides the order of the back ends and the game's objectives [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Where /metrics is served during the run, such as :9778. A bare port stays on loopback
    #[arg(long, value_name = "ADDRESS", default_value = "off")]
    pub metrics_listen: MetricsListen,

    /// A classic server to add as a back end, with {listen} or {host} and {port}. Repeatable
    #[arg(long, value_name = "COMMAND", help_heading = PROGRAMS)]
    server_command: Vec<CommandLine>,
    /// An ENet server to run in place of ours, with {listen} or {host} and {port}
    #[arg(long, value_name = "COMMAND", help_heading = PROGRAMS)]
    enet_server_command: Option<CommandLine>,
    /// A client to run once for each player, with {measurements}, {transport}, {server}, {host}, {port},
    /// {seed} and {player}
    #[arg(long, value_name = "COMMAND", help_heading = PROGRAMS)]
    client_command: Option<CommandLine>,

    /// Run the server through this, such as "ssh HOST" or "ip netns exec NAME"
    #[arg(long, value_name = "PREFIX", help_heading = MACHINES)]
    server_prefix: Option<CommandLine>,
    /// Run a generator through this. Repeatable; the generators share the clients
    #[arg(long, value_name = "PREFIX", help_heading = MACHINES)]
    generator_prefix: Vec<CommandLine>,
    /// The server's host, as the generators reach it [default: 127.0.0.1]
    #[arg(long, value_name = "HOST", help_heading = MACHINES)]
    server_address: Option<String>,
    /// The server's UDP port [default: a free one]
    #[arg(long, help_heading = MACHINES)]
    port: Option<u16>,
    /// The server's cores, such as 0-3 [default: the first, or one for each shard]
    #[arg(long, value_name = "CORES", value_parser = parse::cores, help_heading = MACHINES)]
    server_cores: Option<Cores>,
    /// The generators' cores [default: all that the server does not have]
    #[arg(long, value_name = "CORES", value_parser = parse::cores, help_heading = MACHINES)]
    generator_cores: Option<Cores>,
    /// Where nodestrike-bench is on every machine [default: where it is here]
    #[arg(long, value_name = "PATH", help_heading = MACHINES)]
    agent: Option<String>,

    #[command(flatten)]
    godot: GodotFlags,
}

pub fn count(
    range: RangeInclusive<u32>,
    example: &'static str,
) -> impl Fn(&str) -> Result<u32, ParseError> + Clone {
    move |text| match text.trim().as_bytes() {
        // The list has been split at its commas, which would turn 2,048 into 2 and 48.
        [b'0', b'0'..=b'9', ..] => {
            Err(ParseError::new("a comma separates counts, so write thousands without one", example))
        }
        _ => parse::count(text, range.clone(), example),
    }
}

fn warm_up(text: &str) -> Result<Duration, ParseError> {
    parse::seconds(text, Duration::ZERO..=DAY, "2s")
}

pub fn whole_seconds(text: &str) -> Result<u32, ParseError> {
    let duration = parse::seconds(text, Duration::from_secs(1)..=DAY, "30s")?;
    match duration.subsec_nanos() {
        0 => Ok(duration.as_secs() as u32),
        _ => Err(ParseError::new("a round lasts whole seconds", "30s")),
    }
}

fn ascending<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().collect()
}

impl RunFlags {
    pub fn placement(&self) -> Result<Placement> {
        let is_local = |index| self.generator_prefix.get(index) == self.server_prefix.as_ref();
        let (server_address, dialled_port) = match &self.server_address {
            Some(text) => {
                let address = parse::listen_address(text, 0).context("--server-address")?;
                ensure!(!address.ip().is_unspecified(), "--server-address needs a host, such as 10.0.0.2");
                (address.ip(), address.port())
            }
            None => {
                ensure!(
                    (0..self.generator_prefix.len().max(1)).all(is_local),
                    "the generators run apart from the server; pass --server-address with the host to dial"
                );
                (Ipv4Addr::LOCALHOST.into(), 0)
            }
        };
        let agent = match &self.agent {
            Some(agent) => agent.clone(),
            None => std::env::current_exe()
                .context("cannot find this program; pass --agent")?
                .display()
                .to_string(),
        };
        Ok(Placement {
            agent,
            server_prefix: self.server_prefix.clone(),
            generator_prefixes: self.generator_prefix.clone(),
            server_address,
            port: self.port.unwrap_or(dialled_port),
            server_cores: self.server_cores.clone(),
            generator_cores: self.generator_cores.clone(),
            godot: self.godot.options(),
        })
    }

    pub fn settings(&self, placement: &Placement) -> Result<Settings> {
        let plan = self.plan.settings();
        let can_share = matches!(placement.server_address, IpAddr::V4(address) if address.is_loopback());
        let client_kind = self.client_command.as_ref().map(|_| ClientKind::Command).or(self.client_kind);
        let duration_s = self.duration.unwrap_or(plan.duration_s);
        let settings = Settings {
            plan: self.plan,
            backends: self.backends(plan.backends),
            clients: ascending(self.clients.clone().unwrap_or(plan.clients)),
            client_kind: client_kind.unwrap_or(plan.client_kind),
            sockets: self.sockets.unwrap_or(if can_share { Sockets::Shared } else { Sockets::PerClient }),
            duration_s,
            confirm_s: plan.confirm_s.map(|usual| self.confirm.unwrap_or(usual.max(duration_s))),
            warm_up_ms: self.warm_up.map_or(plan.warm_up_ms, |time| time.as_millis() as u64),
            repetitions: self.repetitions.unwrap_or(plan.repetitions),
            frame_rates: ascending(self.frame_rates.clone().unwrap_or(plan.frame_rates)),
            max_clients: self.max_clients.unwrap_or(plan.max_clients),
            seed: self.seed.unwrap_or(plan.seed),
            server_commands: self.server_command.clone(),
            enet_server_command: self.enet_server_command.clone(),
            client_command: self.client_command.clone(),
        };
        self.check(settings)
    }

    /// The user's own servers always run. An ENet one takes the place of the plan's Godot servers.
    fn backends(&self, mut planned: Vec<Backend>) -> Vec<Backend> {
        planned.retain(|backend| !backend.is_godot() || self.enet_server_command.is_none());
        let mut backends = self.backends.clone().unwrap_or(planned);
        backends.extend((1..=self.server_command.len() as u32).map(Backend::Command));
        backends.extend(self.enet_server_command.as_ref().map(|_| Backend::EnetCommand));
        ascending(backends.into_iter().flat_map(|backend| match &self.shards {
            Some(counts) => counts.iter().map(|&shards| backend.with_shards(shards)).collect(),
            None => vec![backend],
        }))
    }

    fn check(&self, settings: Settings) -> Result<Settings> {
        for &backend in &settings.backends {
            ensure!(
                settings.client_kind != ClientKind::Godot
                    || matches!(backend.protocol(), Protocol::Classic | Protocol::GodotEnet),
                "the Godot client cannot play on {backend}; pass --client-kind bots"
            );
            let flag = match backend {
                Backend::Command(_) => "--server-command",
                Backend::EnetCommand => "--enet-server-command",
                _ => continue,
            };
            let command =
                settings.command_of(backend).with_context(|| format!("{backend} needs a {flag}"))?;
            ensure!(
                command.mentions("port") || command.mentions("listen") || self.port.is_some(),
                "{flag} must say where to listen: put {{port}} or {{listen}} in it, \
                 or pass its fixed port as --port"
            );
        }
        ensure!(
            settings.client_command.as_ref().is_none_or(|command| command.mentions("measurements")),
            "--client-command must say where to write: put {{measurements}} in it, for the path of its CSV"
        );
        ensure!(
            settings.plan != Plan::Capacity
                || settings.clients.iter().all(|&count| count <= settings.max_clients),
            "the search would start above --max-clients; pass a lower --clients"
        );
        ensure!(
            settings.plan == Plan::Capacity || self.confirm.is_none(),
            "--confirm is only for the capacity plan"
        );
        Ok(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_that_a_list_would_split_are_refused() {
        let counts = |list: &str| list.split(',').map(count(CLIENTS, "1")).collect::<Result<Vec<_>, _>>();
        assert_eq!(counts("2,48,2048"), Ok(vec![2, 48, 2048]));
        assert!(counts("2,048").unwrap_err().to_string().contains("comma"));
    }
}
