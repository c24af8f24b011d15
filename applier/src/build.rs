//! Renders a release for other programs to read: no cluster, and none of our marks.

mod as_written;

use std::collections::BTreeSet;

use secateur_cluster::{Finder, Redactor};
use secateur_inventory::{keeps, kinds, sha256};
use secateur_release::{Desired, Memo, Release, Seed, Setting, render};
use secateur_renderer::Manifest;
use serde_json::Value;

use crate::UnknownComponent;
use crate::compare::guess::guess_kinds;
use crate::error::{Error, Fault, Result};
use as_written::AsWritten;

const HIDDEN: &str = "(hidden)";

/// Whether [`build`] gives secret values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Secrets {
    Hidden,
    Shown,
}

/// The manifests of a release.
#[derive(Debug)]
#[non_exhaustive]
pub struct Built {
    /// By component, in the order of their dependencies. Each `source` starts with the component.
    pub manifests: Vec<Manifest>,
    /// The components that are left out because they could not be fetched or rendered.
    pub unknown: Vec<UnknownComponent>,
    /// How many fields outside Secrets held a secret value, and were changed to hide it.
    pub hidden_elsewhere: usize,
}

/// Renders the release as a first install, hooks included. With `keep_going`, a component that
/// cannot be rendered is no error. It blocks the calling thread.
pub fn build(release: &Release, secrets: Secrets, keep_going: bool) -> Result<Built> {
    // A fixed seed gives the same output each time, but anyone could work out its passwords.
    let mut seed = sha256(["no cluster"]);
    if secrets == Secrets::Shown {
        getrandom::fill(&mut seed)
            .map_err(|error| Fault::Internal(format!("no random numbers: {error}")))?;
    }
    let (redactor, memo, mut release) = (Redactor::default(), Memo::default(), release.clone());
    let mut setting = Setting::new(&redactor, Seed::provisional(seed));
    (setting.find_unknown, setting.memo) = (false, keep_going.then_some(&memo));
    let (desired, written) = loop {
        let assembled = render(&release, &setting).and_then(|outputs| {
            let (discovery, guessed) = guess_kinds(&release, outputs.iter());
            let written = AsWritten::of(&release, &outputs, guessed);
            Ok((Desired::assemble(&release, outputs, &discovery)?, written))
        });
        match assembled {
            Ok(assembled) => break assembled,
            Err(error) => match error.component().filter(|_| keep_going) {
                Some(name) => release.mark_unknown(name, error.to_string()),
                None => return Err(Error::from(error)),
            },
        }
    };
    let mut manifests = unmarked(&release, &desired, &written, secrets);
    let hidden_elsewhere = match secrets {
        Secrets::Hidden => hide(&mut manifests, &redactor),
        Secrets::Shown => 0,
    };
    Ok(Built {
        manifests,
        unknown: UnknownComponent::all_of(&release),
        hidden_elsewhere,
    })
}

fn unmarked(
    release: &Release,
    desired: &Desired,
    written: &AsWritten,
    secrets: Secrets,
) -> Vec<Manifest> {
    let mut manifests = Vec::new();
    for component in &desired.components {
        let own = desired
            .manifests_of(component)
            .filter(|it| it.component == component.name());
        let mut objects = Vec::from_iter(own);
        objects.sort_by_key(|it| (it.wave(), it.stage()));
        for object in objects.into_iter().chain(&component.hooks) {
            // Hiding relies on all of a Secret's values being under `data`.
            let is_hidden = secrets == Secrets::Hidden && object.id.kind.pair() == kinds::SECRET;
            let body = written.get(object).filter(|_| !is_hidden);
            let mut body = body.unwrap_or_else(|| object.body.clone());
            if let Some(metadata) = body["metadata"].as_object_mut()
                && let Some(Value::Object(mut labels)) = metadata.remove("labels")
            {
                release
                    .owner
                    .labels()
                    .into_iter()
                    .for_each(|(key, _)| _ = labels.remove(key));
                metadata.extend((!labels.is_empty()).then(|| ("labels".to_owned(), labels.into())));
            }
            if let Some(metadata) = body["metadata"].as_object_mut()
                && let Some(Value::Object(marks)) = metadata.get_mut("annotations")
                && (!component.settings.prune() && marks.remove(keeps::NO_PRUNE.0).is_some()
                    || component.settings.on_removal.is_some()
                        && marks.remove(keeps::ON_REMOVAL).is_some())
                && marks.is_empty()
            {
                metadata.remove("annotations");
            }
            let source = format!("{}: {}", object.component, object.source);
            manifests.push(Manifest {
                source,
                object: body,
            });
        }
    }
    manifests
}

/// Returns how many fields outside the data of Secrets it changed.
fn hide(manifests: &mut [Manifest], redactor: &Redactor) -> usize {
    let mut names = BTreeSet::new();
    for Manifest { object, .. } in manifests.iter_mut() {
        let metadata = &object["metadata"];
        let identity = [
            &object["apiVersion"],
            &object["kind"],
            &metadata["name"],
            &metadata["namespace"],
        ];
        names.extend(
            identity
                .into_iter()
                .filter_map(Value::as_str)
                .map(str::to_owned),
        );
        if secateur_release::kind_of(object).pair() == kinds::SECRET
            && let Some(fields) = object.as_object_mut()
            && let Some(Value::Object(mut data)) = fields.remove("data")
        {
            names.extend(data.keys().cloned());
            data.values_mut().for_each(|value| *value = HIDDEN.into());
            // The placeholder is no base64, and a validator would refuse it under `data`.
            fields.insert("stringData".to_owned(), data.into());
        }
    }
    names.insert(HIDDEN.to_owned());
    let hider = Hider {
        redactor,
        finder: redactor.finder(),
        names,
    };
    manifests
        .iter_mut()
        .map(|it| hider.hide(&mut it.object))
        .sum()
}

struct Hider<'a> {
    redactor: &'a Redactor,
    finder: Finder,
    /// Names of objects and keys, which every output shows. A user name such as `admin` is part of
    /// many, and hiding it there would break the references between objects.
    names: BTreeSet<String>,
}

impl Hider<'_> {
    fn hide(&self, value: &mut Value) -> usize {
        let hidden = match value {
            Value::Array(items) => return items.iter_mut().map(|it| self.hide(it)).sum(),
            Value::Object(fields) => return fields.values_mut().map(|it| self.hide(it)).sum(),
            Value::String(text) if self.names.contains(text) => return 0,
            _ if !self.finder.finds(value) => return 0,
            Value::String(text) => Some(self.redactor.text(text)).filter(|it| it != text),
            _ => None,
        };
        *value = hidden.as_deref().unwrap_or(HIDDEN).into();
        1
    }
}
