//! Parses and evaluates label selectors, in the syntax of `kubectl --selector`.
//!
//! A patch's target uses them for both `labelSelector` and `annotationSelector`.

use std::cmp::Ordering;

/// Requirements that must all be met. An empty selector matches everything.
pub(crate) struct Selector(Vec<Requirement>);

struct Requirement {
    key: String,
    /// The values that the key may have. `None` asks only that the key exists.
    values: Option<Vec<String>>,
    negated: bool,
    /// For `<` and `>`.
    bound: Option<(Ordering, i64)>,
}

impl Selector {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self(Vec::new()));
        }
        let requirement = |part: &str| {
            Requirement::parse(part.trim()).ok_or_else(|| {
                format!(
                    "`{part}` is none of key, !key, key=a, key!=a, key in (a,b) and key notin (a,b)"
                )
            })
        };
        let requirements = outside_parentheses(text).map(requirement);
        requirements.collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `label` gives the value of a key.
    pub(crate) fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        (self.0.iter()).all(|requirement| requirement.is_met(label(&requirement.key)))
    }
}

impl Requirement {
    fn parse(text: &str) -> Option<Self> {
        if let Some(key) = text.strip_prefix('!') {
            return Self::new(key.trim(), None, true);
        }
        let (key, rest) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
        let rest = rest.trim_start();
        if rest.is_empty() {
            return Self::new(key, None, false);
        }
        for (sign, side) in [('<', Ordering::Less), ('>', Ordering::Greater)] {
            if let Some(number) = rest.strip_prefix(sign) {
                let bound = Some((side, number.trim().parse().ok()?));
                return Self::new(key, None, false).map(|it| Self { bound, ..it });
            }
        }
        // `==` is tried before `=`, which is a prefix of it.
        let mut operators = ["!=", "==", "=", "notin", "in"].into_iter();
        let (operator, operand) =
            operators.find_map(|o| Some((o, rest.strip_prefix(o)?.trim())))?;
        let list = match operator {
            "in" | "notin" => operand.strip_prefix('(')?.strip_suffix(')')?,
            _ => operand,
        };
        let values = list.split(',').map(|value| value.trim().to_owned());
        let negated = matches!(operator, "!=" | "notin");
        Self::new(key, Some(values.collect()), negated)
    }

    fn new(key: &str, values: Option<Vec<String>>, negated: bool) -> Option<Self> {
        let is_valid = |word: &str| word.chars().all(is_word);
        let valid =
            !key.is_empty() && is_valid(key) && values.iter().flatten().all(|v| is_valid(v));
        valid.then(|| Self {
            key: key.to_owned(),
            values,
            negated,
            bound: None,
        })
    }

    fn is_met(&self, value: Option<&str>) -> bool {
        if let Some((side, bound)) = self.bound {
            let number = value.and_then(|value| value.parse::<i64>().ok());
            return number.is_some_and(|number| number.cmp(&bound) == side);
        }
        let found = value.is_some_and(|value| {
            let values = self.values.as_ref();
            values.is_none_or(|values| values.iter().any(|wanted| value == wanted))
        });
        // As in Kubernetes, `!=` and `notin` are also met by an object that lacks the key.
        found != self.negated
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_./".contains(c)
}

/// Splits at each comma that is not in a set of values.
fn outside_parentheses(text: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    text.split(move |c| {
        inside = (inside || c == '(') && c != ')';
        c == ',' && !inside
    })
}
