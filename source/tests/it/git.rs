//! References, submodules and freshness, against git's daemon.

use secateur_source::Reference::{Branch, Commit, DefaultBranch, Range, Revision, Tag};
use secateur_source::{Class, Remote};

use crate::fixtures::repository::{Host, file};
use crate::fixtures::{HOUR, Home, NOW, ONE_X, PASSWORD, assert_fails};

#[test]
fn every_kind_of_reference_leads_to_its_commit() {
    let host = Host::new();
    let app = host.repository("app");
    let inner = app.commit("no ref is here");
    for (content, tag) in [
        ("light", "v1.0.0"),
        ("annotated", "-a -m note v1.1.0"),
        ("two", "v2.0.0"),
    ] {
        app.commit(content);
        app.git(&format!("tag {tag}"));
    }
    app.git("branch release/2");
    app.git("update-ref refs/pull/7/head v1.0.0");
    let tip = app.commit("tip");
    let (_daemon, url) = host.daemon();
    for url in [
        format!("{url}/app"),
        format!("file://{}", app.path()),
        app.path(),
    ] {
        for (reference, expected) in [
            (DefaultBranch, "tip"),
            (Branch("release/2"), "two"),
            (Tag("v1.0.0"), "light"),
            (Tag("v1.1.0"), "annotated"),
            (Range(ONE_X), "annotated"),
            (Commit(&tip), "tip"),
            (Commit(&inner), "no ref is here"),
            (Commit(&inner[..8]), "no ref is here"),
            (Revision("v1.1.0"), "annotated"),
            (Revision("main~2"), "annotated"),
            (Revision("HEAD^"), "two"),
            (Revision("refs/pull/7/head"), "light"),
            (Revision(&inner[..8]), "no ref is here"),
        ] {
            let home = Home::new();
            let tree = home.user().git(&Remote::new(&url), reference, NOW);
            assert_eq!(file(tree), expected, "{url} {reference:?}");
        }
    }
}

#[test]
fn what_is_missing_is_named() {
    let (host, home) = (Host::new(), Home::new());
    host.repository("app");
    host.repository("empty").git("update-ref -d HEAD");
    let (_daemon, url) = host.daemon();
    let absent = "1".repeat(40);
    for (name, reference, class, words) in [
        ("app", Branch("nope"), Class::NotFound, "no branch `nope`"),
        ("app", Tag("main"), Class::NotFound, "no tag `main`"),
        ("app", Revision("nope"), Class::NotFound, "`nope`"),
        ("app", Range(ONE_X), Class::NotFound, "range `1.x`"),
        ("app", Commit(&absent), Class::NotFound, absent.as_str()),
        ("app", Commit("main"), Class::Invalid, "hex digits"),
        ("empty", DefaultBranch, Class::NotFound, "default branch"),
        ("other", DefaultBranch, Class::NotFound, "not exported"),
    ] {
        let remote = Remote::new(format!("{url}/{name}"));
        assert_fails(home.user().git(&remote, reference, NOW), class, words);
    }
}

#[test]
fn force_pushes_moved_tags_and_deleted_branches_are_followed() {
    let (host, home) = (Host::new(), Home::new());
    let app = host.repository("app");
    app.commit("before");
    app.git("tag -a -m note v1.0.0");
    app.git("branch topic");
    let (_daemon, url) = host.daemon();
    let (fetcher, remote) = (home.user(), Remote::new(format!("{url}/app")));
    let references = [Branch("main"), Tag("v1.0.0"), Revision("main~0")];
    let contents = || references.map(|reference| file(fetcher.git(&remote, reference, NOW)));
    assert_eq!(contents(), ["before"; 3]);

    app.git("update-ref refs/heads/main main~1");
    app.commit("after");
    app.git("tag --force -a -m note v1.0.0");
    app.git("branch -D topic");
    app.git("branch topic/nested");
    assert_eq!(contents(), ["after"; 3]);
    assert_fails(
        fetcher.git(&remote, Branch("topic"), NOW),
        Class::NotFound,
        "topic",
    );
    let history = fetcher.git_history(&remote, NOW).unwrap();
    assert_fails(history.tree("topic"), Class::NotFound, "topic");
    assert_eq!(history.tags().unwrap(), ["v1.0.0"]);
    assert_eq!(history.history("main~1", "topic/nested").unwrap().len(), 2);
}

#[test]
fn a_branch_is_asked_for_only_when_old_or_invalidated() {
    let (host, home) = (Host::new(), Home::new());
    let app = host.repository("app");
    let (daemon, url) = host.daemon();
    let (fetcher, remote) = (home.service(), Remote::new(format!("{url}/app")));
    assert_eq!(file(fetcher.git(&remote, Branch("main"), HOUR)), "app");
    app.commit("new");
    assert_eq!(file(fetcher.git(&remote, Branch("main"), HOUR)), "app");
    assert_eq!(daemon.connections(), 1);
    fetcher.invalidate(&remote.url);
    assert_eq!(file(fetcher.git(&remote, Branch("main"), HOUR)), "new");
    assert_eq!(file(fetcher.git(&remote, Branch("main"), HOUR)), "new");
    assert_eq!(daemon.connections(), 2);
}

#[test]
fn offline_a_commit_or_tag_comes_from_the_cache_and_a_branch_fails() {
    let (host, home) = (Host::new(), Home::new());
    let (app, library) = (host.repository("app"), host.repository("library"));
    app.commit_submodule("../library", &library);
    app.git("tag v1.0.0");
    let commit = app.git("rev-parse HEAD");
    let (daemon, url) = host.daemon();
    let remote = Remote::new(format!("{url}/app"));
    let module = |reference| home.user().git(&remote, reference, NOW)?.subtree("module");
    for reference in [Branch("main"), Range(ONE_X), Tag("v1.0.0")] {
        assert_eq!(file(module(reference)), "library");
    }
    drop(daemon);
    for reference in [Commit(&commit), Revision(&commit), Tag("v1.0.0")] {
        assert_eq!(file(module(reference)), "library");
    }
    for reference in [Branch("main"), Range(ONE_X)] {
        assert_fails(module(reference), Class::Unavailable, "cannot connect");
    }
}

#[test]
fn offline_a_branch_that_is_named_like_a_version_or_a_commit_fails() {
    let (host, home) = (Host::new(), Home::new());
    let app = host.repository("app");
    for line in ["branch 1.2.3", "branch 2024", "tag v1.0.0"] {
        app.git(line);
    }
    let (daemon, url) = host.daemon();
    let remote = Remote::new(format!("{url}/app"));
    let fetch = |name| home.user().git(&remote, Revision(name), NOW);
    for name in ["1.2.3", "2024", "v1.0.0"] {
        assert_eq!(file(fetch(name)), "app");
    }
    drop(daemon);
    assert_eq!(file(fetch("v1.0.0")), "app");
    for name in ["1.2.3", "2024"] {
        assert_fails(fetch(name), Class::Unavailable, "cannot connect");
    }
}

#[test]
fn nested_submodules_are_fetched_at_their_commits_when_entered() {
    let (host, home) = (Host::new(), Home::new());
    let [app, library, base] = ["app", "library", "base"].map(|name| host.repository(name));
    let (daemon, url) = host.daemon();
    library.commit_submodule(&format!("{url}/base"), &base);
    app.commit_submodule("../library", &library);
    base.commit("newer than the pin");
    let tree = home
        .user()
        .git(&Remote::new(format!("{url}/app")), DefaultBranch, NOW)
        .unwrap();
    assert_eq!(daemon.connections(), 1);
    assert_eq!(tree.files(".").unwrap()["module/module/file"], "base");
    assert_eq!(tree.read("module/../file").unwrap(), "app");
}

#[test]
fn a_submodule_that_cannot_be_fetched_is_an_error_and_not_an_empty_folder() {
    let (host, home) = (Host::new(), Home::new());
    let (app, library) = (host.repository("app"), host.repository("library"));
    let (_daemon, url) = host.daemon();
    for (module, class, words) in [
        ("../gone", Class::NotFound, "submodule module"),
        (&library.path(), Class::Forbidden, "on this machine"),
    ] {
        app.commit_submodule(module, &library);
        let tree = home
            .user()
            .git(&Remote::new(format!("{url}/app")), DefaultBranch, NOW);
        assert_fails(tree.unwrap().files("."), class, words);
    }
}

#[test]
fn the_controller_reads_no_repository_on_its_own_disk() {
    let (host, home) = (Host::new(), Home::new());
    let path = host.repository("app").path();
    for url in [format!("file://{path}"), path] {
        let tree = home.service().git(&Remote::new(url), DefaultBranch, NOW);
        assert_fails(tree, Class::Forbidden, "own disk");
    }
}

#[test]
fn instead_of_rewrites_a_url() {
    let (host, home) = (Host::new(), Home::new());
    host.repository("app");
    let (_daemon, url) = host.daemon();
    home.write(
        ".gitconfig",
        format!("[url \"{url}/\"]\ninsteadOf = /team/\n"),
    );
    assert_eq!(
        file(
            home.user()
                .git(&Remote::new("/team/app"), DefaultBranch, NOW)
        ),
        "app"
    );
}

#[test]
fn a_mistyped_url_does_not_show_its_password() {
    let remote = Remote::new(format!("https//ada:{PASSWORD}@127.0.0.1/app"));
    let tree = Home::new().user().git(&remote, DefaultBranch, NOW);
    assert_fails(tree, Class::NotFound, "not a git repository");
}
