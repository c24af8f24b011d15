//! `ValueAddTransformer`: puts a value, by default the folder's name, in a field or into the file
//! path that a field holds.

use secateur_renderer::yaml;

use super::metadata::{Namespace, Subjects};
use crate::budget::MOST_LEVELS;
use crate::error::Result;
use crate::field_spec::{FieldSpec, Types};
use crate::fields::{Fields, Rigour};
use crate::host::Surroundings;
use crate::node::Node;
use crate::set::Set;
use crate::target::Target;

pub(super) struct ValueAdd {
    value: String,
    places: Vec<Place>,
    /// A file that lists them instead.
    file: String,
}

struct Place {
    selector: Option<Target>,
    field: FieldSpec,
    /// Counted from 1. With 0, the value replaces the field's.
    position: usize,
}

fn places(fields: &Fields) -> Result<Vec<Place>> {
    fields.each("targets", |it| {
        let field = FieldSpec::new(Types::default(), &it.text("fieldPath")?, true);
        if field.path.len() > MOST_LEVELS {
            return Err(it.wrong("fieldPath", &format!("at most {MOST_LEVELS} levels deep")));
        }
        let position = it.number("filePathPosition")?.try_into();
        Ok(Place {
            selector: it.optional("selector", Target::read)?,
            field,
            position: position.map_err(|_| it.wrong("filePathPosition", "0 or more"))?,
        })
    })
}

impl ValueAdd {
    pub(super) fn read(fields: &Fields) -> Result<Self> {
        let (value, file, places) = (
            fields.text("value")?,
            fields.text("targetFilePath")?,
            places(fields)?,
        );
        if file.is_empty() == places.is_empty() {
            return Err(fields.wrong("targets", "given, or `targetFilePath`, but not both"));
        }
        Ok(Self {
            value,
            places,
            file,
        })
    }

    pub(super) fn run(&self, set: &mut Set, around: &dyn Surroundings) -> Result<()> {
        let value = if self.value.is_empty() {
            around.folder_name()
        } else {
            &self.value
        };
        let mut listed = Vec::new();
        if !self.file.is_empty() {
            for document in yaml::documents(&self.file, &around.read(&self.file)?)? {
                listed.extend(Fields::read(
                    &document,
                    String::new(),
                    Rigour::Lenient,
                    places,
                )?);
            }
        }
        for place in self.places.iter().chain(&listed) {
            let found = match &place.selector {
                Some(selector) => selector.select(set, around.budget())?,
                None => set.candidates(None),
            };
            for at in found {
                around
                    .budget()
                    .bytes(value.len() + 64 * place.field.path.len())?;
                set.edit(at, |resource| {
                    let mut put = |field: &mut Node| {
                        field.assign(Node::string(place.added(field.written(), value)));
                        Ok(())
                    };
                    if place.field.has_path(&["metadata", "namespace"]) {
                        let namespace = Namespace {
                            name: value.to_owned(),
                            only_unset: false,
                            subjects: Subjects::Default,
                        };
                        return namespace.relocate(resource, &[], &mut put);
                    }
                    place
                        .field
                        .visit(&mut resource.node, Some(Node::open), &mut put)
                })?;
            }
        }
        Ok(())
    }
}

impl Place {
    fn added(&self, old: &str, value: &str) -> String {
        if self.position == 0 {
            return value.to_owned();
        }
        let mut names = Vec::from_iter(old.split('/').filter(|name| !name.is_empty()));
        names.insert((self.position - 1).min(names.len()), value);
        let root = if old.starts_with('/') { "/" } else { "" };
        format!("{root}{}", names.join("/"))
    }
}
