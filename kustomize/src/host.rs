//! What a build asks of the world: files, repositories and charts.

use bytes::Bytes;
use secateur_renderer::Chart;

use crate::budget::Budget;
use crate::error::{Cause, Result};
use crate::node::Node;

/// What a path leads to, after symbolic links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    File,
    Folder,
    Absent,
}

/// Reads and fetches for a build. Every `path` is relative to a folder, and may hold `..`. It is the
/// host that refuses one which leaves the source.
pub trait Host {
    type Folder;

    /// How to name a path in a message.
    fn label(&self, folder: &Self::Folder, path: &str) -> String;

    /// A name with `/` between folders and no `..`, so that what is inside a folder starts with it.
    fn real_path(&self, folder: &Self::Folder, path: &str) -> Result<String, Cause>;

    fn entry(&self, folder: &Self::Folder, path: &str) -> Result<Entry, Cause>;

    fn enter(&self, folder: &Self::Folder, path: &str) -> Result<Self::Folder, Cause>;

    /// Every file of a folder that a kustomization reads comes through here, so this is the place
    /// to decrypt one.
    fn read(&self, folder: &Self::Folder, path: &str) -> Result<Bytes, Cause>;

    /// The file at an HTTP address.
    fn download(&self, url: &str) -> Result<Bytes, Cause>;

    /// The top of a git repository, by default at its default branch.
    fn repository(&self, url: &str, revision: Option<&str>) -> Result<Self::Folder, Cause>;

    fn local_chart(&self, folder: &Self::Folder, path: &str) -> Result<Chart, Cause>;

    /// `version` may be a range, or empty for the latest.
    fn remote_chart(&self, repository: &str, name: &str, version: &str) -> Result<Chart, Cause>;
}

/// The host as one kustomization's generators and transformers see it.
pub(crate) trait Surroundings {
    fn read(&self, path: &str) -> Result<Bytes>;

    /// The objects in a text, with lists taken apart.
    fn objects(&self, label: &str, text: &Bytes) -> Result<Vec<Node>>;

    /// The chart at `path` if there is one, or else in `repository`.
    fn chart(&self, path: &str, repository: &str, name: &str, version: &str) -> Result<Chart>;

    /// The last part of the folder's path.
    fn folder_name(&self) -> &str;

    fn budget(&self) -> &Budget;
}
