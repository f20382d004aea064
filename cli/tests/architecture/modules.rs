//! No module imports in a circle with its siblings, where each sibling stands for its whole subtree.
//!
//! A module may use what its parent defines. What the parent only imports or re-exports belongs to where it came from.
//! A name that reaches a module through `use super::*` is not followed.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs,
    path::Path,
};

use anyhow::{Context, Result};
use syn::{
    Item, ItemMod, ItemUse, Macro, UseTree,
    visit::{self, Visit},
};
use walkdir::{DirEntry, WalkDir};

const LEFT_OUT: [&str; 4] = [".git", "node_modules", "target", "sandbox/template"];

/// The segments of a path. Those of a module or an item start at the crate's root.
type Segments = Vec<String>;
/// The siblings that each module uses.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// What one crate's sources declare and mention.
#[derive(Default)]
struct Index {
    /// The module that is being visited.
    current: Segments,
    modules: BTreeSet<Segments>,
    items: BTreeSet<Segments>,
    /// Each name that a `use` makes, and the path that it stands for.
    imports: BTreeMap<Segments, Segments>,
    /// Each module that has a `use child::*`, and that child.
    globs: Vec<(Segments, Segments)>,
    /// Each path in the sources, after the module that it is written in.
    mentions: Vec<(Segments, Segments)>,
}

fn joined(path: &[String], name: &str) -> Segments {
    let mut path = path.to_vec();
    path.push(name.to_owned());
    path
}

impl<'ast> Visit<'ast> for Index {
    fn visit_item(&mut self, item: &'ast Item) {
        visit::visit_item(self, item);
        let name = match item {
            Item::Const(item) => &item.ident,
            Item::Enum(item) => &item.ident,
            Item::Fn(item) => &item.sig.ident,
            Item::Static(item) => &item.ident,
            Item::Struct(item) => &item.ident,
            Item::Trait(item) => &item.ident,
            Item::Type(item) => &item.ident,
            _ => return,
        };
        self.items.insert(joined(&self.current, &name.to_string()));
    }

    fn visit_item_mod(&mut self, item: &'ast ItemMod) {
        self.current.push(item.ident.to_string());
        self.modules.insert(self.current.clone());
        visit::visit_item_mod(self, item);
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &'ast ItemUse) {
        self.add_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.mention(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// A macro's arguments are only tokens, so paths are picked out of their text.
    fn visit_macro(&mut self, call: &'ast Macro) {
        let text = call.tokens.to_string().replace(" :: ", "::");
        for word in text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':') {
            if word.starts_with("crate::") || word.starts_with("super::") {
                self.mention(word.split("::").map(str::to_owned).collect());
            }
        }
        visit::visit_macro(self, call);
    }
}

impl Index {
    fn mention(&mut self, path: Segments) {
        self.mentions.push((self.current.clone(), path));
    }

    fn add_use(&mut self, prefix: &[String], tree: &UseTree) {
        match tree {
            UseTree::Path(path) if path.ident == "self" => self.add_use(prefix, &path.tree),
            UseTree::Path(path) => self.add_use(&joined(prefix, &path.ident.to_string()), &path.tree),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(prefix, tree);
                }
            }
            UseTree::Name(leaf) if leaf.ident == "self" => self.add_import(&prefix[prefix.len() - 1], prefix.to_vec()),
            UseTree::Name(leaf) => self.add_import(&leaf.ident.to_string(), joined(prefix, &leaf.ident.to_string())),
            UseTree::Rename(leaf) => self.add_import(&leaf.rename.to_string(), joined(prefix, &leaf.ident.to_string())),
            UseTree::Glob(_) => {
                self.globs.push((self.current.clone(), [self.current.as_slice(), prefix].concat()));
                self.mention(prefix.to_vec());
            }
        }
    }

    fn add_import(&mut self, name: &str, path: Segments) {
        self.imports.insert(joined(&self.current, name), path.clone());
        self.mention(path);
    }

    /// Follows `path` from `module`, and returns the module where it ends or leaves the ancestors of `user`.
    fn resolve(&self, user: &[String], module: &[String], path: &[String]) -> Segments {
        if path.is_empty() || !user.starts_with(module) {
            return module.to_vec();
        }
        let name = path[0].as_str();
        let rest = &path[1..];
        match name {
            "crate" => return self.resolve(user, &[], rest),
            "super" => return self.resolve(user, &module[..module.len().saturating_sub(1)], rest),
            "self" => return self.resolve(user, module, rest),
            _ => {}
        }
        let member = joined(module, name);
        if self.modules.contains(&member) {
            return self.resolve(user, &member, rest);
        }
        // An import such as `use anyhow::anyhow` would otherwise lead back to itself.
        if let Some(import) = self.imports.get(&member)
            && import[0] != name
        {
            return self.resolve(user, module, &[import.as_slice(), rest].concat());
        }
        for (parent, child) in &self.globs {
            if parent.as_slice() == module && self.items.contains(&joined(child, name)) {
                return child.clone();
            }
        }
        module.to_vec()
    }

    fn graph(&self) -> Graph {
        let mut graph = Graph::new();
        for (user, path) in &self.mentions {
            let owner = self.resolve(user, user, path);
            if let Some(fork) = user.iter().zip(&owner).position(|(ours, theirs)| ours != theirs) {
                graph.entry(user[..=fork].join("::")).or_default().insert(owner[..=fork].join("::"));
            }
        }
        graph
    }
}

/// Names the circles in one crate, given the text of each file by its path inside `src/`.
fn circles(sources: &BTreeMap<String, String>) -> Result<Vec<String>> {
    let mut index = Index::default();
    for (file, text) in sources {
        index.current = match file.trim_end_matches(".rs").trim_end_matches("/mod") {
            "lib" | "main" => Vec::new(),
            module => module.split('/').map(str::to_owned).collect(),
        };
        index.modules.insert(index.current.clone());
        index.visit_file(&syn::parse_file(text).with_context(|| file.clone())?);
    }
    let graph = index.graph();
    Ok(graph.keys().filter_map(|start| shortest_circle(&graph, start)).collect())
}

/// Searches only the modules that sort after `start`, so that no circle is named twice.
fn shortest_circle(graph: &Graph, start: &str) -> Option<String> {
    let mut seen = BTreeSet::new();
    let mut queue = VecDeque::from([(start.to_owned(), start.to_owned())]);
    while let Some((module, trail)) = queue.pop_front() {
        for next in graph.get(&module).into_iter().flatten() {
            let longer = format!("{trail} -> {next}");
            if next.as_str() == start {
                return Some(longer);
            }
            if next.as_str() > start && seen.insert(next.clone()) {
                queue.push_back((next.clone(), longer));
            }
        }
    }
    None
}

#[test]
fn the_workspace_has_no_import_circle() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let is_wanted = |entry: &DirEntry| !LEFT_OUT.iter().any(|folder| entry.path().ends_with(folder));
    let mut crates: BTreeMap<String, BTreeMap<String, String>> = BTreeMap::new();
    for entry in WalkDir::new(&root).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        let path = entry.path().strip_prefix(&root)?.display().to_string();
        if let Some((folder, file)) = path.split_once("/src/")
            && file.ends_with(".rs")
        {
            crates.entry(folder.to_owned()).or_default().insert(file.to_owned(), fs::read_to_string(entry.path())?);
        }
    }
    assert!(crates.contains_key("cli"), "the sources were not found");

    let mut found = Vec::new();
    for (folder, sources) in &crates {
        for circle in circles(sources).with_context(|| folder.clone())? {
            found.push(format!("{folder}: {circle}"));
        }
    }
    assert!(found.is_empty(), "modules import each other in a circle:\n{}", found.join("\n"));
    Ok(())
}

#[test]
fn a_circle_is_noticed_even_through_a_re_export() -> Result<()> {
    let sources = [
        ("lib.rs", "mod a; mod b; mod c; pub struct Shared;"),
        // `a` and `b` use each other, one of them from deeper down.
        ("a/mod.rs", "mod inner; pub struct A;"),
        ("a/inner.rs", "fn call() { crate::b::run() }"),
        ("b.rs", "use super::{Shared, a::A}; pub fn run() {}"),
        // So do `x` and `y`, through their parent's re-exports. `z` uses only what the parent and the root define.
        ("c/mod.rs", "mod x; mod y; mod z; pub use x::X; pub use y::*; struct Own;"),
        ("c/x.rs", "use super::{Y, z}; pub struct X;"),
        ("c/y.rs", "use crate::c::X; pub struct Y;"),
        ("c/z.rs", "use super::Own; use crate::Shared;"),
    ];
    let sources = BTreeMap::from(sources.map(|(file, text)| (file.to_owned(), text.to_owned())));
    assert_eq!(circles(&sources)?, ["a -> b -> a", "c::x -> c::y -> c::x"]);
    Ok(())
}
