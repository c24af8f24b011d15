//! The cache under concurrent runs, damage and a size limit.

use std::fs::{self, File};
use std::thread;
use std::time::SystemTime;

use secateur_source::Reference::{Commit, DefaultBranch};
use secateur_source::{Class, Fetcher, Mode, Remote};

use crate::fixtures::repository::{Host, file, noise};
use crate::fixtures::web::Web;
use crate::fixtures::{HOUR, Home, NOW, assert_fails};
use crate::helm_repository::{assert_fetches, fetch, one_chart};

fn with_capacity(home: &Home, bytes: u64) -> Fetcher {
    let mut options = home.options(Mode::User);
    options.cache_bytes = bytes;
    Fetcher::new(options)
}

#[test]
fn runs_that_share_a_cache_all_succeed_even_while_they_evict() {
    let (host, web) = (Host::new(), Web::plain(one_chart));
    host.repository("app");
    let (_daemon, url) = host.daemon();
    let (git, charts) = (Remote::new(format!("{url}/app")), Remote::new(&web.url));
    for capacity in [0, u64::MAX] {
        let home = Home::new();
        let one_run = || {
            let fetcher = with_capacity(&home, capacity);
            for _ in 0..3 {
                assert_eq!(file(fetcher.git(&git, DefaultBranch, NOW)), "app");
                assert_eq!(
                    file(fetcher.git_history(&git, NOW).unwrap().tree("main")),
                    "app"
                );
                assert_fetches(&fetcher, &charts);
            }
        };
        thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(one_run))));
    }
}

#[test]
fn what_was_used_longest_ago_is_evicted_unless_it_is_being_read() {
    let (host, home) = (Host::new(), Home::new());
    let app = host.repository("app");
    app.add("large", noise(100_000));
    let commits = ["held", "old", "recent", "new"].map(|name| {
        let commit = app.commit(name);
        app.git(&format!("tag {name}"));
        commit
    });
    let (daemon, url) = host.daemon();
    let (fetcher, remote) = (
        with_capacity(&home, 380_000),
        Remote::new(format!("{url}/app")),
    );
    let tree = |n: usize| fetcher.git(&remote, Commit(&commits[n]), NOW);
    let held = tree(0);
    assert_eq!(
        [2, 1, 2, 3].map(|n| file(tree(n))),
        ["recent", "old", "recent", "new"]
    );
    drop(daemon);
    assert_eq!(home.cache_entries("folder").len(), 3);
    assert_fails(tree(1), Class::Unavailable, "cannot connect");
    assert_eq!([file(held), file(tree(2))], ["held", "recent"]);
}

#[test]
fn a_damaged_entry_is_fetched_again() {
    let (web, home) = (Web::plain(one_chart), Home::new());
    for kind in ["content", "answer", "none"] {
        assert_fetches(&home.user(), &Remote::new(&web.url));
        for entry in home.cache_entries(kind) {
            fs::write(entry, "{damaged").unwrap();
        }
    }
    assert_eq!(web.requests().len(), 6);
}

#[test]
fn a_repository_whose_pack_is_lost_is_fetched_again() {
    let (host, home) = (Host::new(), Home::new());
    host.repository("app");
    let (_daemon, url) = host.daemon();
    let remote = Remote::new(format!("{url}/app"));
    for _ in 0..2 {
        assert_eq!(file(home.user().git(&remote, DefaultBranch, NOW)), "app");
        assert_eq!(
            file(home.user().git_history(&remote, NOW).unwrap().tree("main")),
            "app"
        );
        for entry in home.cache_entries("folder") {
            fs::remove_dir_all(entry.join("objects")).unwrap();
        }
    }
}

#[test]
fn what_a_killed_run_left_is_swept_and_a_slow_runs_download_is_not() {
    let (web, home) = (Web::plain(one_chart), Home::new());
    let [killed, slow] = ["killed", "slow"].map(|name| {
        home.write(&format!("cache/staging/{name}/file"), "half a chart");
        let folder = File::open(home.path(&format!("cache/staging/{name}"))).unwrap();
        folder.set_modified(SystemTime::now() - HOUR).unwrap();
        folder
    });
    drop(killed);
    slow.lock_shared().unwrap();
    assert_fetches(&home.user(), &Remote::new(&web.url));
    let left = fs::read_dir(home.path("cache/staging")).unwrap();
    assert_eq!(
        left.map(|e| e.unwrap().file_name()).collect::<Vec<_>>(),
        ["slow"]
    );
}

#[test]
fn a_cache_that_cannot_be_written_is_named() {
    let (web, home) = (Web::plain(one_chart), Home::new());
    home.write("cache", "a file");
    assert_fails(
        fetch(&home.user(), &Remote::new(&web.url)),
        Class::Internal,
        "XDG_CACHE_HOME",
    );
}
