use std::io::{BufReader, Write};

use secateur_source::Version::{Exact, Range};
use secateur_source::{Archive, Class, Error, Remote};
use serde_json::json;

use crate::fixtures::server::Server;
use crate::fixtures::web::{Reply, Web, read_request};
use crate::fixtures::{Home, NOW, ONE_X, assert_fails, sha256};
use crate::helm_repository::fetch;
use crate::oci::{oci_url, stand_in};

fn pull(registry: &Web) -> Result<Archive, Error> {
    let remote = Remote::new(oci_url(registry, "/web"));
    Home::new().service().oci_chart(&remote, Range(ONE_X), NOW)
}

#[track_caller]
fn assert_index_refused(index: impl Into<Vec<u8>>, words: &str) {
    let index = index.into();
    let web = Web::plain(move |_| Reply::ok(&*index));
    let chart = fetch(&Home::new().service(), &Remote::new(&web.url));
    assert_fails(chart, Class::Invalid, words);
}

#[test]
fn an_index_past_500_000_entries_is_refused() {
    let index = format!("entries:\n  web:\n{}", "  - a\n".repeat(500_000));
    assert_index_refused(index, "more than 500000 entries");
}

#[test]
fn an_index_that_would_swell_in_memory_is_refused() {
    assert_index_refused("- &a\n".repeat(500_001), "more than 500000 YAML anchors");
    let url = "a".repeat((16 << 10) + 1);
    assert_index_refused(
        format!("entries: {{web: [urls: [{url}]]}}"),
        "limit of 16 KiB",
    );
    assert_index_refused(*b"entries: {caf\xe9: []}", "not UTF-8");
}

#[test]
fn an_index_or_chart_of_no_announced_length_is_cut_off() {
    let server = Server::start(|mut stream| {
        let request = read_request(&mut BufReader::new(&stream)).unwrap();
        let (body, times) = match request.path.as_str() {
            "/small/index.yaml" => ("entries: {web: [{version: 1.0.0, urls: [a]}]}".into(), 1),
            _ => (" ".repeat(1 << 20), 129),
        };
        let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n");
        let _ = (0..times).try_for_each(|_| stream.write_all(body.as_bytes()));
    });
    for (path, words) in [("large", "limit of 128 MiB"), ("small", "limit of 100 MiB")] {
        let remote = Remote::new(format!("http://127.0.0.1:{}/{path}", server.port));
        assert_fails(
            fetch(&Home::new().service(), &remote),
            Class::Invalid,
            words,
        );
    }
}

#[test]
fn a_manifest_token_or_page_of_tags_past_4_mib_is_refused() {
    for large in ["/token", "/tags/list", "/manifests/1.1.0"] {
        let web = Web::plain(move |request| match request.path.as_str() {
            path if path.ends_with(large) => Reply::ok(vec![b' '; (4 << 20) + 1]),
            "/token" => Reply::ok(r#"{"token": "granted"}"#),
            _ if request.header("authorization").is_empty() => {
                let realm = format!(r#"Bearer realm="http://{}/token""#, request.header("host"));
                Reply::status(401).header("www-authenticate", realm)
            }
            _ => stand_in(request),
        });
        let words = format!("{large} is larger than the limit of 4 MiB");
        assert_fails(pull(&web), Class::Invalid, &words);
    }
}

#[test]
fn a_layer_past_100_mib_is_not_asked_for() {
    let manifest = json!({"layers": [{
        "mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
        "digest": sha256(b""),
        "size": (100 << 20) + 1,
    }]});
    let web = Web::plain(move |_| Reply::ok(manifest.to_string()));
    let remote = Remote::new(oci_url(&web, "/web"));
    let pulled = Home::new()
        .service()
        .oci_chart(&remote, Exact("1.0.0"), NOW);
    assert_fails(pulled, Class::Invalid, "limit of 100 MiB");
    assert_eq!(web.requests().len(), 1);
}

#[test]
fn tags_are_asked_for_1000_pages() {
    let web = Web::plain(|_| Reply::ok("{}").header("link", r#"<?last=a>; rel="next""#));
    assert_fails(pull(&web), Class::Invalid, "1000 pages");
    assert_eq!(web.requests().len(), 1000);
}

#[test]
fn a_name_too_long_for_a_tag_is_not_kept() {
    let tags = json!({"tags": ["1.0.0", format!("1.1.0-{}", "a".repeat(123))]});
    let web = Web::plain(move |request| {
        if request.path.ends_with("/list") {
            Reply::ok(tags.to_string())
        } else {
            stand_in(request)
        }
    });
    assert_eq!(pull(&web).unwrap().label, oci_url(&web, "/web:1.0.0"));
}
