//! Reads how the operator stands on a cluster: its resource, and which of its releases is installed.
//!
//! A sweep needs that to tell leftovers from what is in use, and a hand-back to give the operator its
//! objects as it would have made them.

use serde_json::{Value, json};

use super::catalog::CATALOG;
use super::version::Version;
use super::{API_VERSION, KIND, on_cluster};
use crate::document::Document;
use crate::reader::ClusterReader;
use crate::{Error, ObjectRef};

/// How the live resource is named in place of a file.
const SPELLING: &str = "cluster:mce/";

/// The operator that an install is handed back to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operator {
    /// Its field manager.
    pub manager: String,
    /// The ownerReference that it gives to what it creates.
    pub reference: Value,
    /// What gets none, each as `Kind` or `Kind/name`.
    pub unowned: Vec<String>,
    /// The components that it keeps a record for while they are enabled.
    pub recorded: Vec<String>,
    /// The annotation that keeps it from overwriting a CRD.
    pub crd_guard: String,
    /// What a person does to set it going again.
    pub next_step: String,
}

/// The MultiClusterEngine as it is on the cluster.
pub(crate) struct Site<'a> {
    reader: &'a ClusterReader,
    name: &'a str,
    resource: Value,
}

/// The name in `cluster:mce/NAME`.
pub(crate) fn live_name(spelling: &str) -> Option<&str> {
    spelling.strip_prefix(SPELLING)
}

impl<'a> Site<'a> {
    pub(crate) fn read(reader: Option<&'a ClusterReader>, name: &'a str) -> Result<Self, Error> {
        crate::validate::name(name)?;
        let reader = reader.ok_or_else(|| {
            Error::Invalid(format!(
                "{SPELLING}{name} is read from a cluster, and this command uses none; save it with \
                 `kubectl get multiclusterengine {name} -o yaml`"
            ))
        })?;
        let resource = reader.get(&on_cluster(name))?.ok_or_else(|| {
            Error::Missing(format!(
                "the cluster has no {KIND} {name}; see `kubectl get multiclusterengines`"
            ))
        })?;
        Ok(Self {
            reader,
            name,
            resource,
        })
    }

    pub(crate) fn document(&self) -> Result<Document, Error> {
        let text = format!("{:#}", self.resource);
        Document::parse(&format!("{SPELLING}{}", self.name), text.as_bytes())
    }

    /// The release that the operator has finished installing, with the annotation and the value that
    /// it leaves on each object that it writes.
    pub(crate) fn installed(&self) -> Result<(Version, (String, String)), Error> {
        let status = &self.resource["status"];
        let (current, desired) = (
            status["currentVersion"].as_str(),
            status["desiredVersion"].as_str(),
        );
        let running = self.running_version()?;
        let heading = [desired, running.as_deref()].into_iter().flatten();
        let other = heading
            .filter(|it| !it.is_empty())
            .find(|it| Some(*it) != current);
        match (
            current.and_then(|it| Some((Version::parse(it)?, it))),
            other,
        ) {
            (Some((minor, version)), None) => Ok((
                minor,
                (CATALOG.annotations.release[0].clone(), version.to_owned()),
            )),
            (_, other) => Err(Error::Unsettled(format!(
                "the operator has not finished installing {}, so nothing is swept; wait until \
                 status.currentVersion of {KIND} {} says so",
                other.unwrap_or("a release"),
                self.name
            ))),
        }
    }

    /// The version of the operator's own Deployment. The status lags behind it while it is paused.
    fn running_version(&self) -> Result<Option<String>, Error> {
        let namespace = self.resource["spec"]["targetNamespace"]
            .as_str()
            .filter(|it| !it.is_empty());
        let namespace = namespace.unwrap_or(&CATALOG.default_namespace);
        let deployment = ObjectRef::new(
            "apps/v1",
            "Deployment",
            namespace,
            &CATALOG.operator.deployment,
        );
        let deployment = self.reader.get(&deployment)?.unwrap_or_default();
        Ok(super::live::environment(&deployment).remove(&CATALOG.site.version_variable))
    }

    /// The release of the operator that would take over, if that can be told.
    pub(crate) fn running(&self) -> Result<Option<Version>, Error> {
        let desired = self.resource["status"]["desiredVersion"].as_str();
        Ok(self
            .running_version()?
            .as_deref()
            .or(desired)
            .and_then(Version::parse))
    }

    pub(crate) fn operator(&self) -> Result<Operator, Error> {
        let (metadata, name) = (&self.resource["metadata"], self.name);
        if !metadata["deletionTimestamp"].is_null() {
            return Err(Error::Refused(format!(
                "{KIND} {name} is being deleted, and would take along all that is handed back to it"
            )));
        }
        Ok(Operator {
            manager: CATALOG.site.manager.clone(),
            reference: json!({
                "apiVersion": API_VERSION, "kind": KIND, "name": name, "uid": metadata["uid"],
                "controller": true, "blockOwnerDeletion": true,
            }),
            unowned: CATALOG.site.unowned.clone(),
            recorded: CATALOG
                .components
                .iter()
                .map(|it| it.name.clone())
                .collect(),
            crd_guard: CATALOG.crd_guard.clone(),
            next_step: format!(
                "To set the operator going again: kubectl annotate multiclusterengine {name} {}-",
                CATALOG.annotations.pause[0]
            ),
        })
    }
}
