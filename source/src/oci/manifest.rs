//! Finding the chart in an OCI manifest.

use serde::Deserialize;

use crate::digest::Digest;
use crate::{Error, limits};

/// The others are accepted so that an image is refused by name, and not reported as absent.
pub(super) const MEDIA_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json";

/// The second is what Helm pushed before 3.7.
const CHART_LAYERS: [&str; 2] = [
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/tar+gzip",
];

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
    size: u64,
}

pub(super) fn chart_layer(json: &[u8]) -> Result<Digest, Error> {
    let manifest: Manifest = serde_json::from_slice(json)
        .map_err(|_| Error::invalid("the server sent no OCI manifest; is it a registry?"))?;
    let mut layers = manifest.layers.iter();
    let layer = layers.find(|layer| CHART_LAYERS.contains(&layer.media_type.as_str()));
    let layer = layer.ok_or_else(|| {
        Error::invalid("it is not a Helm chart; name something that `helm push` has pushed")
    })?;
    if layer.size > limits::ARCHIVE_BYTES {
        return Err(limits::too_large("the chart", limits::ARCHIVE_BYTES));
    }
    Digest::parse(&layer.digest)
}
