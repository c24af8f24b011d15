//! `helmCharts`: what `helm template` would print for a chart, from our own renderer.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use secateur_renderer::{Capabilities, Chart, Context, Listing, ListingOptions, Overrides, yaml};
use serde_json::{Map, Value};

use crate::error::Result;
use crate::fields::Fields;
use crate::host::Surroundings;
use crate::node::Node;

/// What a chart takes from the build around it.
pub(crate) struct ChartSetting<'a> {
    pub(crate) is_enabled: bool,
    /// That of the nearest kustomization that has one.
    pub(crate) namespace: &'a str,
    /// With none, a chart must not depend on chance or on the time.
    pub(crate) seed: Option<[u8; 32]>,
}

#[derive(Default)]
pub(super) struct HelmChart {
    home: String,
    name: String,
    version: String,
    repository: String,
    release: String,
    namespace: String,
    values_file: String,
    more_files: Vec<String>,
    inline: Map<String, Value>,
    merge: String,
    api_versions: Vec<String>,
    kube_version: String,
    options: ListingOptions,
}

fn map(fields: &Fields, name: &'static str) -> Result<Map<String, Value>> {
    match fields.value(name) {
        Value::Null => Ok(Map::new()),
        value => value
            .as_object()
            .cloned()
            .ok_or_else(|| fields.wrong(name, "a map")),
    }
}

impl HelmChart {
    pub(super) fn read(fields: &Fields, home: &str) -> Result<Self> {
        fields.flag("debug")?;
        let (version, release) = (fields.text("version")?, fields.text("releaseName")?);
        let template = fields.text("nameTemplate")?;
        if template.contains("{{") {
            return Err(fields.wrong("nameTemplate", "a plain name"));
        }
        Ok(Self {
            home: home.to_owned(),
            name: fields.text("name")?,
            version: if fields.flag("devel")? && version.is_empty() {
                ">0.0.0-0".to_owned()
            } else {
                version
            },
            repository: fields.text("repo")?,
            release: if release.is_empty() {
                template
            } else {
                release
            },
            namespace: fields.text("namespace")?,
            values_file: fields.text("valuesFile")?,
            more_files: fields.texts("additionalValuesFiles")?,
            inline: map(fields, "valuesInline")?,
            merge: fields.text("valuesMerge")?,
            api_versions: fields.texts("apiVersions")?,
            kube_version: fields.text("kubeVersion")?,
            options: ListingOptions {
                include_crds: fields.flag("includeCRDs")?,
                no_hooks: fields.flag("skipHooks")?,
                skip_tests: fields.flag("skipTests")?,
                skip_schema_validation: false,
            },
        })
    }

    /// An entry of the deprecated `helmChartInflationGenerator`.
    pub(super) fn read_old_form(fields: &Fields) -> Result<Self> {
        for unused in ["chartRepoName", "helmBin", "helmHome", "extraArgs"] {
            fields.value(unused);
        }
        Ok(Self {
            home: fields.text("chartHome")?,
            name: fields.text("chartName")?,
            version: fields.text("chartVersion")?,
            repository: fields.text("chartRepoUrl")?,
            release: fields.text("releaseName")?,
            namespace: fields.text("releaseNamespace")?,
            values_file: fields.text("values")?,
            inline: map(fields, "valuesLocal")?,
            merge: fields.text("valuesMerge")?,
            ..Self::default()
        })
    }

    pub(super) fn render(
        &self,
        setting: &ChartSetting,
        around: &dyn Surroundings,
    ) -> Result<Vec<Node>> {
        if !setting.is_enabled {
            return Err("charts are rendered only with --enable-helm".into());
        }
        if self.name.is_empty() {
            return Err("it needs a `name`".into());
        }
        let Self {
            name,
            version,
            repository,
            ..
        } = self;
        let mut path = format!("{}/{name}", first([&self.home, "charts"]));
        if !version.is_empty() && !repository.is_empty() {
            path += &format!("-{version}/{name}");
        }
        let chart = around.chart(&path, repository, name, version)?;
        let values = self.values(&chart, around)?;
        let mut capabilities = Capabilities::default().with_api_versions(self.api_versions.clone());
        if !self.kube_version.is_empty() {
            capabilities = capabilities
                .with_kube_version(&self.kube_version)
                .map_err(|e| e.to_string())?;
        }
        let render = |seed, now| -> Result<Bytes> {
            let context = Context {
                release_name: first([&self.release, "release-name"]),
                namespace: first([&self.namespace, setting.namespace, "default"]),
                revision: 1,
                is_upgrade: false,
                capabilities: &capabilities,
                lookup: None,
                now,
                seed,
            };
            Ok(Listing::render(&chart, &values, &context, self.options)?
                .text()
                .into())
        };
        let now = SystemTime::now();
        let text = render(setting.seed.unwrap_or_default(), now)?;
        // A day, an hour, a minute and a second, so that any stamp of the time differs.
        let later = now + Duration::from_secs(90_061);
        if setting.seed.is_none() && text != render([1; 32], later)? {
            return Err(format!(
                "the chart {name} draws random values or reads the clock, so its objects would change at \
                 every run; give those values, set `skipTests`, or make the chart a component of its own"
            )
            .into());
        }
        around.objects(name, &text)
    }

    fn values(&self, chart: &Chart, around: &dyn Surroundings) -> Result<Overrides> {
        let (label, text) = match self.values_file.as_str() {
            "" => ("values.yaml", chart.values_text()),
            path => (path, around.read(path)?),
        };
        let mut values = match yaml::documents(label, &text)?.into_iter().next() {
            None => Map::new(),
            Some(Value::Object(values)) => values,
            Some(_) => return Err(format!("{label} is not a map of values").into()),
        };
        let mut inline = self.inline.clone();
        match self.merge.as_str() {
            "" | "override" | "merge" | "replace" if inline.is_empty() => {}
            "" | "override" => {
                if let Some(written) = str::from_utf8(&text).ok().and_then(Node::parse) {
                    drop_blanks(&mut values, &written);
                }
                lay_over(&mut values, inline);
            }
            "merge" => {
                lay_over(&mut inline, values);
                values = inline;
            }
            "replace" => values = inline,
            _ => return Err("valuesMerge must be merge, override or replace".into()),
        }
        let mut overrides = Overrides::default();
        overrides.set_json(&Value::Object(values).to_string())?;
        for path in &self.more_files {
            overrides.merge_file(path, &around.read(path)?)?;
        }
        Ok(overrides)
    }
}

fn first<const N: usize>(texts: [&str; N]) -> &str {
    texts
        .into_iter()
        .find(|it| !it.is_empty())
        .unwrap_or_default()
}

/// A null removes the value here, so Helm never sees it and falls back on the chart's default.
fn lay_over(base: &mut Map<String, Value>, over: Map<String, Value>) {
    for (key, value) in over {
        match value {
            Value::Null => drop(base.remove(&key)),
            Value::Object(over) => {
                let mut inner = match base.remove(&key) {
                    Some(Value::Object(inner)) => inner,
                    _ => Map::new(),
                };
                lay_over(&mut inner, over);
                base.insert(key, inner.into());
            }
            value => drop(base.insert(key, value)),
        }
    }
}

/// Kustomize's merge drops a field with nothing after its colon, but keeps a stated `null`.
fn drop_blanks(values: &mut Map<String, Value>, written: &Node) {
    for (key, field) in written.entries() {
        if field.is_null() && field.written().is_empty() {
            values.remove(&*key.text);
        } else if let Some(Value::Object(inner)) = values.get_mut(&*key.text) {
            drop_blanks(inner, field);
        }
    }
}
