//! Renders one component: as often as its scale, its own Secrets and a new seed call for.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use secateur_crds::Component;
use secateur_inventory::{Facts, hex, sha256};
use secateur_renderer::{Capabilities, Context, Lookup, Manifest, Package, Rendered};

use super::{Output, Setting};
use crate::desired::read_back::{self, ReadBack};
use crate::desired::{Part, Scaling, facts, manifest, scale};
use crate::error::{Fault, Result};
use crate::fields::diff;
use crate::{Class, Error, kinds, patches};

pub(super) struct Job<'a> {
    pub(super) setting: &'a Setting<'a>,
    pub(super) capabilities: &'a Capabilities,
    pub(super) component: &'a Component,
}

impl Job<'_> {
    pub(super) fn run(&self) -> Result<Output> {
        let (setting, component) = (self.setting, self.component);
        let package = setting.release.packages.get(&component.name);
        let package = package.ok_or_else(|| self.invalid("it has no chart".to_owned()))?;
        let past = setting.history.get(&component.name);
        let digest = hex(&package.digest(component.release_name(), self.namespace()));
        let facts = facts::next(past.map(|past| &past.facts), digest, setting.now);
        let mut rendered = self.render(package, &facts, &setting.seed.bytes)?;
        let mut scaling = self.scaling(&rendered)?;
        let mut scaled = None;
        if let (Some(scaling), Some(scale)) = (&mut scaling, &component.scale)
            && facts.source_replicas == Some(scaling.source_replicas)
            && let Some(replicas) = past.and_then(|past| past.replicas)
            && replicas != scaling.replicas
        {
            let package = scaled.insert(package.clone());
            scale::set_replicas(&mut package.values, &scale.values_path, replicas);
            rendered = self.render(package, &facts, &setting.seed.bytes)?;
            scaling.replicas = replicas;
        }
        let unknown = self.unknown(scaled.as_ref().unwrap_or(package), &facts, &rendered)?;
        let secrets = rendered.manifests.iter().map(|manifest| &manifest.object);
        for secret in secrets.filter(|object| manifest::kind_of(object).pair() == kinds::SECRET) {
            setting.redactor.learn_secret(secret);
        }
        let part = Part {
            settings: component.clone(),
            facts,
            scaling,
            notes: rendered.notes,
            used_seed: rendered.used_seed,
            used_lookup: rendered.used_lookup,
            has_secret_values: !package.secrets.is_empty(),
            ..Part::default()
        };
        Ok(Output {
            part,
            manifests: rendered.manifests,
            unknown,
        })
    }

    fn namespace(&self) -> &str {
        self.component
            .namespace(&self.setting.release.owner.namespace)
    }

    fn render(&self, package: &Package, facts: &Facts, seed: &[u8]) -> Result<Rendered> {
        let Some(mut lookup) = self.setting.lookup.map(ReadBack::new) else {
            return self.render_once(package, facts, seed, None);
        };
        let mut rendered = self.render_once(package, facts, seed, Some(&lookup))?;
        if lookup.foresee(&rendered.manifests, self.namespace())
            && let Ok(again) = self.render_once(package, facts, seed, Some(&lookup))
            && read_back::is_same_release(&rendered.manifests, &again.manifests)
        {
            rendered.manifests = again.manifests;
        }
        Ok(rendered)
    }

    fn render_once(
        &self,
        package: &Package,
        facts: &Facts,
        seed: &[u8],
        lookup: Option<&dyn Lookup>,
    ) -> Result<Rendered> {
        let context = Context {
            release_name: self.component.release_name(),
            namespace: self.namespace(),
            revision: facts.revision,
            is_upgrade: !facts.install,
            capabilities: self.capabilities,
            lookup,
            now: UNIX_EPOCH + Duration::from_secs(facts.time.try_into().unwrap_or(0)),
            seed: sha256([seed, facts.input_digest.as_bytes()]),
        };
        let mut rendered = package.render(&context).map_err(|error| {
            let cause = std::error::Error::source(&error).and_then(|e| e.downcast_ref::<Error>());
            self.failed(
                error.to_string(),
                cause.map_or(Class::Invalid, Error::class),
            )
        })?;
        patches::apply(
            &self.component.patches,
            &mut rendered.manifests,
            self.namespace(),
        )
        .map_err(|error| self.invalid(error.to_string()))?;
        Ok(rendered)
    }

    fn scaling(&self, rendered: &Rendered) -> Result<Option<Scaling>> {
        let find = |scale| Scaling::find(scale, &rendered.manifests, self.namespace());
        let found = self.component.scale.as_ref().map(find).transpose();
        found.map_err(|problem| self.invalid(problem))
    }

    fn unknown(
        &self,
        package: &Package,
        facts: &Facts,
        rendered: &Rendered,
    ) -> Result<BTreeMap<usize, Vec<String>>> {
        let setting = self.setting;
        if !(setting.find_unknown && setting.seed.is_provisional && rendered.used_seed) {
            return Ok(BTreeMap::new());
        }
        let twin = self.render(package, facts, &sha256([setting.seed.bytes]))?;
        let paths = |(one, other): (&Manifest, &Manifest)| {
            let changes = diff::between(&one.object, &other.object).into_iter();
            changes
                .map(|change| change.path.replacen("stringData", "data", 1))
                .collect()
        };
        let pairs = rendered.manifests.iter().zip(&twin.manifests);
        Ok(pairs.map(paths).enumerate().collect())
    }

    fn invalid(&self, message: String) -> Error {
        self.failed(message, Class::Invalid)
    }

    fn failed(&self, message: String, class: Class) -> Error {
        let fault = Fault::Render {
            component: self.component.name.clone(),
            message: self.setting.redactor.text(&message),
            class,
        };
        fault.into()
    }
}
