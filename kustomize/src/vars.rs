//! The deprecated `vars`: `$(NAME)` in some fields becomes the final value of another object's field.

use foldhash::HashMap;
use secateur_inventory::split_api_version;

use crate::budget::Budget;
use crate::error::Result;
use crate::field_spec::{FieldSpec, Types};
use crate::fields::Fields;
use crate::node::{Node, Scalar, Tag};
use crate::path::{self, Part};
use crate::resource::Id;
use crate::set::Set;

pub(crate) struct Var {
    pub(crate) name: String,
    types: Types,
    object: String,
    namespace: String,
    field: String,
    /// The kustomization that declares it.
    pub(crate) source: String,
}

impl Var {
    pub(crate) fn read(fields: &Fields) -> Result<Self> {
        let field = fields.inner("fieldref", |it| it.text("fieldPath"))?;
        let field = if field.is_empty() {
            "metadata.name".to_owned()
        } else {
            field
        };
        let name = fields.text("name")?;
        fields.inner("objref", |it| {
            let (mut types, api_version) = (Types::read(it)?, it.text("apiVersion")?);
            if !api_version.is_empty() {
                let (group, version) = split_api_version(&api_version);
                (types.group, types.version) = (group.to_owned(), version.to_owned());
            }
            let (object, namespace) = (it.text("name")?, it.text("namespace")?);
            Ok(Self {
                name,
                types,
                object,
                namespace,
                field,
                source: String::new(),
            })
        })
    }

    /// Marks the object that it names, which may be renamed before its value is taken.
    pub(crate) fn bind(&self, set: &mut Set) -> Result<()> {
        let Types {
            group,
            version,
            kind,
        } = &self.types;
        let wanted = Id {
            group,
            version,
            kind,
            name: &self.object,
            namespace: &self.namespace,
            is_cluster_scoped: false,
        };
        let mut found = set.candidates(Some(&self.object));
        found.retain(|&at| {
            let is_near = |id: &Id| self.namespace.is_empty() || id.scope() == self.namespace;
            set.all()[at]
                .ids()
                .any(|id| id.has_type_and_name_of(&wanted) && is_near(&id))
        });
        match found[..] {
            [] => Ok(()),
            [at] => set.edit(at, |it| {
                it.vars.push(self.name.clone());
                Ok(())
            }),
            _ => Err(format!(
                "vars: {} could mean several objects; give a namespace",
                self.name
            )
            .into()),
        }
    }

    /// `ports[0].port` is read as `ports.0.port`.
    fn path(&self) -> Vec<Part> {
        let split = |part| match &part {
            Part::Field(name)
                if let Some((name, at)) =
                    name.strip_suffix(']').and_then(|it| it.rsplit_once('['))
                    && let Ok(at) = at.parse() =>
            {
                vec![Part::Field(name.to_owned()), Part::Position(at)]
            }
            _ => vec![part],
        };
        path::dotted(&self.field)
            .into_iter()
            .flat_map(split)
            .collect()
    }
}

type Values<'a> = HashMap<&'a str, Scalar>;

pub(crate) fn resolve(
    vars: &[Var],
    set: &mut Set,
    specs: &[FieldSpec],
    budget: &Budget,
) -> Result<()> {
    if vars.is_empty() {
        return Ok(());
    }
    let owners = set
        .all()
        .iter()
        .flat_map(|it| it.vars.iter().map(move |name| (name, it)));
    let owners: HashMap<_, _> = owners.collect();
    let (mut values, mut sources) = (Values::default(), HashMap::default());
    for var in vars {
        let fail = |problem: String| {
            crate::Error::from(format!("vars: {} {problem}", var.name))
                .in_kustomization(&var.source)
        };
        if let Some(other) = sources.insert(&var.name, &var.source) {
            return Err(fail(format!("is also declared in {other}; keep one")));
        }
        let absent = || {
            fail(format!(
                "names {} {}, which is not among the objects",
                var.types.kind, var.object
            ))
        };
        let owner = owners.get(&var.name).ok_or_else(absent)?;
        let absent = || fail(format!("names `{}`, which {} lacks", var.field, owner.id()));
        if let Node::Scalar(value) = path::find(&owner.node, &var.path()).ok_or_else(absent)? {
            let is_typed = matches!(value.tag, Tag::Integer | Tag::Float | Tag::Bool);
            let tag = if is_typed { value.tag } else { Tag::String };
            values.insert(&var.name, Scalar::new(value.text.clone(), tag));
        }
    }
    budget.steps(set.all().len() * specs.len())?;
    set.edit_all(|resource| {
        specs.iter().try_for_each(|spec| {
            spec.visit(&mut resource.node, None, &mut |field| {
                let expand = |node: &mut Node| expand(node, &values, budget);
                match field {
                    Node::List(_) => field.items_mut().into_iter().flatten().try_for_each(expand),
                    Node::Map(_) => field
                        .entries_mut()
                        .into_iter()
                        .flatten()
                        .map(|it| &mut it.1)
                        .try_for_each(expand),
                    Node::Scalar(_) => expand(field),
                }
            })
        })
    })
}

/// A text that is one variable takes that variable's type. `$$` stands for `$`.
fn expand(node: &mut Node, values: &Values, budget: &Budget) -> Result<()> {
    let mut rest = node.written();
    if !node.is_string() || !rest.contains('$') {
        return Ok(());
    }
    let whole = rest
        .strip_prefix("$(")
        .and_then(|it| values.get(it.strip_suffix(')')?));
    if let Some(value) = whole {
        *node = Node::Scalar(value.clone());
        return budget.bytes(value.text.len());
    }
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        out += before;
        let Some(inside) = after.strip_prefix('(') else {
            out.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        let Some((name, after)) = inside.split_once(')') else {
            // No later variable can be closed either.
            out += &format!("$({}", inside.replace("$$", "$"));
            rest = "";
            break;
        };
        match values.get(name) {
            Some(value) => budget
                .bytes(value.text.len())
                .map(|()| out += &value.text)?,
            None => out += &format!("$({name})"),
        }
        rest = after;
    }
    out += rest;
    if out != node.written() {
        *node = Node::string(out);
    }
    Ok(())
}
