//! Translates one Application: each of its sources becomes a component, by the tool that reads it.

use std::collections::BTreeMap;
use std::path::Path;

use secateur_crds::{ChartRef, Component, PatchTarget, RepositoryChart};
use secateur_renderer::{Manifest, yaml};
use secateur_source::{Kind, Tree, WorkTree};
use serde_json::Value;

use super::application::{Application, GROUP, KINDS, Source, is_blank, typed};
use super::patterns::join;
use super::remarks::Remarks;
use super::repositories::Repositories;
use super::templating::merge_patch;
use super::{directory, helm, kustomize, policy};
use crate::selection::kustomization_in;
use crate::{Error, validate};

#[derive(Default)]
pub(super) struct Translated {
    pub(super) parts: Vec<Part>,
    pub(super) urls: Vec<String>,
    pub(super) remarks: Remarks,
    /// Why it must not be applied, although it can be shown.
    pub(super) restriction: Option<String>,
}

/// One source that gives manifests.
pub(super) struct Part {
    /// It has no name yet.
    pub(super) component: Component,
    /// What follows the Application's name in the component's.
    pub(super) suffix: String,
    /// `None` for a chart that was not rendered, since nothing suggests that it holds Applications.
    pub(super) manifests: Option<Vec<Manifest>>,
    pub(super) error: Option<Error>,
}

/// What the translators of the tools work with.
pub(super) struct Reading<'a> {
    pub(super) application: &'a Application,
    pub(super) repositories: &'a Repositories<'a>,
    /// The sources that have a `ref`, by that name.
    pub(super) references: BTreeMap<String, Source>,
    pub(super) remarks: &'a mut Remarks,
    pub(super) source: Source,
    /// The top of the source's repository, unless it is a packaged chart.
    pub(super) files: Option<Tree>,
}

pub(super) fn argos_kinds() -> PatchTarget {
    PatchTarget {
        group: Some(GROUP.to_owned()),
        kind: Some(KINDS.join("|")),
        ..PatchTarget::default()
    }
}

pub(super) fn translate(application: &Application, repositories: &Repositories<'_>) -> Translated {
    let mut translated = Translated::default();
    if let Err(error) = add_parts(application, repositories, &mut translated) {
        translated.parts = vec![Part {
            component: Component::default(),
            suffix: String::new(),
            manifests: None,
            error: Some(error),
        }];
    }
    translated
}

fn add_parts(
    application: &Application,
    repositories: &Repositories<'_>,
    translated: &mut Translated,
) -> Result<(), Error> {
    let common = policy::common(application, &mut translated.remarks)?;
    translated.restriction = policy::restriction(application);
    let written = application.spec.all_sources();
    let sources =
        Result::<Vec<Source>, _>::from_iter(written.iter().map(|it| typed(Value::clone(it))))?;
    translated.urls = sources.iter().map(|it| it.repo_url.clone()).collect();
    if translated.urls.iter().any(String::is_empty) {
        return Err(Error::Invalid("a source has no `repoURL`".to_owned()));
    }
    let named = |it: &Source| Some((it.reference.clone()?, it.clone()));
    let references = BTreeMap::from_iter(sources.iter().filter_map(named));
    for (source, written) in sources.into_iter().zip(written) {
        if source.reference.is_some() && source.path.is_empty() && source.chart.is_empty() {
            continue;
        }
        let mut part = Part {
            component: common.clone(),
            suffix: if translated.parts.is_empty() {
                String::new()
            } else {
                format!("-{}", source.label())
            },
            manifests: None,
            error: None,
        };
        let mut reading = Reading {
            application,
            repositories,
            references: references.clone(),
            remarks: &mut translated.remarks,
            source,
            files: None,
        };
        part.error = reading.fill(written, &mut part).err();
        yield_to(&part, &mut translated.parts);
        translated.parts.push(part);
    }
    if translated.parts.is_empty() {
        return Err(Error::Invalid(
            "it has no source with a `path` or a `chart`".to_owned(),
        ));
    }
    Ok(())
}

/// Of several sources that give one object, the last wins. What a chart gives is not known here, but
/// its objects are named after it or its release.
fn yield_to(later: &Part, earlier: &mut [Part]) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let identity = |it: &Manifest| {
        let (metadata, version) = (&it.object["metadata"], text(&it.object["apiVersion"]));
        let group = version.split_once('/').map_or("", |it| it.0).to_owned();
        let namespace = metadata["namespace"].as_str().map(str::to_owned);
        let namespace = namespace.or(later.component.namespace.clone());
        (
            group,
            text(&it.object["kind"]),
            text(&metadata["name"]),
            namespace,
        )
    };
    for manifest in later.manifests.iter().flatten() {
        let own = identity(manifest);
        for Part {
            component,
            manifests,
            ..
        } in &mut *earlier
        {
            let chart = match &component.chart {
                Some(ChartRef::Repository(chart)) => Some(&chart.name),
                _ => None,
            };
            let has_it = match manifests {
                Some(manifests) => manifests.iter().any(|it| identity(it) == own),
                None => component
                    .release_name
                    .iter()
                    .chain(chart)
                    .any(|name| own.2.contains(name)),
            };
            component
                .omit
                .extend((has_it && !own.2.is_empty()).then(|| {
                    PatchTarget {
                        group: Some(own.0.clone()).filter(|it| !it.is_empty()),
                        kind: Some(own.1.clone()),
                        name: Some(own.2.replace('.', "\\.")),
                        namespace: own
                            .3
                            .clone()
                            .filter(|it| component.namespace.as_ref() != Some(it)),
                        ..PatchTarget::default()
                    }
                }));
        }
    }
}

impl Reading<'_> {
    pub(super) fn remark(&mut self, remark: &str) {
        self.remarks.add(&self.application.metadata.name, remark);
    }

    pub(super) fn remark_on(&mut self, path: &str, others: &secateur_crds::Values, idle: &[&str]) {
        (self.remarks).add_others(&self.application.metadata.name, path, others, idle);
    }

    fn fill(&mut self, written: &Value, part: &mut Part) -> Result<(), Error> {
        let (component, mut written) = (&mut part.component, written.clone());
        let (workspace, home) = (self.repositories.context.workspace, self.repositories.home);
        let refuse_plugin = |source: &Source| match &source.plugin {
            Some(plugin) => Err(Error::Invalid(format!(
                "it needs the config management plugin `{}`, and secateur runs no plugin",
                plugin["name"].as_str().unwrap_or("(discovered)")
            ))),
            None => Ok(()),
        };
        refuse_plugin(&self.source)?;
        if !self.source.tag_prefix.is_empty() {
            return Err(Error::Invalid(
                "secateur cannot choose a revision by `tagPrefix`".to_owned(),
            ));
        }
        let mut is_chart = true;
        if let Some(chart) = packaged(&self.source) {
            component.chart = Some(chart);
        } else {
            let (files, path) = self.open(component)?;
            self.work_in_overrides(&files, &path, &mut written)?;
            refuse_plugin(&self.source)?;
            self.files = Some(files.clone());
            let tool = tool(&files, &path, &written)?;
            is_chart = tool == Tool::Helm;
            match tool {
                Tool::Helm => {}
                Tool::Kustomize => kustomize::fill(self, &files, &path, component)?,
                Tool::Directory => directory::fill(self, &files, &path, component)?,
            }
        }
        let others = self.source.other.clone();
        self.remark_on("source", &others, &[]);
        if !is_chart {
            part.manifests = Some(workspace.folder(component, home)?.manifests.clone());
        } else if helm::fill(self, component)? {
            part.manifests = Some(workspace.render(component, home)?);
        }
        Ok(())
    }

    /// Points the component at the source's folder, and gives the repository's files and that path.
    fn open(&mut self, component: &mut Component) -> Result<(Tree, String), Error> {
        let (source, mut path) = (&self.source, join(".", &self.source.path));
        if path.starts_with("..") {
            return Err(Error::Invalid(format!(
                "its path {path} leads out of the repository"
            )));
        }
        let opened = self
            .repositories
            .open(&source.repo_url, &source.target_revision);
        let is_pinned = !matches!(&*source.target_revision, "" | "HEAD" | "main" | "master");
        let is_artifact = source.repo_url.starts_with("oci://");
        if opened.source.is_none() && is_pinned {
            self.remark(&format!(
                "the revision {} of this repository is asked for, and the files at hand stand in for it",
                self.source.target_revision
            ));
        }
        (component.source, component.chart) =
            (opened.source, Some(ChartRef::Location(path.clone())));
        let files = opened.files?;
        // A chart's package has its files in one folder, which Argo CD takes for the top.
        if is_artifact
            && let [only] = &files.list(".")?[..]
            && files.kind(only)? == Kind::Folder
            && path == "."
            && files.kind(&join(only, "Chart.yaml"))? == Kind::File
        {
            path.clone_from(only);
            component.chart = Some(ChartRef::Location(path.clone()));
        }
        if files.kind(&path)? != Kind::Folder {
            let label = files.label(&path);
            return Err(Error::Invalid(format!(
                "its path {label} does not exist, or is no folder"
            )));
        }
        self.source.path.clone_from(&path);
        Ok((files, path))
    }

    /// Files in the source's folder may change its settings, but not where it is.
    fn work_in_overrides(
        &mut self,
        files: &Tree,
        path: &str,
        written: &mut Value,
    ) -> Result<(), Error> {
        let own = format!(".argocd-source-{}.yaml", self.application.metadata.name);
        for name in [".argocd-source.yaml", &own] {
            let file = join(path, name);
            if files.kind(&file)? == Kind::File {
                let patches = yaml::documents(&files.label(&file), &files.read(&file)?)?;
                patches
                    .into_iter()
                    .take(1)
                    .for_each(|it| merge_patch(written, it));
            }
        }
        let Source {
            helm,
            kustomize,
            directory,
            plugin,
            other,
            ..
        } = typed(written.clone())?;
        let source = &mut self.source;
        (source.helm, source.kustomize, source.directory) = (helm, kustomize, directory);
        (source.plugin, source.other) = (plugin, other);
        Ok(())
    }

    /// Replaces `$NAME` and `${NAME}` by Argo CD's build environment. Any other name is empty, and
    /// `$$` is `$`.
    pub(super) fn expand(&mut self, mut text: &str) -> Result<String, Error> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once('$') {
            let is_letter = |it: char| it.is_ascii_alphanumeric() || it == '_';
            let (name, after) = match rest.strip_prefix('{').and_then(|it| it.split_once('}')) {
                Some(braced) => braced,
                None if rest
                    .starts_with(|it: char| it.is_ascii_digit() || "$*#@!?-".contains(it)) =>
                {
                    rest.split_at(1)
                }
                None => rest.split_at(rest.find(|it| !is_letter(it)).unwrap_or(rest.len())),
            };
            expanded.extend([before, &self.variable(name)?]);
            text = after;
        }
        Ok(expanded + text)
    }

    fn variable(&mut self, name: &str) -> Result<String, Error> {
        let (application, source) = (self.application, &self.source);
        let value = match name.strip_prefix("ARGOCD_APP_").unwrap_or_default() {
            _ if matches!(name, "" | "$") => "$",
            "NAME" => &application.metadata.name,
            "NAMESPACE" => &application.spec.destination.namespace,
            "PROJECT_NAME" => &application.spec.project,
            "SOURCE_REPO_URL" => &source.repo_url,
            "SOURCE_PATH" => &source.path,
            "SOURCE_TARGET_REVISION" => &source.target_revision,
            "REVISION" => return self.revision(usize::MAX),
            "REVISION_SHORT" => return self.revision(7),
            "REVISION_SHORT_8" => return self.revision(8),
            _ => "",
        };
        Ok(value.to_owned())
    }

    fn revision(&mut self, length: usize) -> Result<String, Error> {
        self.remark("$ARGOCD_APP_REVISION is filled in as it is now, and an imported Engine keeps that value");
        let revision = match self.files.as_ref().map(|it| (it.commit(), it.real_path())) {
            None => Some(self.source.target_revision.clone()),
            Some((Some(commit), _)) => Some(commit.to_owned()),
            Some((None, top)) => match WorkTree::around(Path::new(&top))? {
                Some(checkout) => checkout.commit("HEAD")?,
                None => None,
            },
        };
        let lack = || {
            Error::Invalid(
                "it uses $ARGOCD_APP_REVISION, and its files are in no commit".to_owned(),
            )
        };
        Ok(revision.ok_or_else(lack)?.chars().take(length).collect())
    }

    /// The release's name, which has to be one that Helm takes.
    pub(super) fn release_name(&self) -> Result<String, Error> {
        let own = Some(&self.source.helm.release_name).filter(|it| !it.is_empty());
        let name = own.unwrap_or(&self.application.metadata.name);
        if name.len() > 53 || !validate::names::is_subdomain(name) {
            return Err(Error::Invalid(format!(
                "`{name}` cannot be the name of a Helm release; set helm.releaseName"
            )));
        }
        Ok(name.clone())
    }
}

/// The chart in a Helm repository or registry, if the source is one.
fn packaged(source: &Source) -> Option<ChartRef> {
    let url = source.repo_url.trim_end_matches('/');
    let whole = url.rsplit_once('/').filter(|_| url.starts_with("oci://"));
    let is_top = join(".", &source.path) == ".";
    let (repository, name) = match whole {
        Some((_, last)) if last == source.chart => whole?,
        Some(whole) if source.chart.is_empty() && is_top && source.helm.is_set() => whole,
        _ if source.chart.is_empty() => return None,
        _ => (url, source.chart.as_str()),
    };
    // Argo CD writes a registry with no scheme.
    let scheme = if repository.contains("://") {
        ""
    } else {
        "oci://"
    };
    if source.target_revision.starts_with("sha256:") {
        return Some(ChartRef::Location(format!(
            "{scheme}{repository}/{name}@{}",
            source.target_revision
        )));
    }
    Some(ChartRef::Repository(RepositoryChart {
        name: name.to_owned(),
        repository: format!("{scheme}{repository}"),
        version: Some(source.target_revision.clone())
            .filter(|it| !matches!(it.as_str(), "" | "HEAD")),
        ..RepositoryChart::default()
    }))
}

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Helm,
    Kustomize,
    Directory,
}

/// The tool whose settings the source has, or else the one whose file is in the folder.
fn tool(files: &Tree, path: &str, written: &Value) -> Result<Tool, Error> {
    let has_kustomization = kustomization_in(files, path)?.is_some();
    let has_chart = files.kind(&join(path, "Chart.yaml"))? == Kind::File;
    let tools = [
        ("helm", Tool::Helm),
        ("kustomize", Tool::Kustomize),
        ("directory", Tool::Directory),
    ];
    let mut named = tools
        .into_iter()
        .filter(|(field, _)| !is_blank(&written[field]));
    let problem = match (named.next(), named.next()) {
        (Some((one, _)), Some((other, _))) => {
            format!("a source has both `{one}` and `{other}`; keep one")
        }
        (Some((_, Tool::Helm)), _) if !has_chart => {
            format!("{} has no Chart.yaml", files.label(path))
        }
        (Some((_, Tool::Kustomize)), _) if !has_kustomization => {
            format!("{} has no kustomization.yaml", files.label(path))
        }
        (Some((_, tool)), _) => return Ok(tool),
        _ if has_kustomization => return Ok(Tool::Kustomize),
        _ if has_chart => return Ok(Tool::Helm),
        _ => return Ok(Tool::Directory),
    };
    Err(Error::Invalid(problem))
}
