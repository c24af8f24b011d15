//! Small Engines that multiply what they name, against the limits of docs/limits.md.

use crate::folder::{Folder, assert_says};

/// 11 KiB of text, and over 1 MiB of memory.
fn heavy() -> String {
    format!("{{list: [{}]}}", "{a: 1},".repeat(1500))
}

fn components(count: usize, fields: &str) -> String {
    let lines = (0..count).map(|n| format!("\n- {{name: c{n}, chart: web, {fields}}}"));
    format!("components:{}", lines.collect::<String>())
}

#[tokio::test]
async fn copies_of_values_and_crds_are_refused_past_the_limit() {
    let folder = Folder::new();
    folder.chart("web", "web");
    let text = format!("{{a: {}}}", "x".repeat(1 << 20));
    folder.write("crds/a.yaml", &text);
    folder.write("heavy.yaml", heavy());
    let repeated = vec!["heavy.yaml"; 300].join(", ");
    for spec in [
        format!("values: {}\n{}", heavy(), components(300, "")),
        format!("values: {text}\n{}", components(300, "")),
        format!("valuesFiles: [{repeated}]"),
        components(300, "valuesFiles: [heavy.yaml]"),
        components(300, "crds: [crds]"),
        components(300, "crds: [crds/a.yaml]"),
    ] {
        let said = folder.refusal(&folder.engine(&spec)).await;
        assert!(said.starts_with("the charts and values"), "{said}");
        assert_says(&said, &["limit of 256 MiB"]);
    }
    let within = format!("values: {text}\n{}", components(200, ""));
    let resolved = folder.load(&folder.engine(&within)).await;
    assert_eq!(resolved.packages.len(), 200);
}

#[tokio::test]
async fn chart_counts_once_however_many_components_name_it() {
    let folder = Folder::new();
    folder.chart("web", "web");
    folder.write("web/large.txt", "x".repeat(1 << 20));
    let resolved = folder.load(&folder.engine(&components(300, ""))).await;
    assert_eq!(resolved.packages.len(), 300);

    let spelled = |n| format!("\n- {{name: c{n}, chart: {}web}}", "./".repeat(n));
    let apart = format!("components:{}", (0..300).map(spelled).collect::<String>());
    let said = folder.refusal(&folder.engine(&apart)).await;
    assert_says(&said, &["limit of 256 MiB"]);
}

#[tokio::test]
async fn first_failure_by_name_is_reported() {
    let folder = Folder::new();
    let broken = (0..50)
        .rev()
        .map(|n| format!("\n- {{name: c{n}, chart: absent{n}}}"));
    let spec = format!("components:{}", broken.collect::<String>());
    let said = folder.refusal(&folder.engine(&spec)).await;
    assert_says(&said, &["component `c0`"]);
}

#[tokio::test]
async fn too_many_components_are_refused_but_can_be_deleted() {
    let folder = Folder::new();
    let request = folder.engine(&components(5001, ""));
    assert_says(&folder.refusal(&request).await, &["limit of 5000"]);
    assert!(folder.loader().engine_to_delete(&request).await.is_ok());
}
