//! The built-in transformers. A field of a kustomization, such as `namePrefix`, and a file under
//! `transformers`, such as a `PrefixTransformer`, both become one of these.

mod images;
mod metadata;
mod patch;
mod replacement;
mod value_add;

use std::collections::BTreeMap;

use crate::config::{Config, List};
use crate::error::Result;
use crate::field_spec::{self, FieldSpec, Types};
use crate::fields::Fields;
use crate::generate::hash;
use crate::host::Surroundings;
use crate::schema::Schema;
use crate::set::Set;
use images::Image;
use metadata::{End, Namespace, Subjects};
use patch::{Form, Patch};
use replacement::Replacements;
use value_add::ValueAdd;

pub(crate) struct Transformer {
    /// The field or the object that sets it up, for messages.
    pub(crate) at: String,
    /// Its name as a plugin.
    pub(crate) kind: &'static str,
    action: Action,
    reach: Reach,
}

enum Action {
    Patch(Box<Patch>),
    Namespace(Namespace),
    Affix(End, String),
    Pairs(BTreeMap<String, String>),
    Replicas(String, i64),
    Image(Image),
    Replacements(Replacements),
    ValueAdd(ValueAdd),
    Hash,
}

/// Which fields a transformer changes.
enum Reach {
    Own(Vec<FieldSpec>),
    Configured(List),
    /// An entry of `labels`: its own fields, then those of a list or else only the object's labels.
    Labels(Vec<FieldSpec>, Option<List>),
}

impl Transformer {
    /// Those that a kustomization's fields stand for, in the order in which they run.
    pub(crate) fn of_kustomization(fields: &Fields) -> Result<Vec<Self>> {
        let new = |at: &str, kind, action, reach| Self {
            at: at.to_owned(),
            kind,
            action,
            reach,
        };
        let free = |at: &str, kind, action| new(at, kind, action, Reach::Own(Vec::new()));
        let mut all = Vec::new();
        let merges = fields.texts("patchesStrategicMerge")?;
        if !merges.is_empty() {
            let action = Action::Patch(Patch::merges(merges));
            all.push(free(
                "patchesStrategicMerge",
                "PatchStrategicMergeTransformer",
                action,
            ));
        }
        let patches = |name, kind, form| {
            fields.each(name, |it| {
                Ok(free(
                    &it.at,
                    kind,
                    Action::Patch(Patch::read(it, "patch", form)?),
                ))
            })
        };
        all.extend(patches("patches", "PatchTransformer", Form::Either)?);
        let name = fields.text("namespace")?;
        if !name.is_empty() {
            let action = Action::Namespace(Namespace {
                name,
                only_unset: false,
                subjects: Subjects::Default,
            });
            all.push(new(
                "namespace",
                "NamespaceTransformer",
                action,
                Reach::Configured(List::Namespace),
            ));
        }
        for (name, kind, end, list) in [
            ("namePrefix", "PrefixTransformer", End::Front, List::Prefix),
            ("nameSuffix", "SuffixTransformer", End::Back, List::Suffix),
        ] {
            let text = fields.text(name)?;
            if !text.is_empty() {
                all.push(new(
                    name,
                    kind,
                    Action::Affix(end, text),
                    Reach::Configured(list),
                ));
            }
        }
        all.extend(fields.each("labels", |it| {
            let list = match (it.flag("includeSelectors")?, it.flag("includeTemplates")?) {
                (true, _) => Some(List::CommonLabels),
                (false, templates) => templates.then_some(List::TemplateLabels),
            };
            let reach = Reach::Labels(it.each("fields", FieldSpec::read)?, list);
            Ok(new(
                &it.at,
                "LabelTransformer",
                Action::Pairs(it.pairs("pairs")?),
                reach,
            ))
        })?);
        for (name, kind, list) in [
            ("commonLabels", "LabelTransformer", List::CommonLabels),
            (
                "commonAnnotations",
                "AnnotationsTransformer",
                List::Annotations,
            ),
        ] {
            let pairs = fields.pairs(name)?;
            if !pairs.is_empty() {
                all.push(new(
                    name,
                    kind,
                    Action::Pairs(pairs),
                    Reach::Configured(list),
                ));
            }
        }
        all.extend(patches(
            "patchesJson6902",
            "PatchJson6902Transformer",
            Form::Operations,
        )?);
        all.extend(fields.each("replicas", |it| {
            Ok(new(
                &it.at,
                "ReplicaCountTransformer",
                replicas(it)?,
                Reach::Configured(List::Replicas),
            ))
        })?);
        for name in ["images", "imageTags"] {
            all.extend(fields.each(name, |it| {
                Ok(new(
                    &it.at,
                    "ImageTagTransformer",
                    Action::Image(Image::read(it)?),
                    Reach::Configured(List::Images),
                ))
            })?);
        }
        let replacements = Replacements::read(fields)?;
        if !replacements.is_empty() {
            all.push(free(
                "replacements",
                "ReplacementTransformer",
                Action::Replacements(replacements),
            ));
        }
        Ok(all)
    }

    /// From an object whose `apiVersion` is `builtin`.
    pub(crate) fn of_plugin(fields: &Fields, at: &str) -> Result<Vec<Self>> {
        let affix = |name, end| fields.text(name).map(|text| Action::Affix(end, text));
        let actions = match &*fields.text("kind")? {
            "AnnotationsTransformer" => vec![Action::Pairs(fields.pairs("annotations")?)],
            "HashTransformer" => vec![Action::Hash],
            "ImageTagTransformer" => vec![Action::Image(fields.inner("imageTag", Image::read)?)],
            "LabelTransformer" => vec![Action::Pairs(fields.pairs("labels")?)],
            "NamespaceTransformer" => vec![Action::Namespace(Namespace::read(fields)?)],
            "PatchJson6902Transformer" => vec![Action::Patch(Patch::read(
                fields,
                "jsonOp",
                Form::Operations,
            )?)],
            "PatchStrategicMergeTransformer" => {
                let mut merges = fields.texts("paths")?;
                merges.extend(Some(fields.text("patches")?).filter(|it| !it.is_empty()));
                vec![Action::Patch(Patch::merges(merges))]
            }
            "PatchTransformer" => vec![Action::Patch(Patch::read(fields, "patch", Form::Either)?)],
            "PrefixSuffixTransformer" => {
                vec![affix("prefix", End::Front)?, affix("suffix", End::Back)?]
            }
            "PrefixTransformer" => vec![affix("prefix", End::Front)?],
            "SuffixTransformer" => vec![affix("suffix", End::Back)?],
            "ReplacementTransformer" => vec![Action::Replacements(Replacements::read(fields)?)],
            "ReplicaCountTransformer" => vec![fields.inner("replica", replicas)?],
            "ValueAddTransformer" => vec![Action::ValueAdd(ValueAdd::read(fields)?)],
            _ => return Err("it is no built-in transformer".into()),
        };
        let specs = fields.each("fieldSpecs", FieldSpec::read)?;
        let new = |action| Self {
            at: at.to_owned(),
            kind: "",
            action,
            reach: Reach::Own(specs.clone()),
        };
        Ok(actions.into_iter().map(new).collect())
    }

    pub(crate) fn run(
        &self,
        set: &mut Set,
        config: &Config,
        schema: &Schema,
        around: &dyn Surroundings,
    ) -> Result<()> {
        let (budget, mut joined) = (around.budget(), Vec::new());
        let specs = match &self.reach {
            Reach::Own(specs) => specs,
            Reach::Configured(list) => config.list(*list),
            Reach::Labels(own, list) => {
                joined.clone_from(own);
                field_spec::extend(&mut joined, config.list(List::Labels))?;
                let plain = [FieldSpec::new(Types::default(), "metadata/labels", true)];
                field_spec::extend(&mut joined, list.map_or(&plain, |list| config.list(list)))?;
                &joined
            }
        };
        if !matches!(self.action, Action::Patch(_) | Action::Replicas(..)) {
            budget.steps(set.all().len() * (specs.len() + 1))?;
        }
        match &self.action {
            Action::Patch(patch) => patch.run(set, schema, around),
            Action::Namespace(namespace) => namespace.run(set, specs, budget),
            Action::Affix(end, text) => metadata::affix(set, specs, *end, text, budget),
            Action::Pairs(pairs) => metadata::add_pairs(set, specs, pairs, budget),
            Action::Replicas(name, count) => metadata::set_replicas(set, specs, name, *count),
            Action::Image(image) => image.run(set, specs, budget),
            Action::Replacements(replacements) => replacements.run(set, around),
            Action::ValueAdd(value) => value.run(set, around),
            Action::Hash => hash::add_to_names(set),
        }
    }
}

fn replicas(fields: &Fields) -> Result<Action> {
    Ok(Action::Replicas(
        fields.text("name")?,
        fields.number("count")?,
    ))
}
