//! Which files of a crate use which, as told by the paths in their code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

type Segments = Vec<String>;

/// A crate's files, by the paths of their modules.
pub(crate) struct Crate(BTreeMap<Segments, File>);

#[derive(Default)]
struct File {
    path: PathBuf,
    /// What each name that a `use` brings in stands for.
    imports: BTreeMap<String, Segments>,
    /// Every path in the code, except those by which a `mod.rs` re-exports its own folder's items.
    mentions: BTreeSet<Segments>,
}

impl Crate {
    /// Takes each file's path below `src/`, and its text.
    pub(crate) fn new(sources: impl IntoIterator<Item = (PathBuf, String)>) -> Self {
        let files = sources.into_iter().map(|(path, text)| {
            let mut module: Segments = path.with_extension("").iter().map(|part| part.display().to_string()).collect();
            module.pop_if(|last| ["mod", "lib", "main"].contains(&&**last));
            let mut file = File { path, ..File::default() };
            file.scan(text.parse().unwrap(), 0);
            (module, file)
        });
        Self(files.collect())
    }

    /// Each file, with a file that it uses.
    pub(crate) fn uses(&self) -> impl Iterator<Item = (&Path, &Path)> {
        self.0.iter().flat_map(move |(module, file)| {
            file.mentions.iter().filter_map(move |path| Some((&*file.path, self.home(&self.absolute(module, path)?))))
        })
    }

    /// Where a path that is written in `module` leads, if that is in this crate.
    fn absolute(&self, module: &[String], path: &[String]) -> Option<Segments> {
        let path = match self.0[module].imports.get(&path[0]) {
            Some(import) if import[0] != path[0] || path.len() == 1 => &[import, &path[1..]].concat(),
            _ => path,
        };
        let ups = path.iter().take_while(|segment| *segment == "super").count();
        match &*path[0] {
            _ if path.len() == 1 => None,
            "crate" => Some(path[1..].to_vec()),
            "self" => Some([module, &path[1..]].concat()),
            "super" => Some([&module[..module.len() - ups], &path[ups..]].concat()),
            _ => self.0.contains_key(&[module, &path[..1]].concat()).then(|| [module, path].concat()),
        }
    }

    /// The file that defines the item at `path`.
    fn home(&self, path: &[String]) -> &Path {
        let length = (0..=path.len()).rfind(|length| self.0.contains_key(&path[..*length])).unwrap();
        let (module, rest) = path.split_at(length);
        let file = &self.0[module];
        let origin =
            rest.first().filter(|name| file.imports.contains_key(*name)).and_then(|_| self.absolute(module, rest));
        match origin {
            Some(origin) if file.is_index() && origin.starts_with(module) && origin != path => self.home(&origin),
            _ => &file.path,
        }
    }
}

impl File {
    fn is_index(&self) -> bool {
        ["mod.rs", "lib.rs", "main.rs"].iter().any(|name| self.path.ends_with(name))
    }

    /// Reads code that is `depth` inline modules deep. Comments are not tokens, and docs are strings.
    fn scan(&mut self, code: TokenStream, depth: usize) {
        let tokens: Vec<_> = code.into_iter().collect();
        let mut rest = &*tokens;
        while !rest.is_empty() {
            let is_exported = is_visibility(&tokens[..tokens.len() - rest.len()]);
            rest = match rest {
                [keyword, name, body, rest @ ..] if is(keyword, "mod") => {
                    // Unit tests may use whatever they need.
                    if let (TokenTree::Group(body), false) = (body, is(name, "tests")) {
                        self.scan(body.stream(), depth + 1);
                    }
                    rest
                }
                [keyword, rest @ ..] if is(keyword, "use") => {
                    let end = rest.iter().position(|token| is(token, ";")).unwrap_or(0);
                    for (name, path) in use_tree(&[], &rest[..end]) {
                        self.import(name, lift(path, depth), is_exported);
                    }
                    &rest[end..]
                }
                [keyword, TokenTree::Group(_), rest @ ..] if is(keyword, "pub") => rest,
                [dot, TokenTree::Ident(_), rest @ ..] if is(dot, ".") && !starts_with_colons(rest) => rest,
                [TokenTree::Ident(_), ..] => {
                    let (path, rest) = leading_path(rest);
                    self.mentions.insert(lift(path, depth));
                    rest
                }
                [TokenTree::Group(group), rest @ ..] => {
                    self.scan(group.stream(), depth);
                    rest
                }
                _ => &rest[1..],
            };
        }
    }

    fn import(&mut self, name: String, path: Segments, is_exported: bool) {
        // Nobody can be traced through a glob, so it counts as a use.
        let only_passes_on = is_exported && self.is_index() && path[0] == "self" && name != "*";
        if !only_passes_on {
            self.mentions.insert(path.clone());
        }
        self.imports.insert(name, path);
    }
}

/// The names that the tree of a `use` brings in, each with its path.
fn use_tree(prefix: &[String], tree: &[TokenTree]) -> Vec<(String, Segments)> {
    let (path, rest) = leading_path(tree);
    let mut path = [prefix, &path].concat();
    path.pop_if(|last| last == "self" && rest.len() != 1);
    match rest {
        [TokenTree::Group(group)] => {
            let tokens: Vec<_> = group.stream().into_iter().collect();
            let branches = tokens.split(|token| is(token, ",")).filter(|branch| !branch.is_empty());
            branches.flat_map(|branch| use_tree(&path, branch)).collect()
        }
        [glob] => vec![(glob.to_string(), [path, vec![glob.to_string()]].concat())],
        [_as, name] => vec![(name.to_string(), path)],
        _ => path.last().map(|name| (name.clone(), path.clone())).into_iter().collect(),
    }
}

/// Splits `a::b::` off the front.
fn leading_path(mut tokens: &[TokenTree]) -> (Segments, &[TokenTree]) {
    let mut path = Vec::new();
    while let [TokenTree::Ident(segment), rest @ ..] = tokens {
        path.push(segment.to_string());
        if !starts_with_colons(rest) {
            return (path, rest);
        }
        tokens = &rest[2..];
    }
    (path, tokens)
}

/// Rewrites a path in an inline module as its file would write it.
fn lift(path: Segments, depth: usize) -> Segments {
    let ups = path.iter().take(depth).take_while(|segment| *segment == "super").count();
    match &path[ups..] {
        _ if ups == 0 => path,
        rest @ [first, ..] if first == "super" => rest.to_vec(),
        rest => [&["self".to_owned()], rest].concat(),
    }
}

/// Whether these tokens end in `pub`, `pub(crate)` or the like.
fn is_visibility(before: &[TokenTree]) -> bool {
    match before {
        [.., keyword, TokenTree::Group(scope)] => scope.delimiter() == Delimiter::Parenthesis && is(keyword, "pub"),
        _ => before.last().is_some_and(|keyword| is(keyword, "pub")),
    }
}

fn starts_with_colons(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [first, second, ..] if is(first, ":") && is(second, ":"))
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(ident) => ident == text,
        TokenTree::Punct(punct) => text.chars().eq([punct.as_char()]),
        _ => false,
    }
}
