//! The `oidc` auth-provider. The issuer is the test's own. For an ID token it hands out that of a
//! ServiceAccount, which is a JWT that the sandbox accepts.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use data_encoding::{BASE64, BASE64URL_NOPAD};
use rustls::{ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::{CANARY, read_head, serve, settings, tls_server};
use crate::support::{Api, Project, Run, assert_says, config_map};

/// Returns the provider's settings, and how many tokens were issued. Like some real issuers, it
/// takes the client's secret only in the form.
fn issuer(token: String) -> (Value, Arc<AtomicUsize>) {
    let (tls, authority) = tls_server("127.0.0.1");
    let issued = Arc::new(AtomicUsize::new(0));
    let count = issued.clone();
    let address = serve(move |socket| {
        let endpoint = format!("https://{}/token", socket.local_addr()?);
        let mut stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket);
        let head = read_head(&mut stream)?;
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        let mut form = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut form)?;
        let (status, body) = if head.starts_with("GET /realm/.well-known/openid-configuration ") {
            (200, json!({"token_endpoint": endpoint}))
        } else if form
            == b"grant_type=refresh_token&refresh_token=a%2Bb&client_id=cli&client_secret=s"
        {
            count.fetch_add(1, Ordering::SeqCst);
            (200, json!({"id_token": token, "refresh_token": "second"}))
        } else {
            (400, json!({"error": CANARY}))
        };
        let length = body.to_string().len();
        write!(
            stream,
            "HTTP/1.1 {status} -\r\ncontent-length: {length}\r\n\r\n{body}"
        )?;
        stream.flush()
    });
    let provider = json!({
        "idp-issuer-url": format!("https://{address}/realm/"),
        "idp-certificate-authority-data": BASE64.encode(authority.as_bytes()),
        "client-id": "cli",
        "client-secret": "s",
        "id-token": format!("{CANARY}.{}.x", BASE64URL_NOPAD.encode(br#"{"exp": 1}"#)),
        "refresh-token": "a+b",
    });
    (provider, issued)
}

fn users(provider: &Value) -> Value {
    let user = json!({"auth-provider": {"name": "oidc", "config": provider}});
    json!({"users": [{"name": "admin", "user": user}]})
}

/// The user is in the second file of a list, and wins over the one in the third.
fn plan(project: &Project) -> Run {
    project.release(&[config_map("one", "a")]);
    project.write("first", "current-context: sandbox");
    project.write("third", settings().to_string());
    Run::of(
        project
            .command("plan engine.yaml")
            .env("KUBECONFIG", "first:users:third"),
    )
}

#[test]
fn expired_token_is_refreshed_once_and_saved_where_it_came_from() {
    let (api, project) = (Api::shared(), Project::on_cluster("oidc"));
    let account = "/api/v1/namespaces/default/serviceaccounts/oidc";
    api.apply(
        account,
        "test",
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "oidc"}}),
    );
    let request = json!({"spec": {}}).to_string();
    let answer = api.call(
        "POST",
        &format!("{account}/token"),
        "application/json",
        request,
    );
    let token = answer.unwrap()["status"]["token"].take();
    let (mut provider, issued) = issuer(token.as_str().unwrap().to_owned());
    project.write("linked", users(&provider).to_string());
    let private = std::fs::Permissions::from_mode(0o600);
    std::fs::set_permissions(project.path("linked"), private).unwrap();
    std::os::unix::fs::symlink("linked", project.path("users")).unwrap();

    for _ in 0..2 {
        // The account has no rights, and the refusal says whom the server saw.
        assert_says(
            &plan(&project).exits(1).stderr,
            &["system:serviceaccount:default:oidc"],
        );
        assert_eq!(issued.load(Ordering::SeqCst), 1);
    }
    (provider["id-token"], provider["refresh-token"]) = (token, json!("second"));
    let saved: Value = serde_yaml::from_str(&project.read("linked")).unwrap();
    assert_eq!(saved, users(&provider));
    let mode = project
        .path("linked")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn failed_refresh_names_the_setting_and_shows_no_token() {
    let project = Project::on_cluster("oidc-fails");
    let (provider, issued) = issuer(CANARY.to_owned());
    let fails = |provider: &Value, mode, expected: &str| {
        let before = users(provider).to_string();
        project.write("users", &before);
        std::fs::set_permissions(project.path("users"), PermissionsExt::from_mode(mode)).unwrap();
        let said = plan(&project).exits(1).stderr;
        assert!(said.contains(expected) && !said.contains(CANARY), "{said}");
        assert_eq!(project.read("users"), before);
    };
    let stranger = settings()["clusters"][0]["cluster"]["certificate-authority-data"].take();
    for (key, value, expected) in [
        (
            "refresh-token",
            json!(CANARY),
            "refused the kubeconfig's `refresh-token`",
        ),
        ("client-id", json!(""), "`client-id`"),
        ("idp-issuer-url", json!("not a URL"), "`idp-issuer-url`"),
        (
            "idp-certificate-authority-data",
            stranger,
            "cannot reach the OIDC issuer",
        ),
    ] {
        let mut provider = provider.clone();
        provider[key] = value;
        fails(&provider, 0o600, expected);
    }
    fails(&provider, 0o400, "cannot save new OIDC tokens in users");
    assert_eq!(issued.load(Ordering::SeqCst), 0);
}

#[test]
fn refresh_token_is_not_spent_while_kubectl_has_the_file_locked() {
    let project = Project::on_cluster("oidc-locked");
    let (provider, issued) = issuer(CANARY.to_owned());
    project.write("users", users(&provider).to_string());
    project.write("users.lock", "");
    assert_says(&plan(&project).exits(1).stderr, &["users.lock"]);
    assert_eq!(issued.load(Ordering::SeqCst), 0);

    std::fs::remove_file(project.path("users.lock")).unwrap();
    // The server refuses the canary, but it has been saved by then.
    plan(&project).exits(1);
    assert_says(&project.read("users"), &["refresh-token: second"]);
    assert!(!project.path("users.lock").exists());
}
