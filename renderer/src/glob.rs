//! The two kinds of wildcard pattern in Helm. A chart supplies the patterns, so matching never
//! backtracks.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Go's `path.Match`, for `.helmignore` and `--show-only`: `*`, `?` and `[^a-z]`.
    Path,
    /// For `.Files.Glob`: also `**` and `{a,b}`, and a class is negated as `[!a-z]`.
    Files,
}

const MAX_BRACE_DEPTH: usize = 32;

pub(crate) struct Glob(Vec<Token>);

enum Token {
    Literal(char),
    /// `?`.
    One,
    /// `*`.
    WithinName,
    /// `**`.
    Anything,
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
    Either(Vec<Vec<Token>>),
}

type Pattern<'a> = std::iter::Peekable<std::str::Chars<'a>>;

impl Glob {
    pub(crate) fn new(pattern: &str, dialect: Dialect) -> Option<Self> {
        parts(&mut pattern.chars().peekable(), dialect, 0).map(Self)
    }

    /// The steps that [`Self::matches`] takes at most. The pattern must have no braces.
    pub(crate) fn cost(&self, path: &str) -> usize {
        1 + usize::from(self.ends_fit(path)) * self.0.len() * (1 + path.len())
    }

    fn ends_fit(&self, path: &str) -> bool {
        let fits = |part, end| match part {
            Some(&Token::Literal(literal)) => Some(literal) == end,
            _ => true,
        };
        fits(self.0.first(), path.chars().next()) && fits(self.0.last(), path.chars().next_back())
    }

    /// Takes time in proportion to the pattern times the path, whatever they hold.
    pub(crate) fn matches(&self, path: &str) -> bool {
        if !self.ends_fit(path) {
            return false;
        }
        let path: Vec<char> = path.chars().collect();
        let mut reached = vec![false; path.len() + 1];
        reached[0] = true;
        advance(&self.0, &path, &mut reached);
        reached[path.len()]
    }
}

fn parts(pattern: &mut Pattern, dialect: Dialect, depth: usize) -> Option<Vec<Token>> {
    let mut parts = Vec::new();
    let is_extended = dialect == Dialect::Files;
    while let Some(next) = pattern.next_if(|next| depth == 0 || !matches!(next, ',' | '}')) {
        parts.push(match next {
            '*' if is_extended && pattern.next_if_eq(&'*').is_some() => Token::Anything,
            '*' => Token::WithinName,
            '?' => Token::One,
            '[' => class(pattern, if is_extended { '!' } else { '^' })?,
            '{' if is_extended => either(pattern, depth + 1)?,
            '\\' => Token::Literal(pattern.next()?),
            literal => Token::Literal(literal),
        });
    }
    Some(parts)
}

fn either(pattern: &mut Pattern, depth: usize) -> Option<Token> {
    if depth > MAX_BRACE_DEPTH {
        return None;
    }
    let mut choices = Vec::new();
    loop {
        choices.push(parts(pattern, Dialect::Files, depth)?);
        if pattern.next() != Some(',') {
            return Some(Token::Either(choices));
        }
    }
}

fn class(pattern: &mut Pattern, negation: char) -> Option<Token> {
    let member = |pattern: &mut Pattern| match pattern.next()? {
        '\\' => pattern.next(),
        ']' => None,
        member => Some(member),
    };
    let negated = pattern.next_if_eq(&negation).is_some();
    let mut ranges = Vec::new();
    while ranges.is_empty() || pattern.next_if_eq(&']').is_none() {
        let low = member(pattern)?;
        let is_range = pattern.next_if_eq(&'-').is_some();
        ranges.push((low, if is_range { member(pattern)? } else { low }));
    }
    Some(Token::Class { negated, ranges })
}

/// `reached[n]` says whether the pattern so far can match the first `n` characters.
fn advance(parts: &[Token], path: &[char], reached: &mut [bool]) {
    for part in parts {
        match part {
            _ if !reached.contains(&true) => return,
            Token::Literal(literal) => advance_one(path, reached, |c| c == *literal),
            Token::One => advance_one(path, reached, |c| c != '/'),
            Token::Class { negated, ranges } => advance_one(path, reached, |c| {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *negated
            }),
            Token::WithinName | Token::Anything => {
                for (at, &c) in path.iter().enumerate() {
                    reached[at + 1] |= reached[at] && (c != '/' || matches!(part, Token::Anything));
                }
            }
            Token::Either(choices) => {
                let before = reached.to_vec();
                reached.fill(false);
                for choice in choices {
                    let mut after = before.clone();
                    advance(choice, path, &mut after);
                    (reached.iter_mut().zip(after)).for_each(|(any, this)| *any |= this);
                }
            }
        }
    }
}

fn advance_one(path: &[char], reached: &mut [bool], accepts: impl Fn(char) -> bool) {
    for (at, &c) in path.iter().enumerate().rev() {
        reached[at + 1] = reached[at] && accepts(c);
    }
    reached[0] = false;
}

#[cfg(test)]
mod tests {
    use super::Dialect::{Files, Path};
    use super::*;

    #[test]
    fn patterns_match_as_in_helm() {
        for (dialect, pattern, path, expected) in [
            (Path, "*.txt", "a.txt", Some(true)),
            (Path, "*.txt", "d/a.txt", Some(false)),
            (Path, "[^a-c]?", "dé", Some(true)),
            (Path, "{a,b}", "a", Some(false)),
            (Path, "[a", "a", None),
            (Path, "a\\", "a", None),
            (Files, "**.txt", "d/e/a.txt", Some(true)),
            (Files, "d/**/a", "d/a", Some(false)),
            (Files, "{a,b/{c,d}}.*", "b/d.yaml", Some(true)),
            (Files, "[!a]", "a", Some(false)),
            (Files, "\\*", "*", Some(true)),
            (
                Files,
                &"*a".repeat(200),
                &("a".repeat(400) + "b"),
                Some(false),
            ),
            (Files, &"{".repeat(100_000), "a", None),
        ] {
            let matches = Glob::new(pattern, dialect).map(|glob| glob.matches(path));
            assert_eq!(matches, expected, "{pattern} on {path}");
        }
    }
}
