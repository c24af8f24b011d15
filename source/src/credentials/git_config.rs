//! The parts of the user's git configuration that bear on fetching: rewritten URLs, TLS, proxies
//! and credential helpers. With them, a URL that works for `git` works here too.

use std::path::{Path, PathBuf};

use url::Url;

use super::{User, git_headers};
use crate::tls::Tls;
use crate::{Error, address, wildcard};

pub(crate) struct GitConfig<'a> {
    pub(super) user: User<'a>,
    /// In the order that git reads them, as `section.subsection.key` and value.
    entries: Vec<(String, String)>,
}

impl<'a> GitConfig<'a> {
    pub(crate) fn load(user: User<'a>) -> Result<Self, Error> {
        Self::load_at(user, None)
    }

    /// Also takes the extra headers of the checkout that `folder` is in.
    pub(crate) fn load_at(user: User<'a>, folder: Option<&Path>) -> Result<Self, Error> {
        let mut entries = Vec::new();
        for path in files(user).iter().filter(|path| path.is_file()) {
            read(path, &mut entries).map_err(|error| {
                let (path, why) = (path.display(), error.message());
                Error::invalid(format!("cannot read {path}: {why}"))
            })?;
        }
        entries.extend(
            folder
                .and_then(git_headers::of_checkout)
                .unwrap_or_default(),
        );
        let count = user.variable("GIT_CONFIG_COUNT");
        let count = count.and_then(|count| count.parse().ok()).unwrap_or(0);
        entries.extend((0..count).map_while(|n: usize| {
            let name = user.variable(&format!("GIT_CONFIG_KEY_{n}"))?;
            let value = user.variable(&format!("GIT_CONFIG_VALUE_{n}"));
            Some((name.to_owned(), value.unwrap_or_default().to_owned()))
        }));
        Ok(Self { user, entries })
    }

    /// With a repository's own settings after the user's.
    pub(crate) fn with(mut self, entries: Vec<(String, String)>) -> Self {
        self.entries.extend(entries);
        self
    }

    /// Applies the longest `url.BASE.insteadOf` that fits.
    pub(crate) fn rewrite(&self, url: &str) -> String {
        let rules = self.settings("url", "insteadOf");
        let rules = rules.filter_map(|(base, prefix)| Some((base?, url.strip_prefix(prefix)?)));
        let best = rules.min_by_key(|(_, rest)| rest.len());
        best.map_or_else(|| url.to_owned(), |(base, rest)| format!("{base}{rest}"))
    }

    pub(crate) fn add_to(&self, tls: &mut Tls, url: &Url) -> Result<(), Error> {
        let path = |variable, key| {
            let path = self.user.variable(variable);
            Some(self.user.expand(path.or_else(|| self.http(key, url))?))
        };
        if let Some(authority) = path("GIT_SSL_CAINFO", "sslCAInfo") {
            tls.trust_file(&authority)?;
        }
        if let Some(chain) = path("GIT_SSL_CERT", "sslCert") {
            let key = path("GIT_SSL_KEY", "sslKey");
            tls.identify_by_files(&chain, key.as_ref().unwrap_or(&chain))?;
        }
        Ok(())
    }

    /// The `http` setting whose URL fits most closely.
    pub(crate) fn http(&self, key: &'static str, url: &Url) -> Option<&str> {
        let fitting = self.settings_for("http", key, url);
        let best = fitting.max_by_key(|(scope, _)| scope.map_or(0, str::len));
        best.map(|(_, value)| value)
    }

    /// Every `credential` setting that applies, in order.
    pub(super) fn credential(&self, key: &'static str, url: &Url) -> Vec<&str> {
        let fitting = self.settings_for("credential", key, url);
        fitting.map(|(_, value)| value).collect()
    }

    /// The last value of a `core` setting.
    pub(super) fn core(&self, key: &'static str) -> Option<&str> {
        let plain = self
            .settings("core", key)
            .filter(|(scope, _)| scope.is_none());
        plain.last().map(|(_, value)| value)
    }

    /// What git would run in place of `ssh`, and the name of the setting that says so.
    pub(crate) fn ssh_command(&self) -> Option<(&'static str, &str)> {
        let variable = |name| Some((name, self.user.variable(name)?));
        let setting = self
            .core("sshCommand")
            .filter(|command| !command.is_empty());
        variable("GIT_SSH_COMMAND")
            .or(setting.map(|command| ("core.sshCommand", command)))
            .or(variable("GIT_SSH"))
    }

    pub(super) fn settings_for(
        &self,
        section: &'static str,
        key: &'static str,
        url: &Url,
    ) -> impl Iterator<Item = (Option<&str>, &str)> {
        let all = self.settings(section, key);
        all.filter(|(scope, _)| scope.is_none_or(|scope| covers(scope, url)))
    }

    fn settings(
        &self,
        section: &'static str,
        key: &'static str,
    ) -> impl Iterator<Item = (Option<&str>, &str)> {
        self.entries.iter().filter_map(move |(name, value)| {
            let (first, rest) = name.split_once('.')?;
            let scoped = rest.rsplit_once('.');
            let (scope, last) = scoped.map_or((None, rest), |(scope, last)| (Some(scope), last));
            (first.eq_ignore_ascii_case(section) && last.eq_ignore_ascii_case(key))
                .then_some((scope, value.as_str()))
        })
    }
}

fn files(user: User<'_>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    if user.variable("GIT_CONFIG_NOSYSTEM").is_none() {
        files.push(
            user.path("GIT_CONFIG_SYSTEM")
                .or(Some("/etc/gitconfig".into())),
        );
    }
    match user.path("GIT_CONFIG_GLOBAL") {
        None => files.extend([
            user.in_config_home("git/config"),
            user.in_home(".gitconfig"),
        ]),
        global => files.push(global),
    }
    files.into_iter().flatten().collect()
}

fn read(path: &Path, entries: &mut Vec<(String, String)>) -> Result<(), git2::Error> {
    git2::Config::open(path)?.entries(None)?.for_each(|entry| {
        // A key alone on its line is true.
        let value = entry.has_value().then(|| entry.value());
        if let (Ok(name), Ok(value)) = (entry.name(), value.unwrap_or(Ok("true"))) {
            entries.push((name.to_owned(), value.to_owned()));
        }
    })
}

fn covers(scope: &str, url: &Url) -> bool {
    let (scheme, rest) = scope.split_once("://").unwrap_or((url.scheme(), scope));
    let Ok(scope) = Url::parse(&format!("{scheme}://{rest}")) else {
        return false;
    };
    let (pattern, host) = (address::host(&scope), address::host(url));
    let below = url.path().strip_prefix(scope.path().trim_end_matches('/'));
    (scope.scheme(), scope.port()) == (url.scheme(), url.port())
        // A `*` stands for one label of the name.
        && pattern.split('.').count() == host.split('.').count()
        && wildcard::matches(pattern, host)
        && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_covers_its_own_server_and_path_only() {
        let url = "https://git.example.com/team/app.git".parse().unwrap();
        for (scope, expected) in [
            ("https://git.example.com", true),
            ("git.example.com", true),
            ("https://*.example.com/team/", true),
            ("https://*.com", false),
            ("https://git.example.com/te", false),
            ("https://git.example.com:8443", false),
            ("http://git.example.com", false),
        ] {
            assert_eq!(covers(scope, &url), expected, "{scope}");
        }
    }
}
