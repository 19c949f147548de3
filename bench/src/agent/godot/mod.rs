//! Finds Godot on this machine, and makes the Godot ENet server ready to run.

mod export;
mod template;

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::export::Export;
use super::messages::GodotOptions;
use crate::results::GodotBuild;

const SERVER_SCENE: &str = "res://demos/grid/server/enet_server.tscn";

pub struct Editor {
    program: String,
    project: String,
    pub version: String,
}

/// The Godot ENet server, in one of its builds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum GodotServer {
    /// With the command that runs the project.
    InEditor(Vec<String>),
    Exported(Export),
}

impl Editor {
    pub fn find(options: &GodotOptions) -> Result<Self> {
        let (program, version) = match named(&options.program, "GODOT") {
            Some(program) => {
                let version = version_of(&program).context("correct --godot or $GODOT")?;
                (program, version)
            }
            None => ["godot", "godot4"]
                .into_iter()
                .find_map(|program| Some((program.to_owned(), version_of(program).ok()?)))
                .context("Godot 4 is not on PATH; install it, or set $GODOT to its path")?,
        };
        let project = options.project.clone();
        ensure!(
            Path::new(&project).join("project.godot").exists(),
            "{project} holds no Godot project; pass --godot-project"
        );
        Ok(Self { program, project, version })
    }

    /// The command that runs the project headless.
    pub fn command(&self) -> Vec<String> {
        vec![self.program.clone(), "--headless".into(), "--path".into(), self.project.clone()]
    }

    /// Exports the server, unless the options ask for the editor or there is no template to export it with.
    pub fn server(&self, options: &GodotOptions) -> Result<GodotServer> {
        let template =
            named(&options.template, "GODOT_TEMPLATE").map(Into::into).or_else(|| template::find(self));
        match template.filter(|_| !options.serves_in_editor) {
            Some(template) => Export::new(self, template).map(GodotServer::Exported).context(
                "cannot export the Godot server; pass another --godot-template, or --godot-editor to do without",
            ),
            None => Ok(GodotServer::InEditor(self.command())),
        }
    }
}

impl GodotServer {
    pub fn build(&self) -> GodotBuild {
        match self {
            Self::InEditor(_) => GodotBuild::Editor,
            Self::Exported(_) => GodotBuild::Exported,
        }
    }

    /// What a `ServerJob` needs to run it: the command, and the export that fills its `{exported}`.
    pub fn command(&self, max_clients: u32, frame_rate: Option<u32>) -> (Vec<String>, Option<Export>) {
        let (mut command, export) = match self {
            Self::InEditor(project) => ([project.clone(), vec![SERVER_SCENE.into()]].concat(), None),
            Self::Exported(export) => (vec!["{exported}".into(), "--headless".into()], Some(export.clone())),
        };
        let rate = frame_rate.map_or(String::new(), |rate| format!("--frame-rate {rate}"));
        let arguments = format!("-- --listen {{listen}} --max-clients {max_clients} {rate}");
        command.extend(arguments.split_whitespace().map(String::from));
        (command, export)
    }
}

fn named(flag: &Option<String>, variable: &str) -> Option<String> {
    flag.clone().or(env::var(variable).ok()).filter(|path| !path.is_empty())
}

/// What an engine prints when it is given this flag.
fn ask(program: &str, flag: &str) -> Result<String> {
    let output = Command::new(program).args(["--headless", flag]).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run Godot as {program:?}"))?;
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn version_of(program: &str) -> Result<String> {
    let version = ask(program, "--version")?.lines().last().unwrap_or_default().to_owned();
    ensure!(version.starts_with("4."), "{program:?} is not Godot 4: it gives its version as {version:?}");
    Ok(version)
}
