//! Changes what a component has rendered, by its `kustomize`, `omit` and `commonMetadata`.

use bytes::Bytes;
use secateur_crds::{CommonMetadata, Component, Values};
use secateur_renderer::{Chart, Manifest};
use serde_json::{Value, json};

use crate::error::{Cause, Result};
use crate::patches::Selection;
use crate::{Entry, FILE_NAMES, Host, Options, as_yaml, build, lay_over};

/// `manifests` are those of `chart`, in `namespace` unless they say otherwise. A folder's
/// `kustomize` was used when it was built.
pub fn post_render(
    component: &Component,
    chart: &Chart,
    namespace: &str,
    manifests: &mut Vec<Manifest>,
) -> Result<()> {
    let is_chart = !chart.name_and_version().0.is_empty();
    if let Some(fields) = component.kustomize.as_ref().filter(|_| is_chart) {
        *manifests = kustomized(fields, std::mem::take(manifests))?;
    }
    let omitted = Selection::new(&component.omit)?;
    manifests.retain(|it| !omitted.has(&it.object, namespace));
    if let Some(common) = &component.common_metadata {
        (manifests.iter_mut()).for_each(|it| add_metadata(&mut it.object, common));
    }
    Ok(())
}

fn add_metadata(object: &mut Value, common: &CommonMetadata) {
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else {
        return;
    };
    for (field, pairs) in [
        ("labels", &common.labels),
        ("annotations", &common.annotations),
    ] {
        for (key, text) in pairs {
            let own = metadata.entry(field).or_insert(Value::Null);
            if own.is_null() || own.is_object() {
                own[key] = text.as_str().into();
            }
        }
    }
}

fn kustomized(fields: &Values, manifests: Vec<Manifest>) -> Result<Vec<Manifest>> {
    // Kustomize refuses a hook that has only `generateName`.
    let (named, mut all): (Vec<_>, Vec<_>) =
        (manifests.into_iter()).partition(|it| it.object["metadata"]["name"].is_string());
    let numbers = Value::from_iter((0..named.len()).map(|it| it.to_string()));
    let mut kustomization = Values::from_iter([
        ("resources".to_owned(), numbers),
        ("sortOptions".to_owned(), json!({"order": "fifo"})),
    ]);
    lay_over(&mut kustomization, fields.clone());
    let host = Rendered {
        kustomization: kustomization.into(),
        manifests: &named,
    };
    for document in build(&host, (), Options::default())?.documents {
        let source = host.manifest(&document.source).map(|it| it.source.as_str());
        let text = document.yaml.as_bytes();
        all.extend(Manifest::read_all(source.unwrap_or("kustomize"), text)?);
    }
    Ok(all)
}

/// A folder in which each manifest is a file, named by its number.
struct Rendered<'a> {
    kustomization: Value,
    manifests: &'a [Manifest],
}

impl Rendered<'_> {
    fn manifest(&self, path: &str) -> Option<&Manifest> {
        self.manifests.get(path.parse::<usize>().ok()?)
    }

    fn object(&self, path: &str) -> Option<&Value> {
        let own = (path == FILE_NAMES[0]).then_some(&self.kustomization);
        own.or_else(|| Some(&self.manifest(path)?.object))
    }
}

fn no_files<T>() -> Result<T, Cause> {
    Err("for a chart it cannot name files or folders; write the patch in place".into())
}

impl Host for Rendered<'_> {
    type Folder = ();

    fn label(&self, (): &(), path: &str) -> String {
        let source = self.manifest(path).map(|it| it.source.as_str());
        source.unwrap_or("kustomize").to_owned()
    }

    fn real_path(&self, (): &(), path: &str) -> Result<String, Cause> {
        Ok(format!("/{}", path.trim_start_matches('.')))
    }

    fn entry(&self, (): &(), path: &str) -> Result<Entry, Cause> {
        Ok(self.object(path).map_or(Entry::Absent, |_| Entry::File))
    }

    fn enter(&self, (): &(), _: &str) -> Result<(), Cause> {
        no_files()
    }

    fn read(&self, (): &(), path: &str) -> Result<Bytes, Cause> {
        (self.object(path)).map_or_else(no_files, |it| Ok(format!("---\n{}\n", as_yaml(it)).into()))
    }

    fn download(&self, _: &str) -> Result<Bytes, Cause> {
        no_files()
    }

    fn repository(&self, _: &str, _: Option<&str>) -> Result<(), Cause> {
        no_files()
    }

    fn local_chart(&self, (): &(), _: &str) -> Result<Chart, Cause> {
        no_files()
    }

    fn remote_chart(&self, _: &str, _: &str, _: &str) -> Result<Chart, Cause> {
        no_files()
    }
}
