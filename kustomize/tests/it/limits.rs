//! What is refused although Kustomize would try it.

use crate::folder::Files;

const POD: &str =
    "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a}]}}";

fn patched(patch: &str) -> String {
    let mut files = Files::default();
    files.put(
        "kustomization.yaml",
        "resources: [a.yaml]\npatches: [{path: p.yaml, target: {}}]",
    );
    files.put("a.yaml", POD);
    files.put("p.yaml", patch);
    files.build().expect_err("it is refused")
}

#[test]
fn bases_that_double_or_nest_without_end_are_refused() {
    for (levels, uses, expected) in [
        (30, 2, "limit of 20000 folders"),
        (70, 1, "limit of 64 levels"),
    ] {
        let mut files = Files::default();
        files.put("kustomization.yaml", "resources: [b0]");
        for level in 0..levels {
            let next = format!("../b{},", level + 1).repeat(uses);
            files.put(
                &format!("b{level}/kustomization.yaml"),
                format!("resources: [{next}]"),
            );
        }
        files.put(&format!("b{levels}/kustomization.yaml"), "resources: []");
        let error = files.build().unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn patch_that_doubles_or_deepens_an_object_is_refused() {
    let copy = |to: String| format!("- {{op: copy, from: /spec, path: {to}}}\n");
    let seed = format!(
        "- {{op: add, path: /spec/a, value: {}}}\n",
        "x".repeat(1 << 16)
    );
    let error = patched(&(seed + &String::from_iter((0..40).map(|n| copy(format!("/spec/k{n}"))))));
    assert!(error.contains("limit of 512 MiB"), "{error}");
    let error = patched(&String::from_iter(
        (0..9).map(|n| copy(format!("/spec{}", "/a".repeat(1 << n)))),
    ));
    assert!(error.contains("limit of 200 levels"), "{error}");
}

#[test]
fn item_without_its_merge_key_is_refused_where_kustomize_empties_the_list() {
    assert_eq!(
        patched(&POD.replace("[{name: a}]", "[{image: a}]")),
        "kustomization.yaml: patches[0]: Pod a: spec: containers: each item needs `name`, by which this list is merged"
    );
}

#[test]
fn chart_that_draws_a_password_is_refused_without_a_seed() {
    let mut files = Files::default();
    files.put("kustomization.yaml", "helmCharts: [{name: web}]");
    files.put(
        "charts/web/Chart.yaml",
        "{apiVersion: v2, name: web, version: 1.0.0}",
    );
    files.put(
        "charts/web/templates/a.yaml",
        "kind: Secret\nmetadata: {name: a}\nkey: {{ randAlpha 9 }}",
    );
    let error = files.build().unwrap_err();
    assert!(
        error.contains("helmCharts[0]: the chart web draws random values"),
        "{error}"
    );
}

/// The limit on work counts comparisons, so this would pass it if each patch looked at each object.
#[test]
fn patches_by_name_do_not_search_all_objects() {
    let (mut files, count) = (Files::default(), 7200);
    let patch = |n| format!("- {{target: {{name: p{n}}}, path: p.yaml}}\n");
    files.put(
        "kustomization.yaml",
        format!(
            "resources: [a.yaml]\npatches:\n{}",
            String::from_iter((0..count).map(patch))
        ),
    );
    files.put(
        "a.yaml",
        String::from_iter(
            (0..count).map(|n| format!("---\n{{kind: Pod, metadata: {{name: p{n}}}}}\n")),
        ),
    );
    files.put("p.yaml", "- {op: add, path: /seen, value: 1}");
    assert_eq!(files.build().unwrap().matches("seen: 1").count(), count);
}
