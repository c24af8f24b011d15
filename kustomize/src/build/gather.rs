//! Runs one kustomization: its resources, then its generators, its components and its transformers.
//!
//! A base starts from nothing and hands its objects up. A component works on all that its user has
//! gathered so far.

use std::sync::Arc;

use bytes::Bytes;
use secateur_renderer::yaml;
use serde_json::Value;

use super::site::{Found, Site};
use crate::config::Config;
use crate::error::Result;
use crate::fields::{Fields, Rigour};
use crate::generate::{ChartSetting, Generator};
use crate::host::{Host, Surroundings};
use crate::kustomization::Kustomization;
use crate::node::{Node, Text};
use crate::resource::Resource;
use crate::schema::Schema;
use crate::set::Set;
use crate::transform::Transformer;
use crate::vars::Var;

#[derive(Default)]
pub(super) struct Gathered {
    pub(super) set: Set,
    pub(super) config: Config,
    pub(super) vars: Vec<Var>,
}

impl<H: Host> Site<'_, H> {
    pub(super) fn gather(&self, kustomization: Kustomization, into: &mut Gathered) -> Result<()> {
        let gathered = self.run_all(kustomization, into);
        gathered.map_err(|error| error.in_kustomization(&self.label()))
    }

    fn run_all(&self, own: Kustomization, into: &mut Gathered) -> Result<()> {
        if let Some(path) = own
            .openapi
            .as_ref()
            .filter(|_| self.run.openapi.get().is_none())
        {
            let document = self
                .document(path)
                .map_err(|error| error.within("openapi"))?;
            self.run
                .openapi
                .get_or_init(|| Arc::new(Schema::of_openapi(&document)));
        }
        let resources = own
            .resources
            .iter()
            .try_for_each(|path| self.add_resource(path, into));
        resources
            .and_then(|()| into.set.check_unique())
            .map_err(|error| error.within("resources"))?;
        self.configure(&own, &mut into.config)?;
        for generator in &own.generators {
            self.generate(
                generator,
                &self.own_source(),
                &self.builtin(generator.kind),
                into,
            )?;
        }
        for plugin in self.plugins("generators", &own.generator_plugins)? {
            let generator = settings(&plugin, "generators", Generator::of_plugin)?;
            self.generate(&generator, &plugin.source, &self.plugin(&plugin), into)?;
        }
        for path in &own.components {
            self.add_component(path, into)
                .map_err(|error| error.within("components"))?;
        }
        for transformer in &own.transformers {
            self.transform(transformer, &mut into.set, &into.config)?;
            self.note_transformer(&mut into.set, || self.builtin(transformer.kind))?;
        }
        for plugin in self.plugins("transformers", &own.transformer_plugins)? {
            for transformer in settings(&plugin, "transformers", Transformer::of_plugin)? {
                self.transform(&transformer, &mut into.set, &into.config)?;
            }
            self.note_transformer(&mut into.set, || self.plugin(&plugin))?;
        }
        for plugin in self.plugins("validators", &own.validator_plugins)? {
            for validator in settings(&plugin, "validators", Transformer::of_plugin)? {
                let mut copy = into.set.clone();
                self.transform(&validator, &mut copy, &into.config)?;
                if copy.all() != into.set.all() {
                    return Err(format!(
                        "{} changes objects; list it under `transformers`",
                        validator.at
                    )
                    .into());
                }
            }
        }
        for mut var in own.vars {
            var.bind(&mut into.set)?;
            var.source = self.label();
            into.vars.push(var);
        }
        Ok(())
    }

    fn add_resource(&self, path: &str, into: &mut Gathered) -> Result<()> {
        let mut base = match self.find(path)? {
            Found::Folder(base) => base,
            Found::File(text) => return self.add_file(path, &text, &mut into.set),
        };
        let kustomization = base.open()?;
        if kustomization.is_component {
            return Err(format!(
                "{} is a Component; list it under `components`",
                base.label()
            )
            .into());
        }
        let mut gathered = Gathered::default();
        base.gather(kustomization, &mut gathered)?;
        into.set.all_mut().append(gathered.set.all_mut());
        into.vars.append(&mut gathered.vars);
        into.config.add(&gathered.config, self.budget())
    }

    fn add_file(&self, path: &str, text: &Bytes, set: &mut Set) -> Result<()> {
        let (source, schema) = (self.source(path), self.run.schema());
        let origin = format!("path: {source}\n{}", self.repository()).into();
        let objects = self.objects(&self.label_of(path), text)?.into_iter();
        set.all_mut()
            .extend(objects.map(|it| Resource::new(it, &source, &origin, &schema)));
        Ok(())
    }

    fn add_component(&self, path: &str, into: &mut Gathered) -> Result<()> {
        let Found::Folder(mut component) = self.find(path)? else {
            return Err(format!("{} is a file; name a folder", self.label_of(path)).into());
        };
        let kustomization = component.open()?;
        if !kustomization.is_component {
            return Err(format!(
                "{} is no Component; list it under `resources`",
                component.label()
            )
            .into());
        }
        component.gather(kustomization, into)
    }

    /// The first in a file of YAML or JSON.
    fn document(&self, path: &str) -> Result<Value> {
        let text = self.read(path)?;
        if let Ok(document) = serde_json::from_slice(&text) {
            return Ok(document);
        }
        Ok(yaml::documents(&self.label_of(path), &text)?
            .into_iter()
            .next()
            .unwrap_or_default())
    }

    fn configure(&self, own: &Kustomization, config: &mut Config) -> Result<()> {
        let (mut added, budget) = (Config::defaults(), self.budget());
        for path in &own.configurations {
            let read = self
                .document(path)
                .and_then(|it| added.add(&Config::read(&it)?, budget));
            read.map_err(|error| error.within(format!("configurations: {}", self.label_of(path))))?;
        }
        config
            .add(&added, budget)
            .map_err(|error| error.within("configurations"))?;
        for path in &own.crds {
            let read = self
                .document(path)
                .and_then(|it| config.add(&Config::of_definitions(&it, budget)?, budget));
            read.map_err(|error| error.within(format!("crds: {}", self.label_of(path))))?;
        }
        Ok(())
    }

    /// The objects that set up plugins: first those written in place, then those of files and folders.
    fn plugins(&self, field: &str, entries: &[String]) -> Result<Vec<Resource>> {
        let mut gathered = Gathered::default();
        let (inline, paths): (Vec<_>, Vec<_>) = entries
            .iter()
            .partition(|it| it.contains("kind") && it.contains(": "));
        let mut inline = inline.into_iter();
        inline
            .try_for_each(|text| {
                self.add_file(&self.own_source(), &text.clone().into(), &mut gathered.set)
            })
            .and_then(|()| {
                paths
                    .into_iter()
                    .try_for_each(|path| self.add_resource(path, &mut gathered))
            })
            .and_then(|()| gathered.set.check_unique())
            .map_err(|error| error.within(field))?;
        Ok(std::mem::take(gathered.set.all_mut()))
    }

    fn generate(
        &self,
        generator: &Generator,
        source: &Text,
        origin: &str,
        into: &mut Gathered,
    ) -> Result<()> {
        let (schema, origin, options) = (self.run.schema(), origin.into(), self.run.options);
        let setting = ChartSetting {
            is_enabled: options.renders_charts,
            namespace: &self.namespace,
            seed: options.seed,
        };
        let adopt = |object: Node| Resource::new(object, source, &origin, &schema);
        let generated = generator.run(&mut into.set, &adopt, &setting, self);
        generated.map_err(|error| error.within(&generator.at))
    }

    fn transform(&self, transformer: &Transformer, set: &mut Set, config: &Config) -> Result<()> {
        let transformed = transformer.run(set, config, &self.run.schema(), self);
        transformed.map_err(|error| error.within(&transformer.at))
    }

    fn note_transformer(&self, set: &mut Set, origin: impl FnOnce() -> String) -> Result<()> {
        if self.run.marks.get().transformers {
            let item = format!("- {}\n", origin().trim_end().replace('\n', "\n  "));
            self.budget().bytes(item.len() * set.all().len())?;
            set.all_mut()
                .iter_mut()
                .for_each(|it| it.transformations += &item);
        }
        Ok(())
    }

    /// How an annotation describes what a field of this kustomization stands for.
    fn builtin(&self, kind: &str) -> String {
        self.configured(&self.own_source(), kind)
    }

    fn plugin(&self, plugin: &Resource) -> String {
        let id = plugin.id();
        let mut text = format!(
            "{}  name: {}\n",
            self.configured(&plugin.source, id.kind),
            id.name
        );
        if !id.namespace.is_empty() {
            text += &format!("  namespace: {}\n", id.namespace);
        }
        text
    }

    fn configured(&self, source: &str, kind: &str) -> String {
        format!(
            "{}configuredIn: {source}\nconfiguredBy:\n  apiVersion: builtin\n  kind: {kind}\n",
            self.repository()
        )
    }
}

fn settings<T>(plugin: &Resource, field: &str, read: fn(&Fields, &str) -> Result<T>) -> Result<T> {
    let at = format!("{field}: {} in {}", plugin.id(), plugin.source);
    let version = plugin.node.text("apiVersion");
    if version != "builtin" {
        return Err(format!(
            "{at} is a plugin of {version}, which would run a program; commit its output, or use a built-in one"
        )
        .into());
    }
    let read = |value| {
        Fields::read(&value, String::new(), Rigour::Lenient, |fields| {
            read(fields, &at)
        })
    };
    plugin
        .node
        .to_json()
        .and_then(read)
        .map_err(|error| error.within(&at))
}
