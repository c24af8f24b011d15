//! The top-level modules of a crate must not import each other in a circle.
//!
//! Without circles, a crate can be read from the bottom up, and a module can move to a crate of its
//! own. A module and its folder count as one. Naming an item that the crate's root re-exports
//! counts as importing the module that it comes from.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, ItemMod, ItemUse, Macro, UseTree};

/// For each top-level module, the others that it imports, and one file that does so.
type Imports = BTreeMap<String, BTreeMap<String, PathBuf>>;

#[test]
fn no_crate_has_an_import_circle() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = fs::read_dir(workspace).unwrap();
    let folders = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut roots: Vec<PathBuf> = (folders.chain([".".to_owned()]))
        .flat_map(|folder| ["src/lib.rs", "src/main.rs"].map(|root| Path::new(&folder).join(root)))
        .filter(|root| workspace.join(root).is_file())
        .collect();
    roots.sort();
    assert!(!roots.is_empty(), "no crate was found");
    let found: Vec<String> = (roots.iter())
        .flat_map(|root| circles(&imports(workspace, root)))
        .collect();
    assert!(
        found.is_empty(),
        "move what these modules share into one that imports none of them:\n\n{}",
        found.join("\n")
    );
}

#[test]
fn circle_is_found_however_the_import_is_written() {
    for (inner, is_circle) in [
        ("use crate::a::A;", true),
        ("use crate::{a::{self}};", true),
        ("use crate::Exported as Other;", true),
        ("use crate::*;", true),
        ("fn f(_: Vec<super::super::a::A>) {}", true),
        ("mod deep { use super::super::super::a; }", true),
        ("fn f() { vec![(crate::a::A)]; }", true),
        ("use super::a; // crate::a", false),
        ("mod deep { use super::super::a; }", false),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("b")).unwrap();
        for (file, text) in [
            ("lib.rs", "mod a; mod b; pub use a::A as Exported;"),
            ("a.rs", "use crate::b;"),
            ("b.rs", "mod inner;"),
            ("b/inner.rs", inner),
        ] {
            fs::write(folder.path().join(file), text).unwrap();
        }
        let circle = "a -> b -> a\n  a.rs imports b\n  b/inner.rs imports a\n";
        let found = circles(&imports(folder.path(), Path::new("lib.rs")));
        assert_eq!(
            found,
            Vec::from_iter(is_circle.then_some(circle)),
            "{inner}"
        );
    }
}

/// Reads the crate that starts at the file `root` of `workspace`.
fn imports(workspace: &Path, root: &Path) -> Imports {
    let mut walker = Walker {
        workspace,
        sources: root.parent().unwrap(),
        file: root.to_owned(),
        module: Vec::new(),
        homes: BTreeMap::new(),
        imports: Imports::new(),
    };
    let syntax = walker.parse();
    walker.homes = homes(&syntax.items);
    walker.visit_file(&syntax);
    walker.imports
}

/// The top-level module that each name in a crate's root stands for, or comes from.
fn homes(root: &[Item]) -> BTreeMap<String, String> {
    let modules: BTreeSet<String> = (root.iter())
        .filter_map(|item| match item {
            Item::Mod(module) => Some(module.ident.to_string()),
            _ => None,
        })
        .collect();
    let mut homes: BTreeMap<_, _> = modules.iter().map(|it| (it.clone(), it.clone())).collect();
    for item in root {
        let Item::Use(item) = item else { continue };
        for (path, name) in flatten(&item.tree, &[]) {
            let first = path.iter().find(|part| *part != "crate" && *part != "self");
            if let Some(module) = first.filter(|first| modules.contains(*first)) {
                assert_ne!(name, "*", "re-export the items of `{module}` by name");
                // A function may share its name with a module, which is what a path then means.
                homes.entry(name).or_insert(module.clone());
            }
        }
    }
    homes
}

/// Each whole path of a `use`, with the name that it is given.
fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<(Vec<String>, String)> {
    let path = |last: &dyn ToString| [prefix, &[last.to_string()]].concat();
    match tree {
        UseTree::Path(it) => flatten(&it.tree, &path(&it.ident)),
        UseTree::Group(it) => it.items.iter().flat_map(|it| flatten(it, prefix)).collect(),
        UseTree::Name(it) => vec![(path(&it.ident), it.ident.to_string())],
        UseTree::Rename(it) => vec![(path(&it.ident), it.rename.to_string())],
        UseTree::Glob(_) => vec![(path(&"*"), "*".to_owned())],
    }
}

/// Follows the `mod` items of one crate, and notes each path that leads through the crate's root.
struct Walker<'a> {
    workspace: &'a Path,
    sources: &'a Path,
    file: PathBuf,
    /// The module that is being read, from the root.
    module: Vec<String>,
    homes: BTreeMap<String, String>,
    imports: Imports,
}

impl Walker<'_> {
    fn parse(&self) -> syn::File {
        let file = self.file.display();
        let text = fs::read_to_string(self.workspace.join(&self.file));
        let text = text.unwrap_or_else(|error| panic!("{file}: {error}"));
        syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}"))
    }

    fn note(&mut self, path: &[String]) {
        let Some(importer) = self.module.first() else {
            return;
        };
        let supers = path.iter().take_while(|part| *part == "super").count();
        let in_root = match path {
            [first, name, ..] if first == "crate" => name,
            _ if supers == self.module.len() && supers < path.len() => &path[supers],
            _ => return,
        };
        for (name, home) in &self.homes {
            if (name == in_root || in_root == "*") && home != importer {
                let imported = self.imports.entry(importer.clone()).or_default();
                imported.entry(home.clone()).or_insert(self.file.clone());
            }
        }
    }

    /// syn leaves a macro's arguments unparsed, so a path is tried at each `crate` and `super`.
    fn note_tokens(&mut self, tokens: TokenStream) {
        let mut path = Vec::new();
        for token in tokens {
            match token {
                TokenTree::Ident(name) if name == "crate" || name == "super" => {
                    path.push(name.to_string());
                }
                TokenTree::Punct(mark) if mark.as_char() == ':' => {}
                TokenTree::Ident(name) => {
                    path.push(name.to_string());
                    self.note(&std::mem::take(&mut path));
                }
                TokenTree::Group(group) => {
                    path.clear();
                    self.note_tokens(group.stream());
                }
                _ => path.clear(),
            }
        }
    }
}

impl Visit<'_> for Walker<'_> {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        self.module.push(item.ident.to_string());
        if item.content.is_some() {
            visit::visit_item_mod(self, item);
        } else {
            let folder = self.sources.join(self.module.join("/"));
            let mut file = folder.with_extension("rs");
            if !self.workspace.join(&file).is_file() {
                file = folder.join("mod.rs");
            }
            let outer = std::mem::replace(&mut self.file, file);
            let syntax = self.parse();
            self.visit_file(&syntax);
            self.file = outer;
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        for (path, _) in flatten(&item.tree, &[]) {
            self.note(&path);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let parts = path.segments.iter().map(|part| part.ident.to_string());
        self.note(&parts.collect::<Vec<_>>());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &Macro) {
        self.note_tokens(call.tokens.clone());
        visit::visit_macro(self, call);
    }
}

/// Describes the shortest circle through each module, unless an earlier circle has that module.
fn circles(imports: &Imports) -> Vec<String> {
    let (mut named, mut found) = (BTreeSet::new(), Vec::new());
    for start in imports.keys() {
        let Some(circle) = shortest_circle(imports, start).filter(|_| !named.contains(&**start))
        else {
            continue;
        };
        let mut text = circle.join(" -> ") + "\n";
        for edge in circle.windows(2) {
            let file = imports[edge[0]][edge[1]].display();
            text += &format!("  {file} imports {}\n", edge[1]);
        }
        named.extend(circle);
        found.push(text);
    }
    found
}

/// The modules from `start` back to `start`.
fn shortest_circle<'a>(imports: &'a Imports, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut trails, mut reached) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(trail) = trails.pop_front() {
        for next in imports
            .get(*trail.last()?)
            .into_iter()
            .flat_map(BTreeMap::keys)
        {
            let longer = [&trail[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if reached.insert(next) {
                trails.push_back(longer);
            }
        }
    }
    None
}
