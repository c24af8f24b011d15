//! Gives the kustomize crate its files, repositories and charts, for a component and for
//! `secateur build DIR`.
//!
//! A component is built while it is loaded, and goes on as a folder of plain manifests. So all that
//! follows treats it like any other.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use secateur_crds::{Component, Values};
use secateur_kustomize::{
    Built, Cause, Entry, FILE_NAMES, Host, Options, RemoteBase, as_yaml, lay_over,
};
use secateur_renderer::{Chart, yaml};
use secateur_source::{Class, Fetcher, Kind, Reference, Remote, Tree, Version};
use serde_json::Value;

use super::answers::{AnswerCache, FixedAnswers};
use super::builds::Output;
use super::inputs::Inputs;
use super::versions::with_version;
use crate::Error;
use crate::selection::{self, Purpose};

/// How far a path may lead above an Engine's folder and still be told from another.
const LEVELS_ABOVE: usize = 32;

/// A folder that is a chart too stays a chart.
pub(crate) fn is_kustomization(tree: &Tree, path: &str) -> Result<bool, Error> {
    let has = |name: &str| Ok::<_, Error>(tree.kind(&format!("{path}/{name}"))? == Kind::File);
    for name in FILE_NAMES {
        if has(name)? {
            return Ok(!has("Chart.yaml")?);
        }
    }
    Ok(false)
}

/// As under Flux, it may read any file of the source. `own` names the folder's kustomization.
pub(crate) fn component(
    inputs: &Inputs<'_>,
    tree: &Tree,
    path: &str,
    own: Option<&'static str>,
    component: &Component,
) -> Result<Chart, Error> {
    let mut options = Options::default();
    (options.reads_outside, options.renders_charts) = (true, true);
    let sources = Sources {
        fetcher: inputs.fetcher,
        max_age: inputs.max_age,
        answers: inputs.answers,
        repositories: AnswerCache::keeping(),
        inputs: Some(inputs),
    };
    let top = Folder::named(tree.clone(), "/^".repeat(LEVELS_ABOVE));
    let mut folder = top.enter(path)?;
    if let Some(fields) = &component.kustomize {
        let mut edited = kustomization(inputs, &folder.tree, own, component)?;
        lay_over(&mut edited, fields.clone());
        let text = as_yaml(&edited.into());
        folder.edited = Some((own.unwrap_or(FILE_NAMES[0]), text.into()));
    }
    let files = match &inputs.context.builds {
        Some(builds) => {
            let shape = (&component.kustomize, &component.files, &component.copy);
            let place = format!("{:?}", (inputs.source, path, shape));
            builds.output(&place, &sources, folder, |host, top| {
                sources.build(host, top, options).map(by_file)
            })?
        }
        None => by_file(sources.build(&sources, folder, options)?),
    };
    let files = files.into_iter().map(|(name, text)| (name, text.into()));
    Ok(Chart::from_manifests(&tree.label(path), files.collect()))
}

fn by_file(built: Built) -> Output {
    let mut files = Output::new();
    for document in built.documents {
        let file = files.entry(document.source).or_default();
        file.extend(["---\n", &document.yaml]);
    }
    files
}

/// The folder's own, or else one that lists its files.
fn kustomization(
    inputs: &Inputs<'_>,
    folder: &Tree,
    own: Option<&str>,
    component: &Component,
) -> Result<Values, Error> {
    let Some(name) = own else {
        let listed = selection::list(folder, component.files.as_ref(), Purpose::Resources)?;
        let resources = Value::from_iter(listed.iter().map(|it| format!("./{it}")));
        return Ok(Values::from_iter([("resources".to_owned(), resources)]));
    };
    let label = folder.label(name);
    let text = inputs.decrypt(&label, folder.read(name)?)?;
    let mut fields = match yaml::documents(&label, &text)?.into_iter().next() {
        Some(Value::Object(fields)) => fields,
        None => Values::new(),
        Some(_) => return Err(Error::Invalid(format!("{label} is not a map of fields"))),
    };
    if fields.get("resources").is_none_or(Value::is_null) {
        fields.insert("resources".to_owned(), Value::Array(Vec::new()));
    }
    Ok(fields)
}

/// Builds a Kustomize folder on this machine, or at the address of a remote base. It blocks.
pub fn build_kustomization(
    fetcher: &Fetcher,
    place: &Path,
    options: Options,
) -> Result<Built, Error> {
    let sources = Sources {
        fetcher,
        max_age: Duration::ZERO,
        answers: &FixedAnswers::default(),
        repositories: AnswerCache::keeping(),
        inputs: None,
    };
    let folder = match place
        .to_str()
        .filter(|_| !place.is_dir())
        .and_then(RemoteBase::parse)
    {
        Some(base) => sources
            .fetch(&base.repository, base.revision.as_deref())?
            .enter(&base.path)?,
        None => Folder {
            tree: Tree::anywhere(place)?,
            name: Name::OnDisk(real(place)?),
            edited: None,
        },
    };
    sources.build(&sources, folder, options)
}

struct Sources<'a> {
    fetcher: &'a Fetcher,
    max_age: Duration,
    answers: &'a FixedAnswers,
    /// So that one build sees one commit of each.
    repositories: AnswerCache<Tree>,
    /// Set for a component, whose files are decrypted. `build DIR` leaves them, as Kustomize does.
    inputs: Option<&'a Inputs<'a>>,
}

struct Folder {
    tree: Tree,
    name: Name,
    /// The name and the text of a kustomization that stands in place of the folder's own.
    edited: Option<(&'static str, Bytes)>,
}

enum Name {
    /// With symbolic links followed, since one could lead past `--load-restrictor`.
    OnDisk(PathBuf),
    /// From the text of the paths that led here. The tree itself keeps links within the source.
    Spelt(String),
}

fn real(path: &Path) -> Result<PathBuf, Error> {
    let failed = |error| Error::Invalid(format!("cannot read {}: {error}", path.display()));
    path.canonicalize().map_err(failed)
}

impl Folder {
    fn named(tree: Tree, name: String) -> Self {
        let name = Name::Spelt(name);
        let edited = None;
        Self { tree, name, edited }
    }

    fn edited(&self, path: &str) -> Option<&Bytes> {
        let (name, text) = self.edited.as_ref()?;
        (path == *name).then_some(text)
    }

    fn name_of(&self, path: &str) -> Result<Name, Error> {
        let mut name = match &self.name {
            Name::OnDisk(folder) => return real(&folder.join(path)).map(Name::OnDisk),
            Name::Spelt(name) => name.clone(),
        };
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            match part {
                ".." => name.truncate(name.rfind('/').unwrap_or(name.len())),
                part => name.extend(["/", part]),
            }
        }
        Ok(Name::Spelt(name))
    }

    fn enter(&self, path: &str) -> Result<Self, Error> {
        Ok(Self {
            tree: self.tree.subtree(path)?,
            name: self.name_of(path)?,
            edited: None,
        })
    }
}

impl Sources<'_> {
    /// `host` is these sources, or something that passes its questions on to them.
    fn build<H: Host>(&self, host: &H, top: H::Folder, options: Options) -> Result<Built, Error> {
        secateur_kustomize::build(host, top, options).map_err(|error| {
            let mut message = error.to_string();
            if let Some(inputs) = self.inputs {
                message = inputs.without_secrets(message);
            }
            match error
                .into_cause()
                .and_then(|cause| cause.downcast::<Error>().ok())
            {
                // A server that is down must stay a reason to try again.
                Some(cause) if !matches!(cause.class(), Class::Invalid | Class::NotFound) => *cause,
                _ => Error::Invalid(message),
            }
        })
    }

    /// Every file that a kustomization reads, near or remote, passes through here.
    fn admit(&self, label: &str, bytes: Bytes) -> Result<Bytes, Error> {
        match self.inputs {
            Some(inputs) => inputs.decrypt(label, bytes),
            None => Ok(bytes),
        }
    }

    fn fetch(&self, url: &str, revision: Option<&str>) -> Result<Folder, Error> {
        let reference = revision.map_or(Reference::DefaultBranch, Reference::Revision);
        let ask = || match self.inputs {
            Some(inputs) => inputs.open_base(url, revision),
            None => Ok((self.fetcher).git(&Remote::new(url), reference, self.max_age)?),
        };
        let tree = self.repositories.first((url, revision), ask)?;
        let name = format!("{}:", tree.commit().unwrap_or_default());
        Ok(Folder::named(tree, name))
    }
}

impl Host for Sources<'_> {
    type Folder = Folder;

    fn label(&self, folder: &Folder, path: &str) -> String {
        folder.tree.label(path)
    }

    fn real_path(&self, folder: &Folder, path: &str) -> Result<String, Cause> {
        Ok(match folder.name_of(path)? {
            Name::OnDisk(path) => path.to_string_lossy().into_owned(),
            Name::Spelt(name) => name,
        })
    }

    fn entry(&self, folder: &Folder, path: &str) -> Result<Entry, Cause> {
        if folder.edited(path).is_some() {
            return Ok(Entry::File);
        }
        Ok(match folder.tree.kind(path).map_err(Error::from)? {
            Kind::File => Entry::File,
            Kind::Folder => Entry::Folder,
            Kind::Absent => Entry::Absent,
        })
    }

    fn enter(&self, folder: &Folder, path: &str) -> Result<Folder, Cause> {
        Ok(folder.enter(path)?)
    }

    fn read(&self, folder: &Folder, path: &str) -> Result<Bytes, Cause> {
        if let Some(text) = folder.edited(path) {
            return Ok(text.clone());
        }
        let bytes = folder.tree.read(path).map_err(Error::from)?;
        Ok(self.admit(&folder.tree.label(path), bytes)?)
    }

    fn download(&self, url: &str) -> Result<Bytes, Cause> {
        let bytes = self
            .fetcher
            .file(&Remote::new(url), self.max_age)
            .map_err(Error::from)?;
        let name = url.split('?').next().and_then(|it| it.rsplit('/').next());
        Ok(self.admit(name.unwrap_or_default(), bytes)?)
    }

    fn repository(&self, url: &str, revision: Option<&str>) -> Result<Folder, Cause> {
        Ok(self.fetch(url, revision)?)
    }

    fn local_chart(&self, folder: &Folder, path: &str) -> Result<Chart, Cause> {
        let (label, files) = (
            folder.tree.label(path),
            folder.tree.files(path).map_err(Error::from)?,
        );
        if !files.contains_key("Chart.yaml") {
            return Err(format!("{label} has no Chart.yaml").into());
        }
        Ok(Chart::from_files(&label, files)?)
    }

    fn remote_chart(&self, repository: &str, name: &str, version: &str) -> Result<Chart, Cause> {
        let remote = Remote::new(repository);
        let fetch = |version: Version<'_>| {
            self.fetcher
                .helm_chart(&remote, name, version, self.max_age)
        };
        let ask = || Ok(with_version(version, fetch)??);
        let archive = self
            .answers
            .charts
            .first((repository, name, version), ask)?;
        Ok(Chart::from_archive(&archive.label, &archive.bytes)?)
    }
}
