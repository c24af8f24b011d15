//! Tells the user of all that is not honoured, in one note for each matter however many resources it
//! concerns.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde_json::Value;

use super::resource::{Key, items};
use super::walk::Walk;

/// How many resources a note names.
const SHOWN: usize = 3;

/// For each kind that is read, the fields that are honoured, or have an error or a note of their
/// own. Any other is reported, so a field that Flux adds later is too.
const READ: [(&str, &str); 9] = [
    (
        "Kustomization",
        "path sourceRef prune suspend deletionPolicy dependsOn targetNamespace namePrefix nameSuffix \
         components ignoreMissingComponents patches patchesStrategicMerge patchesJson6902 images \
         buildMetadata commonMetadata postBuild.substitute postBuild.substituteFrom \
         postBuild.substituteStrategy decryption.provider decryption.secretRef healthChecks \
         healthCheckExprs ignore serviceAccountName kubeConfig",
    ),
    (
        "HelmRelease",
        "chart.spec.chart chart.spec.version chart.spec.sourceRef chart.spec.valuesFile \
         chart.spec.valuesFiles chart.spec.ignoreMissingValuesFiles chart.spec.verify chartRef \
         releaseName targetNamespace valuesFrom dependsOn suspend postRenderers commonMetadata \
         healthCheckExprs serviceAccountName kubeConfig install.createNamespace install.crds \
         install.skipCRDs install.disableHooks upgrade.crds upgrade.disableHooks \
         uninstall.disableHooks test.enable driftDetection.ignore",
    ),
    (
        "GitRepository",
        "url ref secretRef provider verify.secretRef ignore include recurseSubmodules",
    ),
    (
        "OCIRepository",
        "url ref secretRef provider verify ignore insecure layerSelector",
    ),
    ("HelmRepository", "url type secretRef provider"),
    (
        "HelmChart",
        "chart version sourceRef valuesFile valuesFiles ignoreMissingValuesFiles verify",
    ),
    ("ArtifactGenerator", "sources artifacts"),
    ("Bucket", "*"),
    ("ResourceSet", "*"),
];

#[derive(Default)]
pub(super) struct Remarks {
    subjects: BTreeMap<&'static str, BTreeSet<String>>,
    notes: Vec<String>,
}

impl Remarks {
    /// The note ends with all the subjects of its `remark`.
    pub(super) fn add(&mut self, remark: &'static str, subject: impl Display) {
        let subjects = self.subjects.entry(remark).or_default();
        subjects.insert(subject.to_string());
    }

    pub(super) fn extend(&mut self, remarks: &[(&'static str, Key)]) {
        (remarks.iter()).for_each(|(remark, subject)| self.add(remark, subject));
    }

    pub(super) fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Names the kinds and the fields that nothing has read.
    pub(super) fn add_unused(&mut self, walk: &Walk) {
        let mut fields = BTreeMap::<&str, BTreeMap<String, usize>>::new();
        let mut kinds = BTreeMap::<&str, usize>::new();
        for (key, (resource, _)) in &walk.resources {
            let Some((kind, read)) = READ.iter().find(|it| it.0 == key.kind) else {
                *kinds.entry(&key.kind).or_default() += 1;
                continue;
            };
            let mut unread = Vec::new();
            find_unread(&resource.spec, "", read, &mut unread);
            let mut needs = items(&resource.spec["dependsOn"]).iter();
            if needs.any(|it| it["readyExpr"].is_string()) {
                unread.push("dependsOn.readyExpr".to_owned());
            }
            for field in unread {
                *fields.entry(kind).or_default().entry(field).or_default() += 1;
            }
        }
        for (kind, fields) in fields {
            self.note(format!(
                "These fields of Flux's {kind} have no effect here: {}.",
                counted(fields)
            ));
        }
        if !kinds.is_empty() {
            self.note(format!(
                "These resources of Flux are not part of the result: {}.",
                counted(kinds)
            ));
        }
    }

    pub(super) fn into_notes(mut self) -> Vec<String> {
        for (remark, subjects) in self.subjects {
            let shown = Vec::from_iter(subjects.iter().take(SHOWN).map(String::as_str)).join(", ");
            let leads_on = remark.ends_with(" for") || remark.ends_with(" of");
            let remark = format!("{remark}{}", if leads_on { "" } else { ":" });
            self.notes.push(match subjects.len().saturating_sub(SHOWN) {
                0 => format!("{remark} {shown}."),
                more => format!("{remark} {shown} and {more} more."),
            });
        }
        self.notes
    }
}

fn counted(counts: BTreeMap<impl Display, usize>) -> String {
    Vec::from_iter((counts.iter()).map(|(name, count)| format!("{name} ({count})"))).join(", ")
}

fn find_unread(value: &Value, prefix: &str, read: &str, unread: &mut Vec<String>) {
    for (name, field) in value.as_object().into_iter().flatten() {
        let path = format!("{prefix}{name}");
        // This is how secateur always acts.
        let is_as_here = match path.as_str() {
            "wait" => *field == true,
            "driftDetection.mode" => field == "enabled",
            _ => *field == false,
        };
        let inner = format!("{path}.");
        if is_as_here || read.split(' ').any(|it| it == path || it == "*") {
            continue;
        } else if read.split(' ').any(|it| it.starts_with(&inner)) {
            find_unread(field, &inner, read, unread);
        } else {
            unread.push(path);
        }
    }
}
