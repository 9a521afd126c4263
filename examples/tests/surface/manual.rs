//! The manual is whole: every page can be found, every snippet is compiled, and every link leads somewhere.

use std::path::{Path, PathBuf};

use crate::{files, read, root};

fn pages() -> Vec<(PathBuf, String)> {
    let paths = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs"]
        .into_iter()
        .flat_map(|path| files(Path::new(path), "md"));
    paths.map(|path| (path.clone(), read(&path))).collect()
}

/// The lines outside code blocks, with the line that opens each block.
fn prose(text: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    text.lines().filter(move |line| {
        let was_code = is_code;
        is_code ^= line.trim_start().starts_with("```");
        !was_code
    })
}

/// The fragment by which GitHub links to a heading.
fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    Some(title.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect())
}

#[test]
fn the_readme_lists_every_page() {
    let readme = read(Path::new("README.md"));
    for page in files(Path::new("docs"), "md") {
        assert!(readme.contains(&format!("]({}) |", page.display())), "add {} to the README's table", page.display());
    }
}

#[test]
fn the_readme_opens_with_the_example_ticks() {
    let (readme, example) = (read(Path::new("README.md")), read(Path::new("examples/ticks.rs")));
    let snippet = readme.split("```").nth(1).and_then(|block| block.strip_prefix("rust,no_run\n"));
    assert_eq!(snippet.unwrap(), example.split_once("\n\n").unwrap().1);
}

#[test]
fn every_rust_snippet_is_a_doctest() {
    let doctests = read(Path::new("examples/manual.rs"));
    for (page, text) in pages() {
        let page = page.display();
        for fence in prose(&text).map(str::trim_start).filter(|line| line.starts_with("```rust")) {
            assert!(doctests.contains(&format!("\"{page}\"")), "add {page} to examples/manual.rs");
            assert!(!fence.contains("ignore"), "{page} has a snippet that is not compiled");
        }
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (page, text) in pages() {
        let links = prose(&text).flat_map(|line| line.split("](").skip(1)).filter_map(|rest| rest.split_once(')'));
        for (link, _) in links.filter(|(link, _)| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || prose(&read(&target)).filter_map(anchor).any(|anchor| anchor == fragment);
            if !(root().join(&target).exists() && (fragment.is_empty() || has_heading())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_map_of_the_code_names_real_files() {
    let map = read(Path::new("CONTRIBUTING.md"));
    for path in map.split('`').filter(|word| Path::new(word).extension().is_some_and(|extension| extension == "rs")) {
        assert!(["", "leader/src"].iter().any(|base| root().join(base).join(path).exists()), "there is no {path}");
    }
}
