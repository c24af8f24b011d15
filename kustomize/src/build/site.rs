//! One kustomization's folder, and the rules for what it may read.

use bytes::Bytes;
use secateur_renderer::Chart;

use super::{FILE_NAMES, Run};
use crate::budget::{Budget, MOST_NESTED_BASES};
use crate::error::{Error, Result};
use crate::host::{Entry, Host, Surroundings};
use crate::kustomization::Kustomization;
use crate::node::{Node, Text};
use crate::path;
use crate::remote::{RemoteBase, is_web_address};

pub(super) struct Site<'a, H: Host> {
    pub(super) run: &'a Run<'a, H>,
    folder: H::Folder,
    real_path: String,
    /// The kustomization that names this one.
    parent: Option<&'a Self>,
    /// From the top folder, or from the top of a remote repository.
    path: String,
    /// The lines that say in an annotation which remote repository this is.
    repository: String,
    file_name: &'static str,
    /// Its own, or else the nearest above it.
    pub(super) namespace: String,
}

/// What an entry of `resources` leads to.
pub(super) enum Found<'a, H: Host> {
    File(Bytes),
    Folder(Site<'a, H>),
}

impl<'a, H: Host> Site<'a, H> {
    pub(super) fn top(run: &'a Run<'a, H>, folder: H::Folder) -> Result<Self> {
        Ok(Self {
            real_path: run.host.real_path(&folder, ".").map_err(Error::of_host)?,
            run,
            folder,
            parent: None,
            path: String::new(),
            repository: String::new(),
            file_name: FILE_NAMES[0],
            namespace: String::new(),
        })
    }

    pub(super) fn open(&mut self) -> Result<Kustomization> {
        self.run.budget.folder()?;
        let mut names = Vec::new();
        for name in FILE_NAMES {
            names.extend((self.entry(name)? == Entry::File).then_some(name));
        }
        let folder = || self.label_of(".");
        self.file_name = match names[..] {
            [name] => name,
            [] => return Err(format!("{} has no {}", folder(), FILE_NAMES[0]).into()),
            _ => return Err(format!("{} has {}; keep one", folder(), names.join(" and ")).into()),
        };
        let kustomization = Kustomization::parse(&self.label(), &self.read(self.file_name)?)?;
        if !kustomization.namespace.is_empty() {
            self.namespace.clone_from(&kustomization.namespace);
        }
        Ok(kustomization)
    }

    /// How to name its kustomization in a message.
    pub(super) fn label(&self) -> String {
        self.label_of(self.file_name)
    }

    pub(super) fn label_of(&self, path: &str) -> String {
        if is_web_address(path) {
            return without_login(path);
        }
        self.run.host.label(&self.folder, path)
    }

    /// Its kustomization, from the top folder.
    pub(super) fn own_source(&self) -> Text {
        self.source(self.file_name)
    }

    pub(super) fn source(&self, path: &str) -> Text {
        if is_web_address(path) {
            return without_login(path).into();
        }
        path::join(&self.path, path).into()
    }

    pub(super) fn repository(&self) -> &str {
        &self.repository
    }

    fn entry(&self, path: &str) -> Result<Entry> {
        self.run
            .host
            .entry(&self.folder, path)
            .map_err(Error::of_host)
    }

    pub(super) fn find(&'a self, path: &str) -> Result<Found<'a, H>> {
        let entry = if is_web_address(path) {
            Entry::Absent
        } else {
            self.entry(path)?
        };
        match (entry, RemoteBase::parse(path)) {
            (Entry::Folder, _) if path.starts_with('/') => {
                Err(format!("{path} must be a relative path").into())
            }
            (Entry::Folder, _) => {
                let folder = self
                    .run
                    .host
                    .enter(&self.folder, path)
                    .map_err(Error::of_host)?;
                self.child(
                    folder,
                    path::join(&self.path, path),
                    self.repository.clone(),
                )
            }
            (Entry::Absent, Some(remote)) if remote.may_be_file => {
                self.file_or_repository(path, &remote)
            }
            (Entry::Absent, Some(remote)) => self.remote(&remote),
            _ => self.read(path).map(Found::File),
        }
    }

    /// The same address can be a file, or the web page of a repository's folder.
    fn file_or_repository(&'a self, url: &str, remote: &RemoteBase) -> Result<Found<'a, H>> {
        let is_named_as_file = [".yaml", ".yml", ".json"]
            .iter()
            .any(|it| url.ends_with(it));
        match self.read(url) {
            Ok(bytes) if !bytes.trim_ascii_start().starts_with(b"<") => Ok(Found::File(bytes)),
            file if is_named_as_file => file.map(Found::File),
            _ => self.remote(remote),
        }
    }

    fn remote(&'a self, remote: &RemoteBase) -> Result<Found<'a, H>> {
        // Someone else's repository must not reach into this machine's.
        if !self.repository.is_empty()
            && !self.repository.starts_with("repo: file:")
            && remote.repository.starts_with("file:")
        {
            return Err("a remote base may not name a file:// repository".into());
        }
        self.run.budget.fetch()?;
        let host = self.run.host;
        let top = host.repository(&remote.repository, remote.revision.as_deref());
        let folder = top
            .and_then(|top| host.enter(&top, &remote.path))
            .map_err(Error::of_host)?;
        let revision = remote.revision.iter().map(|it| format!("ref: {it}\n"));
        let repository = format!("repo: {}\n{}", remote.shown(), revision.collect::<String>());
        self.child(folder, remote.path.clone(), repository)
    }

    fn child(
        &'a self,
        folder: H::Folder,
        path: String,
        repository: String,
    ) -> Result<Found<'a, H>> {
        let site = Self {
            parent: Some(self),
            path,
            repository,
            namespace: self.namespace.clone(),
            ..Self::top(self.run, folder)?
        };
        let above = || std::iter::successors(Some(self), |it| it.parent);
        if let Some(user) = above().find(|it| is_within(&it.real_path, &site.real_path)) {
            let (base, user) = (site.label_of("."), user.label());
            return Err(format!(
                "{base} holds {user}, which leads to it; bases may not form a cycle"
            )
            .into());
        }
        if above().count() >= MOST_NESTED_BASES {
            return Err(format!("bases nest past the limit of {MOST_NESTED_BASES} levels").into());
        }
        Ok(Found::Folder(site))
    }

    fn check_reach(&self, path: &str) -> Result<()> {
        if self.run.options.reads_outside {
            return Ok(());
        }
        let real = self
            .run
            .host
            .real_path(&self.folder, path)
            .map_err(Error::of_host)?;
        is_within(&real, &self.real_path).then_some(()).ok_or_else(|| {
            format!("{path} is outside this folder; move it in, or pass --load-restrictor LoadRestrictionsNone").into()
        })
    }

    fn download(&self, url: &str) -> Result<Bytes> {
        if let Some(known) = self.run.downloads.borrow().get(url) {
            return Ok(known.clone());
        }
        self.run.budget.fetch()?;
        let bytes = self.run.host.download(url).map_err(Error::of_host)?;
        self.run
            .downloads
            .borrow_mut()
            .insert(url.to_owned(), bytes.clone());
        Ok(bytes)
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A login or a query may be secret.
fn without_login(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let rest = rest.split('?').next().unwrap_or_default();
    let host = &rest[..rest.find('/').unwrap_or(rest.len())];
    format!(
        "{scheme}://{}",
        &rest[host.rfind('@').map_or(0, |at| at + 1)..]
    )
}

impl<H: Host> Surroundings for Site<'_, H> {
    fn read(&self, path: &str) -> Result<Bytes> {
        let bytes = if is_web_address(path) {
            self.download(path)?
        } else {
            let bytes = self
                .run
                .host
                .read(&self.folder, path)
                .map_err(Error::of_host)?;
            self.check_reach(path)?;
            bytes
        };
        self.run.budget.bytes(bytes.len()).map(|()| bytes)
    }

    fn objects(&self, label: &str, text: &Bytes) -> Result<Vec<Node>> {
        let (objects, bytes) = self.run.parser.borrow_mut().objects(label, text)?;
        // The text itself has been charged, and only aliases make much more of it.
        self.run.budget.bytes(bytes.saturating_sub(text.len()))?;
        self.run.budget.objects(objects.len()).map(|()| objects)
    }

    fn chart(&self, path: &str, repository: &str, name: &str, version: &str) -> Result<Chart> {
        self.run.budget.fetch()?;
        let chart = match self.entry(path)? {
            Entry::Folder => self
                .check_reach(path)
                .map(|()| self.run.host.local_chart(&self.folder, path))?,
            _ if repository.is_empty() => {
                return Err(format!(
                    "there is no chart at {}; give its `repo`",
                    self.label_of(path)
                )
                .into());
            }
            _ => self.run.host.remote_chart(repository, name, version),
        };
        chart.map_err(Error::of_host)
    }

    fn folder_name(&self) -> &str {
        self.real_path.rsplit('/').next().unwrap_or_default()
    }

    fn budget(&self) -> &Budget {
        &self.run.budget
    }
}
