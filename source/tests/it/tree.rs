//! Paths and links, on disk and in git.

use std::os::unix::fs::symlink;
use std::path::Path;

use secateur_source::{Class, Repository, Tree};

use crate::fixtures::assert_fails;
use crate::fixtures::repository::Host;

#[test]
fn links_and_dots_lead_anywhere_on_disk_and_nowhere_outside_a_commit() {
    let host = Host::new();
    let (app, outside) = (host.repository("a ü"), host.0.write("outside", "private"));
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
    let committed = Repository::open(&root).unwrap().tree("main");
    let [on_disk, in_git] =
        [Tree::anywhere(&root), committed].map(|tree| tree.unwrap().subtree("chart").unwrap());
    for chart in [&on_disk, &in_git] {
        assert_eq!(chart.read("inside").unwrap(), "app");
        assert_eq!(chart.read("../file").unwrap(), "app");
        assert_fails(chart.read("loop"), Class::Invalid, "loop of symbolic links");
    }
    for path in ["up", "absolute", "../../outside", &outside] {
        assert_eq!(on_disk.read(path).unwrap(), "private");
        assert_fails(
            in_git.read(path),
            Class::Invalid,
            "leads outside the source",
        );
    }
    assert_fails(
        in_git.files("."),
        Class::Invalid,
        "leads outside the source",
    );
}

#[test]
fn a_name_in_a_commit_that_is_not_utf8_is_named() {
    let app = Host::new().repository("app");
    let line = [b"100644 blob ", app.store("").as_bytes(), b"\tcaf\xe9\n"].concat();
    app.commit_tree(&app.pipe("mktree", &line));
    let files = app.head().files(".");
    assert_fails(files, Class::Invalid, "the name caf\u{fffd} of");
}
