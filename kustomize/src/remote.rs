//! Reads the address of a base in another git repository, such as
//! `https://example.com/org/repo//overlays/prod?ref=v1`.

/// A folder of a git repository.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RemoteBase {
    /// What to give git. It may hold a login.
    pub repository: String,
    /// Empty for the top.
    pub path: String,
    pub revision: Option<String>,
    /// Whether the address could as well be that of one file on a web server.
    pub(crate) may_be_file: bool,
}

pub(crate) fn is_web_address(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

impl RemoteBase {
    /// `None` for what can only be a local path.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix("git::").unwrap_or(text);
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let parameter = |name| query.split('&').find_map(|it| it.strip_prefix(name));
        let revision = parameter("ref=")
            .or(parameter("version="))
            .filter(|it| !it.is_empty());
        let (host, rest) = split_host(address)?;
        let marked = if let Some(at) = rest.find("_git/") {
            let name = &rest[at + "_git/".len()..];
            Some(rest.len() - name.len() + name.find('/').unwrap_or(name.len()))
        } else {
            let suffix = rest
                .find(".git/")
                .or(rest.strip_suffix(".git").map(str::len));
            rest.find("//").or(suffix.map(|at| at + ".git".len()))
        };
        // With no mark, a repository is an owner and a name.
        let by_count = rest
            .match_indices('/')
            .nth(1)
            .filter(|_| !host.starts_with("file:"));
        let (name, path) = rest.split_at(marked.or(by_count.map(|it| it.0)).unwrap_or(rest.len()));
        (!name.is_empty()).then(|| Self {
            repository: format!("{host}{name}"),
            path: path.trim_matches('/').to_owned(),
            revision: revision.map(|it| {
                it.replace("%2F", "/")
                    .replace("%2f", "/")
                    .replace("%2B", "+")
            }),
            may_be_file: is_web_address(text) && marked.is_none() && revision.is_none(),
        })
    }

    /// The repository without a password, for annotations and messages.
    pub(crate) fn shown(&self) -> String {
        let parts = self.repository.split_once("://");
        match parts.and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1))) {
            Some((scheme, rest)) if scheme != "ssh" => format!("{scheme}://{rest}"),
            _ => self.repository.clone(),
        }
    }
}

/// The first part ends with what separates it from the repository's name.
fn split_host(address: &str) -> Option<(String, &str)> {
    if let Some(rest) = address.strip_prefix("file:///") {
        return Some(("file:///".to_owned(), rest));
    }
    if let Some((scheme @ ("https" | "http" | "ssh"), rest)) = address.split_once("://") {
        let (host, rest) = rest.split_once('/')?;
        return Some((format!("{scheme}://{host}/"), rest));
    }
    let (host, rest) = address.split_once([':', '/'])?;
    if host.eq_ignore_ascii_case("github.com") {
        return Some(("https://github.com/".to_owned(), rest));
    }
    let (user, server) = host.split_once('@')?;
    let is_word = |text: &str| {
        !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    (user.starts_with(char::is_alphabetic) && is_word(user) && is_word(server))
        .then(|| (format!("{host}:"), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn address_is_cut_into_repository_folder_and_revision() {
        for (text, expected) in [
            (
                "https://h.test/a/b//c/d?ref=v1&timeout=9",
                "https://h.test/a/b c/d v1",
            ),
            (
                "https://h.test/a/b/c/d?version=x%2Fy",
                "https://h.test/a/b c/d x/y",
            ),
            (
                "git::https://h.test/a/b/c.git/d",
                "https://h.test/a/b/c.git d -",
            ),
            (
                "https://h.test/a/b/_git/c/d",
                "https://h.test/a/b/_git/c d -",
            ),
            ("github.com/a/b/c?ref=main", "https://github.com/a/b c main"),
            ("git@h.test:a/b.git", "git@h.test:a/b.git  -"),
            ("ssh://git@h.test:22/a/b/c", "ssh://git@h.test:22/a/b c -"),
            ("file:///a/b/c//d", "file:///a/b/c d -"),
            ("../base", "local"),
            ("a@b.yaml", "local"),
        ] {
            let shown = |it: RemoteBase| {
                format!(
                    "{} {} {}",
                    it.repository,
                    it.path,
                    it.revision.as_deref().unwrap_or("-")
                )
            };
            assert_eq!(
                RemoteBase::parse(text).map_or("local".to_owned(), shown),
                expected,
                "{text}"
            );
        }
    }
}
