//! What a result folder holds. These types are the file format: a change that an existing folder
//! would not survive needs a new [`VERSION`] and a reader for the old one.

mod measure;
mod store;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use measure::{Figures, Measure};
pub use store::{Saved, Store, Versioned, replace_file};

use crate::plan::{Backend, Settings, capacity};

pub const VERSION: u32 = 1;

/// `run.json`: what was asked for, and where it ran.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    /// In RFC 3339, UTC.
    pub started: String,
    pub settings: Settings,
    pub server: Location,
    pub generators: Vec<Location>,
    /// The reason for each back end that could not run.
    pub not_run: BTreeMap<Backend, String>,
}

impl Run {
    pub fn can_run(&self, backend: Backend) -> bool {
        let no_godot = backend.is_godot() && self.not_run.contains_key(&Backend::GodotBest);
        !no_godot && !self.not_run.contains_key(&backend)
    }

    /// The build of the Godot server, if one ran. A run that does not say is from when all used the editor.
    pub fn godot_build(&self) -> Option<GodotBuild> {
        let has_run =
            self.settings.backends.iter().any(|&backend| backend.is_godot() && self.can_run(backend));
        self.server.machine.godot_build.or(has_run.then_some(GodotBuild::Editor))
    }

    /// What in its setup makes the figures mean less.
    pub fn caveats(&self) -> Vec<String> {
        let not_run =
            self.not_run.iter().map(|(backend, cause)| format!("{} was not run: {cause}.", backend.title()));
        let mut caveats: Vec<String> = not_run.collect();
        if self.generators.iter().chain([&self.server]).any(|location| !location.machine.optimized) {
            caveats.push("This is a debug build, so its figures say little. Build with --release.".into());
        }
        caveats.extend(self.godot_build().and_then(GodotBuild::caveat).map(String::from));
        if let Some(seconds) = self.settings.confirm_s.filter(|&seconds| seconds < capacity::CONFIRM_S) {
            caveats.push(format!("Each capacity is confirmed over only {seconds} s."));
        }
        let shares_a_core =
            |generator: &Location| generator.cores.iter().any(|core| self.server.cores.contains(core));
        if self.generators.iter().any(|generator| generator.is_beside_server && shares_a_core(generator)) {
            caveats.push("The server and a generator share a core, so each slows the other.".into());
        }
        let shards = self.settings.most_shards();
        if shards as usize > self.server.cores.len() {
            caveats.push(format!(
                "The server has fewer cores ({}) than shards ({shards}).",
                self.server.cores.len()
            ));
        }
        caveats
    }
}

/// Where a server or a generator ran.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub prefix: Option<String>,
    /// The cores that it was held to.
    pub cores: Vec<usize>,
    /// True on the server's machine.
    pub is_beside_server: bool,
    pub machine: Machine,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub name: String,
    pub cpu: String,
    pub memory_mb: u64,
    pub os: String,
    pub kernel: String,
    pub nodestrike_version: String,
    /// False for a debug build, whose figures mean little.
    pub optimized: bool,
    pub godot_version: Option<String>,
    /// Only where a Godot server ran. See [`Run::godot_build`].
    pub godot_build: Option<GodotBuild>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GodotBuild {
    Editor,
    /// With a release template.
    Exported,
}

impl GodotBuild {
    pub fn title(self) -> &'static str {
        match self {
            Self::Editor => "editor build",
            Self::Exported => "exported release build",
        }
    }

    pub fn caveat(self) -> Option<&'static str> {
        (self == Self::Editor).then_some(
            "The Godot server is an editor build, which takes more CPU and memory than a game's exported one. \
             To measure that, install Godot's export templates, or pass --godot-template.",
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RoundId {
    pub backend: Backend,
    pub clients: u32,
    /// Counted from 1, or [`RoundId::TRIAL`] or [`RoundId::CONFIRMATION`].
    pub repetition: u32,
}

impl RoundId {
    /// Marks a round that only chooses Godot's frame rate. It enters no statistic, because the winner
    /// of a trial is in part its luckiest.
    pub const TRIAL: u32 = 0;

    /// Marks the long round that confirms a capacity. No run has so many repetitions.
    pub const CONFIRMATION: u32 = 9999;

    pub fn is_confirmation(self) -> bool {
        self.repetition == Self::CONFIRMATION
    }

    pub fn is_trial(self) -> bool {
        self.repetition == Self::TRIAL
    }
}

impl fmt::Display for RoundId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}, ", self.backend, crate::words::clients(self.clients))?;
        match self.repetition {
            Self::TRIAL => write!(f, "trial"),
            Self::CONFIRMATION => write!(f, "confirmation"),
            repetition => write!(f, "repetition {repetition}"),
        }
    }
}

/// A file in `steps/`: one fresh server under one count of clients.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RoundResult {
    #[serde(flatten)]
    pub id: RoundId,
    /// In RFC 3339, UTC.
    pub finished: String,
    /// Why the round has no figures. A resumed run measures it again.
    pub failure: Option<String>,
    pub generator_saturated: bool,
    pub figures: Figures,
    pub seconds: Vec<Figures>,
}

impl RoundResult {
    /// A round that has just finished, with no figures yet.
    pub fn new(id: RoundId) -> Self {
        Self {
            id,
            finished: now(),
            failure: None,
            generator_saturated: false,
            figures: Default::default(),
            seconds: Default::default(),
        }
    }

    pub fn figure(&self, measure: Measure) -> Option<f64> {
        self.figures.get(&measure).copied()
    }
}

pub fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}

#[cfg(test)]
impl RoundResult {
    /// A round in which every client got every TICK.
    pub fn healthy(backend: Backend, clients: u32, repetition: u32) -> Self {
        Self::new(RoundId { backend, clients, repetition })
            .with(Measure::Responding, 100.0)
            .with(Measure::TickRate, 20.0)
            .with(Measure::Throughput, 20.0 * f64::from(clients))
            .with(Measure::Loss, 0.0)
            .with(Measure::RttP50, 1.0)
    }

    pub fn with(mut self, measure: Measure, value: f64) -> Self {
        self.figures.insert(measure, value);
        self
    }
}
