//! Parses and checks Chart.yaml, and the requirements.yaml of `apiVersion: v1`. Templates see the
//! result as `.Chart`, and it decides which subcharts take part.

use std::collections::{BTreeMap, BTreeSet};

use secateur_gotemplate::format::is_print;
use serde_json::Value;

use super::Files;
use crate::convert::JsonMap;
use crate::limits::SUBCHARTS;
use crate::version::Version;
use crate::{Error, yaml};

#[derive(Clone, Default)]
pub(crate) struct Metadata {
    pub(crate) api_version: String,
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) app_version: String,
    pub(crate) kube_version: String,
    pub(crate) chart_type: String,
    pub(crate) description: String,
    pub(crate) home: String,
    pub(crate) icon: String,
    pub(crate) condition: String,
    pub(crate) tags: String,
    pub(crate) deprecated: bool,
    pub(crate) sources: Vec<String>,
    pub(crate) keywords: Vec<String>,
    pub(crate) maintainers: Vec<Maintainer>,
    pub(crate) annotations: Option<BTreeMap<String, String>>,
    /// Helm treats an empty list differently from none.
    pub(crate) dependencies: Option<Vec<Requirement>>,
}

#[derive(Clone)]
pub(crate) struct Maintainer {
    pub(crate) name: String,
    pub(crate) email: String,
    pub(crate) url: String,
}

/// An entry of `dependencies`.
#[derive(Clone)]
pub(crate) struct Requirement {
    pub(crate) name: String,
    pub(crate) alias: String,
    pub(crate) version: String,
    pub(crate) repository: String,
    pub(crate) condition: String,
    pub(crate) tags: Vec<String>,
    pub(crate) enabled: bool,
    pub(crate) imports: Vec<Import>,
}

/// An entry of `import-values`: two dotted paths.
#[derive(Clone)]
pub(crate) struct Import {
    pub(crate) child: String,
    pub(crate) parent: String,
}

type Checked<T> = Result<T, String>;

impl Metadata {
    pub(super) fn read(label: &str, files: &Files, usage: &mut yaml::Usage) -> Result<Self, Error> {
        if !files.contains_key("Chart.yaml") {
            return Err(Error::Chart(format!("{label} has no Chart.yaml")));
        }
        let mut fields = JsonMap::new();
        for name in ["Chart.yaml", "requirements.yaml"] {
            let Some(text) = files.get(name) else {
                continue;
            };
            let label = format!("{label}/{name}");
            match yaml::parse(text, usage)
                .map_err(|invalid| Error::Chart(invalid.in_file(&label)))?
            {
                Value::Object(more) => fields.extend(more),
                Value::Null => {}
                _ => return Err(Error::Chart(format!("{label} is not a map"))),
            }
        }
        Self::from_fields(Fields(&fields))
            .and_then(|metadata| metadata.check().map(|()| metadata))
            .map_err(|problem| Error::Chart(format!("{label}/Chart.yaml: {problem}")))
    }

    pub(crate) fn is_library(&self) -> bool {
        self.chart_type == "library"
    }

    fn from_fields(fields: Fields) -> Checked<Self> {
        let api_version = Some(fields.text("apiVersion")?).filter(|text| !text.is_empty());
        Ok(Self {
            api_version: api_version.unwrap_or_else(|| "v1".into()),
            name: fields.text("name")?,
            version: fields.text("version")?,
            app_version: fields.text("appVersion")?,
            kube_version: fields.text("kubeVersion")?,
            chart_type: fields.text("type")?,
            description: fields.text("description")?,
            home: fields.text("home")?,
            icon: fields.text("icon")?,
            condition: fields.text("condition")?,
            tags: fields.text("tags")?,
            deprecated: fields.flag("deprecated")?,
            sources: fields.texts("sources")?,
            keywords: fields.texts("keywords")?,
            maintainers: fields.maps("maintainers", maintainer)?.unwrap_or_default(),
            annotations: fields.annotations()?,
            dependencies: fields.maps("dependencies", requirement)?,
        })
    }

    fn check(&self) -> Checked<()> {
        let (name, version) = (&self.name, &self.version);
        if !matches!(&*self.api_version, "v1" | "v2") {
            return Err("`apiVersion` must be v1 or v2".into());
        }
        if matches!(name.as_str(), "" | "." | "..") || name.contains('/') {
            return Err(format!("`name` must be a file name, not {name:?}"));
        }
        Version::parse(version).map_err(|error| format!("`version`: {error}"))?;
        if !matches!(&*self.chart_type, "" | "application" | "library") {
            return Err("`type` must be application or library".into());
        }
        let mut names = BTreeSet::new();
        for requirement in self.dependencies.iter().flatten() {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
            let name = requirement.local_name();
            if !requirement.alias.chars().all(is_allowed) {
                return Err(format!(
                    "the alias {name:?} may hold only letters, digits, _ and -"
                ));
            }
            if !names.insert(name) {
                return Err(format!(
                    "two dependencies are named {name:?}; give one an alias"
                ));
            }
        }
        if names.len() > SUBCHARTS {
            return Err(format!(
                "more than {SUBCHARTS} dependencies, which is the limit"
            ));
        }
        Ok(())
    }
}

impl Requirement {
    /// The key of its values, and its name in templates.
    pub(crate) fn local_name(&self) -> &str {
        if self.alias.is_empty() {
            &self.name
        } else {
            &self.alias
        }
    }
}

fn maintainer(fields: Fields) -> Checked<Maintainer> {
    Ok(Maintainer {
        name: fields.text("name")?,
        email: fields.text("email")?,
        url: fields.text("url")?,
    })
}

fn requirement(fields: Fields) -> Checked<Requirement> {
    let imports = fields.list("import-values")?.unwrap_or_default();
    Ok(Requirement {
        name: fields.text("name")?,
        alias: fields.text("alias")?,
        version: fields.text("version")?,
        repository: fields.text("repository")?,
        condition: fields.text("condition")?,
        tags: fields.texts("tags")?,
        enabled: fields.flag("enabled")?,
        imports: imports.iter().filter_map(import).collect(),
    })
}

fn import(entry: &Value) -> Option<Import> {
    let (child, parent) = match entry {
        Value::String(name) => (format!("exports.{name}"), ".".into()),
        _ => {
            let path = |key| Some(yaml::as_text(entry.get(key)?)?.into_owned());
            (path("child")?, path("parent")?)
        }
    };
    Some(Import { child, parent })
}

#[derive(Clone, Copy)]
struct Fields<'a>(&'a JsonMap);

impl<'a> Fields<'a> {
    fn text(self, name: &str) -> Checked<String> {
        one_line(yaml::field(self.0, name)).ok_or_else(|| format!("`{name}` must be a string"))
    }

    fn flag(self, name: &str) -> Checked<bool> {
        match yaml::field(self.0, name) {
            Value::Null => Ok(false),
            other => (other.as_bool()).ok_or_else(|| format!("`{name}` must be true or false")),
        }
    }

    fn list(self, name: &str) -> Checked<Option<&'a [Value]>> {
        match yaml::field(self.0, name) {
            Value::Null => Ok(None),
            Value::Array(items) => Ok(Some(items)),
            _ => Err(format!("`{name}` must be a list")),
        }
    }

    fn texts(self, name: &str) -> Checked<Vec<String>> {
        let items = self.list(name)?.unwrap_or_default();
        let texts: Option<_> = items.iter().map(one_line).collect();
        texts.ok_or_else(|| format!("`{name}` must be a list of strings"))
    }

    fn maps<T>(self, name: &str, read: fn(Fields) -> Checked<T>) -> Checked<Option<Vec<T>>> {
        let entry = |item: &Value| match item {
            Value::Object(map) => read(Fields(map)).map_err(|why| format!("in `{name}`, {why}")),
            _ => Err(format!("`{name}` must be a list of maps")),
        };
        let items = self.list(name)?;
        items
            .map(|items| items.iter().map(entry).collect())
            .transpose()
    }

    fn annotations(self) -> Checked<Option<BTreeMap<String, String>>> {
        let entry = |(key, value): (&String, _)| Some((key.clone(), yaml::as_text(value)?.into()));
        match yaml::field(self.0, "annotations") {
            Value::Null => Ok(None),
            other => (other
                .as_object()
                .and_then(|map| map.iter().map(entry).collect()))
            .map(Some)
            .ok_or_else(|| "`annotations` must be a map of strings".into()),
        }
    }
}

/// Helm turns all white space into spaces and drops what cannot be printed.
fn one_line(value: &Value) -> Option<String> {
    let text = yaml::as_text(value)?;
    let spaced = text
        .chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c });
    Some(spaced.filter(|&c| is_print(c)).collect())
}
