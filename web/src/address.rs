//! The path and query of a page. All that a page shows follows from them, so each has its own URL.
//!
//! Whatever is not an Engine's name goes into the query, where it is encoded: a context may be called
//! `arn:aws:eks:…/shop`, and a role's name may hold nearly anything.

use std::collections::BTreeMap;
use std::fmt;

use url::form_urlencoded;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    segments: Vec<String>,
    query: BTreeMap<String, String>,
}

impl Address {
    /// `None` for a path that no page could have. So none leads to another host when it is sent back.
    pub(crate) fn parse(path: &str, query: &str) -> Option<Self> {
        let is_plain = |it: u8| it.is_ascii_alphanumeric() || b"/-.".contains(&it);
        let segments = path.split('/').filter(|it| !it.is_empty());
        let segments = Vec::from_iter(segments.map(str::to_owned));
        let is_valid = path.bytes().all(is_plain) && !segments.iter().any(|it| it.starts_with('.'));
        is_valid.then(|| Self {
            segments,
            query: fields(query.as_bytes()),
        })
    }

    pub(crate) fn root() -> Self {
        Self::default()
    }

    pub(crate) fn segments(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    /// Empty if the query does not have it.
    pub(crate) fn get(&self, key: &str) -> &str {
        self.query.get(key).map_or("", String::as_str)
    }

    pub(crate) fn number(&self, key: &str) -> Option<u32> {
        self.get(key).parse().ok()
    }

    pub(crate) fn join(&self, segment: &str) -> Self {
        let mut address = self.clone();
        address.segments.push(segment.to_owned());
        address
    }

    /// An empty value removes the key.
    pub(crate) fn with(&self, key: &str, value: impl ToString) -> Self {
        let mut address = self.clone();
        address.query.insert(key.to_owned(), value.to_string());
        address.query.retain(|_, value| !value.is_empty());
        address
    }

    /// The same page with another filter, from the top of its list.
    pub(crate) fn filtered(&self, key: &str, value: &str) -> Self {
        self.with(key, value).with("page", "")
    }

    pub(crate) fn path(&self) -> String {
        format!("/{}", self.segments.join("/"))
    }

    pub(crate) fn query(&self) -> impl Iterator<Item = (&str, &str)> {
        self.query.iter().map(|(key, value)| (&**key, &**value))
    }
}

/// The fields of a query or of a form that are not empty.
pub(crate) fn fields(encoded: &[u8]) -> BTreeMap<String, String> {
    let pairs = form_urlencoded::parse(encoded).into_owned();
    pairs.filter(|(_, value)| !value.is_empty()).collect()
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut query = form_urlencoded::Serializer::new(String::new());
        match query.extend_pairs(&self.query).finish() {
            query if query.is_empty() => f.write_str(&self.path()),
            query => write!(f, "{}?{query}", self.path()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_stays_on_this_host_and_keeps_any_text() {
        for (path, expected) in [
            ("/engines/a.b/", Some("/engines/a.b")),
            ("//example.com", Some("/example.com")),
            ("/\\example.com", None),
            ("/engines/..", None),
        ] {
            let parsed = Address::parse(path, "q=").map(|it| it.to_string());
            assert_eq!(parsed.as_deref(), expected, "{path}");
        }
        let address = Address::root().with("name", "a&b=c/ö #\"+");
        let text = address.to_string();
        assert_eq!(Address::parse("/", &text["/?".len()..]), Some(address));
    }
}
