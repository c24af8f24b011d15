//! What a build knows of kinds: which lists merge by key, and which kinds have no namespace.
//!
//! It is Kubernetes' own, from schema.txt, unless a kustomization's `openapi` gives another.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use serde_json::Value;

use crate::node::Node;

#[derive(Default)]
pub(crate) struct Schema {
    /// The fields of each type. `*` stands for any field that is not listed.
    types: Vec<HashMap<String, Field>>,
    /// By `apiVersion` and kind.
    kinds: HashMap<String, HashMap<String, Kind>>,
}

#[derive(Default)]
struct Kind {
    of_type: Option<usize>,
    is_namespaced: Option<bool>,
}

#[derive(Default)]
pub(crate) struct Field {
    /// For a list, that of its items.
    pub(crate) of_type: Option<usize>,
    /// Set for a list that merges. It is empty for a list of scalars.
    pub(crate) keys: Option<Vec<String>>,
}

static BUILT_IN: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let (mut schema, mut names) = (Schema::default(), HashMap::<&str, usize>::default());
    for line in include_str!("schema.txt").lines() {
        let mut words = line.split(' ');
        match words.next().unwrap_or_default() {
            "#" => {}
            "=" => {
                for version in words.next().unwrap_or_default().split(',') {
                    for word in words.clone() {
                        let name = word.trim_start_matches('!');
                        *schema.kind_mut(version, name) = Kind {
                            of_type: names.get(name).or(names.get("Object")).copied(),
                            is_namespaced: Some(name == word),
                        };
                    }
                }
            }
            name => {
                schema
                    .types
                    .push(words.map(|word| listed_field(word, &names)).collect());
                names.insert(name, schema.types.len() - 1);
            }
        }
    }
    Arc::new(schema)
});

fn listed_field(word: &str, types: &HashMap<&str, usize>) -> (String, Field) {
    let (name, of_type) = word.split_once(':').unwrap_or((word, ""));
    let list = name.strip_suffix(']').and_then(|it| it.split_once('['));
    let field = Field {
        of_type: types.get(of_type).copied(),
        keys: list.map(|(_, keys)| keys.split_terminator(',').map(str::to_owned).collect()),
    };
    (list.map_or(name, |(name, _)| name).to_owned(), field)
}

impl Schema {
    pub(crate) fn built_in() -> Arc<Self> {
        Arc::clone(&BUILT_IN)
    }

    /// From an OpenAPI 2 document. As in Kustomize, it has no merge keys but those that it gives.
    pub(crate) fn of_openapi(document: &Value) -> Self {
        let mut schema = Self::default();
        let definitions = || document["definitions"].as_object().into_iter().flatten();
        let names: HashMap<&str, usize> = definitions().map(|it| it.0.as_str()).zip(0..).collect();
        schema.types.resize_with(names.len(), HashMap::default);
        for (at, (_, definition)) in definitions().enumerate() {
            schema.types[at] = schema.fields_of(definition, &names);
            let kinds = definition["x-kubernetes-group-version-kind"].as_array();
            for kind in kinds.into_iter().flatten() {
                schema.marked_kind(kind).of_type = Some(at);
            }
        }
        for (path, operations) in document["paths"].as_object().into_iter().flatten() {
            if let Some(kind) = operations["get"].get("x-kubernetes-group-version-kind") {
                let is_namespaced = schema.marked_kind(kind).is_namespaced.get_or_insert(false);
                *is_namespaced |= path.contains("namespaces/{namespace}");
            }
        }
        schema
    }

    fn fields_of(
        &mut self,
        definition: &Value,
        names: &HashMap<&str, usize>,
    ) -> HashMap<String, Field> {
        let named = definition["properties"].as_object().into_iter().flatten();
        let others = definition.get("additionalProperties").map(|it| ("*", it));
        let all = named.map(|(name, it)| (name.as_str(), it)).chain(others);
        all.map(|(name, it)| (name.to_owned(), self.field_of(it, names)))
            .collect()
    }

    fn field_of(&mut self, property: &Value, names: &HashMap<&str, usize>) -> Field {
        let inner = property.get("items").unwrap_or(property);
        let of_type = match inner["$ref"].as_str() {
            Some(name) => names
                .get(name.trim_start_matches("#/definitions/"))
                .copied(),
            None => {
                let fields = self.fields_of(inner, names);
                (!fields.is_empty()).then(|| {
                    self.types.push(fields);
                    self.types.len() - 1
                })
            }
        };
        let strategy = property["x-kubernetes-patch-strategy"]
            .as_str()
            .unwrap_or_default();
        let keys = strategy.split(',').any(|it| it == "merge").then(|| {
            let one = std::slice::from_ref(&property["x-kubernetes-patch-merge-key"]);
            let keys = property["x-kubernetes-list-map-keys"]
                .as_array()
                .map_or(one, |keys| keys);
            keys.iter()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect()
        });
        Field { of_type, keys }
    }

    fn marked_kind(&mut self, mark: &Value) -> &mut Kind {
        let [group, version, kind] =
            ["group", "version", "kind"].map(|it| mark[it].as_str().unwrap_or_default());
        self.kind_mut(format!("{group}/{version}").trim_start_matches('/'), kind)
    }

    fn kind_mut(&mut self, api_version: &str, kind: &str) -> &mut Kind {
        let kinds = self.kinds.entry(api_version.to_owned()).or_default();
        kinds.entry(kind.to_owned()).or_default()
    }

    fn kind(&self, object: &Node) -> Option<&Kind> {
        self.kinds
            .get(object.text("apiVersion"))?
            .get(object.text("kind"))
    }

    /// The type of a map that states its `apiVersion` and kind.
    pub(crate) fn type_of(&self, object: &Node) -> Option<usize> {
        self.kind(object)?.of_type
    }

    pub(crate) fn field(&self, of_type: Option<usize>, name: &str) -> Option<&Field> {
        let fields = self.types.get(of_type?)?;
        fields.get(name).or_else(|| fields.get("*"))
    }

    /// A kind that is not known counts as having a namespace.
    pub(crate) fn is_cluster_scoped(&self, object: &Node) -> bool {
        let kind = BUILT_IN.kind(object).or_else(|| self.kind(object));
        kind.is_some_and(|kind| kind.is_namespaced == Some(false))
    }
}
