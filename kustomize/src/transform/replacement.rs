//! `replacements`: copies one field of one object into fields of others.
//!
//! A scalar that is written to keeps its type and takes only the text. A path may lead on into a
//! string that holds JSON or YAML.

use secateur_renderer::yaml;
use serde_json::Value;

use crate::budget::{Budget, MOST_LEVELS};
use crate::error::Result;
use crate::field_spec::Types;
use crate::fields::{Fields, Rigour};
use crate::host::Surroundings;
use crate::node::{Node, Scalar, Tag, go_json};
use crate::path::{self, Part};
use crate::set::Set;
use crate::target::{self, Target};

const DEFAULT_PATH: &str = "metadata.name";

pub(super) struct Replacements(Vec<Entry>);

enum Entry {
    File(String),
    Inline(Box<Replacement>),
}

struct Replacement {
    source: Option<Source>,
    value: Option<String>,
    targets: Vec<Destination>,
}

struct Source {
    types: Types,
    name: String,
    namespace: String,
    path: String,
    options: Options,
}

struct Destination {
    select: Option<Target>,
    reject: Vec<Target>,
    paths: Vec<String>,
    options: Options,
}

struct Options {
    delimiter: String,
    index: i64,
    creates: bool,
}

impl Options {
    fn read(fields: &Fields) -> Result<Self> {
        fields.text("encoding")?;
        Ok(Self {
            delimiter: fields.text("delimiter")?,
            index: fields.number("index")?,
            creates: fields.flag("create")?,
        })
    }
}

impl Replacements {
    pub(super) fn read(fields: &Fields) -> Result<Self> {
        let entries = fields.each("replacements", |it| {
            match (it.text("path")?, Replacement::read(it)?) {
                (path, inline) if path.is_empty() => Ok(Entry::Inline(Box::new(inline))),
                (path, inline) if inline.source.is_none() && inline.targets.is_empty() => {
                    Ok(Entry::File(path))
                }
                _ => Err(it.wrong("path", "given without `source` and `targets`")),
            }
        });
        entries.map(Self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn run(&self, set: &mut Set, around: &dyn Surroundings) -> Result<()> {
        for (index, entry) in self.0.iter().enumerate() {
            let done = match entry {
                Entry::Inline(replacement) => replacement.run(set, around.budget()),
                Entry::File(path) => {
                    run_file(path, set, around).map_err(|error| error.within(path))
                }
            };
            done.map_err(|error| error.within(format!("entry {index}")))?;
        }
        Ok(())
    }
}

fn run_file(path: &str, set: &mut Set, around: &dyn Surroundings) -> Result<()> {
    let items = match yaml::documents(path, &around.read(path)?)?
        .into_iter()
        .next()
    {
        Some(Value::Array(items)) => items,
        Some(item) => vec![item],
        None => return Err("it holds no replacement".into()),
    };
    items.iter().try_for_each(|item| {
        Fields::read(item, String::new(), Rigour::Lenient, Replacement::read)?
            .run(set, around.budget())
    })
}

impl Replacement {
    fn read(fields: &Fields) -> Result<Self> {
        let source = fields.optional("source", |it| {
            Ok(Source {
                types: Types::read(it)?,
                name: it.text("name")?,
                namespace: it.text("namespace")?,
                path: it.text("fieldPath")?,
                options: it.inner("options", Options::read)?,
            })
        })?;
        let targets = fields.each("targets", |it| {
            let paths = it.texts("fieldPaths")?;
            Ok(Destination {
                select: it.optional("select", Target::read)?,
                reject: it.each("reject", Target::read)?,
                paths: if paths.is_empty() {
                    vec![DEFAULT_PATH.to_owned()]
                } else {
                    paths
                },
                options: it.inner("options", Options::read)?,
            })
        })?;
        let has_value = !fields.value("sourceValue").is_null();
        let value = has_value.then(|| fields.text("sourceValue")).transpose()?;
        Ok(Self {
            source,
            value,
            targets,
        })
    }

    fn run(&self, set: &mut Set, budget: &Budget) -> Result<()> {
        let value = match (&self.source, &self.value) {
            (Some(source), None) => source.value(set, budget)?,
            (None, Some(text)) => Node::Scalar(Scalar::new(text.as_str(), Tag::Open)),
            _ => return Err("give either `source` or `sourceValue`".into()),
        };
        if self.targets.is_empty() {
            return Err("it has no `targets`".into());
        }
        self.targets
            .iter()
            .try_for_each(|it| it.fill(set, &value, budget))
    }
}

impl Source {
    fn value(&self, set: &mut Set, budget: &Budget) -> Result<Node> {
        let mut found = set.candidates(Some(&*self.name).filter(|name| !name.is_empty()));
        budget.steps(found.len() * 4)?;
        found.retain(|&at| {
            set.all()[at].ids().any(|id| {
                self.types.include(&id)
                    && ["", id.name].contains(&&*self.name)
                    && ["", id.scope()].contains(&&*self.namespace)
            })
        });
        let [at] = found[..] else {
            let (count, named) = (found.len(), format!("{} {}", self.types.kind, self.name));
            return Err(format!(
                "its source ({}) matches {count} objects, and must match one",
                named.trim()
            )
            .into());
        };
        let resource = &set.all()[at];
        let field = if self.path.is_empty() {
            DEFAULT_PATH
        } else {
            &self.path
        };
        let fail = |problem: &str| format!("{}: `{field}` {problem}", resource.id());
        let value = path::find(&resource.node, &path::dotted(field)).filter(|it| !it.is_empty());
        let mut value = value.ok_or_else(|| fail("is absent or empty"))?.clone();
        let Options {
            delimiter, index, ..
        } = &self.options;
        if !delimiter.is_empty() {
            let Node::Scalar(scalar) = &mut value else {
                return Err(fail("is no single value, so it takes no delimiter").into());
            };
            let part = usize::try_from(*index)
                .ok()
                .and_then(|at| scalar.text.split(&**delimiter).nth(at));
            scalar.text = part
                .ok_or_else(|| fail(&format!("has no part {index}")))?
                .into();
        }
        Ok(value)
    }
}

impl Destination {
    fn fill(&self, set: &mut Set, value: &Node, budget: &Budget) -> Result<()> {
        let select = self.select.as_ref().ok_or("each target needs `select`")?;
        let paths = Vec::from_iter(self.paths.iter().map(|it| (it, path::dotted(it))));
        for at in select.candidates(set, budget)? {
            let resource = &set.all()[at];
            budget.steps(self.reject.len())?;
            if !select.matches_an_id(resource)
                || !select.matches_labels(resource)
                || self.reject.iter().any(|it| it.rejects(resource))
            {
                continue;
            }
            for (text, path) in &paths {
                if path.len() > MOST_LEVELS {
                    return Err(format!("a path is past the limit of {MOST_LEVELS} levels").into());
                }
                let write = Write {
                    value,
                    options: &self.options,
                    levels: path.len(),
                    budget,
                };
                set.edit(at, |it| match write.below(&mut it.node, path) {
                    Ok(0) => {
                        Err(format!("`{text}` is absent; set `options.create` to add it").into())
                    }
                    done => done.map(drop).map_err(|error| error.within(text)),
                })?;
            }
        }
        Ok(())
    }
}

struct Write<'a> {
    value: &'a Node,
    options: &'a Options,
    levels: usize,
    budget: &'a Budget,
}

impl Write<'_> {
    /// Returns how many fields it wrote.
    fn below(&self, node: &mut Node, path: &[Part]) -> Result<usize> {
        let Some((part, rest)) = path.split_first() else {
            return self.here(node).map(|()| 1);
        };
        if node.is_string() {
            return self.in_text(node, path);
        }
        self.budget
            .steps(1 + node.items().len() + node.entries().len())?;
        let blank = || match (rest.first(), self.value) {
            (None, Node::Scalar(_)) => Node::open(),
            (None | Some(Part::Field(_)), _) => Node::empty_map(),
            _ => Node::list(Vec::new()),
        };
        let creates = self.options.creates;
        if let Part::Field(name) = part {
            let field = if creates {
                Some(node.field_or(name, blank)?)
            } else {
                node.get_mut(name)
            };
            return field.map_or(Ok(0), |field| self.below(field, rest));
        }
        let sort = node.sort();
        let items = node
            .items_mut()
            .ok_or_else(|| format!("it leads to {sort} where a list is needed"))?;
        let mut chosen = Vec::from_iter(0..items.len());
        match part {
            Part::Position(at) => {
                items.extend((creates && *at == items.len()).then(blank));
                chosen = Vec::from_iter((*at < items.len()).then_some(*at));
            }
            Part::Having(field, wanted) => {
                let is_wanted = finder(wanted)?;
                chosen.retain(|&at| path::compared(&items[at], field).is_some_and(&is_wanted));
                if chosen.is_empty() && creates {
                    let value = Node::Scalar(Scalar::new(wanted.as_str(), Tag::Open));
                    chosen.push(items.len());
                    items.push(match field.as_str() {
                        "" => value,
                        field => Node::map(vec![(Scalar::plain(field), value)]),
                    });
                }
            }
            Part::Every | Part::Field(_) => {}
        }
        chosen
            .into_iter()
            .map(|at| self.below(&mut items[at], rest))
            .sum()
    }

    fn here(&self, field: &mut Node) -> Result<()> {
        self.budget.write(self.value, self.levels)?;
        let (
            Options {
                delimiter, index, ..
            },
            new,
        ) = (self.options, self.value.written());
        match field {
            Node::Scalar(scalar) if delimiter.is_empty() => scalar.text = new.into(),
            Node::Scalar(scalar) => {
                self.budget.bytes(scalar.text.len())?;
                let mut parts = Vec::from_iter(scalar.text.split(&**delimiter));
                match usize::try_from(*index) {
                    Err(_) => parts.insert(0, new),
                    Ok(at) if at < parts.len() => parts[at] = new,
                    Ok(_) => parts.push(new),
                }
                scalar.text = parts.join(delimiter).into();
            }
            _ if delimiter.is_empty() => *field = self.value.clone(),
            _ => return Err("it is no single value, so it takes no delimiter".into()),
        }
        Ok(())
    }

    fn in_text(&self, field: &mut Node, path: &[Part]) -> Result<usize> {
        let old = field.written();
        let mut document = Node::parse(old).filter(|it| !matches!(it, Node::Scalar(_)));
        let document = document
            .as_mut()
            .ok_or("it leads into a string that holds no JSON or YAML")?;
        self.budget.write(document, 0)?;
        let count = self.below(document, path)?;
        let new = if old.trim_start().starts_with(['{', '[']) {
            go_json(document.to_json()?, old.contains('\n'))
        } else {
            document.to_text()
        };
        self.budget.bytes(new.len())?;
        field.assign(Node::string(new));
        Ok(count)
    }
}

/// In a target's `[name=web]` the value is a pattern, which may match any part of the name.
fn finder(pattern: &str) -> Result<impl Fn(&str) -> bool> {
    let regex = (!target::is_plain(pattern))
        .then(|| target::compile(pattern, pattern))
        .transpose()?;
    Ok(move |text: &str| match &regex {
        Some(regex) => regex.is_match(text),
        None => {
            pattern.is_empty()
                || (text.as_bytes().windows(pattern.len()))
                    .any(|it| target::fits(pattern.as_bytes(), it))
        }
    })
}
