//! Reads how the operator stands on a cluster: its resource, and which of its releases is installed.
//!
//! A sweep needs that to tell leftovers from what is in use, and a hand-back to give the operator its
//! objects as it would have made them.

use serde_json::{Value, json};

use super::catalog::{Catalog, Product};
use super::hub;
use super::version::Version;
use crate::document::Document;
use crate::reader::ClusterReader;
use crate::validate::names;
use crate::{Error, ObjectRef};

/// What the name of a live resource starts with, in place of a file's.
const SCHEME: &str = "cluster:";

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

/// The operator's resource as it is on the cluster.
pub(crate) struct Site<'a> {
    pub(crate) catalog: &'static Catalog,
    reader: &'a ClusterReader,
    address: &'a str,
    name: &'a str,
    resource: Value,
}

/// The address in `cluster:ADDRESS`, which is `mce/NAME` or `mch/NAMESPACE/NAME`.
pub(crate) fn live_name(spelling: &str) -> Option<&str> {
    (spelling.strip_prefix(SCHEME)).filter(|address| catalog_at(address).is_some())
}

fn catalog_at(address: &str) -> Option<&'static Catalog> {
    let is_it = |it: &&Catalog| it.spelling.split('/').next() == address.split('/').next();
    Catalog::all().into_iter().find(is_it)
}

pub(super) fn address_of(catalog: &Catalog, namespace: &str, name: &str) -> String {
    let parts = catalog.spelling.split('/').map(|part| match part {
        "NAMESPACE" => namespace,
        "NAME" => name,
        short => short,
    });
    Vec::from_iter(parts).join("/")
}

/// The catalog, the namespace if the kind has one, and the name.
fn parse(address: &str) -> Result<(&'static Catalog, &str, &str), Error> {
    let parts = Vec::from_iter(address.split('/'));
    let catalog = catalog_at(address);
    let (catalog, namespace, name) = match (catalog, &parts[..]) {
        (Some(it), [_, name]) if it.product == Product::Engine => (it, "", *name),
        // It goes into the request's path.
        (Some(it), [_, namespace, name])
            if it.product == Product::Hub && names::is_label(namespace) =>
        {
            (it, *namespace, *name)
        }
        _ => {
            let spelling = catalog.map_or("", |it| &it.spelling);
            return Err(Error::Invalid(format!(
                "`{SCHEME}{address}` names no resource; write {SCHEME}{spelling}"
            )));
        }
    };
    crate::validate::name(name)?;
    Ok((catalog, namespace, name))
}

impl<'a> Site<'a> {
    pub(crate) fn read(reader: Option<&'a ClusterReader>, address: &'a str) -> Result<Self, Error> {
        let (catalog, namespace, name) = parse(address)?;
        let (object, kind) = (
            catalog.resource(namespace, name),
            catalog.kind.to_lowercase(),
        );
        let (here, anywhere) = match namespace {
            "" => (String::new(), ""),
            _ => (format!(" -n {namespace}"), " -A"),
        };
        let reader = reader.ok_or_else(|| {
            Error::Invalid(format!(
                "{SCHEME}{address} is read from a cluster, and this command uses none; save it with \
                 `kubectl get {kind} {name}{here} -o yaml`"
            ))
        })?;
        let resource = reader.get(&object)?.ok_or_else(|| {
            Error::Missing(format!(
                "the cluster has no {object}; see `kubectl get {kind}s{anywhere}`"
            ))
        })?;
        Ok(Self {
            catalog,
            reader,
            address,
            name,
            resource,
        })
    }

    pub(crate) fn name(&self) -> &str {
        self.name
    }

    /// Where the operator installs.
    pub(crate) fn namespace(&self) -> &str {
        let namespace = match self.catalog.product {
            Product::Engine => &self.resource["spec"]["targetNamespace"],
            Product::Hub => &self.resource["metadata"]["namespace"],
        };
        let namespace = namespace.as_str().filter(|it| !it.is_empty());
        namespace.unwrap_or(&self.catalog.default_namespace)
    }

    pub(crate) fn document(&self) -> Result<Document, Error> {
        let text = format!("{:#}", self.resource);
        Document::parse(&format!("{SCHEME}{}", self.address), text.as_bytes())
    }

    /// The field manager of what the operator writes.
    pub(crate) fn manager(&self) -> String {
        self.catalog.site.manager.clone()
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
                (
                    self.catalog.annotations.release[0].clone(),
                    version.to_owned(),
                ),
            )),
            (_, other) => Err(Error::Unsettled(format!(
                "the operator has not finished installing {}, so nothing is swept; wait until \
                 status.currentVersion of {} {} says so",
                other.unwrap_or("a release"),
                self.catalog.kind,
                self.name
            ))),
        }
    }

    /// The version of the operator's own Deployment. The status lags behind it while it is paused.
    fn running_version(&self) -> Result<Option<String>, Error> {
        let deployment = ObjectRef::new(
            "apps/v1",
            "Deployment",
            self.namespace(),
            &self.catalog.operator.deployment,
        );
        let deployment = self.reader.get(&deployment)?.unwrap_or_default();
        Ok(super::live::environment(&deployment).remove(&self.catalog.site.version_variable))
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
        let (catalog, metadata, name) = (self.catalog, &self.resource["metadata"], self.name);
        let kind = &catalog.kind;
        if catalog.product == Product::Hub {
            return Err(Error::Refused(hub::ONLY_BESIDE.to_owned()));
        }
        if !metadata["deletionTimestamp"].is_null() {
            return Err(Error::Refused(format!(
                "{kind} {name} is being deleted, and would take along all that is handed back to it"
            )));
        }
        Ok(Operator {
            manager: self.manager(),
            reference: json!({
                "apiVersion": catalog.api_version, "kind": kind, "name": name, "uid": metadata["uid"],
                "controller": true, "blockOwnerDeletion": true,
            }),
            unowned: catalog.site.unowned.clone(),
            recorded: catalog
                .components
                .iter()
                .map(|it| it.name.clone())
                .collect(),
            crd_guard: catalog.crd_guard.clone().unwrap_or_default(),
            next_step: format!(
                "To set the operator going again: kubectl annotate multiclusterengine {name} {}-",
                catalog.annotations.pause[0]
            ),
        })
    }
}
