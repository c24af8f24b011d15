//! Makes a ConfigMap or a Secret from literals, files and env files.

use std::collections::BTreeMap;

use bytes::Bytes;
use data_encoding::BASE64;

use super::Behavior;
use crate::error::Result;
use crate::fields::Fields;
use crate::host::Surroundings;
use crate::node::{Node, Scalar, Tag};

const BASE64_LINE: usize = 70;

#[derive(Clone, Default)]
pub(super) struct Options {
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    has_no_hash: bool,
    is_immutable: bool,
}

impl Options {
    pub(super) fn read(fields: &Fields) -> Result<Self> {
        Self::default().under(fields)
    }

    fn under(mut self, fields: &Fields) -> Result<Self> {
        self.labels.extend(fields.pairs("labels")?);
        self.annotations.extend(fields.pairs("annotations")?);
        self.has_no_hash |= fields.flag("disableNameSuffixHash")?;
        self.is_immutable |= fields.flag("immutable")?;
        Ok(self)
    }
}

pub(super) struct Data {
    kind: &'static str,
    name: String,
    namespace: String,
    pub(super) behavior: Behavior,
    literals: Vec<String>,
    files: Vec<String>,
    envs: Vec<String>,
    /// Set for a Secret.
    secret_type: Option<String>,
    options: Options,
}

impl Data {
    pub(super) fn read(fields: &Fields, kind: &'static str, shared: &Options) -> Result<Self> {
        let mut envs = fields.texts("envs")?;
        envs.extend(Some(fields.text("env")?).filter(|it| !it.is_empty()));
        Ok(Self {
            kind,
            name: fields.text("name")?,
            namespace: fields.text("namespace")?,
            behavior: match &*fields.text("behavior")? {
                "merge" => Behavior::Merge,
                "replace" => Behavior::Replace,
                _ => Behavior::Create,
            },
            literals: fields.texts("literals")?,
            files: fields.texts("files")?,
            envs,
            secret_type: (kind == "Secret")
                .then(|| fields.text("type"))
                .transpose()?,
            options: fields.inner("options", |it| shared.clone().under(it))?,
        })
    }

    pub(super) fn name_by_default(&mut self, metadata: &Fields) -> Result<()> {
        for (own, field) in [(&mut self.name, "name"), (&mut self.namespace, "namespace")] {
            if own.is_empty() {
                *own = metadata.text(field)?;
            }
        }
        Ok(())
    }

    pub(super) fn needs_hash(&self) -> bool {
        !self.options.has_no_hash
    }

    pub(super) fn generate(&self, around: &dyn Surroundings) -> Result<Node> {
        if self.name.is_empty() {
            return Err("it needs a `name`".into());
        }
        let (mut text, mut binary) = (Vec::new(), Vec::new());
        for (key, bytes) in self.contents(around)? {
            let key = Scalar::plain(key);
            match str::from_utf8(&bytes) {
                _ if self.secret_type.is_some() => text.push((key, base64(&bytes))),
                Ok(value) => text.push((key, Node::string(value))),
                Err(_) => binary.push((key, base64(&bytes))),
            }
        }
        let mut object = Node::empty_map();
        object.set("apiVersion", Node::string("v1"))?;
        object.set("kind", Node::string(self.kind))?;
        object.set("metadata", self.metadata()?)?;
        if !text.is_empty() || self.secret_type.is_some() {
            object.set("data", Node::map(text))?;
        }
        if !binary.is_empty() {
            object.set("binaryData", Node::map(binary))?;
        }
        if let Some(given) = self.secret_type.as_deref() {
            object.set(
                "type",
                Node::string(if given.is_empty() { "Opaque" } else { given }),
            )?;
        }
        if self.options.is_immutable {
            object.set("immutable", Node::Scalar(Scalar::new("true", Tag::Bool)))?;
        }
        around.budget().write(&object, 0).map(|()| object)
    }

    fn metadata(&self) -> Result<Node> {
        let map = |pairs: &BTreeMap<String, String>| {
            let entries = pairs
                .iter()
                .map(|(key, it)| (Scalar::plain(key.as_str()), Node::string(it.as_str())));
            Node::map(entries.collect())
        };
        let mut metadata = Node::empty_map();
        metadata.set("name", Node::string(self.name.as_str()))?;
        if !self.namespace.is_empty() {
            metadata.set("namespace", Node::string(self.namespace.as_str()))?;
        }
        if !self.options.labels.is_empty() {
            metadata.set("labels", map(&self.options.labels))?;
        }
        metadata.set("annotations", map(&self.options.annotations))?;
        Ok(metadata)
    }

    fn contents(&self, around: &dyn Surroundings) -> Result<BTreeMap<String, Bytes>> {
        let mut all = BTreeMap::new();
        let mut add = |key: &str, value: Bytes| match all.insert(key.to_owned(), value) {
            Some(_) => Err(format!("the key `{key}` is given twice; keep one")),
            None => Ok(()),
        };
        let copy = |text: &str| Bytes::copy_from_slice(text.as_bytes());
        for path in &self.envs {
            let bytes = around.read(path)?;
            let text = str::from_utf8(&bytes).map_err(|_| format!("{path} is not UTF-8"))?;
            for line in text
                .trim_start_matches('\u{feff}')
                .lines()
                .map(str::trim_start)
            {
                let (key, value) = line.split_once('=').unwrap_or((line, ""));
                if !key.is_empty() && !key.starts_with('#') {
                    add(key, copy(value))?;
                }
            }
        }
        for (index, literal) in self.literals.iter().enumerate() {
            let pair = literal.split_once('=').filter(|(key, _)| !key.is_empty());
            let (key, value) =
                pair.ok_or_else(|| format!("literals[{index}] must be KEY=VALUE"))?;
            let unquoted = ['"', '\'']
                .into_iter()
                .find_map(|it| value.strip_prefix(it)?.strip_suffix(it));
            add(key, copy(unquoted.unwrap_or(value)))?;
        }
        for file in &self.files {
            let (key, path) = file
                .split_once('=')
                .unwrap_or((file.rsplit('/').next().unwrap_or(file), file));
            if key.is_empty() || path.is_empty() || path.contains('=') {
                return Err(format!("`{file}` must be PATH or KEY=PATH").into());
            }
            add(key, around.read(path)?)?;
        }
        Ok(all)
    }
}

fn base64(bytes: &[u8]) -> Node {
    let text = BASE64.encode(bytes);
    if text.len() < BASE64_LINE {
        return Node::string(text);
    }
    let lines = text.as_bytes().chunks(BASE64_LINE);
    Node::string(
        lines
            .map(|line| String::from_utf8_lossy(line) + "\n")
            .collect::<String>(),
    )
}
