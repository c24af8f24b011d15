//! A kept Kustomize build stands in for a new one only while nothing that it read has changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use secateur_engine::{BuildCache, Resolved};
use serde_json::Value;

use crate::folder::{Folder, config_map, manifests};

fn objects(resolved: &Resolved) -> Vec<(String, Value)> {
    let manifests = manifests(&resolved.packages["web"]).into_iter();
    manifests.map(|it| (it.source, it.object)).collect()
}

#[tokio::test]
async fn folder_is_built_again_exactly_when_something_that_it_read_has_changed() {
    let (folder, remote) = (Folder::new(), Folder::new());
    remote.write("far/kustomization.yaml", "resources: [map.yaml]");
    remote.write("far/map.yaml", config_map("far"));
    remote.commit("v1");
    let far = format!("file://{}//far?ref=main", remote.path("").display());
    let overlay = format!(
        "resources: [../base, '{far}']
configMapGenerator: [{{name: settings, envs: [.env]}}]
helmCharts: [{{name: db, releaseName: db}}]"
    );
    folder.write("web/kustomization.yaml", overlay);
    folder.write("web/.env", "COLOUR=red");
    folder.chart("web/charts/db", "db");
    folder.write("base/kustomization.yaml", "resources: [map.yaml]");
    folder.write("base/map.yaml", config_map("base"));
    let request = folder.engine("components: [{name: web, chart: web}]");

    let builds = Arc::new(AtomicUsize::new(0));
    let counted = builds.clone();
    let cache = BuildCache::new(move || _ = counted.fetch_add(1, Ordering::Relaxed));
    let loader = folder.loader().with_builds(cache);
    let edit = |path, text: &str| drop(folder.write(path, text));
    let push = || {
        remote.write("far/map.yaml", config_map("farther"));
        remote.commit("v2");
    };
    let template = "web/charts/db/templates/more.yaml";
    let cases: [(&str, &dyn Fn(), usize); 8] = [
        ("first", &|| {}, 1),
        ("again", &|| {}, 0),
        ("an unread file", &|| edit("base/README.md", "Hello"), 0),
        ("a base", &|| edit("base/map.yaml", &config_map("new")), 1),
        ("an input", &|| edit("web/.env", "COLOUR=blue"), 1),
        ("a new template", &|| edit(template, &config_map("more")), 1),
        ("a remote base", &push, 1),
        ("once more", &|| {}, 0),
    ];
    let mut before = Vec::new();
    for (case, change, expected) in cases {
        change();
        let now = objects(&loader.load(&request).await.unwrap());
        assert_eq!(builds.swap(0, Ordering::Relaxed), expected, "{case}");
        assert_eq!(now, objects(&folder.load(&request).await), "{case}");
        assert_eq!(now != before, expected == 1, "{case}");
        before = now;
    }

    // The last build looked for this file, and did not find it.
    edit("base/kustomization.yml", "resources: []");
    let refusal = loader.load(&request).await.err().unwrap().to_string();
    assert!(refusal.contains("keep one"), "{refusal}");
}
