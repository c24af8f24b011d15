//! Which repository a push is about.

use std::collections::BTreeSet;

use serde_json::Value;

/// Where the forges put the repository's addresses.
const URLS: [&str; 7] = [
    "/repository/clone_url",
    "/repository/ssh_url",
    "/repository/git_url",
    "/repository/html_url",
    "/repository/git_http_url",
    "/repository/git_ssh_url",
    "/repository/links/html/href",
];
const LONGEST_URL: usize = 2048;

pub(super) fn repositories(body: &[u8]) -> BTreeSet<String> {
    let payload: Value = serde_json::from_slice(body).unwrap_or_default();
    let urls = URLS.iter().filter_map(|at| payload.pointer(at)?.as_str());
    urls.filter(|url| url.len() <= LONGEST_URL)
        .map(repository_key)
        .collect()
}

/// The host and path, which are the same through every transport. It holds no credential.
pub(crate) fn repository_key(url: &str) -> String {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').unwrap_or(("", url)),
    };
    let host = authority.rsplit('@').next().unwrap_or_default();
    let is_port = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let host = match host.rsplit_once(':') {
        Some((host, port)) if is_port(port) => host,
        _ => host,
    };
    let path = path.split('?').next().unwrap_or_default().trim_matches('/');
    format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path)).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_transport_names_the_same_repository() {
        for url in [
            "https://git.example.com/team/Shop",
            "https://user:password@git.example.com:8443/team/shop.git/",
            "ssh://git@git.example.com:2222/team/shop.git",
            "git@git.example.com:team/shop.git",
        ] {
            assert_eq!(repository_key(url), "git.example.com/team/shop", "{url}");
        }
    }
}
