//! Git's HTTP backend: logins, redirects, and how much is transferred.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use secateur_source::Reference::{Branch, Commit, DefaultBranch};
use secateur_source::{Class, Remote};

use crate::fixtures::certificates::{Certificates, Clients};
use crate::fixtures::repository::{Host, file, noise};
use crate::fixtures::web::{Reply, Web};
use crate::fixtures::{Home, LOGIN, NOW, PASSWORD, assert_fails, with_secret};

pub(crate) fn public(host: &Host) -> Web {
    let host = host.clone();
    Web::plain(move |request| host.http_backend(request))
}

pub(crate) fn private(host: &Host, certificates: Option<&Certificates>) -> Web {
    let host = host.clone();
    Web::start(
        certificates.map(|c| c.server(Clients::Any)),
        move |request| {
            if request.is_logged_in() || request.header("authorization") == "Bearer token" {
                host.http_backend(request)
            } else {
                Reply::status(401).header("www-authenticate", "Basic realm=\"git\"")
            }
        },
    )
}

#[test]
fn a_secret_gives_a_login_or_token_and_a_private_ca() {
    let (host, home, certificates) = (Host::new(), Home::new(), Certificates::new());
    host.repository("app");
    let web = private(&host, Some(&certificates));
    let url = format!("{}/app", web.url);
    let fetch = |data: &[_]| {
        home.service()
            .git(&with_secret(&url, data), DefaultBranch, NOW)
    };
    let ca = ("ca.crt", certificates.authority.as_str());
    assert_eq!(file(fetch(&[LOGIN[0], LOGIN[1], ca])), "app");
    assert_eq!(file(fetch(&[("bearerToken", "token\n"), ca])), "app");
    assert_fails(fetch(&LOGIN), Class::Forbidden, "ca.crt");
    assert_fails(fetch(&[ca]), Class::Forbidden, "401");
    assert_fails(
        fetch(&[("username", "eve"), LOGIN[1], ca]),
        Class::Forbidden,
        "401",
    );
}

#[test]
fn a_users_own_login_is_found_and_a_tenant_never_gets_it() {
    let (host, certificates) = (Host::new(), Certificates::new());
    host.repository("app");
    let web = private(&host, Some(&certificates));
    let (url, remote) = (&web.url, Remote::new(format!("{}/app", web.url)));
    let stored = url.replace("://", &format!("://ada:{PASSWORD}@")) + "\n";
    let script = format!(
        "[credential \"{url}\"]\nusername = ada\nhelper = \"!echo password={PASSWORD}; :\""
    );
    let netrc = format!("machine 127.0.0.1 login ada password {PASSWORD}");
    for (config, path, content) in [
        (
            "[credential]\nhelper = !false\nhelper = store",
            ".git-credentials",
            stored.as_str(),
        ),
        (script.as_str(), "unused", ""),
        (
            "[credential]\nhelper = \"!echo password=old; :\"\nhelper =",
            ".netrc",
            netrc.as_str(),
        ),
    ] {
        let home = Home::new();
        home.write("ca.pem", &certificates.authority);
        home.write(
            ".gitconfig",
            format!("[http]\nsslCAInfo = ~/ca.pem\n{config}\n"),
        );
        home.write(path, content);
        assert_eq!(
            file(home.user().git(&remote, DefaultBranch, NOW)),
            "app",
            "{config}"
        );
        let tenant = with_secret(&remote.url, &[("ca.crt", &certificates.authority)]);
        assert_fails(
            home.service().git(&tenant, DefaultBranch, NOW),
            Class::Forbidden,
            "401",
        );
    }
}

#[test]
fn netrc_may_hold_a_comment_in_latin_1() {
    let (host, home) = (Host::new(), Home::new());
    host.repository("app");
    let web = private(&host, None);
    let entry = format!("machine 127.0.0.1 login ada password {PASSWORD}");
    home.write(".netrc", [b"# caf\xe9\n", entry.as_bytes()].concat());
    let remote = Remote::new(format!("{}/app", web.url));
    assert_eq!(file(home.user().git(&remote, DefaultBranch, NOW)), "app");
}

#[test]
fn a_password_in_the_url_is_used_and_never_shown_or_stored() {
    let (host, home) = (Host::new(), Home::new());
    host.repository("app");
    let web = private(&host, None);
    let remote = Remote::new(web.url.replace("://", &format!("://ada:{PASSWORD}@")) + "/app");
    let tree = home.user().git(&remote, DefaultBranch, NOW).unwrap();
    assert!(!format!("{remote:?} {tree:?}").contains(PASSWORD));
    assert_fails(
        home.user().git(&remote, Branch("x"), NOW),
        Class::NotFound,
        &web.url,
    );
    let search = home
        .command("grep")
        .args(["-r", PASSWORD, "cache"])
        .output();
    assert_eq!(search.unwrap().status.code(), Some(1));
    let broken = Remote::new(format!("https://ada:{PASSWORD}/x@127.0.0.1/app"));
    assert_fails(
        home.user().git(&broken, DefaultBranch, NOW),
        Class::Invalid,
        "not a URL",
    );
}

#[test]
fn a_moved_repository_and_a_foreign_submodule_get_no_credentials() {
    let (host, home) = (Host::new(), Home::new());
    let [app, library, base] = ["app", "library", "base"].map(|name| host.repository(name));
    let (guarded, elsewhere) = (private(&host, None), public(&host));
    library.commit_submodule(&format!("{}/base", elsewhere.url), &base);
    app.commit_submodule("../library", &library);
    let new_place = elsewhere.url.clone();
    let old_place = Web::plain(move |request| Reply::redirect(request, &new_place));
    for web in [&guarded, &old_place] {
        let remote = with_secret(&format!("{}/app", web.url), &LOGIN);
        let tree = home.service().git(&remote, DefaultBranch, NOW).unwrap();
        assert_eq!(file(tree.subtree("module/module")), "base");
        assert!(web.requests()[0].is_logged_in());
    }
    elsewhere.assert_asked_without_credentials();
}

#[test]
fn a_commit_comes_without_its_history_and_history_only_once() {
    let (host, home) = (Host::new(), Home::new());
    let app = host.repository("app");
    app.add("large", noise(200_000));
    app.commit("large");
    app.git("rm large");
    let inner = app.commit("inner");
    app.commit("tip");
    app.git("config uploadpack.allowAnySHA1InWant true");
    let sent = Arc::new(AtomicUsize::new(0));
    let (backend, count) = (host.clone(), sent.clone());
    let web = Web::plain(move |request| {
        let reply = backend.http_backend(request);
        count.fetch_add(reply.body.len(), SeqCst);
        reply
    });
    let (fetcher, remote) = (home.user(), Remote::new(format!("{}/app", web.url)));
    assert_eq!(file(fetcher.git(&remote, Branch("main"), NOW)), "tip");
    assert_eq!(file(fetcher.git(&remote, Branch("main"), NOW)), "tip");
    assert_eq!(
        web.requests().len(),
        3,
        "an unchanged branch costs one request"
    );
    assert_eq!(file(fetcher.git(&remote, Commit(&inner), NOW)), "inner");
    assert!(sent.swap(0, SeqCst) < 20_000);
    fetcher.git_history(&remote, NOW).unwrap();
    assert!(sent.swap(0, SeqCst) > 200_000);
    app.commit("newer");
    assert_eq!(
        file(fetcher.git_history(&remote, NOW).unwrap().tree("main")),
        "newer"
    );
    assert!(sent.swap(0, SeqCst) < 20_000);
}

#[test]
fn a_pack_that_is_cut_damaged_or_too_large_is_an_error_and_is_not_kept() {
    let host = Host::new();
    let app = host.repository("app");
    app.add("large", noise(20_000));
    app.commit("large");
    type Damage = fn(&mut Vec<u8>);
    let announce_many: Damage = |body| {
        let start = body.windows(4).position(|w| w == b"PACK").unwrap();
        body[start + 8] = 1;
    };
    let cases: [(Damage, _, _); 3] = [
        (|body| body.truncate(10_000), Class::Unavailable, "hung up"),
        (
            |body| body[5000] ^= 1,
            Class::Unavailable,
            "cannot be stored",
        ),
        (announce_many, Class::Invalid, "more than 2000000 objects"),
    ];
    for (damage, class, words) in cases {
        let (home, host) = (Home::new(), host.clone());
        let web = Web::plain(move |request| {
            let mut reply = host.http_backend(request);
            if request.method == "POST" {
                damage(&mut reply.body);
            }
            reply
        });
        let remote = Remote::new(format!("{}/app", web.url));
        assert_fails(home.user().git(&remote, DefaultBranch, NOW), class, words);
        assert_fails(home.user().git_history(&remote, NOW), class, words);
        assert!(home.cache_entries("").is_empty());
    }
}

#[test]
fn a_web_page_is_not_a_repository() {
    let (web, home) = (Web::plain(|_| Reply::ok("<html>")), Home::new());
    let tree = home.user().git(&Remote::new(&web.url), DefaultBranch, NOW);
    assert_fails(tree, Class::Invalid, "smart protocol");
}

#[test]
fn a_history_that_git_sends_as_deltas_of_one_size_is_fetched() {
    let (host, home) = (Host::new(), Home::new());
    let app = host.repository("app");
    let mut content = noise(300_000);
    for version in 0..20 {
        content[version * 1000] ^= 1;
        app.add("large", &content);
        app.commit(&version.to_string());
    }
    let web = public(&host);
    let remote = Remote::new(format!("{}/app", web.url));
    let history = home.user().git_history(&remote, NOW).unwrap();
    assert_eq!(file(history.tree("main~19")), "0");
}
