//! Patterns for paths. `*` and `?` stay within a name, `**` does not, and `[a-c]` and `{a,b}` offer a
//! choice. A backslash makes the next character stand for itself.

use regex::Regex;

use crate::Error;

/// A compiled pattern, which must match a whole path.
#[derive(Clone)]
pub(crate) struct Glob(Regex);

impl Glob {
    pub(crate) fn new(pattern: &str) -> Result<Self, Error> {
        let (mut regex, mut open) = (String::from("(?s)^"), 0);
        let mut letters = pattern.chars().peekable();
        while let Some(letter) = letters.next() {
            match letter {
                '*' if letters.next_if_eq(&'*').is_none() => regex += "[^/]*",
                '*' if letters.next_if_eq(&'/').is_some() => regex += "(?:.*/)?",
                '*' => regex += ".*",
                '?' => regex += "[^/]",
                '{' => (regex, open) = (regex + "(?:", open + 1),
                ',' if open > 0 => regex.push('|'),
                '}' if open > 0 => (regex, open) = (regex + ")", open - 1),
                '[' => {
                    regex.push('[');
                    regex.extend(letters.next_if(|it| "!^".contains(*it)).map(|_| '^'));
                    for letter in letters.by_ref() {
                        regex.extend("[&~".contains(letter).then_some('\\'));
                        regex.push(letter);
                        if letter == ']' {
                            break;
                        }
                    }
                }
                '\\' => regex += &regex::escape(&String::from_iter(letters.next())),
                other => regex += &regex::escape(other.encode_utf8(&mut [0; 4])),
            }
        }
        Regex::new(&(regex + "$")).map(Self).map_err(|_| {
            Error::Invalid(format!(
                "`{pattern}` is not a glob; close each `[` and `{{`, or put a `\\` before it"
            ))
        })
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

pub(crate) fn is_pattern(text: &str) -> bool {
    text.contains(SPECIAL)
}

/// The pattern that matches only this path.
pub(crate) fn escape(path: &str) -> String {
    let escaped = |it| {
        SPECIAL
            .contains(&it)
            .then_some('\\')
            .into_iter()
            .chain([it])
    };
    path.chars().flat_map(escaped).collect()
}

/// The folders before the first name that is a pattern, and the rest, which is empty if none is.
pub(crate) fn split(pattern: &str) -> (&str, &str) {
    let start = |at: usize| pattern[..at].rfind('/').map_or(0, |it| it + 1);
    pattern.split_at(pattern.find(SPECIAL).map_or(pattern.len(), start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_two_stars_cross_folders() {
        for (pattern, path, expected) in [
            ("*.yaml", "a.yaml", true),
            ("*.yaml", "b/a.yaml", false),
            ("*.yaml", "a-yaml", false),
            ("**.yaml", "b/a.yaml", true),
            ("**/a.yaml", "a.yaml", true),
            ("**/a.yaml", "b/ca.yaml", false),
            ("b/**", "b/c/d", true),
            ("{a,b}?.y[a-c]ml", "b1.yaml", true),
            ("[!a]", "a", false),
            (r"\*,", "*,", true),
        ] {
            let found = Glob::new(pattern).unwrap().matches(path);
            assert_eq!(found, expected, "{pattern} {path}");
        }
        assert!(Glob::new("{a").is_err() && Glob::new("[a").is_err());
    }
}
