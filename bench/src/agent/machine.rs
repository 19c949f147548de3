//! What this machine is, which of its cores may be used, and whether it has Godot.

use std::{env, fs};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

use super::godot::{Editor, GodotServer};
use super::messages::{Description, GodotOptions};
use crate::results::Machine;

pub fn usable_cores() -> Result<Vec<usize>> {
    let allowed = sched_getaffinity(Pid::this())?;
    Ok((0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).collect())
}

pub fn describe(godot: Option<GodotOptions>, serves_godot: bool) -> Result<Description> {
    let in_words = |error: anyhow::Error| format!("{error:#}");
    let editor = godot.as_ref().context("it was not looked for").and_then(Editor::find).map_err(in_words);
    let godot_server = match (&editor, &godot) {
        (Ok(editor), Some(options)) if serves_godot => editor.server(options).map_err(in_words),
        (Ok(_), _) => Err("no Godot server was asked for".into()),
        (Err(cause), _) => Err(cause.clone()),
    };
    let read = |path| fs::read_to_string(path).unwrap_or_default().trim().to_owned();
    Ok(Description {
        machine: Machine {
            name: read("/proc/sys/kernel/hostname"),
            cpu: field("/proc/cpuinfo", "model name").unwrap_or(env::consts::ARCH.into()),
            memory_mb: proc_kilobytes("/proc/meminfo", "MemTotal").unwrap_or(0) * 1024 / 1_000_000,
            os: field("/etc/os-release", "PRETTY_NAME").unwrap_or("Linux".into()),
            kernel: read("/proc/sys/kernel/osrelease"),
            nodestrike_version: env!("CARGO_PKG_VERSION").into(),
            optimized: !cfg!(debug_assertions),
            godot_version: editor.as_ref().ok().map(|editor| editor.version.clone()),
            godot_build: godot_server.as_ref().ok().map(GodotServer::build),
        },
        boot_id: read("/proc/sys/kernel/random/boot_id"),
        network_namespace: fs::read_link("/proc/self/ns/net").unwrap_or_default().display().to_string(),
        cores: usable_cores()?,
        godot: editor.map(|editor| editor.command()),
        godot_server,
    })
}

/// Holds every thread of these processes to `cores`. What they start later inherits the limit.
pub fn pin_to_cores(processes: &[Pid], cores: &[usize]) -> Result<()> {
    let mut set = CpuSet::new();
    cores.iter().try_for_each(|&core| set.set(core))?;
    for thread in processes.iter().flat_map(|process| ids_in(&format!("/proc/{process}/task"))) {
        match sched_setaffinity(thread, &set) {
            Err(Errno::ESRCH) => {}
            held => held.with_context(|| format!("cannot run on cores {cores:?}"))?,
        }
    }
    Ok(())
}

/// The processes or threads that a folder of `/proc` lists.
pub fn ids_in(folder: &str) -> Vec<Pid> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid::from_raw)).collect()
}

/// The value of a `name: value` or `name="value"` line.
fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(name))?;
    Some(value.trim_matches([':', '=', '"', ' ', '\t']).into())
}

/// The sum of a figure in the processes' `status` files, such as `VmRSS`. One that has ended adds nothing.
pub fn memory_bytes(processes: &[Pid], name: &str) -> u64 {
    let kilobytes = |process| proc_kilobytes(&format!("/proc/{process}/status"), name);
    1024 * processes.iter().filter_map(kilobytes).sum::<u64>()
}

fn proc_kilobytes(path: &str, name: &str) -> Option<u64> {
    field(path, name)?.strip_suffix(" kB")?.parse().ok()
}
