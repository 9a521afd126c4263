//! What the project shows to the outside: the traits of its types, the order of its modules, and its manual.

#![expect(clippy::unwrap_used, reason = "a helper that can't read the checkout fails its test")]

mod auto_traits;
mod configuration;
mod imports;
mod manual;
mod modules;
mod names;

use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// The files at or under `path` that have this extension.
fn files(path: &Path, extension: &str) -> Vec<PathBuf> {
    match std::fs::read_dir(root().join(path)) {
        Ok(entries) => entries.flat_map(|entry| files(&path.join(entry.unwrap().file_name()), extension)).collect(),
        Err(_) => path.extension().filter(|found| *found == extension).map(|_| path.to_owned()).into_iter().collect(),
    }
}
