//! Finds which repository a push is about. Git servers put its URL in different fields, so all the
//! known ones are read.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::watch::repository_key;

/// Where the forges put the repository's addresses.
const URLS: [&str; 9] = [
    "/repository/clone_url",
    "/repository/ssh_url",
    "/repository/git_url",
    "/repository/html_url",
    "/repository/git_http_url",
    "/repository/git_ssh_url",
    "/repository/links/html/href",
    AZURE_URL,
    "/resource/repository/sshUrl",
];
const AZURE_URL: &str = "/resource/repository/remoteUrl";
/// Bitbucket Data Center lists one address for each protocol.
const CLONE_LINKS: &str = "/repository/links/clone";
/// The keys are passed on in an annotation, which has to stay small.
const MOST_CLONE_LINKS: usize = 8;
const LONGEST_URL: usize = 2048;

pub(super) fn repositories(body: &[u8]) -> BTreeSet<String> {
    let payload: Value = serde_json::from_slice(body).unwrap_or_default();
    let key = |url: Option<&Value>| {
        let url = url?.as_str().filter(|url| url.len() <= LONGEST_URL);
        url.map(repository_key)
    };
    let links = payload.pointer(CLONE_LINKS).and_then(Value::as_array);
    let links = links.into_iter().flatten().take(MOST_CLONE_LINKS);
    let urls = URLS.iter().map(|at| payload.pointer(at));
    let urls = urls.chain(links.map(|link| link.get("href")));
    let aliases = key(payload.pointer(AZURE_URL)).and_then(|key| azure_aliases(&key));
    urls.filter_map(key)
        .chain(aliases.into_iter().flatten())
        .collect()
}

/// Whether this is what Bitbucket Data Center's "Test connection" sends, which names no repository.
pub(super) fn is_connection_test(body: &[u8]) -> bool {
    serde_json::from_slice(body).is_ok_and(|payload: Value| payload["test"] == true)
}

/// Azure DevOps serves a repository under several hosts and paths, and a push names only one.
fn azure_aliases(key: &str) -> Option<Vec<String>> {
    let (before, repository) = key.split_once("/_git/")?;
    let mut names = before
        .split('/')
        .filter(|name| *name != "defaultcollection");
    let organization = match names.next()? {
        "dev.azure.com" => names.next()?,
        host => host.strip_suffix(".visualstudio.com")?,
    };
    // A URL may leave out a project that has the repository's name.
    let project = names.next().unwrap_or(repository);
    let homes = [
        format!("dev.azure.com/{organization}"),
        format!("{organization}.visualstudio.com"),
        format!("{organization}.visualstudio.com/defaultcollection"),
    ];
    let mut aliases = Vec::new();
    for home in homes {
        aliases.push(format!("{home}/{project}/_git/{repository}"));
        if project == repository {
            aliases.push(format!("{home}/_git/{repository}"));
        }
    }
    for host in ["ssh.dev.azure.com", "vs-ssh.visualstudio.com"] {
        aliases.push(format!("{host}/v3/{organization}/{project}/{repository}"));
    }
    Some(aliases)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_push_names_its_repository_under_every_url_that_clones_it() {
        let (web, ssh) = (
            "https://git.example/scm/ops/app.git",
            "ssh://git@git.example:7999/ops/app.git",
        );
        let clone = |links| json!({"repository": {"links": {"clone": links}}});
        let bitbucket = clone(json!([{"href": ssh}, {"href": web}]));
        let azure = |url: &str| json!({"resource": {"repository": {"remoteUrl": url}}});
        let cloud = azure("https://dev.azure.com/Acme/Ops/_git/app");
        let old = azure("https://acme.visualstudio.com/DefaultCollection/_git/app");
        let hosted = "https://tfs.example/Main/Ops/_git/app";
        for (payload, url, expected) in [
            (&bitbucket, web, true),
            (&bitbucket, ssh, true),
            (&clone(json!(web)), web, false),
            (&cloud, "https://acme@dev.azure.com/acme/ops/_git/app", true),
            (&cloud, "git@ssh.dev.azure.com:v3/acme/ops/app", true),
            (&cloud, "https://acme.visualstudio.com/ops/_git/app", true),
            (&cloud, "https://dev.azure.com/acme/_git/app", false),
            (&old, "https://dev.azure.com/acme/app/_git/app", true),
            (&old, "acme@vs-ssh.visualstudio.com:v3/acme/app/app", true),
            (
                &azure(hosted),
                "ssh://tfs.example:22/Main/Ops/_git/app",
                true,
            ),
        ] {
            let named = repositories(payload.to_string().as_bytes());
            assert_eq!(named.contains(&repository_key(url)), expected, "{url}");
        }
    }
}
