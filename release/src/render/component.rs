//! Renders one component's chart and applies its patches.
//!
//! `render_all` runs this on a worker thread. One render is usually enough. More are needed to use
//! the replicas set through `/scale`, to let a chart read its own Secrets, to find the values that
//! depend on a provisional seed, and to recognise hooks that only an install has.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use secateur_cluster::Class;
use secateur_crds::Component;
use secateur_inventory::{Entries, Facts, ObjectId, Seal, hex, kinds, sha256};
use secateur_kustomize::patches;
use secateur_renderer::{Capabilities, Context, Lookup, Manifest, Package, Rendered};

use super::Setting;
use super::read_back::{self, ReadBack};
use crate::desired::{Output, Past, RenderedComponent, Scaling, facts, hook, scale};
use crate::error::{Fault, Result};
use crate::{Error, Release, diff, manifest};

/// One component, with the APIs that it is to see.
pub(super) struct ComponentRender<'a> {
    pub(super) setting: &'a Setting<'a>,
    pub(super) release: &'a Release,
    pub(super) capabilities: &'a Arc<Capabilities>,
    pub(super) component: &'a Component,
}

impl ComponentRender<'_> {
    pub(super) fn run(&self) -> Result<Output> {
        let (setting, component) = (self.setting, self.component);
        let replay = self.release.replay.as_ref();
        if let Some(replayed) = replay.and_then(|replay| replay.get(&component.name)) {
            return self.replay(replayed);
        }
        let package = self.release.packages.get(&component.name);
        let package = package.ok_or_else(|| self.invalid("it has no chart".to_owned()))?;
        let digest = hex(&package.digest(component.release_name(), self.namespace()));
        let (past, before) = self.past(&digest);
        let mut facts = facts::next(before.as_ref(), digest, setting.now);
        facts.drawn_from = past
            .and_then(|it| it.drawn_from.clone())
            .or(facts.drawn_from);
        let mut rendered = self.render(package, &facts, &setting.seed.bytes)?;
        let mut scaling = self.scaling(&rendered.manifests)?;
        let mut scaled = None;
        // Replicas set through `/scale` win, but only while the source's own number is unchanged.
        // So a person can still set a new number by editing the values.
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
        let install_only = past.map(|past| {
            let mut staying = self.install_only(package, &facts, past, &rendered);
            staying.extend(self.tests_run(past, &facts, &rendered.manifests));
            staying
        });
        let down = setting.discovery.into_iter();
        let mut down = down.flat_map(|discovery| discovery.unreachable_versions());
        let mut is_sensitive = !package.secrets.is_empty();
        let secrets = rendered.manifests.iter().map(|manifest| &manifest.object);
        for secret in secrets.filter(|object| manifest::kind_of(object).pair() == kinds::SECRET) {
            setting.redactor.learn_secret(secret);
            is_sensitive = true;
        }
        let component = RenderedComponent {
            settings: component.clone(),
            facts,
            scaling,
            notes: rendered.notes,
            used_seed: rendered.used_seed,
            used_lookup: rendered.used_lookup,
            has_secret_values: !package.secrets.is_empty(),
            is_sensitive,
            doubted_api: down.find(|version| rendered.api_questions.concern(version)),
            install_only: install_only.unwrap_or_default(),
            ..RenderedComponent::default()
        };
        Ok(Output {
            component,
            manifests: rendered.manifests,
            unknown,
            api_questions: rendered.api_questions,
        })
    }

    /// The component's past, and its facts as they are to be compared with the input `digest`.
    pub(super) fn past(&self, digest: &str) -> (Option<&Past>, Option<Facts>) {
        let past = self.setting.history.get(&self.component.name);
        let mut before = past.map(|past| past.facts.clone());
        // A recorded digest that is still sealed could not be decrypted, because the seed is lost.
        // There is then no telling whether the inputs changed. They are taken to be the same, until
        // the objects on the cluster show otherwise.
        if let Some(before) = before.as_mut().filter(|it| Seal::covers(&it.input_digest)) {
            digest.clone_into(&mut before.input_digest);
        }
        (past, before)
    }

    /// The recorded hooks that `secateur test` ran for this very release. Their objects stay for
    /// people to look at, and the next release prunes them.
    pub(super) fn tests_run(&self, past: &Past, facts: &Facts, manifests: &[Manifest]) -> Entries {
        let tests = || manifests.iter().filter(|it| hook::is_test(&it.object));
        let mut run = past.hooks.clone();
        run.retain(|id, _| {
            facts.revision == past.facts.revision
                && !facts.pending
                && tests().any(|test| self.is_manifest_of(id, test))
        });
        run
    }

    fn namespace(&self) -> &str {
        self.component.namespace(&self.release.owner.namespace)
    }

    /// Renders the chart, and once more if it looked up a Secret that this render would change. The
    /// `read_back` module explains why.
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
        let drawn_from = facts.drawn_from.as_ref().unwrap_or(&facts.input_digest);
        let context = Context {
            release_name: self.component.release_name(),
            namespace: self.namespace(),
            revision: facts.revision,
            is_upgrade: !facts.install,
            capabilities: self.capabilities,
            lookup,
            now: UNIX_EPOCH + Duration::from_secs(facts.time.try_into().unwrap_or(0)),
            // Mixing in the input digest keeps random values the same while the inputs are, and
            // makes them differ between components.
            seed: sha256([seed, drawn_from.as_bytes()]),
        };
        let rendered = match self.setting.cache {
            Some(cache) => cache.render(package, &context),
            None => package.render(&context),
        };
        let mut rendered = rendered.map_err(|error| {
            // A failed `lookup` keeps the class of the cluster's error, as it is not the chart's
            // fault.
            let cause = std::error::Error::source(&error)
                .and_then(|e| e.downcast_ref::<secateur_cluster::Error>());
            self.failed(
                error.to_string(),
                cause.map_or(Class::Invalid, secateur_cluster::Error::class),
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

    /// Finds the recorded hooks that this render lacks but an install would still have.
    ///
    /// Some charts create a password in a hook that is guarded by `.Release.IsInstall`, and count
    /// on Helm never pruning a hook's object. Pruning it at the first upgrade would lose the
    /// password.
    fn install_only(
        &self,
        package: &Package,
        facts: &Facts,
        past: &Past,
        now: &Rendered,
    ) -> Entries {
        let mut missing = past.hooks.clone();
        missing.retain(|id, _| !now.manifests.iter().any(|it| self.is_manifest_of(id, it)));
        if missing.is_empty() {
            return missing;
        }
        let as_install = Facts {
            install: true,
            revision: 1,
            ..facts.clone()
        };
        // A real install would not find the hook's object, so this render gets no `lookup`. If it
        // fails, nothing proves that the chart has dropped the hooks, and all of them are kept.
        if let Ok(install) = self.render_once(package, &as_install, &self.setting.seed.bytes, None)
        {
            let hooks = || {
                install
                    .manifests
                    .iter()
                    .filter(|it| hook::runs_at_install(&it.object))
            };
            missing.retain(|id, _| hooks().any(|hook| self.is_manifest_of(id, hook)));
        }
        missing
    }

    pub(super) fn is_manifest_of(&self, id: &ObjectId, Manifest { object, .. }: &Manifest) -> bool {
        let namespace = object["metadata"]["namespace"].as_str();
        let namespace = namespace
            .filter(|it| !it.is_empty())
            .unwrap_or(self.namespace());
        object["metadata"]["name"] == id.name.as_str()
            && manifest::kind_of(object) == id.kind
            && id.namespace.as_ref().is_none_or(|own| own == namespace)
    }

    pub(super) fn scaling(&self, manifests: &[Manifest]) -> Result<Option<Scaling>> {
        let find = |scale| Scaling::find(scale, manifests, self.namespace());
        let found = self.component.scale.as_ref().map(find).transpose();
        found.map_err(|problem| self.invalid(problem))
    }

    /// Finds the fields that depend on a provisional seed, by rendering with another seed and
    /// comparing. The plan must not present their values as those that will be applied.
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
                // The paths must fit the normalised manifest, in which `stringData` has become
                // `data`.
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
