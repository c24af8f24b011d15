//! Translates the `helm` settings of a source.

use secateur_crds::{ChartRef, Component, HelmOptions, SetValue, Source, ValuesSource};
use secateur_renderer::Wildcard;
use secateur_source::{Kind, Tree};

use super::patterns::{has_wildcard, join, matching};
use super::sources::Reading;
use crate::Error;
use crate::document::values;

/// Helm 2 is gone, credentials come from the user's own files, and tests are no part of a sync.
const IDLE: [&str; 3] = ["version", "passCredentials", "skipTests"];

/// A file, or a pattern for files, that the source names.
struct Located {
    /// `None` for a URL, and for a file of a packaged chart.
    files: Option<Tree>,
    /// What stands before the path in the component, such as `$values/`.
    prefix: String,
    path: String,
}

/// Returns whether the chart may render Applications, and so has to be looked at.
pub(super) fn fill(reading: &mut Reading<'_>, component: &mut Component) -> Result<bool, Error> {
    let helm = reading.source.helm.clone();
    reading.remark_on("source.helm", &helm.other, &IDLE);
    component.release_name = Some(reading.release_name()?);
    if !helm.namespace.is_empty() && component.namespace.as_ref() != Some(&helm.namespace) {
        crate::validate::label("helm.namespace", "namespace", &helm.namespace)?;
        reading.remark("objects with no namespace go to helm.namespace, and under Argo CD to the destination's");
        component.namespace = Some(helm.namespace.clone());
    }
    component.skip_crds = helm.skip_crds.then_some(true);
    component.values = match helm.values_object {
        Some(values) => values,
        None => values::parse("helm.values", helm.values.as_bytes(), None)?,
    };
    let mut files = Files {
        reading,
        component,
        options: HelmOptions::default(),
        has_base: false,
    };
    let mut hints = files.add_values(&helm.value_files, helm.ignore_missing_value_files)?;
    // Argo CD passes these flags in this order, and Helm takes them so.
    let mut parameters = Vec::from_iter(&helm.parameters);
    parameters.sort_by_key(|it| it.force_string);
    for parameter in parameters {
        let mut set = SetValue::default();
        (set.name, set.value) = (
            parameter.name.clone(),
            Some(files.reading.expand(&parameter.value)?),
        );
        set.string = parameter.force_string.then_some(true);
        hints |= set.name.contains("repoURL");
        files.options.set.push(set);
    }
    for parameter in &helm.file_parameters {
        let (mut set, Located { prefix, path, .. }) =
            (SetValue::default(), files.locate(&parameter.path)?);
        (set.name, set.file) = (parameter.name.clone(), Some(prefix + &path));
        files.options.set.push(set);
    }
    let mut options = files.options;
    options.skip_schema_validation = helm.skip_schema_validation.then_some(true);
    let needs_options =
        (component.values_files.iter()).any(|it| it.starts_with('$') || it.contains("://"));
    component.helm = (needs_options || options != HelmOptions::default()).then_some(options);
    hints |= suggests_applications(
        serde_json::json!([component.values, component.chart])
            .to_string()
            .as_bytes(),
    );
    if let Some(tree) = &reading.files {
        hints |= tree
            .files(&reading.source.path)?
            .values()
            .any(|it| suggests_applications(it));
    }
    Ok(hints)
}

/// To render every chart here would double the work, and make `import` fetch them all.
fn suggests_applications(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let signs = ["repoURL", "sourceRepos", "argocd-apps", "kind: Application"];
    signs.iter().any(|sign| text.contains(sign))
}

/// Finds the files of a source, and says how its component reaches each.
struct Files<'a, 'r> {
    reading: &'a mut Reading<'r>,
    component: &'a mut Component,
    options: HelmOptions,
    /// Whether a `ref` has become the `source` of a component whose chart needs none.
    has_base: bool,
}

impl Files<'_, '_> {
    /// Returns whether one of the files suggests Applications.
    fn add_values(&mut self, written: &[String], may_be_missing: bool) -> Result<bool, Error> {
        let mut hints = false;
        let all = Result::<Vec<_>, _>::from_iter(written.iter().map(|it| self.locate(it)))?;
        for Located {
            files,
            prefix,
            path,
        } in &all
        {
            let Some(files) = files else {
                self.options.ignore_missing_files = may_be_missing.then_some(true);
                self.component.values_files.push(format!("{prefix}{path}"));
                continue;
            };
            let is_pattern = has_wildcard(path);
            let mut found = vec![path.clone()];
            if is_pattern {
                found = matching(files, path, &Wildcard::of_path(path)?)?;
            } else if files.kind(path)? == Kind::Absent {
                found.clear();
            }
            if found.is_empty() && !may_be_missing {
                let label = files.label(path);
                return Err(Error::Invalid(format!(
                    "its values file {label} does not exist"
                )));
            }
            // A file that is named outright keeps that place, whichever pattern finds it too.
            found.retain(|file| {
                !(is_pattern
                    && all
                        .iter()
                        .any(|it| it.prefix == *prefix && it.path == *file))
            });
            for file in found {
                hints |= suggests_applications(&files.read(&file)?);
                let (listed, file) = (&mut self.component.values_files, format!("{prefix}{file}"));
                listed.extend((!listed.contains(&file)).then_some(file));
            }
        }
        Ok(hints)
    }

    fn locate(&mut self, written: &str) -> Result<Located, Error> {
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let name = first.strip_prefix('$').unwrap_or_default();
        let located = if let Some(other) = self.reading.references.get(name) {
            let opened = self
                .reading
                .repositories
                .open(&other.repo_url, &other.target_revision);
            Located {
                files: Some(opened.files?),
                prefix: self.prefix(name, opened.source),
                path: join(".", &self.reading.expand(rest)?),
            }
        } else if !name.is_empty() && !name.contains("ARGOCD_") {
            return Err(Error::Invalid(format!(
                "`{written}` needs a source with `ref: {name}`, and there is none"
            )));
        } else {
            let (files, path) = (self.reading.files.clone(), self.reading.expand(written)?);
            let folder = if path.starts_with('/') || files.is_none() {
                "."
            } else {
                &self.reading.source.path
            };
            if path.contains("://") {
                return Ok(Located {
                    files: None,
                    prefix: String::new(),
                    path,
                });
            }
            let prefix = if files.is_none() { "$chart/" } else { "" };
            Located {
                prefix: prefix.to_owned(),
                path: join(folder, &path),
                files,
            }
        };
        if located.path.starts_with("..") {
            return Err(Error::Invalid(format!(
                "`{written}` leads out of its repository"
            )));
        }
        Ok(located)
    }

    fn prefix(&mut self, name: &str, source: Option<Source>) -> String {
        let is_packaged = self.reading.files.is_none()
            && matches!(self.component.chart, Some(ChartRef::Repository(_)));
        if is_packaged && !std::mem::replace(&mut self.has_base, true) {
            self.component.source.clone_from(&source);
        }
        if self.component.source == source {
            return String::new();
        }
        let name = if name == "chart" {
            "chart-values"
        } else {
            name
        };
        if self.options.sources.iter().all(|it| it.name != name) {
            let mut named = ValuesSource::default();
            (named.name, named.source) = (name.to_owned(), source);
            self.options.sources.push(named);
        }
        format!("${name}/")
    }
}
