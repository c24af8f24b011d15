//! Servers that answer 429 or 5xx for a while.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use secateur_source::Reference::DefaultBranch;
use secateur_source::Version::Exact;
use secateur_source::{Class, Fetcher, Mode, Remote};

use crate::fixtures::repository::{Host, file};
use crate::fixtures::web::{Reply, Request, Web};
use crate::fixtures::{Home, NOW, assert_fails};
use crate::helm_repository::{assert_fetches, fetch, one_chart};
use crate::oci::{oci_url, stand_in};

/// Turns away the first request for each path.
fn busy_once(
    refusal: impl Fn() -> Reply + Send + Sync + 'static,
    answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Web {
    let asked = Mutex::new(BTreeSet::new());
    Web::plain(move |request| {
        let is_first = asked.lock().unwrap().insert(request.path.clone());
        if is_first { refusal() } else { answer(request) }
    })
}

#[test]
fn a_repository_a_registry_and_a_git_server_are_asked_again() {
    let (host, home) = (Host::new(), Home::new());
    let charts = busy_once(|| Reply::status(500), one_chart);
    assert_fetches(&home.user(), &Remote::new(&charts.url));

    let registry = busy_once(|| Reply::status(429), stand_in);
    let remote = Remote::new(oci_url(&registry, "/web"));
    let chart = home.user().oci_chart(&remote, Exact("1.0.0"), NOW);
    assert_eq!(chart.unwrap().bytes, "chart");

    host.repository("app");
    let git = busy_once(|| Reply::status(502), move |r| host.http_backend(r));
    let remote = Remote::new(format!("{}/app", git.url));
    assert_eq!(file(home.user().git(&remote, DefaultBranch, NOW)), "app");
}

#[test]
fn retry_after_is_waited_for_in_seconds_or_by_the_servers_clock() {
    for value in ["1", "Mon, 01 Jan 2001 00:00:01 GMT"] {
        let refusal = move || {
            let reply = Reply::status(503).header("retry-after", value);
            reply.header("date", "Mon, 01 Jan 2001 00:00:00 GMT")
        };
        let (web, start) = (busy_once(refusal, one_chart), Instant::now());
        assert_fetches(&Home::new().user(), &Remote::new(&web.url));
        assert!(start.elapsed() >= Duration::from_secs(2), "{value}");
    }
}

#[test]
fn asking_ends_after_five_attempts_or_when_waiting_cannot_help() {
    for (status, wait, class, words, attempts) in [
        (503, "soon", Class::Unavailable, "503", 5),
        (501, "", Class::Unavailable, "501", 1),
        (404, "", Class::NotFound, "404", 1),
        (429, "45", Class::RateLimited, "a wait of 45 s", 1),
        (429, "18446744073709551615", Class::RateLimited, "429", 1),
    ] {
        let web = Web::plain(move |_| Reply::status(status).header("retry-after", wait));
        let home = Home::new();
        let mut options = home.options(Mode::User);
        options.timeout = Duration::from_secs(40);
        let outcome = fetch(&Fetcher::new(options), &Remote::new(&web.url));
        assert_fails(outcome, class, words);
        assert_eq!(web.requests().len(), attempts, "{status} {wait}");
    }
}
