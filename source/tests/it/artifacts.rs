//! Artifacts and signatures that no well-meaning tool would push, from a stand-in for a registry.
//! The real tools and registry are in the binary's tests.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::Compression;
use flate2::write::GzEncoder;
use rcgen::{KeyPair, SigningKey};
use secateur_source::{Artifacts, Class, CosignKeys, Error, Mode, Remote, Tree};
use serde_json::{Value, json};
use tar::EntryType::{self, Directory, Fifo, Link, Regular, Symlink};

use crate::fixtures::web::{Reply, Web};
use crate::fixtures::{HOUR, Home, NOW, assert_fails, sha256};

struct Registry {
    paths: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
    remote: Remote,
    home: Home,
    _web: Web,
}

impl Registry {
    fn start() -> Self {
        let paths = Arc::<Mutex<BTreeMap<String, Vec<u8>>>>::default();
        let served = paths.clone();
        let web = Web::plain(move |request| {
            let body = served.lock().unwrap().get(&request.path).cloned();
            body.map_or(Reply::status(404), Reply::ok)
        });
        let remote = Remote::new(format!("{}/app", web.url.replace("http", "oci")));
        Self {
            paths,
            remote,
            home: Home::new(),
            _web: web,
        }
    }

    fn put(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.paths
            .lock()
            .unwrap()
            .insert(format!("/v2/app/{path}"), body.into());
    }

    /// Under the tag and its digest, which is given back.
    fn push(&self, tag: &str, media_type: &str, layer: &[u8]) -> String {
        let digest = format!("sha256:{}", sha256(layer));
        self.put(&format!("blobs/{digest}"), layer);
        let layer = json!({"mediaType": media_type, "digest": digest, "size": layer.len()});
        let manifest = json!({"layers": [layer]}).to_string();
        let digest = format!("sha256:{}", sha256(manifest.as_bytes()));
        for name in [tag, &digest] {
            self.put(&format!("manifests/{name}"), manifest.clone());
        }
        digest
    }

    fn artifacts(&self) -> Artifacts {
        self.home.service().artifacts(&self.remote, true, NOW)
    }

    fn files(&self, layer: &[u8]) -> Result<Tree, Error> {
        let digest = self.push(
            "latest",
            "application/vnd.cncf.flux.content.v1.tar+gzip",
            layer,
        );
        self.artifacts().files(&digest, None)
    }
}

/// Each entry has its content, or the target of its link. No name is checked.
fn archive(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (kind, path, text) in entries {
        let mut header = tar::Header::new_gnu();
        let fields = header.as_old_mut();
        fields.name[..path.len()].copy_from_slice(path.as_bytes());
        let (content, target) = if *kind == Regular {
            (*text, "")
        } else {
            ("", *text)
        };
        fields.linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn an_artifact_is_unpacked_whole_and_within_bounds_or_not_at_all() {
    let registry = Registry::start();
    let good = archive(&[
        (Directory, ".", ""),
        (Regular, "./a/b/file", "text"),
        (Link, "a/hard", "a/b/file"),
        (Symlink, "a/soft", "b/file"),
        (Symlink, "up", "../x"),
        (Symlink, "absolute", "/x"),
    ]);
    let tree = registry.files(&gzip(&good)).unwrap();
    let files = tree.files("a").unwrap();
    assert_eq!(Vec::from_iter(files.keys()), ["b/file", "hard", "soft"]);
    assert!(files.values().all(|it| it == "text"));
    for path in ["up", "absolute", ".."] {
        assert_fails(tree.read(path), Class::Invalid, "leads outside");
    }
    let packed = gzip(&good);
    let layer = |kind: &str, bytes: &[u8]| json!({"mediaType": kind, "digest": format!("sha256:{}", sha256(bytes)), "size": bytes.len()});
    let layers = [
        layer("provenance.v1.prov", b""),
        layer("content.v1.tar+gzip", &packed),
    ];
    registry.put("manifests/chart", json!({"layers": layers}).to_string());
    let artifacts = registry.artifacts();
    let chart = artifacts.files(&artifacts.tagged("chart").unwrap(), None);
    assert_eq!(chart.unwrap().files("a").unwrap(), files);
    // Members of a gzip stream may be repeated, which makes a large one cheap to build.
    let padded = [packed.clone(), gzip(&vec![0; 1 << 20]).repeat(129)].concat();
    for (layer, fault) in [
        (archive(&[(Regular, "../file", "")]), "leads outside"),
        (archive(&[(Regular, "/file", "")]), "leads outside"),
        (
            archive(&[(Symlink, "a", "b"), (Regular, "a/file", "")]),
            "in the way",
        ),
        (
            archive(&[(Regular, "a/file", ""), (Regular, "a", "")]),
            "in the way",
        ),
        (archive(&[(Link, "a", "absent")]), "hard link"),
        (archive(&[(Fifo, "a", "")]), "not a file"),
        (good[..1026].to_vec(), "cut short"),
        (packed[..packed.len() - 4].to_vec(), "no whole tar"),
        (b"kind: ConfigMap\n".repeat(100), "no whole tar"),
        (padded, "larger than the limit of 128 MiB"),
    ] {
        assert_fails(registry.files(&layer), Class::Invalid, fault);
    }
}

#[test]
fn a_signature_counts_only_for_its_digest_its_purpose_and_a_key_that_is_still_listed() {
    let registry = Registry::start();
    let [key, other] = [(); 2].map(|()| KeyPair::generate().unwrap());
    let [keys, others] = [&key, &other].map(|it| {
        CosignKeys::from_secret("", [("a.pub".to_owned(), it.public_key_pem().into())]).unwrap()
    });
    let digest = registry.push("latest", "any", b"content");
    let attach = |subject: &str, predicate: &str| {
        let subject = json!([{"digest": {"sha256": &subject[7..]}}]);
        let payload = json!({"subject": subject, "predicateType": predicate}).to_string();
        let signed = format!(
            "DSSEv1 28 application/vnd.in-toto+json {} {payload}",
            payload.len()
        );
        let signature = BASE64_STANDARD.encode(key.sign(signed.as_bytes()).unwrap());
        let envelope =
            json!({"payload": BASE64_STANDARD.encode(payload), "signatures": [{"sig": signature}]});
        let bundle = json!({"dsseEnvelope": envelope}).to_string();
        let listed = registry.push(
            "unused",
            "application/vnd.dev.sigstore.bundle.v0.3+json",
            bundle.as_bytes(),
        );
        let absent = format!("sha256:{}", "0".repeat(64));
        let index: Value = json!({"manifests": [{"digest": absent}, {"digest": listed}]});
        registry.put(&format!("referrers/{digest}"), index.to_string());
        registry.artifacts().verify(&digest, &keys)
    };
    let signature = "https://sigstore.dev/cosign/sign/v1";
    let another = registry.push("another", "any", b"other content");
    assert_fails(
        attach(&another, signature),
        Class::Invalid,
        "no cosign signature",
    );
    attach(&digest, signature).unwrap();
    let cached = registry
        .home
        .service()
        .artifacts(&registry.remote, true, HOUR);
    assert_fails(
        cached.verify(&digest, &others),
        Class::Invalid,
        "none of the Secret's keys",
    );
    assert_fails(
        attach(&digest, "https://spdx.dev/Document"),
        Class::Invalid,
        "no cosign signature",
    );
    assert_fails(
        cached.verify(&digest, &keys),
        Class::Invalid,
        "no cosign signature",
    );

    let private = [("cosign.pub".to_owned(), key.serialize_pem().into())];
    let refused = CosignKeys::from_secret("Secret a/b", private).map(drop);
    assert_fails(
        refused,
        Class::Invalid,
        "key `cosign.pub` of Secret a/b is no",
    );
}

#[test]
fn a_push_is_noticed_through_a_mirror() {
    let (registry, url) = (Registry::start(), "oci://127.0.0.1:1/app");
    let mut options = registry.home.options(Mode::Service);
    options.mirrors = vec![format!("{url}={}", registry.remote.url).parse().unwrap()];
    let host = registry.remote.url.split('/').nth(2).unwrap();
    options
        .environment
        .insert("SECATEUR_PLAIN_HTTP".to_owned(), host.to_owned());
    let fetcher = secateur_source::Fetcher::new(options);
    let latest = || {
        fetcher
            .artifacts(&Remote::new(url), false, HOUR)
            .tagged("latest")
            .unwrap()
    };
    let first = registry.push("latest", "any", b"first");
    assert_eq!(latest(), first);
    let second = registry.push("latest", "any", b"second");
    assert_eq!(latest(), first);
    fetcher.invalidate(url);
    assert_eq!(latest(), second);
}
