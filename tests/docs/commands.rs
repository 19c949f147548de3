//! Follows the README and every guide that the index lists, each in an empty folder.
//!
//! The guides use the default ports, so each gets a network of its own, with only loopback. It gets its own
//! process ids too, so that whatever it leaves running ends with it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::links::relative_links;
use crate::script::script_of;
use crate::{read, root};

fn guides() -> Vec<PathBuf> {
    let index = root().join("docs/README.md");
    let text = read(&index);
    let table = text.split("\n## ").find(|section| section.starts_with("Guides\n")).unwrap();
    let pages = relative_links(table).into_iter().map(|link| index.with_file_name(link));
    pages.chain([root().join("README.md")]).collect()
}

fn follow(markdown: &str) -> Output {
    let binaries = Path::new(env!("CARGO_BIN_EXE_nodestrike")).parent().unwrap();
    let script = script_of(markdown);
    // The first guide to make a crate may have every dependency to build.
    let time_limit = if script.contains("cargo new") { "15m" } else { "90s" };
    let folder = tempfile::tempdir().unwrap();
    // Cargo's variables about this package would make the build scripts of a guide's crate run again.
    let toolchain = ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
    Command::new("timeout")
        .args(["--signal=KILL", time_limit, "unshare", "--net", "--pid", "--mount-proc", "--kill-child"])
        .args(["bash", "-c", &[include_str!("prelude.sh"), &script].concat()])
        .current_dir(&folder)
        .env_clear()
        .envs(std::env::vars().filter(|(name, _)| toolchain.contains(&name.as_str())))
        .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
        .env("CLONE", root())
        // Dependencies are shared, but a guide's own program, such as `echo`, must not land among ours.
        .env("CARGO_BUILD_BUILD_DIR", binaries.parent().unwrap())
        .output()
        .unwrap()
}

#[test]
#[ignore = "needs root to make namespaces, Valkey, and `cargo build --bins`"]
fn the_guides_commands_do_what_they_say() {
    let mut failures = Vec::new();
    for guide in guides() {
        let output = follow(&read(&guide));
        if !output.status.success() {
            let trace = String::from_utf8_lossy(&output.stderr);
            failures.push(format!("{} ({}):\n{trace}", guide.display(), output.status));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs root, to make namespaces"]
fn a_guide_that_is_wrong_fails() {
    let succeeds = |marker, line| follow(&format!("{marker}\n```sh\n{line}\n```")).status.success();
    assert!(succeeds("", r#"nodestrike --version    # prints "nodestrike""#));
    assert!(succeeds("<!-- not run: a test -->", "nodestrike serve --shards 1"));

    assert!(!succeeds("", "nodestrike status"));
    assert!(!succeeds("", r#"nodestrike --version    # prints "--version""#));
    assert!(!succeeds("", r#"nodestrike --version    # fails with "nodestrike""#));
    assert!(!succeeds("", "nodestrike serve --shardz 1    # keeps running"));
    assert!(!succeeds("<!-- not run: a test -->", "nodestrike serve --shardz 1"));
}
