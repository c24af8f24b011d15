//! A chart as Helm stores it in a release, as far as Helm reads it back from there.

use serde_json::{Value, json};

use super::Chart;

impl Chart {
    /// The metadata for `helm list`, and the defaults for `helm upgrade --reuse-values`. Helm never
    /// renders stored templates, so they are left out. `None` if there is no Chart.yaml.
    pub fn as_helm_stores_it(&self) -> Option<Value> {
        let metadata = &self.0.metadata;
        self.0.files.contains_key("Chart.yaml").then(|| {
            json!({
                "metadata": {
                    "apiVersion": metadata.api_version,
                    "name": metadata.name,
                    "version": metadata.version,
                    "appVersion": metadata.app_version,
                    "description": metadata.description,
                },
                "values": self.0.values,
            })
        })
    }
}
