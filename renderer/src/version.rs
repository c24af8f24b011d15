//! Versions as Helm reads them: semantic, but with an optional `v` and optional minor and patch
//! numbers. They serve a chart's `kubeVersion`, its dependencies and the `semver` functions.

mod range;

use std::cmp::Ordering;
use std::fmt;

pub use range::VersionRange;

const MAX_VERSION_BYTES: usize = 256;

/// A version or a range of versions that Helm would refuse.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VersionError {
    #[error("invalid semantic version {0:?}; write it as 1.2.3, v1.2 or 1.2.3-rc.1")]
    Version(String),
    #[error(
        "improper constraint {0:?}; write a range as 1.2.x, ^1.2, \">=1.2 <2\" or \"1.2 - 1.4\""
    )]
    Range(String),
}

/// Build metadata is kept for printing, and takes no part in [`Version::precedence`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Version {
    pub(crate) major: u64,
    pub(crate) minor: u64,
    pub(crate) patch: u64,
    pub(crate) prerelease: String,
    pub(crate) metadata: String,
}

impl Version {
    pub(crate) fn parse(text: &str) -> Result<Self, VersionError> {
        Self::read(text).ok_or_else(|| VersionError::Version(text.to_owned()))
    }

    fn read(text: &str) -> Option<Self> {
        let spelling = Spelling::of(text).filter(|_| text.len() <= MAX_VERSION_BYTES)?;
        let mut numbers = [0; 3];
        for (number, digits) in numbers.iter_mut().zip(&spelling.numbers) {
            *number = digits.parse().ok()?;
        }
        spelling.with_numbers(numbers)
    }

    pub(crate) fn precedence(&self, other: &Self) -> Ordering {
        self.numbers()
            .cmp(&other.numbers())
            .then_with(|| self.prerelease.is_empty().cmp(&other.prerelease.is_empty()))
            .then_with(|| ranks(&self.prerelease).cmp(ranks(&other.prerelease)))
    }

    fn numbers(&self) -> [u64; 3] {
        [self.major, self.minor, self.patch]
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)?;
        for (mark, suffix) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !suffix.is_empty() {
                write!(f, "{mark}{suffix}")?;
            }
        }
        Ok(())
    }
}

/// The pieces of a version before its numbers are read, since a range may have wildcards in their place.
struct Spelling<'a> {
    numbers: Vec<&'a str>,
    prerelease: &'a str,
    metadata: &'a str,
}

impl<'a> Spelling<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (text, metadata) = split_suffix(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (text, prerelease) = split_suffix(text, '-')?;
        let numbers: Vec<_> = text.splitn(4, '.').collect();
        let is_number = |part: &&str| {
            !part.is_empty()
                && part
                    .bytes()
                    .all(|b| b.is_ascii_digit() || b"xX*|".contains(&b))
        };
        (numbers.len() <= 3 && numbers.iter().all(is_number)).then_some(Self {
            numbers,
            prerelease,
            metadata,
        })
    }

    fn with_numbers(&self, [major, minor, patch]: [u64; 3]) -> Option<Version> {
        is_prerelease(self.prerelease).then(|| Version {
            major,
            minor,
            patch,
            prerelease: self.prerelease.to_owned(),
            metadata: self.metadata.to_owned(),
        })
    }
}

fn split_suffix(text: &str, mark: char) -> Option<(&str, &str)> {
    match text.split_once(mark) {
        Some((_, suffix)) if suffix.is_empty() || !is_metadata(suffix) => None,
        split => split.or(Some((text, ""))),
    }
}

pub(crate) fn is_metadata(text: &str) -> bool {
    let is_identifier = |part: &str| {
        !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    text.is_empty() || text.split('.').all(is_identifier)
}

pub(crate) fn is_prerelease(text: &str) -> bool {
    let is_padded = |part: &str| {
        part.len() > 1 && part.starts_with('0') && part.bytes().all(|b| b.is_ascii_digit())
    };
    is_metadata(text) && !text.split('.').any(is_padded)
}

/// Numeric identifiers sort by value and before words, just as `Ok` sorts before `Err`.
fn ranks(prerelease: &str) -> impl Iterator<Item = Result<u64, &str>> {
    prerelease
        .split('.')
        .map(|part| part.parse().map_err(|_| part))
}
