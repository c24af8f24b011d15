//! The `sops` section of a file: its MAC, and its data key as encrypted for each recipient.
//!
//! It is kept in the flat form that dotenv and INI files have, such as `age__list_0__map_enc`.

use std::collections::BTreeMap;

use crate::tree::Node;

/// Longer names are not SOPS's, and copying them for each value below could take much memory.
const LONGEST_NAME: usize = 256;

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone)]
pub(crate) struct Metadata(BTreeMap<String, String>);

impl Metadata {
    /// `None` if this is something else that is named `sops`.
    pub(crate) fn of(section: &Node) -> Option<Self> {
        let mut metadata = Self(BTreeMap::new());
        for (key, value) in section.entries() {
            metadata.add(key.clone(), value);
        }
        metadata.0.contains_key("mac").then_some(metadata)
    }

    fn add(&mut self, name: String, node: &Node) {
        match node {
            _ if name.len() > LONGEST_NAME => {}
            Node::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.add(format!("{name}__list_{index}"), item);
                }
            }
            Node::Map(entries) => {
                for (key, value) in entries {
                    self.add(format!("{name}__map_{key}"), value);
                }
            }
            _ => _ = self.0.insert(name, node.as_str().unwrap_or("").to_owned()),
        }
    }

    pub(crate) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// Each recipient that is one of age's own keys, with the data key as encrypted for it.
    pub(crate) fn age_recipients(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, encrypted)| {
            let index = name.strip_prefix("age__list_")?.strip_suffix("__map_enc")?;
            let recipient = self
                .get(&format!("age__list_{index}__map_recipient"))
                .trim();
            // A plugin's recipient has its name before the last `1`, and an SSH key has no `age`.
            let is_native = matches!(recipient.rsplit_once('1')?.0, "age" | "age1pq");
            is_native.then_some((recipient, encrypted.as_str()))
        })
    }

    /// Whether it has some other recipient too: PGP, a key service, an SSH key or a key group.
    pub(crate) fn needs_sops(&self) -> bool {
        let all = self.0.keys().filter(|name| name.ends_with("__map_enc"));
        all.count() > self.age_recipients().count()
    }
}
