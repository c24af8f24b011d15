//! Matches host patterns, in which `*` is any text and `?` is any one character. ssh's files and
//! git's configuration both use them.

/// Ignores ASCII case.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    matches_by(pattern, text, u8::eq_ignore_ascii_case)
}

fn matches_by(pattern: &str, text: &str, is_same: fn(&u8, &u8) -> bool) -> bool {
    let text = text.as_bytes();
    // Which beginnings of the text the pattern so far can match, by their length.
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    for symbol in pattern.bytes() {
        if symbol == b'*' {
            let first = reached.iter().position(|reached| *reached);
            reached[first.unwrap_or(text.len() + 1)..].fill(true);
            continue;
        }
        for (at, byte) in text.iter().enumerate().rev() {
            reached[at + 1] = reached[at] && (symbol == b'?' || is_same(&symbol, byte));
        }
        reached[0] = false;
    }
    reached[text.len()]
}

/// As OpenSSH reads a list: one pattern must match, and none that starts with `!`.
pub(crate) fn list_matches<'a>(patterns: impl Iterator<Item = &'a str>, text: &str) -> bool {
    list_matches_by(patterns, text, u8::eq_ignore_ascii_case)
}

/// For a list with commas, of names that are no hosts, so that case counts.
pub(crate) fn names_match(list: &str, text: &str) -> bool {
    list_matches_by(list.split(','), text, u8::eq)
}

fn list_matches_by<'a>(
    patterns: impl Iterator<Item = &'a str>,
    text: &str,
    is_same: fn(&u8, &u8) -> bool,
) -> bool {
    let matches = |pattern, text| matches_by(pattern, text, is_same);
    let mut matched = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(excluded) if matches(excluded, text) => return false,
            Some(_) => {}
            None => matched |= matches(pattern, text),
        }
    }
    matched
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_needs_a_match_and_no_exclusion() {
        for (patterns, expected) in [
            ("git.example.com", true),
            ("other,*.EXAMPLE.c?m", true),
            ("*", true),
            ("git.example", false),
            ("x*", false),
            ("*,!git.*", false),
            ("!other", false),
        ] {
            let matched = list_matches(patterns.split(','), "git.example.com");
            assert_eq!(matched, expected, "{patterns}");
        }
    }
}
