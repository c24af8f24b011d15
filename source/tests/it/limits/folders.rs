use std::fs::File;
use std::os::unix::fs::symlink;

use secateur_source::{Class, Tree};

use crate::fixtures::repository::{Host, Repository};
use crate::fixtures::{Home, assert_fails};

fn sparse_file(home: &Home, path: &str, length: u64) {
    let file = File::create(home.write(path, "")).unwrap();
    file.set_len(length).unwrap();
}

fn on_disk(home: &Home) -> Tree {
    Tree::anywhere(&home.path("")).unwrap()
}

/// Gives the id of a tree that has one object under `count` names.
fn repeated(app: &Repository, entry: &str, count: usize) -> String {
    let lines: String = (0..count)
        .map(|name| format!("{entry}\t{name}\n"))
        .collect();
    app.pipe("mktree", lines.as_bytes())
}

#[test]
fn a_file_past_100_mib_and_a_folder_past_512_are_refused() {
    let home = Home::new();
    sparse_file(&home, "large", (100 << 20) + 1);
    for name in 0..6 {
        sparse_file(&home, &format!("folder/{name}"), 86 << 20);
    }
    let tree = on_disk(&home);
    assert_fails(tree.read("large"), Class::Invalid, "limit of 100 MiB");
    assert_fails(tree.files("folder"), Class::Invalid, "limit of 512 MiB");
}

#[test]
fn a_folder_is_read_64_deep_and_a_path_followed_256() {
    let home = Home::new();
    home.write(&format!("a/{}file", "a/".repeat(65)), "");
    home.write(&format!("{}file", "b/".repeat(257)), "");
    let tree = on_disk(&home);
    assert_eq!(tree.files("a/a").unwrap().len(), 1);
    assert_fails(tree.files("a"), Class::Invalid, "more than 64 folders deep");
    let deep = tree.list(&"b/".repeat(257));
    assert_fails(deep, Class::Invalid, "more than 256 folders deep");
}

#[test]
fn a_path_leads_through_40_links() {
    let home = Home::new();
    home.write("0", "end");
    for link in 1..=41 {
        symlink((link - 1).to_string(), home.path(&link.to_string())).unwrap();
    }
    assert_eq!(on_disk(&home).read("40").unwrap(), "end");
    assert_fails(on_disk(&home).read("41"), Class::Invalid, "more than 40");
}

#[test]
fn a_link_in_a_commit_is_no_longer_than_one_on_disk() {
    let app = Host::new().repository("app");
    let link = format!("120000 blob {}", app.store("./".repeat(2049)));
    app.commit_tree(&repeated(&app, &link, 1));
    assert_fails(app.head().read("0"), Class::Invalid, "limit of 4 KiB");
}

#[test]
fn a_folder_of_100_000_entries_is_read_and_a_larger_one_refused() {
    let app = Host::new().repository("app");
    let file = format!("100644 blob {}", app.store(""));
    let full = repeated(&app, &file, 100_000);
    app.commit_tree(&full);
    assert_eq!(app.head().files(".").unwrap().len(), 100_000);
    let nested = repeated(&app, &format!("040000 tree {full}"), 1);
    for tree in [nested, repeated(&app, &file, 100_001)] {
        app.commit_tree(&tree);
        assert_fails(
            app.head().files("."),
            Class::Invalid,
            "more than 100000 entries",
        );
    }
}

#[test]
fn long_paths_count_towards_a_folders_size() {
    let app = Host::new().repository("app");
    let files = repeated(&app, &format!("100644 blob {}", app.store("")), 10_000);
    let line = format!("040000 tree {files}\t{}\n", "a".repeat(60_000));
    app.commit_tree(&app.pipe("mktree", line.as_bytes()));
    assert_fails(app.head().files("."), Class::Invalid, "limit of 512 MiB");
}
