//! Modules depend one way.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use crate::imports::Crate;
use crate::{files, read};

/// The modules of `leader`, each of which may use only those before it. The simulator is test code, and has no place.
const ORDER: [&str; 17] = [
    "error",
    "hash",
    "time",
    "runtime",
    "lease",
    "event",
    "history",
    "store",
    "keeper",
    "election",
    "cluster",
    "payload",
    "webhook",
    "scheduler",
    "testing",
    "admin",
    "macro_support",
];

#[test]
fn each_module_uses_only_those_before_it() {
    let source = Path::new("leader/src");
    let lib = read(&source.join("lib.rs"));
    let declared =
        lib.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    let mut upward = Vec::new();
    for module in declared.filter(|module| *module != "simulator") {
        let place = ORDER.iter().position(|known| *known == module);
        let later = &ORDER[place.unwrap_or_else(|| panic!("`{module}` needs a place in the order")) + 1..];
        let path = source.join(module);
        for file in files(&if crate::root().join(&path).is_dir() { path } else { path.with_extension("rs") }, "rs") {
            // Docs may link upwards.
            for line in read(&file).lines().filter(|line| !line.trim_start().starts_with("//")) {
                if later.iter().any(|later| line.contains(&format!("crate::{later}::"))) {
                    upward.push(format!("{}: {}", file.display(), line.trim()));
                }
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn no_folder_in_any_crate_has_a_cycle() {
    let manifest = read(Path::new("Cargo.toml"));
    let members = manifest.split(['[', ']']).nth(3).unwrap().split('"').skip(1).step_by(2);
    let all: Vec<_> = members.flat_map(|member| files(Path::new(member), "rs")).collect();
    let is_root = |file: &&PathBuf| file.ends_with("lib.rs") || file.ends_with("main.rs");
    let roots: Vec<_> = all.iter().filter(is_root).collect();
    assert!(roots.len() > 20, "{roots:?}");
    let mut found = Vec::new();
    for root in &roots {
        let folder = root.parent().unwrap();
        let is_deeper = |other: &Path| other != folder && other.starts_with(folder);
        let others: Vec<_> = roots.iter().filter_map(|root| root.parent()).filter(|other| is_deeper(other)).collect();
        let sources = all
            .iter()
            .filter(|file| (file == root || !is_root(file)) && !others.iter().any(|other| file.starts_with(other)))
            .filter_map(|file| Some((file.strip_prefix(folder).ok()?.to_owned(), read(file))));
        found.extend(cycles(&Crate::new(sources)).into_iter().map(|cycle| format!("{}: {cycle}", folder.display())));
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_cycle_is_found_however_its_paths_are_written() {
    let cycles_with = |code: &str| {
        let sources = [
            ("lib.rs", "pub use self::top::High;"),
            ("top/mod.rs", "mod high; mod low; pub use self::high::{High, High as Tall};"),
            ("top/high/mod.rs", "use super::low::Low; pub struct High;"),
            ("top/low.rs", code),
        ];
        cycles(&Crate::new(sources.map(|(path, text)| (path.into(), text.to_owned()))))
    };
    for code in [
        "use super::high::High;",
        "use super::{high::{self}};",
        "use super::high::*;",
        "use super::Tall;",
        "use crate::High;",
        "use crate::top; type T = top::High;",
        "fn f() { m!(crate::top::High::new()) }",
        "mod inner { use super::super::High; }",
    ] {
        assert_eq!(cycles_with(code), ["top/high -> top/low.rs -> top/high"], "{code}");
    }
    for code in ["/// [`High`](super::High)\nstruct Low;", "// super::High", "mod tests { use crate::High; }"] {
        assert_eq!(cycles_with(code), [""; 0], "{code}");
    }
}

/// The files and folders that each one uses, among those of the folder that it is in.
type Siblings = BTreeMap<PathBuf, BTreeSet<PathBuf>>;

/// The shortest cycle through each file or folder that is on one.
fn cycles(library: &Crate) -> Vec<String> {
    let mut siblings = Siblings::new();
    for (from, to) in library.uses() {
        let Some(shared) = from.iter().zip(to).position(|(a, b)| a != b) else { continue };
        let [from, to] = [from, to].map(|path| path.iter().take(shared + 1).collect());
        siblings.entry(from).or_default().insert(to);
    }
    let mut cycles: Vec<_> = siblings.keys().filter_map(|start| way_back(&siblings, start)).collect();
    let mut seen = BTreeSet::new();
    cycles.retain(|cycle| seen.insert(BTreeSet::from_iter(cycle.clone())));
    let show = |cycle: Vec<&Path>| cycle.iter().map(|step| step.display().to_string()).collect::<Vec<_>>().join(" -> ");
    cycles.into_iter().map(show).collect()
}

fn way_back<'a>(siblings: &'a Siblings, start: &'a Path) -> Option<Vec<&'a Path>> {
    let mut ways = VecDeque::from([vec![start]]);
    let mut seen = BTreeSet::new();
    while let Some(way) = ways.pop_front() {
        for next in siblings.get(*way.last()?).into_iter().flatten().filter(|next| seen.insert(*next)) {
            let way = [&*way, &[next.as_path()]].concat();
            if next == start {
                return Some(way);
            }
            ways.push_back(way);
        }
    }
    None
}
