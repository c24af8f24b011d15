//! The logins that CI systems give git: extra headers and askpass programs.

use std::fs;

use secateur_source::Reference::DefaultBranch;
use secateur_source::{Class, Error, Fetcher, Remote, Tree};

use crate::fixtures::repository::{Host, file};
use crate::fixtures::web::{Reply, Web};
use crate::fixtures::{Home, NOW, PASSWORD, assert_fails, run};
use crate::git_http::{private, public};

fn host() -> Host {
    let host = Host::new();
    host.repository("app");
    host
}

fn fetch(fetcher: &Fetcher, server: &str) -> Result<Tree, Error> {
    fetcher.git(&Remote::new(format!("{server}/app")), DefaultBranch, NOW)
}

#[test]
fn the_extra_headers_sent_are_those_that_git_sends() {
    let web = public(&host());
    let url = &web.url;
    let (app, other) = (&format!("{url}/app"), &format!("{url}/ap"));
    let named = &url.replace("://", "://ada@");
    let schemeless = &url.replace("http://", "");
    let all = &String::new();
    for (settings, expected) in [
        (vec![(all, "A: 1"), (url, "B: 2"), (app, "C: 3")], "123"),
        (vec![(app, "A: 1"), (url, "B: 2"), (all, "")], "1"),
        (vec![(all, "A: 1"), (url, ""), (url, "B: 2")], "2"),
        (
            vec![(other, "A: 1"), (named, "B: 2"), (schemeless, "C: 3")],
            "",
        ),
        (vec![(all, "no colon"), (all, "A:"), (all, "B: 2")], "2"),
    ] {
        let mut home = Home::new();
        home.set("GIT_CONFIG_COUNT", settings.len());
        for (n, (scope, value)) in settings.iter().enumerate() {
            let key = format!("http.{scope}.extraHeader").replace("..", ".");
            home.set(&format!("GIT_CONFIG_KEY_{n}"), key);
            home.set(&format!("GIT_CONFIG_VALUE_{n}"), value);
        }
        let before = web.requests().len();
        run(home.command("git").args(["ls-remote", app]));
        assert_eq!(file(fetch(&home.user(), url)), "app");
        for request in &web.requests()[before..] {
            let sent = ["a", "b", "c"].map(|name| request.header(name)).concat();
            assert_eq!(sent, expected, "{settings:?} {request:?}");
        }
    }
}

#[test]
fn a_checkouts_header_logs_the_user_in_and_no_tenant() {
    let web = private(&host(), None);
    let header = format!(
        "[http \"{}/\"]\nextraheader = AUTHORIZATION: Bearer token\n",
        web.url
    );
    for is_included in [false, true] {
        let home = Home::new();
        run(home.command("git").arg("init"));
        let git = fs::canonicalize(home.path(".git")).unwrap();
        let path = home.write("login", &header);
        let include = format!("[includeIf \"gitdir:{}\"]\npath = {path}\n", git.display());
        home.write(".git/config", if is_included { &include } else { &header });
        assert_eq!(file(fetch(&home.user(), &web.url)), "app", "{is_included}");
        home.write(".gitconfig", &header);
        assert_fails(fetch(&home.service(), &web.url), Class::Forbidden, "401");
    }
}

#[test]
fn a_login_in_the_url_replaces_an_extra_one() {
    let (web, home) = (private(&host(), None), Home::new());
    home.write(
        ".gitconfig",
        "[http]\nextraHeader = Authorization: Bearer old\n",
    );
    let url = web.url.replace("://", &format!("://ada:{PASSWORD}@"));
    assert_eq!(file(fetch(&home.user(), &url)), "app");
}

#[test]
fn an_extra_header_does_not_follow_a_redirect_to_another_server() {
    let (elsewhere, home) = (public(&host()), Home::new());
    let other = elsewhere.url.clone();
    let web = Web::plain(move |request| Reply::redirect(request, &other));
    home.write(".gitconfig", "[http]\nextraHeader = Private-Token: token\n");
    assert_eq!(file(fetch(&home.user(), &web.url)), "app");
    assert_eq!(web.requests()[0].header("private-token"), "token");
    for request in elsewhere.requests() {
        assert_eq!(request.header("private-token"), "");
    }
}

#[test]
fn askpass_answers_for_the_urls_own_server_and_for_no_tenant() {
    let (web, mut home) = (private(&host(), None), Home::new());
    let (url, named) = (web.url.clone(), web.url.replace("://", "://ada@"));
    let script = format!(
        "#!/bin/sh\ncase $1 in\n\"Username for '{url}': \") echo ada;;\n\
         \"Password for '{named}': \") echo {PASSWORD};;\nesac\n"
    );
    // Written by another process, so that no thread of this one has it open when it is run.
    home.write("script", script);
    run(home.command("install").args(["script", "ask"]));
    let program = home.path("ask").display().to_string();
    home.write(".gitconfig", format!("[core]\naskPass = {program}\n"));
    run(home
        .command("git")
        .args(["ls-remote", &format!("{url}/app")]));
    assert_eq!(file(fetch(&home.user(), &url)), "app");

    home.set("GIT_ASKPASS", "");
    assert_fails(fetch(&home.user(), &url), Class::Forbidden, "401");
    home.set("GIT_ASKPASS", program);
    assert_eq!(file(fetch(&home.user(), &named)), "app");
    assert_fails(fetch(&home.service(), &url), Class::Forbidden, "401");
    let moved = Web::plain(move |request| Reply::redirect(request, &url));
    assert_fails(fetch(&home.user(), &moved.url), Class::Forbidden, "401");
}
