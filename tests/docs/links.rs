//! Relative links, and the anchors that GitHub makes of headings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::{read, root};

fn pages_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let files = std::fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "md"))
}

pub fn relative_links(markdown: &str) -> Vec<String> {
    let targets = Parser::new_ext(markdown, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.to_string()),
        _ => None,
    });
    targets.filter(|target| !target.contains("://")).collect()
}

fn anchors(markdown: &str) -> HashSet<String> {
    let mut anchors = HashSet::new();
    let mut heading = String::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = heading.to_lowercase().replace(' ', "-");
                anchor.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
                anchors.insert(anchor);
            }
            _ => {}
        }
    }
    anchors
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    target.exists() && (anchor.is_empty() || anchors(&read(&target)).contains(anchor))
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for page in [".", "docs", "fuzz", "godot", "web/client"].into_iter().flat_map(pages_in) {
        for link in relative_links(&read(&page)) {
            if !resolves(&page, &link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

#[test]
fn the_index_links_to_every_page() {
    let index = root().join("docs/README.md");
    let links = relative_links(&read(&index));
    let listed: Vec<PathBuf> = links.iter().map(|link| index.with_file_name(link)).collect();
    let missing: Vec<PathBuf> =
        pages_in("docs").filter(|page| *page != index && !listed.contains(page)).collect();
    assert!(missing.is_empty(), "docs/README.md lacks {missing:#?}");
}
