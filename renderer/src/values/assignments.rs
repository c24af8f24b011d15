//! The language of `--set` and its relatives: `a.b[0].c=value,d={x,y}`.

use serde_json::Value;

use crate::convert::JsonMap;

/// Helm's limits.
const MAX_INDEX: usize = 65_536;
const MAX_DOTS: usize = 30;
/// Helm has no limit on `[0][0][0]`.
const MAX_STEPS: usize = 64;

/// How the part after `=` is written.
pub(super) enum Syntax<'a> {
    /// Up to a comma, or a list in braces. The function makes a value of each piece of text.
    Text(&'a mut dyn FnMut(String) -> Parsed<Value>),
    Json,
    /// All the rest. Commas and backslashes mean nothing, in the key either.
    Literal,
}

/// A problem names the key and never the value, which may be secret.
type Parsed<T> = Result<T, String>;

enum Step {
    Key(String),
    Index(usize),
}

pub(super) fn apply(values: &mut JsonMap, text: &str, mut syntax: Syntax) -> Parsed<()> {
    let mut input = Input {
        rest: text,
        is_literal: matches!(syntax, Syntax::Literal),
    };
    let mut root = Value::Object(std::mem::take(values));
    let mut result = Ok(());
    let mut count = 0;
    while result.is_ok() && !input.rest.is_empty() {
        count += 1;
        let assigned = input.assignment(&mut root, &mut syntax);
        result = assigned.map_err(|problem| format!("assignment {count}: {problem}"));
    }
    if let Value::Object(root) = root {
        *values = root;
    }
    result
}

pub(super) fn make_numbers_floats(value: &mut Value) {
    match value {
        Value::Number(number) => *value = number.as_f64().into(),
        Value::Array(items) => items.iter_mut().for_each(make_numbers_floats),
        Value::Object(map) => map.values_mut().for_each(make_numbers_floats),
        _ => {}
    }
}

struct Input<'a> {
    rest: &'a str,
    is_literal: bool,
}

impl Input<'_> {
    fn assignment(&mut self, root: &mut Value, syntax: &mut Syntax) -> Parsed<()> {
        let path = self.path()?;
        let value = match syntax {
            Syntax::Text(convert) => self.text(convert)?,
            Syntax::Json => self.json()?,
            Syntax::Literal => std::mem::take(&mut self.rest).into(),
        };
        assign(root, &path, value)
    }

    /// The text before the first of `stops`, and which of them it was.
    fn until(&mut self, stops: &[char]) -> (String, Option<char>) {
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        let stop = loop {
            match characters.next() {
                Some('\\') if !self.is_literal => text.extend(characters.next()),
                Some(c) if !stops.contains(&c) || (c == ',' && self.is_literal) => text.push(c),
                stop => break stop,
            }
        };
        self.rest = characters.as_str();
        (text, stop)
    }

    fn accept(&mut self, wanted: char) -> bool {
        let rest = self.rest.strip_prefix(wanted);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// Up to and including the `=`.
    fn path(&mut self) -> Parsed<Vec<Step>> {
        let mut path = Vec::new();
        for _ in 0..=MAX_DOTS {
            let (key, mut stop) = self.until(&['=', '[', ',', '.']);
            path.push(Step::Key(key));
            while stop == Some('[') && path.len() < MAX_STEPS {
                path.push(Step::Index(self.index()?));
                stop = ['[', '.', '='].into_iter().find(|&c| self.accept(c));
            }
            match stop {
                Some('=') => return Ok(path),
                Some('.') => {}
                Some('[') => break,
                _ => return Err("expected key=value; write a comma in a value as \\,".into()),
            }
        }
        Err(format!(
            "a key has more than {MAX_DOTS} dots or {MAX_STEPS} parts, which is the limit"
        ))
    }

    fn index(&mut self) -> Parsed<usize> {
        let (digits, stop) = self.until(&[']']);
        let index = stop.and(digits.parse().ok()).filter(|&at| at <= MAX_INDEX);
        index.ok_or_else(|| {
            format!("an index is a number in brackets, from 0 to the limit of {MAX_INDEX}")
        })
    }

    fn text(&mut self, convert: &mut dyn FnMut(String) -> Parsed<Value>) -> Parsed<Value> {
        if self.rest.is_empty() {
            return Ok("".into());
        }
        if !self.accept('{') {
            return convert(self.until(&[',']).0);
        }
        let mut items = Vec::new();
        loop {
            let (item, stop) = self.until(&[',', '}']);
            let stop = stop.ok_or("a list must end with `}`")?;
            items.push(convert(item)?);
            if stop == '}' {
                self.accept(',');
                return Ok(items.into());
            }
        }
    }

    fn json(&mut self) -> Parsed<Value> {
        let mut value = Value::Null;
        self.rest = self.rest.trim_start();
        if !self.rest.is_empty() && !self.rest.starts_with(',') {
            let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter();
            let first = stream.next().transpose();
            value = first
                .map_err(|error| error.to_string())?
                .unwrap_or_default();
            self.rest = self.rest[stream.byte_offset()..].trim_start();
        }
        self.accept(',');
        make_numbers_floats(&mut value);
        Ok(value)
    }
}

fn assign(mut place: &mut Value, path: &[Step], value: Value) -> Parsed<()> {
    let container_for = |next: Option<&Step>| match next {
        Some(Step::Index(_)) => Value::Array(Vec::new()),
        _ => Value::Object(JsonMap::new()),
    };
    for (at, step) in path.iter().enumerate() {
        let next = path.get(at + 1);
        place = match (step, place) {
            (Step::Key(key), _) if key.is_empty() && at == 0 => return Ok(()),
            (Step::Key(key), _) if key.is_empty() => return Err("a key is empty".into()),
            (Step::Key(key), Value::Object(map)) => {
                map.entry(key).or_insert_with(|| container_for(next))
            }
            (&Step::Index(index), Value::Array(items)) => {
                if items.len() <= index {
                    items.resize(index + 1, Value::Null);
                }
                let item = &mut items[index];
                if item.is_null() || (matches!(next, Some(Step::Key(_))) && !item.is_object()) {
                    *item = container_for(next);
                }
                item
            }
            (Step::Key(key), _) => return Err(format!("what holds `{key}` is already no map")),
            (Step::Index(at), _) => return Err(format!("what holds [{at}] is already no list")),
        };
    }
    *place = value;
    Ok(())
}
