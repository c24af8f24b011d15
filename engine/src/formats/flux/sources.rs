//! Finds what a `sourceRef` or a `chartRef` stands for: this repository, another one, or a chart.

use std::collections::BTreeMap;
use std::sync::Arc;

use secateur_crds::{
    ChartRef, Component, CopyRule, GitSource, LayerSelector, OciSource, RepositoryChart, SecretRef,
    Source, Verify,
};
use secateur_source::{Kind, Tree};
use serde::Deserialize;
use serde_json::Value;

use super::artifacts;
use super::resource::{BOOTSTRAP, Key, Reference, Resource, clean, is_within, items, text};
use crate::Error;
use crate::formats::translation::Context;

const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

type Resources = BTreeMap<Key, (Arc<Resource>, usize)>;

/// Where a path leads. The default is this repository.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Files {
    pub(super) source: Option<Source>,
    /// The folder of that source at which paths start.
    pub(super) prefix: String,
    /// If there are any, paths start in the folder that they fill.
    pub(super) copies: Vec<CopyRule>,
    /// The source's own `ignore`.
    pub(super) ignore: String,
    pub(super) restriction: Option<String>,
    /// What to tell the user, and of which source.
    pub(super) remarks: Vec<(&'static str, Key)>,
}

impl Files {
    /// A clean path from the top of the source.
    pub(super) fn path(&self, path: &str) -> String {
        clean(&format!("{}/{}", self.prefix, clean(path)))
    }

    /// A component of the folder or chart at `path`.
    pub(super) fn component(&self, path: &str) -> Component {
        let path = Some(self.path(path)).filter(|it| !it.is_empty());
        Component {
            chart: Some(ChartRef::Location(path.unwrap_or_else(|| ".".to_owned()))),
            source: self.source.clone(),
            copy: self.copies.clone(),
            ..Component::default()
        }
    }

    pub(super) fn open(&self, context: &Context<'_>, home: &str) -> Result<Tree, Error> {
        match &self.source {
            _ if !self.copies.is_empty() => context.workspace.copied(&self.copies, home),
            Some(source) => context.workspace.open(source, home),
            None => Ok(context.top.clone()),
        }
    }
}

/// The fields of a GitRepository, an OCIRepository and a HelmRepository.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    url: String,
    #[serde(default, rename = "ref")]
    pin: Pin,
    secret_ref: Option<SecretRef>,
    provider: Option<String>,
    verify: Option<Value>,
    #[serde(default)]
    insecure: bool,
    #[serde(default)]
    layer_selector: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pin {
    branch: Option<String>,
    tag: Option<String>,
    semver: Option<String>,
    semver_filter: Option<String>,
    commit: Option<String>,
    digest: Option<String>,
    name: Option<String>,
}

/// The resources that a walk has found.
pub(super) struct Catalog<'a> {
    pub(super) context: &'a Context<'a>,
    /// The first wins.
    known: [&'a Resources; 2],
    root_source: Key,
    pub(super) home: &'a str,
}

impl<'a> Catalog<'a> {
    pub(super) fn new(
        context: &'a Context<'a>,
        root: &Resource,
        known: [&'a Resources; 2],
        home: &'a str,
    ) -> Self {
        let reference = Reference::deserialize(&root.spec["sourceRef"]).unwrap_or_default();
        Self {
            context,
            known,
            root_source: reference.key(&root.key),
            home,
        }
    }

    fn find(&self, key: &Key) -> Option<&'a Resource> {
        (self.known.iter()).find_map(|all| Some(&*all.get(key)?.0))
    }

    pub(super) fn get(&self, key: &Key) -> Result<&'a Resource, Error> {
        self.find(key).ok_or_else(|| {
            Error::Invalid(format!(
                "nothing in the repository renders {key}, so it is not known what that holds"
            ))
        })
    }

    pub(super) fn of_kind(&self, kind: &str, namespace: &str) -> Vec<&'a Resource> {
        let from = |all: &'a Resources| all.range(Key::new(kind, namespace, "")..);
        let is_wanted = |key: &Key| key.kind == kind && key.namespace == namespace;
        let each = self.known.iter().copied();
        let each = each.flat_map(|all| from(all).take_while(|(key, _)| is_wanted(key)));
        each.map(|(_, (resource, _))| &**resource).collect()
    }

    /// Whether the repository around the cluster folder stands in for this source.
    fn is_own(&self, key: &Key) -> bool {
        let url = |key| Some(text(&self.find(key)?.spec["url"]));
        let bootstrap = Key::new(&key.kind, BOOTSTRAP, BOOTSTRAP);
        // The Flux Operator makes the root's source from its FluxInstance.
        let is_synced = |instance: &&Resource| {
            let sync = &instance.spec["sync"];
            sync["kind"] == key.kind && sync["name"].as_str().unwrap_or(&key.namespace) == key.name
        };
        *key == self.root_source
            || *key == bootstrap
            || match url(key) {
                Some(own) if key.kind == "GitRepository" => {
                    self.context.workspace.is_own(own) || url(&self.root_source) == Some(own)
                }
                Some(_) => false,
                None => (self.of_kind("FluxInstance", &key.namespace).iter()).any(is_synced),
            }
    }

    /// The files of a source, for the sake of `path`.
    pub(super) fn files(&self, key: &Key, path: &str) -> Result<Files, Error> {
        if key.kind == "ExternalArtifact" && *key != self.root_source {
            return artifacts::files(self, key, &clean(path));
        }
        let mut files = self.repository(key)?;
        let path = clean(path);
        files.prefix = self.packed_folder(key, &path);
        let includes = self.find(key).map(|it| items(&it.spec["include"]));
        for include in includes.unwrap_or_default() {
            let other = text(&include["repository"]["name"]);
            let to = clean(include["toPath"].as_str().unwrap_or(other));
            if is_within(&path, &to) || is_within(&to, &path) {
                let other = self.repository(&Key::new(&key.kind, &key.namespace, other))?;
                if files.copies.is_empty() {
                    let own = CopyRule::new(files.source.take(), "**", "./");
                    files.copies.push(own);
                }
                let from = clean(&format!("{}/**", text(&include["fromPath"])));
                (files.copies).push(CopyRule::new(other.source, from, format!("{to}/")));
                files.restriction = files.restriction.or(other.restriction);
            }
        }
        Ok(files)
    }

    /// An artifact of this repository is often made from one folder, which holds the cluster folder.
    pub(super) fn packed_folder(&self, key: &Key, path: &str) -> String {
        if key.kind == "GitRepository" || !self.is_own(key) {
            return String::new();
        }
        let Context { top, path: own, .. } = self.context;
        let above = own.match_indices('/').map(|(at, _)| &own[..at]);
        let mut folders = [""].into_iter().chain(above);
        let has_it = |it: &&str| {
            top.kind(&clean(&format!("{it}/{path}")))
                .is_ok_and(|it| it != Kind::Absent)
        };
        folders.find(has_it).unwrap_or_default().to_owned()
    }

    /// A GitRepository or an OCIRepository, without what it includes.
    pub(super) fn repository(&self, key: &Key) -> Result<Files, Error> {
        let mut files = Files::default();
        if let Some(resource) = self.find(key) {
            text(&resource.spec["ignore"]).clone_into(&mut files.ignore);
        }
        if self.is_own(key) {
            self.stand_in(key, &mut files);
            return Ok(files);
        }
        let resource = self.get(key)?;
        if !["GitRepository", "OCIRepository"].contains(&key.kind.as_str()) {
            return Err(resource.refuse("is a kind of source whose files cannot be read here"));
        }
        let spec = self.spec(resource, &mut files.remarks)?;
        files.source = Some(match key.kind.as_str() {
            "GitRepository" => git(resource, spec)?.into(),
            _ => oci(resource, spec)?.into(),
        });
        Ok(files)
    }

    fn stand_in(&self, key: &Key, files: &mut Files) {
        let Some(resource) = self.find(key) else {
            return;
        };
        let outer = self.context.outer.source.as_ref();
        if resource.spec["verify"].is_object() && outer.is_none_or(|it| it.verify().is_none()) {
            files.restriction = Some(format!(
                "{resource} has `verify`, and these files were not verified; include the folder in \
                 an Engine whose source has `verify`"
            ));
        }
        let root = self.find(&self.root_source).map(|it| &it.spec["ref"]);
        let pin = &resource.spec["ref"];
        let is_pinned = ["tag", "semver", "commit"]
            .iter()
            .any(|it| pin[it].is_string());
        if *key != self.root_source && root.map_or(is_pinned, |it| it != pin) {
            let remark = "These name this repository at a `ref` of their own, and were read from \
                          the files at hand all the same";
            files.remarks.push((remark, key.clone()));
        }
    }

    fn spec(&self, source: &Resource, remarks: &mut Vec<(&str, Key)>) -> Result<Spec, Error> {
        let spec: Spec = source.read()?;
        if let Some(cloud) = spec.provider.as_ref().filter(|it| *it != "generic") {
            return Err(source.refuse(format!(
                "logs in with `provider: {cloud}`, which needs that cloud; give it a secretRef"
            )));
        }
        if !source.secrets.is_empty() && source.secrets.iter().any(|it| spec.url.contains(it)) {
            return Err(source.refuse("has a secret value in its URL, which errors would show"));
        }
        let has_secret = spec.secret_ref.is_some() || spec.verify.is_some();
        if has_secret && source.key.namespace != self.home {
            let remark = "The Secrets of these sources are read from the Engine's targetNamespace, \
                          and not from their own";
            remarks.push((remark, source.key.clone()));
        }
        Ok(spec)
    }

    /// The chart of this name in a HelmRepository. `verify` is that of `user`.
    pub(super) fn helm_chart(
        &self,
        key: &Key,
        mut chart: RepositoryChart,
        (user, verify): (&Resource, Option<&Value>),
        remarks: &mut Vec<(&str, Key)>,
    ) -> Result<Component, Error> {
        let spec = self.spec(self.get(key)?, remarks)?;
        (chart.repository, chart.secret_ref) = (spec.url, spec.secret_ref);
        chart.verify = cosign(user, verify)?;
        Ok(Component {
            chart: Some(ChartRef::Repository(chart)),
            ..Component::default()
        })
    }

    /// Gives the component the chart in an OCIRepository, even where that is an error.
    pub(super) fn oci_chart(
        &self,
        key: &Key,
        component: &mut Component,
        remarks: &mut Vec<(&str, Key)>,
    ) -> Result<(), Error> {
        let resource = self.get(key)?;
        let Spec { url, pin, .. } = resource.read()?;
        let url = url.trim_end_matches('/');
        let (repository, name) = url.rsplit_once('/').unwrap_or_default();
        let mut chart = RepositoryChart {
            name: name.to_owned(),
            repository: repository.to_owned(),
            version: pin.semver.clone().or(pin.tag.clone()),
            ..RepositoryChart::default()
        };
        component.chart = Some(match (&pin.digest, &pin.semver, &pin.tag) {
            (Some(digest), _, Some(tag)) => ChartRef::Location(format!("{url}:{tag}@{digest}")),
            (Some(digest), ..) => ChartRef::Location(format!("{url}@{digest}")),
            (None, Some(_), _) => ChartRef::Repository(chart.clone()),
            (.., tag) => {
                ChartRef::Location(format!("{url}:{}", tag.as_deref().unwrap_or("latest")))
            }
        });
        let spec = self.spec(resource, remarks);
        let source = spec.and_then(|spec| oci(resource, spec));
        let mut source = source.inspect_err(|_| {
            component.chart.take_if(|_| !resource.secrets.is_empty());
        })?;
        if (&source.secret_ref, &source.verify, source.insecure) == (&None, &None, None) {
            return Ok(());
        }
        let is_version = |it: &String| it.trim_start_matches('v').split('.').count() >= 3;
        let has_version = source.semver.is_some() || source.tag.as_ref().is_some_and(is_version);
        if has_version && source.insecure.is_none() {
            (chart.secret_ref, chart.verify) = (source.secret_ref, source.verify);
            component.chart = Some(ChartRef::Repository(chart));
        } else {
            // Only a source can say all this. Helm packs a chart in a folder of its name.
            source.layer_selector = Some(LayerSelector::new(CHART_LAYER));
            component.chart = Some(ChartRef::Location(chart.name));
            component.source = Some(source.into());
        }
        Ok(())
    }
}

/// Of several ways to name a revision, the one that Flux takes.
fn git(resource: &Resource, spec: Spec) -> Result<GitSource, Error> {
    let mut git = GitSource {
        url: spec.url,
        secret_ref: spec.secret_ref,
        verify: (spec.verify).map(|it| Verify::new(text(&it["secretRef"]["name"]))),
        ..GitSource::default()
    };
    let pin = spec.pin;
    if pin.commit.is_some() {
        git.commit = pin.commit;
    } else if let Some(name) = pin.name {
        git.branch = name.strip_prefix("refs/heads/").map(str::to_owned);
        git.tag = name.strip_prefix("refs/tags/").map(str::to_owned);
        if git.branch.is_none() && git.tag.is_none() {
            return Err(resource.refuse("has a `ref.name` that is no branch or tag"));
        }
    } else if pin.semver.is_some() {
        git.semver = pin.semver;
    } else if pin.tag.is_some() {
        git.tag = pin.tag;
    } else {
        git.branch = pin.branch.or_else(|| Some("master".to_owned()));
    }
    Ok(git)
}

fn oci(resource: &Resource, spec: Spec) -> Result<OciSource, Error> {
    let (mut oci, pin) = (OciSource::default(), spec.pin);
    if pin.digest.is_some() {
        oci.digest = pin.digest;
    } else if pin.semver.is_some() && pin.semver_filter.is_some() {
        return Err(resource.refuse("has `semverFilter`, which is not read; name a tag or a range"));
    } else if pin.semver.is_some() {
        oci.semver = pin.semver;
    } else {
        oci.tag = pin.tag;
    }
    let layer = spec.layer_selector["mediaType"].as_str();
    oci.layer_selector = layer.map(LayerSelector::new);
    oci.insecure = spec.insecure.then_some(true);
    oci.verify = cosign(resource, spec.verify.as_ref())?;
    (oci.url, oci.secret_ref) = (spec.url, spec.secret_ref);
    Ok(oci)
}

fn cosign(resource: &Resource, verify: Option<&Value>) -> Result<Option<Verify>, Error> {
    let Some(verify) = verify else {
        return Ok(None);
    };
    let provider = verify["provider"].as_str().unwrap_or("cosign");
    match verify["secretRef"]["name"].as_str() {
        Some(secret) if provider == "cosign" => Ok(Some(Verify::new(secret))),
        Some(_) => Err(resource.refuse(format!(
            "has `verify` by {provider}, and only cosign's signatures are checked here"
        ))),
        None => Err(resource.refuse(
            "has a keyless `verify`, which needs Sigstore's services; give it a secretRef with the key",
        )),
    }
}
