//! Helm repositories, and what all fetching over HTTP shares.

use std::io::{self, BufReader, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use flate2::Compression;
use flate2::write::GzEncoder;
use secateur_source::Version::{Exact, Range};
use secateur_source::{Archive, Class, Error, Fetcher, Remote};

use crate::fixtures::certificates::{Certificates, Clients};
use crate::fixtures::server::Server;
use crate::fixtures::web::{Reply, Request, Web, read_request};
use crate::fixtures::{
    HOUR, Home, LOGIN, NOW, ONE_X, PASSWORD, assert_fails, encoded_login, run, sha256, with_secret,
};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn index(url: &str) -> String {
    let digest = sha256(&gzip(b"chart"));
    format!("entries:\n  web:\n  - {{version: 1.0.0, digest: '{digest}', urls: ['{url}']}}\n")
}

/// A repository with web 1.0.0.
pub(crate) fn one_chart(request: &Request) -> Reply {
    match request.path.as_str() {
        "/index.yaml" => Reply::ok(index("web.tgz")),
        _ => Reply::ok(gzip(b"chart")),
    }
}

fn private(request: &Request) -> Reply {
    if request.is_logged_in() {
        one_chart(request)
    } else {
        Reply::status(401)
    }
}

pub(crate) fn fetch(fetcher: &Fetcher, remote: &Remote) -> Result<Archive, Error> {
    fetcher.helm_chart(remote, "web", Exact("1.0.0"), NOW)
}

#[track_caller]
pub(crate) fn assert_fetches(fetcher: &Fetcher, remote: &Remote) {
    assert_eq!(fetch(fetcher, remote).unwrap().bytes, gzip(b"chart"));
}

/// Gives the path of the archive that Helm made.
pub(crate) fn package(home: &Home, version: &str) -> String {
    home.write(
        "web/Chart.yaml",
        format!("apiVersion: v2\nname: web\nversion: {version}\n"),
    );
    run(home
        .command("helm")
        .args(["package", "web", "--destination", "charts"]));
    home.path(&format!("charts/web-{version}.tgz"))
        .display()
        .to_string()
}

#[test]
fn versions_are_found_in_an_index_that_helm_wrote() {
    let home = Home::new();
    let archives = ["1.0.0", "1.2.0+build", "v2.0.0"].map(|v| fs::read(package(&home, v)).unwrap());
    run(home.command("helm").args(["repo", "index", "charts"]));
    let root = home.path("");
    let web = Web::plain(move |request| {
        let path = request.path[1..].replace("%2B", "+");
        fs::read(root.join(path)).map_or(Reply::status(404), Reply::ok)
    });
    let remote = Remote::new(format!("{}/charts", web.url));
    let chart = |name, version| home.user().helm_chart(&remote, name, version, HOUR);
    for (version, expected) in [
        (Exact("v1.0.0"), 0),
        (Range(ONE_X), 1),
        (Exact("1.2.0"), 1),
        (Exact("2.0.0"), 2),
    ] {
        let archive = chart("web", version).unwrap();
        assert_eq!(archive.bytes, archives[expected], "{version:?}");
    }
    assert_eq!(web.requests().len(), 4, "one index and three charts");
    assert_fails(
        chart("web", Exact("3.0.0")),
        Class::NotFound,
        "it has v2.0.0, 1.2.0+build, 1.0.0",
    );
    assert_fails(
        chart("api", Exact("1.0.0")),
        Class::NotFound,
        "no such chart",
    );
}

#[test]
fn an_index_of_tens_of_mib_is_downloaded_once_for_many_components() {
    let notes = "a long description ".repeat(100);
    let filler: String = (0..11_000)
        .map(|n| format!("  - version: 0.0.{n}\n    description: {notes}\n    urls: [old.tgz]\n"))
        .collect();
    let large = index("web.tgz") + &filler;
    assert!(large.len() > 20 << 20);
    let web = Web::plain(
        move |request| match (&*request.path, request.header("if-none-match")) {
            ("/index.yaml", "\"1\"") => Reply::status(304),
            ("/index.yaml", _) => Reply::ok(&*large).header("etag", "\"1\""),
            _ => one_chart(request),
        },
    );
    let (home, remote) = (Home::new(), Remote::new(&web.url));
    let fetcher = home.user();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                fetcher
                    .helm_chart(&remote, "web", Range(ONE_X), HOUR)
                    .unwrap()
            });
        }
    });
    assert_eq!(web.requests().len(), 2);
    assert_fetches(&fetcher, &remote);
    assert_eq!(web.requests()[2].header("if-none-match"), "\"1\"");
    assert_eq!(web.requests().len(), 3);
}

#[test]
fn a_chart_that_is_wrong_cut_short_or_too_large_is_refused_and_not_kept() {
    type Answer = fn() -> Reply;
    let cases: [(Answer, _, _); 6] = [
        (
            || Reply::ok(gzip(b"other")),
            Class::Invalid,
            "should have sha256:",
        ),
        (
            || Reply::ok("half").header("content-length", 8),
            Class::Unavailable,
            "hung up",
        ),
        (
            || Reply::ok("").header("content-length", 101 << 20),
            Class::Invalid,
            "limit of 100 MiB",
        ),
        (|| Reply::status(429), Class::RateLimited, "429"),
        (|| Reply::status(503), Class::Unavailable, "503"),
        (
            || Reply::status(302).header("location", "again"),
            Class::Unavailable,
            "more than 10 times",
        ),
    ];
    for (answer, class, words) in cases {
        let web = Web::plain(move |request| match request.path.as_str() {
            "/index.yaml" => one_chart(request),
            _ => answer(),
        });
        let home = Home::new();
        assert_fails(fetch(&home.user(), &Remote::new(&web.url)), class, words);
        assert!(home.cache_entries("content").is_empty());
    }
}

#[test]
fn a_compressed_index_is_read_up_to_the_limit() {
    let oversized = gzip(&[b' '; 1 << 20]).repeat(129);
    let web = Web::plain(move |request| match request.path.as_str() {
        "/index.yaml" => {
            Reply::ok(gzip(index("web.tgz").as_bytes())).header("content-encoding", "gzip")
        }
        "/large/index.yaml" => Reply::ok(&*oversized).header("content-encoding", "gzip"),
        _ => one_chart(request),
    });
    let home = Home::new();
    assert_fetches(&home.user(), &Remote::new(&web.url));
    let large = fetch(&home.user(), &Remote::new(format!("{}/large", web.url)));
    assert_fails(large, Class::Invalid, "limit of 128 MiB");
}

#[test]
fn the_login_goes_to_no_server_that_an_index_or_a_redirect_names() {
    let elsewhere = Web::plain(one_chart);
    let other = elsewhere.url.clone();
    let web = Web::plain(move |request| match request.path.as_str() {
        _ if !request.is_logged_in() => Reply::status(401),
        "/named/index.yaml" => Reply::ok(index(&format!("{other}/web.tgz"))),
        "/moved/index.yaml" => Reply::status(301).header("location", "/index.yaml"),
        "/index.yaml" => one_chart(request),
        _ => Reply::redirect(request, &other),
    });
    for path in ["named", "moved"] {
        let home = Home::new();
        assert_fetches(
            &home.service(),
            &with_secret(&format!("{}/{path}", web.url), &LOGIN),
        );
    }
    assert_eq!(elsewhere.requests().len(), 2);
    elsewhere.assert_asked_without_credentials();
}

#[test]
fn a_token_in_the_query_is_sent_and_not_shown() {
    let web = Web::plain(|request| {
        if request.query.ends_with(PASSWORD) && request.path == "/index.yaml" {
            one_chart(request)
        } else {
            Reply::status(403)
        }
    });
    let home = Home::new();
    let remote = Remote::new(format!("{}?token={PASSWORD}", web.url));
    assert_fails(
        fetch(&home.user(), &remote),
        Class::Forbidden,
        "web.tgz answered 403",
    );
    assert!(web.requests()[1].query.ends_with(PASSWORD));
}

#[test]
fn what_helm_repo_add_saved_is_used_by_url_and_by_name() {
    let (home, certificates) = (Home::new(), Certificates::new());
    let web = Web::start(
        Some(certificates.server(Clients::Any)),
        |request| match request.path.as_str() {
            // Helm insists on more fields than we read.
            "/index.yaml" if request.header("user-agent").starts_with("Helm") => {
                Reply::ok("apiVersion: v1\nentries: {}")
            }
            _ => private(request),
        },
    );
    let ca = home.write("ca.pem", &certificates.authority);
    let login = [
        "--username",
        "ada",
        "--password",
        PASSWORD,
        "--ca-file",
        &ca,
    ];
    run(home
        .command("helm")
        .args(["repo", "add", "team", &web.url])
        .args(login));
    for url in [&format!("{}/", web.url), "@team", "alias:team"] {
        assert_fetches(&home.user(), &Remote::new(url));
    }
    assert_fails(
        fetch(&home.service(), &Remote::new("@team")),
        Class::NotFound,
        "write its URL",
    );
    assert_fails(
        fetch(&home.service(), &Remote::new(&web.url)),
        Class::Forbidden,
        "certificate",
    );
}

#[test]
fn a_client_certificate_is_shown_to_the_repository_alone() {
    let (home, certificates) = (Home::new(), Certificates::new());
    let tls = || Some(certificates.server(Clients::Certified));
    let web = Web::start(tls(), one_chart);
    let other = web.url.clone();
    let redirecting = Web::start(tls(), move |request| Reply::redirect(request, &other));
    let data = [
        ("ca.crt", &*certificates.authority),
        ("tls.crt", &certificates.certificate),
        ("tls.key", &certificates.key),
    ];
    assert!(fetch(&home.service(), &with_secret(&redirecting.url, &data)).is_err());
    assert_eq!((redirecting.requests().len(), web.requests().len()), (1, 0));
    assert_fetches(&home.service(), &with_secret(&web.url, &data));
}

#[test]
fn the_proxy_variable_is_honoured_with_its_login() {
    let (mut home, certificates) = (Home::new(), Certificates::new());
    let web = Web::start(Some(certificates.server(Clients::Any)), one_chart);
    let (port, asked) = (web.server.port, Arc::new(Mutex::new(None)));
    let log = asked.clone();
    let proxy = Server::start(move |mut client| {
        *log.lock().unwrap() = read_request(&mut BufReader::new(&client)).ok();
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &server));
            let _ = io::copy(&mut &server, &mut &client);
        });
    });
    let password = PASSWORD.replace('-', "%2D");
    home.set(
        "https_proxy",
        format!("http://ada:{password}@127.0.0.1:{}", proxy.port),
    );
    home.set(
        "SSL_CERT_FILE",
        home.write("ca.pem", &certificates.authority),
    );
    assert_fetches(&home.user(), &Remote::new("https://charts.invalid"));
    let connect = asked.lock().unwrap().clone().unwrap();
    assert_eq!(connect.path, "charts.invalid:443");
    assert_eq!(
        connect.header("proxy-authorization"),
        format!("Basic {}", encoded_login())
    );
}

#[test]
fn offline_an_exact_version_comes_from_the_cache_and_a_range_fails() {
    let (web, home) = (Web::plain(one_chart), Home::new());
    let remote = Remote::new(&web.url);
    assert_fetches(&home.user(), &remote);
    drop(web);
    assert_fetches(&home.user(), &remote);
    let ranged = home.user().helm_chart(&remote, "web", Range(ONE_X), NOW);
    assert_fails(ranged, Class::Unavailable, "refused");
}

#[test]
fn the_cache_gives_a_tenant_nothing_that_another_fetched() {
    let (web, home) = (Web::plain(private), Home::new());
    assert_fetches(&home.service(), &with_secret(&web.url, &LOGIN));
    let anonymous = home
        .service()
        .helm_chart(&Remote::new(&web.url), "web", Exact("1.0.0"), HOUR);
    assert_fails(anonymous, Class::Forbidden, "401");
    let same_digest = Web::plain(|request| match request.path.as_str() {
        "/index.yaml" => one_chart(request),
        _ => Reply::status(404),
    });
    assert_fails(
        fetch(&home.service(), &Remote::new(&same_digest.url)),
        Class::NotFound,
        "404",
    );
}

#[test]
fn a_cached_index_is_refreshed_when_its_digest_or_url_is_stale() {
    for (path, listed, is_found) in [
        ("/web.tgz", "again", true),
        ("/moved.tgz", "again", true),
        ("/web.tgz", "chart", false),
    ] {
        let published = Arc::new(Mutex::new(("/web.tgz", "chart", "chart")));
        let state = published.clone();
        let web = Web::plain(move |request| {
            let (path, listed, served) = *state.lock().unwrap();
            let digest = sha256(&gzip(listed.as_bytes()));
            let entry = format!("{{version: 1.0.0, digest: '{digest}', urls: ['{path}']}}");
            match request.path.as_str() {
                _ if !request.header("if-none-match").is_empty() => Reply::status(304),
                "/index.yaml" => {
                    Reply::ok(format!("entries: {{web: [{entry}]}}")).header("etag", "same")
                }
                asked if asked == path => Reply::ok(gzip(served.as_bytes())),
                _ => Reply::status(404),
            }
        });
        let (home, remote) = (Home::new(), Remote::new(&web.url));
        let chart = |name| home.user().helm_chart(&remote, name, Exact("1.0.0"), HOUR);
        assert_fails(chart("other"), Class::NotFound, "no such chart");
        *published.lock().unwrap() = (path, listed, "again");
        if is_found {
            assert_eq!(chart("web").unwrap().bytes, gzip(b"again"));
        } else {
            assert_fails(chart("web"), Class::Invalid, "should have sha256:");
        }
        assert_eq!(web.requests().len(), if is_found { 4 } else { 3 });
    }
}

#[test]
fn a_mirror_serves_the_index_and_its_absolute_urls_and_gets_no_login_of_the_original() {
    let mirror = Web::plain(|request| match request.path.as_str() {
        "/copy/index.yaml" => Reply::ok(index("https://localhost:1/charts/web.tgz")),
        "/copy/web.tgz" => Reply::ok(gzip(b"chart")),
        _ => Reply::status(404),
    });
    let home = Home::new();
    let mut options = home.options(secateur_source::Mode::User);
    let rule = format!("https://localhost:1/charts={}/copy", mirror.url);
    options.mirrors = vec![rule.parse().unwrap()];
    assert_fetches(
        &Fetcher::new(options),
        &with_secret("https://localhost:1/charts", &LOGIN),
    );
    mirror.assert_asked_without_credentials();
}
