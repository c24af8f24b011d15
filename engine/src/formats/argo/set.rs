//! Makes the Applications of an ApplicationSet.

use secateur_crds::Values;
use secateur_renderer::yaml;
use serde::Deserialize;
use serde_json::Value;

use super::application::{Application, Metadata, is_blank, typed};
use super::generators::{Generators, Selector, kind_of};
use super::repositories::Repositories;
use super::templating::{Syntax, merge_patch};
use crate::Error;

pub(super) const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ApplicationSet {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    go_template: bool,
    go_template_options: Vec<String>,
    generators: Vec<Values>,
    template: Value,
    template_patch: Option<String>,
    sync_policy: Policy,
    strategy: Strategy,
    #[serde(flatten)]
    other: Values,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Policy {
    preserve_resources_on_deletion: bool,
    applications_sync: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    r#type: String,
    rolling_sync: Rollout,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rollout {
    steps: Vec<Values>,
}

impl ApplicationSet {
    /// Each Application, with the step of the rollout in which it is synced.
    ///
    /// An error for any one Application is an error for all, as it is under Argo CD.
    pub(super) fn applications(
        &self,
        repositories: &Repositories<'_>,
    ) -> Result<Vec<(Application, i64)>, Error> {
        let spec = &self.spec;
        let syntax = Syntax::of(spec.go_template, &spec.go_template_options)?;
        if spec.generators.is_empty() {
            return Err(Error::Invalid("it has no `generators`".to_owned()));
        }
        let mut all = Vec::new();
        for generator in &spec.generators {
            let mut template = spec.template.clone();
            if let Some(own) = without_blanks(&kind_of(generator)?.1["template"]) {
                merge_patch(&mut template, own);
            }
            for parameters in (Generators {
                repositories,
                syntax,
            })
            .run(generator)?
            {
                let application = self.application(&template, syntax, &parameters)?;
                let step = self.step(&application)?;
                all.push((application, step.try_into().unwrap_or(i64::MAX)));
            }
        }
        Ok(all)
    }

    fn application(
        &self,
        template: &Value,
        syntax: Syntax,
        parameters: &Values,
    ) -> Result<Application, Error> {
        let mut filled = syntax.fill(template, parameters)?;
        let project = filled["spec"]["project"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        if let Some(patch) = &self.spec.template_patch {
            let patch = syntax.fill(&patch.as_str().into(), parameters)?;
            let text = patch.as_str().unwrap_or_default().as_bytes();
            if let Some(patch) = yaml::documents("templatePatch", text)?.into_iter().next() {
                merge_patch(&mut filled, patch);
            }
        }
        let mut application: Application = typed(filled)?;
        // A patch may come from someone who must not choose the project.
        application.spec.project = project;
        let (metadata, policy) = (&mut application.metadata, &self.spec.sync_policy);
        metadata.namespace.clone_from(&self.metadata.namespace);
        let never_deletes = matches!(&*policy.applications_sync, "create-only" | "create-update");
        let preserves = policy.preserve_resources_on_deletion && metadata.finalizers.is_empty();
        if never_deletes || preserves {
            let options = &mut application.spec.sync_policy.sync_options;
            options.retain(|option| !option.starts_with("Delete="));
            options.push("Delete=false".to_owned());
        }
        metadata.finalizers.push(FINALIZER.to_owned());
        Ok(application)
    }

    fn steps(&self) -> &[Values] {
        let strategy = &self.spec.strategy;
        match strategy.r#type.as_str() {
            "RollingSync" => &strategy.rolling_sync.steps,
            _ => &[],
        }
    }

    /// An Application that no step selects comes after all the others.
    fn step(&self, application: &Application) -> Result<usize, Error> {
        for (index, step) in self.steps().iter().enumerate() {
            let selector: Selector = typed(step.clone().into())?;
            if selector.selects(&application.metadata.labels)? {
                return Ok(index);
            }
        }
        Ok(self.steps().len())
    }

    /// The fields that are set, and not honoured.
    pub(super) fn unread(&self) -> Vec<String> {
        // These are about the Application resources, of which we make none.
        const IDLE: [&str; 3] = [
            "applyNestedSelectors",
            "preservedFields",
            "ignoreApplicationDifferences",
        ];
        let other = self.spec.other.iter();
        let other = other.filter(|(key, value)| !IDLE.contains(&key.as_str()) && !is_blank(value));
        let mut unread = Vec::from_iter(other.map(|(key, _)| key.clone()));
        if self
            .steps()
            .iter()
            .any(|step| step.contains_key("maxUpdate"))
        {
            unread.push("strategy.rollingSync.steps.maxUpdate".to_owned());
        }
        if matches!(
            &*self.spec.sync_policy.applications_sync,
            "create-only" | "create-delete"
        ) {
            unread.push("syncPolicy.applicationsSync (as far as it forbids updates)".to_owned());
        }
        unread
    }
}

/// A generator's own template has to repeat every required field, and leaves most of them empty.
fn without_blanks(value: &Value) -> Option<Value> {
    match value {
        _ if is_blank(value) => None,
        Value::Object(fields) => Some(
            (fields.iter())
                .filter_map(|(key, value)| Some((key.clone(), without_blanks(value)?)))
                .collect(),
        ),
        _ => Some(value.clone()),
    }
}
