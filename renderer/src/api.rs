#![expect(unused_variables, reason = "the bodies are being written")]
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

pub type Files = BTreeMap<String, bytes::Bytes>;
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0}")]
    Chart(String),
    #[error("{message}")]
    Lookup {
        message: String,
        source: Box<dyn std::error::Error + Send + Sync>,
    },
}
fn unwritten<T>() -> Result<T, Error> {
    Err(Error::Chart("rendering is not written yet".into()))
}
#[derive(Clone, Debug)]
pub struct Chart;
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependency {
    pub name: String,
    pub version: String,
    pub repository: String,
}
impl Chart {
    pub fn load(path: &Path) -> Result<Self, Error> {
        unwritten()
    }
    pub fn from_files(label: &str, files: Files) -> Result<Self, Error> {
        unwritten()
    }
    pub fn from_archive(label: &str, archive: &[u8]) -> Result<Self, Error> {
        unwritten()
    }
    pub fn missing_dependencies(&self) -> Vec<Dependency> {
        Vec::new()
    }
    pub fn with_dependency(self, dependency: Self) -> Self {
        self
    }
    pub fn templates_only(self) -> Self {
        self
    }
}
#[derive(Clone, Debug)]
pub struct Package {
    pub chart: Chart,
    pub values: serde_json::Map<String, Value>,
    pub crds: Files,
    pub secrets: Vec<String>,
}
impl Package {
    pub fn digest(&self, release_name: &str, namespace: &str) -> [u8; 32] {
        [0; 32]
    }
    pub fn render(&self, context: &Context) -> Result<Rendered, Error> {
        unwritten()
    }
}
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub release_name: &'a str,
    pub namespace: &'a str,
    pub revision: u32,
    pub is_upgrade: bool,
    pub capabilities: &'a Capabilities,
    pub lookup: Option<&'a dyn Lookup>,
    pub now: SystemTime,
    pub seed: [u8; 32],
}
#[derive(Clone, Debug, Default)]
pub struct Capabilities {}
impl Capabilities {
    pub fn new(git_version: &str, api_versions: impl IntoIterator<Item = String>) -> Self {
        Self {}
    }
}
pub trait Lookup: Sync {
    fn lookup(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, Box<dyn std::error::Error + Send + Sync>>;
}
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rendered {
    pub manifests: Vec<Manifest>,
    pub notes: Option<String>,
    pub used_seed: bool,
    pub used_lookup: bool,
}
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub source: String,
    pub object: Value,
}
pub mod yaml {
    pub fn documents(label: &str, bytes: &[u8]) -> Result<Vec<serde_json::Value>, super::Error> {
        super::unwritten()
    }
}
