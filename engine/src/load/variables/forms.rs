//! Expands `${NAME}` and its longer forms in one text. `$NAME` is left alone, and `$$` is a `$`.

use std::collections::{BTreeMap, BTreeSet};

use super::pattern;

const DEEPEST: usize = 16;
/// Bytes that are read, written or compared, for all the manifests of a component.
const MOST_WORK: usize = 64 << 20;
/// A longer one comes before any that it starts with.
const OPERATORS: [&str; 18] = [
    ":-", ":=", "-", "=", ":", "^^", "^", ",,", ",", "##", "#", "%%", "%", "//", "/#", "/%", "/",
    "",
];

pub(super) struct Variable {
    pub(super) text: String,
    pub(super) is_secret: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Problem {
    Unset(String),
    Malformed,
    TooLarge,
}

enum Piece<'a> {
    Text(&'a str),
    Reference(Reference<'a>),
}

struct Reference<'a> {
    written: &'a str,
    name: &'a str,
    operator: &'static str,
    arguments: Vec<Vec<Piece<'a>>>,
}

/// Stands for `${#NAME}`, whose `#` is not that of `${NAME#pattern}`.
const LENGTH: &str = "length";

/// Reads up to one of `ends`. Each of `escapes` stands for its second character.
fn pieces<'a>(
    rest: &mut &'a str,
    ends: &[char],
    escapes: &[&str],
    depth: usize,
) -> Result<Vec<Piece<'a>>, Problem> {
    let mut all = Vec::new();
    while let Some(first) = rest.chars().next().filter(|it| !ends.contains(it)) {
        if rest.starts_with("${") {
            all.push(Piece::Reference(reference(rest, depth)?));
            continue;
        }
        let (start, end) = if escapes.iter().any(|it| rest.starts_with(it)) {
            (1, 2)
        } else {
            let (skip, is_special) = (first.len_utf8(), |it| {
                it == '$' || it == '\\' || ends.contains(&it)
            });
            (
                0,
                rest[skip..]
                    .find(is_special)
                    .map_or(rest.len(), |at| at + skip),
            )
        };
        all.push(Piece::Text(&rest[start..end]));
        *rest = &rest[end..];
    }
    Ok(all)
}

fn reference<'a>(rest: &mut &'a str, depth: usize) -> Result<Reference<'a>, Problem> {
    let whole = *rest;
    let eat =
        |rest: &mut &'a str, start: &str| rest.strip_prefix(start).map(|it| *rest = it).is_some();
    eat(rest, "${");
    let is_length = eat(rest, "#");
    let end = rest.find(|it: char| !it.is_alphanumeric() && it != '_');
    let name;
    (name, *rest) = rest.split_at(end.unwrap_or(rest.len()));
    if name.is_empty() || depth > DEEPEST || rest.starts_with(":?") || rest.starts_with(":+") {
        return Err(Problem::Malformed);
    }
    let operator = if is_length {
        LENGTH
    } else {
        OPERATORS
            .into_iter()
            .find(|it| eat(rest, it))
            .unwrap_or_default()
    };
    let (separator, escapes): (_, &[&str]) = match operator.chars().next() {
        Some('/') => ('/', &["$$", "\\/", "\\\\"]),
        _ if operator == ":" => (':', &[]),
        _ => ('}', &[]),
    };
    let mut arguments = Vec::new();
    if !matches!(operator, "" | LENGTH | "^" | "^^" | "," | ",,") {
        arguments.push(pieces(rest, &[separator, '}'], escapes, depth + 1)?);
        if separator != '}' && eat(rest, separator.encode_utf8(&mut [0; 4])) {
            arguments.push(pieces(rest, &['}'], escapes, depth + 1)?);
        }
    }
    if !eat(rest, "}") {
        return Err(Problem::Malformed);
    }
    let written = &whole[..whole.len() - rest.len()];
    Ok(Reference {
        written,
        name,
        operator,
        arguments,
    })
}

pub(super) struct Expander<'a> {
    known: &'a BTreeMap<String, Variable>,
    /// If not, a reference to a variable with no value stays as it is written.
    is_complete: bool,
    /// Whether a variable with no value is empty, and no error.
    pub(super) is_lenient: bool,
    /// The variables that were left empty or, unless all are known, that had no value.
    pub(super) missed: BTreeSet<String>,
    work: usize,
    /// What each reference to a secret variable became. The caller takes them away.
    pub(super) secrets: Vec<String>,
}

impl<'a> Expander<'a> {
    pub(super) fn new(known: &'a BTreeMap<String, Variable>, is_complete: bool) -> Self {
        Self {
            known,
            is_complete,
            is_lenient: false,
            missed: BTreeSet::new(),
            work: 0,
            secrets: Vec::new(),
        }
    }

    pub(super) fn expand(&mut self, mut text: &str) -> Result<String, Problem> {
        self.join(&pieces(&mut text, &[], &["$$"], 0)?)
    }

    fn charge(&mut self, work: usize) -> Result<(), Problem> {
        self.work = self.work.saturating_add(work);
        if self.work > MOST_WORK {
            Err(Problem::TooLarge)
        } else {
            Ok(())
        }
    }

    fn join(&mut self, pieces: &[Piece<'_>]) -> Result<String, Problem> {
        let mut joined = String::new();
        for piece in pieces {
            match piece {
                Piece::Text(text) => joined.push_str(text),
                Piece::Reference(reference) => {
                    let seen = self.secrets.len();
                    let text = self.evaluate(reference)?;
                    self.charge(text.len())?;
                    // A part of a secret, or one in capitals, must be hidden too.
                    let variable = self.known.get(reference.name);
                    let is_secret = variable.is_some_and(|it| it.is_secret && !it.text.is_empty());
                    if is_secret || self.secrets.len() > seen {
                        self.secrets.push(text.clone());
                    }
                    joined.push_str(&text);
                }
            }
        }
        Ok(joined)
    }

    fn evaluate(&mut self, reference: &Reference<'_>) -> Result<String, Problem> {
        let Reference {
            written,
            name,
            operator,
            arguments,
        } = reference;
        let argument = |index: usize| arguments.get(index).map_or(&[][..], Vec::as_slice);
        if !self.is_complete && !self.known.contains_key(*name) {
            self.missed.insert((*name).to_owned());
        }
        let value = match (self.known.get(*name).map(|it| it.text.as_str()), *operator) {
            (None, "-") | (None | Some(""), ":-" | ":=" | "=") => return self.join(argument(0)),
            (Some(value), "" | "-" | ":-" | ":=" | "=") => return Ok(value.to_owned()),
            (Some(value), _) => value,
            (None, _) if self.is_complete && self.is_lenient => {
                self.missed.insert((*name).to_owned());
                ""
            }
            (None, _) if self.is_complete => return Err(Problem::Unset((*name).to_owned())),
            (None, _) => return Ok((*written).to_owned()),
        };
        let (first, second) = (self.join(argument(0))?, self.join(argument(1))?);
        self.charge(value.len())?;
        let (initial, others) = value.split_at(value.ceil_char_boundary(1));
        Ok(match *operator {
            LENGTH => value.len().to_string(),
            "^" => initial.to_uppercase() + others,
            "," => initial.to_lowercase() + others,
            "^^" => value.to_uppercase(),
            ",," => value.to_lowercase(),
            ":" => part(value, &first, arguments.get(1).map(|_| &*second))?,
            "/" => value.replacen(&first, &second, 1),
            "//" => {
                self.charge(value.matches(&first).count().saturating_mul(second.len()))?;
                value.replace(&first, &second)
            }
            "/#" => value
                .strip_prefix(&first)
                .map_or(value.to_owned(), |rest| second + rest),
            "/%" => value
                .strip_suffix(&first)
                .map_or(value.to_owned(), |rest| rest.to_owned() + &second),
            _ => {
                self.charge((value.len() + 32).saturating_mul(first.len()))?;
                trimmed(value, operator, &first).to_owned()
            }
        })
    }
}

/// `${NAME:start}` and `${NAME:start:length}`. A negative number counts from the end.
fn part(value: &str, start: &str, length: Option<&str>) -> Result<String, Problem> {
    let count = value.chars().count();
    let place = |text: &str, from: usize| match text.trim().parse::<isize>() {
        Ok(back @ ..0) => Ok(count.saturating_add_signed(back)),
        Ok(ahead) => Ok(from.saturating_add_signed(ahead)),
        Err(_) => Err(Problem::Malformed),
    };
    let start = place(start, 0)?;
    let end = length.map_or(Ok(count), |length| place(length, start))?;
    Ok(value.chars().take(end).skip(start).collect())
}

/// `#` takes the shortest match from the start, and `%` from the end. Doubled, they take the longest.
fn trimmed<'v>(value: &'v str, operator: &str, pattern: &str) -> &'v str {
    let mut parts = pattern::parse(pattern);
    let pick = |all: Vec<usize>| {
        let picked = if operator.len() == 1 {
            all.first()
        } else {
            all.last()
        };
        picked.copied().unwrap_or(0)
    };
    if operator.starts_with('#') {
        return &value[pick(pattern::matching_starts(&parts, value.chars()))..];
    }
    parts.reverse();
    &value[..value.len() - pick(pattern::matching_starts(&parts, value.chars().rev()))]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(text: &str) -> Result<String, Problem> {
        let known =
            [("A", "path/to/file.tar.gz"), ("U", "Übel"), ("EMPTY", "")].map(|(name, text)| {
                (
                    name.to_owned(),
                    Variable {
                        text: text.to_owned(),
                        is_secret: false,
                    },
                )
            });
        Expander::new(&known.into(), true).expand(text)
    }

    #[test]
    fn each_form_gives_what_the_shell_gives() {
        for (text, expected) in [
            ("$A $$ $${A} $$${U} \\ } $", "$A $ ${A} $Übel \\ } $"),
            (
                "${#A} ${A^} ${U,} ${U^^} ${U,,}",
                "19 Path/to/file.tar.gz übel ÜBEL übel",
            ),
            (
                "${A:5:2} ${A:17} ${A: -2} ${A:99}. ${U:0:1} ${A:13:-3}",
                "to gz gz . Ü tar",
            ),
            (
                "${A#*/} ${A##*/} ${A%.*} ${A%%.*}",
                "to/file.tar.gz file.tar.gz path/to/file.tar path/to/file",
            ),
            ("${U#?} ${U%[a-l]} ${U%[^l]} ${U#[}", "bel Übe Übel Übel"),
            (
                "${A/t/T} ${A//\\//-}",
                "paTh/to/file.tar.gz path-to-file.tar.gz",
            ),
            ("${U/#Ü/Ue} ${U/%l/} ${U/#b/x}", "Uebel Übe Übel"),
            (
                "${NO:=a:b} ${EMPTY:-b} ${NO=c} ${NO-d} ${EMPTY-e}. ${NO:=}",
                "a:b b c d . ",
            ),
            ("${NO:=x-${U}} ${U:=${NO}} ${EMPTY^}", "x-Übel Übel "),
        ] {
            assert_eq!(expand(text).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn what_cannot_be_expanded_is_refused() {
        for text in ["${NO}", "${NO^^}", "${#NO}", "${EMPTY:=${NO}}"] {
            assert_eq!(expand(text), Err(Problem::Unset("NO".to_owned())), "{text}");
        }
        let deep = "${NO:=".repeat(10_000);
        for text in [
            "${", "${}", "${A", "${A.b}", "${{ a }}", "${A:x}", "${A:+b}", &deep,
        ] {
            assert_eq!(expand(text), Err(Problem::Malformed), "{text:.20}");
        }
        let growing = "${A///".repeat(12) + "a" + &"}".repeat(12);
        assert_eq!(expand(&growing), Err(Problem::TooLarge));
    }

    #[test]
    fn arbitrary_text_causes_no_panic_and_can_be_escaped() {
        let pieces = Vec::from_iter("${ ${A ${U } } $ : - = # % / \\ ^ , * ? [ ] é 1 9".split(' '));
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..std::env::var("FUZZ_ROUNDS").map_or(20_000, |it| it.parse().expect("a number"))
        {
            let text = String::from_iter(
                (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]),
            );
            _ = expand(&text);
            assert_eq!(expand(&text.replace('$', "$$")), Ok(text));
        }
    }
}
