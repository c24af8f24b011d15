//! Recognises an encrypted file by its contents, reads it into trees, and writes them out again.

mod dotenv;
mod ini;
mod json;
mod yaml;

use std::collections::BTreeMap;

use crate::error::Problem;
use crate::metadata::Metadata;
use crate::tree::{MARK, Node};

const LARGEST_FILE: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Yaml,
    Json,
    Dotenv,
    Ini,
    /// Any other file is stored as JSON, with all of it in `data`.
    Binary,
}

/// Documents that were encrypted together, and so share a data key and a MAC.
pub(crate) struct Sealed {
    pub(crate) format: Format,
    pub(crate) metadata: Metadata,
    /// Without their metadata.
    pub(crate) documents: Vec<Node>,
    pub(crate) original: String,
}

/// A YAML file may have been joined from several, some of them not encrypted.
pub(crate) struct File<'a> {
    pub(crate) sealed: Vec<Sealed>,
    parts: Vec<Part<'a>>,
}

enum Part<'a> {
    AsWritten(&'a str),
    Sealed { group: usize, document: usize },
}

impl<'a> File<'a> {
    /// `None` if nothing in it is encrypted.
    pub(crate) fn read(name: &str, bytes: &'a [u8]) -> Result<Option<Self>, Problem> {
        let text = str::from_utf8(bytes).unwrap_or_default();
        let text = text.trim_start_matches('\u{feff}');
        let Some(format) = Format::of(text) else {
            return Ok(None);
        };
        if text.len() > LARGEST_FILE {
            return Err(Problem::TooLarge("4 MiB"));
        }
        let (mut sealed, mut parts) = (Vec::<Sealed>::new(), Vec::new());
        let mut groups = BTreeMap::new();
        for text in format.split(text) {
            let Some((document, metadata)) = format.sealed_document(text)? else {
                parts.push(Part::AsWritten(text));
                continue;
            };
            let mac = metadata.get("mac").to_owned();
            let group = *groups.entry(mac).or_insert(sealed.len());
            if group == sealed.len() {
                let is_binary = format == Format::Json && is_binary(name, &document);
                sealed.push(Sealed {
                    format: if is_binary { Format::Binary } else { format },
                    metadata,
                    documents: Vec::new(),
                    original: String::new(),
                });
            }
            let Sealed {
                documents,
                original,
                ..
            } = &mut sealed[group];
            parts.push(Part::Sealed {
                group,
                document: documents.len(),
            });
            documents.push(document);
            original.push_str(text);
        }
        Ok((!sealed.is_empty()).then_some(Self { sealed, parts }))
    }

    pub(crate) fn write(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for part in &self.parts {
            match *part {
                Part::AsWritten(text) => out.extend(text.as_bytes()),
                Part::Sealed { group, document } => {
                    let sealed = &self.sealed[group];
                    if let Some(document) = sealed.documents.get(document) {
                        sealed.format.write(document, &mut out);
                    }
                }
            }
        }
        out
    }
}

fn is_binary(name: &str, document: &Node) -> bool {
    let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
    !matches!(&*extension, "json" | "yaml" | "yml")
        && matches!(document.entries(), [(key, Node::Text(_))] if key == "data")
}

impl Format {
    /// Only a line that is not indented counts, since a manifest may carry an encrypted file.
    pub(crate) fn of(text: &str) -> Option<Self> {
        let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
        if !text.contains(MARK) {
            None
        } else if has_line("sops:") {
            Some(Self::Yaml)
        } else if has_line("sops_mac=") {
            Some(Self::Dotenv)
        } else if has_line("[sops]") {
            Some(Self::Ini)
        } else {
            let is_json = text.trim_start().starts_with('{') && text.contains("\"sops\"");
            is_json.then_some(Self::Json)
        }
    }

    /// As `sops --input-type` has it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Dotenv => "dotenv",
            Self::Ini => "ini",
            Self::Binary => "binary",
        }
    }

    fn split(self, text: &str) -> Vec<&str> {
        match self {
            Self::Yaml => yaml::split(text),
            _ => vec![text],
        }
    }

    fn parse(self, text: &str) -> Result<Node, Problem> {
        match self {
            Self::Yaml => yaml::parse(text),
            Self::Json | Self::Binary => json::parse(text),
            Self::Dotenv => dotenv::parse(text),
            Self::Ini => ini::parse(text),
        }
    }

    fn sealed_document(self, text: &str) -> Result<Option<(Node, Metadata)>, Problem> {
        if Self::of(text).is_none() {
            return Ok(None);
        }
        let mut document = self.parse(text)?;
        // A SopsSecret is meant to be applied encrypted: its operator decrypts it.
        if document.get("kind").and_then(Node::as_str) == Some("SopsSecret") {
            return Ok(None);
        }
        let metadata = document.take("sops").as_ref().and_then(Metadata::of);
        Ok(metadata.map(|metadata| (document, metadata)))
    }

    /// Reads what `sops` printed.
    pub(crate) fn plain_documents(self, bytes: Vec<u8>) -> Result<Vec<Node>, Problem> {
        if self == Self::Binary {
            return Ok(vec![Node::Map(vec![(
                "data".to_owned(),
                Node::Text(bytes),
            )])]);
        }
        let text = String::from_utf8(bytes).map_err(|_| Problem::malformed("it is not UTF-8"))?;
        let documents = self.split(&text).into_iter();
        documents.map(|text| self.parse(text)).collect()
    }

    fn write(self, document: &Node, out: &mut Vec<u8>) {
        match self {
            Self::Yaml => yaml::write(document, out),
            Self::Json => json::write(document, out),
            Self::Dotenv => dotenv::write(document, out),
            Self::Ini => ini::write(document, out),
            Self::Binary => match document.get("data") {
                Some(Node::Text(bytes)) => out.extend(bytes),
                other => out.extend(other.and_then(Node::as_str).unwrap_or("").as_bytes()),
            },
        }
    }
}
