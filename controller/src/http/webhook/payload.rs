//! Finds which repository a push is about. Git servers put its URL in different fields, so all the
//! known ones are read.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::watch::repository_key;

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
