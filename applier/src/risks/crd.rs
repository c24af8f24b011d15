//! Finds what a new CRD takes from the objects and the clients of the old one.

use serde_json::Value;

use super::{counted, items, listed, quoted, text, texts};

/// One line for each version that goes, and for each way in which a schema narrows. `objects` is
/// how many the cluster has of this kind, if that is known.
pub(crate) fn of_update(before: &Value, after: &Value, objects: Option<usize>) -> Vec<String> {
    let mut lines = Vec::new();
    let stored = stored_versions(before);
    for old in versions(before) {
        let name = text(&old["name"]);
        let new = versions(after).find(|new| new["name"] == name);
        let was_served = old["served"] == true;
        match new.filter(|new| new["served"] == true) {
            Some(new) if was_served => lines.extend(of_schemas(name, old, new)),
            Some(_) => {}
            None if new.is_none() && stored.contains(&name) => {
                let fate = if was_served {
                    "is no longer served"
                } else {
                    "is dropped"
                };
                let contents = match (objects, stored.len()) {
                    (Some(1), 1) => "1 object is stored in it".to_owned(),
                    (Some(count @ 2..), 1) => format!("{count} objects are stored in it"),
                    (Some(count @ 1..), _) => format!(
                        "up to {} may be stored in it",
                        counted(count as u64, "object")
                    ),
                    (Some(0), _) => "it is a stored version, though there is no object".to_owned(),
                    (None, _) => "it is a stored version".to_owned(),
                };
                lines.push(format!(
                    "{name} {fate}, and {contents}; migrate first, and take it out of `status.storedVersions`"
                ));
            }
            None if was_served => lines.push(format!(
                "{name} is no longer served; move the manifests and clients that use it"
            )),
            None => {}
        }
    }
    lines
}

/// Whether the line for this change could say how many objects there are.
pub(crate) fn drops_a_stored_version(before: &Value, after: &Value) -> bool {
    let mut stored = stored_versions(before).into_iter();
    stored.any(|name| versions(after).all(|new| new["name"] != name))
}

fn versions(crd: &Value) -> impl Iterator<Item = &Value> {
    items(&crd["spec"]["versions"])
}

/// A live CRD lists them. Of a manifest only the present one is known.
fn stored_versions(crd: &Value) -> Vec<&str> {
    let listed = Vec::from_iter(texts(&crd["status"]["storedVersions"]));
    if !listed.is_empty() {
        return listed;
    }
    let storage = versions(crd).filter(|it| it["storage"] == true);
    storage.map(|it| text(&it["name"])).collect()
}

/// The paths of the fields in which a schema accepts less than it did.
#[derive(Default)]
struct Narrowing {
    lost: Vec<String>,
    required: Vec<String>,
    retyped: Vec<String>,
}

fn of_schemas(version: &str, old: &Value, new: &Value) -> Vec<String> {
    let mut found = Narrowing::default();
    let [old, new] = [old, new].map(|it| &it["schema"]["openAPIV3Schema"]);
    found.walk(&mut String::new(), old, new);
    let lines = [
        ("loses", found.lost, "what objects have there is dropped"),
        (
            "now requires",
            found.required,
            "a manifest without that is refused",
        ),
        (
            "changes the type of",
            found.retyped,
            "a manifest with the old type is refused",
        ),
    ];
    let line = |(verb, mut paths, effect): (_, Vec<String>, _)| {
        // The shallowest fields of the spec are the ones that people write.
        paths.sort_by_key(|path| (path.starts_with("status"), path.matches('.').count()));
        let paths = listed(paths.iter().map(quoted))?;
        Some(format!("{version} {verb} {paths}; {effect}"))
    };
    lines.into_iter().filter_map(line).collect()
}

impl Narrowing {
    /// `path` is a buffer that is left as it was found, since a schema can have 100,000 fields.
    fn walk(&mut self, path: &mut String, old: &Value, new: &Value) {
        if !(old.is_object() && new.is_object()) {
            return;
        }
        let named = |path: &str, key: &str| format!("{path}.{key}")[1..].to_owned();
        if let Some(types) = old["type"].as_str().zip(new["type"].as_str())
            && types.0 != types.1
            && types != ("integer", "number")
        {
            return self.retyped.push(path.trim_start_matches('.').to_owned());
        }
        // A status is written by the controller that comes with the CRD, and by no manifest.
        let is_status = path.split(['.', '[']).nth(1) == Some("status");
        for key in texts(&new["required"]).filter(|_| !is_status) {
            if texts(&old["required"]).all(|it| it != key)
                && new["properties"][key]["default"].is_null()
            {
                self.required.push(named(path, key));
            }
        }
        let takes_any = new["x-kubernetes-preserve-unknown-fields"] == true
            || new["additionalProperties"].is_object()
            || new["additionalProperties"] == true;
        let length = path.len();
        for (key, old) in old["properties"].as_object().into_iter().flatten() {
            // The server keeps these whatever the schema says.
            let is_standard = length == 0 && matches!(&**key, "apiVersion" | "kind" | "metadata");
            match new["properties"].get(key) {
                Some(new) => {
                    path.extend([".", key]);
                    self.walk(path, old, new);
                    path.truncate(length);
                }
                None if takes_any || is_standard => {}
                None => self.lost.push(named(path, key)),
            }
        }
        for (key, step) in [("items", "[*]"), ("additionalProperties", ".*")] {
            if let Some((old, new)) = old.get(key).zip(new.get(key)) {
                path.push_str(step);
                self.walk(path, old, new);
                path.truncate(length);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::yaml;
    use super::*;

    fn first_clauses(lines: Vec<String>) -> String {
        Vec::from_iter(lines.iter().filter_map(|it| it.split(';').next())).join(" | ")
    }

    #[test]
    fn a_version_that_goes_is_named_with_what_it_stores() {
        let (v1, v2) = (
            "{name: v1, served: true, storage: true}",
            "{name: v2, served: true}",
        );
        for (after, stored, objects, expected) in [
            (
                format!("{v1}, {v2}, {{name: v3, served: true}}"),
                "",
                None,
                "",
            ),
            (v1.to_owned(), "", None, "v2 is no longer served"),
            (
                format!("{v2}, {{name: v1, served: false}}"),
                "",
                None,
                "v1 is no longer served",
            ),
            (
                v2.to_owned(),
                "",
                None,
                "v1 is no longer served, and it is a stored version",
            ),
            (
                v2.to_owned(),
                "v1",
                Some(14),
                "v1 is no longer served, and 14 objects are stored in it",
            ),
            (
                v1.to_owned(),
                "v1, v2",
                Some(2),
                "v2 is no longer served, and up to 2 objects may be stored in it",
            ),
        ] {
            let before = yaml(&format!(
                "{{spec: {{versions: [{v1}, {v2}]}}, status: {{storedVersions: [{stored}]}}}}"
            ));
            let after = yaml(&format!("spec: {{versions: [{after}]}}"));
            assert_eq!(first_clauses(of_update(&before, &after, objects)), expected);
        }
    }

    #[test]
    fn what_a_status_requires_concerns_no_manifest() {
        let [old, new] = ["", "required: [phase]"].map(|status| {
            yaml(&format!(
                "schema: {{openAPIV3Schema: {{properties: {{status: {{{status}}}}}}}}}"
            ))
        });
        assert!(of_schemas("v1", &old, &new).is_empty());
    }

    #[test]
    fn a_schema_narrows_only_for_objects_that_it_once_took() {
        let size = "properties: {size: {type: integer}}";
        for (before, after, expected) in [
            (size, "properties: {}", "v1 loses `spec.size`"),
            (size, "x-kubernetes-preserve-unknown-fields: true", ""),
            (
                "items: {properties: {a: {}}}",
                "items: {}",
                "v1 loses `spec[*].a`",
            ),
            (
                size,
                "required: [size], properties: {size: {}}",
                "v1 now requires `spec.size`",
            ),
            (
                size,
                "required: [size], properties: {size: {default: 1}}",
                "",
            ),
            (size, "properties: {size: {}, disk: {required: [name]}}", ""),
            (
                size,
                "properties: {size: {type: string}}",
                "v1 changes the type of `spec.size`",
            ),
            (
                size,
                "properties: {size: {type: number, description: more}}",
                "",
            ),
        ] {
            let [old, new] = [before, after].map(|spec| {
                yaml(&format!(
                    "schema: {{openAPIV3Schema: {{properties: {{spec: {{{spec}}}}}}}}}"
                ))
            });
            assert_eq!(
                first_clauses(of_schemas("v1", &old, &new)),
                expected,
                "{after}"
            );
        }
    }
}
