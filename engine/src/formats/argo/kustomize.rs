//! Translates the `kustomize` settings of a source, which Argo CD writes into the folder's
//! kustomization before it builds.

use std::collections::BTreeMap;

use secateur_crds::{Component, Values};
use secateur_source::{Kind, Tree};
use serde_json::{Value, json};

use super::application::is_blank;
use super::patterns::join;
use super::sources::Reading;
use crate::Error;

/// Ours always win over the kustomization's own.
const IDLE: [&str; 2] = ["forceCommonLabels", "forceCommonAnnotations"];

pub(super) fn fill(
    reading: &mut Reading<'_>,
    files: &Tree,
    path: &str,
    component: &mut Component,
) -> Result<(), Error> {
    let mut settings = reading.source.kustomize.clone();
    reading.remark_on("source.kustomize", &settings.other, &IDLE);
    expand_values(reading, &mut settings.common_labels)?;
    if settings.common_annotations_envsubst {
        expand_values(reading, &mut settings.common_annotations)?;
    }
    let mut images = Vec::new();
    for written in &settings.images {
        images.push(image(&reading.expand(written)?));
    }
    let mut replicas = Vec::new();
    for it in &settings.replicas {
        let count = it
            .count
            .as_i64()
            .or_else(|| it.count.as_str()?.parse().ok());
        let invalid = || {
            Error::Invalid(format!(
                "the count of replicas for `{}` is no number",
                it.name
            ))
        };
        replicas.push(json!({"name": it.name, "count": count.ok_or_else(invalid)?}));
    }
    let mut components = Vec::new();
    for name in settings.components {
        if !settings.ignore_missing_components || files.kind(&join(path, &name))? != Kind::Absent {
            components.push(name);
        }
    }
    let labels = &settings.common_labels;
    let (field, labels) = if settings.label_without_selector && !labels.is_empty() {
        (
            "labels",
            json!([{"pairs": labels, "includeTemplates": settings.label_include_templates}]),
        )
    } else {
        ("commonLabels", json!(labels))
    };
    let fields = [
        ("namespace", json!(settings.namespace)),
        ("namePrefix", json!(settings.name_prefix)),
        ("nameSuffix", json!(settings.name_suffix)),
        (field, labels),
        ("commonAnnotations", json!(settings.common_annotations)),
        ("images", json!(images)),
        ("replicas", json!(replicas)),
        ("components", json!(components)),
        ("patches", json!(settings.patches)),
    ];
    let is_set = |it: &Value| {
        it.as_object()
            .map_or(!is_blank(it), |pairs| !pairs.is_empty())
    };
    let fields = fields.into_iter().filter(|(_, value)| is_set(value));
    let fields = Values::from_iter(fields.map(|(field, value)| (field.to_owned(), value)));
    // Even an empty `kustomize` makes a folder that is a chart too count as a kustomization.
    let is_a_chart_too = files.kind(&join(path, "Chart.yaml"))? == Kind::File;
    component.kustomize = (is_a_chart_too || !fields.is_empty()).then_some(fields);
    Ok(())
}

fn expand_values(
    reading: &mut Reading<'_>,
    pairs: &mut BTreeMap<String, String>,
) -> Result<(), Error> {
    for value in pairs.values_mut() {
        *value = reading.expand(value)?;
    }
    Ok(())
}

/// Reads `[NAME=]IMAGE[:TAG][@DIGEST]`, where `*` leaves a part as it is.
fn image(text: &str) -> Value {
    let (old, new) = text
        .split_once('=')
        .map_or((None, text), |(old, new)| (Some(old), new));
    let (rest, digest) = new.split_once('@').unwrap_or((new, ""));
    // A colon before the last slash is that of a registry's port.
    let (name, tag) = rest
        .rsplit_once(':')
        .filter(|it| !it.1.contains('/'))
        .unwrap_or((rest, ""));
    let fields = [
        ("name", old.unwrap_or(name)),
        ("newName", old.map_or("", |_| name)),
        ("newTag", tag),
        ("digest", digest),
    ];
    fields
        .into_iter()
        .filter(|(_, value)| !matches!(*value, "" | "*"))
        .collect()
}
