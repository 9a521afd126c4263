//! Modules depend one way.

use std::path::Path;

use crate::{files, read};

/// The modules of `leader`, each of which may use only those before it. The simulator is test code, and has no place.
const ORDER: [&str; 16] = [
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
