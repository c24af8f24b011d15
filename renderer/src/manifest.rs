//! Parses rendered documents and plain files into the objects that the applier takes.
//!
//! An object that is missed here would look dropped from the release, and be pruned. So a `List` is
//! expanded into its items, and what cannot be an object is an error.

use serde_json::Value;

use crate::render::{Document, Role};
use crate::{Error, yaml};

/// One Kubernetes object, and the file that it came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    /// The file, such as `web/templates/service.yaml` or `web/crds/tours.yaml`.
    pub source: String,
    /// Always a map, and never a list of objects.
    pub object: Value,
}

impl Manifest {
    /// The objects of a file that is no template. `source` names it in errors.
    pub fn read_all(source: &str, text: &[u8]) -> Result<Vec<Self>, Error> {
        let mut collector = Collector::default();
        collector.add_file(source, text)?;
        Ok(collector.manifests)
    }
}

/// Holds all the files of one chart to one limit.
#[derive(Default)]
pub(crate) struct Collector {
    pub(crate) manifests: Vec<Manifest>,
    usage: yaml::Usage,
}

impl Collector {
    /// For a plain manifest or one of a component's `crds`, in which a repeated key is an error: with
    /// no `---` between two manifests the second would replace the first, which would be pruned.
    /// `label` names the file in that error.
    pub(crate) fn add_plain_file(
        &mut self,
        source: &str,
        label: &str,
        text: &[u8],
    ) -> Result<(), Error> {
        let stream = yaml::manifests(source, text, &mut self.usage)?;
        if let Some((line, path)) = stream.repeated_key {
            return Err(Error::Chart(format!(
                "{label}:{line}: `{path}` is given twice; keep one, or put `---` between two manifests"
            )));
        }
        self.add_all(source, stream.documents)
    }

    /// For a file that Helm would read too, so a repeated key must pass.
    fn add_file(&mut self, source: &str, text: &[u8]) -> Result<(), Error> {
        let stream = yaml::manifests(source, text, &mut self.usage)?;
        self.add_all(source, stream.documents)
    }

    fn add_all(&mut self, source: &str, objects: Vec<Value>) -> Result<(), Error> {
        objects
            .into_iter()
            .try_for_each(|object| self.add(source, object))
    }

    pub(crate) fn add_document(&mut self, document: &Document) -> Result<(), Error> {
        let Document { source, text, role } = document;
        if *role == Role::Crds {
            return self.add_file(source, text);
        }
        // Helm sends each document with this line break, which a block scalar at its end keeps.
        let object = yaml::parse(&[text, &b"\n"[..]].concat(), &mut self.usage);
        let object = object.map_err(|why| Error::Template(why.in_file(source)))?;
        self.add(source, object)
    }

    fn add(&mut self, source: &str, object: Value) -> Result<(), Error> {
        let problem = if object.is_null() {
            return Ok(());
        } else if !object.is_object() {
            "holds a document that is not a map, so it cannot be a manifest"
        } else if needs_decrypting(&object) {
            "is encrypted with SOPS, but only plain manifests and `valuesFiles` are decrypted"
        } else if !is_list(&object) {
            let source = source.to_owned();
            self.manifests.push(Manifest { source, object });
            return Ok(());
        } else if let Some(items) = items_of(object) {
            return { items }.try_for_each(|item| self.add(source, item));
        } else {
            "holds a `List` that has no list of `items`; check their spelling and indentation"
        };
        Err(Error::Chart(format!("{source} {problem}")))
    }
}

/// A SopsSecret is meant to be applied encrypted: its operator decrypts it.
fn needs_decrypting(object: &Value) -> bool {
    object["sops"].get("mac").is_some() && object["kind"] != "SopsSecret"
}

/// A custom kind's name may end in `List` too.
fn is_list(object: &Value) -> bool {
    let has_items = matches!(object.get("items"), Some(Value::Array(_) | Value::Null));
    let kind = object["kind"].as_str().unwrap_or_default();
    kind == "List" || (kind.ends_with("List") && has_items)
}

/// The items of a `ConfigMapList` are ConfigMaps without saying so.
fn items_of(mut list: Value) -> Option<impl Iterator<Item = Value>> {
    let items = match list.get_mut("items")?.take() {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        _ => return None,
    };
    let kind = list["kind"].as_str()?.strip_suffix("List")?.to_owned();
    Some(items.into_iter().map(move |mut item| {
        if item.is_object() && item["kind"].is_null() && !kind.is_empty() {
            item["kind"] = kind.as_str().into();
            item["apiVersion"] = list["apiVersion"].clone();
        }
        item
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn types(text: &str) -> Result<String, String> {
        let manifests = Manifest::read_all("a.yaml", text.as_bytes()).map_err(|e| e.to_string())?;
        let words = manifests
            .iter()
            .flat_map(|manifest| ["apiVersion", "kind"].map(|key| manifest.object[key].as_str()));
        Ok(words.flatten().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn rule_02_a_list_stands_for_its_items_at_any_depth() {
        for (text, expected) in [
            ("{kind: List, items: [{kind: Pod}, null]}", "Pod"),
            (
                "{kind: List, items: [{kind: List, items: [{kind: Pod}]}]}",
                "Pod",
            ),
            ("{apiVersion: v1, kind: PodList, items: [{a: 1}]}", "v1 Pod"),
            (
                "{apiVersion: v1, kind: PodList, items: [{kind: Job}]}",
                "Job",
            ),
            ("{kind: PodList, items: null}", ""),
            ("{kind: AllowList, spec: {}}", "AllowList"),
        ] {
            assert_eq!(types(text).as_deref(), Ok(expected), "{text}");
        }
        // To take these for empty would prune their objects.
        for text in [
            "{kind: List, items: {kind: Pod}}",
            "{kind: List, item: [{kind: Pod}]}",
        ] {
            let error = types(text).expect_err("no list");
            assert!(error.starts_with("a.yaml holds a `List` that"), "{error}");
        }
    }

    #[test]
    fn a_repeated_key_is_refused_in_a_plain_file_of_any_size() {
        let long = format!("a: {}\nb:\n  c: 1\n  c: 2", "x".repeat(1 << 17));
        for (text, expected) in [
            ("a: 1\nb: 2\na: {c: 1, c: 2}", Some("f:3: `a`")),
            (
                "a: 1\r\n---\r\nb: [0, {c: 1,\r\n c: 2}]",
                Some("f:4: `b.1.c`"),
            ),
            ("<<: {a: 1}\na: 2\na: 3", Some("f:3: `a`")),
            ("a: 1\n<<: {a: 2}\na: 3", Some("f:3: `a`")),
            (&long, Some("f:4: `b.c`")),
            ("<<: [{a: 1}, {a: 2}]\n<<: {b: 1}\na: 3\nb: 3", None),
            ("a: {b: 1}\nb: 1\n---\na: 1", None),
        ] {
            let added = Collector::default().add_plain_file("a.yaml", "f", text.as_bytes());
            let error = added.err().map(|error| error.to_string());
            let place = error
                .as_deref()
                .and_then(|it| it.split(" is given twice").next());
            assert_eq!(place, expected, "{text:.60}");
            assert!(Manifest::read_all("a.yaml", text.as_bytes()).is_ok());
        }
    }

    #[test]
    fn a_missing_final_line_break_changes_no_block_scalar() {
        let manifests = Manifest::read_all("crds/a.yaml", b"text: |\n  a").expect("valid");
        assert_eq!(manifests[0].object["text"], "a\n");
    }

    #[test]
    fn only_a_sops_secret_may_be_encrypted() {
        let of = |kind| types(&format!("{{kind: {kind}, sops: {{mac: x}}}}"));
        assert_eq!(of("SopsSecret").as_deref(), Ok("SopsSecret"));
        assert!(of("Secret").expect_err("encrypted").contains("SOPS"));
    }
}
