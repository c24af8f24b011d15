//! Reads objects from the cluster, one at a time or as lists.
//!
//! The applier observes the cluster through these methods before it plans. The answers to writes
//! are parsed here too. On the way, the values of each Secret are handed to the redactor.

use secateur_inventory::{Metadata, ObjectId, kinds};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::client::{Call, unreadable};
use crate::resource::encode;
use crate::{Client, Failure, Resource};

pub(crate) const JSON: &str = "application/json";
const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const PAGE: usize = 500;

/// An object as it was read from the cluster.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Live {
    pub metadata: Metadata,
    /// The object without its `managedFields`, which are in `metadata`. Null unless it was read
    /// with [`Form::Whole`].
    pub body: Value,
}

/// How much of an object to ask the server for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// Only `metadata`, which is enough to judge ownership and is far smaller.
    Metadata,
    Whole,
}

/// Which objects a list or a watch covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Selector {
    All,
    /// A label selector, in the syntax of `kubectl --selector`.
    Labels(String),
    /// A label selector that is answered from the server's cache, which may lag. This is cheaper:
    /// for an up-to-date list the server may decode every object of the kind, however few match.
    CachedLabels(String),
    /// A field, such as `metadata.name`, and its value.
    Field(&'static str, String),
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(default)]
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
    /// Required, so that some other server's `{}` is not taken for an empty list.
    #[serde(rename = "kind")]
    _kind: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PageMetadata {
    r#continue: String,
    resource_version: String,
}

/// The result of [`Client::list_up_to`].
#[derive(Default)]
#[non_exhaustive]
pub struct Listing {
    pub items: Vec<Live>,
    pub(crate) resource_version: String,
    /// Whether the server has more objects than were asked for.
    pub is_partial: bool,
}

impl Live {
    pub fn new(metadata: Metadata, body: Value) -> Self {
        Self { metadata, body }
    }

    pub(crate) fn parse(json: &[u8], form: Form) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Metadata,
        }
        let Head { metadata } = serde_json::from_slice(json)?;
        let mut body = match form {
            Form::Metadata => Value::Null,
            Form::Whole => Value::Object(serde_json::from_slice(json)?),
        };
        if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
            metadata.remove("managedFields");
        }
        Ok(Self { metadata, body })
    }

    /// The object's identity. `resource` supplies the kind, which the metadata lacks.
    pub fn id(&self, resource: &Resource) -> ObjectId {
        let namespace = self.metadata.namespace.as_deref().unwrap_or_default();
        resource.id(namespace, &self.metadata.name)
    }
}

impl Form {
    pub(crate) fn accept(self) -> &'static str {
        match self {
            Self::Metadata => METADATA,
            Self::Whole => JSON,
        }
    }
}

impl Selector {
    pub(crate) fn query(&self) -> String {
        match self {
            Self::All => String::new(),
            Self::Labels(labels) => format!("&labelSelector={}", encode(labels)),
            Self::CachedLabels(labels) => {
                format!("&labelSelector={}&resourceVersion=0", encode(labels))
            }
            Self::Field(field, value) => {
                let value = value
                    .replace('\\', "\\\\")
                    .replace(',', "\\,")
                    .replace('=', "\\=");
                format!("&fieldSelector={field}%3D{}", encode(&value))
            }
        }
    }
}

pub(crate) fn describe(verb: &str, resource: &Resource, namespace: Option<&str>) -> String {
    match namespace {
        Some(namespace) => format!("{verb} {} in {namespace}", resource.plural),
        None => format!("{verb} {}", resource.plural),
    }
}

impl Client {
    /// Reads one object. Returns `None` only if the server says that this object does not exist;
    /// any other failure is an error, so that it is never mistaken for absence.
    pub async fn get(
        &self,
        resource: &Resource,
        id: &ObjectId,
        form: Form,
    ) -> Result<Option<Live>, Failure> {
        let call = Call::get(resource.path(id), form.accept(), format!("read {id}"));
        match self.object(&call, resource, form).await {
            Err(failure) if failure.is_gone() => Ok(None),
            result => result.map(Some),
        }
    }

    /// Reads the object's `scale` subresource.
    pub async fn get_scale(&self, resource: &Resource, id: &ObjectId) -> Result<Live, Failure> {
        let call = Call::get(
            resource.path(id) + "/scale",
            JSON,
            format!("read the scale of {id}"),
        );
        self.object(&call, resource, Form::Whole).await
    }

    /// The last `lines` that a container of this pod printed, with known secret values hidden.
    pub async fn log(
        &self,
        pods: &Resource,
        id: &ObjectId,
        container: &str,
        lines: usize,
    ) -> Result<String, Failure> {
        const MOST_BYTES: usize = 64 << 10;
        let (pod, container) = (pods.path(id), encode(container));
        let path =
            format!("{pod}/log?container={container}&tailLines={lines}&limitBytes={MOST_BYTES}");
        let call = Call::get(path, "*/*", format!("read the log of {id}"));
        let bytes = self.send(&call).await?;
        Ok(self.redactor().text(&String::from_utf8_lossy(&bytes)))
    }

    /// Sends a call whose answer is one object. For a write, it notes the version that resulted.
    pub(crate) async fn object(
        &self,
        call: &Call,
        resource: &Resource,
        form: Form,
    ) -> Result<Live, Failure> {
        let json = self.send(call).await?;
        let live = self
            .read_object(&json, resource, form)
            .map_err(|error| unreadable(call, &error))?;
        if call.is_write {
            let (uid, version) = (&live.metadata.uid, &live.metadata.resource_version);
            self.versions().push((uid.clone(), version.clone()));
        }
        Ok(live)
    }

    fn read_object(
        &self,
        json: &[u8],
        resource: &Resource,
        form: Form,
    ) -> serde_json::Result<Live> {
        let live = Live::parse(json, form)?;
        // A snapshot is packed, so no output could repeat it, and it can be megabytes long.
        if resource.kind.pair() == kinds::SECRET && live.body["type"] != kinds::SNAPSHOT_TYPE {
            self.redactor().learn_secret(&live.body);
        }
        Ok(live)
    }

    /// Lists all matching objects, page by page. With no `namespace`, it covers the cluster.
    pub async fn list(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        selector: &Selector,
        form: Form,
    ) -> Result<Vec<Live>, Failure> {
        let listing = self.list_up_to(usize::MAX, resource, namespace, selector, form);
        Ok(listing.await?.items)
    }

    /// Lists the metadata of a kind that was only found by discovery, and whose CRD someone else may
    /// have changed since. A CRD that was deleted took its objects along, and one that serves another
    /// version by now is listed in that.
    pub async fn list_discovered(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        selector: &Selector,
    ) -> Result<Vec<Live>, Failure> {
        let form = Form::Metadata;
        let unserved = match self.list(resource, namespace, selector, form).await {
            Err(failure) if failure.is_unknown_path() && !kinds::is_built_in(&resource.kind) => {
                failure
            }
            listed => return listed,
        };
        let crds = Resource::crds();
        let id = crds.id("", &resource.crd_name());
        let served = match self.get(&crds, &id, Form::Whole).await {
            Ok(None) => return Ok(Vec::new()),
            Ok(Some(crd)) => Resource::defined_by(&crd.body),
            Err(_) => Vec::new(),
        };
        match served.first() {
            Some(resource) => self.list(resource, namespace, selector, form).await,
            None => Err(unserved),
        }
    }

    /// Like [`list`](Self::list), but asks for no further page once it has `most` objects.
    pub async fn list_up_to(
        &self,
        most: usize,
        resource: &Resource,
        namespace: Option<&str>,
        selector: &Selector,
        form: Form,
    ) -> Result<Listing, Failure> {
        let accept = if form == Form::Whole {
            JSON
        } else {
            METADATA_LIST
        };
        let (path, query) = (resource.collection(namespace), selector.query());
        let (mut listing, mut token, mut restarts) = (Listing::default(), String::new(), 0);
        loop {
            let limit = PAGE.min(most - listing.items.len());
            let mut path = format!("{path}?limit={limit}{query}");
            if !token.is_empty() {
                path += &format!("&continue={}", encode(&token));
            }
            let call = Call::get(path, accept, describe("list", resource, namespace));
            let json = match self.send(&call).await {
                // The token for the next page has expired, as happens when etcd compacts its
                // history. The pages so far belong to the old snapshot, so start again.
                Err(failure) if failure.code() == Some(410) && restarts < 3 => {
                    (listing, token, restarts) = (Listing::default(), String::new(), restarts + 1);
                    continue;
                }
                result => result?,
            };
            let page: Page = serde_json::from_slice(&json).map_err(|e| unreadable(&call, &e))?;
            for item in page.items.unwrap_or_default() {
                let live = self.read_object(item.get().as_bytes(), resource, form);
                listing
                    .items
                    .push(live.map_err(|error| unreadable(&call, &error))?);
            }
            listing.resource_version = page.metadata.resource_version;
            token = page.metadata.r#continue;
            listing.is_partial = !token.is_empty();
            if !listing.is_partial || listing.items.len() >= most {
                return Ok(listing);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// serde reads a struct from a list too, and setting a field of a list would panic.
    #[test]
    fn an_object_that_is_a_list_is_unreadable() {
        assert!(Live::parse(br#"{"metadata": {"name": "a"}}"#, Form::Whole).is_ok());
        assert!(Live::parse(br#"[{"name": "a"}]"#, Form::Whole).is_err());
    }
}
