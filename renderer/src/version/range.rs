//! Helm's version ranges, which differ from Cargo's: `1.2` means `1.2.x`, and `||` and `1 - 2` exist.

use std::fmt;

use super::{Spelling, Version, VersionError};

const MAX_RANGE_BYTES: usize = 512;
const MAX_ALTERNATIVES: usize = 32;

/// A set of versions, such as `^1.2`, `>=1.21.0-0 <1.30` or `1.x || 2.1 - 2.4`.
#[derive(Clone, Debug)]
pub struct VersionRange {
    text: String,
    alternatives: Vec<Vec<Bound>>,
}

impl VersionRange {
    /// Accepts what Helm accepts. The empty text is no range; write `*` for any release.
    pub fn parse(text: &str) -> Result<Self, VersionError> {
        let fits = text.len() <= MAX_RANGE_BYTES && text.split("||").count() <= MAX_ALTERNATIVES;
        fits.then(|| text.split("||").map(bounds).collect())
            .flatten()
            .map(|alternatives| Self {
                text: text.to_owned(),
                alternatives,
            })
            .ok_or_else(|| VersionError::Range(text.to_owned()))
    }

    /// What is not a version is in no range.
    pub fn matches(&self, version: &str) -> bool {
        Version::read(version).is_some_and(|version| self.contains(&version))
    }

    /// The candidate that is spelled exactly as the range is, or else the highest one in the range.
    pub fn best<'a>(&self, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        let candidates: Vec<_> = candidates.into_iter().collect();
        let exact = candidates.iter().find(|text| **text == self.text);
        exact.copied().or_else(|| self.highest(&candidates))
    }

    fn highest<'a>(&self, candidates: &[&'a str]) -> Option<&'a str> {
        candidates
            .iter()
            .filter_map(|text| Some((*text, Version::read(text)?)))
            .filter(|(_, version)| self.contains(version))
            .min_by(|(_, a), (_, b)| b.precedence(a))
            .map(|(text, _)| text)
    }

    /// Whether the text is a full version, so that it can be fetched without a list to choose from.
    pub fn is_one_version(text: &str) -> bool {
        Spelling::of(text).is_some_and(|spelling| spelling.numbers.len() == 3)
            && Version::parse(text).is_ok()
    }

    /// An alternative admits prereleases only if one of its bounds names a prerelease.
    pub(crate) fn contains(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|bounds| {
            let names_prerelease = || {
                bounds
                    .iter()
                    .any(|bound| !bound.version.prerelease.is_empty())
            };
            (version.prerelease.is_empty() || names_prerelease())
                && bounds.iter().all(|bound| bound.admits(version))
        })
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

/// Longest first, so that the first match is the right one.
const OPERATORS: [(&str, Operator); 11] = [
    ("!=", Operator::NotEqual),
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("~>", Operator::Tilde),
    ("=", Operator::Equal),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

#[derive(Clone, Debug)]
struct Bound {
    operator: Operator,
    /// Zero wherever a number was left open.
    version: Version,
    /// How many numbers come before the first wildcard or gap.
    given: usize,
}

impl Bound {
    fn new(operator: Operator, text: &str) -> Option<Self> {
        let spelling = Spelling::of(text)?;
        let is_given = |part: &&&str| !matches!(**part, "x" | "X" | "*");
        let given = spelling.numbers.iter().take_while(is_given).count();
        let mut numbers = [0; 3];
        for (number, digits) in numbers.iter_mut().zip(&spelling.numbers[..given]) {
            *number = digits.parse().ok()?;
        }
        Some(Self {
            operator,
            version: spelling.with_numbers(numbers)?,
            given,
        })
    }

    fn admits(&self, version: &Version) -> bool {
        let order = version.precedence(&self.version);
        let leading =
            |count: usize| version.numbers()[..count].cmp(&self.version.numbers()[..count]);
        let same_prerelease = version.prerelease == self.version.prerelease;
        match (self.operator, self.given) {
            (Operator::Equal, 3) => order.is_eq(),
            (Operator::Equal | Operator::Tilde, _) => {
                order.is_ge() && leading(self.fixed_by_tilde()).is_eq()
            }
            (Operator::Caret, _) => order.is_ge() && leading(self.fixed_by_caret()).is_eq(),
            (Operator::NotEqual, 1) => leading(1).is_ne(),
            (Operator::NotEqual, 2) => leading(2).is_ne() || !same_prerelease,
            (Operator::NotEqual, _) => order.is_ne(),
            (Operator::Above, 1 | 2) => leading(self.given).is_gt(),
            (Operator::Above, _) => order.is_gt(),
            (Operator::AtMost, 0) => leading(2).is_le(),
            (Operator::AtMost, 1 | 2) => leading(self.given).is_le(),
            (Operator::AtMost, _) => order.is_le(),
            (Operator::AtLeast, _) => order.is_ge(),
            (Operator::Below, _) => order.is_lt(),
        }
    }

    fn fixed_by_tilde(&self) -> usize {
        match (self.given, self.version.numbers()) {
            (3, [0, 0, 0]) => 0,
            (given, _) => given.min(2),
        }
    }

    fn fixed_by_caret(&self) -> usize {
        match (self.given, self.version.numbers()) {
            (1, _) | (_, [(1..), _, _]) => 1,
            (2, _) | (_, [_, (1..), _]) => 2,
            _ => 3,
        }
    }
}

/// Reads bounds that are separated by spaces or by one comma.
fn bounds(text: &str) -> Option<Vec<Bound>> {
    let mut bounds = Vec::new();
    let mut rest = text.trim_ascii();
    loop {
        let (operator, after) = split_operator(rest);
        let (version, after) = split_version(after);
        rest = after;
        if let Some((upper, after)) = split_upper_end(rest).filter(|_| operator.is_none()) {
            bounds.push(Bound::new(Operator::AtLeast, version)?);
            bounds.push(Bound::new(Operator::AtMost, upper)?);
            rest = after;
        } else {
            bounds.push(Bound::new(operator.unwrap_or(Operator::Equal), version)?);
        }
        if rest.is_empty() {
            return Some(bounds);
        }
        rest = rest.trim_ascii_start();
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_ascii_start();
    }
}

fn split_operator(text: &str) -> (Option<Operator>, &str) {
    OPERATORS
        .iter()
        .find_map(|(sign, operator)| {
            Some((Some(*operator), text.strip_prefix(sign)?.trim_ascii_start()))
        })
        .unwrap_or((None, text))
}

fn split_version(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| c == ',' || c.is_ascii_whitespace());
    text.split_at(end.unwrap_or(text.len()))
}

/// The ` - 1.4` of `1.2 - 1.4`.
fn split_upper_end(text: &str) -> Option<(&str, &str)> {
    let after = text.trim_ascii_start().strip_prefix('-')?;
    after
        .starts_with(|c: char| c.is_ascii_whitespace())
        .then(|| split_version(after.trim_ascii_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn best_is_the_exact_spelling_or_else_the_highest_match() {
        let tags = [
            "latest",
            "1.2",
            "v1.2.9",
            "1.10.0",
            "1.10.0+b",
            "2.0.0-rc.2",
            "2.0.0-rc.10",
        ];
        for (range, expected) in [
            ("*", Some("1.10.0")),
            ("~1.2", Some("v1.2.9")),
            ("1.2", Some("1.2")),
            ("1.10.0+b", Some("1.10.0+b")),
            (">=1.0.0-0", Some("2.0.0-rc.10")),
            ("^2", None),
        ] {
            assert_eq!(
                VersionRange::parse(range).unwrap().best(tags),
                expected,
                "{range}"
            );
        }
    }
}
