//! Reading an OCI manifest, and finding the chart in it or in one that an image index lists.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::name::Pin;
use crate::digest::Digest;
use crate::{Class, Error, limits};

/// Docker's are accepted too, so that an image is refused by name, and not reported as absent.
pub(super) const MEDIA_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

const CHART_ARTIFACT: &str = "application/vnd.cncf.helm.config.v1+json";

/// The second is what Helm pushed before 3.7.
const CHART_LAYERS: [&str; 2] = [
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/tar+gzip",
];

/// A manifest has layers, and an image index has manifests.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    pub(super) layers: Vec<Layer>,
    pub(super) manifests: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Layer {
    pub(super) media_type: String,
    pub(super) digest: String,
    pub(super) size: u64,
    annotations: Option<BTreeMap<String, String>>,
}

impl Layer {
    pub(super) fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(key).map(String::as_str)
    }
}

/// An entry of an image index.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Listed {
    pub(super) digest: String,
    pub(super) artifact_type: Option<String>,
    platform: Option<IgnoredAny>,
}

/// The digest of the chart that `pin` leads to. `read` gives a manifest, checked against its digest.
///
/// An image index lists other manifests, such as a chart beside the images that it deploys. The
/// first of them that holds a chart is taken.
pub(super) fn chart_layer(
    pin: &Pin,
    mut read: impl FnMut(&Pin) -> Result<Vec<u8>, Error>,
) -> Result<Digest, Error> {
    let mut manifest = Manifest::parse(&read(pin)?)?;
    let (mut unread, mut absent, mut count) = (Vec::new(), None, 1);
    loop {
        if let Some(layer) = manifest.chart()? {
            return Ok(layer);
        }
        unread.extend(manifest.likeliest_first().into_iter().rev());
        let Some(next) = unread.pop() else {
            let why = "it is not a Helm chart; name something that `helm push` has pushed";
            return Err(absent.unwrap_or_else(|| Error::invalid(why)));
        };
        if count == limits::MANIFESTS {
            return Err(Error::invalid(format!(
                "its image index has no chart in {count} manifests; name the chart's own digest"
            )));
        }
        count += 1;
        manifest = match read(&Pin::Digest(next)) {
            Ok(json) => Manifest::parse(&json)?,
            // A mirror may have copied only some of what an index lists.
            Err(error) if error.class() == Class::NotFound => {
                absent = Some(error);
                Manifest::default()
            }
            Err(error) => return Err(error),
        };
    }
}

impl Manifest {
    pub(super) fn parse(json: &[u8]) -> Result<Self, Error> {
        serde_json::from_slice(json)
            .map_err(|_| Error::invalid("the server sent no OCI manifest; is it a registry?"))
    }

    fn chart(&self) -> Result<Option<Digest>, Error> {
        let mut layers = self.layers.iter();
        let Some(layer) = layers.find(|layer| CHART_LAYERS.contains(&layer.media_type.as_str()))
        else {
            return Ok(None);
        };
        if layer.size > limits::ARCHIVE_BYTES {
            return Err(limits::too_large("the chart", limits::ARCHIVE_BYTES));
        }
        Digest::parse(&layer.digest).map(Some)
    }

    /// What says that it is a chart, then what is for no platform, as a chart usually is.
    fn likeliest_first(mut self) -> Vec<Digest> {
        self.manifests.sort_by_key(|listed| {
            let is_chart = listed.artifact_type.as_deref() == Some(CHART_ARTIFACT);
            (!is_chart, listed.platform.is_some())
        });
        let listed = self.manifests.iter();
        let digests = listed.filter_map(|listed| Digest::parse(&listed.digest).ok());
        digests.take(limits::MANIFESTS).collect()
    }
}
