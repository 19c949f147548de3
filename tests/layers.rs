//! Imports point one way, as `docs/architecture.md` draws it.

use std::fs;
use std::path::{Path, PathBuf};

/// A module may import only those before it.
const LAYERS: &str = "primitives datagram tally os parse classic transport rooms link impairment embedded world games sim \
                      net expose client web fleet server load cli internal";

/// Nor may it import these, though they come before it.
const KNOWS_NOTHING_OF: [(&str, &str); 7] = [
    ("transport", "classic"),
    ("rooms", "classic datagram"),
    ("net", "classic transport rooms link world games"),
    ("client", "rooms world games sim"),
    ("web", "rooms world games"),
    ("fleet", "datagram net world games"),
    ("server", "world games sim client"),
];

fn source_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        _ if path.file_stem().is_some_and(|name| name == "tests") => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| source_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then(|| path.into())),
    }
}

/// The modules that its code names, leaving out comments, exported macros and tests.
fn imports(source: &str) -> impl Iterator<Item = &str> {
    let code = source.lines().take_while(|line| *line != "mod tests {");
    let lines = code.filter(|line| !line.trim_start().starts_with("//") && !line.contains("$crate"));
    lines.flat_map(|line| line.split("crate::").skip(1)).flat_map(|path| {
        let names = path.strip_prefix('{').map_or(vec![path], |list| list.split(", ").collect());
        names.into_iter().filter_map(|name| name.split(|c: char| !c.is_alphanumeric() && c != '_').next())
    })
}

#[test]
fn no_module_imports_one_above_it() {
    let layers: Vec<&str> = LAYERS.split_whitespace().collect();
    let (root, mut faults) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    for file in source_files(&root) {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap();
        let module = top.trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let place = layers.iter().position(|it| *it == module);
        let above = &layers[1 + place.unwrap_or_else(|| panic!("add {module} to LAYERS"))..];
        let unknown = KNOWS_NOTHING_OF.iter().filter(|it| it.0 == module).flat_map(|it| it.1.split(' '));
        let barred: Vec<&str> = unknown.chain(above.iter().copied()).collect();
        let source = fs::read_to_string(&file).unwrap();
        let wrong = imports(&source).filter(|import| barred.contains(import));
        faults.extend(wrong.map(|import| format!("{} imports {import}", file.display())));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn imports_are_found_in_code_alone() {
    let source =
        "use crate::link::Room;\nuse crate::{os, parse::count};\n/// [crate::cli]\nmod tests {\ncrate::sim";
    assert_eq!(Vec::from_iter(imports(source)), ["link", "os", "parse"]);
}
