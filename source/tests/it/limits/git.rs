use std::io::{self, Write};

use secateur_source::Reference::DefaultBranch;
use secateur_source::{Class, Remote};

use crate::fixtures::repository::Host;
use crate::fixtures::server::Server;
use crate::fixtures::{Home, NOW, assert_fails};

fn packet(content: &str) -> String {
    format!("{:04x}{content}", content.len() + 4)
}

/// Against a daemon that sends `start`, then `repeated` until it has sent just over `mib`.
#[track_caller]
fn assert_refused(start: String, repeated: String, mib: usize, words: &str) {
    let server = Server::start(move |mut stream| {
        let _ = stream.write_all(start.as_bytes());
        let times = (mib << 20) / repeated.len() + 1;
        let _ = (0..times).try_for_each(|_| stream.write_all(repeated.as_bytes()));
        let _ = io::copy(&mut stream, &mut io::sink());
    });
    let remote = Remote::new(format!("git://127.0.0.1:{}/app", server.port));
    let tree = Home::new().service().git(&remote, DefaultBranch, NOW);
    assert_fails(tree, Class::Invalid, words);
}

#[test]
fn a_list_of_refs_past_64_mib_is_refused() {
    let line = format!("{} refs/heads/{}\n", "1".repeat(40), "a".repeat(60_000));
    let words = "list of refs is larger than the limit of 64 MiB";
    assert_refused(String::new(), packet(&line), 64, words);
}

#[test]
fn a_transfer_past_1_gib_is_refused() {
    let refs = packet(&format!("{} HEAD\0side-band-64k\n", "1".repeat(40))) + "0000";
    // Progress counts like the pack itself, and takes no disk.
    let progress = packet(&format!("\x02{}", ".".repeat(65_000)));
    assert_refused(refs, progress, 1024, "larger than the limit of 1 GiB");
}

#[test]
fn a_large_file_stops_only_what_reads_it() {
    let (host, home) = (Host::new(), Home::new());
    let app = host.repository("app");
    app.add("media/large", vec![0; (100 << 20) + 1]);
    app.add("chart/values.yaml", "a: b");
    app.commit("large");
    let (_daemon, url) = host.daemon();
    let remote = Remote::new(format!("{url}/app"));
    let tree = home.service().git(&remote, DefaultBranch, NOW).unwrap();
    assert_eq!(tree.files("chart").unwrap()["values.yaml"], "a: b");
    let words = "media/large is larger than the limit of 100 MiB";
    assert_fails(tree.files("media"), Class::Invalid, words);
}

#[test]
fn a_large_gitmodules_is_refused() {
    let host = Host::new();
    let (app, library) = (host.repository("app"), host.repository("library"));
    app.commit_submodule(&"a".repeat(1 << 20), &library);
    assert_fails(app.head().files("module"), Class::Invalid, "limit of 1 MiB");
}
