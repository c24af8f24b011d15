//! A chart with its values, rendered into objects to apply.

use std::fmt;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::render::{Document, Job, Output, Role};
use crate::{Chart, Context, Error, Files, convert, yaml};

/// What a component is made from.
#[derive(Clone)]
pub struct Package {
    pub chart: Chart,
    /// Laid over the chart's defaults, as a values file is.
    pub values: serde_json::Map<String, Value>,
    /// Manifests from outside the chart. They are not templates.
    pub crds: Files,
    /// Texts among the values that no error may show.
    pub secrets: Vec<String>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rendered {
    /// CRDs, then the other objects, then the hooks.
    pub manifests: Vec<Manifest>,
    /// The chart's NOTES.txt.
    pub notes: Option<String>,
    /// Whether another seed could give other manifests.
    pub used_seed: bool,
    pub used_lookup: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    /// The file, such as `web/templates/service.yaml` or `web/crds/tours.yaml`.
    pub source: String,
    /// Always a map.
    pub object: Value,
}

impl Package {
    /// Changes with the files, the values, the name or the namespace, and with nothing else.
    pub fn digest(&self, release_name: &str, namespace: &str) -> [u8; 32] {
        let mut hash = Sha256::new();
        let mut values = Value::Object(self.values.clone());
        values.sort_all_objects();
        for text in [release_name, namespace, &values.to_string()] {
            hash_part(&mut hash, text.as_bytes());
        }
        hash_files(&mut hash, &self.crds);
        hash_chart(&mut hash, &self.chart);
        hash.finalize().into()
    }

    /// The same package, context and answers to `lookup` always give the same manifests.
    pub fn render(&self, context: &Context) -> Result<Rendered, Error> {
        let mut objects = Objects::default();
        let plain = self.chart.0.is_plain.then_some(&self.chart.0.files);
        for (path, text) in self.crds.iter().chain(plain.into_iter().flatten()) {
            objects.add_file(path, text)?;
        }
        let job = Job {
            chart: &self.chart,
            values: &|| convert::from_json_map(&self.values),
            context,
            secrets: &self.secrets,
            checks_schema: true,
        };
        let output = if plain.is_some() {
            Output::default()
        } else {
            job.run()?
        };
        for document in &output.documents {
            objects.add_document(document)?;
        }
        Ok(Rendered {
            notes: output.notes,
            used_seed: output.used_seed,
            used_lookup: output.used_lookup,
            manifests: objects.manifests,
        })
    }
}

/// Leaves out the values, which may be secret.
impl fmt::Debug for Package {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Package");
        fields.field("chart", &self.chart).finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Objects {
    manifests: Vec<Manifest>,
    usage: yaml::Usage,
}

impl Objects {
    fn add_file(&mut self, source: &str, text: &[u8]) -> Result<(), Error> {
        let objects = yaml::documents_within(source, text, &mut self.usage)?;
        objects
            .into_iter()
            .try_for_each(|object| self.add(source, object))
    }

    fn add_document(&mut self, Document { source, text, role }: &Document) -> Result<(), Error> {
        if *role == Role::Crds {
            return self.add_file(source, text);
        }
        // Helm sends each document with this line break, which a block scalar at its end keeps.
        let object = yaml::parse(&[text, &b"\n"[..]].concat(), &mut self.usage);
        self.add(
            source,
            object.map_err(|why| Error::Template(why.in_file(source)))?,
        )
    }

    /// A `List` stands for its items.
    fn add(&mut self, source: &str, mut object: Value) -> Result<(), Error> {
        let is_list = object["kind"]
            .as_str()
            .is_some_and(|kind| kind.ends_with("List"));
        let problem = match &mut object {
            Value::Null => return Ok(()),
            Value::Object(map)
                if map
                    .get("sops")
                    .is_some_and(|sops| sops.get("mac").is_some()) =>
            {
                "is encrypted with SOPS, which secateur does not decrypt; use `valuesFrom` a Secret"
            }
            Value::Object(map)
                if is_list && matches!(map.get("items"), Some(Value::Array(_) | Value::Null)) =>
            {
                let items = map["items"]
                    .as_array_mut()
                    .into_iter()
                    .flat_map(std::mem::take);
                return { items }.try_for_each(|item| self.add(source, item));
            }
            Value::Object(_) => {
                let source = source.to_owned();
                self.manifests.push(Manifest { source, object });
                return Ok(());
            }
            _ => "holds a document that is not a map, so it cannot be a manifest",
        };
        Err(Error::Chart(format!("{source} {problem}")))
    }
}

fn hash_part(hash: &mut Sha256, bytes: &[u8]) {
    hash.update((bytes.len() as u64).to_be_bytes());
    hash.update(bytes);
}

fn hash_files(hash: &mut Sha256, files: &Files) {
    hash.update((files.len() as u64).to_be_bytes());
    for (path, contents) in files {
        hash_part(hash, path.as_bytes());
        hash_part(hash, contents);
    }
}

fn hash_chart(hash: &mut Sha256, Chart(chart): &Chart) {
    hash_files(hash, &chart.files);
    hash.update([u8::from(chart.omits_crds)]);
    hash.update((chart.subcharts.len() as u64).to_be_bytes());
    for subchart in &chart.subcharts {
        hash_chart(hash, subchart);
    }
}
