//! The headers that `http.extraHeader` adds to git's requests.
//!
//! CI systems log a checkout in this way, so every value is treated as a secret.

use std::path::Path;

use git2::{ConfigLevel, Repository};
use ureq::http::{HeaderName, HeaderValue};
use url::Url;

use super::GitConfig;
use crate::address::{self, Address};

/// How closely a setting's URL fits: the length of its host, then of its path, then whether it
/// names a user. A setting with no URL has the lowest.
type Closeness = (usize, usize, bool);

impl GitConfig<'_> {
    /// Names, in lower case, and values.
    pub(crate) fn extra_headers(&self, address: &Address) -> Vec<(String, String)> {
        let (mut lines, mut closest) = (Vec::new(), Closeness::default());
        for (scope, line) in self.settings_for("http", "extraHeader", &address.url) {
            let fit = scope.map_or(Some(Closeness::default()), |scope| {
                closeness(scope, address)
            });
            // As in git, the settings add up, but one that follows a closer one is passed over.
            let Some(fit) = fit.filter(|fit| *fit >= closest) else {
                continue;
            };
            closest = fit;
            if line.is_empty() {
                lines.clear();
            } else {
                lines.push(line);
            }
        }
        lines.into_iter().filter_map(header).collect()
    }
}

/// The `http.URL.extraHeader` settings of the checkout around `folder`, and of files it includes.
///
/// Nothing else is taken, since a checkout's other settings can name programs to run. A header with
/// no URL is meant for that checkout's own server, and so is left out too.
pub(super) fn of_checkout(folder: &Path) -> Option<Vec<(String, String)>> {
    let checkout = Repository::discover(folder).ok()?;
    let own = checkout
        .config()
        .ok()?
        .open_level(ConfigLevel::Local)
        .ok()?;
    let mut headers = Vec::new();
    let entries = own.entries(Some(r"^http\..+\.extraheader$")).ok()?;
    let read = entries.for_each(|entry| {
        if entry.has_value()
            && let (Ok(name), Ok(value)) = (entry.name(), entry.value())
        {
            headers.push((name.to_owned(), value.to_owned()));
        }
    });
    read.ok().map(|()| headers)
}

/// For a scope whose server and path are known to fit. `None` if it is for another user.
fn closeness(scope: &str, address: &Address) -> Option<Closeness> {
    let scope = Url::parse(scope).ok().filter(Url::has_host)?;
    let user = address::decoded(scope.username());
    let ours = address.login.as_ref().map(|login| &login.username);
    let path = scope.path().trim_end_matches('/');
    (user.is_empty() || ours == Some(&user))
        .then(|| (address::host(&scope).len(), path.len(), !user.is_empty()))
}

fn header(line: &str) -> Option<(String, String)> {
    let parts = line
        .split_once(':')
        .map(|(name, value)| (name, value.trim()));
    let parts = parts.filter(|(name, value)| {
        HeaderName::try_from(*name).is_ok() && HeaderValue::try_from(*value).is_ok()
    });
    let Some((name, value)) = parts else {
        tracing::warn!("a value of git's http.extraHeader is ignored; write it as `Name: value`");
        return None;
    };
    // git sends no header whose value is empty.
    (!value.is_empty()).then(|| (name.to_ascii_lowercase(), value.to_owned()))
}
