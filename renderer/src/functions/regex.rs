//! Template functions such as `regexMatch`, with Go's syntax and Go's rules for splitting and
//! replacing.
//!
//! The `syntax` submodule translates each pattern for the Rust engine. Compiled patterns are cached
//! for each thread, since charts tend to use the same few many times.

mod syntax;

use std::cell::RefCell;

use std::rc::Rc;

use foldhash::HashMap;
use regex_automata::meta::{self, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::{Input, PatternID, Span};
use secateur_gotemplate::Param::{Int, String as Text};
use secateur_gotemplate::{Budget, Call, Failure, Function, List, Str, Value};

use super::Outcome;
use crate::runes::{is_digit, is_letter, spelled};

const LARGEST_PROGRAM: usize = 8 << 20;
const LARGEST_CACHE: usize = 16 << 20;
/// For shorter texts, building the fast engines takes longer than the search does without them.
const LONG_TEXT: usize = 512;
/// To ignore case, the parser visits every character of a class.
const STEPS_PER_FOLDED_CLASS: usize = 100_000;

pub(super) static FUNCTIONS: &[Function] = &[
    // Sprig's `regexMatch` ignores an invalid pattern and answers false.
    Function::new("regexMatch", &[Text, Text], |call| match is_match(call) {
        Err(failure) if !failure.is_limit() => Ok(false.into()),
        other => other,
    }),
    Function::new("mustRegexMatch", &[Text, Text], is_match),
    Function::new("regexFind", &[Text, Text], find),
    Function::new("mustRegexFind", &[Text, Text], find),
    Function::new("regexFindAll", &[Text, Text, Int], find_all),
    Function::new("mustRegexFindAll", &[Text, Text, Int], find_all),
    Function::new("regexReplaceAll", &[Text, Text, Text], replace),
    Function::new("mustRegexReplaceAll", &[Text, Text, Text], replace),
    Function::new(
        "regexReplaceAllLiteral",
        &[Text, Text, Text],
        replace_literally,
    ),
    Function::new(
        "mustRegexReplaceAllLiteral",
        &[Text, Text, Text],
        replace_literally,
    ),
    Function::new("regexSplit", &[Text, Text, Int], split),
    Function::new("mustRegexSplit", &[Text, Text, Int], split),
    Function::new("regexQuoteMeta", &[Text], |call| {
        let escape = |&byte: &u8| {
            br"\.+*?()|[]{}^$"
                .contains(&byte)
                .then_some(b'\\')
                .into_iter()
                .chain([byte])
        };
        Ok(call
            .bytes(0)
            .iter()
            .flat_map(escape)
            .collect::<Vec<_>>()
            .into())
    }),
];

/// The sort of text that a pattern is compiled for. Compiling often costs more than searching, so
/// each sort gets the cheapest engine that suits it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    /// A class such as `[^a-z]` compiles many times faster over bytes than over UTF-8.
    ShortAscii,
    Short,
    Long,
}

impl Subject {
    fn of(text: &[u8]) -> Self {
        match text.len() {
            LONG_TEXT.. => Self::Long,
            _ if text.is_ascii() => Self::ShortAscii,
            _ => Self::Short,
        }
    }
}

struct Pattern {
    regex: Regex,
    size: usize,
    /// An estimate of the memory for one search. The engine copies every group for every state.
    scratch: usize,
    /// Whether a search may read to the end of the text before it settles for an earlier match.
    is_unbounded: bool,
}

#[derive(Default)]
struct Cache {
    patterns: HashMap<(Str, Subject), Rc<Pattern>>,
    size: usize,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

impl Pattern {
    /// Compiles the call's first argument or finds it in the cache, and charges the budget for one
    /// search of the second.
    fn of(call: &Call) -> Result<Rc<Self>, Failure> {
        let length = call.bytes(1).len();
        let key = (call.string(0), Subject::of(call.bytes(1)));
        let pattern = CACHE.with_borrow_mut(|cache| {
            if let Some(pattern) = cache.patterns.get(&key) {
                return Ok::<_, Failure>(pattern.clone());
            }
            let pattern = Rc::new(Self::compile(&key.0, key.1, call.budget())?);
            if cache.size > LARGEST_CACHE {
                *cache = Cache::default();
            }
            // The scratch space of its searches stays with it.
            let engines = if key.1 == Subject::Long {
                256 << 10
            } else {
                32 << 10
            };
            cache.size += pattern.size + pattern.scratch + engines;
            cache.patterns.insert(key, pattern.clone());
            Ok(pattern)
        })?;
        call.budget()
            .step(length.saturating_mul(pattern.size) / 4096)?;
        Ok(pattern)
    }

    fn compile(source: &[u8], subject: Subject, budget: &Budget) -> Result<Self, Failure> {
        let invalid = |reason: &dyn std::fmt::Display| {
            Failure::new(format!(
                "error parsing regexp `{}`: {reason}",
                String::from_utf8_lossy(source)
            ))
        };
        budget.fits(source.len().saturating_mul(4096))?;
        budget.step(source.len() * 32)?;
        let respelled = syntax::respell(source).map_err(|error| invalid(&error))?;
        budget.step(respelled.folded_classes * STEPS_PER_FOLDED_CLASS)?;
        let tree = respelled.parse(subject).map_err(|error| invalid(&error))?;
        let config = meta::Config::new()
            .nfa_size_limit(Some(LARGEST_PROGRAM))
            .hybrid_cache_capacity(128 << 10)
            .pool_capacity(1)
            .hybrid(subject == Subject::Long)
            .auto_prefilter(subject == Subject::Long)
            .onepass(false)
            .dfa(false);
        let regex = meta::Builder::new()
            .configure(config)
            .build_from_hir(&tree)
            .or_else(|error| {
                budget.step(LARGEST_PROGRAM / 16)?;
                Err(invalid(&error))
            })?;
        let size = regex.memory_usage();
        let scratch = size.saturating_mul(2 * regex.captures_len());
        budget.reserve(scratch)?;
        Ok(Self {
            size,
            scratch,
            regex,
            is_unbounded: tree.properties().maximum_len().is_none(),
        })
    }

    /// Visits the first `most` matches, or all of them if `most` is negative. As in Go, an empty
    /// match directly after another match is skipped.
    fn each(
        &self,
        call: &Call,
        most: i64,
        mut visit: impl FnMut(Span) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let text = call.bytes(1);
        for found in self
            .regex
            .find_iter(text)
            .take(usize::try_from(most).unwrap_or(usize::MAX))
        {
            let reread = if self.is_unbounded {
                text.len() - found.end()
            } else {
                0
            };
            call.budget().step(4 + reread / 256)?;
            visit(found.span())?;
        }
        Ok(())
    }
}

fn is_match(call: &Call) -> Outcome {
    Ok(Pattern::of(call)?.regex.is_match(call.bytes(1)).into())
}

fn find(call: &Call) -> Outcome {
    let text = call.bytes(1);
    Ok(text[Pattern::of(call)?
        .regex
        .find(text)
        .map_or(0..0, |found| found.range())]
    .into())
}

fn push_part(parts: &mut Vec<Value>, part: &[u8], budget: &Budget) -> Result<(), Failure> {
    parts.push(part.into());
    budget.fits(parts.len() * size_of::<Value>())
}

fn strings_or_nil(parts: Vec<Value>) -> Outcome {
    Ok(if parts.is_empty() {
        List::nil(List::STRINGS)
    } else {
        List::typed(List::STRINGS, parts)
    }
    .into())
}

fn find_all(call: &Call) -> Outcome {
    let mut parts = Vec::new();
    Pattern::of(call)?.each(call, call.int(2), |found| {
        push_part(&mut parts, &call.bytes(1)[found], call.budget())
    })?;
    strings_or_nil(parts)
}

fn split(call: &Call) -> Outcome {
    let (pattern, text, most) = (Pattern::of(call)?, call.bytes(1), call.int(2));
    if most == 0 {
        return strings_or_nil(Vec::new());
    }
    let (mut parts, mut last) = (Vec::new(), Span::from(0..0));
    pattern.each(call, most, |found| {
        if parts.len() as i64 + 1 != most {
            if found.end > 0 {
                push_part(&mut parts, &text[last.end..found.start], call.budget())?;
            }
            last = found;
        }
        Ok(())
    })?;
    if last.start < text.len() || text.is_empty() && !call.bytes(0).is_empty() {
        parts.push(text[last.end..].into());
    }
    Ok(List::typed(List::STRINGS, parts).into())
}

fn replace_with(
    call: &Call,
    pattern: &Pattern,
    mut write: impl FnMut(&mut Vec<u8>, Span) -> Result<(), Failure>,
) -> Outcome {
    let (text, mut out, mut copied) = (call.bytes(1), Vec::new(), 0);
    pattern.each(call, -1, |found| {
        call.budget().reserve(call.bytes(2).len())?;
        out.extend_from_slice(&text[copied..found.start]);
        copied = found.end;
        write(&mut out, found)?;
        call.budget().fits(out.len())
    })?;
    out.extend_from_slice(&text[copied..]);
    Ok(out.into())
}

fn replace_literally(call: &Call) -> Outcome {
    replace_with(call, &*Pattern::of(call)?, |out, _| {
        out.extend_from_slice(call.bytes(2));
        Ok(())
    })
}

fn replace(call: &Call) -> Outcome {
    if !call.bytes(2).contains(&b'$') {
        return replace_literally(call);
    }
    let pattern = Pattern::of(call)?;
    let mut groups = pattern.regex.create_captures();
    replace_with(call, &pattern, |out, found| {
        call.budget()
            .step(found.len().saturating_mul(pattern.scratch) / 32768)?;
        let input = Input::new(call.bytes(1))
            .span(found)
            .anchored(regex_automata::Anchored::Yes);
        pattern.regex.search_captures(&input, &mut groups);
        expand(call, &groups, out)
    })
}

/// Fills in `$1`, `${1}`, `$name` and `$$`. Any other `$` stands for itself.
fn expand(call: &Call, groups: &Captures, out: &mut Vec<u8>) -> Result<(), Failure> {
    let mut rest = call.bytes(2);
    while let Some(dollar) = memchr::memchr(b'$', rest) {
        out.extend_from_slice(&rest[..dollar]);
        rest = &rest[dollar + 1..];
        let Some((name, after)) = reference(rest) else {
            out.push(b'$');
            rest = rest.strip_prefix(b"$").unwrap_or(rest);
            continue;
        };
        let number = name
            .parse()
            .ok()
            .filter(|_| name == "0" || !name.starts_with('0'));
        let index = number.or_else(|| {
            groups
                .group_info()
                .to_index(PatternID::ZERO, &syntax::group_name(name))
        });
        let group = index
            .and_then(|index| groups.get_group(index))
            .map_or(&[][..], |span| &call.bytes(1)[span]);
        call.budget().reserve(group.len())?;
        call.budget().fits(out.len())?;
        out.extend_from_slice(group);
        rest = after;
    }
    out.extend_from_slice(rest);
    Ok(())
}

/// The name that follows a `$`, and what follows the name.
fn reference(text: &[u8]) -> Option<(&str, &[u8])> {
    let braced = text.strip_prefix(b"{");
    let text = braced.unwrap_or(text);
    let name =
        spelled(text).take_while(|&(rune, _)| is_letter(rune) || is_digit(rune) || rune == '_');
    let (name, after) = text.split_at(name.map(|(_, bytes)| bytes.len()).sum());
    let after = if braced.is_some() {
        after.strip_prefix(b"}")?
    } else {
        after
    };
    Some((
        str::from_utf8(name).ok().filter(|name| !name.is_empty())?,
        after,
    ))
}
