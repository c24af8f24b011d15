//! `secateur ui`, in a real browser and by keyboard, with a controller on the sandbox.

mod acting;
mod rig;

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;
use crate::page::browser::Browser;
use crate::support::{assert_says, config_map, eventually};
use rig::{Cable, Ui, declare, stored};

const MARKUP: &str = "</td></pre><img src=pixel.png onerror=alert(1)><script>alert(2)</script>";

/// At a phone's width nothing scrolls sideways, and no text of the cluster's became an element.
#[track_caller]
fn assert_sound(browser: &mut Browser) {
    browser.resize(360);
    let fits = browser.value("document.documentElement.scrollWidth <= innerWidth");
    assert_eq!(fits, true, "{}", browser.value("location.href"));
    browser.resize(1280);
    assert_eq!(
        browser.value("document.querySelectorAll('main :is(img, script)').length"),
        0
    );
}

#[test]
fn only_its_own_page_gets_in_and_rbac_decides_the_rest() {
    let project = project("ui-door");
    // The pages read as the user, so this account's lack of rights hides nothing.
    declare("ui-door", json!({"serviceAccountName": "nobody"}));
    project.write(
        "browser",
        "#!/bin/sh\necho \"$1\" > opening && mv opening opened\n",
    );
    std::fs::set_permissions(project.path("browser"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = project.command("ui");
    command.env("BROWSER", project.path("browser"));
    let ui = Ui::of(&project, command);
    let [host, cookie, origin] = ui.credentials();
    let [other_host, other_cookie, other_origin] = [
        host.replace("127.0.0.1", "example.com"),
        cookie.replace(ui.token(), "guess"),
        "Origin: http://127.0.0.1:1".to_owned(),
    ];
    let (entry, suspend) = (
        format!("GET /?token={}", ui.token()),
        "POST /engines/ui-door/suspend",
    );
    for (line, headers) in [
        ("GET /", vec![&host]),
        ("GET /?token=guess", vec![&host]),
        ("GET /pulse", vec![&host, &other_cookie]),
        ("GET /", vec![&other_host, &cookie]),
        (&entry, vec![&other_host]),
        (suspend, vec![&host, &cookie]),
        (suspend, vec![&host, &cookie, &other_origin]),
        (suspend, vec![&host, &origin]),
    ] {
        let (status, _, body) = ui.send(line, &headers, "");
        assert!(
            status == 403 && !body.contains("ui-door"),
            "{line} {headers:?}: {status}"
        );
    }
    assert_eq!(ui.ask("GET /engines/ui-door/suspend", "").0, 404);
    let (status, head, _) = ui.send(&entry, &[&host], "");
    assert_eq!(status, 303);
    assert_says(&head, &["location: /\r", "httponly", "samesite=strict"]);
    let (status, head, body) = ui.ask("GET /", "");
    assert_eq!(status, 200);
    assert_says(
        &head,
        &[
            "default-src 'none'; script-src 'self';",
            "frame-ancestors 'none'",
        ],
    );
    assert!(body.contains("ui-door") && !body.contains(ui.token()));
    assert_says(
        &ui.ask("GET /engines/nothing", "").2,
        &["There is no Engine nothing"],
    );
    assert_says(
        &ui.ask("GET /engines/ui-door/history", "").2,
        &["No release is stored"],
    );

    eventually("the browser is opened", || project.path("opened").exists());
    let opened = project.read("opened").trim().replace(&ui.url(""), "GET ");
    assert!(!opened.contains(ui.token()));
    assert_eq!(
        [(); 2].map(|()| ui.send(&opened, &[&host], "").0),
        [303, 403]
    );

    let read_only = Ui::start(&project, "--read-only");
    for action in ["reconcile", "suspend", "resume", "approve", "rollback"] {
        assert_eq!(
            read_only
                .ask(&format!("POST /engines/ui-door/{action}"), "")
                .0,
            403
        );
    }
    assert_eq!(read_only.ask("GET /engines/ui-door/rollback", "").0, 403);
    let has_buttons = |ui: &Ui| {
        ui.ask("GET /engines/ui-door", "")
            .2
            .contains("method=\"post\"")
    };
    assert_eq!([&ui, &read_only].map(has_buttons), [true, false]);

    let stranger = Ui::start(&project, "--as stranger");
    let refusal = ["You are not allowed", "stranger", "kubectl auth can-i"];
    assert_says(&stranger.ask("GET /", "").2, &refusal);
    assert_says(&stranger.post("/engines/ui-door/suspend", ""), &refusal);
    assert_eq!(stored("ui-door")["spec"]["suspend"], Value::Null);
}

#[test]
fn pages_follow_saves_and_clusters_and_say_when_they_cannot() {
    let mut project = project("ui-live");
    project.release(&[config_map("one", "a"), config_map("two", "a")]);
    assert_says(
        &project.fails("ui engines.yaml"),
        &["there is no file engines.yaml"],
    );
    project.commit("v1");
    let mut offline = project.command("ui engine.yaml --from v1 --no-open");
    offline.env("KUBECONFIG", project.path("no-kubeconfig"));
    let mut ui = Ui::of(&project, offline);
    // The browser's own files must not look like saves.
    let desk = Project::offline();
    let browser = &mut Browser::start(&desk);
    browser.go(&ui.address);
    browser.sees(".counts", &["2 unchanged."]);
    project.release(&[config_map("one", &json!(MARKUP).to_string())]);
    browser.sees(".counts", &["1 to update, 1 to prune."]);
    browser.press("/one");
    browser.tab_to("summary");
    browser.press("Enter");
    browser.sees("details ins", &[MARKUP]);
    assert_sound(browser);
    // What was typed, unfolded and focused outlasts the next save.
    project.write("charts/web/templates/new.yaml", config_map("three", "a"));
    browser.sees(".counts", &["1 to create"]);
    assert_eq!(browser.text("#shown"), "1 of 3 objects");
    assert_eq!(
        browser.value("document.activeElement.matches('[open] > summary')"),
        true
    );
    let good = project.read("engine.yaml");
    project.write("engine.yaml", good.replace("components", "component"));
    browser.sees("main", &["engine.yaml:", "Correct it and save"]);
    project.write("engine.yaml", good);
    browser.sees(".counts", &["1 to create"]);

    let is_light = "getComputedStyle(document.body).color == 'rgb(28, 34, 41)'";
    assert_eq!(browser.value(is_light), true);
    browser.tab_to("#shade");
    browser.press("Enter");
    browser.go(&ui.url("/plan"));
    assert_eq!(browser.value(is_light), false);
    ui.interrupt();
    browser.sees("#lost", &["The connection to secateur is lost"]);
    ui.assert_behaved(browser);
    browser.go("about:blank");
    browser.events.clear();

    let cable = Cable::lay(&mut project);
    declare("ui-live", json!({}));
    let ui = Ui::start(&project, "engine.yaml --context near --context far/away");
    browser.go(&ui.address);
    browser.sees("main", &["against near", "against far/away", "2 to create"]);
    browser.choose(".bar nav a[href='/']");
    browser.sees("#engines", &["ui-live"]);
    browser.press("/ui-live");
    browser.until(
        "document.querySelectorAll('tbody tr').length == 2 && location.search == '?q=ui-live'",
    );
    browser.tab_to("#context");
    browser.press("f");
    browser.until("document.querySelectorAll('tbody tr').length == 1");
    assert_sound(browser);
    cable.cut();
    browser.sees(
        "#lost",
        &["The connection to the cluster is lost", &cable.url],
    );
    declare("ui-live-2", json!({}));
    cable.mend();
    browser.sees("#engines", &["ui-live-2"]);
    browser.until("document.querySelector('#lost').hidden");

    browser.choose("tbody a");
    browser.sees("main", &["far/away", "No component is installed yet"]);
    cable.cut();
    browser.sees("#lost", &["The connection to the cluster is lost"]);
    // As when one comes back to a tab: the page is drawn anew, and cannot be.
    browser.value("dispatchEvent(new Event('pagehide')), lost.textContent = ''");
    ui.ask("GET /engines/ui-live?context=far%2Faway", "");
    browser.value("dispatchEvent(new Event('pageshow'))");
    browser.sees("#lost", &["The connection to the cluster is lost"]);
    browser.sees("h1", &["ui-live"]);
    cable.mend();
    browser.until("document.querySelector('#lost').hidden");
    ui.assert_behaved(browser);
}

#[test]
fn demo_has_a_failed_release_and_an_approval_and_leaves_nothing() {
    let project = Project::offline();
    let mut ui = Ui::start(&project, "--demo");
    assert_says(&ui.ask("GET /", "").2, &["2 of 3 Engines need you."]);
    assert_says(
        &ui.ask("GET /engines/shop-staging", "").2,
        &["CrashLoopBackOff"],
    );
    assert_says(
        &ui.ask("GET /engines/shop-staging/history", "").2,
        &["Release 2", "Failed"],
    );
    let held = [
        "Namespace shop-reports",
        "would also delete",
        "Approve and delete",
    ];
    assert_says(&ui.ask("GET /engines/shop/deletions", "").2, &held);
    let said = project.read(".logs/ui.err");
    let kubeconfig = said
        .split_once("KUBECONFIG=")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap();
    assert!(std::fs::exists(kubeconfig).unwrap());
    ui.interrupt();
    eventually("the sandbox is removed", || {
        !std::fs::exists(kubeconfig).unwrap()
    });
}
