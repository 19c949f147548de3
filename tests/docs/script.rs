//! Turns a guide into the shell script that its reader would type. `CONTRIBUTING.md` has the rules for a block.

use std::collections::HashSet;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::root;

/// What an HTML comment says of the code below it.
enum Marker {
    SavedIn(String),
    NotRun,
}

impl Marker {
    fn parse(html: &str) -> Option<Self> {
        let comment = html.trim().strip_prefix("<!-- ")?.strip_suffix(" -->")?;
        if let Some(test) = comment.strip_prefix("tested by ") {
            assert!(
                root().join(test).exists(),
                "a guide is said to be tested by {test}, which does not exist"
            );
            return Some(Self::NotRun);
        }
        match comment.strip_prefix("saved in ") {
            Some(file) => Some(Self::SavedIn(file.into())),
            None => comment.starts_with("not run: ").then_some(Self::NotRun),
        }
    }
}

pub fn script_of(markdown: &str) -> String {
    let mut script = String::new();
    let mut saved_files = HashSet::new();
    let mut marker = None;
    let mut is_shell = false;
    let mut code = String::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Html(html) => marker = Marker::parse(&html),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                is_shell = matches!(&*language, "sh" | "bash" | "shell");
                code.clear();
            }
            Event::Text(text) => code.push_str(&text),
            Event::End(TagEnd::CodeBlock) => match marker.take() {
                Some(Marker::SavedIn(file)) => {
                    let redirection = if saved_files.insert(file.clone()) { ">" } else { ">>" };
                    script += &format!("cat {redirection}{file} <<'END'\n{code}END\n");
                }
                Some(Marker::NotRun) if is_shell => script.extend(checks_of_flags(&code)),
                None if is_shell => script.extend(code.lines().map(as_typed)),
                _ => {}
            },
            _ => {}
        }
    }
    script
}

/// A line, with a check of whatever its comment promises. `prelude.sh` has the functions.
fn as_typed(line: &str) -> String {
    let Some((command, comment)) = line.rsplit_once("  # ") else { return format!("{line}\n") };
    let command = command.trim_end();
    let promised = comment.split('"').nth(1);
    match promised {
        _ if comment.starts_with("keeps running") => {
            format!("keep_running '{}' {command}\n", promised.unwrap_or_default())
        }
        Some(text) => {
            let status = u8::from(comment.starts_with("fails with"));
            format!("status=0; {{ {command}; }} &>\"$output\" || status=$?\nexpect {status} '{text}'\n")
        }
        None => format!("{line}\n"),
    }
}

/// Our programs refuse an unknown flag or a bad value before they reach `--help`.
fn checks_of_flags(code: &str) -> Vec<String> {
    let code = code.replace("\\\n", " ");
    let ours =
        code.lines().filter(|line| line.starts_with("nodestrike ") || line.starts_with("nodestrike-bench "));
    ours.filter_map(|line| line.split(['&', '#']).next())
        .map(|it| format!("{it} --help >/dev/null\n"))
        .collect()
}
