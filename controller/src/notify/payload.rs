//! Puts a notification into the request that its service expects.
//!
//! A message can quote whatever a chart or a server wrote, so it only goes where the service reads
//! no markup, links or mentions.

use percent_encoding::percent_decode_str;
use ring::hmac;
use secateur_crds::{Notification, Occasion, Service};
use secateur_inventory::hex;
use serde_json::{Value, json};
use url::Url;

use super::endpoint::Endpoint;
use super::failure::Failure;

/// GitHub refuses a longer description. GitLab allows 255 characters.
const LONGEST_DESCRIPTION: usize = 140;

pub(super) struct Post {
    pub(super) url: Url,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) body: String,
    /// A refusal with this text says that the service knows already.
    pub(super) means_known: Option<&'static str>,
}

/// Whether the service has a way to show this notification. A commit status needs a commit, and
/// says only how its release stands.
pub(super) fn suits(service: Service, notification: &Notification) -> bool {
    use Occasion::{Applied, Failed, Ready, RolledBack};
    !matches!(service, Service::GitHub | Service::GitLab)
        || commit(notification).is_some()
            && matches!(notification.event, Applied | Ready | Failed | RolledBack)
}

pub(super) fn build(
    service: Service,
    endpoint: &Endpoint,
    engine: &str,
    notification: &Notification,
) -> Result<Post, Failure> {
    let mut post = Post {
        url: endpoint.address.clone(),
        headers: Vec::new(),
        body: String::new(),
        means_known: None,
    };
    let token = || endpoint.token.clone().ok_or(Failure::NoKey("token"));
    let body = match service {
        Service::Slack => slack(engine, notification),
        Service::Teams => teams(engine, notification),
        Service::GitHub => {
            post.url = statuses(github_repository(&endpoint.address), notification)?;
            post.headers
                .push(("authorization", format!("Bearer {}", token()?)));
            post.headers
                .push(("accept", "application/vnd.github+json".into()));
            commit_status(
                engine,
                notification,
                "context",
                ["pending", "success", "failure"],
            )
        }
        Service::GitLab => {
            post.url = statuses(gitlab_project(&endpoint.address), notification)?;
            post.headers.push(("private-token", token()?));
            // Its answer to a second `running` for one commit.
            post.means_known = Some("Cannot transition status");
            commit_status(
                engine,
                notification,
                "name",
                ["running", "success", "failed"],
            )
        }
        _ => webhook(engine, notification),
    };
    post.body = body.to_string();
    if let (Service::Webhook, Some(token)) = (service, &endpoint.token) {
        let key = hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes());
        let signature = hex(hmac::sign(&key, post.body.as_bytes()).as_ref());
        post.headers
            .push(("x-signature", format!("sha256={signature}")));
    }
    Ok(post)
}

fn commit(notification: &Notification) -> Option<&str> {
    let revision = notification.revision.as_deref();
    revision.filter(|it| it.len() >= 40 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn command(engine: &str, notification: &Notification) -> Option<String> {
    let digest = notification.digest.as_ref()?;
    Some(format!("secateur approve {engine} --digest {digest}"))
}

/// A heading, the message, and what to do about it.
fn lines(engine: &str, notification: &Notification) -> Vec<String> {
    let at = commit(notification)
        .map(|it| format!(" at {}", &it[..12]))
        .unwrap_or_default();
    let heading = format!("Engine {engine}: {:?}{at}", notification.event);
    let advice = command(engine, notification).map(|it| format!("To approve: {it}"));
    [heading, notification.message.clone()]
        .into_iter()
        .chain(advice)
        .collect()
}

fn webhook(engine: &str, notification: &Notification) -> Value {
    let mut body = json!(notification);
    body["engine"] = json!(engine);
    if let Some(command) = command(engine, notification) {
        body["command"] = json!(command);
    }
    body
}

/// Slack reads `<!channel>` and `<url|label>` even with `mrkdwn` off.
fn slack(engine: &str, notification: &Notification) -> Value {
    let text = lines(engine, notification).join("\n");
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
}

/// An Adaptive Card. Unlike a `TextBlock`, a `TextRun` is not read as Markdown. It does expand
/// `{{DATE(…)}}`, so no run has two opening braces.
fn teams(engine: &str, notification: &Notification) -> Value {
    let block = |(index, line): (usize, &String)| {
        let weight = if index == 0 { "bolder" } else { "default" };
        let runs = line
            .split_inclusive('{')
            .map(|text| json!({"type": "TextRun", "text": text, "weight": weight}));
        json!({"type": "RichTextBlock", "inlines": Vec::from_iter(runs)})
    };
    let card = json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": Vec::from_iter(lines(engine, notification).iter().enumerate().map(block)),
    });
    let attachment = json!({"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null, "content": card});
    json!({"type": "message", "attachments": [attachment]})
}

/// `label` is the service's name for the field that tells one reporter's status from another's.
fn commit_status(
    engine: &str,
    notification: &Notification,
    label: &str,
    [begun, good, bad]: [&str; 3],
) -> Value {
    let state = match notification.event {
        Occasion::Applied => begun,
        Occasion::Ready => good,
        _ => bad,
    };
    // GitHub refuses characters of four bytes.
    let plain = |it: char| {
        if it.is_control() || it.len_utf8() > 3 {
            ' '
        } else {
            it
        }
    };
    let text = format!("{:?}: {}", notification.event, notification.message);
    let description = String::from_iter(text.chars().map(plain).take(LONGEST_DESCRIPTION));
    json!({"state": state, label: format!("secateur/{engine}"), "description": description})
}

fn statuses(repository: Option<Url>, notification: &Notification) -> Result<Url, Failure> {
    let url = repository
        .zip(commit(notification))
        .and_then(|(mut url, commit)| {
            url.path_segments_mut()
                .ok()?
                .pop_if_empty()
                .extend(["statuses", commit]);
            Some(url)
        });
    url.ok_or(Failure::BadKey {
        key: "address",
        expected: "the URL of a repository, such as https://HOST/OWNER/NAME",
    })
}

/// The parts of a repository's path, without `.git`.
fn parts(address: &Url) -> Vec<&str> {
    let path = address.path().trim_matches('/');
    path.strip_suffix(".git")
        .unwrap_or(path)
        .split('/')
        .collect()
}

/// The repository's URL in the API, from that of its page. One in the API is taken as it is.
fn github_repository(address: &Url) -> Option<Url> {
    let (mut url, host) = (address.clone(), address.host_str()?);
    match parts(address)[..] {
        [.., "repos", _, _] => {}
        [owner, name] if host == "github.com" || host.ends_with(".ghe.com") => {
            url.set_host(Some(&format!("api.{host}"))).ok()?;
            url.set_path(&format!("/repos/{owner}/{name}"));
        }
        [owner, name] => url.set_path(&format!("/api/v3/repos/{owner}/{name}")),
        _ => return None,
    }
    Some(url)
}

/// Likewise for a project, which the API names by its whole path as one segment.
fn gitlab_project(address: &Url) -> Option<Url> {
    let mut url = address.clone();
    match &parts(address)[..] {
        [.., "api", "v4", "projects", _] => {}
        path @ [_, _, ..] => {
            let path = path.join("/");
            let project = percent_decode_str(&path).decode_utf8().ok()?;
            url.path_segments_mut()
                .ok()?
                .clear()
                .extend(["api", "v4", "projects", &project]);
        }
        _ => return None,
    }
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

    fn built(service: Service, address: &str, message: &str) -> Result<Post, Failure> {
        let endpoint = Endpoint {
            address: address.parse().unwrap(),
            token: Some("key".into()),
            authorities: Vec::new(),
        };
        let notification = json!({"id": "1", "event": "Failed", "time": "2030-01-01T00:00:00Z", "revision": COMMIT, "message": message});
        build(
            service,
            &endpoint,
            "shop",
            &serde_json::from_value(notification).unwrap(),
        )
    }

    #[test]
    fn address_of_a_repository_leads_to_its_api() {
        use Service::{GitHub, GitLab};
        for (service, address, expected) in [
            (
                GitHub,
                "github.com/o/r.git",
                Some("api.github.com/repos/o/r"),
            ),
            (GitHub, "o.ghe.com/o/r/", Some("api.o.ghe.com/repos/o/r")),
            (
                GitHub,
                "git.test:8443/o/r",
                Some("git.test:8443/api/v3/repos/o/r"),
            ),
            (
                GitHub,
                "git.test/api/v1/repos/o/r/",
                Some("git.test/api/v1/repos/o/r"),
            ),
            (GitHub, "github.com/o", None),
            (
                GitLab,
                "git.test/g/sub/p.git",
                Some("git.test/api/v4/projects/g%2Fsub%2Fp"),
            ),
            (
                GitLab,
                "git.test/lab/api/v4/projects/17",
                Some("git.test/lab/api/v4/projects/17"),
            ),
            (GitLab, "git.test", None),
        ] {
            let url =
                built(service, &format!("https://{address}"), "").map(|it| it.url.to_string());
            let expected = expected.map(|it| format!("https://{it}/statuses/{COMMIT}"));
            assert_eq!(url.ok(), expected, "{address}");
        }
    }

    #[test]
    fn text_stays_text() {
        let message = format!(
            "<!channel> & [a](b) {{{{DATE(x)}}}} \u{1F600}\n{}",
            "é".repeat(200)
        );
        let body = |service| -> Value {
            serde_json::from_str(
                &built(service, "https://git.test/o/r", &message)
                    .unwrap()
                    .body,
            )
            .unwrap()
        };
        assert_eq!(body(Service::Webhook)["message"], message);

        let slack = body(Service::Slack);
        assert!(
            slack["text"]
                .as_str()
                .unwrap()
                .contains("&lt;!channel&gt; &amp; ")
        );
        assert_eq!(slack["mrkdwn"], false);

        let teams = body(Service::Teams);
        let runs = teams["attachments"][0]["content"]["body"][1]["inlines"]
            .as_array()
            .unwrap();
        let texts = Vec::from_iter(runs.iter().map(|it| it["text"].as_str().unwrap()));
        assert!(texts.concat() == message && texts.iter().all(|it| !it.contains("{{")));

        let github = body(Service::GitHub);
        let description = github["description"].as_str().unwrap();
        assert!(description.chars().count() == 140 && !description.contains(['\u{1F600}', '\n']));
    }
}
