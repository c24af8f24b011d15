//! Charts behind an OCI image index.

use std::collections::BTreeMap;

use secateur_source::Version::Exact;
use secateur_source::{Archive, Class, Error, Remote};
use serde_json::{Value, json};

use crate::fixtures::web::{Reply, Web};
use crate::fixtures::{Home, NOW, assert_fails, sha256};
use crate::oci::oci_url;

const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// What a registry holds, by digest.
#[derive(Clone, Default)]
struct Stored(BTreeMap<String, String>);

impl Stored {
    /// Gives its descriptor.
    fn add(&mut self, content: impl ToString) -> Value {
        let content = content.to_string();
        let digest = format!("sha256:{}", sha256(content.as_bytes()));
        let descriptor = json!({"digest": digest, "size": content.len()});
        self.0.insert(digest, content);
        descriptor
    }

    fn manifest(&mut self, media_type: &str, content: &str) -> Value {
        let mut layer = self.add(content);
        layer["mediaType"] = media_type.into();
        self.add(json!({"layers": [layer]}))
    }

    fn pull(&self, listed: &[&Value]) -> Result<Archive, Error> {
        let mut stored = self.0.clone();
        stored.insert("1.0.0".into(), json!({"manifests": listed}).to_string());
        let web = Web::plain(move |request| {
            let found = stored.get(request.path.rsplit('/').next().unwrap());
            found.map_or(Reply::status(404), |content| Reply::ok(&**content))
        });
        let remote = Remote::new(oci_url(&web, "/web:1.0.0"));
        Home::new().user().oci_chart(&remote, Exact("1.0.0"), NOW)
    }
}

#[test]
fn a_chart_is_found_among_images_and_in_a_nested_index() {
    let mut stored = Stored::default();
    let chart = stored.manifest(CHART, "chart");
    let image = stored.manifest("image", "image");
    let nested = stored.add(json!({"manifests": [image, chart]}));
    let absent = Stored::default().add("absent");
    let mut marked = chart.clone();
    marked["artifactType"] = "application/vnd.cncf.helm.config.v1+json".into();
    let crowd = [vec![&image; 40], vec![&marked]].concat();
    for listed in [
        &[&chart][..],
        &[&image, &absent, &chart],
        &[&nested],
        &crowd,
    ] {
        assert_eq!(stored.pull(listed).unwrap().bytes, "chart");
    }
    assert_fails(stored.pull(&[&image]), Class::Invalid, "not a Helm chart");
    assert_fails(stored.pull(&[&absent]), Class::NotFound, "404");
    assert_fails(stored.pull(&[&image; 40]), Class::Invalid, "32 manifests");
}

#[test]
fn a_listed_manifest_is_checked_against_its_digest() {
    let mut stored = Stored::default();
    let chart = stored.manifest(CHART, "chart");
    let digest = chart["digest"].as_str().unwrap();
    stored.0.get_mut(digest).unwrap().push(' ');
    assert_fails(
        stored.pull(&[&chart]),
        Class::Invalid,
        "should have sha256:",
    );
}
