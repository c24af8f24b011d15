//! The distribution registry, filled by `helm push`, and a stand-in for what it does not do alone.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use secateur_source::Version::{Exact, Range};
use secateur_source::{Class, Remote};
use serde_json::{Value, json};

use crate::fixtures::certificates::Certificates;
use crate::fixtures::server::Running;
use crate::fixtures::tokens;
use crate::fixtures::web::{Reply, Request, Web};
use crate::fixtures::{
    HOUR, Home, LOGIN, NOW, ONE_X, PASSWORD, assert_fails, encoded_login, run, sha256, wait_until,
    with_secret,
};
use crate::helm_repository::{fetch, package};

/// `LOGIN`, hashed by bcrypt at its lowest cost.
const HTPASSWD: &str = "ada:$2a$04$secateursecateursecatefaRKxh1cdztvSzA3wzbFGexGGATuMrm\n";

/// With TLS. Helm is logged in to it from `publisher`.
struct Registry {
    process: Option<Running>,
    publisher: Home,
    host: String,
    authority: String,
}

impl Registry {
    fn start() -> Self {
        let home = Home::new();
        let auth = json!({"htpasswd": {"realm": "test", "path": home.write("htpasswd", HTPASSWD)}});
        Self::with_auth(home, Certificates::new(), &auth)
    }

    fn with_auth(mut home: Home, certificates: Certificates, auth: &Value) -> Self {
        let config = json!({
            "version": "0.1",
            "storage": {"inmemory": {}},
            "auth": auth,
            "http": {"addr": "127.0.0.1:0", "tls": {
                "certificate": home.write("tls.crt", &certificates.certificate),
                "key": home.write("tls.key", &certificates.key),
            }},
        });
        let config = home.write("registry.yaml", serde_yaml::to_string(&config).unwrap());
        let log = File::create(home.path("log")).unwrap();
        let mut serve = home.command("docker-registry");
        serve
            .args(["serve", &config])
            .env("OTEL_TRACES_EXPORTER", "none");
        let process = serve.stdout(log.try_clone().unwrap()).stderr(log).spawn();
        let process = Some(Running(
            process.expect("docker-registry cannot run; run scripts/test"),
        ));
        let listening = || {
            let log = fs::read_to_string(home.path("log")).ok()?;
            Some(
                log.split_once("listening on ")?
                    .1
                    .split_once(',')?
                    .0
                    .to_owned(),
            )
        };
        wait_until("the registry", || listening().is_some());
        let (host, authority) = (listening().unwrap(), certificates.authority);
        home.set("SSL_CERT_FILE", home.write("ca.pem", &authority));
        let login = [
            "registry",
            "login",
            &host,
            "-u",
            "ada",
            "-p",
            PASSWORD,
            "--ca-file",
            "ca.pem",
        ];
        run(home.command("helm").args(login));
        Self {
            process,
            publisher: home,
            host,
            authority,
        }
    }

    /// Gives the archive, and the digest of its manifest.
    fn push(&self, version: &str) -> (Vec<u8>, String) {
        let (archive, to) = (
            package(&self.publisher, version),
            format!("oci://{}/charts", self.host),
        );
        let mut helm = self.publisher.command("helm");
        let output = helm
            .args(["push", &archive, &to, "--ca-file", "ca.pem"])
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let digest = printed
            .lines()
            .find_map(|line| line.strip_prefix("Digest: "));
        (
            fs::read(archive).unwrap(),
            digest.expect(&printed).to_owned(),
        )
    }

    fn remote(&self, path: &str) -> Remote {
        Remote::new(format!("oci://{}/charts{path}", self.host))
    }
}

#[test]
fn a_chart_is_pulled_by_tag_digest_and_range_with_helms_login() {
    let mut registry = Registry::start();
    let [old, built, two] =
        ["1.0.0", "1.2.0+build", "v2.0.0"].map(|version| registry.push(version));
    let fetcher = registry.publisher.user();
    let by_digest = format!("/web@{}", old.1);
    let cases = [
        (registry.remote("/web:1.0.0"), Range(ONE_X), &old),
        (registry.remote(&by_digest), Range(ONE_X), &old),
        (registry.remote("/web"), Exact("1.2.0+build"), &built),
        (registry.remote("/web"), Exact("2.0.0"), &two),
    ];
    let pull_pinned = || {
        for (remote, version, (expected, _)) in &cases {
            let archive = fetcher.oci_chart(remote, *version, NOW).unwrap();
            assert_eq!(archive.bytes, expected, "{remote:?} {version:?}");
        }
    };
    pull_pinned();
    let prefix = registry.remote("/");
    let best = || fetcher.helm_chart(&prefix, "web", Range(ONE_X), NOW);
    assert_eq!(
        best().unwrap().label,
        format!("{}web:1.2.0+build", prefix.url)
    );
    assert_fails(
        fetcher.helm_chart(&prefix, "web", Exact("3.0.0"), NOW),
        Class::NotFound,
        "3.0.0",
    );
    assert_fails(
        fetcher.oci_chart(&cases[0].0, Exact("2.0.0"), NOW),
        Class::Invalid,
        "keep one",
    );

    registry.process = None;
    pull_pinned();
    assert_fails(best(), Class::Unavailable, "refused");
}

#[test]
fn a_tag_that_is_pushed_again_is_followed() {
    let registry = Registry::start();
    let (fetcher, remote) = (registry.publisher.user(), registry.remote("/web"));
    let pull = |max_age| {
        fetcher
            .oci_chart(&remote, Exact("1.0.0"), max_age)
            .unwrap()
            .bytes
    };
    let (first, _) = registry.push("1.0.0");
    assert_eq!(pull(NOW), first);
    registry.publisher.write("web/values.yaml", "changed: true");
    let (second, _) = registry.push("1.0.0");
    assert_eq!((pull(HOUR), pull(NOW)), (first.into(), second.into()));
}

#[test]
fn logins_come_from_a_secret_or_from_docker_and_its_helpers() {
    let registry = Registry::start();
    let (chart, _) = registry.push("1.0.0");
    let (host, remote) = (&registry.host, registry.remote(""));
    let stored = json!({"auths": {host: {"auth": encoded_login()}}}).to_string();
    let helped = json!({"credHelpers": {host: "test"}}).to_string();

    let mut home = Home::new();
    home.set("SSL_CERT_FILE", home.write("ca.pem", &registry.authority));
    assert_fails(
        fetch(&home.user(), &remote),
        Class::Forbidden,
        "helm registry login",
    );
    // The helper is a shell, and its argument `get` a script on PATH: a file just written may not be run.
    let answer = json!({"Username": "ada", "Secret": PASSWORD});
    home.write(
        "bin/get",
        format!("read -r server; [ \"$server\" = {host} ] && echo '{answer}'"),
    );
    let bash = run(home.command("sh").args(["-c", "command -v bash"]));
    symlink(bash, home.path("bin/docker-credential-test")).unwrap();
    home.set("PATH", home.path("bin").display());
    for config in [&stored, &helped] {
        home.write(".docker/config.json", config);
        assert_eq!(
            fetch(&home.user(), &remote).unwrap().bytes,
            chart,
            "{config}"
        );
        assert_fails(fetch(&home.service(), &remote), Class::Forbidden, "401");
        home.clear_cache();
    }

    let tenant = |data: &[_]| fetch(&home.service(), &with_secret(&remote.url, data));
    assert_eq!(tenant(&LOGIN).unwrap().bytes, chart);
    assert_eq!(
        tenant(&[(".dockerconfigjson", &stored)]).unwrap().bytes,
        chart
    );
    assert_fails(
        tenant(&[(".dockerconfigjson", &helped)]),
        Class::Forbidden,
        "401",
    );
}

#[test]
fn a_login_is_exchanged_for_a_token_that_the_registry_accepts() {
    let (home, certificates) = (Home::new(), Certificates::new());
    let issuer = tokens::issuer(&certificates);
    let auth = json!({"token": {
        "realm": format!("{}/token", issuer.url),
        "service": "registry",
        "issuer": tokens::ISSUER,
        "rootcertbundle": home.write("issuers.pem", &certificates.authority),
    }});
    let registry = Registry::with_auth(home, certificates, &auth);
    let (chart, _) = registry.push("1.0.0");
    let (url, ca) = (
        registry.remote("/web").url,
        ("ca.crt", &*registry.authority),
    );
    let pull = |data: &[_]| {
        Home::new()
            .service()
            .oci_chart(&with_secret(&url, data), Range(ONE_X), NOW)
    };
    let asked = issuer.requests().len();
    assert_eq!(pull(&[LOGIN[0], LOGIN[1], ca]).unwrap().bytes, chart);
    assert_eq!(
        issuer.requests().len(),
        asked + 1,
        "one token for tags, manifest and chart"
    );
    assert_fails(pull(&[ca]), Class::Forbidden, "tags/list answered 401");
    let wrong = [("username", "eve"), LOGIN[1], ca];
    assert_fails(pull(&wrong), Class::Forbidden, "/token answered 401");
}

fn manifest(media_type: &str) -> Reply {
    let digest = format!("sha256:{}", sha256(b"chart"));
    Reply::ok(
        json!({"layers": [{"mediaType": media_type, "digest": digest, "size": 5}]}).to_string(),
    )
}

pub(crate) fn stand_in(request: &Request) -> Reply {
    match (
        request.path.rsplit('/').next().unwrap(),
        request.query.as_str(),
    ) {
        ("list", "") => Reply::ok(r#"{"tags": ["1.0.0"]}"#)
            .header("link", r#"</v2/web/tags/list?last=1>; rel="next""#),
        ("list", _) => Reply::ok(r#"{"tags": ["1.1.0", "latest"]}"#),
        ("image", _) => manifest("application/vnd.oci.image.layer.v1.tar+gzip"),
        _ if request.path.contains("/blobs/") => Reply::ok("chart"),
        _ => manifest("application/vnd.cncf.helm.chart.content.v1.tar+gzip"),
    }
}

pub(crate) fn oci_url(web: &Web, path: &str) -> String {
    web.url.replace("http", "oci") + path
}

#[test]
fn a_token_opens_paged_tags_and_does_not_follow_a_blob_to_its_storage() {
    let storage = Web::plain(stand_in);
    let tokens = Web::plain(|request| {
        let form = String::from_utf8_lossy(&request.body) + request.query.as_str();
        let is_known = request.is_logged_in() || form.contains("refresh_token=refresh");
        if is_known && form.contains("scope=repository%3Aweb%3Apull&service=test") {
            Reply::ok(r#"{"access_token": "granted"}"#)
        } else {
            Reply::status(401)
        }
    });
    let challenge = format!(r#"Bearer realm="{}/token",service="test""#, tokens.url);
    let storage_url = storage.url.clone();
    let web = Web::plain(move |request| match request.header("authorization") {
        "Bearer granted" if request.path.contains("/blobs/") => {
            Reply::redirect(request, &storage_url)
        }
        "Bearer granted" => stand_in(request),
        _ => Reply::status(401).header("www-authenticate", &challenge),
    });
    let refresh = json!({"auths": {&web.url: {"identitytoken": "refresh"}}}).to_string();
    for data in [&LOGIN[..], &[(".dockerconfigjson", &refresh)]] {
        let (home, remote) = (Home::new(), with_secret(&oci_url(&web, "/web"), data));
        let archive = home
            .service()
            .oci_chart(&remote, Range(ONE_X), NOW)
            .unwrap();
        assert_eq!(archive.label, oci_url(&web, "/web:1.1.0"));
    }
    assert_eq!(tokens.requests().len(), 2, "one token for each pull");
    storage.assert_asked_without_credentials();
}

#[test]
fn a_server_reached_by_redirect_cannot_ask_for_the_login() {
    let elsewhere = Web::plain(|request| {
        let challenge = format!(r#"Bearer realm="http://{}/token""#, request.header("host"));
        Reply::status(401).header("www-authenticate", challenge)
    });
    let other = elsewhere.url.clone();
    let (web, home) = (
        Web::plain(move |request| Reply::redirect(request, &other)),
        Home::new(),
    );
    let pulled = fetch(&home.service(), &with_secret(&oci_url(&web, ""), &LOGIN));
    assert_fails(pulled, Class::Forbidden, "401");
    elsewhere.assert_asked_without_credentials();
}

#[test]
fn an_image_a_wrong_digest_and_endless_tags_are_refused() {
    let web = Web::plain(|request| match request.path.as_str() {
        path if path.contains("/blobs/") => Reply::ok("other"),
        path if path.ends_with("/list") => {
            Reply::ok(json!({"tags": vec!["a"; 60_000]}).to_string())
                .header("link", r#"<?last=a>; rel="next""#)
        }
        _ => stand_in(request),
    });
    let home = Home::new();
    for (path, words) in [
        ("/web:image", "not a Helm chart"),
        ("/web:1.0.0", "the chart has the digest"),
        (
            &format!("/web@sha256:{}", sha256(b"")),
            "the manifest has the digest",
        ),
        ("/web", "more than 100000 tags"),
    ] {
        let pulled = home
            .user()
            .oci_chart(&Remote::new(oci_url(&web, path)), Range(ONE_X), NOW);
        assert_fails(pulled, Class::Invalid, words);
    }
    assert!(home.cache_entries("").is_empty());
}

#[test]
fn a_helm_repository_may_keep_its_charts_in_a_registry() {
    let (registry, home) = (Web::plain(stand_in), Home::new());
    let index = json!({"entries": {"web": [{"version": "1.0.0", "urls": [oci_url(&registry, "/web:1.0.0")]}]}});
    let web = Web::plain(move |_| Reply::ok(index.to_string()));
    let archive = fetch(&home.service(), &with_secret(&web.url, &LOGIN));
    assert_eq!(archive.unwrap().bytes, "chart");
    registry.assert_asked_without_credentials();
}
