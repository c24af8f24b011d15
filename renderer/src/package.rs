//! A chart with its values, rendered into objects to apply. The engine crate builds one [`Package`]
//! for each component, and the applier renders it.

use std::fmt;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::manifest::Collector;
use crate::render::{Output, RenderRequest};
use crate::{ApiQuestions, Chart, Context, Error, Files, Manifest, convert};

/// What a component is made from.
#[derive(Clone)]
pub struct Package {
    /// Empty for a component of CRDs alone.
    pub chart: Chart,
    /// Laid over the chart's defaults, as a values file is.
    pub values: serde_json::Map<String, Value>,
    /// Manifests from outside the chart. They are not templates.
    pub crds: Files,
    /// Texts among the values that no error may show.
    pub secrets: Vec<String>,
}

/// The objects of one render, and what besides the package they depended on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rendered {
    /// CRDs, then the other objects, then the hooks.
    pub manifests: Vec<Manifest>,
    /// The chart's NOTES.txt, unless it is blank.
    pub notes: Option<String>,
    /// Whether another seed could give other manifests.
    pub used_seed: bool,
    /// Whether a template called `lookup`, so that another cluster could give other manifests.
    pub used_lookup: bool,
    /// What it asked about the APIs that the cluster serves.
    pub api_questions: ApiQuestions,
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
        let mut objects = Collector::default();
        for (path, text) in &self.crds {
            objects.add_plain_file(path, path, text)?;
        }
        let plain = &self.chart.0.plain_folder;
        if let Some(folder) = plain {
            for (path, text) in &self.chart.0.files {
                objects.add_plain_file(path, &format!("{folder}/{path}"), text)?;
            }
        }
        let request = RenderRequest {
            chart: &self.chart,
            values: &self.values,
            convert: if self.chart.0.keeps_integers {
                convert::from_json_map_with_integers
            } else {
                convert::from_json_map
            },
            context,
            secrets: &self.secrets,
            checks_schema: !self.chart.0.skips_schema,
        };
        let output = if plain.is_some() {
            Output::default()
        } else {
            request.run()?
        };
        for document in &output.documents {
            objects.add_document(document)?;
        }
        Ok(Rendered {
            notes: output.notes,
            used_seed: output.used_seed,
            used_lookup: output.used_lookup,
            api_questions: output.api_questions,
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
