//! No path or link leads out of a source, on disk or in git.

use std::fs::File;
use std::os::unix::fs::symlink;
use std::path::Path;

use secateur_source::{Class, Repository, Tree};

use crate::fixtures::repository::Host;
use crate::fixtures::{Home, assert_fails};

#[test]
fn links_and_dots_are_followed_as_far_as_the_root() {
    let host = Host::new();
    let (app, outside) = (host.repository("app"), host.0.write("outside", "private"));
    let root = Path::new(&app.path()).to_owned();
    app.add("chart/values.yaml", "");
    for (name, target) in [
        ("inside", "../file"),
        ("up", "../../outside"),
        ("absolute", &outside),
        ("loop", "loop"),
    ] {
        symlink(target, root.join("chart").join(name)).unwrap();
    }
    app.git("add chart");
    app.commit("app");
    for tree in [
        Tree::folder(&root),
        Repository::open(&root).unwrap().tree("main"),
    ] {
        let chart = tree.unwrap().subtree("chart").unwrap();
        assert_eq!(chart.read("inside").unwrap(), "app");
        assert_eq!(chart.read("../file").unwrap(), "app");
        for path in ["up", "absolute", "../../outside", &outside] {
            assert_fails(chart.read(path), Class::Invalid, "leads outside the source");
        }
        assert_fails(chart.read("loop"), Class::Invalid, "loop of symbolic links");
        assert_fails(chart.files("."), Class::Invalid, "leads outside the source");
    }
}

#[test]
fn a_file_too_large_and_a_folder_too_deep_are_refused() {
    let home = Home::new();
    File::create(home.path("large"))
        .unwrap()
        .set_len(101 << 20)
        .unwrap();
    home.write(&format!("{}file", "deep/".repeat(66)), "");
    let tree = Tree::folder(&home.path("")).unwrap();
    assert_fails(tree.read("large"), Class::Invalid, "limit of 100 MiB");
    assert_fails(
        tree.files("deep"),
        Class::Invalid,
        "more than 64 folders deep",
    );
}
