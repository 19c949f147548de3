//! Exports the Godot ENet server as a real game's would be: a release template, with a pack beside it.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{Editor, SERVER_SCENE, template};
use crate::agent::temporary_folder;

/// Scripts and scenes. The server loads no extension and no imported asset.
const SOURCE_EXTENSIONS: [&str; 4] = ["gd", "tscn", "tres", "uid"];

/// The pack is small, so it travels with each job, and no file has to outlive an agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Export {
    template: PathBuf,
    pack: Vec<u8>,
}

/// An exported program in a temporary folder, which goes with this value.
pub struct Installed {
    pub program: String,
    _folder: TempDir,
}

impl Export {
    pub fn new(editor: &Editor, template: PathBuf) -> Result<Self> {
        let mut export = Self { template, pack: Vec::new() };
        template::check(&export.install()?.program, editor)
            .with_context(|| format!("{} will not do", export.template.display()))?;
        export.pack = pack(editor)?;
        Ok(export)
    }

    pub fn install(&self) -> Result<Installed> {
        let folder = temporary_folder()?;
        let program = folder.path().join("server");
        fs::copy(&self.template, &program)
            .with_context(|| format!("cannot copy {}", self.template.display()))?;
        fs::set_permissions(&program, Permissions::from_mode(0o700))?;
        // Otherwise the kernel would write it out while the server is measured.
        File::open(&program)?.sync_all()?;
        fs::write(program.with_extension("pck"), &self.pack)?;
        Ok(Installed { program: program.display().to_string(), _folder: folder })
    }
}

/// Works on a copy of the project, since a template runs only the main scene, and the project's is the client.
fn pack(editor: &Editor) -> Result<Vec<u8>> {
    let folder = temporary_folder()?;
    let original = Path::new(&editor.project);
    let project = folder.path().join("project");
    copy_sources(original, &project).with_context(|| format!("cannot copy {}", original.display()))?;
    let settings = fs::read_to_string(original.join("project.godot"))?;
    fs::write(
        project.join("project.godot"),
        format!("{settings}\n[application]\nrun/main_scene=\"{SERVER_SCENE}\"\n"),
    )?;
    fs::write(project.join("export_presets.cfg"), include_str!("export_presets.cfg"))?;

    let pack = folder.path().join("server.pck");
    let mut command = Command::new(&editor.program);
    command.args(["--headless", "--path"]).arg(&project).args(["--export-pack", "Server"]).arg(&pack);
    // The editor saves its settings on leaving, and the user's own must stay as they are.
    let output = command.env("XDG_CONFIG_HOME", folder.path()).stdin(Stdio::null()).output()?;
    ensure!(
        output.status.success() && pack.exists(),
        "the editor made no pack ({}): {}",
        output.status,
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(fs::read(pack)?)
}

/// Leaves out the folders that Godot does: hidden ones, ignored ones, and other projects.
fn copy_sources(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let source = entry.path();
        let copy = to.join(entry.file_name());
        let is_left_out = entry.file_name().to_string_lossy().starts_with('.')
            || [".gdignore", "project.godot"].iter().any(|mark| source.join(mark).exists());
        if source.is_dir() && !is_left_out {
            copy_sources(&source, &copy)?;
        } else if source
            .extension()
            .is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|each| extension == *each))
        {
            fs::copy(source, copy)?;
        }
    }
    Ok(())
}
