//! Finds the Applications, ApplicationSets and AppProjects that PATH holds.

use secateur_crds::{ChartRef, Component};
use secateur_renderer::Manifest;
use secateur_source::Kind;

use super::application::{GROUP, is_argos};
use super::patterns::{below, join};
use crate::Error;
use crate::formats::translation::Context;
use crate::selection::kustomization_in;

/// Those resources, and notes about what else is there.
pub(super) fn read(context: &Context<'_>) -> Result<(Vec<Manifest>, Vec<String>), Error> {
    let (top, path, mut notes) = (context.top, join(".", context.path), Vec::new());
    let is_folder = top.kind(&path)? == Kind::Folder;
    let is_kustomization = is_folder && kustomization_in(top, &path)?.is_some();
    let (mut manifests, mut others) = (Vec::new(), 0);
    if is_kustomization || (is_folder && top.kind(&join(&path, "Chart.yaml"))? == Kind::File) {
        let component = Component {
            name: "root".to_owned(),
            chart: Some(ChartRef::Location(path.clone())),
            kustomize: is_kustomization.then(Default::default),
            ..Component::default()
        };
        manifests = context.workspace.render(&component, "argocd")?;
    } else {
        let files = below(top, &path)?;
        let charts = files.iter().filter(|it| it.ends_with("/Chart.yaml"));
        let charts = Vec::from_iter(charts.filter_map(|it| it.strip_suffix("Chart.yaml")));
        for file in &files {
            let is_hidden = file[path.len().min(file.len())..].contains("/.")
                || (path == "." && file.starts_with('.'));
            let is_yaml = [".yaml", ".yml", ".json"]
                .iter()
                .any(|it| file.ends_with(it));
            if is_folder && (is_hidden || !is_yaml) {
                continue;
            }
            let bytes = top.read(file)?;
            let text = String::from_utf8_lossy(&bytes);
            if !(text.contains(&format!("{GROUP}/")) && text.contains("App")) {
                others += text.lines().filter(|it| it.starts_with("kind:")).count();
                continue;
            }
            match charts.iter().find(|chart| file.starts_with(**chart)) {
                Some(chart) => notes.push(format!(
                    "The chart {chart} mentions Argo CD's kinds, and is read only if an Application names it."
                )),
                None => manifests.extend(Manifest::read_all(file, &bytes)?),
            }
        }
    }
    others += manifests.iter().filter(|it| !is_argos(&it.object)).count();
    if others > 0 {
        notes.push(format!(
            "{path} has objects that are not Argo CD's own, {others} in all. They count only where an Application's source has them."
        ));
    }
    manifests.retain(|it| is_argos(&it.object));
    if manifests.iter().all(|it| it.object["kind"] == "AppProject") {
        let label = top.label(&path);
        return Err(Error::Invalid(format!(
            "{label} holds no Application or ApplicationSet"
        )));
    }
    Ok((manifests, notes))
}
