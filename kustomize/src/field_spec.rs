//! A field of some kinds of object, such as `spec/template/metadata/labels` of a Deployment. The
//! built-in transformers are told by lists of these where to write.

use std::sync::Arc;

use crate::budget::MOST_LEVELS;
use crate::error::Result;
use crate::fields::Fields;
use crate::node::Node;
use crate::order::Order;
use crate::path;
use crate::resource::Id;

/// Some types of object. An empty part stands for any.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Types {
    pub(crate) group: String,
    pub(crate) version: String,
    pub(crate) kind: String,
}

impl Types {
    pub(crate) fn read(fields: &Fields) -> Result<Self> {
        Ok(Self {
            group: fields.text("group")?,
            version: fields.text("version")?,
            kind: fields.text("kind")?,
        })
    }

    /// From `Kind`, `group/Kind` or `group/version/Kind`. `*` is any kind.
    pub(crate) fn parse(text: &str) -> Self {
        let (rest, kind) = text.rsplit_once('/').unwrap_or(("", text));
        let (group, version) = rest.split_once('/').unwrap_or((rest, ""));
        Self {
            group: group.to_owned(),
            version: version.to_owned(),
            kind: kind.replace('*', ""),
        }
    }

    pub(crate) fn include(&self, id: &Id) -> bool {
        let fits = |wanted: &str, given| wanted.is_empty() || wanted == given;
        fits(&self.kind, id.kind) && fits(&self.group, id.group) && fits(&self.version, id.version)
    }

    fn cover(&self, other: &Self) -> bool {
        self.include(&Id {
            group: &other.group,
            version: &other.version,
            kind: &other.kind,
            ..Id::default()
        })
    }

    pub(crate) fn sort_key(&self) -> impl Ord + use<> {
        Order::Legacy.key(&self.group, &self.version, &self.kind)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FieldSpec {
    pub(crate) types: Types,
    /// Lists on the way are passed through, item by item.
    pub(crate) path: Arc<[String]>,
    pub(crate) creates: bool,
}

/// What to put where a field that may be created is absent.
pub(crate) type Blank = Option<fn() -> Node>;

impl FieldSpec {
    pub(crate) fn new(types: Types, path: &str, creates: bool) -> Self {
        let path = path::split(path, '/').into();
        Self {
            types,
            path,
            creates,
        }
    }

    pub(crate) fn read(fields: &Fields) -> Result<Self> {
        let spec = Self::new(
            Types::read(fields)?,
            &fields.text("path")?,
            fields.flag("create")?,
        );
        if spec.path.len() > MOST_LEVELS {
            return Err(fields.wrong("path", &format!("at most {MOST_LEVELS} levels deep")));
        }
        Ok(spec)
    }

    pub(crate) fn has_path(&self, path: &[&str]) -> bool {
        *self.path == *path
    }

    /// Calls `change` on each such field of an object, if it is of one of the types.
    pub(crate) fn visit(
        &self,
        object: &mut Node,
        blank: Blank,
        change: &mut dyn FnMut(&mut Node) -> Result<()>,
    ) -> Result<()> {
        if !self.types.include(&Id::of(object)) {
            return Ok(());
        }
        let visited = descend(object, &self.path, blank.filter(|_| self.creates), change);
        visited.map_err(|error| error.within(self.path.join("/")))
    }
}

fn descend(
    node: &mut Node,
    path: &[String],
    blank: Blank,
    change: &mut dyn FnMut(&mut Node) -> Result<()>,
) -> Result<()> {
    let Some((name, rest)) = path.split_first() else {
        return change(node);
    };
    if node.is_null() {
        return Ok(());
    }
    if let Some(items) = node.items_mut() {
        return (items.iter_mut()).try_for_each(|item| descend(item, path, blank, change));
    }
    if !node.is_map() || name.is_empty() {
        return Err(format!("there is no map in which to look for `{name}`").into());
    }
    // A list is never created, but a null that is marked as one becomes an empty list.
    let (field, new): (_, Blank) = match (name.strip_suffix("[]"), blank) {
        (Some(name), _) => (node.get_mut(name), Some(|| Node::list(Vec::new()))),
        (None, None) => (node.get_mut(name), None),
        (None, Some(blank)) => {
            let new = if rest.is_empty() {
                blank
            } else {
                Node::empty_map
            };
            (Some(node.field_or(name, new)?), Some(new))
        }
    };
    let Some(field) = field else {
        return Ok(());
    };
    if let Some(new) = new.filter(|_| field.is_null()) {
        *field = new();
    }
    descend(field, rest, blank, change)
}

/// Adds each of `more`, unless the list has its path for the same types or for fewer. So, as in
/// Kustomize, an entry for one kind keeps out a later one for all kinds.
pub(crate) fn extend(specs: &mut Vec<FieldSpec>, more: &[FieldSpec]) -> Result<()> {
    for new in more {
        match specs
            .iter()
            .find(|old| new.types.cover(&old.types) && old.path == new.path)
        {
            None => specs.push(new.clone()),
            Some(old) if old.creates == new.creates => {}
            Some(_) => {
                let path = new.path.join("/");
                return Err(format!("the field {path} is given with and without `create`").into());
            }
        }
    }
    Ok(())
}
