//! Runs each guide's `sh` blocks as one script, in an empty folder. `CONTRIBUTING.md` has the rules for a block.
//!
//! The guides use the default ports, so each gets a network of its own, with only loopback. It gets its own
//! process ids too, so that whatever it leaves running ends with it.

use std::path::Path;
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::{read, root};

const GUIDES: &[&str] = &[
    "README.md",
    "docs/browser.md",
    "docs/deploy.md",
    "docs/deploy-agones.md",
    "docs/deploy-containers.md",
    "docs/deploy-gcp.md",
    "docs/experiment.md",
    "docs/monitoring.md",
    "docs/operating.md",
    "docs/tokens.md",
    "docs/upgrading.md",
    "docs/web.md",
];

/// Whether this HTML is a comment that keeps the next block from being run here.
fn excuses_next_block(html: &str) -> bool {
    let comment = html.trim().trim_start_matches("<!-- ").trim_end_matches(" -->");
    if let Some(test) = comment.strip_prefix("tested by ") {
        assert!(root().join(test).exists(), "a guide is said to be tested by {test}, which does not exist");
        return true;
    }
    comment.starts_with("not run: ")
}

fn commands_in(markdown: &str) -> String {
    let mut commands = String::new();
    let mut is_excused = false;
    let mut is_in_shell_block = false;
    for event in Parser::new(markdown) {
        match event {
            Event::Html(html) => is_excused = excuses_next_block(&html),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                is_in_shell_block = &*language == "sh"
            }
            Event::Text(text) if is_in_shell_block && !is_excused => commands.push_str(&text),
            Event::End(TagEnd::CodeBlock) => (is_in_shell_block, is_excused) = (false, false),
            _ => {}
        }
    }
    commands
}

fn script_of(commands: &str) -> String {
    let mut script = String::from(include_str!("prelude.sh"));
    for line in commands.lines() {
        if line.ends_with("# keeps running") {
            script.push_str("keep_running ");
        }
        script.push_str(line);
        script.push('\n');
    }
    script
}

#[test]
#[ignore = "needs root, to make namespaces"]
fn the_guides_commands_succeed() {
    let binaries = Path::new(env!("CARGO_BIN_EXE_nodestrike")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    for guide in GUIDES {
        let script = script_of(&commands_in(&read(&root().join(guide))));
        let folder = tempfile::tempdir().unwrap();
        let output = Command::new("timeout")
            .args(["--signal=KILL", "60", "unshare", "--net", "--pid", "--mount-proc", "--kill-child"])
            .args(["bash", "-c", &script])
            .current_dir(&folder)
            .env_clear()
            .env("PATH", &path)
            // So that `kick` and `drain` can find no server but the guide's.
            .env("NODESTRIKE_ADMIN_SOCKET", folder.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{guide}:\n{}", String::from_utf8_lossy(&output.stderr));
    }
}
