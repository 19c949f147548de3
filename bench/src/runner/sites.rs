//! Where the server and the generators run, and on which cores.

use std::net::IpAddr;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::agents::Agents;
use crate::agent::godot::GodotServer;
use crate::agent::messages::{Description, GodotOptions, Order, Reply};
use crate::command::CommandLine;
use crate::plan::{ClientKind, Settings};
use crate::results::Location;

/// It includes exporting the Godot server.
const DESCRIBE_PATIENCE: Duration = Duration::from_secs(180);

/// The flags that say where things run. Unlike settings, they may change when a run resumes.
#[derive(Debug)]
pub struct Placement {
    /// The path of this program on every machine.
    pub agent: String,
    pub server_prefix: Option<CommandLine>,
    /// With none, there is one local generator.
    pub generator_prefixes: Vec<CommandLine>,
    pub server_address: IpAddr,
    /// 0 picks a free one for each round.
    pub port: u16,
    pub server_cores: Option<Vec<usize>>,
    pub generator_cores: Option<Vec<usize>>,
    pub godot: GodotOptions,
}

impl Placement {
    /// The server's, and then each generator's.
    pub fn prefixes(&self) -> Vec<Option<&CommandLine>> {
        let generators =
            (0..self.generator_prefixes.len().max(1)).map(|index| self.generator_prefixes.get(index));
        [self.server_prefix.as_ref()].into_iter().chain(generators).collect()
    }
}

/// A place for one agent.
pub struct Site {
    pub location: Location,
    pub description: Description,
}

pub struct Sites {
    pub placement: Placement,
    pub server: Site,
    pub generators: Vec<Site>,
}

impl Sites {
    /// Asks every machine what it is, and shares out the cores.
    pub fn survey(placement: Placement, settings: &Settings, interrupted: &AtomicBool) -> Result<Self> {
        let mut descriptions = describe(&placement, settings, interrupted)?;
        let server = descriptions.remove(0);
        let is_beside_server = |other: &Description| other.boot_id == server.boot_id;
        let shards = settings.most_shards();
        let server_cores = match &placement.server_cores {
            Some(cores) => checked(cores, &server, "--server-cores")?,
            None if descriptions.iter().any(is_beside_server) => {
                let spare = without(&server.cores, placement.generator_cores.as_deref().unwrap_or_default());
                let most = if placement.generator_cores.is_some() { spare.len() } else { spare.len() - 1 };
                spare.into_iter().take(most.clamp(1, shards as usize)).collect()
            }
            None => server.cores.iter().copied().take(shards as usize).collect(),
        };

        let prefixes = placement.prefixes();
        let mut generators = Vec::new();
        for (description, prefix) in descriptions.into_iter().zip(&prefixes[1..]) {
            let cores = match &placement.generator_cores {
                Some(cores) => checked(cores, &description, "--generator-cores")?,
                None if is_beside_server(&description) => without(&description.cores, &server_cores),
                None => description.cores.clone(),
            };
            generators.push(Site::new(*prefix, cores, is_beside_server(&description), description));
        }
        let server = Site::new(prefixes[0], server_cores, true, server);
        Ok(Self { placement, server, generators })
    }

    pub fn all(&self) -> impl Iterator<Item = &Site> {
        [&self.server].into_iter().chain(&self.generators)
    }
}

impl Site {
    fn new(
        prefix: Option<&CommandLine>,
        cores: Vec<usize>,
        is_beside_server: bool,
        description: Description,
    ) -> Self {
        let prefix = prefix.map(CommandLine::to_string);
        Self {
            location: Location { prefix, cores, is_beside_server, machine: description.machine.clone() },
            description,
        }
    }

    /// The command that runs the Godot project here, or why there is none.
    pub fn godot(&self) -> Result<Vec<String>> {
        self.found(&self.description.godot).cloned()
    }

    pub fn godot_server(&self) -> Result<&GodotServer> {
        self.found(&self.description.godot_server)
    }

    fn found<'a, T>(&self, outcome: &'a Result<T, String>) -> Result<&'a T> {
        match (outcome, &self.location.prefix) {
            (Ok(found), _) => Ok(found),
            (Err(cause), Some(prefix)) => bail!("through `{prefix}`: {cause}"),
            (Err(cause), None) => bail!("{cause}"),
        }
    }
}

fn describe(
    placement: &Placement,
    settings: &Settings,
    interrupted: &AtomicBool,
) -> Result<Vec<Description>> {
    let needs_godot = settings.client_kind == ClientKind::Godot || settings.has_godot_server();
    let prefixes = placement.prefixes();
    let mut agents = Agents::start(&placement.agent, &prefixes, interrupted)?;
    let deadline = Instant::now() + DESCRIBE_PATIENCE;
    let describe = |agent| {
        let godot = needs_godot.then(|| placement.godot.clone());
        agents.order(
            agent,
            &Order::Describe { godot, serves_godot: agent == 0 && settings.has_godot_server() },
        );
        match agents.reply(deadline, "a machine to describe itself")? {
            (_, Reply::Described(description)) => Ok(*description),
            (_, other) => bail!("an agent said {other:?} in place of its description"),
        }
    };
    (0..prefixes.len()).map(describe).collect()
}

fn checked(cores: &[usize], description: &Description, flag: &str) -> Result<Vec<usize>> {
    match cores.iter().find(|core| !description.cores.contains(core)) {
        Some(core) => bail!("{flag} names core {core}; choose among {:?}", description.cores),
        None => Ok(cores.to_vec()),
    }
}

/// `all` less `taken`, or `all` again if that leaves none.
fn without(all: &[usize], taken: &[usize]) -> Vec<usize> {
    let free: Vec<usize> = all.iter().copied().filter(|core| !taken.contains(core)).collect();
    if free.is_empty() { all.to_vec() } else { free }
}
