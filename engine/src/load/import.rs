//! Gives `secateur import` the Engine that a Flux or Argo CD repository stands for.

use std::collections::BTreeMap;

use secateur_crds::{ChartRef, Engine, Values};
use secateur_kustomize::patches::Selection;
use secateur_renderer::yaml;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::context::LoadContext;
use super::translating::NO_CHART;
use super::{Loader, Request};
use crate::Error;

/// An Engine to be saved at the top of the repository. It holds no secret value.
#[non_exhaustive]
pub struct Imported {
    /// What could not be translated is in it as externally managed.
    pub engine: Engine,
    /// Sentences about each component, by its name.
    pub comments: BTreeMap<String, Vec<String>>,
    /// What was assumed, or is not honoured.
    pub notes: Vec<String>,
}

impl Loader {
    /// Translates `flux:PATH` or `argo:PATH`. It reads no cluster, decrypts nothing, and fetches only
    /// what may hold further Kustomizations or Applications.
    pub async fn import(&self, request: &Request) -> Result<Imported, Error> {
        let mut context = self.context(request);
        (context.reader, context.request.withholds_secrets) = (None, true);
        spawn_blocking(move || import(&context)).await?
    }
}

fn import(context: &LoadContext) -> Result<Imported, Error> {
    if context.request.repository().is_none() {
        let advice = "give flux:PATH for a cluster folder, or argo:PATH for Applications";
        return Err(Error::Invalid(advice.to_owned()));
    }
    let draft = context.draft()?;
    let (mut engine, mut translation) = (draft.engine, draft.translation);
    engine.metadata.annotations = None;
    let omitted = Selection::new(&engine.spec.omit).map_err(|it| Error::Invalid(it.to_string()))?;
    for component in &mut engine.spec.components {
        // The Engine omits nothing of a chart, and a translator gives each chart a namespace.
        if let (Some(fields), None) = (&mut component.kustomize, &component.namespace) {
            drop_idle_patches(fields, &omitted);
        }
        let name = &component.name;
        let unknown = translation.unknown.get(name).map(ToString::to_string);
        if let Some(why) = unknown.or(translation.restricted.remove(name)) {
            let note = format!("Component {name} is left as externally managed: {why}");
            context.notes.add(note);
            let comments = translation.comments.entry(name.clone()).or_default();
            comments.push(format!("Left alone: {why}"));
            component.externally_managed = Some(true);
            (component.chart).take_if(|it| matches!(it, ChartRef::Location(it) if it == NO_CHART));
        }
    }
    Ok(Imported {
        engine,
        comments: translation.comments,
        notes: context.notes.take(),
    })
}

/// Takes out the patches for a kind that is left out anyway. A parent often hands one to every
/// Kustomization, for their HelmReleases, which have it worked in by now.
fn drop_idle_patches(kustomize: &mut Values, omitted: &Selection) {
    let is_idle = |patch: &Value| {
        let text = patch["patch"].as_str().unwrap_or_default();
        let documents = yaml::documents("", text.as_bytes()).unwrap_or_default();
        let (Ok([own]), target) = (<[Value; 1]>::try_from(documents), &patch["target"]) else {
            return false;
        };
        let is_plain = |it: &&str| {
            it.chars()
                .all(|it| it.is_ascii_alphanumeric() || ".-".contains(it))
        };
        let version = match target["group"].as_str() {
            Some(group) => Some(group)
                .filter(is_plain)
                .map(|it| format!("{it}/v1").into()),
            None => (target.is_null() || target["kind"] == own["kind"])
                .then(|| own["apiVersion"].clone()),
        };
        version.is_some_and(|it: Value| omitted.has(&json!({"apiVersion": it}), ""))
    };
    if let Some(Value::Array(patches)) = kustomize.get_mut("patches") {
        patches.retain(|it| !is_idle(it));
        if patches.is_empty() {
            kustomize.remove("patches");
        }
    }
}
