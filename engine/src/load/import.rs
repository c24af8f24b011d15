//! Gives `secateur import` the Engine that a Flux or Argo CD repository stands for.

use std::collections::BTreeMap;

use secateur_crds::{ChartRef, Engine};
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
    for component in &mut engine.spec.components {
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
