//! `plan -o html`, in a real browser and by keyboard alone.

pub(crate) mod browser;

use serde_json::{Value, json};

use crate::support::{Project, assert_says, config_map, deployment};
use browser::Browser;

const MARKUP: &str =
    "</script></style><img src=pixel.png onerror=alert(1)><script>alert(2)</script>";

fn upgrade() -> Project {
    let project = Project::offline();
    let secret = |value| {
        format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: login}}, stringData: {{key: {value}}}}}"
        )
    };
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: '\"><i>role'}}";
    project.engine(
        json!({"components": [{"name": "db", "chart": "db"}, {"name": "web", "chart": "web"}]}),
    );
    project.chart(
        "db",
        &[
            secret("old-password"),
            config_map("same", "a"),
            role.to_owned(),
        ],
    );
    project.chart(
        "web",
        &[deployment("app", "app"), config_map("notes", r#""a\nb\n""#)],
    );
    project.commit("v1");
    project.chart("db", &[secret("new-password"), config_map("same", "a")]);
    let notes = json!(format!("a\n{MARKUP}\n{}\n", "w".repeat(300))).to_string();
    project.chart(
        "web",
        &[
            deployment("app", "app").replace("app:1", "app:2"),
            config_map("notes", &notes),
        ],
    );
    project.write(
        "plan.html",
        project
            .succeeds("plan engine.yaml --from v1 -o html")
            .stdout,
    );
    project
}

fn shown(browser: &mut Browser) -> Value {
    browser.value(
        "[...document.querySelectorAll('.change')].filter(it => it.checkVisibility())
           .map(it => it.querySelector('span').textContent.split(/[ /]/).pop())",
    )
}

#[test]
fn page_stands_alone_and_is_used_by_keyboard() {
    let project = upgrade();
    assert!(!project.read("plan.html").contains("-password"));
    let browser = &mut Browser::open(&project, "plan.html");
    let headings = browser.value("[...document.querySelectorAll('h2')].map(it => it.textContent)");
    assert_eq!(
        headings,
        json!(["Deletions 1", "Risks 2", "Versions 1", "Changes", "Notes"])
    );
    let all = json!(["login", "\"><i>role", "notes", "app"]);
    assert_eq!(shown(browser), all);

    for (control, keys, expected) in [
        ("#action", "unch", json!(["same"])),
        ("#risk", "rot", json!(["login"])),
        ("#component", "web", json!(["notes", "app"])),
    ] {
        browser.tab_to(control);
        browser.press(keys);
        assert_eq!(shown(browser), expected, "{control}");
        browser.press("Escape");
        assert_eq!(shown(browser), all);
    }
    browser.press("/onerror WEB");
    assert_eq!(shown(browser), json!(["notes"]));

    let sides = "['del', 'ins'].map(it => document.querySelector('.change:not([hidden]) ' + it))";
    assert_eq!(
        browser.value(&format!("{sides}[0].checkVisibility()")),
        false
    );
    browser.tab_to("summary");
    browser.press("Enter");
    assert_says(
        browser
            .value(&format!("{sides}[1].innerText"))
            .as_str()
            .unwrap(),
        &[MARKUP],
    );
    let is_side_by_side = format!("{sides}[0].offsetTop == {sides}[1].offsetTop");
    assert_eq!(browser.value(&is_side_by_side), true);
    browser.resize(360);
    assert_eq!(browser.value(&is_side_by_side), false);
    assert_eq!(
        browser.value("document.documentElement.scrollWidth <= innerWidth"),
        true
    );

    browser.press("Escape");
    browser.tab_to("[data-risk=restart] a");
    browser.press("Enter");
    assert_eq!(
        browser.value("document.querySelector(location.hash).open"),
        true
    );

    let is_light = "getComputedStyle(document.body).backgroundColor == 'rgb(255, 255, 255)'";
    for (scheme, expected) in [("light", true), ("dark", false)] {
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        browser.call("Emulation.setEmulatedMedia", json!({"features": features}));
        assert_eq!(browser.value(is_light), expected);
    }
    browser.tab_to("#theme");
    browser.press("Enter");
    assert_eq!(browser.value(is_light), true);

    assert_eq!(
        browser.value("document.querySelectorAll('img, i, main script').length"),
        0
    );
    for event in &browser.events {
        match event["method"].as_str().unwrap() {
            "Network.requestWillBeSent" => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                assert!(url.ends_with("/plan.html") || url == "data:,", "{url}");
            }
            "Log.entryAdded" | "Runtime.exceptionThrown" | "Page.javascriptDialogOpening" => {
                panic!("{event}")
            }
            _ => {}
        }
    }
}
