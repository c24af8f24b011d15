use secateur_engine::Request;

use crate::folder::{Folder, HEAD, assert_says, names};

/// `v1` renders `one` in component `old`; `v2` and `v3` render `two` in `web`.
fn repository() -> (Folder, Request) {
    let folder = Folder::new();
    folder.chart("web", "one");
    folder.engine("components: [{name: old, chart: web}]");
    folder.commit("v1");
    folder.chart("web", "two");
    let request = folder.engine("components: [{name: web, chart: web}]");
    folder.commit("v2");
    folder.write("README.md", "No chart changes.");
    folder.commit("v3");
    (folder, request)
}

#[tokio::test]
async fn earlier_revision_reads_the_engine_file_of_that_time() {
    let (folder, request) = repository();
    folder.chart("web", "uncommitted");
    let now = folder.load(&request).await;
    assert_eq!(
        (now.revision.as_str(), names(&now.packages["web"])),
        ("local", vec!["uncommitted".into()])
    );
    let then = folder.load(&request.earlier("v1")).await;
    assert_eq!(
        (then.revision.len(), names(&then.packages["old"])),
        (40, vec!["one".into()])
    );
    assert_says(
        &folder.refusal(&request.earlier("v9")).await,
        &["no branch, tag or commit `v9`"],
    );
}

#[tokio::test]
async fn source_override_keeps_the_engine_and_replaces_its_files() {
    let (repository, _) = repository();
    let folder = Folder::new();
    let mut request = folder.engine(
        "source: {git: {url: 'https://example.invalid/a', semver: '<2'}}\ncomponents: [{name: web, chart: web}]",
    );
    for (source, revision, expected) in [
        ("", None, "two"),
        ("", Some("v1"), "one"),
        (".git", Some("v2"), "two"),
    ] {
        request.source = Some(repository.path(source));
        request.revision = revision.map(str::to_owned);
        assert_eq!(
            names(&folder.load(&request).await.packages["web"]),
            [expected]
        );
    }
}

#[tokio::test]
async fn git_source_follows_its_range_unless_a_revision_is_given() {
    let (repository, _) = repository();
    let folder = Folder::new();
    let url = format!("file://{}", repository.path("").display());
    let mut request = folder.engine(&format!(
        "source: {{git: {{url: '{url}', semver: '<2'}}}}\ncomponents: [{{name: web, chart: web}}]"
    ));
    assert_eq!(names(&folder.load(&request).await.packages["web"]), ["one"]);
    request.revision = Some("v2".into());
    assert_eq!(names(&folder.load(&request).await.packages["web"]), ["two"]);
}

#[tokio::test]
async fn history_gives_each_change_once_and_names_broken_commits() {
    let (folder, request) = repository();
    folder.write("engine.yaml", format!("{HEAD}spec: {{oops: 1}}"));
    folder.commit("broken");
    folder.engine("components: [{name: web, chart: web}]");
    folder.commit("mended");
    let mut history = folder
        .loader()
        .history(&request, &["v1".into(), "v2".into()]);
    let mut seen = Vec::new();
    while let Some(release) = history.next().await.unwrap() {
        let objects: Vec<String> = release.packages.values().flat_map(names).collect();
        seen.push(format!(
            "{} {objects:?} {}",
            release.commit.subject,
            release.failures.len()
        ));
    }
    assert_eq!(seen, [r#"v1 ["one"] 0"#, r#"v2 ["two"] 0"#, "broken [] 1"]);
    assert!(
        folder
            .loader()
            .history(&request, &["v9".into()])
            .next()
            .await
            .is_err()
    );
}

#[tokio::test]
async fn history_has_a_commit_that_changes_only_a_dependency_in_another_folder() {
    let folder = Folder::new();
    let dependency = "{name: base, version: 1.0.0, repository: 'file://../base'}";
    let about = format!("{{name: web, version: 1.0.0, dependencies: [{dependency}]}}");
    folder.write("web/Chart.yaml", about);
    let request = folder.engine("components: [{name: web, chart: web}]");
    for (tag, object) in [("v1", "one"), ("v2", "two"), ("v3", "two")] {
        folder.chart("base", object);
        folder.commit(tag);
    }
    let mut history = folder.loader().history(&request, &["v1".into()]);
    let mut seen = Vec::new();
    while let Some(release) = history.next().await.unwrap() {
        seen.extend(release.packages.values().flat_map(names));
    }
    assert_eq!(seen, ["one", "two"]);
}
